"""`predict_one` then `learn_one`, beside the most accurate of River's three models."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from river import linear_model, multiclass, naive_bayes, preprocessing, tree

from benchmarks.accuracy.peer_features import numbers, river_features
from benchmarks.accuracy.peers import labels_of
from benchmarks.accuracy.streams import Row, read_stream
from benchmarks.speed.figures import Comparison, Figure
from snowstream import Network

# River takes minutes over a whole stream.
ROWS = 4000
REPEATS = 3


def _run(model: Any, examples: Sequence[tuple[Any, Any]]) -> tuple[int, float]:
    """How many were right, and how many were done in a second."""
    right, began = 0, time.perf_counter()
    for fields, label in examples:
        right += model.predict_one(fields) == label
        model.learn_one(fields, label)
    return right, len(examples) / (time.perf_counter() - began)


def _best_river(rows: list[Row]) -> tuple[str, float]:
    """River's features are made, and its numbers scaled, before the clock starts."""
    labels, scaler, scaled = labels_of(rows), preprocessing.StandardScaler(), []
    is_binary = len(labels) == 2
    for fields, label in rows:
        scaler.learn_one(numbers(fields))
        features = river_features(fields) | scaler.transform_one(numbers(fields))
        scaled.append((features, label == labels[1] if is_binary else label))
    plain = [(river_features(fields), label) for fields, label in rows]
    third = tree.HoeffdingTreeClassifier if numbers(rows[0].fields) else naive_bayes.MultinomialNB
    contenders = {third.__name__: (third(), plain)}
    for linear in (linear_model.LogisticRegression, linear_model.PAClassifier):
        model = linear() if is_binary else multiclass.OneVsRestClassifier(linear())
        contenders[linear.__name__] = (model, scaled)
    results = {name: _run(model.clone(), data) for name, (model, data) in contenders.items()}
    name = max(results, key=results.__getitem__)
    return name, max(results[name][1], _run(*contenders[name])[1])


def compare_python_api(streams: dict[str, Path]) -> Iterator[Comparison]:
    figures = []
    for name, path in streams.items():
        rows = read_stream(path)[:ROWS]
        model, theirs = _best_river(rows)
        ours = max(_run(Network(), rows)[1] for _ in range(REPEATS))
        figures.append(Figure(f"{name} ({model})", ours, theirs))
    yield Comparison("`Network`", "examples a second", "River", figures, has_mean=True)
