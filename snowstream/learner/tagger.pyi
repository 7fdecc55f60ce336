from collections.abc import Iterator, Mapping, Sequence

from snowstream.learner.breakdown import Breakdown
from snowstream.learner.example import Example
from snowstream.learner.gate import FieldGate
from snowstream.learner.inspection import StrongFeature
from snowstream.learner.settings import NetworkSettings

class TagPrediction:
    def tags(self) -> list[int]:
        """The likely tags, likeliest first, as indexes into Tagger.labels. At most 32."""

    def top(self, count: int) -> list[tuple[int, float]]:
        """The likeliest tags that compete, each with its own probability."""

    def guess(self) -> bytes:
        """What waits with the example for a late label."""

class Tagger:
    """Where they have no docstring, its members are as Core's."""

    settings: NetworkSettings
    labels: list[str]  # The tags.
    labels_learned: int
    learner_names: list[str]
    learned: int
    link_count: int
    feature_count: int
    is_first_round: bool
    def __init__(self, settings: NetworkSettings) -> None: ...
    def check_tags(self, tags: Sequence[str]) -> int:
        """Raises Rejected if `learn` would. It changes nothing."""

    def predict(self, example: Example) -> TagPrediction: ...
    def learn(
        self, example: Example, tags: Sequence[str], weight: float = 1, served: bytes | None = None
    ) -> None:
        """The example has these tags, in any order, and no others."""

    def explain(self, example: Example, label: int = -1) -> Breakdown | None:
        """That tag's log-odds, or the likeliest's. None if no tag competes."""

    def strongest_features(self, count: int) -> dict[str, list[StrongFeature]]: ...
    def relabel(self, mapping: Mapping[str, str | None]) -> list[int]: ...
    def stale_labels(self) -> list[str]: ...
    def count_refused(self) -> None: ...
    def known_feature_count(self, example: Example) -> int: ...
    def vote_weights(self) -> dict[str, float]: ...
    def field_gates(self) -> list[FieldGate]: ...
    def digest(self) -> str: ...
    def dump(self) -> Iterator[bytes | memoryview]: ...
    @staticmethod
    def load(settings: NetworkSettings, state: bytes | memoryview) -> Tagger: ...
