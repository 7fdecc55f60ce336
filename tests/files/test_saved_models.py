"""`test`, `inspect` and `explain`."""

import csv
import gzip
import json
import math
from collections import Counter
from pathlib import Path

import msgpack
import pytest

from tests.files.examples import TEAMS, read_rows, tickets, write_rows


@pytest.fixture
def trained(cli):
    write_rows("new.jsonl", tickets(200, seed=1))
    return cli.json("train", write_rows("old.jsonl", tickets(400)), "--out", "model")


def test_the_counts_are_the_files_and_agree_with_the_predictions(cli, trained):
    result = cli.json("test", "model", "new.jsonl", "--predictions", "out.jsonl")
    assert (result["examples"], result["learned"], result["digest"]) == (200, 0, trained["digest"])
    pairs = Counter((row["actual"], row["prediction"]) for row in read_rows("out.jsonl"))
    wrong = {pair: count for pair, count in pairs.items() if pair[0] != pair[1]}
    assert {(x["actual"], x["predicted"]): x["examples"] for x in result["confusions"]} == wrong
    assert result["mistakes"] == sum(wrong.values()) > 0
    assert sorted(score["label"] for score in result["by_label"]) == sorted(TEAMS)
    for score in result["by_label"]:
        label = score["label"]
        assert score["recall"] == pairs[label, label] / sum(pairs[label, x] for x in TEAMS)
        assert score["precision"] == pairs[label, label] / sum(pairs[x, label] for x in TEAMS)


def test_learning_goes_on_as_training_would_and_leaves_the_model_alone(cli, trained):
    before = Path("model").read_bytes()
    result = cli.json("test", "model", "new.jsonl", "--learn")
    both = write_rows("both.jsonl", tickets(400) + tickets(200, seed=1))
    assert (
        result["mistakes"] + trained["mistakes"]
        == cli.json("train", both, "--out", "m")["mistakes"]
    )
    assert (result["learned"], Path("model").read_bytes()) == (200, before)
    assert result["digest"] != trained["digest"]


def test_a_label_that_the_model_lacks_is_a_mistake(cli, trained):
    result = cli.json("test", "model", write_rows("a.jsonl", tickets(9, labels=["other"])))
    assert (result["scored"], result["mistakes"]) == (9, 9)


def test_a_header_may_differ_in_case_and_a_renamed_column_is_named(cli, trained):
    lines = [f"{row['label']},{row['text']},{row['size']}" for row in read_rows("new.jsonl")]
    Path("upper.csv").write_text("\n".join(["LABEL,TEXT,Size", *lines]))
    Path("renamed.csv").write_text("\n".join(["label,body,size", *lines]))
    done = cli("test", "model", "upper.csv", "--json")
    assert (json.loads(done.out), done.err) == (cli.json("test", "model", "new.jsonl"), "")
    for options in ([], ["--learn"]):
        text = cli("test", "model", "renamed.csv", *options).out
        assert "lacks text, on which the model relies. It has body," in text


def test_the_stored_settings_apply_and_others_are_refused(cli):
    file = write_rows("a.jsonl", [{"team": x["label"], "text": x["text"]} for x in tickets(50)])
    cli("train", file, "--out", "model", "--set", "input.label=team")
    assert cli.json("test", "model", file)["scored"] == 50
    assert cli.json("test", "model", file, "--set", "input.label=team")["scored"] == 50
    error = cli("test", "model", file, "--set", "input.label=text", status=2).err
    assert "input.label: 'text' here, 'team' in the model" in error


@pytest.mark.parametrize("option", ["--predictions", "--report"])
@pytest.mark.parametrize("target", ["model", "./new.jsonl"])
def test_no_input_is_overwritten(cli, trained, option, target):
    before = Path(target).read_bytes()
    assert "overwrite an input" in cli("test", "model", "new.jsonl", option, target, status=2).err
    assert Path(target).read_bytes() == before


def test_cells_of_a_table_are_no_formulas(cli, trained):
    ids = ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1", "\t1", 'a,"b"\nc', "-1", "007"]
    file = write_rows("a.jsonl", [{"id": id_, "label": "=A1", "text": "t0w1"} for id_ in ids])
    cli("test", "model", file, "--predictions", "out.CSV")
    with Path("out.CSV").open(newline="") as stream:
        rows = list(csv.DictReader(stream))
    assert [row["id"] for row in rows] == [*(f"'{id_}" for id_ in ids[:6]), *ids[6:]]
    assert {(row["prediction"], row["actual"]) for row in rows} == {("billing", "'=A1")}


def test_predictions_follow_the_name_and_the_output_settings(cli, trained):
    options = "--set", "output.min_confidence=0.9"
    plain = cli.json("test", "model", "new.jsonl")
    assert (
        cli.json("test", "model", "new.jsonl", "--predictions", "p.msgpack.gz", *options) == plain
    )
    with gzip.open("p.msgpack.gz") as stream:
        rows = list(msgpack.Unpacker(stream))
    assert len(rows) == 200
    assert {(x["prediction"] is None, x["confidence"] < 0.9) for x in rows} == {
        (True, True),
        (False, False),
    }


def test_an_unlabelled_file_is_an_error_but_gets_its_predictions(cli, trained):
    file = write_rows("a.jsonl", [{"text": "t1w1 t1w2"}])
    error = cli("test", "model", file, "--predictions", "p", status=2).err
    assert "Wrote the predictions to p. Only the scoring is missing" in error
    assert "columns are: text" in error
    write_rows("b.jsonl", [{"text": "t1w1"}, 7])
    assert (
        "but for 1 bad row" in cli("test", "model", "b.jsonl", "--predictions", "q", status=2).err
    )
    assert "Wrote" not in cli("test", "model", file, status=2).err
    assert read_rows("p")[0]["prediction"] == "shipping"


@pytest.mark.parametrize(
    "command", [["inspect"], ["export"], ["explain", "{}"], ["test", "new.jsonl"]]
)
@pytest.mark.parametrize("path", ["missing", "old.jsonl", "."])
def test_what_is_no_model_is_refused(cli, trained, command, path):
    assert path in cli(command[0], path, *command[1:], status=2).err


def test_inspect_shows_each_labels_own_words(cli, trained):
    found = cli.json("inspect", "model", "--top", 3)
    assert sorted(found["labels"]) == sorted(TEAMS)
    assert found["settings"]["network"]["vote"] == "learned"
    for number, team in enumerate(TEAMS):
        names = [each["feature"] for each in found["strongest_features"][team]]
        assert [name[:7] for name in names] == [f"text:t{number}"] * 3
        assert names[0] in cli("inspect", "model").out


def test_the_parts_of_an_explanation_add_up_to_its_odds(cli, trained):
    message = {"text": "t1w1 t1w2 t0w3 unheard", "size": 7}
    found = cli.json("explain", "model", json.dumps(message))
    assert cli.json("explain", "model", "-", stdin=msgpack.packb(message)) == found
    first, second, _ = found["top"]
    assert (
        (found["prediction"], found["rival"])
        == (first["label"], second["label"])
        == ("shipping", "billing")
    )
    parts = {each["feature"]: each for each in found["features"]}
    assert parts["text:t1w1"]["part"] > 0 > parts["text:t0w3"]["part"]
    total = found["rest"] + sum(each["part"] for each in found["features"])
    assert total == pytest.approx(math.log(first["confidence"] / second["confidence"]), abs=1e-3)
    text = cli("explain", "model", json.dumps(message)).out
    assert "Never seen before: text:unheard" in text
    assert "gate leaves out: size:[4, 8)" in text


def test_what_cannot_be_explained_is_refused(cli, trained):
    assert "in quotes" in cli("explain", "model", "plain words", status=2).err
    assert "candidates" in cli("explain", "model", '{"candidates": ["other"]}', status=2).err
