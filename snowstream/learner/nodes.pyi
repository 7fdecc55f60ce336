from collections.abc import Iterator
from typing import NamedTuple

from snowstream.learner.core import Core

class Node(NamedTuple):
    label: str
    learner: int  # An index into settings.learners.
    cloud_confidence: float  # Those of a label sum to 1.
    positives: int
    negatives: int

class Link(NamedTuple):
    label: str
    learner: int
    path: str  # hashing.STRENGTHS_PATH for a SNoW number, layout.BIAS_PATH for the bias.
    token: str
    examples: int  # SNoW's count.
    updates: int
    weight: float

# All four raise UsageError for a network that has a rule which SNoW lacks. The last two raise
# ValueError for a value out of range, and Rejected for a label that may not be added.

def list_nodes(core: Core) -> list[Node]:
    """By label, and then by learner."""

def list_links(core: Core) -> Iterator[Link]:
    """In no particular order. Nothing may be learned until the last is taken."""

def set_node(core: Core, node: Node) -> None:
    """The nodes of a label share their counts of examples."""

def set_link(core: Core, link: Link) -> None:
    """Naive Bayes takes its weight from the count. `max_links` applies from the next example."""
