"""Tags, numbers and targets in `snowstream.Network` and its wrappers."""

import json
import pickle
import random

import numpy
import pandas
import polars
import pytest
from river import checks

from snowstream import Network
from snowstream.errors import LeakWarning, Rejected, RejectedRow
from snowstream.river import NetworkClassifier, NetworkMultiLabelClassifier, NetworkRegressor
from snowstream.sklearn import Classifier, Regressor

TARGETS = {"team": {}, "tags": {"task": "tags"}, "hours": {"task": "number"}}


def tickets(count):
    rng = random.Random(0)
    for _ in range(count):
        team, is_urgent = rng.choice(["billing", "devices"]), rng.random() < 0.4
        text = f"{'urgent ' * is_urgent}about {team} w{rng.randrange(30)}"
        x = {"text": text, "size": rng.randrange(100)}
        hours = x["size"] / 10 + rng.gauss(5, 0.3)
        yield x, {"team": team, "tags": ["urgent"] * is_urgent, "hours": hours}


X, Y = map(list, zip(*tickets(300), strict=True))
ASKED = {"text": "urgent about billing", "size": 80}


def trained(y=Y, **settings):
    network = Network(settings or {"targets": TARGETS})
    for fields, label in zip(X, y, strict=True):
        network.learn_one(fields, label)
    return network


def test_tags_are_lists():
    assert Network(input={"task": "tags"}).predict_one(ASKED) == []
    network = trained([y["tags"] for y in Y], input={"task": "tags"})
    assert network.predict_many([ASKED, {"text": "about billing w1"}]) == [["urgent"], []]
    why = network.explain(ASKED)
    assert why["top"][0]["confidence"] == network.predict_proba_one(ASKED)["urgent"] > 0.5
    assert why["reasons"][0]["words"][0] == "urgent"
    with pytest.raises(TypeError, match="Only a number"):
        network.predict_interval_one(ASKED)


def test_a_number_has_an_interval():
    blank = Network(input={"task": "number"})
    assert blank.predict_one(ASKED) is blank.predict_interval_one(ASKED) is None
    network = trained([y["hours"] for y in Y], input={"task": "number"})
    why, (low, high) = network.explain(ASKED), network.predict_interval_many([ASKED])[0]
    assert 11.5 < low < why["prediction"] == network.predict_one(ASKED) < high < 14.5
    assert why["reasons"][0]["field"] == "size"
    with pytest.raises(TypeError, match="no probabilities"):
        network.predict_proba_one(ASKED)


@pytest.mark.parametrize(
    ("task", "spellings"),
    [
        ("tags", [["1", "b"], ("b", 1, 1), {1, "b"}, numpy.array(["b", "1"])]),
        ("number", [2.0, 2, "2", numpy.float32(2), numpy.int64(2)]),
    ],
)
def test_a_label_may_be_of_any_fitting_type(task, spellings):
    digests = set()
    for label in spellings:
        network = Network(input={"task": task})
        for each in (None, label, float("nan"), ""):
            network.learn_one(ASKED, each)
        assert repr(network).endswith(" 1 examples learned>")
        digests.add(network.digest())
    assert len(digests) == 1


def test_each_target_answers_as_a_network_of_its_own():
    network = trained()
    for name, target in TARGETS.items():
        alone = trained([y[name] for y in Y], input={"task": target.get("task", "class")})
        assert network.explain(ASKED)[name] == alone.explain(ASKED)
        assert network.predict_one(ASKED)[name] == alone.predict_one(ASKED)
        assert network.labels[name] == alone.labels
    assert set(network.predict_proba_one(ASKED)) == {"team", "tags"}
    assert set(network.predict_interval_one(ASKED)) == {"hours"}


@pytest.mark.parametrize(
    "y",
    [Y, pandas.DataFrame(Y), polars.DataFrame(Y), {name: [y[name] for y in Y] for name in TARGETS}],
    ids=["dicts", "pandas", "polars", "columns"],
)
def test_a_batch_learns_as_a_loop_does(y):
    network = Network(targets=TARGETS)
    network.learn_many(pandas.DataFrame(X), y)
    assert network.digest() == trained().digest()


def test_the_command_learns_the_same(cli, tmp_path):
    (tmp_path / "config.yaml").write_text(json.dumps({"targets": TARGETS}))
    lines = [json.dumps(x | y) for x, y in zip(X, Y, strict=True)]
    (tmp_path / "rows.jsonl").write_text("\n".join(lines))
    cli("train", "rows.jsonl", "--out", "model")
    loaded = Network.load(tmp_path / "model")
    assert loaded.digest() == trained().digest()
    assert loaded.predict_one(ASKED) == trained().predict_one(ASKED)


@pytest.mark.parametrize(
    "bad", [{"team": "a", "hours": "soon"}, {"huors": 1}, "billing", {"hours": 1, "team": "third"}]
)
def test_a_bad_label_leaves_every_target_as_it_was(bad):
    network = trained(targets=TARGETS, max_labels=2)
    before = network.digest()
    with pytest.raises(Rejected):
        network.learn_one(ASKED, bad)
    with pytest.raises(RejectedRow) as caught:
        network.learn_many(X[:3], [*Y[:2], bad])
    assert (caught.value.row, network.digest()) == (2, before)


def test_a_pickle_and_the_settings_keep_each_targets_thresholds():
    targets = TARGETS | {"tags": {"task": "tags", "thresholds": {"urgent": 1}}}
    network = trained(targets=targets, output={"thresholds": {"devices": 1e-30}})
    for copy in (pickle.loads(pickle.dumps(network)), trained(**network.settings)):
        assert (copy.digest(), copy.settings) == (network.digest(), network.settings)
        assert (copy.predict_one(ASKED)["tags"], copy.predict_one(ASKED)["team"]) == ([], "devices")


def test_a_copy_of_a_number_among_the_fields_is_named():
    with pytest.warns(LeakWarning, match="'size'"):
        trained([x["size"] for x in X], input={"task": "number"})


def test_the_river_regressor_passes_rivers_checks():
    checks.check_estimator(NetworkRegressor())


def test_the_river_tagger_keeps_the_tags_own_names():
    model = NetworkMultiLabelClassifier()
    for x, y in zip(X, Y, strict=True):
        model.learn_one(x, {0: bool(y["tags"]), 1: y["team"] == "devices", 2: False})
    assert model.predict_one(ASKED) == {0: True, 1: False, 2: False}
    assert model.predict_proba_one(ASKED)[2] == {False: 1, True: 0}


def test_the_estimator_gives_intervals():
    regressor = Regressor().fit(pandas.DataFrame(X), [y["hours"] for y in Y])
    asked = pandas.DataFrame([ASKED])
    ((low, high),) = regressor.predict_interval(asked)
    assert low < regressor.predict(asked)[0] == pytest.approx(13, abs=0.5)
    assert regressor.predict(asked)[0] < high


@pytest.mark.parametrize("settings", [{"targets": TARGETS}, {"input": {"task": "tags"}}])
def test_a_wrapper_refuses_another_task(settings):
    for make in (NetworkClassifier, NetworkRegressor, lambda x: Classifier(x).fit(X[:2], [0, 1])):
        with pytest.raises(ValueError, match="one target"):
            make(settings)
