"""Which example a label is about: ids that are used again, respelt, expired or crowded out."""

import random

import pytest

from tests.service.rig import HOUR, START, tickets, without_label
from tests.service.stream import SECOND, A, B, C, Stream, learned

TICKET = A | {"status": "open", "updated": "2026-03-02T10:00Z", "replies": 0}
CLOSED = TICKET | {"status": "closed", "updated": "2026-03-05T17:30Z", "replies": 4, "by": "me"}


@pytest.fixture
def stream():
    return Stream(labels={"wait": "10s"})


@pytest.mark.parametrize("gap", [0, 1, 2])
def test_a_ticket_that_closes_after_the_wait_is_an_orphan(stream, gap):
    stream.put(TICKET)
    stream.time += 11 * SECOND
    for _ in range(gap):
        stream.put(None)
    stream.put(CLOSED | {"label": "x"})
    assert (stream.outcomes, len(stream.predictions)) == ({"orphan": 1}, 1)
    assert (stream.fold.scoreboard.scored, stream.fold.core.learned) == (0, 0)


@pytest.mark.parametrize(
    ("opened", "changes"),
    [
        ({"updated": "2026-01-01T10:00Z"}, {"updated": "2026-01-02T11:00Z"}),
        ({"replies": 0, "assignee": "nobody"}, {"replies": 3, "assignee": "Kim"}),
        ({"comment": "Hello, I was charged twice for March, refund me"}, {"comment": "Solved"}),
    ],
)
@pytest.mark.parametrize("has_expired", [False, True])
def test_a_short_ticket_that_changes_much_is_still_that_ticket(opened, changes, has_expired):
    stream = Stream(reloads=False, labels={"wait": "10s"})
    rows = [{"id": n, "subject": f"Order{n}", "status": "open"} | opened for n in range(20)]
    for row in rows:
        stream.put(row)
    stream.pass_time(11 * SECOND * has_expired)
    for row in rows:
        stream.put(row | changes | {"status": "closed", "label": "x"})
    counted = stream.outcomes.get("orphan" if has_expired else "joined")
    # Of an expired one, only a few marks are left, which may miss its subject.
    assert counted == 20 or (has_expired and "comment" in opened and counted > 5)


def test_what_all_examples_have_in_common_does_not_make_two_the_same(stream):
    for message in (A, B, C):
        stream.put(message | {"source": "web form"})
    stream.put(B | {"id": "a", "source": "web form", "label": "x"})
    assert (stream.outcomes, len(stream.predictions)) == ({}, 4)


def test_a_changed_value_counts_once_however_many_ways_it_is_read(stream):
    stream.put({"id": "a", "text": "no signal", "updated": 1709211900, "form": 404, "due": "7"})
    stream.put({"id": "a", "updated": 1709500000, "form": 500, "due": "8", "label": "x"})
    assert stream.outcomes == {"joined": 1}


def test_with_unique_ids_any_message_under_an_id_is_a_version():
    stream = Stream(labels={"unique_ids": True})
    stream.put(A)
    stream.put(B | {"id": "a"})
    stream.put(C | {"id": "a", "label": "x"})
    assert (stream.outcomes, stream.digest) == ({"joined": 1}, learned((A, "x")))


def test_another_example_under_an_expired_id_is_its_own(stream):
    stream.put(A)
    stream.pass_time(11 * SECOND)
    stream.put(B | {"id": "a", "label": "x"})
    assert (stream.outcomes, len(stream.predictions), stream.digest) == ({}, 2, learned((B, "x")))


@pytest.mark.parametrize("is_late", [False, True])
def test_rows_under_ids_that_are_used_again_teach_their_own_text(is_late):
    """All the texts are drawn from one small vocabulary, so any two share words."""
    chance, words = random.Random(0), [f"w{number}" for number in range(30)]
    rows = [{"id": n % 200, "text": " ".join(chance.sample(words, 12))} for n in range(400)]
    stream, labels = Stream(reloads=False), [chance.choice("xy") for _ in range(200)]
    for row in rows[:200]:
        stream.put(row)
    for row, label in zip(rows[200:], labels, strict=True):
        stream.put(row if is_late else row | {"label": label})
        if is_late:
            stream.label(row["id"], label)
    assert len(stream.predictions) == 400
    assert stream.fold.core.learned == 200
    assert stream.outcomes == ({"joined": 200} if is_late else {})
    if not is_late:
        assert stream.digest == learned(*zip(rows[200:], labels, strict=True))


@pytest.mark.parametrize("closing", [{"label": "x"}, B | {"id": "a", "label": "x"}])
def test_each_examples_topic_has_its_own_ids(stream, closing):
    stream.put(A, topic="mail")
    stream.put(B | {"id": "a"}, topic="chat")
    stream.put({"id": "a"} | closing, topic="chat")
    assert (stream.digest, stream.waiting) == (learned((B, "x")), 1)


@pytest.mark.parametrize("other", [B, {"line": "in another shape"}])
def test_a_labelled_example_does_not_close_another_topics(stream, other):
    stream.put(A, topic="mail")
    stream.put(other | {"id": "a", "label": "x"}, topic="chat")
    assert (stream.digest, stream.waiting) == (learned((other, "x")), 1)


def test_a_label_that_could_mean_either_of_two_examples_teaches_neither(stream):
    stream.put(A, topic="mail")
    stream.put(B | {"id": "a"}, topic="chat")
    stream.label("a", "x")
    assert (stream.outcomes, stream.waiting) == ({"orphan": 1}, 2)


@pytest.mark.parametrize("closing", [{"id": "a"}, CLOSED])
def test_a_ticket_can_close_in_another_topic(stream, closing):
    stream.put(TICKET, topic="opened")
    stream.put(closing | {"label": "x"}, topic="closed")
    assert (stream.outcomes, stream.digest) == ({"joined": 1}, learned((TICKET, "x")))


def test_an_example_that_carried_its_label_can_be_corrected(stream):
    stream.put(A | {"label": "x"})
    stream.put({"id": "a", "label": "x"})
    stream.put({"id": "a", "label": "y"})
    assert stream.outcomes == {"duplicate": 1, "corrected": 1}
    assert stream.digest == learned((A, "x"), (A, "y"))


def test_an_example_that_is_sent_twice_with_its_label_is_two(stream):
    stream.put(A | {"label": "x"})
    stream.put(A | {"label": "x"})
    assert (len(stream.predictions), stream.digest) == (2, learned((A, "x"), (A, "x")))


@pytest.mark.parametrize(
    ("example_id", "label_id", "joins"),
    [
        (1001, "1001.0", True),
        ("-7.00", -7, True),
        ('"t-1"', "t-1", True),
        ('"caf\\u00e9"', "café", True),
        ("1.10", "1.1", False),
        ("100", "1", False),
        ("v1.0", "v1", False),
        ('"', '""', False),
    ],
)
def test_an_id_joins_however_a_tool_has_spelt_it(stream, example_id, label_id, joins):
    stream.put(A | {"id": example_id})
    stream.label(label_id, "x")
    assert stream.outcomes == ({"joined": 1} if joins else {})
    assert stream.predictions[0]["id"] == str(example_id)


def test_a_record_key_in_json_quotes_joins_its_plain_id():
    stream = Stream(input={"id": "$key"})
    stream.put({"text": "charged twice"}, key=b'"t-1"')
    stream.label("t-1", "x")
    assert stream.outcomes == {"joined": 1}


@pytest.mark.parametrize(("ahead", "count"), [(55 * 60 * SECOND, 1), (55 * 60 * SECOND, 20)])
def test_records_that_are_dated_ahead_expire_nothing(ahead, count):
    stream = Stream(labels={"wait": "30m"})
    stream.put(A)
    for number in range(count):
        stream.put(C | {"id": number}, timestamp=stream.time + ahead)
    stream.put(B)
    stream.label("a", "x")
    assert (stream.outcomes, stream.waiting) == ({"joined": 1}, count + 1)
    stream.pass_time(32 * 60 * SECOND)
    assert stream.waiting == 0


def test_one_record_of_today_in_an_old_backlog_expires_nothing():
    stream = Stream(labels={"wait": "30m"})
    stream.time += 48 * HOUR
    stream.put(A, timestamp=START)
    stream.put(B)
    stream.put(C, timestamp=START + SECOND)
    stream.put({"id": "a", "label": "x"}, timestamp=START + 2 * SECOND)
    assert (stream.outcomes, stream.waiting) == ({"joined": 1}, 2)


def test_the_first_example_after_a_long_silence_gets_its_whole_wait(stream):
    stream.put(A)
    stream.time += HOUR
    stream.put(B)
    stream.put(C)
    stream.label("b", "x")
    assert (stream.outcomes, stream.events["expired"]) == ({"joined": 1}, 1)


def test_with_room_for_a_tenth_quick_labels_all_join_and_slow_ones_fairly():
    stream, count = Stream(reloads=False, labels={"max_pending": 2000}), 20_000
    for number in range(count):
        stream.put({"id": number, "n": number})
        if number % 10 == 5:
            stream.label(number - 5, "quick")
        if number == count // 2:
            stream.reload()
    assert stream.outcomes == {"joined": count // 10}
    joined = []
    for start in range(0, count - 2000, 3000):
        before = stream.outcomes["joined"]
        for number in range(start, start + 3000):
            if number % 10:
                stream.label(number, "slow")
        joined.append(stream.outcomes["joined"] - before)
    assert 120 < min(joined) <= max(joined) < 200  # Of 2,700 each, and about 1,000 in all.
    assert stream.outcomes["orphan"] == 16_200 - sum(joined)


@pytest.mark.parametrize("seed", range(5))
def test_a_snapshot_at_any_moment_changes_nothing(seed):
    settings = {"wait": "1s", "max_pending": 12, "max_pending_bytes": 900, "default": "none"}
    streams = [Stream(reloads, labels=settings, network={"max_labels": 4}) for reloads in (0, 1)]
    chance, rows = random.Random(seed), tickets(40)
    for stream in streams:
        stream.put({"text": "first", "label": "none"})
    for _ in range(400):
        row, id_ = chance.choice(rows), chance.randrange(25)
        message = chance.choice(
            [*[without_label(row) | {"id": id_}] * 3, row | {"id": id_}, None]
            + [{"id": id_, "label": row["label"]}] * 2
        )
        topic, pause = chance.choice(["mail", "mail", "chat", "labels"]), chance.randrange(100)
        key = chance.choice([None, b"%d" % id_, b"shared"])
        for stream in streams:
            stream.time += pause
            stream.put(message, topic=topic, key=key)
    kept, reloaded = streams
    assert min(kept.outcomes["joined"], kept.events["dropped"], kept.events["defaulted"]) > 0
    assert (kept.predictions, kept.outcomes) == (reloaded.predictions, reloaded.outcomes)
    assert list(kept.fold.joiner().pending.dump()) == list(reloaded.fold.joiner().pending.dump())
