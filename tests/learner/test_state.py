"""Loading a stored network: under other limits, and when it is damaged."""

import random
import zlib

import pytest

from snowstream.errors import Rejected
from snowstream.learner.core import Core
from snowstream.learner.inspection import strongest_features
from snowstream.learner.settings import NetworkSettings
from snowstream.model.settings import ModelSettings
from tests.learner.support import (
    ALL_PARTS,
    NETWORKS,
    example,
    probabilities,
    reloaded,
    stream,
    train,
    trained,
)

ROWS = stream(300, parts=ALL_PARTS)


def test_wider_limits_keep_the_digest():
    core = trained(ROWS, max_links=5000, labels=list("0123"))
    assert reloaded(core, max_links=9000, max_labels=7, labels=[]).digest() == core.digest()


def test_a_lower_max_links_forgets_at_once():
    assert 80 <= reloaded(trained(ROWS), max_links=100).link_count <= 100


def test_a_lower_max_labels_keeps_the_known_labels_only():
    core = reloaded(trained(ROWS), max_labels=2)
    assert sum(train(core, ROWS)) > 250
    with pytest.raises(Rejected):
        core.check_label("new")


def test_a_new_closed_list_adds_labels_and_retires_others():
    stored = trained(ROWS)
    core = reloaded(stored, labels=["new", "1", "2"])
    assert core.labels == [*stored.labels, "new"]
    assert probabilities(core, {"text": "t0w1 t0w2"}).keys() == {"new", "1", "2"}
    with pytest.raises(Rejected):
        core.learn(example({}), "0")


@pytest.mark.parametrize(
    "change",
    [{"bias": False}, {"vote": "snow"}, {"gate": False}, {"learners": [{"rule": "winnow"}]}],
)
def test_other_rules_are_named_and_refused(change):
    core, wanted = trained(ROWS), NetworkSettings(max_links=7, **change)
    against = ModelSettings(network=wanted).keys_against_weights(ModelSettings())
    assert against == [f"network.{key}" for key in change]
    with pytest.raises(ValueError, match="learned with other"):
        Core.load(wanted, b"".join(core.dump()))


def test_a_large_table_is_dumped_in_small_pieces():
    rows = [({"tags": [f"{n}-{i}" for i in range(1000)]}, str(n % 3)) for n in range(60)]
    core = trained(rows)
    sizes = list(map(len, core.dump()))
    assert max(sizes) < 1_100_000 < sum(sizes) / 3
    assert reloaded(core).digest() == core.digest()


def test_any_cut_or_flipped_bit_is_refused():
    core = trained(ROWS[:3])
    state = b"".join(core.dump())
    for position in range(0, len(state), 3):
        flipped = bytearray(state)
        flipped[position] ^= 1 << position % 8
        for damaged in (state[:position], flipped):
            with pytest.raises(ValueError, match="cannot be used"):
                Core.load(core.settings, memoryview(damaged))


def mutated(body, rng):
    position = rng.randrange(len(body))
    patch = rng.choice([b"\0", b"\xff", b"\x7f", b"9", rng.randbytes(1)]) * rng.choice([1, 2, 4, 8])
    return body[:position] + patch + body[position + rng.choice([len(patch)] * 8 + [0, 30]) :]


@pytest.mark.parametrize("name", ["default", "clouds by label"])
def test_damage_behind_a_right_checksum_is_refused_or_harmless(name):
    rng = random.Random(0)
    original = trained(stream(25, labels=10, parts=ALL_PARTS), **NETWORKS[name])
    body, refusals = b"".join(original.dump())[:-4], 0
    for _ in range(2000):
        damaged = mutated(body, rng)
        try:
            core = Core.load(original.settings, damaged + zlib.crc32(damaged).to_bytes(4, "little"))
        except ValueError:
            refusals += 1
            continue
        for fields, label in ROWS[:3]:
            assert all(0 <= share <= 1 for share in probabilities(core, fields).values())
            core.learn(example(fields), label)
        strongest_features(core, 3)
    assert 400 < refusals < 2000
