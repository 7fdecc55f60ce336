"""The parts of a prediction, summed by field."""

cimport cython

from snowstream.learner.hashing import STRENGTHS_PATH, feature_key


@cython.final
cdef class Credit:
    """What one field adds to a prediction."""

    def __cinit__(self):
        self.by_feature = {}


cdef Credit credit_for(dict credits, str path, str token):
    """Each strength counts as a field, under its own name."""
    key = path, token if path == STRENGTHS_PATH else ""
    if (credit := credits.get(key)) is None:
        credit = credits[key] = Credit()
    return credit


def by_field(parts):
    cdef Credit credit
    cdef dict credits = {}
    for path, token, status, value, _ in parts:
        if value:
            credit = credit_for(credits, path, token)
            credit.add(feature_key(path, token), value)
            credit.is_in_forest |= status == "forest"
    return credits
