"""The network for tags, on generated streams."""

import math
import random

import pytest

from snowstream.errors import Rejected
from snowstream.learner.nodes import list_links
from snowstream.learner.settings import NetworkSettings
from snowstream.learner.tagger import Tagger
from tests.learner.support import ALL_PARTS, example, stream

WINNOW = {"rule": "winnow", "eligibility": 1, "initial_weight": 1, "alpha": 2, "beta": 0.5}
NETWORKS = {
    "default": {},
    "small": {"max_links": 300},
    "closed": {"labels": ["3", "2", "1", "0", "even"]},
    "textbook": {"vote": "snow", "learners": [WINNOW, {"rule": "naive_bayes"}]},
}


def tagger(**settings):
    return Tagger(NetworkSettings(**settings))


def tagged(count, seed=0, tag_count=6, truthful=1.0):
    """Each tag has its own words, and is independent of the others."""
    rng = random.Random(seed)
    rows = []
    for _ in range(count):
        topics = [k for k in range(tag_count) if rng.random() < 1.2 / tag_count]
        words = [f"t{k}w{rng.randrange(4)}" for k in topics]
        words += [f"w{rng.randrange(40)}" for _ in range(5)]
        tags = [f"tag{k}" for k in topics if rng.random() < truthful]
        rows.append(({"text": " ".join(rng.sample(words, len(words)))}, tags))
    return rows


def mixed(count):
    """With every kind of field."""
    rows = stream(count, parts=ALL_PARTS)
    return [(x, [] if y == "3" else [y, "even"] if y in "02" else [y]) for x, y in rows]


def taught(rows, network=None):
    network = network or tagger()
    for fields, tags in rows:
        network.learn(example(fields), tags)
    return network


def shares(network, fields):
    ranked = network.predict(example(fields)).top(len(network.labels))
    return {network.labels[index]: share for index, share in ranked}


def micro_f1(network, rows):
    right = total = 0
    for fields, tags in rows:
        given = {network.labels[index] for index in network.predict(example(fields)).tags()}
        right, total = right + len(given & set(tags)), total + len(given) + len(tags)
    return 2 * right / total


def test_it_discovers_tags_and_gives_any_number_of_them():
    assert tagger().predict(example({"text": "a"})).tags() == []
    network = taught(tagged(1000))
    assert sorted(network.labels) == [f"tag{k}" for k in range(6)]
    assert micro_f1(network, tagged(300, seed=1)) > 0.97
    assert network.predict(example({"text": "w1 w2 w3 w4 w5"})).tags() == []


def test_the_empty_list_teaches():
    network = taught([({"text": "hello there"}, ["a"])] * 20)
    assert shares(network, {"text": "hello there"})["a"] > 0.5
    taught([({"text": "hello there"}, [])] * 200, network)
    assert shares(network, {"text": "hello there"})["a"] < 0.5
    assert (network.labels, network.labels_learned, network.learned) == (["a"], 1, 220)


def test_probabilities_are_calibrated():
    network = taught(tagged(4000, truthful=0.7))
    pairs = [
        (share, tag in tags)
        for fields, tags in tagged(2000, seed=1, truthful=0.7)
        for tag, share in shares(network, fields).items()
    ]
    for part in ([x for x in pairs if x[0] < 0.3], [x for x in pairs if x[0] >= 0.3]):
        assert sum(share - is_true for share, is_true in part) / len(part) == pytest.approx(
            0, abs=0.04
        )


def test_numbers_and_vectors_are_learned_from():
    def rows(count, seed):
        rng = random.Random(seed)
        for _ in range(count):
            size, vector = rng.gauss(500, 30), [rng.gauss(0, 1) for _ in range(20)]
            tags = ["big"] * (size > 510) + ["up"] * (vector[0] > 0) + ["on"] * (vector[1] > 0)
            yield {"size": size, "vector": vector}, tags

    assert micro_f1(taught(rows(1500, 0)), rows(300, 1)) > 0.88


def test_links_grow_with_the_tags_that_come_and_not_with_those_that_exist():
    network = taught(tagged(2000, tag_count=400))
    assert network.link_count < network.feature_count * len(network.labels) / 10


def test_winnow_promotes_each_true_tag_and_demotes_the_others():
    network = tagger(vote="snow", bias=False, learners=[WINNOW | {"threshold": 1.5}])
    for names, tags in [("x", "ab"), ("y", "a"), ("xy", "b")]:
        network.learn(example({"strengths": dict.fromkeys(names, 1)}), list(tags))
    weights = {(x.label, x.token): x.weight for x in list_links(network.core)}
    assert weights == {("a", "x"): 1, ("a", "y"): 1, ("b", "x"): 2, ("b", "y"): 1}
    assert shares(network, {"strengths": {"x": 1}})["b"] == pytest.approx(1 / (1 + math.exp(-0.5)))


def test_sorted_labels_do_not_wreck_it():
    rows = sorted(tagged(2000), key=lambda row: row[1])
    assert micro_f1(taught(rows), tagged(300, seed=1)) > 0.9


@pytest.mark.parametrize("name", NETWORKS)
def test_only_the_lessons_show_in_the_digest(name):
    """Neither predictions, nor restarts, nor the order of an example's tags."""
    rows = mixed(300)
    rows += sorted(rows, key=lambda row: row[1])
    network = tagger(**NETWORKS[name])
    for index, (fields, tags) in enumerate(rows):
        if index % 97 == 0:
            network = Tagger.load(network.settings, b"".join(network.dump()))
        message = example(fields)
        network.explain(message)
        network.learn(message, tags[::-1])
    assert network.digest() == taught(rows, tagger(**NETWORKS[name])).digest()
    assert network.link_count <= network.settings.max_links


def test_only_candidates_compete():
    network = taught(tagged(300))
    assert list(shares(network, {"text": "t1w0 t2w0", "candidates": ["tag2", "x"]})) == ["tag2"]


@pytest.mark.parametrize(
    ("settings", "kind"), [({"max_labels": 2}, "max_labels"), ({"labels": ["a"]}, "unknown_label")]
)
def test_a_refused_list_changes_nothing(settings, kind):
    network = taught([({"text": "x y"}, ["a"])], tagger(**settings))
    before = network.digest()
    with pytest.raises(Rejected) as caught:
        network.learn(example({"text": "x y"}), ["a", "b", "c"])
    assert (caught.value.kind, network.digest(), network.labels) == (kind, before, ["a"])


def test_tags_are_renamed_merged_and_dropped():
    mapping = {"tag0": "new", "tag1": "tag2", "tag3": None}
    network = taught(tagged(1000))
    old = list(network.labels)
    indexes = network.relabel(mapping)
    assert [network.labels[k] if k >= 0 else None for k in indexes] == [
        mapping.get(tag, tag) for tag in old
    ]
    rows = [
        (fields, sorted({mapping.get(tag, tag) for tag in tags} - {None}))
        for fields, tags in tagged(600, seed=1)
    ]
    network = Tagger.load(network.settings, b"".join(network.dump()))
    assert micro_f1(network, rows[:300]) > 0.8
    assert micro_f1(taught(rows[:300], network), rows[300:]) > 0.95


def test_an_explanation_adds_up_and_names_the_word():
    network = taught(tagged(1000))
    why = network.explain(example({"text": "w1 t4w2 w3"}))
    assert (why.label, why.parts[0].token) == ("tag4", "t4w2")
    odds = sum(part.value for part in why.parts) + why.rest
    assert 1 / (1 + math.exp(-odds)) == pytest.approx(why.value, abs=1e-5)
    assert "t4" in network.strongest_features(1)["tag4"][0].token
