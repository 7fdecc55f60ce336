import csv
import json
from pathlib import Path

import pytest

from tests.files.examples import tickets, write_rows


@pytest.fixture
def rows(cli):
    """Trains `model`, and writes further rows without their labels to new.jsonl."""
    rows = tickets(500)
    cli("train", write_rows("old.jsonl", rows[:300]), "--out", "model")
    write_rows("new.jsonl", [{"id": row["id"], "text": row["text"]} for row in rows[300:]])
    return rows[300:]


def test_each_row_gets_the_prediction_that_test_gives_it(cli, rows):
    printed = cli("predict", "model", "new.jsonl").out
    cli("test", "model", "new.jsonl", "--predictions", "out.jsonl", status=2)
    assert printed == Path("out.jsonl").read_text()
    predictions = list(map(json.loads, printed.splitlines()))
    assert [str(each["id"]) for each in predictions] == [str(row["id"]) for row in rows]
    assert (
        sum(x["prediction"] == row["label"] for x, row in zip(predictions, rows, strict=True)) > 150
    )


def test_labels_teach_nothing_and_a_repeated_row_is_answered_again(cli, rows):
    wrong = json.dumps(rows[0] | {"label": "other"}) + "\n"
    plain = json.dumps(rows[0] | {"label": None}) + "\n"
    printed = cli("predict", "model", "-", stdin=(wrong + wrong + plain + plain).encode()).out
    tops = [json.loads(line)["top"] for line in printed.splitlines()]
    assert tops == tops[:1] * 4


def test_out_takes_the_format_of_its_name(cli, rows):
    assert cli.json("predict", "model", "new.jsonl", "--out", "p.csv") == {
        "examples": 200,
        "rejected": 0,
    }
    table = list(csv.DictReader(Path("p.csv").read_text().splitlines()))
    assert [row["source"] for row in table] == [f"new.jsonl:{line}" for line in range(1, 201)]


def test_renamed_columns_are_named(cli, rows):
    assert "lacks text" in cli("predict", "model", "-", stdin=b"id,body\n1,hello\n").err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-", "--out", "p.csv"], "no example"),
        (["new.jsonl", "--out", "model"], "overwrite an input"),
        (["new.jsonl", "--json"], "needs --out"),
    ],
)
def test_what_cannot_be_done_is_an_error(cli, rows, arguments, cause):
    assert cause in cli("predict", "model", *arguments, status=2).err
    assert not Path("p.csv").exists()


def test_a_name_that_asks_for_another_format_is_refused(cli, rows):
    assert ".csv" in cli("predict", "model", "new.jsonl", "--out", "p.parquet", status=2).err
    assert not Path("p.parquet").exists()
