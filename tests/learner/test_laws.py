"""What holds for every rule and vote."""

import math
import random

import pytest

from snowstream.learner.core import Core
from tests.learner.support import (
    ALL_PARTS,
    NETWORKS,
    example,
    network,
    probabilities,
    reloaded,
    stream,
    train,
    trained,
)

ROWS = stream(400, parts=ALL_PARTS)


@pytest.fixture(params=NETWORKS)
def settings(request):
    return NETWORKS[request.param]


def test_predicting_changes_nothing(settings):
    core = trained(ROWS, **settings)
    before = list(core.dump())
    for fields, _ in stream(100, seed=1, labels=9, parts=ALL_PARTS):
        core.predict(example(fields | {"new": "field", "other": [0.5] * 30}))
    assert list(core.dump()) == before


def test_learning_is_the_same_whatever_was_predicted_before(settings):
    unprompted, distracted = network(**settings), network(**settings)
    for fields, label in ROWS:
        unprompted.learn(example(fields), label)
        distracted.predict(example({"text": "w1 w2", "candidates": ["0"]}))
        distracted.learn(example(fields), label)
    assert unprompted.digest() == distracted.digest() == trained(ROWS, **settings).digest()


def test_learning_one_example_twice_does_not_reuse_stale_scores(settings):
    once_read, twice_read = trained(ROWS, **settings), trained(ROWS, **settings)
    message = example(ROWS[0][0])
    once_read.predict(message)
    once_read.learn(message, "1")
    once_read.learn(message, "1")
    train(twice_read, [(ROWS[0][0], "1")] * 2)
    assert once_read.digest() == twice_read.digest()


def test_learning_leaves_the_prediction_as_it_was(settings):
    core = trained(ROWS, **settings)
    message = example({"text": "t1w1 w2"})
    prediction = core.predict(message)
    before = prediction.top(9), prediction.learner_picks()
    core.learn(message, "a new label")
    assert (prediction.top(9), prediction.learner_picks()) == before


def test_the_order_of_keys_never_matters(settings):
    def turned(value):
        return {k: turned(value[k]) for k in reversed(value)} if isinstance(value, dict) else value

    turned_rows = [(turned(fields), label) for fields, label in ROWS]
    assert trained(turned_rows, **settings).digest() == trained(ROWS, **settings).digest()


@pytest.mark.parametrize("max_links", [150, 10_000])
def test_a_restart_at_any_point_changes_nothing(settings, max_links):
    steady = network(max_links=max_links, **settings)
    restarted = reloaded(steady)
    for start in range(0, len(ROWS), 23):
        assert train(restarted, ROWS[start : start + 23]) == train(steady, ROWS[start : start + 23])
        restarted = reloaded(restarted)
        assert restarted.digest() == steady.digest()


def test_every_example_moves_the_digest(settings):
    fields, label = ROWS[-1]
    endings = [[], [(fields, label)], [(fields, "other")], [(fields | {"text": "other"}, label)]]
    assert len({trained(ROWS + ending, **settings).digest() for ending in endings}) == 4


def test_probabilities_are_ranked_and_sum_to_one(settings):
    core = trained(ROWS, **settings)
    for fields, _ in stream(50, seed=2):
        prediction = core.predict(example(fields))
        ranked = prediction.top(100)
        shares = [probability for _, probability in ranked]
        assert ranked[0] == (prediction.best, prediction.confidence)
        assert shares == sorted(shares, reverse=True)
        assert sum(shares) == pytest.approx(1, abs=1e-12)
        assert prediction.top(2) == ranked[:2]


def test_nothing_is_predicted_before_a_label_is_known(settings):
    core = network(**settings)
    prediction = core.predict(example(ROWS[0][0]))
    assert (prediction.best, prediction.confidence, prediction.top(3)) == (-1, 0, [])
    assert prediction.learner_picks() == [-1] * len(core.learner_names)


def test_extreme_numbers_leave_everything_finite(settings):
    rng = random.Random(0)
    strengths = [0, -0.0, 5e-324, 1e-30, 1e-12, -2e-12, 1e-6, 1, 1e9, -1e9]
    numbers = [*strengths, 1e308, -1.7e308, math.nan, math.inf]
    core = network(**settings)
    for _ in range(3000):
        fields = {
            "strengths": {str(rng.randrange(5)): rng.choice(strengths) for _ in range(2)},
            "size": rng.choice(numbers),
            "vector": [rng.choice(strengths) for _ in range(15)] + [rng.choice([0.5, 1e-300])],
        }
        fields = dict(rng.sample(sorted(fields.items()), rng.randrange(4)))
        found = probabilities(core, fields)
        assert not found or sum(found.values()) == pytest.approx(1)
        core.learn(example(fields), str(rng.randrange(3)))
    # Loading checks that every number is within its range.
    assert Core.load(core.settings, b"".join(core.dump())).digest() == core.digest()


def test_it_learns(settings):
    core = network(**settings)
    rows = [({"text": f"{label} {label}x {label}y filler"}, label) for label in "0123" * 150]
    assert all(train(core, rows)[-40:])
