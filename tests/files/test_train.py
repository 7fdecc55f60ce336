import json
import os
from pathlib import Path

import pytest

from tests.files.examples import tickets, write_rows

COUNTS = ("examples", "learned", "scored", "mistakes", "rejected", "accuracy", "calibration_error")


def test_a_table_and_json_lines_give_one_model_which_inspect_describes(cli):
    rows = tickets(600)
    lines = ["ID;Label;text;size", *(";".join(map(str, row.values())) for row in rows)]
    Path("a.csv").write_text("\n".join(lines))
    trained = cli.json("train", write_rows("a.jsonl", rows), "--out", "model")
    assert cli.json("train", "a.csv", "--out", "new/folder/model") == trained
    assert (trained["examples"], trained["learned"], trained["scored"]) == (600, 600, 600)
    assert trained["accuracy"] > 0.75
    assert (trained["fields_kept"], trained["fields_left_out"]) == (["text"], ["size"])
    inspected = cli.json("inspect", "model")
    assert [inspected[key] for key in (*COUNTS, "digest")] == [
        trained[key] for key in (*COUNTS, "digest")
    ]


def test_later_rounds_learn_but_are_not_scored_and_work_from_a_pipe(cli):
    file = write_rows("a.jsonl", tickets(300))
    once = cli.json("train", file, "--out", "model")
    thrice = cli.json("train", file, "--out", "model", "--rounds", 3)
    piped = cli.json("train", "-", "--out", "model", "--rounds", 3, stdin=Path(file).read_bytes())
    assert piped == thrice
    assert thrice["digest"] != once["digest"]
    assert [thrice[key] for key in COUNTS] == [once[key] for key in COUNTS]


def test_labels_that_come_later_in_the_file_are_joined_in_every_round(cli):
    rows = tickets(50)
    apart = [
        part
        for row in rows
        for part in (row | {"label": None}, {"id": row["id"], "label": row["label"]})
    ]
    together = cli.json("train", write_rows("a.jsonl", rows), "--out", "m", "--rounds", 2)
    joined = cli.json("train", write_rows("b.jsonl", apart), "--out", "m", "--rounds", 2)
    assert (joined["digest"], joined["late_labels"]["joined"]) == (together["digest"], 50)


def test_bad_rows_are_counted_and_named_once_and_change_nothing(cli):
    good = "label,text\na,one\nb,two\n"
    Path("good.csv").write_text(good)
    Path("bad.csv").write_text(good + "a,three,four\nc,five\n")
    options = "--out", "model", "--rounds", 2, "--set", "network.labels=[a, b]", "--json"
    done = cli("train", "bad.csv", *options)
    assert [done.err.count(f"bad.csv, line {line}:") for line in (3, 4, 5)] == [0, 1, 1]
    assert json.loads(done.out)["rejected"] == cli.json("inspect", "model")["rejected"] == 1
    assert "line 5: not learned" in done.err
    assert (
        json.loads(done.out)["digest"]
        == json.loads(cli("train", "good.csv", *options).out)["digest"]
    )


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.csv", "team,body\nx,hello\n", ["team, body", "--set input.label=COLUMN"]),
        ("a.csv", "label,body\n,hello\n", ["label, body", "'label' is empty"]),
        ("a.csv", "id,label\n1,x\n", ["nothing but an id and a label"]),
        ("a.jsonl", '{"ticket": {"team": "x"}}', ["ticket.team"]),
        ("a.tsv", "ham\thello\nspam\twin\n", ["ham, hello", "header is missing"]),
        ("a.jsonl", "", ["no examples"]),
    ],
)
def test_a_file_with_no_labelled_row_is_an_error_and_keeps_the_old_model(cli, name, text, words):
    Path(name).write_text(text)
    Path("model").write_text("old")
    error = cli("train", name, "--out", "model", status=2).err
    assert all(word in error for word in ["no labelled row", *words]), error
    assert Path("model").read_text() == "old"


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["--out", "."], "is a folder"),
        (["--out", "a.jsonl/model"], "Not a directory"),
        (["--out", "x" * 300], "too long"),
        (["--out", "pipe"], "not a regular file"),
        (["--out", "a.jsonl"], "overwrite an input"),
        (["--out", "link"], "overwrite an input"),
        (["--out", "config.yaml"], "overwrite an input"),
        (["--out", "m", "--report", "./m"], "both name"),
    ],
)
def test_a_bad_output_is_refused_before_the_file_is_read(cli, options, reason):
    Path("a.jsonl").write_text("{bad\n")
    Path("config.yaml").write_text("")
    Path("link").symlink_to("a.jsonl")
    os.mkfifo("pipe")
    error = cli("train", "a.jsonl", *options, status=2).err
    assert reason in error
    assert "line 1" not in error


def test_the_summary_stays_short_for_a_thousand_labels(cli):
    rows = [{"label": f"class{n % 1000}", "text": f"word{n % 997}"} for n in range(2000)]
    text = cli("train", write_rows("a.jsonl", rows), "--out", "model").out
    assert "The commonest of 1,000 labels" in text
    assert len(text.splitlines()) < 60
    assert len(cli("inspect", "model").out.splitlines()) < 260


def test_the_summary_names_leaks_and_lookalikes_and_keeps_labels_as_text(cli):
    rows = tickets(400, labels=("Spam", "spam", "[red]\x1b[2J"))
    file = write_rows(
        "a.jsonl", [row | {"queue": len(row["label"]) + row["label"].islower()} for row in rows]
    )
    text = cli("train", file, "--out", "model").out
    assert "'queue' looks like a leak" in text
    assert "differ only by case or spacing" in text
    assert "[red]\\x1b[2J" in text
    assert "\x1b" not in text + cli("inspect", "model").out + cli("explain", "model", "{}").out
    done = cli("train", file, "--out", "model", "--json")
    assert json.loads(done.out)["leaks"] == ["queue"]
    assert "'queue' looks like a leak" in done.err


def test_a_leak_is_found_in_a_long_file_that_is_sorted_by_label(cli):
    rows = sorted(tickets(12_000), key=lambda row: row["label"])
    file = write_rows("a.jsonl", [row | {"team": row["label"]} for row in rows])
    assert cli.json("train", file, "--out", "model")["leaks"] == ["team"]
