from pathlib import Path

import pytest

from tests.files.examples import tickets, write_rows


def warnings_of(cli, rows, *options):
    return cli("train", write_rows("a.jsonl", rows), "--out", "model", "--json", *options).err


@pytest.mark.parametrize(
    ("setting", "nearest"),
    [("only=[txet]", "text"), ("fields.txet=ignore", "text"), ("only=[text, usr]", "user")],
)
def test_a_misspelt_path_is_named_with_the_nearest(cli, setting, nearest):
    rows = [row | {"user": {"age": 3}} for row in tickets(30)]
    assert f"Did you mean '{nearest}'?" in warnings_of(cli, rows, "--set", f"input.{setting}")
    assert f"Did you mean '{nearest}'?" in cli("test", "model", "a.jsonl", "--json").err


def test_a_misspelt_weight_is_named_where_the_file_is_learned(cli):
    rows = [row | {"importance": 2} for row in tickets(30)]
    assert "input.weight" not in warnings_of(cli, rows, "--set", "input.weight=importance")
    said = warnings_of(cli, rows, "--set", "input.weight=importnce")
    assert "input.weight names 'importnce'" in said
    assert "Did you mean 'importance'?" in said
    assert "input.weight" not in cli("predict", "model", "a.jsonl").err


@pytest.mark.parametrize("call", [["predict"], ["test", "--json", "--predictions", "out.csv"]])
def test_a_misspelt_path_to_include_is_named(cli, call):
    warnings_of(cli, tickets(30))
    said = cli(*call, "model", "a.jsonl", "--set", "output.include=[id, size, txet]").err
    assert said.count("output.include names") == 1
    assert "Did you mean 'text'?" in said


def test_a_path_that_gives_no_feature_is_not_misspelt(cli):
    rows = [row | {"note": None, "items": [{"sku": None}]} for row in tickets(30)]
    assert not warnings_of(cli, rows, "--set", "input.only=[text, note, items.sku]")


@pytest.mark.parametrize(("scale", "is_named"), [(1e-4, True), (1, False), (9, False), (1e4, True)])
def test_strengths_far_from_one_are_named(cli, scale, is_named):
    Path("a.libsvm").write_text(f"1 1:{scale} 2:0\n-1 2:{-scale / 2}\n" * 20)
    assert ("far from 1" in cli("train", "a.libsvm", "--out", "model").out) == is_named


@pytest.mark.parametrize("labels", ["ab", [f"c{n}" for n in range(60)]])
def test_a_file_sorted_by_label_is_named_where_it_is_learned(cli, labels):
    rows = tickets(300, labels)
    assert "sorted" not in warnings_of(cli, rows)
    assert "sorted by label" in warnings_of(cli, sorted(rows, key=lambda row: row["label"]))
    assert "sorted by label" in cli("test", "model", "a.jsonl", "--learn", "--json").err
    assert "sorted" not in cli("test", "model", "a.jsonl", "--json").err


def test_a_blank_label_is_the_default_in_a_sorted_file(cli):
    rows = tickets(300, ["", "a", "b"])
    default = ["--set", "labels.default=ok"]
    assert "sorted" not in warnings_of(cli, rows, *default)
    two = sorted((row for row in rows if row["label"] != "b"), key=lambda row: row["label"])
    assert "says little" in warnings_of(cli, two[::-1], *default)


def test_short_runs_of_a_label_are_no_sorting(cli):
    rows = [row | {"label": n // 10 % 2} for n, row in enumerate(tickets(300))]
    assert "sorted" not in warnings_of(cli, rows)


@pytest.mark.parametrize(
    "text", ["{oops", '{"label": ["x"], "a": 1}', '{"label": "x", "candidates": 1}']
)
def test_bad_rows_are_not_called_unlabelled(cli, text):
    Path("a.jsonl").write_text(text)
    error = cli("train", "a.jsonl", "--out", "model", status=2).err
    assert "no usable row: 1 row(s) are bad" in error
    assert "no labelled row" not in error
