"""When a new model counts as clearly worse, on generated outcomes."""

from random import Random

import pytest

from snowstream.checks.regression import Pair, judge


def guess(chance, actual, recall, false_alarms):
    return "fraud" if chance.random() < (recall if actual == "fraud" else false_alarms) else "good"


def payments(new, old, count=20_000, share=0.01, seed=0):
    """Each model is given by its recall and its rate of false alarms."""
    chance = Random(seed)
    truths = ["fraud" if chance.random() < share else "good" for _ in range(count)]
    return [Pair(x, guess(chance, x, *new), guess(chance, x, *old), 0.9, 0.9) for x in truths]


@pytest.mark.parametrize(
    ("new", "old", "is_worse"),
    [
        pytest.param((0, 0), (0.8, 0.008), True, id="catches nothing, at the same accuracy"),
        pytest.param((0, 0), (1, 0.03), True, id="catches nothing, at a higher accuracy"),
        pytest.param((1, 0.03), (0.05, 0), False, id="catches far more, at a lower accuracy"),
        pytest.param((1, 0.7), (0, 0), True, id="flags most payments"),
        pytest.param((0.8, 0.002), (0.5, 0.002), False, id="is better"),
    ],
)
def test_accuracy_neither_hides_nor_fakes_it_on_a_rare_label(new, old, is_worse):
    verdict = judge("v2", "main", payments(new, old))
    assert (verdict.is_worse, verdict.has_evidence) == (is_worse, True)


def test_a_lost_ranking_counts_where_neither_model_ever_predicts_the_rare_label():
    chance = Random(1)
    pairs = [
        Pair(x.actual, "good", "good", chance.uniform(0.9, 1), 0.7 if x.actual == "fraud" else 0.99)
        for x in payments((0, 0), (0, 0))
    ]
    assert judge("v2", "main", pairs).is_worse


@pytest.mark.parametrize(("count", "share"), [(120, 0.5), (3000, 0.01)])
def test_noise_is_not_taken_for_a_difference(count, share):
    alike = (0.7, share / 2)
    runs = [payments(alike, alike, count, share, seed) for seed in range(100)]
    assert sum(judge("v2", "main", pairs).is_worse for pairs in runs) <= 2


def test_what_a_replay_got_wrong_while_it_began_does_not_count():
    good = (0.9, 0.1)
    pairs = payments((0.5, 0.5), good, 1000, 0.5) + payments(good, good, 1000, 0.5, seed=1)
    assert not judge("v2", "main", pairs).is_worse
    assert judge("v2", "main", pairs[::-1]).is_worse


@pytest.mark.parametrize(("count", "share"), [(0, 0.5), (60, 0.5), (1000, 0.005)])
def test_too_few_labels_are_no_evidence(count, share):
    verdict = judge("v2", "main", payments((0, 0), (1, 0), count, share))
    assert (verdict.is_worse, verdict.has_evidence) == (False, False)
    assert "too few" in verdict.text
