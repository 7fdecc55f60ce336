"""Why a label was predicted: by field, in the message's own names and values."""

import re
from collections import defaultdict
from typing import NotRequired, TypedDict

from snowstream.learner.core import Core
from snowstream.learner.hashing import STRENGTHS_PATH
from snowstream.learner.inspection import Part, explain
from snowstream.messages.reader import MessageReader
from snowstream.messages.rich_text import excerpts

# A reason is there to be read. output.include copies a value whole.
MAX_CHARACTERS = 200
MAX_ITEMS = 10
MAX_WORDS = 3

WEIGHT_DIGITS = 4

_WORD = re.compile(r"\w+")


class Reason(TypedDict):
    """A field, and what it added to the label's lead over the likeliest other label."""

    field: str
    value: object
    weight: float
    words: NotRequired[list[str]]
    """Of a text, the words, pairs and signs that spoke most for the label."""


def find_reasons(core: Core, reader: MessageReader, count: int, label: int = -1) -> list[Reason]:
    """For the message that the reader read last, the fields that speak most for the label.

    `label` is an index into `core.labels`, or -1 for the likeliest. Nothing in the model changes.
    """
    explanation = explain(core, reader.message, label)
    parts: defaultdict[tuple[str, str], list[Part]] = defaultdict(list)
    for part in explanation.parts if explanation else ():
        if part.value:
            parts[part.path, part.token if part.path == STRENGTHS_PATH else ""].append(part)
    values = reader.field_values()  # The bias has none, and so is no reason.
    weights = {key: sum(part.value for part in parts[key]) for key in parts if key in values}
    reasons = []
    for key in sorted(weights, key=lambda key: (-weights[key], key))[:count]:
        name, value = values[key]
        weight = float(f"{weights[key]:.{WEIGHT_DIGITS}g}")
        reason = Reason(field=name, value=_shortened(value), weight=weight)
        if isinstance(value, str) and (words := _strongest_words(value, parts[key])):
            reason["words"] = words
        reasons.append(reason)
    return reasons


def _shortened(value: object) -> object:
    if isinstance(value, list):
        return [*map(_shortened, value[:MAX_ITEMS]), *["…"] * (len(value) > MAX_ITEMS)]
    if isinstance(value, str) and len(value) > MAX_CHARACTERS:
        return f"{value[:MAX_CHARACTERS]}…"
    return value


def _strongest_words(text: str, parts: list[Part]) -> list[str]:
    """As the text spells them. A word is credited with the features that are parts of it."""
    spellings = {word.lower(): word for word in reversed(_WORD.findall(text))} | excerpts(text)
    weights: defaultdict[str, float] = defaultdict(float)
    for part in parts:
        if part.token in spellings:
            weights[spellings[part.token]] += part.value
    words = [word for word in sorted(weights, key=lambda x: -weights[x]) if weights[word] > 0]
    return words[:MAX_WORDS] if len(set(spellings.values())) > 1 else []
