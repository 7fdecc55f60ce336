import gzip
import io
import json
import random
import sys

import msgpack
import pytest

from snowstream.errors import Rejected, UsageError
from snowstream.files.formats import read_file
from snowstream.files.rows import CHUNK_BYTES
from snowstream.messages.limits import MAX_MESSAGE_BYTES
from snowstream.messages.settings import InputSettings
from tests.messages.reading import as_json, read, read_rows, seen
from tests.messages.test_parsers import ROUNDS, damaged

EXAMPLES = [
    {"label": "1", "strengths": {"12": 0.5, "46": 1}},
    {"label": "2", "strengths": {"3": -2.5}},
]
FILES = {
    "lines.jsonl": b"\n".join(map(as_json, EXAMPLES)),
    "array.json": as_json(EXAMPLES),
    "indented-array.json": json.dumps(EXAMPLES, indent=2).encode(),
    "indented.json": "\n".join(json.dumps(example, indent=2) for example in EXAMPLES).encode(),
    "wrapped.json": as_json({"n": 2, "links": [{"next": 2}], "data": {"rows": EXAMPLES}, "z": []}),
    "indented-wrapped.json": json.dumps({"rows": EXAMPLES, "n": 2}, indent=2).encode(),
    "table.arff": b"% generated\n@RELATION r\n@attribute strengths.12 real\n"
    b"@attribute strengths.46 real\n@attribute 'strengths.3' real\n@attribute class {1,2}\n"
    b"@data\n0.5,1,?,1\n{0 ?, 1 ?, 2 -2.5, 3 '2'}\n",
    "maps.msgpack": b"".join(map(msgpack.packb, EXAMPLES)),
    "array.msgpack": msgpack.packb(EXAMPLES),
    "table.csv": b"label,strengths.12,strengths.46,strengths.3\n1,0.5,1,\n2,,,-2.5\n",
    "table.tsv": b'label\tstrengths\n1\t{"12": 0.5, "46": 1}\n2\t{"3": -2.5}\n',
    "examples.snow": b"1, 12(0.5), 046:\n\n2,3 (-2.5):\n",
    "examples.libsvm": b"# generated\n+1 qid:3 12:0.5 46:1\n2.0 3:-25e-1 # a comment\n",
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("way", ["plain", "gzip", "no suffix", "stdin"])
def test_every_format_gives_the_same_examples(name, way, tmp_path, monkeypatch):
    data = gzip.compress(FILES[name]) if way in ("gzip", "stdin") else FILES[name]
    path = tmp_path / {"plain": name, "gzip": f"{name}.gz".upper()}.get(way, "data")
    path.write_bytes(data)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    (rows, *more) = read_file("-" if way == "stdin" else str(path), InputSettings())
    values = [value for chunk in (rows, *more) for value in chunk.values]
    assert [seen(read(value)) for value in values] == [seen(read(as_json(x))) for x in EXAMPLES]
    assert (rows.bad, rows.fraction_read) == ([], None if way == "stdin" else 1)


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
def test_json_lines_pass_as_written_with_their_line_numbers(end, tmp_path):
    data = end.join([b"\xef\xbb\xbf[1]", b'{"a": 1}', b"", b"  ", b"{cut", b""])
    if end == b"\r":
        data = data.replace(b"[1]", b"one")
    values, bad = read_rows(tmp_path / "f.jsonl", data)
    assert (list(values), values[2], values[5], bad) == ([1, 2, 5], b'{"a": 1}', b"{cut", {})


@pytest.mark.parametrize("shift", range(-2, 3))
def test_a_line_end_on_a_chunks_edge_counts_once(shift, tmp_path):
    first = b"{}".ljust(CHUNK_BYTES + shift)
    assert read_rows(tmp_path / "f.jsonl", first + b"\r\n{}\r\n") == ({1: first, 2: b"{}"}, {})


@pytest.mark.parametrize(("name", "line"), [("f.jsonl", b"{}"), ("f.csv", b"a"), ("f.snow", b"1:")])
def test_a_line_past_the_limit_is_one_bad_row(name, line, tmp_path):
    data = b"\n".join([line, b"x" * (2 * MAX_MESSAGE_BYTES), line.replace(b"a", b"b")])
    values, bad = read_rows(tmp_path / name, data)
    assert 3 in values
    assert list(bad) == [2]
    assert "limit" in bad[2]


def test_files_larger_than_any_buffer_are_read_whole(tmp_path):
    examples = [{"id": n, "text": "é" * 1500} for n in range(3000)]
    array = json.dumps(examples, indent=1, ensure_ascii=False).encode()
    values, _ = read_rows(tmp_path / "f.json", array)
    assert [json.loads(value) for value in values.values()] == examples
    assert list(values) == list(range(2, 12_002, 4))
    values, _ = read_rows(tmp_path / "f.msgpack", msgpack.packb(examples))
    assert [msgpack.unpackb(value) for value in values.values()] == examples


def test_a_wrapped_array_may_be_larger_than_a_message(tmp_path):
    examples = [{"text": "é" * 1500, "n": n} for n in range(1000)]
    path, values = tmp_path / "data", []
    path.write_bytes(as_json({"count": 1000, "rows": examples, "more": examples[:100]}))
    with pytest.raises(UsageError, match="much of it is in 'more'"):
        for rows in read_file(str(path), InputSettings()):
            values += map(json.loads, rows.values)
    assert values == examples


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("f.json", b'{"label": "a", "items": [{"id": 1}]}'),
        ("f.jsonl", b'{"items": [{"id": 1}]}'),
        ("data", b'{"text": "hi", "items": [{"sku": 1}]}'),
        ("data", b'{"a": [{"id": 1}], "b": [{"id": 2}]}\n{"a": [{"id": 3}]}'),
        ("f.json", b'{"a": [{"id": 1}]}\n{"a": [{"id": 3}]}'),
    ],
)
def test_a_message_that_holds_a_list_of_objects_is_no_wrapper(name, data, tmp_path):
    assert list(read_rows(tmp_path / name, data)[0].values()) == data.splitlines()


def test_sparse_examples_go_under_the_configured_keys(tmp_path):
    paths = {"label": "y.class", "strengths": "s", "candidates": "among"}
    values, bad = read_rows(tmp_path / "f.snow", b"1, 5; 1, 2:\n1, 5\n1, x:\n2:", **paths)
    assert json.loads(values[1]) == {"y.class": "1", "s": {"5": 1}, "among": ["1", "2"]}
    assert read(values[4], **paths).label == "2"
    assert "colon" in bad[2]
    assert "'x'" in bad[3]


def test_a_libsvm_row_with_several_labels_has_tags(tmp_path):
    values, bad = read_rows(tmp_path / "f.svm", b"1,2 3:1\n3:1\n")
    assert (bad, read(values[1], task="tags").label, read(values[2]).label) == (
        {},
        ("1", "2"),
        None,
    )
    with pytest.raises(Rejected, match="to tags"):
        read(values[1])


def test_a_messagepack_file_cut_short_names_the_message(tmp_path):
    values, bad = read_rows(tmp_path / "f.msgpack", FILES["maps.msgpack"][:-2])
    assert (list(values), list(bad)) == ([1], [2])


@pytest.mark.parametrize(
    ("name", "data", "cause", "rows_before"),
    [
        ("f.jsonl.gz", gzip.compress(b"{}\n", mtime=0)[:-4], "cut short after line 1", 1),
        ("f.json", b'[{},\n{"a" 1},\n{}]', "line 2: invalid JSON", 1),
        ("f.json", b"[{},\n{}", "no closing", 2),
        ("f.json", b"[{}," + b"[" * 100_000, "nested", 1),
        ("f.json", b'[{},{"a":"' + b"x" * 3 * MAX_MESSAGE_BYTES + b'"}]', "limit", 1),
        ("f.msgpack", b"\x80\xc1", "message 2", 1),
        ("f.snow", "1:\n2:".encode("utf-16")[:-1], "utf-16", 1),
        ("f.csv", b"caf\xe9\n\xc3\xa9\n", "header.*encoding", 0),
        ("f.json", b'{"train": [{"id": 1}], "test": [{"id": 2}]}', "'train', 'test'", 0),
        ("f.arff", b"@relation r\n@attribute bag relational\n@data\n", "line 2", 0),
        ("f.arff", b"@relation r\n@attribute a real\n", "@data", 0),
        ("f.parquet", b"PAR1\x15 cut short", "as Parquet", 0),
        ("f.avro", b"Obj\x01", "Avro", 0),
        ("f.csv", b"label,Label\n1,2\n", "two columns", 0),
        ("f.xlsx", b"PK\x03\x04", "unpack", 0),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_an_unreadable_file_names_its_cause_after_the_good_rows(
    name, data, cause, rows_before, tmp_path
):
    (tmp_path / name).write_bytes(data)
    values = []
    with pytest.raises(UsageError, match=f"{name}: .*{cause}"):
        for rows in read_file(str(tmp_path / name), InputSettings()):
            values += rows.values
    assert len(values) == rows_before


def test_a_missing_file_or_a_folder_is_the_users_error(tmp_path):
    for path in (tmp_path / "missing.csv", tmp_path):
        with pytest.raises(UsageError, match="cannot read"):
            next(read_file(str(path), InputSettings()))


@pytest.mark.parametrize("name", ["f", *FILES])
def test_an_empty_file_has_no_rows(name, tmp_path):
    assert read_rows(tmp_path / name, b"") == ({}, {})


@pytest.mark.parametrize(("values", "named"), [("inferred", []), ("literal", ["amount"])])
def test_numbers_and_dates_hidden_in_json_strings_are_pointed_out(tmp_path, caplog, values, named):
    data = b'{"id": "1", "amount": "12.5", "zip": "01234", "day": "31/01/2024"}'
    read_rows(tmp_path / "f.jsonl", data, fields={"zip": "category"}, values=values)
    assert [record.args[0] for record in caplog.records] == [*named, "day"]


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_gives_rows_or_a_usage_error(name, tmp_path):
    rng, readable = random.Random(6), 0
    for _ in range(100 * ROUNDS):
        path = tmp_path / rng.choice([name, "data"])
        try:
            values, bad = read_rows(path, damaged(FILES[name], rng))
        except UsageError:
            continue
        readable += bool(values)
        assert all(isinstance(reason, str) for reason in bad.values())
    assert readable > 20


@pytest.mark.parametrize("seed", range(3))
def test_noise_in_the_middle_of_a_file_costs_only_its_own_lines(seed, tmp_path):
    half = b"".join(as_json({"label": "a", "text": f"row {n}"}) + b"\n" for n in range(2500))
    noise = random.Random(seed).randbytes(3000)
    values, _ = read_rows(tmp_path / "rows.jsonl", half + noise + b"\n" + half)
    assert sum(b'"row ' in value for value in values.values()) == 5000
