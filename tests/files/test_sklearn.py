"""The estimators of `snowstream.sklearn`, under scikit-learn's own checks and in its tools."""

import numpy
import pandas
import polars
import pytest
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from snowstream import Network
from snowstream.errors import LeakWarning, RejectedRow
from snowstream.sklearn import Classifier, Regressor
from tests.files.examples import tickets

ROWS = [{"text": row["text"], "size": row["size"]} for row in tickets(300)]
TEXTS = [row["text"] for row in ROWS]
Y = numpy.array([row["label"] for row in tickets(300)])
WORDS = TfidfVectorizer().fit_transform(TEXTS)

ONE_STEP = "An online learner takes one larger step for a weight, and several for repeated rows."
EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": ONE_STEP,
    "check_sample_weight_equivalence_on_sparse_data": ONE_STEP,
}


@parametrize_with_checks(
    [Classifier(), Regressor()], expected_failed_checks=lambda _: EXPECTED_FAILURES
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_scikit_learns_check_of_column_names():
    check_dataframe_column_names_consistency("Classifier", Classifier())
    check_dataframe_column_names_consistency("Regressor", Regressor())


FORMS = {
    "texts": TEXTS,
    "series": pandas.Series([None, *TEXTS[1:]], index=range(300, 0, -1)),
    "polars series": polars.Series(TEXTS),
    "dicts": ROWS,
    "lists": [list(row.values()) for row in ROWS],
    "pandas": pandas.DataFrame(ROWS, index=range(300, 0, -1)),
    "polars": polars.DataFrame(ROWS),
    "sparse": WORDS,
    "dense": WORDS.toarray(),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", FORMS)
def test_cross_validation_on_each_form_of_x(form):
    assert cross_val_score(Classifier(), FORMS[form], Y, cv=3, error_score="raise").mean() > 0.75


def test_rows_sorted_by_label_are_learned_well():
    assert cross_val_score(Classifier(), *load_iris(return_X_y=True)).mean() > 0.9


def test_a_grid_search_reaches_the_settings_through_a_pipeline():
    grid = {"classifier__settings": [{"max_links": 1}, {"max_links": 9999}]}
    pipeline = make_pipeline(TfidfVectorizer(), Classifier())
    search = GridSearchCV(pipeline, grid, cv=2, scoring="neg_log_loss").fit(TEXTS, Y)
    assert search.best_estimator_[-1].network_.settings["network"]["max_links"] == 9999


@pytest.mark.parametrize("form", ["dicts", "pandas", "polars"])
def test_it_learns_and_answers_as_a_network_does(form):
    X, network, weights = FORMS[form], Network(), numpy.arange(1, 301) / 100
    network.learn_many(ROWS, Y, weights=weights)
    whole, parts = Classifier(shuffle=False).fit(X, Y, weights), Classifier()
    for part in (slice(1), slice(1, 100), slice(100, None)):
        parts.partial_fit(X[part], Y[part], sample_weight=weights[part])
    assert whole.network_.digest() == parts.network_.digest() == network.digest()
    expected = pandas.DataFrame(network.predict_proba_many(ROWS))[parts.classes_].to_numpy()
    assert parts.predict_proba(X) == pytest.approx(expected, abs=1e-6)
    assert parts.predict(X).tolist() == network.predict_many(ROWS)


@pytest.mark.parametrize(
    "y",
    [
        Y == "login",
        numpy.array([10, 9, -1], dtype="int8")[numpy.unique(Y, return_inverse=True)[1]],
        (Y == "login") * 2.0,
        pandas.Series(Y, dtype="category"),
        pandas.Series(Y == "login", dtype="Int64"),
        polars.Series(Y),
    ],
)
def test_labels_keep_their_type(y):
    answers, truths = Classifier().fit(TEXTS, y).predict(TEXTS), numpy.asarray(y)
    assert answers.dtype == truths.dtype
    assert (answers == truths).mean() > 0.8


def test_a_weight_of_zero_leaves_a_row_out():
    halved = Classifier().fit(TEXTS, Y, [1, 0] * 150)
    assert halved.network_.digest() == Classifier().fit(TEXTS[::2], Y[::2]).network_.digest()


def test_declared_classes_have_a_column_from_the_start():
    model = Classifier().partial_fit(["a"], [5], classes=[7, 5, 3])
    assert model.predict_proba(["a"]).tolist() == [[0, 1, 0]]
    with pytest.raises(ValueError, match="y has the label 4"):
        model.partial_fit(["b"], [4], classes=[7, 5, 3])
    assert model.partial_fit(["b"], [4]).classes_.tolist() == [3, 4, 5, 7]
    with pytest.raises(ValueError, match="Mix of label"):
        model.partial_fit(["b"], ["4"])


@pytest.mark.parametrize(
    "frame",
    [
        pandas.DataFrame({"zip": pandas.Categorical([8123, 8124] * 5)}),
        polars.DataFrame({"zip": ["a b", "a c"] * 5}, schema={"zip": polars.Categorical}),
    ],
)
def test_a_categorical_column_is_a_category_unless_the_settings_differ(frame):
    for given, kind in (({}, "category"), ({"zip": "text"}, "text")):
        model = Classifier({"input": {"fields": given}}).fit(frame, [0, 1] * 5)
        assert model.network_.settings["input"]["fields"] == {"zip": kind}


@pytest.mark.parametrize("fitted_on", ["sparse", "dense"])
def test_a_matrix_reads_alike_sparse_or_dense(fitted_on):
    model = Classifier().fit(FORMS[fitted_on], Y)
    expected = model.predict_proba(WORDS.toarray())
    halves = (WORDS.data.repeat(2) / 2, WORDS.indices.repeat(2), WORDS.indptr * 2)
    for X in (WORDS, WORDS.tocoo(), sparse.csr_array(halves, shape=WORDS.shape)):
        assert (model.predict_proba(X) == expected).all()


def test_a_target_left_in_the_frame_is_named_in_cross_validation():
    frame = FORMS["pandas"].assign(team=Y)
    for y in (frame["team"], numpy.unique(Y, return_inverse=True)[1]):
        with pytest.warns(LeakWarning, match="'team' looks like a leak"):
            cross_val_score(Classifier(), frame, y, cv=2)


def test_a_bad_row_is_named_by_its_place_before_the_shuffle():
    bad = [*ROWS[:41], {"text": object()}, *ROWS[42:]]
    with pytest.raises(RejectedRow, match="Row 41,"):
        Classifier().fit(bad, Y)
    model = Classifier().fit(ROWS, Y)
    before = model.network_.digest(), model.classes_.tolist()
    with pytest.raises(RejectedRow, match="Row 41,"):
        model.partial_fit(bad, ["new", *Y[1:]])
    assert (model.network_.digest(), model.classes_.tolist()) == before


@pytest.mark.parametrize(
    ("settings", "X", "y", "said"),
    [
        (None, ["a", "b"], ["x", "x "], "only in outer spaces"),
        (None, ["a", "b"], ["x", ""], "is empty"),
        (None, ["a", "b"], ["x", None], "label is missing"),
        (None, ["a", "b"], ["x", float("nan")], "label is missing"),
        (None, [[1], [1, 2]], [0, 1], "differ in length"),
        ({"output": {"min_confidence": 0.5}}, ["a", "b"], [0, 1], "cannot apply"),
        ({"labels": {"map": {"0": "1"}}}, ["a", "b"], [0, 1], "cannot apply"),
        ({"input": {"strengths": None}}, WORDS, Y, "input.strengths"),
    ],
)
def test_what_cannot_be_fitted_is_refused_plainly(settings, X, y, said):
    with pytest.raises(ValueError, match=said):
        Classifier(settings).fit(X, y)


def test_x_must_keep_its_form():
    model = Classifier().fit(TEXTS, Y)
    with pytest.raises(ValueError, match=r"X is a list of dicts, but .* on a list of texts"):
        model.predict(ROWS)
    with pytest.raises(ValueError, match=r"of type str\. For one example, pass \[x\]"):
        model.predict(TEXTS[0])
    assert (model.predict_proba([None]) == model.predict_proba([""])).all()


def test_weights_shift_the_probabilities():
    def share_of_login(weight):
        model = Classifier().fit(TEXTS, Y, numpy.where(Y == "login", weight, 1))
        return model.predict_proba(TEXTS)[:, 1].mean()

    assert share_of_login(0.1) < share_of_login(1) < share_of_login(10)
