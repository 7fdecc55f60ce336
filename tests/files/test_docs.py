"""The examples of the two pages run as they are printed."""

import doctest
import re
import shlex
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def test_python(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testfile(str(DOCS / "python.md"), module_relative=False)
    assert attempted > 10
    assert not failed


def test_models(cli, tmp_path):
    output = ""
    for line in re.findall(r"^snowstream (.*)", (DOCS / "models.md").read_text(), re.MULTILINE):
        command, _, target = line.partition(" > ")
        printed = cli(*shlex.split(command)).out
        if target:
            Path(target).write_text(printed)
        output += printed
    assert "on 2,000 examples" in output
    assert "on 1,000 examples" in output
    assert "looks like a leak" not in output
    assert {"training.html", "predictions.csv", "copy"} <= {x.name for x in tmp_path.iterdir()}
