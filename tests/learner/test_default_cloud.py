"""What the default cloud does untuned, on generated streams."""

import random
from operator import mul
from statistics import mean

import pytest

from tests.learner.support import ALL_PARTS, example, network, stream, train, trained, weights


def accuracy(rows, **settings):
    return mean(train(network(**settings), rows))


def cluttered(rows):
    rng = random.Random(0)
    return [
        (
            fields
            | {f"id{n}": f"{rng.getrandbits(64):x}" for n in range(10)}
            | {f"kind{n}": f"k{rng.randrange(3**n)}" for n in range(10)}
            | {f"size{n}": rng.lognormvariate(n, 1) for n in range(10)},
            label,
        )
        for fields, label in rows
    ]


def test_the_arithmetic_is_the_same_on_every_machine():
    """If this changes on purpose, so must the version of the fold."""
    rng = random.Random(0)
    rows = []
    for _ in range(3000):
        label = rng.randrange(12)
        fields = {
            "tags": [f"t{label + rng.randrange(3)}", f"u{rng.randrange(2000)}", "common"],
            "strengths": {str(rng.randrange(9)): rng.random() * 2},
            "size": label + rng.random() * 5,
            "vector": [rng.random() + (n == label) for n in range(20)],
        }
        rows.append((fields, str(label)))
    assert trained(rows, max_links=3000).digest() == "1d87615feb3c697f4e01945067156b63"


def test_a_strength_without_a_link_changes_no_other_weight():
    plain = stream(500)
    marked = [({"strengths": {str(n): 0.5}} | row, label) for n, (row, label) in enumerate(plain)]
    winnow = {"rule": "winnow", "eligibility": 2}
    cores = [trained(rows, learners=[winnow], gate=False) for rows in (plain, marked)]
    assert weights(cores[0], "0") == weights(cores[1], "0") != {}


@pytest.mark.slow
def test_the_gate_keeps_clutter_out():
    rows = stream(8000, labels=10)
    core = network()
    noisy = cluttered(rows)
    gated = mean(train(core, noisy))
    assert gated > accuracy(rows) - 0.01
    assert gated > accuracy(noisy, gate=False) + 0.02
    assert [gate.path for gate in core.field_gates() if gate.is_open] == ["text"]


@pytest.mark.slow
def test_a_field_that_starts_to_matter_is_taken_up():
    rng = random.Random(0)
    before = [(x | {"flag": f"f{rng.randrange(4)}"}, y) for x, y in stream(5000)]
    after = [(x | {"flag": f"f{y}"}, y) for x, y in stream(2500, seed=1)]
    core = trained(before)
    assert not core.field_gates()[0].is_open
    assert mean(train(core, after)[-500:]) > 0.99
    assert core.field_gates()[0].is_open


@pytest.mark.slow
def test_words_as_fields_of_their_own_get_through_the_gate():
    rng = random.Random(0)
    rows = []
    for _ in range(4000):
        label = rng.randrange(4)
        words = [f"t{label}w{rng.randrange(300)}", "often" + str(rng.choice([label, 0, 1, 2, 3]))]
        rows.append((dict.fromkeys(words, True), str(label)))
    assert accuracy(rows) > accuracy(rows, gate=False) - 0.01 > 0.7


def test_a_vector_of_noise_costs_next_to_nothing():
    rng = random.Random(0)
    rows = stream(3000)
    noisy = [(x | {"vector": [rng.gauss(0, 1) for _ in range(64)]}, y) for x, y in rows]
    assert accuracy(noisy) > accuracy(rows) - 0.01


def test_a_telling_vector_helps():
    assert accuracy(stream(2000, parts=["text", "vector"])) > accuracy(stream(2000)) + 0.04


@pytest.mark.parametrize("first", [1000.0, 1e308])
def test_smooth_columns_are_learned_even_after_an_outlier(first):
    rng = random.Random(0)
    rows = [({"x": first, "y": -first}, "True")]
    for _ in range(600):
        x, y = rng.gauss(1000, 1), rng.gauss(1000, 1)
        rows.append(({"x": x, "y": y}, str(x > y)))
    assert mean(train(network(), rows)[300:]) > 0.93


def test_it_follows_labels_that_swap():
    rows = stream(4000, labels=2)
    core = network()
    before = mean(train(core, rows[:3000])[-500:])
    swapped = [(fields, str(1 - int(label))) for fields, label in rows[3000:]]
    assert mean(train(core, swapped)[-500:]) > before - 0.05


@pytest.mark.slow
def test_it_follows_a_rule_on_numbers_that_changes():
    rng, core = random.Random(0), network()
    for _ in range(2):
        slopes = [rng.gauss(0, 1) for _ in range(10)]
        points = [[rng.gauss(0, 1) for _ in slopes] for _ in range(4000)]
        hits = train(core, [({"x": x}, str(sum(map(mul, slopes, x)) > 0)) for x in points])
    assert mean(hits[1000:2000]) > 0.94


@pytest.mark.parametrize(("wrong_labels", "largest_error"), [(0, 0.02), (0.2, 0.04)])
@pytest.mark.slow
def test_confidence_means_what_it_says(wrong_labels, largest_error):
    rng, core, excess = random.Random(1), network(), [0.0] * 11
    rows = [
        (fields, str(rng.randrange(8)) if rng.random() < wrong_labels else label)
        for fields, label in stream(10_000, labels=8)
    ]
    for fields, label in rows:
        message = example(fields)
        prediction = core.predict(message)
        is_right = prediction.best == core.learn(message, label)
        excess[int(10 * prediction.confidence)] += prediction.confidence - is_right
    assert sum(map(abs, excess)) / len(rows) < largest_error


def test_each_learner_makes_its_own_pick_where_it_has_something_to_see():
    core = trained(stream(2000, parts=ALL_PARTS))
    zero, three = core.labels.index("0"), core.labels.index("3")
    words = {"text": "t0w1 t0w2 t0w3 and some words unheard of"}  # Too long for a category.
    assert core.predict(example(words)).learner_picks() == [zero] * 5 + [-1] * 5
    dense = {"size": 108, "vector": [0.5 * (n % 4 == 3) for n in range(20)]}
    picks = core.predict(example(words | dense)).learner_picks()
    assert [picks[5], *picks[8:]] == [three] * 3
    assert min(picks[6:8]) >= 0
