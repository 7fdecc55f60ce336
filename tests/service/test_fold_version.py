"""If this fails, what a model learns has changed. After a release, raise FOLD_VERSION with it."""

import hashlib
import json
import random

from snowstream.brokers.interface import Record
from snowstream.config import Config
from snowstream.messages.writer import PredictionWriter
from snowstream.model.answers import Answers
from snowstream.model.fold import Fold
from snowstream.model.versions import FOLD_VERSION
from tests.service.rig import fold_records

WORDS = ["Größe", "naïve", "東京都", "can\u2019t", *(f"w{number}" for number in range(400))]


def varied_messages():
    """Every kind of field, with late labels. Only `random()` is the same in every Python."""
    chance = random.Random(1).random
    for number in range(3000):
        label = int(chance() * 5)
        yield {
            "id": number,
            "label": label if number % 3 else None,
            "text": " ".join(WORDS[int(chance() * 80) * 5 + label] for _ in range(6)),
            "amount": (label + chance()) * 1000,
            "noise": chance(),
            "at": f"2026-03-{1 + label:02}T{int(chance() * 24):02}:00:00Z",
            "user": {"tags": ["a", label % 2], "is_new": chance() < 0.5},
            "vector": [chance() + (index == label) for index in range(16)],
            "strengths": {"s": label * chance()},
            "candidates": None if number % 7 else [label, 0],
        }
        if number % 6 == 0:
            yield {"id": number + 3 * (int(chance() * 40) - 30), "label": label}


def test_the_fold_is_pinned_whatever_the_batches():
    config = Config(network={"max_links": 1500}, labels={"wait": "1s", "max_pending": 20})
    values = [json.dumps(message).encode() for message in varied_messages()]
    records = [Record(n, 10 * n + 1, None, value) for n, value in enumerate(values)]
    for size in (1, 700):
        fold, answers = Fold(config.model_settings), Answers(PredictionWriter(config.output, "m"))
        for start in range(0, len(records), size):
            fold_records(fold, "examples", records[start : start + size], 10**6, answers)
        predictions = hashlib.sha256(b"".join(answers.predictions))
        pinned = (FOLD_VERSION, fold.core.digest(), predictions.hexdigest()[:16])
        assert pinned == (2, "0ef2359f9065eb522800bcede6a858dc", "620c2a510635c6ad")
