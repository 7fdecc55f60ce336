"""What the input settings say about each path, as one table."""

cimport cython
from cpython.mem cimport PyMem_Calloc, PyMem_Free

from snowstream.learner.hashing cimport hash_path

from snowstream.messages.settings import RECORD_KEY

_ROLES = {
    "id": ID, "label": LABEL, "candidates": CANDIDATES, "strengths": STRENGTHS, "weight": WEIGHT
}
_READINGS = {
    "text": AS_TEXT,
    "category": AS_CATEGORY,
    "number": AS_NUMBER,
    "vector": AS_VECTOR,
    "timestamp": AS_TIMESTAMP,
    "ignore": IGNORED,
}


@cython.final
cdef class PathRules:
    """A hash table from a path's key to what the input settings say about that path."""

    def __cinit__(self, settings, dict conditions):
        """`conditions` has, by path and then by a value as UTF-8, the conditions that it meets."""
        reserved = {path: role for role, path in settings.reserved.items() if path != RECORD_KEY}
        paths = [*reserved, *settings.only, *settings.fields, *conditions]
        rule_count = sum([path.count(".") + 1 for path in paths])
        self.mask = (1 << (8 * rule_count + 1).bit_length()) - 1
        self.slots = <Rule*>PyMem_Calloc(self.mask + 1, sizeof(Rule))
        if self.slots == NULL:
            raise MemoryError
        self.keeps_all = not settings.only
        self.infers = settings.values == "inferred"
        self.has_rich_text = settings.text == "rich"
        self.conditions = list(conditions.values())
        for path, role in reserved.items():
            self._add(path).role = _ROLES[role]
        for path in settings.only:
            self._add(path).is_listed = True
        for path, reading in settings.fields.items():
            self._add(path).reading = _READINGS[reading]
            while reading == "ignore" and (path := path.rpartition(".")[0]):
                self._add(path).has_ignored_part = True
        for index, path in enumerate(conditions):
            self._add(path).condition = index

    def __dealloc__(self):
        PyMem_Free(self.slots)

    cdef Rule* _add(self, str path) except NULL:
        """Adds the paths above it too, so that a walk knows where to look further."""
        if "." in path:
            self._add(path.rpartition(".")[0]).has_part = True
        cdef bytes encoded = path.encode()
        cdef uint64_t key = hash_path(encoded, len(encoded))
        cdef Rule* rule = self.find(key)
        if not rule.key:
            rule[0] = Rule(key, NO_ROLE, BY_TYPE, False, False, False, -1)
        return rule
