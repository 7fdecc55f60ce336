"""Strongest features, explanations, and nodes and links one by one."""

import math

import pytest

from snowstream.errors import UsageError
from snowstream.learner.inspection import explain, strongest_features
from snowstream.learner.nodes import Link, Node, list_links, list_nodes, set_link, set_node
from tests.learner.support import (
    ALL_PARTS,
    PERCEPTRON,
    WINNOW,
    example,
    network,
    probabilities,
    stream,
    trained,
)

TEXTBOOK = {
    "vote": "snow",
    "learners": [WINNOW, PERCEPTRON | {"links": "full"}, {"rule": "naive_bayes"}],
}


@pytest.mark.parametrize("settings", [{}, {"learners": [{"rule": "naive_bayes"}]}])
def test_the_strongest_features_of_a_label_are_its_topic_words(settings):
    core = trained(stream(2000, parts=["text", "noise"]), **settings)
    for label, features in strongest_features(core, 5).items():
        assert [(x.path, x.token[:2]) for x in features] == [("text", f"t{label}")] * 5
        assert features == sorted(features, key=lambda feature: -feature.strength)


@pytest.mark.parametrize(
    ("rules", "largest_rest"),
    [
        (["winnow", "perceptron", "arow", "passive_aggressive", "numeric_arow"], 1e-4),
        # What is left of these is the prior, which is small: the labels are equally common.
        (["multinomial_bayes", "naive_bayes"], 0.3),
    ],
)
def test_the_parts_of_a_prediction_sum_to_its_log_odds(rules, largest_rest):
    core = trained(stream(500, parts=ALL_PARTS), learners=[{"rule": rule} for rule in rules])
    for fields, _ in stream(30, seed=1, parts=set(ALL_PARTS) - {"candidates"}):
        found, told = probabilities(core, fields), explain(core, example(fields))
        assert [told.label, told.rival] == list(found)[:2]
        log_odds = math.log(found[told.label] / found[told.rival])
        assert abs(told.rest - told.offset) < largest_rest
        assert sum(x.value for x in told.parts) + told.rest == pytest.approx(log_odds, abs=1e-4)


def test_an_explanation_says_what_is_new_closed_and_decisive():
    core = trained(stream(2000, parts=["text", "noise"]))
    before = core.digest()
    told = explain(core, example({"text": "t2w3 w1 unheard", "noise": "n1"}))
    assert (told.label, told.parts[0].token) == ("2", "t2w3")
    idle = {(part.token, part.status) for part in told.parts if part.value == 0}
    assert {("unheard", "new"), ("n1", "closed")} <= idle
    assert core.digest() == before


def test_there_is_nothing_to_explain_without_labels():
    assert explain(network(), example({"text": "a"})) is None


def test_nodes_and_links_rebuild_a_network():
    rows = stream(300, parts=["text", "strengths"])
    original, copy = trained(rows, **TEXTBOOK), network(**TEXTBOOK)
    for node in list_nodes(original):
        set_node(copy, node)
    for link in list_links(original):
        set_link(copy, link)
    assert sorted(list_links(copy)) == sorted(list_links(original))
    assert copy.cloud_confidences() == pytest.approx(original.cloud_confidences())
    for fields, _ in rows[:30]:
        assert probabilities(copy, fields) == pytest.approx(probabilities(original, fields))


def test_a_rule_that_snow_lacks_cannot_be_listed():
    with pytest.raises(UsageError, match="arow"):
        list_links(network())


@pytest.mark.parametrize(
    ("setter", "value"),
    [
        (set_node, Node("a", 3, 1, 1, 1)),
        (set_node, Node("a", 0, math.nan, 1, 1)),
        (set_node, Node("a", 0, 1, -1, 1)),
        (set_link, Link("a", -1, "text", "x", 1, 1, 1)),
        (set_link, Link("a", 0, "text", "x", 2**32, 1, 1)),
        (set_link, Link("a", 0, "text", "x", 1, 1, math.inf)),
        (set_link, Link("a", 0, "text", "x" * 600, 1, 1, 1)),
    ],
)
def test_values_out_of_range_are_refused(setter, value):
    with pytest.raises(ValueError):
        setter(network(**TEXTBOOK), value)
