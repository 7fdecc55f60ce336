from random import Random

import pytest

from snowstream.errors import UsageError
from snowstream.reports.comparison import Comparison, Outcome
from snowstream.reports.paired import paired_difference


def outcomes(numbers, is_right, label="a"):
    return [Outcome(n, label, "a" if is_right(n) else "b", 0.8, 1000 * n) for n in numbers]


def test_only_examples_that_all_scored_count():
    models = {
        "old": outcomes(range(1000), lambda n: n < 400 or n % 2),
        "new": outcomes(range(1199, 399, -1), lambda n: n % 2 or n % 4 or n >= 1000),
    }
    found = Comparison.of(models).as_json()
    assert (found["examples"], found["since"], found["until"]) == (
        600,
        "1970-01-01T00:06:40Z",
        "1970-01-01T00:16:39Z",
    )
    assert [model["accuracy"] for model in found["models"].values()] == [0.5, 0.75]
    (difference,) = found["differences"]
    assert (difference["only_model_right"], difference["only_baseline_right"]) == (150, 0)
    assert 0.2 < difference["low"] < difference["difference"] == 0.25 < difference["high"] < 0.3
    assert Comparison.of(models, last=100).since == "1970-01-01T00:15:00Z"


@pytest.mark.parametrize("other", [[], outcomes(range(5, 9), bool), outcomes(range(5), bool, "c")])
def test_models_with_nothing_in_common_are_refused(other):
    with pytest.raises(UsageError, match="no example in common"):
        Comparison.of({"old": outcomes(range(5), bool), "new": other})


def share_called_real(win, loss, run=1, comparisons=1):
    random, called = Random(0), 0
    for _ in range(500):
        draws = random.choices([1, -1, 0], [win, loss, 1 - win - loss], k=1000 // run)
        gains = [gain for gain in draws for _ in range(run)]
        found = paired_difference("new", "old", gains, comparisons)
        assert found.is_significant == (found.p_value < 0.05)
        called += found.is_significant
    return called / 500


def test_noise_is_seldom_called_real_even_in_runs_and_a_gain_mostly_is():
    assert 0.01 < share_called_real(0.05, 0.05) < 0.07
    assert share_called_real(0.001, 0.001) < 0.07
    assert share_called_real(0.05, 0.05, run=10) < 0.08
    assert share_called_real(0.05, 0.05, comparisons=5) < 0.025
    assert share_called_real(0.07, 0.03) > 0.9


def test_the_verdict_follows_the_evidence():
    assert "exactly the same" in paired_difference("new", "old", [0] * 99).verdict
    assert "may be noise" in paired_difference("new", "old", [1]).verdict
    assert "may be noise" in paired_difference("new", "old", [1, 1, 1]).verdict
    assert "new is worse than old by 50.00" in paired_difference("new", "old", [-1, 0] * 99).verdict
