"""A network as a River classifier, regressor or multi-label classifier.

It needs River, which the extra `river` installs.
"""

from collections.abc import Mapping
from numbers import Real
from typing import Any

from river.base import Classifier, MultiLabelClassifier, Regressor

from snowstream.api.network import network_for
from snowstream.messages.reader import label_text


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
        self.network = network_for("class", settings)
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


class NetworkRegressor(Regressor):
    """Answers 0 before its first label, as River's own regressors do.

    >>> from river import datasets, evaluate, metrics
    >>> model = NetworkRegressor()
    >>> evaluate.progressive_val_score(datasets.TrumpApproval(), model, metrics.MAE()).get() < 0.5
    True
    """

    def __init__(self, settings: Mapping[str, Any] | None = None) -> None:
        self.settings = settings
        self.network = network_for("number", settings)

    def learn_one(self, x: dict[Any, Any], y: Any) -> None:
        self.network.learn_one(_fields(x), y)

    def predict_one(self, x: dict[Any, Any]) -> Any:
        return self.network.predict_one(_fields(x)) or 0.0


class NetworkMultiLabelClassifier(MultiLabelClassifier):
    """A label is a dict from each tag to True or False. A tag that it leaves out is false.

    >>> model = NetworkMultiLabelClassifier()
    >>> for _ in range(20):
    ...     model.learn_one({"text": "Refund now"}, {"billing": True, "urgent": True})
    ...     model.learn_one({"text": "An invoice"}, {"billing": True, "urgent": False})
    >>> model.predict_one({"text": "An invoice"})
    {'billing': True, 'urgent': False}
    """

    def __init__(self, settings: Mapping[str, Any] | None = None) -> None:
        self.settings = settings
        self.network = network_for("tags", settings)
        self._texts: dict[Any, str | None] = {}  # What the network calls each.

    def learn_one(self, x: dict[Any, Any], y: dict[Any, bool]) -> None:
        new = {tag: label_text(tag) for tag in y if tag not in self._texts}
        self.network.learn_one(_fields(x), [tag for tag, is_true in y.items() if is_true])
        self._texts.update(new)

    def predict_one(self, x: dict[Any, Any], **_: Any) -> dict[Any, bool]:
        given = self.network.predict_one(_fields(x))
        return {tag: text in given for tag, text in self._texts.items()}

    def predict_proba_one(self, x: dict[Any, Any], **_: Any) -> dict[Any, dict[bool, float]]:
        found = self.network.predict_proba_one(_fields(x))
        shares = {tag: found.get(text or "", 0.0) for tag, text in self._texts.items()}
        return {tag: {False: 1 - share, True: share} for tag, share in shares.items()}


def _fields(x: dict[Any, Any]) -> dict[Any, Any]:
    """River names a feature by anything hashable: an n-gram by a tuple, and a word by itself."""
    if not isinstance(x, dict):
        return x
    fields = {key if isinstance(key, str | int) else repr(key): value for key, value in x.items()}
    for word in ("candidates", "strengths"):
        if isinstance(fields.get(word), Real):  # A word's count, and not the reserved key.
            fields[repr(word)] = fields.pop(word)
    return fields
