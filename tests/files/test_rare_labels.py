"""The figures of a rare label, against exact ones that are worked out from the predictions."""

import math
import re
from bisect import bisect_right
from collections import Counter
from itertools import groupby
from random import Random

import pytest

from snowstream.model.rankings import EDGES, Rankings
from snowstream.model.scoreboard import Scoreboard
from snowstream.reports.comparison import Comparison, Outcome
from snowstream.reports.curves import curves_of
from snowstream.reports.page import comparison_page
from snowstream.reports.rare import baseline_caution, sum_sentence, unpredicted_sentence
from snowstream.reports.scores import Scores
from tests.files.examples import payments, read_rows, tickets, write_rows
from tests.files.test_reports import Page


def exact_average_precision(pairs):
    total = right = given = 0
    for _, tied in groupby(sorted(pairs, reverse=True), key=lambda pair: pair[0]):
        truths = [is_true for _, is_true in tied]
        right, given = right + sum(truths), given + len(truths)
        total += sum(truths) * right / given
    return total / right


def outcome(number, is_fraud, log_odds):
    fraud = 1 / (1 + math.exp(-log_odds))
    (low, second), (high, first) = sorted([(fraud, "fraud"), (1 - fraud, "ok")])
    return Outcome(number, "fraud" if is_fraud else "ok", first, high, number, (second,), (low,))


def outcomes(truths, signal, seed, bias=0):
    """Calibrated where 2% are fraud, but for the bias."""
    random, prior = Random(seed), math.log(0.02 / 0.98) + bias
    return [
        outcome(n, truth, prior + signal * (random.gauss(signal * truth, 1) - signal / 2))
        for n, truth in enumerate(truths)
    ]


def scores_of(each):
    return Comparison.of({"a": each, "b": each}).scores["a"]


TRUTHS = [number % 50 == 0 for number in range(5000)]


def test_the_figures_are_those_of_the_predictions(cli):
    file = write_rows("a.jsonl", payments(4000))
    cli("train", write_rows("b.jsonl", payments(3000, seed=1)), "--out", "model")
    result = cli.json("test", "model", file, "--predictions", "out.jsonl")
    assert result["rare_labels"] == ["fraud"]
    for entry in result["by_label"]:
        label = entry["label"]
        pairs = [
            (
                next(x["confidence"] for x in row["top"] if x["label"] == label),
                row["actual"] == label,
            )
            for row in read_rows("out.jsonl")
        ]
        assert entry["average_precision"] == pytest.approx(exact_average_precision(pairs), abs=0.01)
        assert entry["probability_sum"] == pytest.approx(sum(x for x, _ in pairs))
        assert entry["at_precision"]["0.5"]
        for target, point in entry["at_precision"].items():
            if point:
                given = [is_true for share, is_true in pairs if share >= point["threshold"]]
                assert point["precision"] == sum(given) / len(given) >= float(target)
                assert point["recall"] == sum(given) / entry["examples"]


@pytest.mark.parametrize("shift", [-9, 0, 12])
def test_probabilities_near_0_and_1_are_told_apart(shift):
    random, rankings = Random(0), Rankings()
    pairs = [(1 / (1 + math.exp(-shift - random.gauss(2 * x - 2, 1))), x) for x in TRUTHS]
    for share, is_fraud in pairs:
        rankings.record("fraud" if is_fraud else "ok", ["fraud", "ok"], [share, 1 - share])
    found = curves_of([rankings])["fraud"].average_precision
    assert found == pytest.approx(exact_average_precision(pairs), abs=0.01)


def test_a_bin_holds_its_lower_edge_and_nothing_below():
    shares, rankings = [1, *EDGES, *(math.nextafter(edge, 0) for edge in EDGES)], Rankings()
    for share in shares:
        rankings.record("a", "ab", [share, 1 - share])
    expected = Counter(bisect_right(EDGES, share) - 1 for share in shares)
    assert rankings.by_label()["a"].positives == expected


def test_a_rare_label_leads_the_summary_and_the_report_and_is_saved(cli):
    file = write_rows("a.jsonl", payments(3000))
    text = cli("train", file, "--out", "model", "--report", "report.html").out
    assert text.index("Average precision") < text.index("Accuracy")
    assert "The probabilities of fraud add up to" in text
    page = Page("report.html")
    assert page.texts["dt"][0] == "Average precision on fraud"
    assert page.texts["h2"][0] == "Precision and recall of fraud"
    trained = cli.json("train", file, "--out", "model")
    assert cli.json("inspect", "model")["by_label"] == trained["by_label"]
    assert "which is rare" not in cli("train", write_rows("b", tickets(300)), "--out", "m").out


@pytest.mark.parametrize(
    ("bias", "words"), [(0, "within chance"), (1, "too high"), (-1, "too low")]
)
def test_probabilities_that_miss_the_count_are_named(bias, words):
    scores = scores_of(outcomes(TRUTHS, 1, 0, bias))
    assert scores.tally.calibration_error < 0.04
    assert words in sum_sentence(scores, "fraud")


def test_a_model_that_beats_no_constant_says_so():
    blind, timid, good = (
        baseline_caution(scores_of(outcomes(TRUTHS, signal, 0, bias)))
        for signal, bias in ((0.01, 0), (2, -8), (4, 0))
    )
    assert blind == "The model does no better than always answering ok, the commonest label."
    assert timid.startswith(blind)
    assert "output.thresholds={fraud: 0.0" in timid
    assert good is None


def test_no_threshold_is_advised_for_a_label_that_has_one():
    timid, blind = outcomes(TRUTHS, 2, 0, -8), outcomes(TRUTHS, 0.01, 0)
    assert "use a threshold" in baseline_caution(scores_of(timid), thresholds={"another"})
    (caution,) = Comparison.of({"timid": timid, "blind": blind}, thresholds={"fraud"}).cautions
    assert caution == "blind does no better than always answering ok, the commonest label."


def test_examples_with_no_prediction_are_counted_and_named_but_not_judged(cli):
    rows = [{"text": "same", "label": "ok"}] * 200 + tickets(150, ["ok", "fraud"])
    file = write_rows("a.jsonl", rows)
    assert cli.json("train", file, "--out", "model")["beats_commonest_label"] is False
    for text in (cli("train", file, "--out", "model").out, cli("inspect", "model").out):
        assert re.search(r"The mistakes include 20\d examples with no prediction", text)
        assert "better than always" not in text
    assert "no prediction" not in cli("test", "model", file).out


def test_mistakes_between_merged_labels_had_a_prediction():
    board = Scoreboard()
    board.score("a", "b", 0.6, 0)
    board.relabel({"a": "b"})
    assert unpredicted_sentence(Scores.of([board])) is None


def test_a_label_that_was_ranked_against_no_other_has_no_average_precision():
    board = Scoreboard()
    for _ in range(50):
        board.score("ok", None, 0, 0)
    board.score("fraud", "fraud", 0.7, 0)
    board.rankings.record("fraud", ["fraud", "ok"], [0.7, 0.3])
    scores = Scores.of([board])
    assert not scores.rare_labels
    assert [each["average_precision"] for each in scores.labels_as_json()] == [None, None]


def test_a_merged_label_starts_afresh_and_a_renamed_one_goes_on():
    board = Scoreboard()
    for actual in "abc":
        board.rankings.record(actual, "abc", [0.5, 0.3, 0.2])
    before = Scores.of([board]).curves
    board.relabel({"a": "b", "c": "d"})
    after = Scores.of([board])
    assert after.curve("d") == before["c"]
    assert [after.curve(label).average_precision for label in "abc"] == [None] * 3
    board.rankings.record("b", "bdb", [0.4, 0.35, 0.25])
    board.rankings.record("d", "db", [0.9, 0.1])
    merged = Scores.of([board]).curve("b")
    assert (merged.points, merged.chance) == ([(0.65, 1, 1)], 0.5)


def test_a_guess_that_lost_its_runners_up_is_not_ranked():
    whole = outcomes(TRUTHS, 2, 0)
    old = [each._replace(runners_up=(), probabilities=()) for each in whole]
    found = Comparison.of({"old": old[:2500] + whole[2500:], "new": whole})
    assert [x.curve("fraud").examples for x in found.scores.values()] == [50, 50]
    assert found.ranking_differences[0].difference == 0
    assert scores_of(old).labels_as_json()[1]["average_precision"] is None


@pytest.mark.parametrize("truths", [TRUTHS, sorted(TRUTHS)], ids=["spread", "in one batch"])
def test_compare_tells_models_apart_that_accuracy_cannot(truths):
    models = {"old": outcomes(truths, 1, 1, -9), "new": outcomes(truths, 2, 2, -9)}
    found = Comparison.of(models)
    assert not found.differences[0].is_significant
    assert found.verdicts[0].startswith("On fraud, new is better than old")
    (ranking,) = found.as_json()["ranking_differences"]
    assert 0 < ranking["low"] < ranking["difference"] < ranking["high"]
    assert comparison_page(found).count("Precision and recall of fraud") == 2


def test_noise_in_average_precision_is_seldom_called_real():
    def is_called_real(seed, count):
        pair = {name: outcomes(TRUTHS[:count], 2, f"{name}{seed}") for name in "ab"}
        return Comparison.of(pair).ranking_differences[0].is_significant

    assert sum(is_called_real(seed, 1000) for seed in range(100)) <= 8
    assert not any(is_called_real(seed, 200) for seed in range(20))
