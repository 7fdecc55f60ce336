import json
import pickle
from collections import Counter

import pytest

from snowstream import Network
from tests.files.examples import payments, read_rows, tickets, write_rows

TEAMS = tuple("abcdefgh")


def expected(shares, thresholds, min_confidence=0):
    """The manual's rule. `shares` has the likeliest label first."""
    if met := [x for x in shares if shares[x] >= thresholds.get(x, 2)]:
        return max(met, key=lambda x: shares[x] / thresholds[x])
    plain = next((x for x in shares if x not in thresholds), None)
    return plain if plain and shares[plain] >= min_confidence else None


@pytest.mark.parametrize(
    ("thresholds", "min_confidence"),
    [
        ({"a": 0.002}, 0),
        ({"a": 0.95}, 0),
        ({"a": 0.02, "b": 0.1, "c": 0.9}, 0.6),
        (dict.fromkeys(TEAMS, 0.7), 0),
    ],
)
def test_files_python_and_the_summary_follow_one_rule(cli, thresholds, min_confidence):
    rows = tickets(400, TEAMS, seed=1)
    for row in rows[::5]:
        row["candidates"] = ["b", "c", "d"]
    output = {"thresholds": thresholds, "min_confidence": min_confidence}
    options = "--set", f"output={json.dumps(output)}"
    plain = cli.json("train", write_rows("a.jsonl", tickets(400, TEAMS)), "--out", "model")
    trained = cli.json("train", "a.jsonl", "--out", "model", *options)
    assert trained | {"thresholds": []} == plain
    result = cli.json("test", "model", write_rows("b", rows), "--predictions", "out", *options)
    network = pickle.loads(pickle.dumps(Network.load("model", **output)))
    assert network.settings["output"] == output
    pairs, changed = Counter(), 0
    for row, written in zip(rows, read_rows("out"), strict=True):
        shares = network.predict_proba_one(row)
        label, likeliest = expected(shares, thresholds, min_confidence), next(iter(shares))
        assert written["prediction"] == network.predict_one(row) == label
        assert written["confidence"] == pytest.approx(shares[label or likeliest])
        assert written["top"][0]["label"] == likeliest
        pairs[row["label"], label] += 1
        changed += label != likeliest
    assert changed > 10
    assert [score["label"] for score in result["thresholds"]] == list(thresholds)
    for score in result["thresholds"]:
        label = score["label"]
        given = sum(count for (_, answer), count in pairs.items() if answer == label)
        assert score["predicted"] == given
        assert score["precision"] == pairs[label, label] / given
        assert score["recall"] == pairs[label, label] / sum(x["label"] == label for x in rows)


def test_explain_shows_the_prediction_that_a_threshold_makes(cli):
    cli("train", write_rows("a.jsonl", payments(1000)), "--out", "model")
    message = '{"a": true, "b": false, "c": false, "d": false, "amount": 20}'
    arguments = "explain", "model", message, "--set", "output.thresholds={fraud: 0.00001}"
    found = cli.json(*arguments)
    assert (found["prediction"], found["likeliest"]) == ("fraud", "ok")
    assert found["confidence"] == found["top"][1]["confidence"]
    assert cli(*arguments).out.startswith("Prediction: fraud")


def test_a_threshold_for_an_unknown_label_is_named(cli):
    file, option = write_rows("a.jsonl", payments(200)), "--set=output.thresholds={Fraud: 0.1}"
    warning = "output.thresholds names Fraud, which the model does not know"
    assert warning in cli("train", file, "--out", "model", option).out
    assert warning in cli("test", "model", file, option, "--json").err
    assert warning in cli("explain", "model", "{}", option).err
    with pytest.warns(UserWarning, match=warning):
        Network.load("model", thresholds={"Fraud": 0.1})


@pytest.mark.parametrize("threshold", [0, 3, "high"])
def test_a_threshold_is_a_probability_above_0(threshold):
    with pytest.raises(ValueError, match=r"output\.thresholds\.fraud"):
        Network(output={"thresholds": {"fraud": threshold}})


def test_a_label_that_is_no_text_can_have_a_threshold():
    network = Network(output={"thresholds": {True: 1e-9}})
    for number in range(20):
        network.learn_one({"word": "ab"[number % 2]}, number % 2 == 1)
    assert network.predict_one({"word": "a"}) == "true"
