import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.files.examples import tickets, write_rows


def sent(cli, data, *options):
    Path("data").write_bytes(data)
    cli("send", "data", "--topic", "rows", *options)
    return list(map(json.loads, cli("tail", "rows", "--until-idle").out.splitlines()))


@pytest.mark.parametrize(
    ("data", "options", "expected"),
    [
        (b"3,0,0,a\n", ["--columns", "x,,y,label"], {"x": 3, "y": 0, "label": "a"}),
        (b"town,2024\nUlm,1\n", ["--columns", "town,2024"], {"town": "Ulm", "2024": 1}),
        (b"a:b\n1,2:3\n", ["--separator", ":"], {"a": 1.2, "b": 3}),
        (b"text\ncaf\x82\n", ["--encoding", "cp850"], {"text": "café"}),
        (b"no label, yet\n", ["--format", "fasttext"], {"label": None, "text": "no label, yet"}),
    ],
)
def test_a_flag_says_what_the_file_does_not(cli, data, options, expected):
    assert sent(cli, data, *options) == [expected]


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--encoding", "hex", "expected an encoding"),
        ("--separator", "ab", "one character"),
        ("--columns", ",", "expected names"),
        ("--sheet", "May", "does not apply"),
    ],
)
def test_a_wrong_flag_is_refused(cli, option, value, cause):
    file = write_rows("a.jsonl", tickets(2))
    assert cause in cli("train", file, "--out", "model", option, value, status=2).err


def with_bad_rows(good, bad):
    file = Path(write_rows("bad.jsonl", tickets(good)))
    file.write_text(file.read_text().rstrip() + "\n{cut" * bad)
    return file


@pytest.mark.parametrize(
    "command",
    ["train FILE --out new", "test model FILE", "predict model FILE", "send FILE", "demo FILE"],
)
def test_no_command_succeeds_after_leaving_out_much_of_a_file(cli, command):
    cli("train", write_rows("good.jsonl", tickets(30)), "--out", "model")
    arguments = command.replace("FILE", str(with_bad_rows(88, 12))).split()
    error = cli(*arguments, status=2).err
    assert "12 of the 100 rows" in error
    assert "--max-bad-rows 12" in error
    assert not Path("new").exists()
    cli(*arguments, "--max-bad-rows", 12)


@pytest.mark.parametrize(
    ("good", "bad", "options", "status"),
    [
        (2, 2, [], 0),
        (2, 3, [], 2),
        (190, 10, [], 0),
        (189, 10, [], 2),
        (99, 1, ["--max-bad-rows", 0], 2),
    ],
)
def test_how_much_is_much(cli, good, bad, options, status):
    cli("train", with_bad_rows(good, bad), "--out", "model", *options, status=status)
    assert Path("model").exists() == (status == 0)


def test_json_lines_load_no_library_of_another_format(tmp_path):
    file = write_rows(
        tmp_path / "a.jsonl", [row | {"note": "é", "day": "2024-01-31"} for row in tickets(5)]
    )
    command = ["-X", "importtime", "-m", "snowstream", "train", file, "--out", tmp_path / "model"]
    done = subprocess.run([sys.executable, *command], capture_output=True, text=True, check=True)
    assert "snowstream.files.formats" in done.stderr
    for library in ("chardet", "clevercsv", "dateutil", "pyarrow", "python_calamine"):
        assert library not in done.stderr


@pytest.mark.parametrize("kind", ["journal", "control", "models", "lessons"])
def test_send_refuses_an_internal_topic(cli, kind):
    flags = ["--topic", f"snowstream-{kind}", "--set", "shards=2"]
    assert "Only the service" in cli("send", "-", *flags, stdin=b'{"a": 1}', status=2).err


@pytest.mark.parametrize("command", [["replay", "--into", "v2"], ["run", "--accept-topics"]])
def test_a_bad_skip_is_refused_before_the_broker_is_touched(cli, command):
    cli(*command, "--skip", "nonsense", status=2)
    assert list(Path().iterdir()) == []
