import json

import pytest

from snowstream.brokers.interface import NO_TIMESTAMP, Outgoing
from tests.service.rig import HOUR, START, tickets, without_label
from tests.service.stream import SECOND, A, B, C, Stream, learned

YEAR_2100 = 4_102_444_800_000


@pytest.fixture
def stream():
    return Stream(labels={"wait": "10s"})


@pytest.mark.parametrize(
    ("topic", "message"),
    [
        ("labels", {"id": "a", "label": "x", "by": "someone"}),
        ("examples", {"id": "a", "label": "x"}),
        ("examples", {"id": "a", "label": "x", "note": "closed, and filed under x"}),
        ("examples", A | {"label": "x", "text": f"{A['text']} Closed, and filed under x."}),
    ],
)
def test_a_late_label_teaches_the_first_version_and_gives_no_prediction(stream, topic, message):
    stream.put(A)
    stream.put(message, topic=topic)
    assert stream.outcomes == {"joined": 1}
    assert len(stream.answers.predictions) == 1
    assert stream.digest == learned((A, "x"))


def test_a_label_is_scored_against_the_prediction_made_then(stream):
    stream.put(C | {"label": "z"})
    stream.put(B | {"label": "y"})
    stream.put(A)
    for _ in range(5):
        stream.put({**A, "id": None, "label": "x"})
    before = stream.fold.scoreboard.tally()
    stream.label("a", "x")
    scored = stream.fold.scoreboard.tally() - before
    assert scored.label_mistakes == {"x": 1}
    assert stream.fold.scoreboard.recent.in_order()[-1][1:3] == ("x", "y")


def test_a_second_version_is_predicted_but_the_first_keeps_waiting(stream):
    stream.put(A)
    stream.put(A | {"status": "passed on to x"})
    stream.label("a", "x")
    assert len(stream.answers.predictions) == 2
    assert stream.digest == learned((A, "x"))


def test_a_duplicate_is_ignored_and_a_correction_is_learned_but_not_scored(stream):
    stream.put(A)
    for label in "xxyy":
        stream.label("a", label)
    assert stream.outcomes == {"joined": 1, "duplicate": 2, "corrected": 1}
    assert stream.fold.scoreboard.scored == 1
    assert stream.digest == learned((A, "x"), (A, "y"))


def test_an_early_label_joins_after_its_example_is_predicted(stream):
    stream.label("a", "x")
    assert stream.outcomes == {}
    stream.put(A)
    stream.label("a", "x")
    [prediction] = map(json.loads, stream.answers.predictions)
    assert prediction["prediction"] is None
    assert "actual" not in prediction
    assert stream.outcomes == {"early": 1, "duplicate": 1}
    assert stream.digest == learned((A, "x"))


def test_of_several_early_labels_the_last_is_learned(stream):
    for label in "xxy":
        stream.label("a", label)
    stream.put(A)
    assert stream.outcomes == {"early": 1, "duplicate": 1, "corrected": 1}
    assert stream.digest == learned((A, "y"))


def test_the_wait_ends_by_stream_time(stream):
    stream.put(A)
    stream.put(B)
    stream.label("nobody", "x")
    stream.pass_time(9 * SECOND)
    stream.label("a", "x")
    stream.pass_time(2 * SECOND)
    assert (stream.outcomes, stream.waiting) == ({"joined": 1, "orphan": 1}, 0)
    stream.label("b", "x")
    stream.pass_time(11 * SECOND)
    assert stream.outcomes == {"joined": 1, "orphan": 2}
    assert stream.fold.scoreboard.events["expired"] == 1
    assert len(stream.fold.joiner().pending) == 0


@pytest.mark.parametrize("timestamp", [YEAR_2100, NO_TIMESTAMP])
@pytest.mark.parametrize("comes_first", [True, False])
def test_a_wrong_date_expires_nothing(stream, timestamp, comes_first):
    for message in (B, A) if comes_first else (A, B):
        stream.put(message, timestamp=timestamp if message is B else None)
    stream.pass_time(SECOND)
    assert stream.waiting == 2
    stream.pass_time(HOUR)
    assert stream.waiting == 0


def test_joined_examples_give_way_first_and_the_newest_last():
    stream = Stream(labels={"max_pending": 3})
    stream.label("early", "x")
    stream.put(A)
    stream.put(B)
    stream.label("b", "x")
    stream.put(C)
    assert stream.fold.joiner().pending.counts() == {"waiting": 2, "early": 1, "joined": 0}
    for id_ in "de":
        stream.put(A | {"id": id_})
    assert len(stream.fold.joiner().pending) == 3
    assert stream.outcomes.get("orphan", 0) + stream.events["dropped"] == 2
    for id_ in "de":
        stream.label(id_, "x")
    assert stream.outcomes["joined"] == 3


def test_waiting_examples_are_bounded_in_bytes_too():
    stream = Stream(labels={"max_pending_bytes": 25_000})
    for id_ in "abcde":
        stream.put({"id": id_, "text": "word " * 2000})
    assert (stream.waiting, stream.fold.scoreboard.events["dropped"]) == (2, 3)


def test_a_tombstone_drops_what_waits_under_its_key(stream):
    stream.put(A, key=b"customer")
    stream.put(B, key=b"customer")
    stream.put(C, key=b"c")
    stream.put(A | {"id": "customer"}, key=b"other")
    stream.put(None, key=b"customer")
    assert stream.waiting == 2
    stream.put(None, key=b"c")
    stream.put(None, key=b"\xff")
    assert stream.waiting == 1
    assert stream.events["tombstones"] == 3
    assert (len(stream.answers.predictions), stream.answers.rejections) == (4, [])


def test_label_when_waits_for_the_closed_ticket():
    settings = {"input": {"label_when": {"status": "closed"}}}
    stream, opened = Stream(**settings), A | {"status": "open"}
    stream.put(opened | {"label": "a guess"})
    stream.put(A | {"status": "pending", "label": "another guess"})
    stream.put(A | {"status": "closed", "label": "x"})
    assert (stream.outcomes, stream.fold.core.labels) == ({"joined": 1}, ["x"])
    assert len(stream.answers.predictions) == 2


def test_max_labels_holds_by_every_route():
    stream = Stream(network={"max_labels": 1})
    stream.label("b", "came early")
    stream.put(A | {"label": "x"})
    stream.put(A | {"id": "d", "label": "inline"})
    stream.put(B)
    stream.put(C)
    stream.label("c", "late")
    stream.label("c", "x")
    stream.label("c", "a correction")
    assert stream.fold.core.labels == ["x"]
    assert [each.kind for each in stream.answers.rejections] == ["max_labels"] * 2
    assert [each.kind for each in stream.answers.unlearned] == ["max_labels"]
    assert stream.outcomes == {"orphan": 1, "joined": 1}


def test_unlabelled_messages_do_not_move_the_digest(rig):
    rig.send(tickets(50))
    digest = rig.serve()["digest"]
    rig.send([without_label(ticket) for ticket in tickets(10_000, start=50)])
    result = rig.serve()
    assert (result["digest"], result["examples"], result["pending"]) == (digest, 10_050, 10_000)


def test_a_backlog_is_cut_by_time_so_labels_do_not_outrun_examples(any_rig):
    """The examples are far larger than their labels, so fetching alone would put labels ahead."""
    rig, count = any_rig, 6000
    rig.configure(topics={"partitions": 3}, labels={"max_pending": 50})
    messages = [ticket | {"padding": "x" * 2000} for ticket in tickets(count)]
    rig.send([without_label(message) for message in messages], at=START)
    labels = [{"id": message["id"], "label": message["label"]} for message in messages]
    rig.send(labels, rig.names.labels[0], at=START + 20)
    result = rig.serve()
    assert result["late_labels"]["joined"] == result["learned"] == count
    assert result["digest"] == rig.replay("copy")["digest"]


def test_a_key_too_large_for_a_prediction_is_rejected(rig):
    rig.send([Outgoing(b"k" * 900_000, json.dumps(A).encode()), A])
    result = rig.serve()
    assert (result["examples"], result["rejected"]) == (1, 1)
