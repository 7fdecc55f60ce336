"""Renaming, merging and dropping labels, and making room for new ones."""

from pathlib import Path

import pytest

from snowstream.errors import Rejected, UsageError
from snowstream.learner.core import Core
from snowstream.learner.nodes import Link, Node, list_links, list_nodes, set_link, set_node
from snowstream.learner.settings import NetworkSettings
from tests.learner.support import (
    ALL_PARTS,
    LINEAR,
    NETWORKS,
    WINNOW,
    example,
    network,
    probabilities,
    reloaded,
    stream,
    train,
    trained,
)

ROWS = stream(400, parts=ALL_PARTS)
WIDE = stream(900, labels=21, parts=ALL_PARTS)  # Enough labels for dense rows.
UNLISTED = [name for name in NETWORKS if name != "clouds by label"]
BAYES = {"vote": "snow", "learners": [{"rule": "naive_bayes"}]}


def mapped(rows, mapping):
    return [(fields, new) for fields, label in rows if (new := mapping.get(label, label))]


def accuracy(core, rows):
    hits = [core.labels[core.predict(example(fields)).best] == label for fields, label in rows]
    return sum(hits) / len(hits)


def junk(start, count):
    return [({"text": f"w1 j{n}"}, f"junk{n}") for n in range(start, start + count)]


@pytest.mark.parametrize("name", UNLISTED)
def test_a_rename_is_as_if_the_names_had_always_been_so(name):
    rows, mapping = stream(200, parts=("text", "vector", "size")), {"0": "1", "1": "0", "2": "x"}
    core = trained(rows, **NETWORKS[name])
    labels = core.labels
    assert core.relabel(mapping | {"unknown": "3"}) == [0, 1, 2, 3]
    assert core.labels is labels
    assert core.digest() == trained(mapped(rows, mapping), **NETWORKS[name]).digest()


def test_survivors_keep_their_order():
    core = trained([({"text": label}, label) for label in "abcdef"])
    assert core.relabel({"a": "d", "b": None, "e": "x", "f": "x"}) == [1, -1, 0, 1, 2, 2]
    assert core.labels == ["c", "d", "x"]


@pytest.mark.parametrize("name", NETWORKS)
@pytest.mark.parametrize(
    "mapping",
    [
        {"4": "7", "5": "7", "6": "7", "8": "x", "9": "x", "10": None},
        dict.fromkeys(map(str, range(2, 21))),
        dict.fromkeys(map(str, range(21))),
    ],
    ids=["merge", "drop most", "drop all"],
)
def test_the_result_is_the_same_after_loading_and_goes_on_learning(name, mapping):
    core = trained(WIDE, **NETWORKS[name])
    twin = reloaded(core)
    core.predict(example(WIDE[0][0]))
    assert core.relabel(mapping) == twin.relabel(mapping)
    twin = reloaded(twin)
    assert (core.digest(), core.link_count) == (twin.digest(), twin.link_count)
    assert probabilities(core, WIDE[1][0]) == probabilities(twin, WIDE[1][0])
    assert train(core, WIDE[:150]) == train(twin, WIDE[:150])
    assert core.digest() == twin.digest()


@pytest.mark.parametrize("mapping", [{"0": "x", "1": "x", "2": "x"}, {"0": None, "3": None}])
def test_counts_are_those_of_a_network_that_had_the_new_labels_from_the_start(mapping):
    rows = stream(300)
    core = trained(rows, labels=[*"0123x"], **BAYES)
    fresh = trained(mapped(rows, mapping), labels=[*"0123x"], **BAYES)
    core.relabel(mapping)
    assert sorted(list_links(core)) == sorted(list_links(fresh))
    assert core.feature_count == fresh.feature_count
    assert {x for x in list_nodes(core) if x.positives} == {
        x for x in list_nodes(fresh) if x.positives
    }


@pytest.mark.parametrize("parts", [("text",), ("vector",), ("size", "shape")])
@pytest.mark.parametrize("mapping", [{"0": "x", "1": "x"}, {"1": None}], ids=["merge", "drop"])
def test_it_predicts_about_as_well_as_such_a_network(parts, mapping):
    rows, held_out = stream(1500, parts=parts), mapped(stream(1000, 1, parts=parts), mapping)
    core = trained(rows)
    core.relabel(mapping)
    assert accuracy(core, held_out) > accuracy(trained(mapped(rows, mapping)), held_out) - 0.05


def test_features_that_only_a_dropped_label_had_are_gone():
    core = trained([*ROWS, ({"text": "secret"}, "x")])
    assert core.known_feature_count(example({"text": "secret"})) > 0
    core.relabel({"x": None})
    assert core.known_feature_count(example({"text": "secret"})) == 0


def test_a_large_table_is_rewritten_whole():
    rows = [({"tags": [f"{n}-{i}" for i in range(1000)]}, str(n % 3)) for n in range(120)]
    core = trained(rows, bias=False)
    core.relabel({"0": None})
    known = [core.known_feature_count(example(fields)) for fields, _ in rows]
    assert known == [0, 1000, 1000] * 40


def listed(a, b):
    learners = [WINNOW | {"labels": [a, "2"]}, {"rule": "arow", "labels": [a, b]}, WINNOW]
    return NetworkSettings(labels=[a, b, "2", "3"], learners=learners)


def test_a_network_is_loaded_under_the_new_names_and_then_renamed():
    rows, mapping = stream(200, parts=("text", "vector")), {"0": "a", "1": "b"}
    old, fresh = Core(listed("0", "1")), Core(listed("a", "b"))
    train(old, rows)
    train(fresh, mapped(rows, mapping))
    core = Core.load(fresh.settings, b"".join(old.dump()))
    assert core.relabel(mapping) == [0, 1, 2, 3, 0, 1]
    assert core.digest() == fresh.digest()
    assert probabilities(core, rows[0][0]) == probabilities(fresh, rows[0][0])


@pytest.mark.parametrize(
    ("mapping", "complaint"),
    [({"0": "x"}, "network.labels"), ({"0": "3"}, "learner 'winnow1'"), ({"0": ""}, "a name")],
)
def test_a_name_that_the_settings_do_not_allow_changes_nothing(mapping, complaint):
    core = Core(listed("0", "1"))
    train(core, ROWS)
    digest = core.digest()
    with pytest.raises(UsageError, match=complaint):
        core.relabel({"2": None} | mapping)
    assert core.digest() == digest


def test_a_dropped_label_of_the_closed_list_starts_afresh():
    core = trained(ROWS, labels=[*"0123"])
    assert core.relabel({"0": None}) == [-1, 0, 1, 2]
    assert (core.labels, core.labels_learned) == ([*"1230"], 3)
    assert reloaded(core).digest() == core.digest()


def test_labels_seen_once_or_twice_and_long_ago_are_stale():
    rare = [({"text": "r"}, label) for label in ["once", *["twice"] * 2, *["thrice"] * 3]]
    core = trained([*rare, *stream(400)])
    assert core.stale_labels() == []
    train(core, [*stream(200), ({"text": "r"}, "recent")])
    assert core.stale_labels() == reloaded(core).stale_labels() == ["once", "twice"]
    assert reloaded(core, labels=core.labels[:]).stale_labels() == []


def learn_making_room(core, fields, label):
    """Returns whether labels were dropped."""
    stale = []
    if label not in core.labels and len(core.labels) == core.settings.max_labels:
        stale = core.stale_labels()
        core.relabel(dict.fromkeys(stale))
    try:
        core.learn(example(fields), label)
    except Rejected:
        core.count_refused()
    return bool(stale)


def test_steady_junk_causes_a_drop_at_most_once_in_a_thousand_examples():
    core, drops = network(max_labels=300), []
    rows = [row for pair in zip(stream(2500), junk(0, 2500), strict=True) for row in pair]
    for n, row in enumerate(rows):
        if learn_making_room(core, *row):
            drops.append(n)
            core = reloaded(core)
    assert drops == [593, 1593, 2593, 3593, 4593]
    assert set("0123") <= set(core.labels)


@pytest.mark.parametrize("places", [10, 1000])
def test_a_network_full_of_junk_gives_way(places):
    core = trained(junk(0, places), max_labels=places)
    for row in stream(1600):  # The first drop may free one place, and the next must wait.
        learn_making_room(core, *row)
    assert set("0123") <= set(core.labels)


def test_labels_learned_counts_those_that_had_an_example():
    core = network(labels=[*"abcd"])
    assert core.labels_learned == 0
    train(core, [({"text": "x"}, label) for label in "aabc"])
    assert core.labels_learned == reloaded(core).labels_learned == 3
    core.relabel({"a": "b", "c": "d"})
    assert core.labels_learned == reloaded(core).labels_learned == 2


def test_an_imported_node_is_learned_if_it_has_examples_or_links():
    core = network(vote="snow", learners=[WINNOW])
    for label, positives in [("counted", 5), ("linked", 0), ("empty", 0)]:
        set_node(core, Node(label, 0, 1.0, positives, 0))
    set_link(core, Link("linked", 0, "text", "word", 0, 0, 1.5))
    assert core.labels_learned == reloaded(core).labels_learned == 2
    train(core, stream(600))
    assert core.stale_labels() == ["empty"]


def test_the_labels_of_version_1_are_learned_and_not_stale():
    state = (Path(__file__).parent / "version1" / "sound.bin").read_bytes()
    core = Core.load(NetworkSettings(learners=LINEAR), state)
    assert core.labels_learned == reloaded(core).labels_learned == len(core.labels) > 1
    assert core.stale_labels() == []
