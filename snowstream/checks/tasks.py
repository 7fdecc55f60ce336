"""Notices labels that are read as classes, and look like quantities or like lists."""

import re
from collections.abc import Mapping

from snowstream.messages.display import short, some
from snowstream.messages.targets import number_in

MAX_SHOWN_LABELS = 4

# A few labels may be placeholders, such as "unknown".
MIN_NUMERIC_SHARE = 0.9
# Classes rarely have fractions. Half stars, from 0.5 to 5, are five such labels.
MIN_FRACTIONS = 8
# Whole numbers may be codes. Those are few, or else count up from 0 or 1 and leave no holes.
MIN_WHOLE_NUMBERS = 30
MAX_NUMBERED_CLASSES = 200

# So many different labels must be made of others, and this share of the examples must have one.
MIN_COMBINATIONS = 3
MIN_COMBINED_SHARE = 0.05

_SEPARATOR = re.compile(r"\s*[,;|]\s*")
_PRINTED_LIST = re.compile(r"\[.*\]", re.DOTALL)


def task_cautions(labels: Mapping[str, int]) -> list[str]:
    """`labels` says how often each class came."""
    if numbers := _quantities(labels):
        return [
            f"The labels look like quantities: {len(numbers):,} different numbers, such as "
            f"{', '.join(map(short, numbers[:MAX_SHOWN_LABELS]))}. Each counts as a class of its "
            "own. To predict how much, set input.task to number."
        ]
    if lists := _lists(labels):
        return [
            f"The labels look like lists: {some(lists, MAX_SHOWN_LABELS)}. Each combination counts "
            "as a class of its own. To predict any number of tags, set input.task to tags."
        ]
    return []


def _quantities(labels: Mapping[str, int]) -> list[str]:
    numbers = {label: number for label in labels if (number := number_in(label)) is not None}
    if not numbers or len(numbers) < MIN_NUMERIC_SHARE * len(labels):
        return []
    values = numbers.values()
    has_fractions = sum(not value.is_integer() for value in values) >= MIN_FRACTIONS
    is_numbering = min(values) >= 0 and max(values) <= min(1.25 * len(values), MAX_NUMBERED_CLASSES)
    is_counted = len(values) >= MIN_WHOLE_NUMBERS and not (is_numbering and min(values) <= 1)
    return list(numbers) if has_fractions or is_counted else []


def _lists(labels: Mapping[str, int]) -> list[str]:
    """A class may have a comma in its name, so a list's parts must be labels in their own right."""

    def is_list(label: str) -> bool:
        parts = _SEPARATOR.split(label)
        is_combined = len(parts) > 1 and sum(part in labels for part in parts) > 1
        return is_combined or _PRINTED_LIST.fullmatch(label) is not None

    lists = list(filter(is_list, labels))
    is_common = sum(labels[label] for label in lists) >= MIN_COMBINED_SHARE * sum(labels.values())
    return lists if is_common and len(lists) >= MIN_COMBINATIONS else []
