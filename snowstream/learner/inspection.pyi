from typing import NamedTuple

from snowstream.learner.breakdown import Part
from snowstream.learner.conjunctions import Conjunction
from snowstream.learner.core import Core
from snowstream.learner.credits import Credits
from snowstream.learner.example import Example

class StrongFeature(NamedTuple):
    path: str
    token: str
    strength: float  # About what it adds to the label's log-odds against the next label.
    examples: int  # That had both the feature and the label.

class Explanation(NamedTuple):
    """Under the learned vote, the parts and the rest sum to ln(p(label) / p(rival)).

    Under SNoW's they sum to the label's lead in the same squashed gaps, with all learners alike.
    """

    label: str
    rival: str | None  # The runner-up. Without one, every part is 0.
    confidence: float
    parts: list[Part]  # The largest first, whatever their sign.
    rest: float  # What no feature accounts for, such as the labels' priors.
    offset: float  # The part of the rest that the vote's own offsets make.
    conjunctions: list[Conjunction]  # Those of the forest that speak most for the label.

def strongest_features(core: Core, count: int) -> dict[str, list[StrongFeature]]:
    """For each label, the features of open fields that speak most for it, strongest first."""

def leading_credits(core: Core, example: Example, label: int) -> Credits:
    """The parts of `explain` by field, without the cost of naming each feature."""

def explain(
    core: Core, example: Example, label: int = -1, has_conjunctions: bool = False
) -> Explanation | None:
    """None if no label can be predicted. Any `label` but the likeliest has that as its rival."""
