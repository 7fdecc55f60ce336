"""Labels that are misspelt, too few or too many are named by each command that sees them."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest

from snowstream.checks.spelling import spelling_cautions
from snowstream.config import load_config
from tests.checks.site import LABELS, tickets
from tests.files.examples import write_rows

INPUTS = Path(__file__).parent / "inputs"


def said_by_each_command(cli, file):
    """In the present folder, under its config."""
    calls = {
        "train": [file, "--out", "model"],
        "test": ["model", file],
        "inspect": ["model"],
        "demo": [file],
        "send": [file],
        "run": ["--until-idle"],
        "replay": ["--into", "v2"],
    }
    said = {name: cli(name, *arguments, "--json").err for name, arguments in calls.items()}
    return said | {"doctor": cli("doctor").out}


def map_line(text):
    [line] = re.findall(r"in the config: (map: .*)", text)
    return line


def configure(line):
    Path("config.yaml").write_text(f"metrics: {{port: null}}\nlabels:\n  {line}\n")
    return load_config().model_settings


@pytest.mark.parametrize(
    ("name", "mends"),
    [
        ("na-labels.csv", {"NA": None}),
        ("label-case.jsonl", {"Network": "network", "Account": "account", "Billing": "billing"}),
        ("fullwidth-label.jsonl", {"\uff42\uff49\uff4c\uff4c\uff49\uff4e\uff47": "billing"}),
        ("numbers", {"1.0": "1"}),
    ],
)
def test_every_command_gives_the_line_that_silences_it(site, cli, monkeypatch, name, mends):
    file = INPUTS / name
    if name == "numbers":
        rows = [row | {"label": [0, 1, 1, "1.0"][n % 4]} for n, row in enumerate(tickets(40))]
        file = Path(write_rows("numbers.jsonl", rows)).absolute()
    [line] = {map_line(text) for text in said_by_each_command(cli, file).values()}
    (site.path / "mended").mkdir()
    monkeypatch.chdir("mended")
    assert configure(line).labels.map == mends
    said = said_by_each_command(cli, file)
    assert [command for command, text in said.items() if "labels.map" in text] == []


@pytest.mark.parametrize(
    "label", ["yes", "null", "1e3", 'a: "b" #c', "x\x1b[2J\n", "x\u202e\ufffe\U000e0001😀", "x\\n"]
)
def test_the_line_keeps_any_label_as_text(site, label):
    labels = {label: 2, label.upper(): 1}
    [caution] = spelling_cautions(labels, configure(""))
    assert caution.isprintable()
    expected = dict.fromkeys(labels) if label == "null" else {label.upper(): label}
    assert configure(map_line(caution)).labels.map == expected


def test_the_line_keeps_the_map_and_the_default_valid(site):
    settings = configure("map: {junk: Spam}\n  default: Ham")
    [caution] = spelling_cautions(Counter(spam=9, junk=1, ham=9, Ham=1), settings)
    mended = configure(f"{map_line(caution)}\n  default: Ham")
    assert mended.labels.map == {"junk": "Spam", "spam": "Spam", "ham": "Ham"}


def test_labels_that_are_meant_are_left_alone(site):
    settings = configure("map: {NA: NA, US: US}")
    labels = Counter(["NA", "US", "us", "none", "1.1", "1.10", "10", "1"])
    assert spelling_cautions(labels, settings) == []


def test_one_label_alone_calls_for_a_default(site, cli):
    rows = tickets(40)
    file = write_rows("a.jsonl", [row | {"label": "fraud"} for row in rows])
    assert "set labels.default" in cli("train", file, "--out", "model").out
    site.send([{"id": row["id"], "text": row["text"]} for row in rows])
    site.send([{"id": row["id"], "label": "fraud"} for row in rows[:20]], LABELS)
    assert "set labels.default" in site.doctor().only("warning")
    assert site.doctor("labels.default=good")["warnings"] == 0
    assert "set labels.default" in cli("run", "--until-idle").err


def test_a_rare_label_that_the_sample_lacks_is_not_missed(site):
    site.send([{"text": "x", "label": "fraud"}, *[{"text": "y", "label": "good"}] * 1100])
    site.serve()
    assert site.doctor()["warnings"] == 0


def test_junk_that_fills_max_labels_is_named(site, cli):
    junk = [row | {"label": row["id"]} for row in tickets(20)]
    limit = ["--set", "network.max_labels=20"]
    said = cli("train", write_rows("a.jsonl", junk), "--out", "model", *limit).out
    assert "fill network.max_labels, 20" in said
    site.send(junk)
    assert "Seen only once: t-0, t-1" in cli("run", "--until-idle", *limit).err
    site.send([{"text": "x", "label": "real"}] * 1100)
    found = site.doctor()
    assert "Not in the model: real." in found.only("warning")
    assert "can all be used" not in json.dumps(found)


def test_as_many_real_labels_as_the_limit_are_no_junk(site):
    rows = tickets(300)
    site.send(rows)
    assert site.doctor(f"network.max_labels={len({x['label'] for x in rows})}")["warnings"] == 0


def test_a_label_outside_the_closed_list_is_named_until_it_is_mapped(site):
    site.send([{"text": "x", "label": label} for label in ["a", "b", "old"] * 5])
    assert "cannot be learned: old." in site.doctor("network.labels=[a, b]").only("warning")
    assert site.doctor("network.labels=[a, b]", "labels.map={old: a}")["warnings"] == 0
