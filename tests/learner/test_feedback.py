"""Generated labels as they really come: sorted, grouped, one-sided, late, rare and weighted."""

import json
import math
import random
from datetime import timedelta
from pathlib import Path

import pytest

from benchmarks.feedback.payments import chargebacks, clearances, payments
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
    weights,
)

INPUTS = Path(__file__).parent / "inputs"


def read_rows(name):
    messages = map(json.loads, (INPUTS / f"{name}.jsonl").read_text().splitlines())
    return [({"text": message["text"]}, message["label"]) for message in messages]


def by_label(rows):
    return sorted(rows, key=lambda row: row[1])


def predicted(core, fields):
    return core.labels[core.predict(example(fields)).best]


def accuracy(core, rows):
    return 100 * sum(predicted(core, fields) == label for fields, label in rows) / len(rows)


def test_a_sorted_file_is_within_five_points_of_the_reference():
    held_out = read_rows("held-out")
    reference = accuracy(trained(read_rows("reference")), held_out)
    assert accuracy(trained(read_rows("sorted-by-label")), held_out) >= reference - 5


def test_a_file_of_one_sided_labels_is_no_worse_than_its_first_rows():
    held_out, rows = read_rows("held-out"), read_rows("one-sided-labels")
    before = accuracy(trained(rows[:60]), held_out)
    assert accuracy(trained([row for row in rows if row[1]]), held_out) >= before - 2


@pytest.mark.parametrize(
    ("part", "learner"), [("size", "numbers"), ("vector", "vector_arow"), ("strengths", "arow")]
)
def test_numbers_vectors_and_strengths_are_rehearsed(part, learner):
    """The learner that reads them recovers most of its lead over chance, which is a quarter."""

    def lead(rows):
        core, held_out = trained(rows), stream(2000, seed=1, parts=[part])
        seat = core.learner_names.index(learner)
        picks = [(core.predict(example(x)).learner_picks()[seat], label) for x, label in held_out]
        return sum(core.labels[pick] == label for pick, label in picks) / len(picks) - 0.25

    rows = stream(2000, parts=[part])
    assert lead(by_label(rows)) > lead(rows) / 2 > 0.05


@pytest.mark.parametrize("rounds", [1, 2])
@pytest.mark.slow
def test_sorting_costs_little_in_any_round(rounds):
    def held_out_accuracy(rows):
        core = trained(rows)
        core.is_first_round = False
        train(core, rows * (rounds - 1))
        return accuracy(core, stream(2000, seed=1))

    rows = stream(2000)
    assert held_out_accuracy(by_label(rows)) >= held_out_accuracy(rows) - 5


def learn_in_batches(rows, arrange, is_served=True):
    """Returns the accuracy, and by how many points the confidence was above it."""
    core, hits, confidence = network(), 0, 0
    for start in range(0, len(rows), 300):
        waiting = []
        for fields, label in rows[start : start + 300]:
            prediction = core.predict(example(fields))
            hits += prediction.best >= 0 and core.labels[prediction.best] == label
            confidence += prediction.confidence
            waiting.append((fields, label, prediction.guess() if is_served else None))
        for fields, label, served in arrange(waiting):
            core.learn(example(fields), label, served=served)
    return 100 * hits / len(rows), 100 * (confidence - hits) / len(rows)


@pytest.mark.parametrize("is_served", [True, False])
@pytest.mark.slow
def test_grouping_late_labels_costs_little(is_served):
    rows = stream(6000)
    grouped, _ = learn_in_batches(rows, by_label, is_served)
    assert grouped >= learn_in_batches(rows, list, is_served)[0] - 1.5


@pytest.mark.slow
def test_the_served_prediction_keeps_the_confidence_honest():
    """Each label is the last one's, mostly. That helps no prediction whose label is 300 away."""
    rng, label, rows = random.Random(0), "a", []
    for _ in range(15_000):
        label = label if rng.random() < 0.8 else rng.choice("ab")
        rows.append(({"text": f"w{rng.randrange(9)} {label if rng.random() < 0.3 else ''}"}, label))
    assert abs(learn_in_batches(rows, list)[1]) < 3
    assert learn_in_batches(rows, list, is_served=False)[1] > 6


@pytest.mark.parametrize("is_late", [True, False])
@pytest.mark.slow
def test_one_sided_labels_do_no_harm_though_they_bring_new_words(is_late):
    def rows(count, labels):
        for label in rng.choices(labels, k=count):
            words = [f"{rng.choice([label, label, *'abcd'])}{rng.randrange(300)}" for _ in range(9)]
            yield {"text": " ".join(words)}, label

    rng = random.Random(0)
    core, held_out = trained(rows(500, "abcd")), list(rows(3000, "abcd"))
    before = accuracy(core, held_out)
    for fields, label in rows(2000, "a"):
        served = core.predict(example(fields)).guess() if is_late else None
        core.learn(example(fields), label, served=served)
    assert accuracy(core, held_out) >= before - 2


def test_one_sided_labels_still_teach():
    core = trained(stream(500))
    train(core, [row for row in stream(2000, seed=1) if row[1] == "0"])
    campaign = {"text": "t1w1 prize claim now"}
    assert predicted(core, campaign) == "1"
    train(core, [(campaign, "0")] * 5)
    assert predicted(core, campaign) == "0"


def test_rehearsal_does_not_keep_a_dead_label_alive():
    def renamed(rows):
        return [(fields, "new" if label == "0" else label) for fields, label in rows]

    core = trained(stream(3000) + renamed(stream(1500, seed=1)))
    assert [predicted(core, fields) for fields, _ in stream(1000, seed=2)].count("0") <= 10


def test_rehearsed_examples_are_not_counted():
    core = trained(by_label(stream(400)))
    assert core.learned == 400
    bayes = {"learners": [{"rule": "naive_bayes"}], "gate": False}
    counted = [trained(by_label(stream(400)), vote=vote, **bayes) for vote in ("learned", "snow")]
    assert weights(counted[0], "0") == weights(counted[1], "0") != {}


def test_the_textbook_vote_keeps_no_examples():
    assert b"rehearsal" in b"".join(trained(stream(50)).dump())
    assert b"rehearsal" not in b"".join(trained(stream(50), **NETWORKS["winnow"]).dump())


@pytest.mark.parametrize("limit", [{}, {"max_links": 300}])
def test_a_network_stored_in_a_run_goes_on_as_it_would_have(limit):
    rows = by_label(stream(400, parts=ALL_PARTS))
    core = trained(rows[:250], **limit)
    restored = reloaded(core)
    for each in (core, restored):
        for number, (fields, label) in enumerate(rows[250:]):
            each.learn(example(fields), label, weight=0.4 + number % 3)
    assert restored.digest() == core.digest()


@pytest.mark.parametrize(("words", "most_bytes"), [(1, 400_000), (2000, 17 << 20)])
def test_what_is_kept_is_bounded_in_count_and_in_bytes(words, most_bytes):
    core, fields = network(), {"items": [f"w{number}" for number in range(words)]}
    message = example(fields)
    for number in range(12_000 if words == 1 else 3000):
        core.learn(message, "ab"[number % 2])
    assert most_bytes / 2 < sum(map(len, core.dump())) < most_bytes


def test_merged_labels_are_rehearsed_together_and_dropped_ones_not_at_all():
    core = trained(stream(600, parts=["text", "candidates"]))
    size = sum(map(len, core.dump()))
    core.relabel({"0": "1", "3": None})
    assert sum(map(len, core.dump())) < 0.85 * size
    core = reloaded(core)
    train(core, [row for row in stream(2000, seed=1) if row[1] == "2"])
    assert [predicted(core, {"text": f"t{k}w1 t{k}w2 w1 w2"}) for k in range(3)] == ["1", "1", "2"]


def flagged(core, good):
    return 100 * sum(predicted(core, x.fields) == "fraud" for x in good) / len(good)


def late_labels(core, made, labels):
    """Predicts each payment in its turn and learns each label in its turn, which it then yields."""
    guesses, fields, waiting = {}, {x.id: x.fields for x in made}, sorted(labels, reverse=True)
    for payment in made:
        while waiting and waiting[-1].time <= payment.time:
            label = waiting.pop()
            core.learn(example(fields[label.id]), label.label, served=guesses[label.id])
            yield label, payment
        guesses[payment.id] = core.predict(example(payment.fields)).guess()


@pytest.mark.parametrize("seed", range(20, 25))
@pytest.mark.slow
def test_a_weeks_chargebacks_do_not_make_good_payments_fraud(seed):
    core, made = network(), payments(25_000, seed, days=40)
    frauds, good = chargebacks(made, seed), [x for x in made if x.label == "ok"][-1000:]
    last_of_files = {label.time: label for label in frauds}.values()
    learned = late_labels(core, made, frauds + clearances(made, timedelta(days=1)))
    shares = [flagged(core, good) for label, _ in learned if label in last_of_files]
    assert len(shares) >= 4
    assert max(shares) <= 1


@pytest.mark.parametrize("seed", range(20, 25))
@pytest.mark.slow
def test_few_are_flagged_on_the_day_that_default_labels_begin(seed):
    core, made = network(), payments(31 * 600, seed, days=31)
    labels = chargebacks(made, seed) + clearances(made, timedelta(days=30))
    learned = late_labels(core, made, labels)
    day = [flagged(core, [x]) for label, x in learned if label.label == x.label == "ok"]
    assert len(day) > 550
    assert sum(day) / len(day) <= 1


def fraud_sum_and_core(seed, keep_one_in=1):
    """The fraud probabilities of the last half, over its frauds."""
    core, made, total = network(), payments(60_000, seed), 0
    for number, payment in enumerate(made):
        if number >= 30_000:
            total += probabilities(core, payment.fields)["fraud"]
        if payment.label == "fraud":
            core.learn(example(payment.fields), "fraud")
        elif number % keep_one_in == 0:
            core.learn(example(payment.fields), "ok", weight=keep_one_in)
    return total / sum(x.label == "fraud" for x in made[30_000:]), core


@pytest.mark.slow
def test_a_rare_label_has_its_fields_and_its_probabilities():
    ratio, core = fraud_sum_and_core(seed=20)
    assert 0.75 < ratio < 1.25
    is_open = {gate.path: gate.is_open for gate in core.field_gates()}
    assert all(is_open[path] for path in ["new_device", "cvv_ok", "ip_country", "amount", "mcc"])
    assert not is_open["card"]


@pytest.mark.slow
def test_weights_make_up_for_negatives_that_were_left_out():
    assert 0.75 < fraud_sum_and_core(seed=20, keep_one_in=20)[0] < 1.25


@pytest.mark.parametrize(("weight", "other"), [(3, 1), (1, 9), (0.25, 1), (1e6, 1e5)])
def test_probabilities_follow_the_weights(weight, other):
    core, rng, shares = network(), random.Random(0), []
    for _ in range(6000):
        fields, label = {"text": f"w{rng.randrange(5)}"}, rng.choice("ab")
        shares.append(probabilities(core, fields).get("a", 0))
        core.learn(example(fields), label, weight if label == "a" else other)
    assert sum(shares[3000:]) / 3000 == pytest.approx(weight / (weight + other), abs=0.05)


@pytest.mark.parametrize("name", NETWORKS)
def test_extreme_weights_break_nothing(name):
    core, rng = network(**NETWORKS[name]), random.Random(0)
    for fields, label in stream(400, parts=ALL_PARTS):
        core.learn(example(fields), label, rng.choice([5e-324, 1e-9, 0.5, 1, 1e6]))
        assert all(map(math.isfinite, probabilities(core, fields).values()))
    assert reloaded(core).digest() == core.digest()


@pytest.mark.parametrize("rule", ["winnow", "perceptron", "naive_bayes"])
def test_to_a_textbook_rule_a_weight_is_so_many_repeats(rule):
    learner = {"rule": rule} | ({} if rule == "naive_bayes" else {"eligibility": 1})
    weighted, repeated = (network(vote="snow", learners=[learner]) for _ in range(2))
    for number, (fields, label) in enumerate(stream(200)):
        weighted.learn(example(fields), label, 1 + number % 5)
        train(repeated, [(fields, label)] * (1 + number % 5))
    assert weights(weighted, "0") == pytest.approx(weights(repeated, "0"))


@pytest.mark.parametrize("rule", ["arow", "passive_aggressive", "multinomial_bayes"])
def test_a_heavier_example_moves_the_prediction_further(rule):
    def after(weight):
        core = trained(stream(400), vote="snow", learners=[{"rule": rule}])
        fields = {"text": "t1w1 t1w2 w1 w2"}
        core.learn(example(fields), "0", weight)
        return probabilities(core, fields)["0"]

    assert after(1e-6) < after(1) < after(30)


def test_the_vote_recovers_from_one_heavy_wrong_example():
    core = trained(stream(500))
    core.learn(example({"text": "t1w1 t1w2 w1 w2"}), "0", 1e6)
    rows = stream(4000, seed=1)
    assert sum(train(core, rows)[2000:]) > sum(train(network(), rows)[2000:]) - 60


@pytest.mark.parametrize("weight", [0, -1, 2e6, math.nan])
def test_a_weight_out_of_range_is_refused(weight):
    with pytest.raises(ValueError, match="expected a weight above 0"):
        network().learn(example({"text": "a"}), "a", weight)
