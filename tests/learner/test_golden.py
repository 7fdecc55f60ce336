"""The same links and weights as SNoW 3.0.3 learned from the same generated examples."""

import csv
from pathlib import Path

import pytest
import yaml

from snowstream.learner.layout import BIAS_PATH
from snowstream.learner.nodes import list_links, list_nodes
from tests.learner.support import network, train

GOLDEN = Path(__file__).parent / "golden"
CASES = list(csv.DictReader((GOLDEN / "cases.tsv").read_text().splitlines(), delimiter="\t"))
SNOW_BIAS = "4294967294"


def read_example(line):
    active, _, listed = line.rstrip(":").replace(" ", "").partition(";")
    label, *features = active.split(",")
    parts = [feature.rstrip(")").partition("(") for feature in features]
    fields = {"strengths": {name: float(strength or 1) for name, _, strength in parts}}
    return fields | ({"candidates": listed.split(",")} if listed else {}), label


def read_network(path):
    nodes, links = {}, {}
    for words in map(str.split, path.read_text().replace(":", " ").strip().splitlines()):
        if words and words[0] == "target":
            nodes[words[1]] = int(words[4]), int(words[5])
        elif words:
            links[words[0], words[2]] = int(words[3]), int(words[4]), float(words[5])
    return nodes, links


def test_there_are_twelve_cases():
    assert len(CASES) == 12


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["case"])
def test_learns_what_snow_learned(case):
    core = network(**yaml.safe_load((GOLDEN / f"{case['case']}.yaml").read_text())["network"])
    rows = list(map(read_example, (GOLDEN / case["examples"]).read_text().splitlines()))
    for _ in range(int(case["rounds"])):
        train(core, rows)
        core.is_first_round = False

    nodes, links = read_network(GOLDEN / f"{case['case']}.net")
    assert {x.label: (x.positives, x.negatives) for x in list_nodes(core)} == nodes
    learned = {
        (x.label, SNOW_BIAS if x.path == BIAS_PATH else x.token): x for x in list_links(core)
    }
    assert learned.keys() == links.keys()
    for key, (count, updates, weight) in links.items():
        assert (learned[key].examples, learned[key].updates) == (count, updates)
        assert learned[key].weight == pytest.approx(weight, rel=1e-5, abs=1e-5)
