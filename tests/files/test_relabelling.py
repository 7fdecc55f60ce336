from pathlib import Path

from snowstream.files.outputs import write_output
from snowstream.model.saved import load_one
from snowstream.model.scoreboard import Scoreboard
from tests.files.examples import tickets, write_rows


def board_of(*pairs):
    board = Scoreboard()
    for actual, predicted in pairs:
        board.score(actual, predicted, 0.8, 0)
    return board


def test_renamed_labels_are_as_if_they_always_had_those_names():
    board = board_of("aa", "ab", "bb", "bb", "ca", ("a", None))
    board.relabel({"a": "b", "b": "a", "c": "c", "unseen": "d"})
    expected = board_of("bb", "ba", "aa", "aa", "cb", ("b", None))
    assert (board.tally(), board.confusions) == (expected.tally(), expected.confusions)


def test_a_merge_changes_no_total():
    board = board_of("aa", "ab", "bb", "bc", "ac", "ca")
    before = board.tally()
    board.relabel({"a": "b"})
    after = board.tally()
    assert (after.totals, after.calibration_error) == (before.totals, before.calibration_error)
    assert (after.label_scored, after.label_mistakes) == ({"b": 5, "c": 1}, {"b": 3, "c": 1})
    assert board.confusions == {"b": {"c": 2, None: 1}, "c": {"b": 1}}


def test_evicted_labels_share_one_entry():
    board = board_of("aa")
    for junk in map(str, range(100)):
        for actual, predicted in ((junk, "a"), ("a", junk), (junk, junk)):
            board.score(actual, predicted, 0.8, 0)
        board.relabel({junk: None})
    assert board.tally().label_scored == {"a": 101, "(other)": 200}
    assert board.confusions == {"a": {"(other)": 100}, "(other)": {"a": 100}}


def test_inspect_says_what_the_shared_entry_is(cli):
    cli("train", write_rows("a.jsonl", tickets(60)), "--out", "model")
    assert "(other)" not in cli("inspect", "model").out
    model = load_one(Path("model"))
    model.fold.head().relabel({"login": None})
    write_output(Path("retired"), model.encode())
    assert "those that are gone" in cli("inspect", "retired").out.partition("(other)")[2]
