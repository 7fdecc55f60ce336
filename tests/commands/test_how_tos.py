"""Each how-to page's commands run as they are printed, and do what the page says."""

import json
import os
import re
import subprocess
import sys
from collections import Counter
from itertools import groupby
from pathlib import Path

import pytest

from tests.service.stream import contents_of
from tests.support.commands import Workspace

DOCS = Path(__file__).parents[2] / "docs"


def follow(page, folder):
    script = "".join(re.findall(r"```sh\n(.*?)```", (DOCS / page).read_text(), re.DOTALL))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, "SNOWSTREAM_METRICS__PORT": "null"}
    done = subprocess.run(
        ["bash", "-eu", "-c", script], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_late_labels(tmp_path):
    result = json.loads(follow("late-labels.md", tmp_path).splitlines()[-1])
    page = (DOCS / "late-labels.md").read_text()
    assert f'`"late_labels": {json.dumps(result["late_labels"])}`' in page
    assert (result["pending"], result["examples"], result["learned"]) == (1, 3, 3)


def test_debezium(tmp_path):
    said = follow("debezium.md", tmp_path)
    page = (DOCS / "debezium.md").read_text()
    for quoted in ("are Debezium's change events", "`input: {envelope: debezium, label: COLUMN}`"):
        assert quoted in " ".join(said.split())
        assert quoted in page
    result, *predictions = [json.loads(line) for line in said.splitlines() if line.startswith("{")]
    assert (result["examples"], result["learned"], result["rejected"]) == (41, 40, 0)
    assert len(predictions) == len({each["id"] for each in predictions}) == 41
    last = predictions[-1]
    assert (last["prediction"], last["input"]) == ("network", {"body": "My router is dead"})
    assert [(each["field"], each["words"]) for each in last["reasons"]] == [("body", ["router"])]


@pytest.mark.slow
def test_retraining(tmp_path):
    follow("retraining.md", tmp_path)
    workspace = Workspace(tmp_path)
    runs = groupby(prediction["model"] for prediction in workspace.tail())
    served = [(model, len(list(run))) for model, run in runs]
    assert served == [("main", 6000), ("v2", 1000), ("main", 1000)]
    assert workspace.result("status")["models"] == ["main", "patient", "warm"]
    assert (tmp_path / "comparison.html").exists()


@pytest.mark.slow
def test_undo(tmp_path):
    follow("undo.md", tmp_path)
    workspace = Workspace(tmp_path)
    lines = (tmp_path / "tickets.jsonl").read_text().splitlines(keepends=True)
    (tmp_path / "good.jsonl").write_text("".join(lines[:1000] + lines[2000:]))
    untouched = workspace.result("train", "good.jsonl", "--out", "good")["digest"]
    assert workspace.result("inspect", "state/snapshots/mended")["digest"] == untouched
    assert workspace.result("status")["serving"] == "mended"


def test_erasing(tmp_path):
    follow("erasing.md", tmp_path)
    workspace = Workspace(tmp_path)
    lines = (tmp_path / "tickets.jsonl").read_text().splitlines(keepends=True)
    (tmp_path / "others.jsonl").write_text("".join(lines[:2000]))
    untouched = workspace.result("train", "others.jsonl", "--out", "others")["digest"]
    assert workspace.result("inspect", "state/snapshots/clean")["digest"] == untouched
    assert workspace.result("status")["models"] == ["clean"]
    snapshots = list((tmp_path / "state" / "snapshots").rglob("*.snapshot"))
    assert {path.parent.name for path in snapshots} == {"clean"}
    assert not any(b"zebediah" in contents_of(path.read_bytes()).lower() for path in snapshots)


@pytest.mark.timeout(900)  # A dozen commands over 100,000 payments, on a machine that may be busy.
@pytest.mark.slow
def test_fraud(tmp_path):
    said = follow("fraud.md", tmp_path)
    assert "on fraud, which is rare (180 examples)" in said
    truth = dict(line.split(",") for line in (tmp_path / "truth.csv").read_text().split())
    answers = Workspace(tmp_path).tail()
    assert len(answers) == 60_000
    assert {each["prediction"] for each in answers} == {"ok", "fraud"}
    for stretch in (answers, answers[-20_000:]):
        flagged = Counter(truth[each["id"]] for each in stretch if each["prediction"] == "fraud")
        frauds = sum(truth[each["id"]] == "fraud" for each in stretch)
        assert flagged["ok"] < 0.01 * len(stretch)
        assert flagged["fraud"] > frauds / 2
