"""The one way in which a service folds an entry, since HTTP may be using the model."""

from snowstream.journal.merge import EntryFeed
from snowstream.model.answers import Answers
from snowstream.model.model import Model


def fold_entry(model: Model, feed: EntryFeed, answers: Answers | None = None) -> None:
    with model.lock.for_folding:
        model.fold.apply(feed, answers, lock=model.lock)
