"""A network as a River classifier. It needs River, which the extra `river` installs."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

from river.base import Classifier

from snowstream.api.network import Network


class NetworkClassifier(Classifier):
    """Answers with the very labels that it was taught, such as True or 3, and not with their text.

    >>> from river import datasets, evaluate, metrics
    >>> model = NetworkClassifier()
    >>> evaluate.progressive_val_score(datasets.Phishing(), model, metrics.Accuracy()).get() > 0.85
    True
    >>> model.predict_one(next(iter(datasets.Phishing()))[0])
    True
    """

    def __init__(self, settings: Mapping[str, Any] | None = None) -> None:
        self.settings = settings
        self.network = Network(settings)
        self._labels: dict[str | None, Any] = {}

    @property
    def _multiclass(self) -> bool:
        return True

    def learn_one(self, x: dict[Any, Any], y: Any) -> None:
        self.network.learn_one(_fields(x), y)
        if (text := self.network._text_of(y)) is not None:
            self._labels[text] = y

    def predict_one(self, x: dict[Any, Any], **_: Any) -> Any:
        text = self.network.predict_one(_fields(x))
        return self._labels.get(text, text)

    def predict_proba_one(self, x: dict[Any, Any], **_: Any) -> dict[Any, float]:
        shares = self.network.predict_proba_one(_fields(x))
        return {self._labels.get(text, text): share for text, share in shares.items()}


def _fields(x: dict[Any, Any]) -> dict[Any, Any]:
    """River names a feature by anything hashable: an n-gram by a tuple, and a word by itself."""
    if not isinstance(x, dict):
        return x
    fields = {key if isinstance(key, str | int) else repr(key): value for key, value in x.items()}
    for word in ("candidates", "strengths"):
        if isinstance(fields.get(word), Real):  # A word's count, and not the reserved key.
            fields[repr(word)] = fields.pop(word)
    return fields
