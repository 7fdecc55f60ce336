"""`Network` beside the most accurate of River's three models, and its batch calls beside a loop."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import pandas
import polars
from river import linear_model, multiclass, naive_bayes, preprocessing, tree

from benchmarks.accuracy.peer_features import numbers, river_features
from benchmarks.accuracy.peers import labels_of
from benchmarks.accuracy.streams import Row, read_stream
from benchmarks.speed.figures import Comparison, Figure
from snowstream import Network

# River takes minutes over a whole stream.
ROWS = 4000
REPEATS = 3

# The batch calls take this many rows, in one frame and in small ones.
BATCH_ROWS = 20_000
SMALL_FRAME_ROWS = 100


def _pandas_rows(frame: pandas.DataFrame) -> Iterator[dict[str, Any]]:
    """The fastest of pandas' ways over rows: `iterrows` and `to_dict("records")` are slower."""
    names = list(frame.columns)
    return (dict(zip(names, row, strict=True)) for row in frame.itertuples(index=False, name=None))


FRAMES: dict[str, tuple[Any, Callable[[Any], Iterable[dict[str, Any]]]]] = {
    "pandas": (pandas.DataFrame, _pandas_rows),
    "Polars": (polars.DataFrame, lambda frame: frame.iter_rows(named=True)),
}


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
        yield Comparison("Network", "examples a second", peer, figures, has_mean=True)


def _learn_and_predict(
    frames: list[tuple[Any, list[str]]], rows_of: Callable[[Any], Iterable[Any]] | None
) -> tuple[float, float, object]:
    """The seconds to learn and to predict, and the results. Without `rows_of`, in batches."""
    network, answers, began = Network(), [], time.perf_counter()
    for frame, labels in frames:
        if rows_of:
            for fields, label in zip(rows_of(frame), labels, strict=True):
                network.learn_one(fields, label)
        else:
            network.learn_many(frame, labels)
    learned = time.perf_counter()
    for frame, _ in frames:
        if rows_of:
            answers += map(network.predict_one, rows_of(frame))
        else:
            answers += network.predict_many(frame)
    return learned - began, time.perf_counter() - learned, (network.digest(), answers)


def compare_batch_calls(streams: dict[str, Path]) -> Iterator[Comparison]:
    figures: dict[str, list[Figure]] = {}
    for name, path in streams.items():
        rows = read_stream(path)[:BATCH_ROWS]
        for (library, (make, rows_of)), size in product(FRAMES.items(), (None, SMALL_FRAME_ROWS)):
            step = size or len(rows)
            parts = [rows[start : start + step] for start in range(0, len(rows), step)]
            frames = [(make([x for x, _ in part]), [y for _, y in part]) for part in parts]
            runs = [_learn_and_predict(frames, way) for way in [None, rows_of] * REPEATS]
            assert all(run[2] == runs[0][2] for run in runs), "a batch must give a loop's results"
            for index, call in enumerate(("learn_many", "predict_many")):
                ours, loop = (len(rows) / min(run[index] for run in runs[way::2]) for way in (0, 1))
                title = f"{call} on {library}, {f'{size} rows a call' if size else 'one frame'}"
                figures.setdefault(title, []).append(Figure(name, ours, loop))
    for title, each in figures.items():
        yield Comparison(title, "rows a second", "a loop", each, has_mean=True)
