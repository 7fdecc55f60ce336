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


def _scaled(rows: list[Row]) -> list[dict[str, float]]:
    if not numbers(rows[0].fields):
        return _plain(rows)
    scaler, scaled = preprocessing.StandardScaler(), []
    for fields, _ in rows:
        scaler.learn_one(given := numbers(fields))
        scaled.append(river_features(fields) | scaler.transform_one(given))
    return scaled


def _plain(rows: list[Row]) -> list[dict[str, float]]:
    return [river_features(fields) for fields, _ in rows]


def _best_river(rows: list[Row]) -> tuple[str, float, float]:
    """Its name, its rate on ready-made features, and its rate if their making counts."""
    labels, truths = labels_of(rows), [label for _, label in rows]
    third = tree.HoeffdingTreeClassifier if numbers(rows[0].fields) else naive_bayes.MultinomialNB
    contenders = {third.__name__: (third(), _plain, truths)}
    for linear in (linear_model.LogisticRegression, linear_model.PAClassifier):
        if len(labels) == 2:
            contenders[linear.__name__] = (linear(), _scaled, [y == labels[1] for y in truths])
        else:
            contenders[linear.__name__] = (
                multiclass.OneVsRestClassifier(linear()),
                _scaled,
                truths,
            )

    def measure(name: str) -> tuple[int, float, float]:
        model, make_features, answers = contenders[name]
        began = time.perf_counter()
        examples = list(zip(make_features(rows), answers, strict=True))
        making = (time.perf_counter() - began) / len(rows)
        right, rate = _run(model.clone(), examples)
        return right, rate, 1 / (1 / rate + making)

    results = {name: measure(name) for name in contenders}
    name = max(results, key=results.__getitem__)
    _, ready, raw = max(results[name], measure(name))
    return name, ready, raw


def compare_python_api(streams: dict[str, Path]) -> Iterator[Comparison]:
    beside_ready, beside_raw = [], []
    for name, path in streams.items():
        rows = read_stream(path)[:ROWS]
        model, ready, raw = _best_river(rows)
        ours = max(_run(Network(), rows)[1] for _ in range(REPEATS))
        beside_ready.append(Figure(f"{name} ({model})", ours, ready))
        beside_raw.append(Figure(f"{name} ({model})", ours, raw))
    peers = {"River on ready-made features": beside_ready, "River on raw fields": beside_raw}
    for peer, figures in peers.items():
        yield Comparison("Network", "examples a second", peer, figures, aim=10, has_mean=True)
