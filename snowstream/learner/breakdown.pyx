"""One number as a sum of parts, and the names of the inputs that the parts belong to."""

from libc.math cimport isnan

from snowstream.learner.example cimport Field

from collections import namedtuple

from snowstream.learner.layout import BIAS_PATH

Part = namedtuple("Part", ["path", "token", "status", "value", "by_learner"])
Breakdown = namedtuple("Breakdown", ["label", "value", "parts", "rest"])


def gather(label, value, total, shares, closed):
    """`shares` has a (path, token, status), a learner's name and a value in each entry."""
    by_input = {}
    for key, learner, share in shares:
        by_learner = by_input.setdefault(key, {})
        by_learner[learner] = by_learner.get(learner, 0.0) + share
    parts = [Part(*key, sum(each.values()), each) for key, each in by_input.items()]
    parts.sort(key=lambda part: -abs(part.value))
    return Breakdown(label, value, parts + closed, total - sum([part.value for part in parts]))


cdef str path_of(Example example, size_t field):
    cdef Field* given = example.fields + field
    return example.text[given.path_start : given.path_start + given.path_length].decode(
        "utf-8", "replace"
    )


cdef str token_of(Example example, const Feature* feature):
    return (example.text + feature.token_start)[:feature.token_length].decode("utf-8", "replace")


cdef list names_in(Features features, Example example, bint is_open):
    cdef size_t f, i
    cdef Feature* feature
    names = []
    for f in range(example.field_count):
        if bool(features.gate.decisions[f].is_open) == is_open:
            path = path_of(example, f)
            for i in range(example.fields[f].feature_count):
                feature = example.features + example.fields[f].first_feature + i
                names.append((path, token_of(example, feature)))
    return names


cdef list active_names(Features features, Example example):
    """The path, token and status of each active feature of the example last looked up."""
    names = names_in(features, example, True) + [(BIAS_PATH, "")] * features.has_bias
    return [(*name, "known" if features.rows[i] else "new") for i, name in enumerate(names)]


cdef list closed_parts(Features features, Example example):
    return [Part(*name, "closed", 0.0, {}) for name in names_in(features, example, False)]


cdef list number_paths(Example example):
    cdef size_t f, count = example.field_count
    return [path_of(example, f) for f in range(count) if not isnan(example.fields[f].number)]
