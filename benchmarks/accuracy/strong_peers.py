"""Tuned Vowpal Wabbit, and batch models that are fitted anew as the stream grows."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_union
from sklearn.svm import LinearSVC
from vowpalwabbit import Workspace

from benchmarks.accuracy.peer_features import WORD, vowpal_features
from benchmarks.accuracy.peers import labels_of
from benchmarks.accuracy.streams import Row

# For each row, how much the peer favoured each label, in the order of `labels_of`.
Scores = np.ndarray

VOWPAL_LOSSES = ("", "--loss_function logistic -l 2")
VOWPAL_ON_TEXT = ("", "--ngram 2", "--ngram 2 --affix +5")
VOWPAL_ON_TABLES = ("", "-q ::")

REFIT_GROWTH = 1.1


def vowpal_grid(rows: Sequence[Row], *, is_text: bool) -> Iterator[Scores]:
    """One run for each setting. A text keeps the order of its words, which n-grams need."""
    if is_text:
        lines = ["| " + " ".join(WORD.findall(row.fields["text"].casefold())) for row in rows]
    else:
        lines = [vowpal_features(row.fields) for row in rows]
    for loss, features in product(VOWPAL_LOSSES, VOWPAL_ON_TEXT if is_text else VOWPAL_ON_TABLES):
        yield _vowpal(f"{loss} {features}", lines, class_numbers(rows))


def refit(rows: Sequence[Row], *, is_text: bool) -> Scores:
    """A linear SVM on text, whose IDF sees the whole stream, and LightGBM on a table."""
    if is_text:
        vectorizer = make_union(
            TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
            TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), sublinear_tf=True),
        )
        texts = vectorizer.fit_transform([row.fields["text"] for row in rows])
        return _refitted(_svm_scores, texts.tocsr(), class_numbers(rows))
    table = pd.DataFrame([row.fields for row in rows])
    table = table.astype(dict.fromkeys(table.select_dtypes(exclude="number"), "category"))
    return _refitted(_lightgbm_scores, table, class_numbers(rows))


def class_numbers(rows: Sequence[Row]) -> np.ndarray:
    """Labels are numbered as they first appear."""
    numbers = {label: number for number, label in enumerate(labels_of(rows))}
    return np.array([numbers[row.label] for row in rows])


def _vowpal(options: str, lines: list[str], classes: np.ndarray) -> Scores:
    workspace = Workspace(f"--oaa {classes.max() + 1} --scores -b 24 --quiet {options}".strip())
    scores = []
    for line, number in zip(lines, classes, strict=True):
        scores.append(workspace.predict(line))
        workspace.learn(f"{number + 1} {line}")
    workspace.finish()
    return np.array(scores)


def _refitted(
    fit_and_score: Callable[[Any, np.ndarray, Any], Scores], inputs: Any, classes: np.ndarray
) -> Scores:
    """Until two labels have come, it answers the first."""
    scores = np.full((len(classes), classes.max() + 1), -np.inf)
    start = int(np.argmax(classes == 1)) + 1
    scores[:start] = np.where(np.arange(scores.shape[1]), -1, 0)
    while start < len(classes):
        end = max(start + 1, int(start * REFIT_GROWTH))
        known = fit_and_score(inputs[:start], classes[:start], inputs[start:end])
        scores[start:end, : known.shape[1]] = known
        start = end
    return scores


def _svm_scores(past: Any, classes: np.ndarray, coming: Any) -> Scores:
    margins = LinearSVC(C=0.5, random_state=0).fit(past, classes).decision_function(coming)
    return margins if margins.ndim == 2 else np.column_stack([-margins, margins])


def _lightgbm_scores(past: Any, classes: np.ndarray, coming: Any) -> Scores:
    model = LGBMClassifier(reg_lambda=1, n_jobs=1, verbose=-1)
    return model.fit(past, classes).predict_proba(coming)
