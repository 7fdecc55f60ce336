"""A record that fails in the fold, or a corrupt batch: the service stops, and `--skip` goes on."""

import pytest

from snowstream.brokers.embedded.reader import EmbeddedReader
from snowstream.brokers.interface import CorruptBatch, Fetched
from snowstream.errors import SnowstreamError, UsageError
from snowstream.journal.skipping import OffsetRange
from tests.service.rig import digest_of_training, tickets

TICKETS = tickets(30)
POISONED = [*TICKETS[:10], TICKETS[10] | {"text": "a secre\u0301t"}, *TICKETS[11:]]
WITHOUT_POISON = digest_of_training(TICKETS[:10] + TICKETS[11:])


def poison(monkeypatch):
    """The one example with a combining accent fails."""

    def fail(text):
        raise KeyError(text)

    monkeypatch.setattr("snowstream.messages.tape.composed", fail)


def corrupt(monkeypatch, partition, start, end):
    fetch = EmbeddedReader._fetch

    def fetch_up_to_it(reader, sql, asked, *rest):
        position, fetched = reader._positions[asked], fetch(reader, sql, asked, *rest)
        if asked != partition or position >= end or fetched.position <= start:
            return fetched
        if position >= start:
            raise CorruptBatch(partition, position, end, "its checksum is wrong")
        return Fetched([each for each in fetched.records if each.offset < start], start, False)

    monkeypatch.setattr(EmbeddedReader, "_fetch", fetch_up_to_it)


def advised_skip(failure):
    return [OffsetRange.parse(str(failure.value).split("--skip ")[1].split("`")[0])]


def test_a_record_that_fails_in_the_fold_stops_the_owner_until_it_is_skipped(rig, monkeypatch):
    poison(monkeypatch)
    rig.send(POISONED)
    with pytest.raises(SnowstreamError, match=f"(?s)in fail.*{rig.examples}/10 .*KeyError") as stop:
        rig.serve()
    assert "a secre" not in str(stop.value)
    assert rig.predictions() == []

    assert rig.serve(skip=advised_skip(stop))["digest"] == WITHOUT_POISON
    [reject] = rig.rejects()
    assert (reject["kind"], reject["source"]) == (b"skipped", f"{rig.examples}/10".encode())
    assert len(rig.predictions()) == 29
    assert rig.replay("again")["digest"] == WITHOUT_POISON


def test_a_journalled_record_that_fails_in_the_fold_is_left_out_by_a_replay(rig, monkeypatch):
    rig.send(POISONED[:5])
    rig.serve()
    rig.send(POISONED[5:])
    rig.settle(service := rig.start(disk="other"))
    rig.stop(service, publish=False)
    poison(monkeypatch)
    folder = rig.snapshots()[0].parent
    with pytest.raises(SnowstreamError, match=f"replay --into NEW --from {folder} --skip") as stop:
        rig.serve()
    rig.replay("new", source=folder, skip=advised_skip(stop))
    rig.promote("new")
    result = rig.serve(model="new", disk="empty")
    assert (result["role"], result["digest"]) == ("serving", WITHOUT_POISON)
    assert len(rig.predictions()) == 30


@pytest.mark.parametrize("end", [20, 30])
def test_a_corrupt_batch_stops_the_owner_after_all_before_it_until_it_is_skipped(
    rig, monkeypatch, end
):
    rig.send(TICKETS)
    expected = digest_of_training(TICKETS[:10] + TICKETS[end:])
    with monkeypatch.context() as damage:
        corrupt(damage, rig.examples, 10, end)
        with pytest.raises(SnowstreamError, match=f"offsets 10 to {end - 1} cannot be") as stop:
            rig.serve()
        assert len(rig.predictions()) == 10
        assert rig.serve(skip=advised_skip(stop))["digest"] == expected
        assert rig.replay("while-corrupt")["digest"] == expected
    assert rig.replay("from-a-sound-copy")["digest"] == expected


def test_a_batch_that_is_corrupted_after_it_was_answered_is_a_gap(rig, monkeypatch):
    rig.send(TICKETS)
    rig.serve()
    corrupt(monkeypatch, rig.examples, 10, 20)
    with pytest.raises(SnowstreamError, match=r"offsets 10 to 19.*corrupt.*--allow-gaps"):
        rig.replay("new")
    result = rig.replay("new", allow_gaps=True)
    assert result["digest"] == digest_of_training(TICKETS[:10] + TICKETS[20:])


@pytest.mark.parametrize(
    ("text", "complaint"),
    [("elsewhere/0/1", "input topic"), ("{}/7/1", "input topic"), ("{}/0/25-30", "offset 30")],
)
def test_only_input_that_is_there_can_be_skipped(rig, text, complaint):
    rig.send(TICKETS)
    with pytest.raises(UsageError, match=complaint):
        rig.serve(skip=[OffsetRange.parse(text.format(rig.examples.topic))])


def test_a_skip_that_comes_too_late_says_so(rig, caplog):
    rig.send(TICKETS)
    rig.serve()
    skip = [OffsetRange(rig.examples, 6, 8)]
    assert rig.serve(skip=skip)["examples"] == len(TICKETS)
    assert "--skip changes nothing" in caplog.text
    with pytest.raises(UsageError, match="too late to skip"):
        rig.replay("new", source=rig.snapshots()[0], skip=skip)


@pytest.mark.parametrize("text", ["7", "a/7", "a/0/9-7", "a/0/-1", "a/0/1-"])
def test_a_range_that_makes_no_sense_is_refused(text):
    with pytest.raises(ValueError, match="such as tickets/0/7"):
        OffsetRange.parse(text)
