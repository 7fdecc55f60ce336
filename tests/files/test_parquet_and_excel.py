import gzip
import json
import random
import sys
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import openpyxl
import pyarrow as pa
import pytest
from pyarrow import parquet

from snowstream.errors import UsageError
from tests.files.examples import tickets, write_rows
from tests.messages.reading import read_rows
from tests.messages.test_parsers import ROUNDS, damaged


def write_parquet(name, rows):
    parquet.write_table(pa.Table.from_pylist(rows), name, row_group_size=70)
    return name


def write_sheets(name, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(name)
    return name


def write_excel(name, rows):
    return write_sheets(name, tickets=[list(rows[0]), *(list(row.values()) for row in rows)])


def messages(path):
    values, bad = read_rows(path, path.read_bytes())
    return {line: json.loads(value) for line, value in values.items()}, bad


WRITERS = {"a.parquet": write_parquet, "a.xlsx": write_excel}


@pytest.mark.parametrize("name", WRITERS)
def test_the_model_is_that_of_json_lines_even_from_a_gzipped_pipe(cli, name):
    rows = tickets(200)
    expected = cli.json("train", write_rows("a.jsonl", rows), "--out", "model")
    assert cli.json("train", WRITERS[name](name, rows), "--out", "model") == expected
    piped = gzip.compress(Path(name).read_bytes())
    assert cli.json("train", "-", "--out", "model", stdin=piped) == expected


@pytest.mark.parametrize(
    ("name", "library"), [("a.parquet", "pyarrow"), ("a.xlsx", "python_calamine")]
)
def test_without_the_extra_the_error_says_how_to_install_it(cli, monkeypatch, name, library):
    WRITERS[name](name, tickets(2))
    monkeypatch.setitem(sys.modules, library, None)
    assert "'.[files]'" in cli("train", name, "--out", "model", status=2).err


@pytest.mark.parametrize("name", WRITERS)
def test_a_damaged_file_gives_rows_or_a_usage_error(name, tmp_path):
    data, rng, refused = (
        WRITERS[name](tmp_path / name, tickets(5)).read_bytes(),
        random.Random(3),
        0,
    )
    for _ in range(40 * ROUNDS):
        try:
            read_rows(tmp_path / name, damaged(data, rng))
        except UsageError:
            refused += 1
    assert refused > 5


def test_parquets_types(tmp_path):
    nanos = 1706711400_000000001
    columns = {
        "ID": (pa.array([Decimal(10**25 + 1)]), 10**25 + 1),
        "price": (pa.array([Decimal("12.50")]), 12.5),
        "at": (pa.array([nanos], pa.timestamp("ns", "UTC")), "2024-01-31T14:30:00+00:00"),
        "day": (pa.array([date(2024, 1, 31)]), "2024-01-31"),
        "took": (pa.array([timedelta(minutes=1)]), 60),
        "log": (
            pa.array([[{"at": nanos}]], pa.list_(pa.struct({"at": pa.timestamp("ns")}))),
            [{"at": "2024-01-31T14:30:00"}],
        ),
        "counts": (pa.array([[(7, 1)]], pa.map_(pa.int8(), pa.int8())), {"7": 1}),
        "kind": (pa.array(["007"]).dictionary_encode(), "007"),
        "vector": (pa.array([[0.5, float("inf")]], pa.list_(pa.float32(), 2)), [0.5, float("inf")]),
        "bytes": (pa.array([[b"text", b"\xff"]]), ["text", "ff"]),
        "nothing": (pa.array([None]), None),
    }
    table = {name: array for name, (array, _) in columns.items()} | {"__index_level_0__": [3]}
    parquet.write_table(pa.table(table), tmp_path / "f")
    expected = {name.lower(): value for name, (_, value) in columns.items()}
    assert messages(tmp_path / "f") == ({1: expected}, {})


def test_a_sheet_is_read_as_a_table_by_its_row_numbers(tmp_path):
    rows = [
        [],
        [None, "Tickets"],
        [None, "ID", "Label", "amount", "typed", "when", "urgent"],
        [None, None, None, "EUR"],
        [None, 1001, 1, 1.234, "1,5", datetime(2024, 1, 31, 14, 30), True],
        [None, "007", "#N/A", "#DIV/0!", None, date(2024, 2, 1), False],
    ]
    read, bad = messages(write_sheets(tmp_path / "f.xlsx", tickets=rows))
    assert {line: list(row.values()) for line, row in read.items()} == {
        5: ["1001", "1", 1.234, 1.5, "2024-01-31T14:30:00", True],
        6: ["007", None, None, None, "2024-02-01", False],
    }
    assert list(bad) == [4]


def test_the_choice_of_a_sheet_is_never_silent(cli):
    table = [["label", "text"], ["a", "one"], ["b", "two"]]
    options = "--out", "model"
    done = cli("train", write_sheets("a.xlsx", notes=[["Read me"]], May=table), *options)
    assert "only 'May' is read" in done.err
    write_sheets("b.xlsx", May=table, June=[*table, ["a", "three"]])
    assert "May, June. Choose one" in cli("train", "b.xlsx", *options, status=2).err
    assert "May, June" in cli("train", "b.xlsx", *options, "--sheet", "July", status=2).err
    assert cli.json("train", "b.xlsx", *options, "--sheet", "June")["examples"] == 3
