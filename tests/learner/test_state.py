"""Loading a stored network: under other limits, and when it is damaged."""

import random
import zlib
from pathlib import Path

import pytest

from snowstream.errors import Rejected
from snowstream.learner.core import Core
from snowstream.learner.inspection import strongest_features
from snowstream.learner.settings import NetworkSettings
from snowstream.learner.state import read_sections, unwrap, write_sections
from snowstream.model.settings import ModelSettings
from tests.learner.collisions import TWO_FIELDS
from tests.learner.support import (
    ALL_PARTS,
    LINEAR,
    NETWORKS,
    example,
    probabilities,
    reloaded,
    stream,
    train,
    trained,
)

ROWS = stream(300, parts=ALL_PARTS)
VERSION_1_SETTINGS = NetworkSettings(learners=LINEAR)


def stored(name):
    """A state that version 1 wrote. Its folder's README says how."""
    return (Path(__file__).parent / "version1" / f"{name}.bin").read_bytes()


def sealed(body):
    return body + zlib.crc32(body).to_bytes(4, "little")


def sections_of(core):
    sections = read_sections(unwrap(b"".join(core.dump()))[1])
    return {name: list(map(bytes, pieces)) for name, pieces in sections.items()}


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
    before = trained(ROWS)
    core = reloaded(before, labels=["new", "1", "2"])
    assert core.labels == [*before.labels, "new"]
    assert probabilities(core, {"text": "t0w1 t0w2"}).keys() == {"new", "1", "2"}
    with pytest.raises(Rejected):
        core.learn(example({}), "0")


@pytest.mark.parametrize(
    "change",
    [{"bias": False}, {"vote": "snow"}, {"gate": False}, {"learners": [{"rule": "winnow"}]}],
)
def test_other_rules_are_named(change):
    wanted = ModelSettings(network=NetworkSettings(max_links=7, **change))
    assert wanted.keys_against_weights(ModelSettings()) == [f"network.{key}" for key in change]


@pytest.mark.parametrize("other", [name for name in NETWORKS if name != "no gate or bias"][1:])
def test_a_state_of_other_learners_is_refused(other):
    settings = NetworkSettings(**NETWORKS[other])
    for state in (b"".join(trained(ROWS[:30]).dump()), stored("sound")):
        with pytest.raises(ValueError, match="cannot be used"):
            Core.load(settings, state)


def test_links_of_another_width_are_refused():
    core = trained(ROWS, learners=[{"rule": "winnow"}])
    settings = NetworkSettings(learners=[{"rule": "winnow", "links": "full"}])
    with pytest.raises(ValueError, match="other learners"):
        Core.load(settings, b"".join(core.dump()))


def test_the_state_holds_no_settings():
    core = trained(ROWS, learners=[{"rule": "arow"}])
    settings = NetworkSettings(learners=[{"rule": "arow", "name": "other", "rivals": 1}])
    assert Core.load(settings, b"".join(core.dump())).digest() == core.digest()


def test_sections_are_found_by_name():
    core = trained(ROWS)
    state = b"".join(write_sections(reversed(sections_of(core).items())))
    assert Core.load(core.settings, state).digest() == core.digest()


@pytest.mark.parametrize(
    ("edit", "complaint"),
    [
        (lambda sections: sections.pop("gate"), "lacks the section 'gate'"),
        (lambda sections: sections.update(later=[b""]), "no use for its section 'later'"),
        (lambda sections: sections["labels.total"].append(b""), "'labels.total' is repeated"),
        (lambda sections: sections["links"].append(sections["links"][1]), "key is 0 or repeated"),
    ],
)
def test_version_2_is_strict(edit, complaint):
    core = trained(ROWS)
    sections = sections_of(core)
    edit(sections)
    with pytest.raises(ValueError, match=complaint):
        Core.load(core.settings, b"".join(write_sections(sections.items())))


def test_a_later_version_is_named():
    with pytest.raises(ValueError, match="has version 3"):
        Core.load(NetworkSettings(), sealed(b"snownet\3"))


def test_version_1_opens_with_the_digest_that_it_had(caplog):
    core = Core.load(VERSION_1_SETTINGS, stored("sound"))
    assert core.digest() == reloaded(core).digest() == "ff6e210ac934a845b02732fa89f84d53"
    assert not caplog.records


@pytest.mark.parametrize(
    ("name", "digest"),
    [
        ("repeated", "a82637fad44596d878bd2785c43e4898"),
        ("overwritten", "dab667a5402bfdda9eec13eb421311c2"),
    ],
)
def test_version_1_is_repaired_after_a_collision(name, digest, caplog):
    core = Core.load(VERSION_1_SETTINGS, stored(name))
    assert core.digest() == digest
    assert "was repaired" in caplog.text
    assert core.known_feature_count(example(TWO_FIELDS)) == 1
    assert sum(train(core, stream(300))[-100:]) > 70
    assert reloaded(core).digest() == core.digest()


def test_a_repeated_row_is_all_that_its_repair_loses():
    core = Core.load(VERSION_1_SETTINGS, stored("repeated"))
    sound = trained([*stream(20), (TWO_FIELDS, "0")])
    assert (core.feature_count, core.link_count) == (sound.feature_count, sound.link_count)


def test_a_number_that_version_1_overwrote_is_reset():
    core = Core.load(VERSION_1_SETTINGS, stored("sound"))
    (weight,) = sections_of(core)["learner.2.arow.vote_weight"]
    damaged = sealed(stored("sound")[:-4].replace(weight, b"\xff" * len(weight)))
    assert core.vote_weights()["arow"] > 0
    assert Core.load(core.settings, damaged).vote_weights() == core.vote_weights() | {"arow": 0}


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


@pytest.mark.parametrize("name", ["default", "clouds by label", "version 1"])
def test_damage_behind_a_right_checksum_is_refused_or_harmless(name):
    rng = random.Random(0)
    original = trained(stream(25, labels=10, parts=ALL_PARTS), **NETWORKS.get(name, {}))
    state = stored("sound") if name == "version 1" else b"".join(original.dump())
    settings = VERSION_1_SETTINGS if name == "version 1" else original.settings
    body, refusals = state[:-4], 0
    for _ in range(2000):
        damaged = mutated(body, rng)
        try:
            core = Core.load(settings, sealed(damaged))
        except ValueError:
            refusals += 1
            continue
        for fields, label in ROWS[:3]:
            assert all(0 <= share <= 1 for share in probabilities(core, fields).values())
            core.learn(example(fields), label)
        strongest_features(core, 3)
    # The migration repairs damaged rows and arrays, which are most of a state.
    assert (100 if name == "version 1" else 400) < refusals < 2000
