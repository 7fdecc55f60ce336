"""Vowpal Wabbit and River at their defaults. Each peer yields its prediction for every row."""

from collections.abc import Callable, Iterator, Sequence
from enum import StrEnum
from functools import partial
from typing import Any

from river import linear_model, multiclass, naive_bayes, preprocessing, tree
from vowpalwabbit import Workspace

from benchmarks.accuracy.peer_features import numbers, river_features, vowpal_features
from benchmarks.accuracy.streams import Row

Predictions = Iterator[str | None]


class Peer(StrEnum):
    VW = "vw"
    VW_LOGISTIC = "vw-logistic"
    RIVER_LOGISTIC = "river-logistic"
    RIVER_PA = "river-pa"
    RIVER_BAYES_OR_TREE = "river-bayes-or-tree"

    def predictions(self, rows: Sequence[Row]) -> Predictions:
        return _RUNS[self](rows)


def labels_of(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(row.label for row in rows))


def _vowpal(options: str, rows: Sequence[Row]) -> Predictions:
    labels = labels_of(rows)
    classes = {label: number for number, label in enumerate(labels, start=1)}
    workspace = Workspace(f"--oaa {len(labels)} -b 24 --quiet {options}")
    for fields, label in rows:
        features = vowpal_features(fields)
        yield labels[workspace.predict(features) - 1]
        workspace.learn(f"{classes[label]} {features}")
    workspace.finish()


def _river_linear(make_binary: Callable[[], Any], rows: Sequence[Row]) -> Predictions:
    labels = labels_of(rows)
    is_binary = len(labels) == 2
    model = make_binary() if is_binary else multiclass.OneVsRestClassifier(make_binary())
    scaler = preprocessing.StandardScaler()
    for fields, label in rows:
        columns = numbers(fields)
        scaler.learn_one(columns)
        features = river_features(fields) | scaler.transform_one(columns)
        predicted = model.predict_one(features)
        yield labels[predicted] if is_binary else predicted
        model.learn_one(features, label == labels[1] if is_binary else label)


def _river_bayes_or_tree(rows: Sequence[Row]) -> Predictions:
    has_numbers = any(numbers(row.fields) for row in rows)
    model = tree.HoeffdingTreeClassifier() if has_numbers else naive_bayes.MultinomialNB()
    for fields, label in rows:
        features = river_features(fields)
        yield model.predict_one(features)
        model.learn_one(features, label)


_RUNS: dict[Peer, Callable[[Sequence[Row]], Predictions]] = {
    Peer.VW: partial(_vowpal, ""),
    Peer.VW_LOGISTIC: partial(_vowpal, "--loss_function logistic"),
    Peer.RIVER_LOGISTIC: partial(_river_linear, linear_model.LogisticRegression),
    Peer.RIVER_PA: partial(_river_linear, linear_model.PAClassifier),
    Peer.RIVER_BAYES_OR_TREE: _river_bayes_or_tree,
}
