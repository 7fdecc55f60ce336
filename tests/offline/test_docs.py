"""The examples of the two pages run as they are printed."""

import doctest

from tests.commands.test_how_tos import DOCS, follow


def test_python(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testfile(str(DOCS / "python.md"), module_relative=False)
    assert attempted > 10
    assert not failed


def test_models(tmp_path):
    output = follow("models.md", tmp_path)
    assert "on 2,000 examples" in output
    assert "on 1,000 examples" in output
    assert "looks like a leak" not in output
    assert {"training.html", "predictions.csv", "copy"} <= {x.name for x in tmp_path.iterdir()}
