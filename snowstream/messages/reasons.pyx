"""Why a prediction was made: by field, in the message's own names and values."""

import re

from snowstream.learner.hashing import STRENGTHS_PATH
from snowstream.messages.rich_text import excerpts

# A reason is there to be read. output.include copies a value whole.
MAX_CHARACTERS = 200
MAX_ITEMS = 10
MAX_WORDS = 3

WEIGHT_DIGITS = 4

# The forest may rest on a missing field. It is a reason with this share of the largest weight.
MIN_ABSENT_SHARE = 0.5

_WORD = re.compile(r"\w+")


cdef enum:  # Of a Part.
    PATH, TOKEN, STATUS, VALUE


cdef class Tally:
    """The parts of one field."""

    cdef double weight
    cdef bint is_in_forest
    cdef list parts

    def __cinit__(self):
        self.parts = []


def find_reasons(list explained, reader, count, *, bint by_size=False):
    """The fields that added most, by the parts of the message that the reader read last.

    `by_size` ranks a field that took much away as high as one that added much.
    """
    cdef Tally tally
    cdef dict tallies = _by_field(explained), values = reader.field_values()
    sizes = [abs(tally.weight) for tally in tallies.values()]
    cdef double least = MIN_ABSENT_SHARE * max(sizes, default=0)
    cdef list ranked = [
        (-abs(tally.weight) if by_size else -tally.weight, key)
        for key, tally in tallies.items()
        # The bias has no value, and so is no reason.
        if key in values or (tally.is_in_forest and tally.weight > least)
    ]
    reasons = []
    for _, key in sorted(ranked)[:count]:
        tally = tallies[key]
        name, value = values.get(key) or (key[0], None)
        weight = float(f"{tally.weight:.{WEIGHT_DIGITS}g}")
        reason = {"field": name, "value": _shortened(value), "weight": weight}
        sign = -1 if by_size and weight < 0 else 1
        if isinstance(value, str) and (words := _strongest_words(value, tally.parts, sign)):
            reason["words"] = words
        reasons.append(reason)
    return reasons


cdef dict _by_field(list explained):
    """By the keys of `MessageReader.field_values`."""
    cdef dict tallies = {}
    cdef Tally tally = None
    cdef tuple part
    last_path, strengths = None, STRENGTHS_PATH
    for each in explained:
        part = <tuple>each
        if not <double>part[<int>VALUE]:
            continue
        path = part[<int>PATH]
        if path is not last_path:
            is_strength = path == strengths
            key = path, part[<int>TOKEN] if is_strength else ""
            last_path = None if is_strength else path
            if (tally := tallies.get(key)) is None:
                tally = tallies[key] = Tally()
        tally.weight += <double>part[<int>VALUE]
        tally.is_in_forest |= <str>part[<int>STATUS] == "forest"
        tally.parts.append(part)
    return tallies


def _shortened(value):
    if isinstance(value, list):
        return [*map(_shortened, value[:MAX_ITEMS]), *["…"] * (len(value) > MAX_ITEMS)]
    if isinstance(value, str) and len(value) > MAX_CHARACTERS:
        return f"{value[:MAX_CHARACTERS]}…"
    return value


cdef list _strongest_words(str text, list parts, double sign):
    """As the text spells them. A word is credited with the features that are parts of it."""
    cdef dict spellings = excerpts(text), weights = {}
    for word in _WORD.findall(text):
        spellings.setdefault((<str>word).lower(), word)
    if len(set(spellings.values())) < 2:
        return []
    for part in parts:
        if (word := spellings.get((<tuple>part)[<int>TOKEN])) is not None:
            value = sign * <double>(<tuple>part)[<int>VALUE]
            weights[word] = <double>weights.get(word, 0.0) + value
    strongest = sorted(weights, key=weights.get, reverse=True)[:MAX_WORDS]
    return [word for word in strongest if weights[word] > 0]
