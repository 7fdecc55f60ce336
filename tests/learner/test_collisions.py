"""Two fields or features with one key never reach a table."""

import pytest

from snowstream.learner.hashing import STRENGTHS_KEY, feature_key, field_key
from tests.learner import collisions
from tests.learner.support import NETWORKS, example, reloaded, stream, train, trained

BIAS_KEY = 0xB1A5B1A500000000

# Each with the number of features that is left.
MESSAGES = {
    "two fields": (collisions.TWO_FIELDS, 1),
    "a token and the bias": ({"a": [collisions.BIAS_TOKEN, "kept"]}, 1),
    "a strength and the bias": ({"strengths": {collisions.BIAS_STRENGTH: 2, "kept": 3}}, 1),
    "a number and the bias": ({collisions.BIAS_PATH: 3.5, "kept": 1}, 4),
    "a field and the strengths": ({collisions.STRENGTHS_PATH: ["q"], "strengths": {"=q": 2}}, 1),
    "two paths": (dict.fromkeys(collisions.PATHS, [0.5] * 16), 0),
    "two strengths": ({"strengths": dict(zip(collisions.NAMES, (1, 2), strict=True))}, 1),
}


def backwards(fields):
    return {k: backwards(v) if isinstance(v, dict) else v for k, v in reversed(fields.items())}


def test_the_keys_do_collide():
    assert len({feature_key(k, "=" + v[0]) for k, v in collisions.TWO_FIELDS.items()}) == 1
    assert feature_key("a", "=" + collisions.BIAS_TOKEN) == BIAS_KEY
    assert feature_key("$strengths", collisions.BIAS_STRENGTH) == BIAS_KEY
    assert field_key(collisions.BIAS_PATH) == BIAS_KEY
    assert field_key(collisions.STRENGTHS_PATH) == STRENGTHS_KEY
    assert field_key(collisions.PATHS[0]) == field_key(collisions.PATHS[1])
    assert feature_key("$strengths", collisions.NAMES[0]) == feature_key(
        "$strengths", collisions.NAMES[1]
    )


@pytest.mark.parametrize("name", MESSAGES)
def test_keys_are_distinct_whatever_their_order(name):
    fields, count = MESSAGES[name]
    contents, names = example(fields).contents(), example(fields).feature_names()
    keys = [key for field in contents for key in field["keys"]]
    assert len(keys) == len(set(keys) - {BIAS_KEY}) == count
    assert example(backwards(fields)).contents() == contents
    assert example(backwards(fields)).feature_names() == names


def test_a_strength_stays_with_its_name():
    strengths = {f"s{n}": n for n in range(40)}
    message = example({"strengths": strengths | {collisions.BIAS_STRENGTH: 99}})
    (field,), (names,) = message.contents(), message.feature_names().values()
    assert dict(zip(names, field["strengths"], strict=True)) == strengths


@pytest.mark.parametrize("network", ["default", "policies"])
@pytest.mark.parametrize("name", MESSAGES)
def test_a_network_that_learned_a_collision_loads(name, network):
    core = trained(stream(20), **NETWORKS[network])
    train(core, [(MESSAGES[name][0] | fields, label) for fields, label in stream(60, labels=12)])
    assert reloaded(core).digest() == core.digest()
