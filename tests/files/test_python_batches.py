"""The batch calls agree with the calls for one example, and take a batch whole or not at all."""

import copy
import json
import pickle
import subprocess
import sys
import warnings
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import numpy
import pandas
import polars
import pytest

from snowstream import Network
from snowstream.errors import LeakWarning, Rejected, RejectedRow
from tests.files.examples import TEAMS, read_rows, tickets, write_rows

pytestmark = pytest.mark.filterwarnings("error::snowstream.errors.LeakWarning")
forms = pytest.mark.parametrize(
    "form", [list, pandas.DataFrame, polars.DataFrame], ids=["list", "pandas", "polars"]
)


def labels_of(rows):
    return [row["label"] for row in rows]


def one_by_one(rows, labels, network=None):
    network = network or Network()
    for row, label in zip(rows, labels, strict=True):
        network.learn_one(row, label)
    return network


def at_once(rows, labels, network=None, **keys):
    network = network or Network()
    network.learn_many(rows, labels, **keys)
    return network


def varied(count, seed=0):
    """Tickets with a field of each common type, and gaps in each."""
    rows = tickets(count, seed=seed)
    for number, row in enumerate(rows):
        size = row["size"]
        more = {
            "price": size / 7 - 50,
            "debt": -size * 10**12,
            "city": ("Zürich", "東京", "")[size % 3],
            "is_new": size % 2 == 0,
        }
        row |= {name: None if number % 11 == n else x for n, (name, x) in enumerate(more.items())}
    return rows


@forms
def test_a_batch_is_learned_and_answered_as_its_rows_are(form):
    settings = {"output": {"min_confidence": 0.8, "thresholds": {"login": 0.1}}}
    rows, fresh = varied(300), varied(50, seed=1)
    expected, network = one_by_one(rows, labels_of(rows), Network(settings)), Network(settings)
    for part in (rows[:200], [], rows[200:201], rows[201:]):
        network.learn_many(form(part), labels_of(part))
    assert network.digest() == expected.digest()
    answers = network.predict_many(form(fresh))
    assert answers == [expected.predict_one(x) for x in fresh]
    assert set(answers) == {None, *TEAMS}
    assert network.predict_proba_many(form(fresh)) == [expected.predict_proba_one(x) for x in fresh]
    assert pickle.dumps(network) == pickle.dumps(expected)  # The scores too.


@pytest.mark.parametrize("form", [pandas.DataFrame, polars.DataFrame])
def test_a_frame_of_many_chunks_loses_no_row(form):
    rows = [{f"c{n}": (n * number) % 7 for n in range(50)} for number in range(2100)]
    labels = labels_of(tickets(2100))
    assert at_once(form(rows), labels).digest() == one_by_one(rows, labels).digest()


ODD_VALUES = {
    "when": lambda n: datetime(2024, 1, 1, tzinfo=UTC) + timedelta(hours=7 * n),
    "day": lambda n: date(2024, 1, 1) + timedelta(days=n),
    "took": lambda n: timedelta(seconds=n),
    "cost": lambda n: Decimal(n) / 4,
    "tags": lambda n: [f"t{n % 3}", f"u{n % 5}"],
    "user": lambda n: {"age": n % 9, "land": f"l{n % 4}"},
    "embedding": lambda n: [((n * k) % 13) / 8 + 0.01 for k in range(16)],
    "huge": lambda n: 2**63 + n,
}


@forms
@pytest.mark.parametrize("name", ODD_VALUES)
def test_a_column_of_any_type_reads_as_its_values(form, name):
    rows = [{name: ODD_VALUES[name](n)} for n in range(40)]
    if name != "huge":  # With a gap, pandas would round it.
        rows[5][name] = None
    labels = labels_of(tickets(40))
    assert at_once(form(rows), labels).digest() == one_by_one(rows, labels).digest()


def test_pandas_own_types_and_names_read_as_plain_ones():
    codes, labels = [None if n % 7 == 0 else 2**53 + n % 5 for n in range(40)], tickets(40)
    frame = pandas.DataFrame(
        {
            ("a", "nullable"): pandas.array(codes, dtype="Int64"),
            ("a", "category"): pandas.Categorical([f"k{n % 3}" for n in range(40)]),
            ("a", "band"): pandas.cut(range(40), [-1, 19, 39]),
            ("a", "month"): pandas.PeriodIndex(["2024-02"] * 40, freq="M"),
            ("b", ""): numpy.arange(40, dtype="float32") / 4,
            ("c", ""): pandas.Series(["half \ud800"] * 40, dtype=object),
        },
    ).set_axis(range(40, 0, -1))
    rows = [
        {"a": {"nullable": code, "category": f"k{n % 3}"}, "b": n / 4, "c": "half \ud800"}
        | {"a.band": "(-1, 19]" if n < 20 else "(19, 39]", "a.month": "2024-02"}
        for n, code in enumerate(codes)
    ]
    settings, labels = {"input": {"fields": {"a.nullable": "category"}}}, labels_of(labels)
    expected = one_by_one(rows, labels, Network(settings))
    assert at_once(frame, labels, Network(settings)).digest() == expected.digest()


@pytest.mark.parametrize("column", [list, iter, numpy.array, pandas.Series, polars.Series])
def test_labels_come_in_any_sequence_and_a_missing_one_teaches_nothing(column):
    rows, labels = tickets(30), [1.0, 2.0, float("nan")] * 10
    network = at_once(iter(rows), column(labels))
    assert network.labels == ["1", "2"]
    assert network.digest() == one_by_one(rows, labels).digest()


def test_weights_replace_those_of_the_rows():
    settings = {"input": {"weight": "w"}}
    rows = [row | {"w": row["size"] % 4 / 3} for row in tickets(100)]
    labels, weights = labels_of(rows), [row["w"] for row in rows]
    expected = one_by_one(rows, labels, Network(settings)).digest()
    assert at_once(rows, labels, Network(settings)).digest() == expected
    alike = [row | {"w": 5} for row in rows]
    assert at_once(alike, labels, Network(settings), weights=weights).digest() == expected
    assert at_once(alike, labels, Network(settings)).digest() != expected


def test_the_label_map_and_exclusions_apply():
    settings = {
        "labels": {"map": {"login": "billing", "shipping": None}},
        "learning": {"exclude": [{"where": {"id": ["0-1", "0-2", "0-3"]}}]},
        "network": {"labels": ["billing", "other"]},
    }
    rows = tickets(60)
    labels = ["other", "unlisted", *labels_of(rows[2:])]
    expected = one_by_one(rows, labels, Network(settings))
    assert at_once(rows, labels, Network(settings)).digest() == expected.digest()


# A small batch is checked first. After a bad row in a large one, the network is put back.
@pytest.mark.parametrize("size", [20, 400])
@pytest.mark.parametrize(
    ("settings", "change", "label", "weight", "kind"),
    [
        ({}, {"text": object()}, "login", 1, "bad_value"),
        ({}, {"candidates": 3}, "login", 1, "bad_candidates"),
        ({}, {}, ["login"], 1, "bad_label"),
        ({}, {}, "login", -1, "bad_weight"),
        ({}, {}, "login", None, "bad_weight"),
        ({"labels": TEAMS}, {}, "other", 1, "unknown_label"),
        ({"max_labels": 3}, {}, "other", 1, "max_labels"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_learned(
    cli, size, settings, change, label, weight, kind
):
    def state(network):
        network.save("saved")
        return network.digest(), cli.json("inspect", "saved")

    earlier = tickets(30)
    network = at_once(earlier, labels_of(earlier), Network(**settings))
    twin, rows = copy.copy(network), tickets(size, seed=1)
    bad, labels, weights = copy.deepcopy(rows), labels_of(rows), [1] * size
    bad[17] |= change
    labels[17], weights[17] = label, weight
    with pytest.raises(RejectedRow, match=r"(?s)^Row 17, .*No row .* was learned") as caught:
        network.learn_many(bad, labels, weights=weights)
    assert (caught.value.row, caught.value.kind) == (17, kind)
    assert state(network) == state(twin)
    for each in (network, twin):
        each.learn_many(rows, labels_of(rows))
    assert state(network) == state(twin)


def test_a_new_label_takes_the_place_of_a_stale_one_as_it_does_singly():
    rows = tickets(1500)
    labels = ["typo", *labels_of(rows[1:-1]), "new"]
    network = at_once(rows[:-1], labels[:-1], Network(max_labels=4))
    network.learn_many(rows[-1:], labels[-1:])
    assert "new" in network.labels
    assert network.digest() == one_by_one(rows, labels, Network(max_labels=4)).digest()


def test_an_interrupted_batch_says_how_far_it_came():
    class Interrupting(dict):
        def items(self):
            raise KeyboardInterrupt

    rows, network = tickets(400), Network()
    with pytest.raises(KeyboardInterrupt, match="first 7 rows"):
        network.learn_many([*rows[:7], Interrupting(a=1), *rows[8:]], labels_of(rows))
    assert network.digest() == one_by_one(rows[:7], labels_of(rows[:7])).digest()


def test_predicting_names_a_bad_row_too():
    for call in (Network().predict_many, Network().predict_proba_many):
        with pytest.raises(RejectedRow, match=r"^Row 1, .*dict of fields"):
            call([{"a": 1}, "text"])


TWO = pandas.DataFrame({"a": [1, 2], "b": [3, 4]})


@pytest.mark.parametrize(
    ("X", "y", "said"),
    [
        ({"a": [1, 2]}, [0, 1], "list of dicts.*of type dict"),
        (polars.LazyFrame({"a": [1, 2]}), [0, 1], r"X\.collect\(\)"),
        (TWO["a"], [0, 1], "Row 0.*dict of fields"),
        (TWO[["a", "a"]], [0, 1], "more than one column 'a'"),
        (TWO[[]], [0, 1], "no columns"),
        (TWO, [0], "X has 2 rows, but y has 1"),
        (TWO, "ab", "one value for each row"),
        (TWO, TWO, r"shape \(2, 2\)"),
    ],
)
def test_what_is_no_batch_is_refused_plainly(X, y, said):
    with pytest.raises(Rejected, match=said):
        Network().learn_many(X, y)


def test_a_list_imports_no_library_of_frames():
    script = (
        "import sys, snowstream; network = snowstream.Network();"
        "network.learn_many([{'a': 1}], ['x']); network.predict_many([{'a': 1}]);"
        "assert not {'numpy', 'pandas', 'polars', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@forms
def test_explain_gives_the_reasons_of_the_commands(cli, form):
    output = {"min_confidence": 0.9, "thresholds": {"login": 0.05}}
    network = at_once(varied(300), labels_of(varied(300)), Network(output=output))
    network.save("saved")
    rows, digest = tickets(60, seed=1), network.digest()
    keys = [f"--set=output.{key}={json.dumps(x)}" for key, x in (output | {"reasons": 2}).items()]
    cli("test", "saved", write_rows("a.jsonl", rows), "--predictions", "out", *keys)
    explanations = network.explain(form(rows), reasons=2)
    for row, explanation, answer in zip(rows, explanations, read_rows("out"), strict=True):
        assert explanation == network.explain(row, 2) == network.explain(pandas.Series(row), 2)
        assert explanation["prediction"] == answer["prediction"]
        assert explanation["confidence"] == pytest.approx(answer["confidence"])
        assert explanation["reasons"] == answer["reasons"] != []
        assert all(row.get(x["field"]) == x["value"] for x in explanation["reasons"])
    assert {each["prediction"] for each in explanations} == {None, *TEAMS}
    assert network.digest() == digest


def test_there_are_no_reasons_before_two_labels_are_learned():
    network = at_once([{"a": 1}], ["x"])
    assert network.explain({"a": 1}) == {"prediction": None, "confidence": 0, "reasons": []}
    with pytest.raises(ValueError, match="whole number from 1 up"):
        network.explain({"a": 1}, reasons=-1)


LEAKS = {
    "copy": lambda row: row["label"],
    "code": lambda row: 101 + TEAMS.index(row["label"]),
    "finer": lambda row: f"{TEAMS.index(row['label'])}-{row['size'] % 2}",
}


@forms
@pytest.mark.parametrize("leak", LEAKS)
def test_a_target_among_the_features_is_named_once(form, leak):
    rows = [row | {"team": LEAKS[leak](row)} for row in tickets(100)]
    with pytest.warns(LeakWarning, match="'team' looks like a leak") as caught:
        network = at_once(form(rows), labels_of(rows))
    assert [each.filename for each in caught] == [__file__]
    network.learn_many(form(rows), labels_of(rows))
    advised = Network(input={"fields": {"team": "ignore"}})
    clean = at_once(tickets(100), labels_of(rows))
    assert at_once(form(rows), labels_of(rows), advised).digest() == clean.digest()


def test_a_target_is_noticed_one_example_at_a_time_and_in_sorted_rows():
    rows = [row | {"outcome": {"team": row["label"]}} for row in tickets(900)]
    rows.sort(key=lambda row: row["label"])
    with pytest.warns(LeakWarning, match="'outcome.team'") as caught:
        one_by_one(rows, labels_of(rows))
    assert [each.filename for each in caught] == [__file__]


@pytest.mark.parametrize("form", [pandas.DataFrame, polars.DataFrame])
def test_the_column_that_y_was_made_from_is_noticed_by_its_name(form):
    frame = form(tickets(6))
    with pytest.warns(LeakWarning, match="'size' looks like a leak: y has its name"):
        at_once(frame, frame["size"] > 500)
    assert at_once(frame, frame["label"]).labels  # The reserved key is no feature.


@pytest.mark.parametrize("labels", [("spam", "ham"), (0, 1), (True, False)])
def test_repeated_examples_show_a_copy_and_nothing_else(labels):
    rows = [{"text": "Win a prize", "links": 3}, {"text": "Lunch?", "links": 0}] * 100
    one_by_one(rows, labels * 100)
    with pytest.warns(LeakWarning, match="'target'") as caught:
        at_once([x | {"target": y} for x, y in zip(rows, labels * 100, strict=True)], labels * 100)
    assert len(caught) == 1


def test_a_strong_honest_field_is_no_leak():
    rows = tickets(300)
    for number, row in enumerate(rows):
        row |= {"guess": TEAMS[row["size"] % 3] if number % 10 == 9 else row["label"], "n": number}
    with warnings.catch_warnings(record=True, action="always") as caught:
        at_once(rows, labels_of(rows))
        one_by_one(rows, labels_of(rows))
    assert not caught
