"""The command, called in this process and in an empty folder, which saves a second a call."""

import io
import json
import sys
from types import SimpleNamespace

import pytest

from snowstream.cli import main


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys, own_logging):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0, stdin=b""):
        monkeypatch.setattr(sys, "argv", ["snowstream", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        with pytest.raises(SystemExit) as ending:
            main()
        out, err = capsys.readouterr()
        assert ending.value.code == status, err
        return SimpleNamespace(out=out, err=err)

    run.json = lambda *arguments, **options: json.loads(run(*arguments, "--json", **options).out)
    return run
