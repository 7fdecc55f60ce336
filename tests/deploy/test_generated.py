"""Files that are written from the code are as the code would write them now."""

import runpy

import pytest

from tests.deploy.tools import ROOT


@pytest.mark.parametrize("script", ["docs/generate.py", "deploy/grafana/generate.py"])
def test_generated_files_are_fresh(script):
    files = runpy.run_path(str(ROOT / script))["files"]()
    stale = [path.name for path, text in files.items() if path.read_text("utf-8") != text]
    assert files
    assert not stale, f"{' and '.join(stale)} must be written again: `uv run python {script}`"
