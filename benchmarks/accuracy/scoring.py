"""Scores snowstream, or a peer, on a stream."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgpack
import numpy as np

from benchmarks.accuracy.peers import Peer
from benchmarks.accuracy.streams import Row
from snowstream.learner.core import Core
from snowstream.learner.settings import NetworkSettings
from snowstream.messages.reader import MessageReader
from snowstream.messages.settings import InputSettings

CALIBRATION_BINS = 10


class Outcomes(NamedTuple):
    """For each example: whether its prediction was right, and how sure it was."""

    hits: np.ndarray
    confidences: np.ndarray
    watched_probabilities: np.ndarray = np.empty(0)
    """Of the one label that the run was asked to watch."""

    @property
    def accuracy(self) -> float:
        """In percent."""
        return 100 * float(self.hits.mean())

    @property
    def calibration_error(self) -> float:
        """The expected one, in percent.

        >>> Outcomes(np.array([True, False]), np.array([0.75, 0.75])).calibration_error
        25.0
        """
        bins = np.minimum(self.confidences * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
        gaps = np.bincount(bins, weights=self.confidences - self.hits)
        return 100 * float(np.abs(gaps).sum()) / len(self.hits)


def run_snowstream(
    rows: Iterable[Row],
    settings: NetworkSettings | None = None,
    *,
    reading: InputSettings | None = None,
    watched: str | None = None,
) -> Outcomes:
    """Reads each row from its bytes, as the service does. With no label known yet, it is wrong."""
    core = Core(settings or NetworkSettings())
    reader = MessageReader(reading or InputSettings())
    hits, confidences, probabilities = [], [], []
    for fields, label in rows:
        message = reader.read(msgpack.packb(fields))
        prediction = core.predict(message)
        best = prediction.best
        confidences.append(prediction.confidence)
        if watched is not None:
            top = prediction.top(len(core.labels))
            probabilities.append(sum(share for i, share in top if core.labels[i] == watched))
        hits.append(core.learn(message, label) == best)
    return Outcomes(np.array(hits), np.array(confidences), np.array(probabilities))


def peer_accuracy(peer: Peer, rows: Sequence[Row]) -> float:
    """In percent."""
    pairs = zip(peer.predictions(rows), rows, strict=True)
    return 100 * sum(predicted == row.label for predicted, row in pairs) / len(rows)
