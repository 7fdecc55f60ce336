from typing import NamedTuple

from snowstream.learner.inspection import Part

class Breakdown(NamedTuple):
    """The parts and the rest sum to a tag's log-odds, or to the predicted number."""

    label: str | None  # The tag.
    value: float  # The tag's probability, or the number.
    parts: list[Part]  # The largest first, whatever their sign.
    rest: float  # What no feature accounts for, such as the tag's prior or the usual number.
