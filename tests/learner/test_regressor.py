"""The network for a number, on generated streams."""

import math
import random
from statistics import fmean

import pytest

from snowstream.learner.regressor import Regressor
from snowstream.learner.settings import NetworkSettings
from snowstream.messages.reader import MessageReader
from snowstream.messages.settings import InputSettings
from tests.learner.support import ALL_PARTS, example, stream

DESCENT = {"rule": "gradient_descent", "learning_rate": 0.05, "initial_weight": 0.1}
EXPONENTIATED = {"rule": "exponentiated_gradient", "learning_rate": 0.02, "initial_weight": 0.7}
NETWORKS = {
    "default": {},
    "small": {"max_links": 30},
    "textbook": {"learners": [DESCENT, EXPONENTIATED]},
}
# No learner can beat the mean absolute value of the standard normal noise.
NOISE = 0.8


def regressor(**settings):
    return Regressor(NetworkSettings(**settings))


def generated(count, seed=0, noise=1):
    rng = random.Random(seed)
    rows = []
    for _ in range(count):
        x = {"a": rng.gauss(0, 1), "b": rng.uniform(1e6, 2e6), "kind": rng.choice("pqr")}
        signal = 3 * x["a"] + 4e-6 * x["b"] + {"p": 0, "q": 5, "r": -2}[x["kind"]]
        rows.append((x, signal + rng.gauss(0, noise)))
    return rows


def errors(network, rows, *, learns=True):
    found = []
    for fields, label in rows:
        message = example(fields)
        found.append(abs(network.predict(message).value - label))
        if learns:
            network.learn(message, label)
    return found


def weighted(count):
    rng = random.Random(0)
    for _ in range(count):
        strengths = {name: rng.uniform(-1, 1) for name in rng.sample("abcde", 3)}
        yield strengths, 1.5 * strengths.get("a", 0) - strengths.get("b", 0) + 0.2


def test_gradient_descent_follows_its_formula():
    network, weights = regressor(learners=[DESCENT]), dict.fromkeys([*"abcde", "bias"], 0.1)
    for strengths, label in weighted(400):
        active, message = strengths | {"bias": 1}, example({"strengths": strengths})
        activation = sum(weights[name] * s for name, s in active.items())
        if network.learned:
            assert network.predict(message).value == pytest.approx(activation, abs=1e-5)
        network.learn(message, label)
        for name, s in active.items():
            weights[name] += 0.05 * (label - activation) * s
    assert weights["a"] == pytest.approx(1.5, abs=0.1)


def test_exponentiated_gradient_follows_its_formula():
    network = regressor(learners=[EXPONENTIATED])
    weights = {(name, sign): 0.7 for name in [*"abcde", "bias"] for sign in (1, -1)}
    for strengths, label in weighted(600):
        message = example({"strengths": strengths})
        active = {
            (x, sign): sign * s for x, s in (strengths | {"bias": 1}).items() for sign in (1, -1)
        }
        activation = sum(weights[key] * s for key, s in active.items())
        if network.learned:
            assert network.predict(message).value == pytest.approx(activation, abs=1e-4)
        network.learn(message, label)
        moved = {
            x: weights[x] * math.exp(0.04 * (label - activation) * s) for x, s in active.items()
        }
        total = sum(moved.values()) / sum(weights[key] for key in active)
        weights |= {key: weight / total for key, weight in moved.items()}
    assert weights["b", 1] - weights["b", -1] == pytest.approx(-1, abs=0.15)


@pytest.mark.parametrize(
    ("tasks", "learners"),
    [
        ({"class"}, [DESCENT]),
        ({"number", "tags"}, [DESCENT]),
        ({"number"}, [{"rule": "arow"}]),
        ({"tags"}, [{"rule": "winnow", "policy": "multiclass"}]),
    ],
)
def test_learners_that_do_not_suit_the_task_are_refused(tasks, learners):
    with pytest.raises(ValueError, match=r"; (set|add|use) "):
        NetworkSettings(learners=learners).check_tasks(tasks)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-9, 0), (1, 1.7e9), (1e25, -1e27)])
def test_the_label_needs_no_scaling(scale, offset):
    rows = [(x, y * scale + offset) for x, y in generated(1000)]
    assert fmean(errors(regressor(), rows)[500:]) < 1.15 * NOISE * scale


def test_it_learns_products_and_vectors():
    rng = random.Random(0)
    rows = [{"a": rng.gauss(0, 1), "b": rng.gauss(0, 1)} for _ in range(1500)]
    assert fmean(errors(regressor(), [(x, x["a"] * x["b"]) for x in rows])[1000:]) < 0.15
    rows = [{"v": [rng.gauss(0, 1) for _ in range(30)]} for _ in range(1000)]
    assert fmean(errors(regressor(), [(x, x["v"][0] - x["v"][7]) for x in rows])[500:]) < 0.3


@pytest.mark.parametrize("change", [lambda y: -y, lambda y: y + 1000], ids=["flip", "shift"])
def test_it_follows_a_drift(change):
    rows = generated(1500) + [(x, change(y)) for x, y in generated(800, seed=1)]
    assert fmean(errors(regressor(), rows)[-400:]) < 1.25 * NOISE


@pytest.mark.parametrize("places", [[0], [2], [7], [600], range(50, 1000, 100)])
def test_it_survives_wild_labels(places):
    rows = [(x, 1e15 if i in places else y) for i, (x, y) in enumerate(generated(1000))]
    found = errors(regressor(), rows)
    assert fmean(found[i] for i in range(601, 1000) if i not in places) < 1.5 * NOISE


def test_a_rare_flag_can_earn_a_huge_weight():
    rows = [({"plan": "big"}, 1000) if i % 100 == 50 else ({"plan": "no"}, 0) for i in range(3000)]
    assert errors(regressor(), rows)[2950] < 100


def test_a_running_total_is_followed():
    rows = [(x, i) for i, (x, _) in enumerate(generated(600))]
    assert fmean(errors(regressor(), rows)[-100:]) < 5


@pytest.mark.parametrize("delay", [0, 300])
def test_the_interval_holds_nine_in_ten_and_widens_with_the_noise(delay):
    rng, network, waiting = random.Random(0), regressor(), []
    held, widths = {0: [], 1: []}, {0: [], 1: []}
    for _ in range(5000):
        fields = {"size": rng.uniform(0, 4)}
        label = math.exp(fields["size"] + rng.gauss(0, 0.4))
        prediction = network.predict(example(fields))
        if network.learned > 500:
            held[fields["size"] > 2].append(prediction.low <= label <= prediction.high)
            widths[fields["size"] > 2].append(prediction.high - prediction.low)
        waiting.append((fields, label, prediction.guess() if delay else None))
        if len(waiting) > delay:
            fields, label, served = waiting.pop(0)
            network.learn(example(fields), label, 1, served)
    assert 0.88 < fmean(held[0] + held[1]) < 0.92
    assert all(0.83 < fmean(half) < 0.97 for half in held.values())
    assert fmean(widths[1]) > 3 * fmean(widths[0])


@pytest.mark.parametrize(("count", "bound"), [(150, 2.5), (2000, 1.5)])
def test_a_sorted_file_does_not_wreck_it(count, bound):
    network = regressor()
    errors(network, sorted(generated(count), key=lambda row: row[1]))
    assert fmean(errors(network, generated(300, seed=1), learns=False)) < bound * NOISE


def test_late_labels_sorted_in_batches_do_not_wreck_it():
    network = regressor()
    for seed in range(6):
        batch = [(y, x, network.predict(example(x)).guess()) for x, y in generated(300, seed)]
        for label, fields, served in sorted(batch, key=lambda row: row[0]):
            network.learn(example(fields), label, 1, served)
    assert fmean(errors(network, generated(300, seed=9), learns=False)) < 1.4 * NOISE


def test_a_heavy_example_counts_for_more():
    values = []
    for weight in (1, 5):
        network = regressor()
        for index in range(600):
            label = random.Random(index).choice([0, 10])
            network.learn(example({"text": "the same"}), label, weight if label else 1)
        values.append(network.predict(example({"text": "the same"})).value)
    assert values[1] > values[0] + 1


@pytest.mark.parametrize("name", NETWORKS)
def test_only_the_lessons_show_in_the_digest(name):
    rows = [(x, int(y) + x["size"] / 50 - 2.5) for x, y in stream(250, parts=ALL_PARTS)]
    rows = [(x, abs(y)) for x, y in rows] + sorted(rows, key=lambda row: row[1]) + rows
    network, plain = regressor(**NETWORKS[name]), regressor(**NETWORKS[name])
    for index, (fields, label) in enumerate(rows):
        if index % 97 == 0:
            network = Regressor.load(network.settings, b"".join(network.dump()))
        message = example(fields)
        network.explain(message)
        network.learn(message, label)
        plain.learn(message, label)
    assert network.digest() == plain.digest()
    assert network.link_count <= network.settings.max_links


@pytest.mark.parametrize("name", NETWORKS)
@pytest.mark.parametrize("seed", range(4))
def test_extreme_input_leaves_it_finite_and_loadable(name, seed):
    rng, network = random.Random(seed), regressor(**NETWORKS[name])

    def extreme(exponent):
        sign = rng.choice([1, 0] if seed % 2 else [1, 0, -1])
        return sign * 10.0 ** rng.choice([-exponent, 0, exponent, rng.uniform(-30, 6)])

    for _ in range(500):
        fields = {"a": extreme(300), "b": extreme(30), "strengths": {"s": extreme(6)}}
        network.learn(example(fields), extreme(30), rng.choice([1e-30, 1, 1e6]))
        prediction = network.predict(example(fields))
        assert -1e38 < prediction.low <= prediction.value <= prediction.high < 1e38
    assert Regressor.load(network.settings, b"".join(network.dump())).digest() == network.digest()


@pytest.mark.parametrize("label", [math.nan, math.inf, 1e31])
def test_a_label_out_of_range_is_refused(label):
    network = regressor()
    with pytest.raises(ValueError, match="expected a label within"):
        network.learn(example({"a": 1}), label)
    assert network.digest() == regressor().digest()
    assert math.isnan(network.predict(example({"a": 1})).value)


@pytest.mark.parametrize("offset", [0, 100])
def test_an_explanation_gives_each_field_about_its_effect(offset):
    network = regressor()
    errors(network, [(x, y + offset) for x, y in generated(1500, noise=0.3)])
    why = network.explain(example({"a": -2, "b": 1.5e6, "kind": "q"}))
    by_field = {
        x: sum(part.value for part in why.parts if part.path == x) for x in ("a", "b", "kind")
    }
    assert by_field == pytest.approx({"a": -6, "b": 0, "kind": 4}, abs=1.2)
    assert sum(part.value for part in why.parts) + why.rest == pytest.approx(why.value)
    assert network.strongest_features(1)["higher"][0].path == "kind"


def test_an_empty_example_teaches_the_same_whatever_its_reader_read_before():
    digests = set()
    for earlier in ({}, {"a": 1}):
        network, reader = regressor(), MessageReader(InputSettings())
        errors(network, generated(50))
        network.predict(example({"a": 1, "kind": "p"}))
        reader.read_fields(earlier)
        network.learn(reader.read_fields({}), 3)
        digests.add(network.digest())
    assert len(digests) == 1


def test_none_is_refused_where_features_are_counted():
    with pytest.raises(TypeError):
        regressor().known_feature_count(None)
