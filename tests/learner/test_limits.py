"""Labels, candidates, and what is forgotten when a limit is reached."""

import pytest

from snowstream.errors import Rejected
from snowstream.learner.layout import MAX_WEIGHT, MIN_WEIGHT
from snowstream.learner.nodes import list_links, list_nodes
from tests.learner.support import (
    WINNOW,
    example,
    network,
    probabilities,
    reloaded,
    stream,
    train,
    trained,
    weights,
)


def unique_tokens(start, stop):
    return [({"text": f"same{n % 2} u{n}a u{n}b"}, str(n % 2)) for n in range(start, stop)]


@pytest.mark.parametrize(
    ("settings", "kind"),
    [({"max_labels": 4}, "max_labels"), ({"labels": list("0123")}, "unknown_label")],
)
def test_a_label_beyond_the_limit_is_rejected_and_changes_nothing(settings, kind):
    core = trained(stream(50), **settings)
    before = core.digest()
    core.check_label("3")
    for attempt in (core.check_label, lambda label: core.learn(example({"text": "new"}), label)):
        with pytest.raises(Rejected, match="'stranger'") as caught:
            attempt("stranger")
        assert caught.value.kind == kind
    assert core.digest() == before


def test_a_closed_list_gives_the_order_of_labels():
    assert trained(stream(50), labels=list("3210")).labels == list("3210")


def test_only_known_candidates_compete_and_none_becomes_a_label():
    core = trained(stream(200))
    fields = {"text": "t0w1 t0w2", "candidates": ["2", "1", "stranger"]}
    assert probabilities(core, fields).keys() == {"1", "2"}
    assert probabilities(core, fields | {"candidates": ["stranger"]}) == {}
    core.learn(example(fields), "1")
    assert sorted(core.labels) == list("0123")


def test_the_true_label_learns_even_if_it_is_no_candidate():
    core = network(labels=list("abc"), learners=[WINNOW | {"eligibility": 1}])
    core.learn(example({"strengths": {"1": 1}, "candidates": ["b"]}), "a")
    assert weights(core, "a")["1"] == pytest.approx(0.37 * 1.35)
    assert [(x.positives, x.negatives) for x in list_nodes(core)] == [(1, 0), (0, 1), (0, 0)]


def test_links_never_exceed_the_limit_and_the_oldest_features_go():
    core = network(max_links=1000)
    for row in unique_tokens(0, 3000):
        train(core, [row])
        assert core.link_count <= 1000
    assert core.link_count > 800
    known = [core.known_feature_count(example({"text": f"u{n}a"})) for n in range(3000)]
    assert known == sorted(known)
    assert known[-140:] == [1] * 140  # An example has up to 6 links of its own.
    assert core.known_feature_count(example({"text": "same0 same1"})) == 2


def test_a_table_of_many_megabytes_keeps_the_newest_features_whole():
    texts = [" ".join(f"u{n}x{word}" for word in range(100)) for n in range(3000)]
    rows = [({"text": text}, str(n % 3)) for n, text in enumerate(texts)]
    core = trained(rows, max_links=200_000)
    assert 170_000 < core.link_count <= 200_000
    known = [core.known_feature_count(example(fields)) for fields, _ in rows]
    assert known == sorted(known)
    assert sum(known) == core.feature_count - 1  # The bias.
    assert known[-500:] == [100] * 500
    assert reloaded(core).digest() == core.digest()


def test_a_large_table_forgets_a_slice_at_a_time_and_alike_after_a_restart():
    rows = [({"tags": [f"{n}x{k}" for k in range(1000)]}, "a") for n in range(1500)]
    core = trained(rows[:1000], max_links=600_000, learners=[{"rule": "naive_bayes"}])
    other, counts = reloaded(core), []
    for row in rows[1000:]:
        train(core, [row])
        counts.append(core.link_count)
    assert 7 / 8 * 600_000 < min(counts) < max(counts) <= 600_000
    known = [core.known_feature_count(example(fields)) for fields, _ in rows]
    assert sum(known) == core.feature_count - 1
    assert (known[:600], known[-500:]) == ([0] * 600, [1000] * 500)
    train(other, rows[1000:])
    assert other.digest() == core.digest()


def test_a_table_is_whole_at_any_point_of_its_compaction():
    """Features get ever longer names, so the rows that it forgets cannot be reused."""
    settings = {"max_links": 60_000, "learners": [{"rule": "naive_bayes"}]}
    core, other = network(**settings), network(**settings)
    for n in range(1500):
        row = {"tags": [f"{n}x{k}".ljust(10 + n // 15, "y") for k in range(300)]}, "abc"[n % 3]
        train(core, [row])
        train(other, [row])
        if n % 60 == 59:
            other = reloaded(core)
            assert (other.link_count, other.digest()) == (core.link_count, core.digest())
        assert core.known_feature_count(example(row[0])) == 300
        if n % 360 == 0:
            for each in (core, other):
                each.relabel({"a": "b"})
    assert other.digest() == core.digest()


def test_predicting_a_feature_does_not_save_it():
    core = trained([({"text": "old"}, "0")], max_links=100)
    for row in unique_tokens(0, 100):
        core.predict(example({"text": "old"}))
        train(core, [row])
    assert core.known_feature_count(example({"text": "old"})) == 0


def test_an_example_larger_than_the_limit_is_kept_in_part():
    core = trained([({"text": " ".join(f"w{n}" for n in range(500))}, "a")], max_links=100)
    assert 80 <= core.link_count <= 100


@pytest.mark.parametrize("settings", [{}, {"learners": [WINNOW | {"eligibility": 5}]}])
def test_the_state_levels_off_under_unique_tokens(settings):
    core = trained(unique_tokens(10_000, 15_000), max_links=1000, **settings)
    early = sum(map(len, core.dump()))
    train(core, unique_tokens(15_000, 40_000))
    assert sum(map(len, core.dump())) < 1.3 * early


def test_the_number_of_fields_is_bounded():
    core = network(max_links=1000)
    for start in range(0, 300_000, 1000):
        core.learn(example({f"key{n}": n for n in range(start, start + 1000)}), "a")
    paths = {gate.path for gate in core.field_gates()}
    assert len(paths) <= 250_000
    assert "key299999" in paths
    assert "key0" not in paths


def test_vector_fields_are_bounded_and_idle_ones_give_way():
    def rows(path):
        return [({path: row["vector"]}, y) for row, y in stream(300, parts=["vector"])]

    core = trained([({f"old{n}": [0.5] * 16}, "0") for n in range(8)])
    assert sum(train(core, rows("new"))) < 100
    train(core, [({}, str(n % 4)) for n in range(10_000)])
    assert sum(train(core, rows("new"))) > 150


def test_winnow_weights_stop_at_their_bounds_and_recover():
    core = network(labels=["a"], bias=False, learners=[WINNOW | {"eligibility": 1}])
    core.learn(example({"strengths": {"up": 1e9, "down": -1e9}}), "a")
    bounds = {"up": MAX_WEIGHT, "down": MIN_WEIGHT}
    assert weights(core, "a") == pytest.approx(bounds, rel=1e-6, abs=0)
    train(core, [({"strengths": {"down": 1}}, "a")] * 100)
    assert weights(core, "a")["down"] >= 4


def test_many_labels_arriving_late_lose_no_link():
    rows = [({"strengths": {"all": 1, str(n % 7): 1}}, str(n // 3)) for n in range(900)]
    core = trained(rows, bias=False, learners=[{"rule": "naive_bayes"}])
    expected = {(label, token) for fields, label in rows for token in fields["strengths"]}
    assert {(x.label, x.token) for x in list_links(core)} == expected
    assert core.link_count == len(expected)
    assert reloaded(core).digest() == core.digest()
