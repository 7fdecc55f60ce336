"""Each formula of the SNoW manual's pages on Winnow, threshold-relative updating and clouds."""

import math

import pytest

from snowstream.learner.hashing import STRENGTHS_PATH
from snowstream.learner.nodes import Link, Node, list_nodes, set_link, set_node
from tests.learner.support import example, network, probabilities, weights

STRENGTHS = {"1": 0.5, "2": 2.0}


def cloud(*learners):
    never_links = {"eligibility": 1000}
    learners = [learner | never_links for learner in learners]
    return network(labels=["a", "b"], vote="snow", bias=False, learners=learners)


def link(core, label, given, learner=0):
    for token, weight in given.items():
        set_link(core, Link(label, learner, STRENGTHS_PATH, token, 2, 0, weight))


def learn(core, label, strengths=STRENGTHS):
    core.learn(example({"strengths": strengths}), label)


def activation(core, label, strengths):
    return sum(weight * strengths.get(x, 0) for x, weight in weights(core, label).items())


def sigmoid(activation):
    return 1 / (1 + math.exp(4 - activation))


@pytest.mark.parametrize(
    ("label", "before", "rate"),
    [
        pytest.param("a", {"1": 1, "2": 1}, 1.35, id="promoted below the threshold"),
        pytest.param("b", {"1": 4, "2": 1}, 0.8, id="demoted at the threshold"),
        pytest.param("a", {"1": 4, "2": 1}, 1, id="right at the threshold"),
        pytest.param("b", {"1": 1, "2": 1}, 1, id="right below the threshold"),
    ],
)
def test_winnow_multiplies_active_weights_by_the_rate_to_the_strength(label, before, rate):
    core = cloud({"rule": "winnow"})
    link(core, "a", before | {"inactive": 7})
    learn(core, label)
    after = {token: weight * rate ** STRENGTHS[token] for token, weight in before.items()}
    assert weights(core, "a") == pytest.approx(after | {"inactive": 7})


@pytest.mark.parametrize(("label", "weight", "step"), [("a", 0, 0.1), ("b", 2, -0.1), ("a", 2, 0)])
def test_perceptron_adds_the_rate_times_the_strength(label, weight, step):
    core = cloud({"rule": "perceptron"})
    link(core, "a", {"1": weight, "2": weight})
    learn(core, label)
    assert weights(core, "a") == pytest.approx({"1": weight + step / 2, "2": weight + step * 2})


def test_the_sigmoid_gives_snows_own_figures():
    core = cloud({"rule": "winnow"})
    link(core, "a", {"1": 8.3553})
    link(core, "b", {"1": 1.5863})
    found = probabilities(core, {"strengths": {"1": 1}})
    assert found["a"] == pytest.approx(0.98732 / (0.98732 + 0.082134), abs=1e-5)


@pytest.mark.parametrize(("label", "weight", "rate"), [("a", 0.3, 1.35), ("b", 9, 0.8)])
def test_a_relative_winnow_lands_on_the_rate_times_the_threshold(label, weight, rate):
    core = cloud({"rule": "winnow", "threshold_relative": True})
    link(core, "a", {"1": weight, "2": 2 * weight})
    factor = rate * 4 / activation(core, "a", STRENGTHS)
    learn(core, label)
    assert weights(core, "a") == pytest.approx({"1": weight * factor, "2": 2 * weight * factor})
    assert activation(core, "a", STRENGTHS) == pytest.approx(rate * 4)


def test_a_relative_winnow_updates_as_usual_when_its_activation_is_not_positive():
    core = cloud({"rule": "winnow", "threshold_relative": True})
    link(core, "a", {"1": 1})
    learn(core, "a", {"1": -2})
    assert weights(core, "a") == pytest.approx({"1": 1.35**-2})


@pytest.mark.parametrize(("label", "weight", "rate"), [("a", 0.3, 0.1), ("b", 9, -0.1)])
@pytest.mark.parametrize("strengths", [STRENGTHS | {"unlinked": 3}, {"1": 1, "2": 1}])
def test_a_relative_perceptron_lands_on_the_rate_plus_the_threshold(label, weight, rate, strengths):
    core = cloud({"rule": "perceptron", "threshold_relative": True})
    link(core, "a", {"1": weight, "2": 2 * weight})
    learn(core, label, strengths)
    assert activation(core, "a", strengths) == pytest.approx(rate + 4)


def test_a_relative_perceptron_spreads_its_step_over_the_active_features():
    core = cloud({"rule": "perceptron", "threshold_relative": True})
    link(core, "a", {"1": 0.5, "2": 1.5})
    learn(core, "a", {"1": 1, "2": 1})
    step = (0.1 + (4 - 2)) / 2
    assert weights(core, "a") == pytest.approx({"1": 0.5 + step, "2": 1.5 + step})


def test_a_cloud_sums_its_sigmoids_by_cloud_confidence():
    core = cloud({"rule": "winnow"}, {"rule": "perceptron"})
    nodes = {("a", 0): (0.9, 2), ("a", 1): (0.3, 6), ("b", 0): (0.01, 1), ("b", 1): (0.04, 5)}
    for (label, learner), (confidence, weight) in nodes.items():
        set_node(core, Node(label, learner, confidence, 1, 1))
        link(core, label, {"1": weight}, learner)
    a = 0.75 * sigmoid(2) + 0.25 * sigmoid(6)
    b = 0.2 * sigmoid(1) + 0.8 * sigmoid(5)
    found = probabilities(core, {"strengths": {"1": 1}})
    assert list(found) == ["b", "a"]
    assert found == pytest.approx({"a": a / (a + b), "b": b / (a + b)})


def confidence_of_a_node_that_always_errs(core):
    """Beside a node that is always right, and so keeps a confidence of 1."""
    wrong, right = (node.cloud_confidence for node in list_nodes(core)[:2])
    assert wrong + right == pytest.approx(1)
    return wrong / right


@pytest.mark.parametrize(("mistakes", "roughly"), [(1, 0.98), (100, 0.25), (1_000_000, 1.03e-8)])
def test_cloud_confidence_falls_with_each_mistake(mistakes, roughly):
    core = cloud({"rule": "winnow"}, {"rule": "perceptron", "threshold": -1})
    empty, expected = example({}), 1.0
    for so_far in range(1, mistakes + 1):
        core.learn(empty, "a")
        expected /= 1 + 2 / (100 + so_far)
    assert confidence_of_a_node_that_always_errs(core) == pytest.approx(expected, rel=1e-6)
    assert expected == pytest.approx(roughly, rel=0.02)


def test_learning_in_a_test_leaves_cloud_confidences_alone():
    core = cloud({"rule": "winnow"}, {"rule": "perceptron", "threshold": -1})
    link(core, "a", {"1": 1})
    core.updates_cloud_confidences = False
    learn(core, "a", {"1": 1})
    assert weights(core, "a") == pytest.approx({"1": 1.35})
    assert confidence_of_a_node_that_always_errs(core) == 1


@pytest.mark.parametrize(("weight", "winner"), [(201, "b"), (200, "a")])
def test_ties_go_to_the_higher_activation_and_then_the_earlier_label(weight, winner):
    core = cloud({"rule": "winnow"})
    link(core, "a", {"1": 200})
    link(core, "b", {"1": weight})
    prediction = core.predict(example({"strengths": {"1": 1}}))
    assert (core.labels[prediction.best], prediction.confidence) == (winner, 0.5)
    assert prediction.top(1) == [(prediction.best, 0.5)]
