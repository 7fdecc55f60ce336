"""Three targets in the service: replay, `compare`, `promote` and the series."""

import json
from pathlib import Path

import pytest

from snowstream.errors import UsageError
from snowstream.monitoring.metrics import ViewCollector
from tests.service.rig import START, TARGETS, digest_of_training, tickets, without_label

TICKETS = tickets(600, targets=True)
BLIND = {"input": {"fields": {"text": "ignore"}}}


@pytest.fixture
def served(rig):
    rig.configure(targets=TARGETS)
    rig.send(TICKETS, at=START)
    return rig.serve()


def test_the_service_a_replay_and_a_file_agree(rig, served):
    assert served["digest"] == digest_of_training(TICKETS, rig.config().model_settings)
    replayed = rig.replay("v2")
    assert replayed | {"role": "serving"} == served
    assert rig.promote("v2").check == "passed"
    assert [set(each["targets"]) for each in rig.predictions()] == [set(TARGETS)] * 600


def test_a_model_that_is_worse_at_any_target_is_not_promoted_and_compare_shows_it(rig, served, cli):
    rig.replay("v2", **BLIND)
    with pytest.raises(UsageError) as refusal:
        rig.promote("v2")
    assert str(refusal.value).count("v2 is clearly worse") == 3
    config = rig.config()
    keys = {"name": config.name, "broker": {"path": str(config.broker.path)}}
    Path("config.yaml").write_text(
        json.dumps(keys | {"snapshots": {"path": str(config.snapshots.path)}})
    )
    found = cli.json("compare", "main", "v2", "--report", "page.html")["targets"]
    for name, key in (
        ("tags", "micro_f1"),
        ("hours", "mean_absolute_error"),
        ("hours", "coverage"),
    ):
        assert found[name]["models"]["main"][key] == pytest.approx(served["targets"][name][key])
    for each in found.values():
        [difference] = each["differences"]
        assert difference["high"] < 0 and difference["is_significant"]
    assert "In mean absolute error, v2 is worse than main" in Path("page.html").read_text()
    assert "With under 20 examples" in cli("compare", "main", "v2", "--last=5").out


def test_a_model_of_one_class_gains_targets_and_keeps_what_it_has_learned(rig):
    ignored = dict.fromkeys(["tags", "hours"], "ignore")
    one_class = {"input": {"label": "team", "fields": ignored}}
    rig.send([*TICKETS[:200], without_label(TICKETS[200], TARGETS)], at=START)
    before = rig.serve(**one_class)
    source = rig.snapshots()[0]
    rig.send([{"id": TICKETS[200]["id"], "team": "billing"}, *TICKETS[201:400]], at=START + 1000)
    after = rig.serve(**one_class)
    grown = rig.replay("v2", source=source, targets=TARGETS)["targets"]
    assert before["pending"] == 1
    assert grown["team"].items() <= after.items()
    assert (grown["tags"]["learned"], grown["hours"]["learned"]) == (199, 199)
    assert rig.promote("v2").check == "passed"
    with pytest.raises(UsageError, match="has no target with the task"):
        rig.replay("v3", source=source, input={"label": "hours", "task": "number"})


def test_a_replay_renames_tags_in_the_weights_and_in_what_waits(rig):
    rig.configure(targets=TARGETS)
    waiting = {"id": "w", "text": "Urgent: my PolarBox freezes at random"}
    rig.send([*TICKETS[:300], waiting], at=START)
    rig.serve()
    source = rig.snapshots()[0]
    rig.send([{"id": "w", "tags": ["outage", "urgent"]}], at=START + 1000)
    before = rig.serve()["targets"]["tags"]
    renamed = {"task": "tags", "map": {"urgent": "now", "account": None}}
    after = rig.replay("v2", source=source, targets=TARGETS | {"tags": renamed})["targets"]["tags"]
    assert (after["scored"], after["mistakes"]) == (301, before["mistakes"])


def test_each_target_has_the_series_of_its_task(rig):
    rig.configure(targets=TARGETS)
    service = rig.start()
    rig.turn_until(lambda: service.role == "serving", service)
    rig.send(TICKETS[:100])
    result = rig.settle(service)["targets"]
    rig.turn_until(lambda: service.view.shards[0].tally.totals["examples"], service, skip=1)
    found = {
        (sample.name.removeprefix("snowstream_"), sample.labels.get("target")): sample.value
        for metric in ViewCollector(lambda: service.view).collect()
        for sample in metric.samples
    }
    assert found["examples_total", None] == 100
    assert [found["mistakes_total", name] for name in TARGETS] == [
        result[x]["mistakes"] for x in TARGETS
    ]
    error = found["absolute_error_total", "hours"] / found["numbers_scored_total", "hours"]
    assert error == pytest.approx(result["hours"]["mean_absolute_error"])
    right, given = (found[f"tags_{part}_total", "tags"] for part in ("right", "given"))
    assert right / given == pytest.approx(result["tags"]["precision"])
    assert [target for name, target in found if name == "known_labels"] == ["team"]
