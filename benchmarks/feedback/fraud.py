"""Generated payments under three kinds of feedback, beside a batch logistic regression."""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta
from enum import StrEnum
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from benchmarks.feedback.folding import Folding, Sent
from benchmarks.feedback.payments import Label, Payment, chargebacks, clearances
from snowstream.config import Config
from snowstream.times import to_millis

DAY = timedelta(days=1)
WAIT = "30d"  # Longer than any chargeback takes.
# The last part of the payments, on which probabilities are judged.
JUDGED_SHARE = 0.3
# Good payments that are predicted straight after each file, before any other label can mend it.
PROBES = 2000
REGULARIZATIONS = [0.03, 0.3, 3]


class Feedback(StrEnum):
    """How the payments' labels arrive."""

    PROMPT = "every label at once"
    WEEKLY = "weekly chargebacks, `ok` after a day"
    DEFAULT = "weekly chargebacks, `labels.default`"


class Figures(NamedTuple):
    """How one model did. Flagged shares are in percent of good payments."""

    flagged_after_file: float
    flagged_in_a_day: float
    average_precision: float
    sum_over_frauds: float  # The fraud probabilities' sum, divided by the number of frauds.


def run_snowstream(made: Sequence[Payment], feedback: Feedback, seed: int) -> Figures:
    default = "ok" if feedback is Feedback.DEFAULT else None
    folding = Folding(Config(labels={"default": default, "wait": WAIT}))
    probes = [payment for payment in made if payment.label == "ok"][-PROBES:]
    answers, after_files = [], [0.0]
    for is_file, batch in groupby(_messages(made, feedback, seed), _is_chargeback):
        answers += folding.apply(batch)
        if is_file and len(folding.fold.core.labels) > 1:
            after_files.append(_flagged(folding, probes))
    assert not folding.fold.scoreboard.late_labels["orphan"]
    frauds = np.array([payment.label == "fraud" for payment in made])
    probabilities = np.array([_fraud_probability(answer) for answer in answers])
    judged = slice(_first_judged(made), None)
    return Figures(
        max(after_files),
        _worst_day(made, frauds, probabilities > 0.5),
        average_precision_score(frauds[judged], probabilities[judged]),
        probabilities[judged].sum() / frauds[judged].sum(),
    )


def batch_average_precision(made: Sequence[Payment]) -> float:
    """Of a model fitted to all earlier payments. It gets the best of several settings, in
    hindsight, with the logarithms of the numbers, and with and without the ids."""
    frauds, first = np.array([payment.label == "fraud" for payment in made]), _first_judged(made)
    scores = []
    for left_out in [(), ("card", "merchant")]:
        columns = DictVectorizer().fit_transform(_columns(x.fields, left_out) for x in made)
        columns.indices, columns.indptr = np.int32(columns.indices), np.int32(columns.indptr)
        for strength in REGULARIZATIONS:
            model = LogisticRegression(C=strength, solver="newton-cg")
            model.fit(columns[:first], frauds[:first])
            ranks = model.decision_function(columns[first:])
            scores.append(average_precision_score(frauds[first:], ranks))
    return max(scores)


def _columns(fields: dict[str, Any], left_out: Sequence[str]) -> dict[str, Any]:
    return {
        name: math.log1p(value) if type(value) in (int, float) else value
        for name, value in fields.items()
        if name not in left_out
    }


def _first_judged(made: Sequence[Payment]) -> int:
    return round(len(made) * (1 - JUDGED_SHARE))


def _messages(made: Sequence[Payment], feedback: Feedback, seed: int) -> list[Sent]:
    def example(time: datetime, **message: Any) -> Sent:
        return Sent(to_millis(time), "examples", message)

    if feedback is Feedback.PROMPT:
        return [example(x.time, label=x.label, **x.fields) for x in made]
    labels: list[Label] = chargebacks(made, seed)
    if feedback is Feedback.WEEKLY:
        labels += clearances(made, DAY)
    sent = [example(x.time, id=x.id, **x.fields) for x in made] + [
        Sent(to_millis(x.time), "labels", {"id": x.id, "label": x.label})
        for x in labels
        if x.time <= made[-1].time
    ]
    return sorted(sent, key=lambda x: x.time)


def _is_chargeback(sent: Sent) -> bool:
    return sent.topic == "labels" and sent.message["label"] == "fraud"


def _flagged(folding: Folding, probes: Sequence[Payment]) -> float:
    core, read = folding.fold.core, folding.fold.reader.read_fields
    fraud = core.labels.index("fraud")
    return 100 * sum(core.predict(read(x.fields)).best == fraud for x in probes) / len(probes)


def _fraud_probability(answer: dict[str, Any]) -> float:
    return next((x["confidence"] for x in answer["top"] if x["label"] == "fraud"), 0.0)


def _worst_day(made: Sequence[Payment], frauds: np.ndarray, flagged: np.ndarray) -> float:
    """Over any 24 hours, wherever they start."""
    a_day = sum(x.time < made[0].time + DAY for x in made)
    totals = np.cumsum([0, *flagged[~frauds]])
    return 100 * (totals[a_day:] - totals[:-a_day]).max() / a_day
