"""Labels that cannot join are seen in `doctor`, and in the log of `run` and `replay`."""

import time

import pytest

from tests.checks.site import EXAMPLES, LABELS, tickets
from tests.service.rig import without_label

DAY = 86_400_000
NOW = round(time.time() * 1000)
ROWS = tickets(60)
OPENED = [without_label(row) for row in ROWS]
OUTCOMES = [{"id": row["id"], "label": row["label"]} for row in ROWS]


def said_by_each_command(cli, *settings):
    """`doctor` speaks both before the pipeline has run and after."""
    calls = [["doctor"], ["run", "--until-idle"], ["replay", "--into", "v2"], ["doctor"]]
    return ["".join(vars(cli(*call, *settings)).values()) for call in calls]


@pytest.mark.parametrize(
    ("labels", "topic"), [(OUTCOMES, LABELS), (OUTCOMES, EXAMPLES), (ROWS, EXAMPLES)]
)
def test_too_short_a_wait_is_named_with_one_that_is_enough(site, cli, labels, topic):
    site.send(OPENED, at=NOW - 30 * DAY)
    site.send(labels, topic, at=NOW)
    for said in said_by_each_command(cli):
        assert "60 are dated more than 7d from them" in said
        assert "Set labels.wait to 38d." in said
    done = cli("replay", "--into", "patient", "--set", "labels.wait=38d", "--json")
    assert '"joined": 60' in done.out
    assert "WARNING" not in done.err


def test_labels_that_join_raise_no_warning(site, cli):
    site.send(OPENED, at=NOW - 6 * DAY)
    site.send([*OUTCOMES, {"id": "stray", "label": ROWS[0]["label"]}], LABELS, at=NOW)
    before, run, replay, after = said_by_each_command(cli)
    assert "WARNING" not in run + replay
    assert "The mistakes include 60 examples with no prediction" in run
    assert "0 warning(s)" in before
    assert "0 warning(s)" in after


def test_ids_that_are_used_again_or_spelt_as_floats_raise_no_warning(site):
    numbered = [row | {"id": number} for number, row in enumerate(ROWS)]
    for days in (30, 1):
        site.send(map(without_label, numbered), at=NOW - days * DAY)
    site.send([{"id": f"{x['id']}.0", "label": x["label"]} for x in numbered], LABELS, at=NOW)
    assert site.doctor()["warnings"] == 0


def test_ids_that_never_match_are_shown_by_doctor_and_kept_out_of_the_log(site, cli):
    site.send(OPENED)
    site.send([row | {"id": f"secret-{row['id']}"} for row in OUTCOMES], LABELS)
    said = said_by_each_command(cli)
    assert all("60 of the newest late labels have an id that matches no" in text for text in said)
    assert ["secret-t-" in text for text in said] == [True, False, False, True]


def test_a_search_of_part_of_a_topic_finds_delays_and_blames_no_ids(site, monkeypatch):
    monkeypatch.setattr("snowstream.checks.delays.MAX_SEARCHED_RECORDS", 64)
    rows = tickets(600)
    site.send(map(without_label, rows), at=NOW - 30 * DAY)
    site.send([{"id": row["id"], "label": row["label"]} for row in rows], LABELS, at=NOW)
    assert "of the newest 64 labels whose examples were found" in site.doctor().only("warning")


def test_orphans_are_counted(site, cli):
    site.send(OUTCOMES, LABELS, at=NOW - 9 * DAY)
    site.send([{"id": n, "text": "Time passes."} for n in range(200)], at=NOW)
    for said in said_by_each_command(cli)[1:]:
        assert "60 of 60 late labels were orphans" in said


def test_dropped_examples_matter_only_where_labels_come_late(site, cli):
    site.send([*({"text": row["text"], "label": row["label"]} for row in ROWS), *OPENED])
    room = ["--set", "labels.max_pending=10"]
    assert "lack of room" not in cli("run", "--until-idle", *room).err
    site.send(OUTCOMES, LABELS)
    for said in said_by_each_command(cli, *room)[1:]:
        assert "dropped for lack of room" in said
        assert "labels.max_pending (10)" in said


@pytest.mark.parametrize("is_snapshot_old", [False, True])
def test_doctor_does_not_deny_what_was_learned(site, is_snapshot_old):
    site.send([*OPENED, *OUTCOMES, *({"id": n, "text": "new"} for n in range(1100))])
    assert "nothing is learned" in site.doctor().only("warning")
    if is_snapshot_old:
        site.serve("snapshots.path=elsewhere", publish=False)
    else:
        site.serve()
    found = site.doctor()
    assert found["warnings"] == 0
    assert "The model has learned 60" in found.texts("note", "messages")[0]
