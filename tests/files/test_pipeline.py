"""Models that pass between files, Python and a pipeline of two shards."""

import json
from pathlib import Path

import pytest

from snowstream import Network
from snowstream.errors import UsageError
from tests.files.examples import tickets, write_rows
from tests.files.test_reports import Page
from tests.support.commands import Workspace

CONFIG = {"shards": 2, "topics": {"partitions": 2}, "metrics": {"port": None}}
FOLDER = Path("state/snapshots/main")


@pytest.fixture(scope="module")
def pipeline(tmp_path_factory):
    """`blind` sees no text, and `warm` starts from Python. Both are saved before the last batch."""
    with Workspace(tmp_path_factory.mktemp("pipeline"), CONFIG) as space:
        network = Network()
        for row in tickets(500, seed=2):
            network.learn_one(row, row["label"])
        network.save(space.path / "python.model")
        space.run("send", write_rows(space.path / "a.jsonl", tickets(400)))
        space.run("run", "--until-idle")
        space.run("replay", "--into", "blind", "--set", "input.only=[size]", "--report", "r.html")
        space.run("replay", "--into", "warm", "--from", "python.model")
        space.run("send", write_rows(space.path / "b.jsonl", tickets(200, seed=1)))
        yield space.path, space.result("run", "--until-idle")


@pytest.fixture
def served(pipeline, cli, monkeypatch):
    monkeypatch.chdir(pipeline[0])
    return pipeline[1]


def test_models_are_compared_at_the_journals_end(cli, served):
    found = cli.json("compare", "main", "blind", "warm", "--report", "c.html")
    assert (found["examples"], found["models"]["main"]["mistakes"]) == (600, served["mistakes"])
    blind, warm = found["differences"]
    assert blind["high"] < -0.3
    assert warm["difference"] > 0
    page = Page("c.html")
    assert page.tags.count("svg") == 5
    assert any("blind is worse than main" in text for text in page.texts["p"])
    text = cli("compare", "blind", "main", "--last", 250).out
    assert "The 250 examples" in text
    assert "main is better than blind" in text


def test_compare_refuses_what_it_cannot_do(cli, served):
    assert "different models" in cli("compare", "main", status=2).err
    assert "different models" in cli("compare", "main", "main", status=2).err
    assert "missing" in cli("compare", "main", "missing", status=2).err
    options = "--report", "state/broker.db"
    assert "overwrite an input" in cli("compare", "main", "warm", *options, status=2).err


def test_a_replay_reports_on_all_its_shards(served):
    assert "400" in Page("r.html").texts["dd"]


def test_inspect_adds_up_a_folders_shards(cli, served):
    found = cli.json("inspect", FOLDER)
    assert (found["digest"], found["scored"], found["shards"]) == (served["digest"], 600, [0, 1])
    assert "shard 0, 1" in cli("inspect", FOLDER).out


def test_a_folder_of_shards_names_the_snapshots_that_stand_for_it(cli, served):
    with pytest.raises(UsageError, match="2 shards"):
        Network.load(FOLDER)
    _, *snapshots = cli("test", FOLDER, "a.jsonl", status=2).err.strip().split("\n  ")
    assert len(snapshots) == 2
    for snapshot in snapshots:
        network, row = Network.load(snapshot), tickets(1)[0]
        assert cli.json("test", snapshot, "a.jsonl")["digest"] == network.digest()
        assert cli.json("explain", snapshot, json.dumps(row))["prediction"] == network.predict_one(
            row
        )
