"""A network as a scikit-learn classifier or regressor. It needs the extra `sklearn`."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise
from typing import Any, ClassVar, Literal, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from snowstream.api.batches import (
    Batch,
    categorical_columns,
    frame_batch,
    is_frame,
    table_batch,
)
from snowstream.api.network import BadSettings, Network, network_for
from snowstream.messages.message import Message
from snowstream.messages.python_values import FieldPacker
from snowstream.messages.reader import label_text
from snowstream.messages.targets import Task

# How X becomes fields. The first X decides it for all that follow.
Layout = Literal["columns", "sparse", "texts", "dicts"]


class _Estimator(BaseEstimator):  # type: ignore[misc]
    """What the estimators share: their parameters, and how X becomes fields."""

    _task: ClassVar[Task]
    network_: Network
    _layout: Layout

    def __init__(
        self,
        settings: Mapping[str, Any] | None = None,
        *,
        shuffle: bool = True,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.settings = settings
        self.shuffle = shuffle
        self.random_state = random_state

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "network_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.sparse = inputs.allow_nan = inputs.string = inputs.dict = True
        return tags

    def _reset(self) -> None:
        for name in ("network_", "classes_", "n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)

    def _learn_rows(self, X: Any, y: Any, weights: Any, target_name: Any, *, shuffle: bool) -> None:
        is_first = not self.__sklearn_is_fitted__()
        network = self._blank_network(X) if is_first else self.network_
        # Left out before the shuffle, a row of weight 0 changes nothing at all.
        order = np.arange(len(y)) if weights is None else np.flatnonzero(weights)
        if is_first and not len(order):
            raise ValueError("Every sample_weight is zero. Give some row a weight above zero.")
        if shuffle:
            order = check_random_state(self.random_state).permutation(order)
        batch = self._batch(X.iloc[order] if hasattr(X, "iloc") else X[order], network)
        network._learn_batch(
            batch._replace(positions=order.tolist()),
            y[order].tolist(),
            None if weights is None else weights[order].tolist(),
            target_name,
        )
        self.network_ = network

    def _blank_network(self, X: Any) -> Network:
        settings = network_for(self._task, self.settings).settings
        if settings["output"] != Network().settings["output"] or settings["labels"]["map"]:
            raise BadSettings(
                "An estimator answers with the likeliest of the labels in y, or with a number, so "
                "`output` and `labels.map` cannot apply. Map y itself, or use "
                "FixedThresholdClassifier."
            )
        if self._layout == "sparse" and settings["input"]["strengths"] is None:
            raise BadSettings("A sparse matrix is read as strengths. Leave input.strengths on.")
        if is_frame(X):  # As a setting, so that a saved model reads its messages alike.
            names = self._names()
            kinds = {names[column]: "category" for column in categorical_columns(X)}
            settings["input"]["fields"] = kinds | settings["input"]["fields"]
        return Network(settings)

    def _checked(self, X: Any, *, is_first: bool) -> Any:
        """X as a frame, an array or a CSR matrix, whichever its layout calls for."""
        X = _as_array(X)
        # With one dimension and no text, a first X is one that scikit-learn asks to reshape.
        layout = _layout_of(X) or ("columns" if is_first else self._layout)
        if is_first:
            self._layout = layout
        if {layout, self._layout} <= {"columns", "sparse"}:
            if self._layout == "sparse":
                return sparse.csr_array(validate_data(self, X, reset=is_first, accept_sparse="csr"))
            if is_frame(X) and len(X):
                return validate_data(self, X, reset=is_first, skip_check_array=True)
            return validate_data(
                self, X, reset=is_first, accept_sparse="csr", dtype=None, ensure_all_finite=False
            )
        if layout != self._layout:
            raise ValueError(
                f"X is {_LAYOUT_NAMES[layout]}, but the estimator was fitted on "
                f"{_LAYOUT_NAMES[self._layout]}. Give it the same form."
            )
        return X

    def _names(self) -> list[str]:
        if hasattr(self, "feature_names_in_"):
            return list(self.feature_names_in_)
        return [f"x{column}" for column in range(self.n_features_in_)]

    def _batch(self, X: Any, network: Network) -> Batch:
        if is_frame(X):
            return frame_batch(X, self._names())
        size = X.shape[0]
        if self._layout == "columns":
            return table_batch(self._names(), size, lambda start, end: _rows(X[start:end]))
        if self._layout == "sparse":
            examples = _as_strengths(X, network._fold.settings.input.reserved["strengths"])
        else:
            examples = iter(X) if self._layout == "dicts" else ({"text": text} for text in X)
        return Batch(range(size), map(FieldPacker().pack, examples))


class Classifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """An online classifier of arrays, sparse matrices, frames, and lists of texts or dicts.

    Text, categories, missing values and numbers of any scale need no preprocessing.

    >>> texts = ["Win a free prize now", "See you at lunch"] * 5
    >>> Classifier().fit(texts, [True, False] * 5).predict(["A prize for you"])
    array([ True])

    Parameters
    ----------
    settings : dict, default=None
        As for `snowstream.Network`, without `output` and `labels.map`.
    shuffle : bool, default=True
        Whether `fit` shuffles the rows. `partial_fit` never does.
    random_state : int, RandomState instance or None, default=0
        Seeds the shuffle. Nothing else is random.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted, in the type that they were given in.
    network_ : snowstream.Network
        What was learned. Its `save` writes a model that every command takes.
    n_features_in_ : int
        The number of columns, if X had columns.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X was a frame whose columns are named by strings.
    """

    _task = "class"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Starts from a blank network, and learns each row once."""
        self._reset()
        return self._learn(X, y, None, sample_weight, shuffle=self.shuffle)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learns more rows, in their order. `classes` is optional: a new label joins `classes_`."""
        return self._learn(X, y, classes, sample_weight, shuffle=False)

    def predict(self, X: Any) -> Any:
        """The likeliest class of each row."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def predict_proba(self, X: Any) -> Any:
        """Each row's probabilities, in the order of `classes_`."""
        check_is_fitted(self)
        X, network = self._checked(X, is_first=False), self.network_
        batch = self._batch(X, network)
        shares = np.zeros((len(batch.positions), len(self._columns)))
        rows, columns = iter(shares), self._columns

        def fill(message: Message) -> None:
            found = network._probabilities(message)
            next(rows)[:] = [found.get(label, 0.0) for label in columns]

        network._answer_each(batch, fill)
        # A network has no answer until it has learned two labels, but an estimator must give one.
        shares[~shares.any(axis=1)] = [label in network.labels for label in columns]
        shares[~shares.any(axis=1)] = 1
        return shares / shares.sum(axis=1, keepdims=True)

    def _learn(self, X: Any, y: Any, classes: Any, sample_weight: Any, *, shuffle: bool) -> Self:
        is_first = not self.__sklearn_is_fitted__()
        target_name, y = getattr(y, "name", None), _checked_target(y)
        X, weights = self._checked(X, is_first=is_first), _checked_weights(sample_weight)
        check_consistent_length(X, y, weights)
        known = self._classes_with(y, classes)
        columns = _label_texts(known)
        self._learn_rows(X, y, weights, target_name, shuffle=shuffle)
        self.classes_, self._columns = known, columns
        return self

    def _classes_with(self, y: Any, declared: Any) -> Any:
        found = np.unique(y)
        if declared is not None:
            declared = np.unique(declared)
            if strangers := set(found.tolist()) - set(declared.tolist()):
                raise ValueError(f"y has the label {min(strangers)!r}. Add it to `classes`.")
            found = declared
        if not hasattr(self, "classes_"):
            return found
        is_known = set(found.tolist()) <= set(self.classes_.tolist())
        return self.classes_ if is_known else unique_labels(self.classes_, found)


class Regressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """An online regressor. Its parameters and inputs are those of `Classifier`.

    Neither X nor y needs scaling.

    >>> rooms = [{"rooms": n % 5, "town": "Oslo"} for n in range(500)]
    >>> regressor = Regressor().fit(rooms, [1000 * row["rooms"] for row in rooms])
    >>> regressor.predict([{"rooms": 3, "town": "Oslo"}]).round(-2)
    array([3000.])
    """

    _task = "number"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Starts from a blank network, and learns each row once."""
        self._reset()
        return self._learn(X, y, sample_weight, shuffle=self.shuffle)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learns more rows, in their order."""
        return self._learn(X, y, sample_weight, shuffle=False)

    def predict(self, X: Any) -> Any:
        """A number for each row."""
        check_is_fitted(self)
        return self._answer_each(X, self.network_._answer)

    def predict_interval(self, X: Any) -> Any:
        """For each row a low and a high number, meant to hold its label nine times in ten."""
        check_is_fitted(self)
        return self._answer_each(X, self.network_._interval)

    def _answer_each(self, X: Any, answer: Callable[[Message], Any]) -> Any:
        batch = self._batch(self._checked(X, is_first=False), self.network_)
        return np.array(self.network_._answer_each(batch, answer), dtype=float)

    def _learn(self, X: Any, y: Any, sample_weight: Any, *, shuffle: bool) -> Self:
        if y is None:
            raise ValueError("Regressor requires y to be passed, but the target y is None.")
        target_name, y = getattr(y, "name", None), column_or_1d(np.asarray(y), warn=True)
        y = check_array(y, ensure_2d=False, dtype=float, input_name="y")
        X = self._checked(X, is_first=not self.__sklearn_is_fitted__())
        weights = _checked_weights(sample_weight)
        check_consistent_length(X, y, weights)
        self._learn_rows(X, y, weights, target_name, shuffle=shuffle)
        return self


_LAYOUT_NAMES = {
    "columns": "a table",
    "sparse": "a sparse matrix",
    "texts": "a list of texts",
    "dicts": "a list of dicts",
}


def _as_array(X: Any) -> Any:
    """NumPy would make text of the numbers in a list that has both, and pad each to the longest."""
    if is_frame(X) or sparse.issparse(X):
        return X
    array = np.asarray(X, dtype=object if isinstance(X, list | tuple) else None)
    if not array.ndim:
        raise ValueError(
            "X must be a frame, an array, a sparse matrix, or a list of texts or dicts, and this "
            f"is of type {type(X).__name__}. For one example, pass [x]."
        )
    return array


def _layout_of(X: Any) -> Layout | None:
    """None if no item tells, as where every text is missing."""
    if sparse.issparse(X):
        return "sparse"
    if len(X.shape) > 1:
        return "columns"
    for item in X:
        if isinstance(item, str | Mapping):
            return "texts" if isinstance(item, str) else "dicts"
        if isinstance(item, list | tuple | np.ndarray):
            raise ValueError("X's rows differ in length. Give each the same columns, or use dicts.")
    return None


def _rows(chunk: Any) -> Any:
    return (chunk.toarray() if sparse.issparse(chunk) else chunk).tolist()


def _as_strengths(matrix: Any, path: str) -> Iterator[dict[str, Any]]:
    if not matrix.has_canonical_format or not matrix.data.all():
        matrix = matrix.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    columns, values = matrix.indices, matrix.data.astype(float, copy=False)
    for start, end in pairwise(matrix.indptr.tolist()):
        yield {
            path: dict(zip(columns[start:end].tolist(), values[start:end].tolist(), strict=True))
        }


def _checked_target(y: Any) -> Any:
    if y is None:
        raise ValueError("Classifier requires y to be passed, but the target y is None.")
    given, y = y, column_or_1d(np.asarray(y), warn=True)
    # NumPy makes text of a NaN or a number in a list of strings.
    labels = np.asarray(given, dtype=object).ravel() if y.dtype.kind == "U" else y
    if labels.dtype == object and not all(isinstance(label, str) for label in labels):
        raise ValueError(
            "Unknown label type: y holds objects that are not all text. Leave out the rows whose "
            "label is missing, and give y one type."
        )
    check_classification_targets(check_array(y, ensure_2d=False, dtype=None, input_name="y"))
    return y


def _checked_weights(weights: Any) -> Any:
    if weights is None:
        return None
    weights = check_array(weights, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.ndim != 1:
        raise ValueError(f"sample_weight has the shape {weights.shape}. Give one for each row.")
    return weights


def _label_texts(classes: Any) -> list[str]:
    """What a network calls each class."""
    texts = [label_text(label) or "" for label in classes.tolist()]
    counts = Counter(texts)
    for label, text in zip(classes.tolist(), texts, strict=True):
        if not text or counts[text] > 1:
            raise ValueError(
                f"The label {label!r} is empty, or differs from another only in outer spaces or "
                "in how an accent is encoded. Rename it, or leave its rows out."
            )
    return texts
