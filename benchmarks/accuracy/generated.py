"""Generated streams, and generated additions to real ones. A seed fixes each."""

import numpy as np

from benchmarks.accuracy.peer_features import tokens
from benchmarks.accuracy.streams import Fields, Row

CLUTTER_FIELDS_OF_A_KIND = 10
EMBEDDING_LENGTH = 384
PERIODS = 6


def as_columns(values: np.ndarray) -> Fields:
    return {f"x{i}": value for i, value in enumerate(values.tolist())}


def as_flags(rows: list[Row]) -> list[Row]:
    """Makes each word and list item a field of its own, as River's users do."""
    return [Row(dict.fromkeys(tokens(fields), True), label) for fields, label in rows]


def with_clutter(rows: list[Row], seed: int) -> list[Row]:
    """Adds ten unique strings, ten categories of 1 to 10,000 values and ten log-normal numbers."""
    rng = np.random.default_rng(seed)
    sizes = np.geomspace(1, 10_000, CLUTTER_FIELDS_OF_A_KIND).round().astype(int)

    def clutter() -> Fields:
        uniques = rng.integers(2**62, size=CLUTTER_FIELDS_OF_A_KIND).tolist()
        amounts = rng.lognormal(size=CLUTTER_FIELDS_OF_A_KIND).tolist()
        return (
            {f"unique{i}": f"u{value:x}" for i, value in enumerate(uniques)}
            | {f"category{i}": f"c{value}" for i, value in enumerate(rng.integers(sizes))}
            | {f"amount{i}": value for i, value in enumerate(amounts)}
        )

    return [Row(fields | clutter(), label) for fields, label in rows]


def with_noise_embedding(rows: list[Row], seed: int) -> list[Row]:
    vectors = np.random.default_rng(seed).normal(size=(len(rows), EMBEDDING_LENGTH))
    return with_vectors(rows, vectors)


def with_vectors(rows: list[Row], vectors: np.ndarray) -> list[Row]:
    return [
        Row(fields | {"embedding": vector.tolist()}, label)
        for (fields, label), vector in zip(rows, vectors, strict=True)
    ]


def with_hint(rows: list[Row], seed: int, *, start: int) -> list[Row]:
    """Adds a category that is a random row's label before `start`, and the row's own from then."""
    rng = np.random.default_rng(seed)
    codes = {label: f"h{i}" for i, label in enumerate(dict.fromkeys(row.label for row in rows))}
    sources = [*rng.integers(len(rows), size=start), *range(start, len(rows))]
    return [
        Row(fields | {"hint": codes[rows[source].label]}, label)
        for (fields, label), source in zip(rows, sources, strict=True)
    ]


def smooth_columns(seed: int, *, rows: int, columns: int, classes: int) -> list[Row]:
    """Overlapping Gaussian classes, in correlated columns of unlike scales and offsets."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(classes, size=rows)
    centres = rng.normal(size=(classes, columns)) * 2.5 / np.sqrt(columns)
    shared = rng.normal(size=(rows, 3)) @ rng.normal(size=(3, columns)) / 2
    values = centres[labels] + shared + rng.normal(size=(rows, columns))
    values = (values + rng.uniform(-10, 10, columns)) * 10 ** rng.uniform(-2, 3, columns)
    return [
        Row(as_columns(row), f"class{label}") for row, label in zip(values, labels, strict=True)
    ]


def shifting_plane(seed: int, *, columns: int, period: int) -> list[Row]:
    """The label is the side of a plane on which a point lies. The plane changes five times."""
    rng = np.random.default_rng(seed)
    rows = []
    for _ in range(PERIODS):
        normal = rng.normal(size=columns)
        for point in rng.normal(size=(period, columns)):
            rows.append(Row(as_columns(point), "yes" if point @ normal > 0 else "no"))
    return rows


def shifting_any(
    seed: int, *, features: int, active: int, relevant: int, period: int, noise: float
) -> list[Row]:
    """The label says whether any of a few features is on. Which few changes five times.

    A relevant feature is as common as any other, and `noise` of the labels are flipped.
    """
    rng = np.random.default_rng(seed)
    rows = []
    for _ in range(PERIODS):
        chosen = set(rng.choice(features, relevant, replace=False).tolist())
        for _ in range(period):
            present = rng.choice(features, active, replace=False).tolist()
            is_positive = (not chosen.isdisjoint(present)) != (rng.random() < noise)
            rows.append(Row({"on": [f"f{i}" for i in present]}, "yes" if is_positive else "no"))
    return rows


def shifting_majority(
    seed: int, *, features: int, active: int, relevant: int, period: int, noise: float
) -> list[Row]:
    """The label is the majority of a few features, each on half the time. The few change."""
    rng = np.random.default_rng(seed)
    rows = []
    for _ in range(PERIODS):
        chosen = rng.choice(features, relevant, replace=False)
        others = np.setdiff1d(np.arange(features), chosen)
        for _ in range(period):
            voters = chosen[rng.random(relevant) < 0.5]
            present = [*voters, *rng.choice(others, active, replace=False)]
            is_positive = (2 * len(voters) > relevant) != (rng.random() < noise)
            rows.append(Row({"on": [f"f{i}" for i in present]}, "yes" if is_positive else "no"))
    return rows
