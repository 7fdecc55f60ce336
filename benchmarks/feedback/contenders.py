"""snowstream, Vowpal Wabbit and River under a schedule. Each gives its accuracy in percent."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from river import linear_model, multiclass, naive_bayes, preprocessing, tree
from vowpalwabbit import Workspace

from benchmarks.accuracy.peer_features import numbers, river_features, vowpal_features
from benchmarks.accuracy.peers import labels_of
from benchmarks.accuracy.streams import Row
from benchmarks.feedback.folding import Folding, Sent
from benchmarks.feedback.schedules import Event, Step
from snowstream.config import Config

# The last is Vowpal Wabbit's own remedy for labels in a bad order: experience replay.
VOWPAL_MODES = ["", "--loss_function logistic", "--replay_m 2048"]

TEACHING_STEPS = (Step.LABEL, Step.LABELLED)


def _accuracy(rows: Sequence[Row], events: Sequence[Event], predictions: list[Any]) -> float:
    truths = [rows[row].label for step, row in events if step is Step.SCORED]
    return 100 * sum(x == y for x, y in zip(predictions, truths, strict=True)) / len(truths)


class Snowstream:
    """The default model, which joins each late label to its example by id."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows = rows

    def accuracy(self, events: Sequence[Event]) -> float:
        folding = Folding(Config())
        answers = folding.apply(self._sent(time, *event) for time, event in enumerate(events, 1))
        assert folding.fold.core.learned == sum(step in TEACHING_STEPS for step, _ in events)
        steps = [step for step, _ in events if step is not Step.LABEL]
        pairs = zip(steps, answers, strict=True)
        scored = [answer["prediction"] for step, answer in pairs if step is Step.SCORED]
        return _accuracy(self.rows, events, scored)

    def _sent(self, time: int, step: Step, row: int) -> Sent:
        fields, label = self.rows[row]
        if step is Step.LABEL:
            return Sent(time, "labels", {"id": row, "label": label})
        known = {"label": label} if step is Step.LABELLED else {}
        return Sent(time, "examples", fields | {"id": row} | known)


class Vowpal:
    """Vowpal Wabbit, in whichever of its modes does best under the schedule."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows, self.labels = rows, labels_of(rows)
        self.lines = [vowpal_features(row.fields) for row in rows]

    def accuracy(self, events: Sequence[Event]) -> float:
        runs = (list(self._predictions(mode, events)) for mode in VOWPAL_MODES)
        return max(_accuracy(self.rows, events, predictions) for predictions in runs)

    def _predictions(self, mode: str, events: Sequence[Event]) -> Iterator[str]:
        classes = {label: number for number, label in enumerate(self.labels, start=1)}
        workspace = Workspace(f"--oaa {len(classes)} -b 24 --quiet {mode}")
        for step, row in events:
            if step is Step.SCORED:
                yield self.labels[workspace.predict(self.lines[row]) - 1]
            elif step in TEACHING_STEPS:
                workspace.learn(f"{classes[self.rows[row].label]} {self.lines[row]}")
        workspace.finish()


class River:
    """River, with whichever of three models does best under the schedule."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows, self.labels = rows, labels_of(rows)
        self.features = [river_features(row.fields) for row in rows]
        self.numbers = [numbers(row.fields) for row in rows]

    def accuracy(self, events: Sequence[Event]) -> float:
        other = tree.HoeffdingTreeClassifier if any(self.numbers) else naive_bayes.MultinomialNB
        runs = [
            partial(self._linear, linear_model.LogisticRegression),
            partial(self._linear, linear_model.PAClassifier),
            partial(self._predictions, other(), self.labels),
        ]
        return max(_accuracy(self.rows, events, list(run(events))) for run in runs)

    def _linear(self, make: Callable[[], Any], events: Sequence[Event]) -> Iterator[str | None]:
        if len(self.labels) == 2:
            return self._predictions(make(), [False, True], events)
        return self._predictions(multiclass.OneVsRestClassifier(make()), self.labels, events)

    def _predictions(
        self, model: Any, classes: list[Any], events: Sequence[Event]
    ) -> Iterator[str | None]:
        """`classes` are the labels as the model knows them."""
        labels = dict(zip(classes, self.labels, strict=True))
        truths = dict(zip(self.labels, classes, strict=True))
        scaler = preprocessing.StandardScaler()
        for step, row in events:
            if step is not Step.LABEL:
                scaler.learn_one(self.numbers[row])
            features = self.features[row] | scaler.transform_one(self.numbers[row])
            if step is Step.SCORED:
                yield labels.get(model.predict_one(features))
            elif step in TEACHING_STEPS:
                model.learn_one(features, truths[self.rows[row].label])
