"""Labels on a second topic, late, early, doubled, corrected and orphaned, through SIGKILLs."""

import random
from collections import Counter
from contextlib import closing

from snowstream.brokers import connect
from snowstream.brokers.interface import Partition
from tests.service.rig import HOUR, START, record_of, tickets, without_label
from tests.support.admin import wait_until
from tests.support.commands import Workspace
from tests.support.kafka import unique_name

MAX_DELAY = 500
MILLIS_APART = 10
KILLS = 2
FATES = {"joined": 75, "early": 5, "duplicate": 5, "corrected": 5, "orphan": 5, "never": 5}


def script(messages):
    """Records as (time, topic's suffix, message), and the outcomes that they must have."""
    chance, records, outcomes = random.Random(0), [], Counter()
    for index, message in enumerate(messages):
        at, right = START + MILLIS_APART * index, {"id": message["id"], "label": message["label"]}
        soon, later = sorted(at + MILLIS_APART * n for n in chance.sample(range(1, MAX_DELAY), 2))
        [fate] = chance.choices(list(FATES), list(FATES.values()))
        labels = {
            "joined": [(later, right)],
            "early": [(2 * at - soon, right)],
            "duplicate": [(soon, right), (later, right)],
            "corrected": [(soon, right | {"label": "mistaken"}), (later, right)],
            "orphan": [(soon, right | {"id": f"nobody-{index}"})],
            "never": [],
        }[fate]
        records += [(at, "examples", without_label(message))]
        records += [(time, "labels", label) for time, label in labels]
        outcomes.update([fate, *["joined"] * (len(labels) == 2)])
    del outcomes["never"]
    records += [(START + 2 * HOUR, "examples", {"text": "Stream time has passed the wait."})] * 2
    return sorted(records, key=lambda record: record[0]), outcomes


def check_outcomes_through_kills(folder, settings, messages):
    name, (records, outcomes) = unique_name(), script(messages)
    config = {"name": name, "topics": {"partitions": 6}, "labels": {"wait": "1h"}}
    config |= {"broker": settings.model_dump(mode="json", exclude_unset=True)}
    partitions = [Partition(f"{name}-examples", number) for number in range(6)]
    with (
        Workspace(folder, config | {"metrics": {"port": None}}) as workspace,
        closing(connect(settings)) as broker,
    ):

        def answered():
            return sum(broker.group_offsets(name, partitions).values())

        for suffix in ("examples", "labels"):
            broker.create_topic(f"{name}-{suffix}", len(partitions))
        size = len(records) // KILLS + 1
        for start in range(0, len(records), size):
            for suffix in ("examples", "labels"):
                stage = [each for each in records[start : start + size] if each[1] == suffix]
                broker.send(f"{name}-{suffix}", [record_of(each[2], each[0]) for each in stage])
            before, doomed = answered(), workspace.start(snapshots__every="100ms")
            wait_until(lambda before=before: answered() > before, timeout=90)
            doomed.kill()
            doomed.wait()
        assert answered() < len(messages), "the last kill came too late to interrupt anything"
        live = workspace.result("run", "--until-idle")
        assert (live["late_labels"], live["pending"]) == (outcomes, 0)
        assert live["scored"] == outcomes["joined"] + outcomes["early"]
        assert live["learned"] == live["scored"] + outcomes["corrected"]
        sources = [prediction["source"] for prediction in workspace.tail()]
        assert len(sources) == len(set(sources)) == len(messages) + 2
        assert workspace.result("replay", "--into", "copy")["digest"] == live["digest"]
    return live


def test_each_outcome_is_counted_exactly_and_a_replay_agrees(tmp_path, kafka_settings):
    check_outcomes_through_kills(tmp_path, kafka_settings, tickets(30_000))
