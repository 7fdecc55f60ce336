"""Why a prediction was made: by field, in the message's own names and values."""

from snowstream.learner.credits cimport Credit
from snowstream.messages.excerpts cimport credit_excerpts

# A reason is there to be read. output.include copies a value whole.
MAX_CHARACTERS = 200
MAX_ITEMS = 10
MAX_WORDS = 3

WEIGHT_DIGITS = 4

# The forest may rest on a missing field. It is a reason with this share of the largest weight.
MIN_ABSENT_SHARE = 0.5


def find_reasons(dict credits, reader, count, *, bint by_size=False):
    """The fields that added most, of the message that the reader read last. It uses up `credits`.

    `by_size` ranks a field that took much away as high as one that added much.
    """
    cdef Credit credit
    cdef dict values = reader.field_values()
    sizes = [abs(credit.weight) for credit in credits.values()]
    cdef double least = MIN_ABSENT_SHARE * max(sizes, default=0)
    cdef list ranked = [
        (-abs(credit.weight) if by_size else -credit.weight, key)
        for key, credit in credits.items()
        # The bias has no value, and so is no reason.
        if key in values or (credit.is_in_forest and credit.weight > least)
    ]
    reasons = []
    for _, key in sorted(ranked)[:count]:
        credit = credits[key]
        name, value = values.get(key) or (key[0], None)
        weight = float(f"{credit.weight:.{WEIGHT_DIGITS}g}")
        reason = {"field": name, "value": _shortened(value), "weight": weight}
        sign = -1 if by_size and weight < 0 else 1
        if isinstance(value, str) and (words := _strongest_words(key[0], value, credit, sign)):
            reason["words"] = words
        reasons.append(reason)
    return reasons


def _shortened(value):
    if isinstance(value, list):
        return [*map(_shortened, value[:MAX_ITEMS]), *["…"] * (len(value) > MAX_ITEMS)]
    if isinstance(value, str) and len(value) > MAX_CHARACTERS:
        return f"{value[:MAX_CHARACTERS]}…"
    return value


cdef list _strongest_words(str path, str text, Credit credit, int sign):
    cdef dict sums = credit_excerpts(path, text, credit.by_feature)
    strongest = sorted(sums, key=sums.get, reverse=sign > 0)[:MAX_WORDS]
    return [word for word in strongest if sign * sums[word] > 0]
