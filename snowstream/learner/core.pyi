from collections.abc import Iterator, Mapping

from snowstream.learner.example import Example
from snowstream.learner.gate import FieldGate
from snowstream.learner.settings import NetworkSettings
from snowstream.learner.vote import Prediction as Prediction

class Core:
    settings: NetworkSettings
    labels: list[str]
    labels_learned: int  # Those that have had an example, or links from a SNoW network file.
    learner_names: list[str]
    learned: int
    link_count: int
    feature_count: int
    # Two switches, true at first and never stored. Turn this one off to go over the same examples
    # again: then weights are updated, but nothing is counted, and the gate and the vote stand.
    is_first_round: bool
    updates_cloud_confidences: bool
    def __init__(self, settings: NetworkSettings) -> None: ...
    def check_label(self, label: str) -> int:
        """Raises Rejected if `learn` would. It changes nothing."""

    def predict(self, example: Example) -> Prediction:
        """It changes nothing learned. The result is valid until the next call."""

    def learn(
        self, example: Example, label: str, weight: float = 1, served: bytes | None = None
    ) -> int:
        """Returns the label's index. The true label takes part even if it is no candidate.

        The example teaches as if it had come `weight` times: above 0, and up to a million. If the
        label is late, `served` is the `guess()` of the prediction that was made for the example.
        """

    def relabel(self, mapping: Mapping[str, str | None]) -> list[int]:
        """Renames, merges and drops (None) labels. Returns each old index's new one, or -1.

        The entries apply at once, not in a chain, and unknown labels are passed over. A label of
        the closed list that is mapped away starts afresh, at the end. Earlier predictions are void.

        If the settings list labels, load the network under those with the new names, and then call
        this. It raises UsageError, and changes nothing, if such a list lacks a new name.
        """

    def stale_labels(self) -> list[str]:
        """Those that may be dropped to make room: seen once or twice, and long ago.

        There are none with a closed list, or for a thousand examples after any label was dropped.
        """

    def count_refused(self) -> None:
        """Ages the labels by an example whose label found no room.

        Otherwise a network that holds nothing but junk would learn nothing, and so never age.
        """

    def known_feature_count(self, example: Example) -> int:
        """How many of the example's features the network has."""

    def digest(self) -> str:
        """A hash of all that was learned, and of no setting."""

    def dump(self) -> Iterator[bytes | memoryview]:
        """The state, piece by piece. Nothing may be learned until the last piece is taken."""

    @classmethod
    def load(cls, settings: NetworkSettings, state: bytes | memoryview) -> Core:
        """Takes a state of any released version.

        Raises ValueError if it is damaged, or has other learners or another vote than the
        settings need. It holds no settings, so the caller must compare those.
        """

    def vote_weights(self) -> dict[str, float]:
        """By learner. A dense learner's is the sum over the vector fields."""

    def cloud_confidences(self) -> dict[tuple[str, str], float]:
        """By learner and label. Those of a label sum to 1."""

    def field_gates(self) -> list[FieldGate]: ...
