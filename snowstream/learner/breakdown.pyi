from typing import Literal, NamedTuple

class Part(NamedTuple):
    path: str  # layout.BIAS_PATH for the bias.
    token: str  # Empty for the bias, a number, a vector and the forest's part.
    status: Literal["known", "new", "closed", "number", "vector", "forest"]  # "number": its value.
    value: float  # Positive for the predicted label, negative for its rival.
    by_learner: dict[str, float]

class Breakdown(NamedTuple):
    """The parts and the rest sum to a tag's log-odds, or to the predicted number."""

    label: str | None  # The tag.
    value: float  # The tag's probability, or the number.
    parts: list[Part]  # The largest first, whatever their sign.
    rest: float  # What no feature accounts for, such as the tag's prior or the usual number.
