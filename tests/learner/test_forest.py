"""The forest: what it learns that no linear learner can, and what it copes with."""

import random
import struct

import pytest

from snowstream import Network
from snowstream.learner.core import Core
from snowstream.learner.inspection import explain
from snowstream.learner.state import read_sections, unwrap, write_sections
from tests.learner.support import LINEAR, example, network, probabilities, reloaded, train, trained


def generated(count, make, seed=0):
    rng = random.Random(seed)
    return [make(rng) for _ in range(count)]


def crossed(rng):
    """The label is an exclusive or of a number and a category."""
    amount, country = rng.uniform(0, 200), rng.choice(["fr", "de"])
    return {"amount": amount, "country": country}, str((amount > 120) != (country == "fr"))


def changed(rows, change):
    rng = random.Random(1)
    return [(change(fields, rng), label) for fields, label in rows]


def late_accuracy(rows, core=None):
    return sum(train(core or network(), rows)[-500:]) / 500


def forest_bytes(core):
    return sum(map(len, read_sections(unwrap(b"".join(core.dump()))[1]).get("forest", [])))


CROSSED = generated(3000, crossed)


def test_it_learns_what_no_linear_learner_can():
    assert late_accuracy(CROSSED) > 0.98
    assert late_accuracy(CROSSED, network(learners=LINEAR)) < 0.75


@pytest.mark.parametrize(
    "change",
    [
        lambda x, rng: x | {f"noise{n}": rng.random() for n in range(5)},
        lambda x, rng: x | {"user": f"u{rng.randrange(10**6)}"},
        lambda x, rng: x | {f"key{rng.randrange(10**6)}": 1},
        lambda x, rng: x | {"amount": x["amount"] * 1e12},
        lambda x, rng: x | {"amount": str(x["amount"])},
        lambda x, rng: x | {"amount": None if x["amount"] > 120 else x["amount"]},
        lambda x, rng: {"country": x["country"], "at": f"2026-03-02T{x['amount'] // 10:02.0f}:00Z"},
    ],
    ids=["clutter", "ids", "ever new keys", "huge", "as text", "missing", "an hour"],
)
def test_it_copes_with(change):
    assert late_accuracy(changed(CROSSED, change)) > 0.95


def test_new_fields_get_columns_that_junk_had_taken():
    junk = [({f"a{n}": 1, f"b{n}": 2}, str(n % 2 == 0)) for n in range(200)]
    assert late_accuracy(junk + generated(5000, crossed)) > 0.95


@pytest.mark.slow
def test_it_tells_a_thousand_labels_apart():
    def cell(rng):
        x, y = rng.randrange(40), rng.randrange(25)
        return {"x": x + 0.5, "y": y + 0.5}, str((x + 7 * y) % 40 + 40 * y)

    assert late_accuracy(generated(8000, cell), network(learners=[{"rule": "forest"}])) > 0.85


def test_it_follows_a_rule_that_turns_round():
    turned = [(fields, str(label == "False")) for fields, label in generated(2000, crossed, 5)]
    assert late_accuracy(CROSSED + turned) > 0.9


def test_a_long_streak_of_one_label_does_not_flood_it():
    core = trained(CROSSED + [row for row in generated(6000, crossed, 2) if row[1] == "True"])
    held_out = generated(500, crossed, 3)
    right = [core.labels[core.predict(example(x)).best] == label for x, label in held_out]
    assert sum(right) > 480


@pytest.mark.slow
def test_without_a_say_it_drops_its_trees():
    def told_by_text(rng):
        label = rng.choice("ab")
        told = label if rng.random() < 0.9 else rng.choice("ab")
        return {"text": f"{told} " * 20, "x": rng.random(), "y": rng.random()}, label

    rows = generated(13_000, told_by_text)
    core = trained(rows)
    assert forest_bytes(core) < 30 * len(rows)
    assert reloaded(core).digest() == core.digest()


def test_a_text_alone_gives_it_nothing_to_keep():
    rows = [({"text": x["country"]}, label) for x, label in CROSSED]
    assert forest_bytes(trained([({"text": "645"}, "True"), *rows])) == 0


@pytest.mark.slow
def test_it_goes_on_alike_after_a_restart_once_its_ring_has_turned():
    rows = generated(72_000, crossed)
    core = trained(rows[:68_000], learners=[{"rule": "forest"}])
    other = reloaded(core)
    assert late_accuracy(rows[68_000:], core) == late_accuracy(rows[68_000:], other) > 0.99
    assert core.digest() == other.digest()


def test_it_merges_and_drops_labels():
    rows = [(x, label + x["country"]) for x, label in CROSSED]
    core = trained(rows, learners=[{"rule": "forest"}])
    core.relabel({"Truefr": "True", "Truede": "True", "Falsefr": None})
    core = reloaded(core)
    assert probabilities(core, {"amount": 50, "country": "fr"})["True"] > 0.9
    assert probabilities(core, {"amount": 50, "country": "de"})["Falsede"] > 0.9
    assert late_accuracy(CROSSED, core) > 0.95


def test_explain_shows_the_conjunction():
    core = trained(changed(CROSSED, lambda x, rng: x | {"noise": rng.random(), "n": rng.random()}))
    message = example({"amount": 150, "country": "de", "noise": 0.5, "n": 0.5})
    explanation = explain(core, message, has_conjunctions=True)
    best = explanation.conjunctions[0]
    amount, country = sorted(best.tests)
    assert country == "country = de"
    assert 110 < float(amount.removeprefix("amount > ")) < 130
    assert best.share > 0.3 and best.rival_share < 0.1
    parts = {x.path: x.value for x in explanation.parts if x.status == "forest"}
    assert parts["amount"] + parts["country"] > 5 * abs(parts["noise"])


def test_a_missing_field_can_be_the_reason():
    rows = changed(CROSSED, lambda x, rng: x | {"amount": None if x["amount"] > 120 else 1})
    model = Network()
    model.learn_many(*zip(*rows, strict=True))
    reasons = model.explain({"country": "de"})["reasons"]
    assert ("amount", None) in [(x["field"], x["value"]) for x in reasons]
    explanation = explain(trained(rows), example({"country": "de"}), has_conjunctions=True)
    assert sorted(explanation.conjunctions[0].tests) == ["amount is missing", "country = de"]


def test_a_damaged_forest_is_refused_or_harmless():
    core = trained(CROSSED[:200])
    sections = read_sections(unwrap(b"".join(core.dump()))[1])
    rng, refused = random.Random(0), 0
    for _ in range(150):
        pieces = [bytearray(piece) for piece in sections["forest"]]
        piece = rng.choice(pieces[:9])
        word = struct.pack("<I", rng.choice([0, 255, 300, 2**16, 2**31, 2**32 - 1]))
        start = 4 * rng.randrange(len(piece) // 4)
        piece[start : start + 4] = word
        state = b"".join(write_sections((sections | {"forest": pieces}).items()))
        try:
            train(Core.load(core.settings, state), CROSSED[:20])
        except ValueError:
            refused += 1
    assert 20 < refused < 150
