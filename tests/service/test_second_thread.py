"""A network that works on a second thread gives what it gives on the first."""

import json
import pickle
import random
import threading

import pytest

from snowstream import Network
from snowstream.brokers.interface import Partition, Record
from snowstream.config import Config
from snowstream.errors import RejectedRow
from snowstream.journal.entry import Slice
from snowstream.journal.merge import EntryFeed
from snowstream.messages.writer import PredictionWriter
from snowstream.model.answers import Answers, FoldFailed
from snowstream.model.feed import RowFeed
from snowstream.model.fold import Fold
from snowstream.model.model import Model

SETTINGS = {
    "defaults": {},
    "short waits": {"labels": {"wait": "2s", "default": "l0", "max_pending": 150}},
    "few labels": {"network": {"max_labels": 5, "max_links": 3000}},
    "thresholds": {"output": {"thresholds": {"l1": 0.2}, "min_confidence": 0.4, "top": 5}},
}


def messy_values(seed, count=4000):
    """Generated: labels inline, late by little and by much, corrected, new, stray and in runs."""
    chance = random.Random(seed)
    for number in range(count):
        label = chance.randrange(2 + number // 1200) if number % 1000 < 950 else 1
        example = {
            "id": number,
            "text": " ".join(f"w{chance.randrange(60) * (label + 1)}" for _ in range(8)),
            "amount": chance.gauss(label, 1),
            f"size{number // 1500}": chance.randrange(9),
            f"vector{number // 2500}": [chance.gauss(label == i, 1) for i in range(16)],
            "candidates": [f"l{label}", "l0", "x"] if number % 11 == 0 else None,
            "weight": chance.choice([1, 1, 1, 0, 2.5]),
        }
        name = f"stray{number}" if number % 700 == 5 else f"l{label}"
        yield example | {"label": name if chance.random() < 0.4 else None}
        if chance.random() < 0.5:
            delay = chance.choice([0, 3, 100, 900, 2000, -2])
            yield {"id": number - delay, "label": f"l{chance.randrange(3)}"}
        if number % 500 == 0:
            yield "no map"


def outcome(config, records, *, lessons=None, **output):
    """`output.include` keeps a fold on one thread."""
    fold = Fold(config.model_settings)
    fold.set_rules(config.output, config.targets)
    answers = Answers(PredictionWriter(config.output.model_copy(update=output), "m"))
    feed = EntryFeed([Slice(False, Partition("t", 0), records)], 10**6, {}, lessons=lessons)
    fold.apply(feed, answers)
    predictions = [json.loads(each) | {"input": None} for each in answers.predictions]
    head = fold.head()
    state = b"".join(Model(fold).encode()), head.answered, head.answered_right
    return predictions, answers.rejections, answers.unlearned, state, feed.taught


@pytest.mark.parametrize("case", SETTINGS)
@pytest.mark.parametrize("shares", [False, True])
def test_two_threads_give_the_answers_and_the_snapshot_of_one(case, shares):
    config = Config.model_validate(SETTINGS[case] | {"input": {"weight": "weight"}})
    values = [json.dumps(value).encode() for value in messy_values(len(case))]
    records = [Record(n, 10 * n + 1, None, value) for n, value in enumerate(values)]
    lessons = outcome(config, records[:1500], lessons=[])[-1] if shares else None
    on_two = outcome(config, records, lessons=lessons)
    assert len(on_two[0]) > 3000
    assert on_two == outcome(config, records, lessons=lessons, include=["id"])


class Borrower:
    """A model's lock that is always wanted."""

    def __init__(self, fold):
        self.fold, self.steps, self.threads = fold, [], set()
        self.writer = PredictionWriter(Config().output, "m")

    def is_wanted(self):
        return True

    def lend(self):
        self.fold.reader.read(b'{"text": "w0 w6 w12", "amount": 1, "size0": 3}')
        self.steps.append(json.loads(self.fold.prediction_for(self.writer, b"", 0))["model_step"])
        self.threads |= {thread.name for thread in threading.enumerate()}


def test_predictions_between_records_change_nothing_and_no_thread_is_left():
    values = [json.dumps(value).encode() for value in messy_values(1)]
    alone, shared = Fold(Config().model_settings), Fold(Config().model_settings)
    alone.apply(RowFeed(values, range(len(values)), ""))
    shared.apply(RowFeed(values, range(len(values)), ""), lock=(borrower := Borrower(shared)))
    assert b"".join(Model(shared).encode()) == b"".join(Model(alone).encode())
    assert borrower.steps == sorted(borrower.steps)
    assert borrower.steps[-1] > 0
    assert "learner" in borrower.threads
    assert "learner" not in {thread.name for thread in threading.enumerate()}


def test_a_failure_names_its_own_record_though_later_ones_were_read():
    def slice_of(topic, start, stop):
        value = b'{"text": "a b", "label": "%d"}'
        records = [Record(n, n + 1, None, value % (n % 2)) for n in range(start, stop)]
        return Slice(False, Partition(topic, 0), records)

    too_long = "t" * 2000  # For a prediction's `source`.
    feed = EntryFeed([slice_of("t", 0, 3000), slice_of(too_long, 1500, 1501)], 10**6, {})
    with pytest.raises(FoldFailed) as failure:
        Fold(Config().model_settings).apply(feed, Answers(PredictionWriter(Config().output, "m")))
    assert failure.value.place == f"{too_long}/0/1500"
    assert "learner" not in {thread.name for thread in threading.enumerate()}


def test_a_batch_of_predictions_is_that_of_a_loop_also_after_a_bad_row():
    rows = [value for value in messy_values(2, 1500) if "text" in value]
    network = Network()
    for row in rows:
        network.learn_one(row | {"label": None}, f"l{round(row['amount']) % 3}")
    with pytest.raises(RejectedRow, match=r"1,?000"):
        network.predict_many([*rows[:1000], {"strengths": 1}])
    assert network.predict_many(rows) == list(map(network.predict_one, rows))
    assert network.predict_proba_many(rows) == list(map(network.predict_proba_one, rows))


def test_a_batch_is_learned_as_by_a_loop():
    rows = [value for value in messy_values(3) if "text" in value]
    labels = [row.pop("label") for row in rows]
    looped, batched = Network(input={"weight": "weight"}), Network(input={"weight": "weight"})
    for row, label in zip(rows, labels, strict=True):
        looped.learn_one(row, label)
    batched.learn_many(rows, labels)
    assert pickle.dumps(batched) == pickle.dumps(looped)
    assert "learner" not in {thread.name for thread in threading.enumerate()}
