"""Notices the target among the features, as examples are learned.

`checks/leaks.py` finds more kinds of leak, but needs a sample and takes as long as learning
thousands of examples. This costs nothing once no field is suspected, which is usually soon.
"""

cimport cython
from libc.math cimport isnan
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from snowstream.learner.example cimport Feature, Field

from contextlib import suppress

from snowstream.checks.leaks import MAX_VALUES_PER_LABEL

# So many examples are remembered, to tell a new one from one that comes again.
cdef Py_ssize_t MAX_EXAMPLES_SEEN = 10_000

ADVICE = (
    "If it is the target, or is not known when a prediction is needed, accuracy is too good to be "
    'true. Drop it, or pass the setting input={{"fields": {{{path!r}: "ignore"}}}}.'
)


@cython.final
cdef class Suspect:
    """A field whose every value has so far come with one label only."""

    cdef str path
    cdef dict labels  # By the value's hash.
    cdef bint is_copy  # Each value spells its label.

    def __cinit__(self, str path):
        self.path, self.labels, self.is_copy = path, {}, True


@cython.final
cdef class LeakWatch:
    """Suspects each field of the first example, until its values no longer give the label."""

    def __cinit__(self, bint copies_only):
        """Where labels hardly repeat, as numbers do, any field's values seem to give them."""
        self.suspects, self.paths, self.copies_only = {}, {}, copies_only
        self.label_counts, self.distinct_label_counts, self.examples_seen = {}, {}, set()

    cdef bint is_watching(self) noexcept:
        return not self.has_begun or len(self.suspects) > 0

    cdef int _begin(self, Example example) except -1:
        cdef const Field* field
        for field in example.fields[:example.field_count]:
            if not field.is_strengths:
                path = (example.text + field.path_start)[:field.path_length].decode()
                self.paths[path], self.suspects[field.key] = field.key, Suspect(path)
        self.has_begun = True
        return 0

    cdef int add(self, Example example, str label) except -1:
        if not self.has_begun:
            self._begin(example)
        if not self.suspects:
            return 0
        self.label_counts[label] = self.label_counts.get(label, 0) + 1
        cdef Py_ssize_t max_values = MAX_VALUES_PER_LABEL * len(self.label_counts)
        cdef dict remaining = {}
        cdef Suspect suspect
        cdef const Field* field
        cdef uint64_t value, whole = 0
        for field in example.fields[:example.field_count]:
            value = _hash_value(example, field)
            whole += value
            if (suspect := self.suspects.get(field.key)) is None:
                continue
            if value not in suspect.labels:
                suspect.labels[value] = label
                suspect.is_copy = suspect.is_copy and _spells(example, field, label)
            if self.copies_only and not suspect.is_copy:
                continue
            if suspect.labels[value] == label and len(suspect.labels) <= max_values:
                remaining[field.key] = suspect
        self.suspects = remaining
        if not remaining:
            self.examples_seen.clear()
        elif whole not in self.examples_seen:
            self.distinct_label_counts[label] = self.distinct_label_counts.get(label, 0) + 1
            if len(self.examples_seen) < MAX_EXAMPLES_SEEN:
                self.examples_seen.add(whole)
        return 0

    cdef list take_cautions(self, Py_ssize_t evidence, object target_name):
        """Each field is named once.

        `evidence` is how many examples a field must get right that guessing the commonest label
        would not. Any field fits a few examples that are repeated, so they count only for a copy.
        """
        if not self.suspects and target_name is None:
            return None
        cdef Suspect suspect
        findings = {}
        if target_name in self.paths:
            findings[target_name] = "y has its name"
        of_all, of_distinct = _rarer(self.label_counts), _rarer(self.distinct_label_counts)
        for suspect in self.suspects.values():
            # A value's first example proves nothing, unless it spells the label.
            if (of_all if suspect.is_copy else of_distinct - len(suspect.labels)) >= evidence:
                seen = sum(self.label_counts.values())
                findings[suspect.path] = f"it alone gives the label of all {seen:,} examples so far"
        for path in findings:
            self.suspects.pop(self.paths.pop(path), None)
        return [
            f"The field {path!r} looks like a leak: {finding}. {ADVICE.format(path=path)}"
            for path, finding in findings.items()
        ]


cdef Py_ssize_t _rarer(dict counts) except -1:
    return sum(counts.values()) - max(counts.values(), default=0)


cdef uint64_t _hash_value(Example example, const Field* field) noexcept:
    """Neighbouring codes such as 101 and 102 share their bins, so the number counts too."""
    cdef uint64_t bits, value = field.key
    cdef const Feature* feature
    for feature in (example.features + field.first_feature)[:field.feature_count]:
        value += feature.key
    if not isnan(field.number):
        memcpy(&bits, &field.number, 8)
        value += (bits ^ bits >> 32) * (field.key | 1)
    return value


cdef bint _spells(Example example, const Field* field, str label) except -1:
    with suppress(ValueError):
        if field.number == float(label):
            return True
    cdef const Feature* feature
    whole = f"={label}".casefold()
    for feature in (example.features + field.first_feature)[:field.feature_count]:
        token = (example.text + feature.token_start)[:feature.token_length]
        if token.decode(errors="replace").casefold() == whole:
            return True
    return False
