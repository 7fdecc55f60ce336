"""Why a prediction was made: by field, in the message's own names and values."""

import re
from collections import defaultdict
from typing import NotRequired, TypedDict

from snowstream.learner.hashing import STRENGTHS_PATH
from snowstream.learner.inspection import Part
from snowstream.messages.reader import MessageReader
from snowstream.messages.rich_text import excerpts

# A reason is there to be read. output.include copies a value whole.
MAX_CHARACTERS = 200
MAX_ITEMS = 10
MAX_WORDS = 3

WEIGHT_DIGITS = 4

_WORD = re.compile(r"\w+")


class Reason(TypedDict):
    """A field, and what it added: to a class's lead, to tags' log-odds, or to a number."""

    field: str
    value: object
    weight: float
    words: NotRequired[list[str]]
    """Of a text, the words, pairs and signs that spoke most for the label."""


def find_reasons(
    explained: list[Part], reader: MessageReader, count: int, *, by_size: bool = False
) -> list[Reason]:
    """The fields that added most, by the parts of the message that the reader read last.

    `by_size` ranks a field that took much away as high as one that added much.
    """
    parts: defaultdict[tuple[str, str], list[Part]] = defaultdict(list)
    for part in explained:
        if part.value:
            parts[part.path, part.token if part.path == STRENGTHS_PATH else ""].append(part)
    # The forest may rest on a field's absence. The bias has no value, and so is no reason.
    absent = {(x.path, ""): (x.path, None) for x in explained if x.status == "forest"}
    values = absent | reader.field_values()
    weights = {key: sum(part.value for part in parts[key]) for key in parts if key in values}
    reasons = []
    signs = {key: -1 if by_size and weight < 0 else 1 for key, weight in weights.items()}
    for key in sorted(weights, key=lambda key: (-signs[key] * weights[key], key))[:count]:
        name, value = values[key]
        weight = float(f"{weights[key]:.{WEIGHT_DIGITS}g}")
        reason = Reason(field=name, value=_shortened(value), weight=weight)
        if isinstance(value, str) and (words := _strongest_words(value, parts[key], signs[key])):
            reason["words"] = words
        reasons.append(reason)
    return reasons


def _shortened(value: object) -> object:
    if isinstance(value, list):
        return [*map(_shortened, value[:MAX_ITEMS]), *["…"] * (len(value) > MAX_ITEMS)]
    if isinstance(value, str) and len(value) > MAX_CHARACTERS:
        return f"{value[:MAX_CHARACTERS]}…"
    return value


def _strongest_words(text: str, parts: list[Part], sign: int) -> list[str]:
    """As the text spells them. A word is credited with the features that are parts of it."""
    spellings = {word.lower(): word for word in reversed(_WORD.findall(text))} | excerpts(text)
    weights: defaultdict[str, float] = defaultdict(float)
    for part in parts:
        if part.token in spellings:
            weights[spellings[part.token]] += sign * part.value
    words = [word for word in sorted(weights, key=lambda x: -weights[x]) if weights[word] > 0]
    return words[:MAX_WORDS] if len(set(spellings.values())) > 1 else []
