"""Finds fields that give the label away, such as a copy of it or a note written after the fact.

A rule is learned from each field alone on half of a sample, and tried on the other half. So
a field of unique values, which fits any half perfectly, is never taken for a leak.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from itertools import chain
from random import Random
from typing import NamedTuple

from snowstream.errors import Rejected
from snowstream.learner.hashing import STRENGTHS_PATH
from snowstream.messages.reader import MessageReader
from snowstream.messages.settings import InputSettings

# A label's marks are the features that this share of its messages have, out of at least so many.
MARK_SHARE = 0.75
MIN_MESSAGES_OF_LABEL = 3

# A rule is judged against always guessing the commonest label, if that errs at least this often.
MIN_GUESSING_MISTAKES = 10

# The share of those mistakes that a leak leaves. An honest category can come close to deciding
# the label, so a table of values must also be next to never wrong.
MISTAKES_LEFT = 0.12
WRONG_ANSWERS_OF_TABLE = 0.01

# A field with more values than this for each label is not the label under other names.
MAX_VALUES_PER_LABEL = 10

# Reading stops once this many messages have another label than the commonest: more would add time
# to every `train`, and no certainty.
ENOUGH_RARER_MESSAGES = 200
ENOUGH_PER_LABEL = 20

_Features = frozenset[Hashable]
_Case = tuple[_Features, str]
_Rule = Callable[[_Features], str | None]
_NO_FEATURES: _Features = frozenset()


class Leak(NamedTuple):
    """A field that gives the label away."""

    path: str
    share: float
    """How often this field alone gave the label."""

    @property
    def advice(self) -> str:
        return (
            f"The field {self.path!r} looks like a leak: it alone gives the label of "
            f"{self.share:.0%} of the messages tried. If it is not known when a prediction is "
            "needed, accuracy is too good to be true: set it to `ignore` in input.fields."
        )


def find_leaks(values: Iterable[bytes], settings: InputSettings) -> list[Leak]:
    """The leaks among a sample of messages, of which a thousand or two are enough."""
    shuffled = list(values)
    Random(0).shuffle(shuffled)
    messages = _read_labelled(shuffled, settings)
    occurrences = Counter(chain.from_iterable(fields for fields, _ in messages))
    leaks = []
    for path, count in sorted(occurrences.items()):
        if path == STRENGTHS_PATH or count < 2 * MIN_GUESSING_MISTAKES:
            continue
        cases = [(fields.get(path, _NO_FEATURES), label) for fields, label in messages]
        share = _share_given_away(cases)
        if share is None and count < len(cases):  # It may leak wherever it is filled in.
            share = _share_given_away([case for case in cases if case[0]])
        if share is not None:
            leaks.append(Leak(path, share))
    return leaks


def _read_labelled(
    values: Iterable[bytes], settings: InputSettings
) -> list[tuple[dict[str, _Features], str]]:
    # A label's marks must all be there, so pairs and parts of words would only hide a leak.
    reader = MessageReader(settings.model_copy(update={"text": "words"}))
    messages: list[tuple[dict[str, _Features], str]] = []
    labels: Counter[str] = Counter()
    commonest = 0
    for value in values:
        if len(messages) - commonest >= max(ENOUGH_RARER_MESSAGES, ENOUGH_PER_LABEL * len(labels)):
            break
        with suppress(Rejected):
            message = reader.read(value)
            if message.label is not None and not message.is_bare_label:
                # Neighbouring codes such as 101 and 102 share their bins, so the number counts too.
                fields: dict[str, _Features] = defaultdict(frozenset)
                for field in message.contents():  # A path has a field for each reading.
                    fields[field["path"]] |= {*field["keys"], field["number"]}
                messages.append((fields, message.label))
                labels[message.label] += 1
                commonest = max(commonest, labels[message.label])
    return messages


def _share_given_away(cases: list[_Case]) -> float | None:
    by_label: dict[str, list[_Features]] = defaultdict(list)
    for features, label in cases[::2]:
        by_label[label].append(features)
    known = {label: seen for label, seen in by_label.items() if len(seen) >= MIN_MESSAGES_OF_LABEL}
    trials = [case for case in cases[1::2] if case[1] in known]
    guessing = len(trials) - max(Counter(label for _, label in trials).values(), default=0)
    if guessing < MIN_GUESSING_MISTAKES:
        return None
    return _accuracy(_marks_rule(known), trials, guessing) or _by_table(known, trials, guessing)


def _marks_rule(by_label: dict[str, list[_Features]]) -> _Rule:
    """Answers the label with the most marks, of those whose marks are all there."""
    labels: dict[_Features, str | None] = {}
    for label, seen in by_label.items():
        counts, needed = Counter(chain.from_iterable(seen)), MARK_SHARE * len(seen)
        marks = frozenset([feature for feature, count in counts.items() if count >= needed])
        labels[marks] = None if marks in labels else label
    longest_first = sorted(labels, key=len, reverse=True)
    return lambda features: next(
        (labels[marks] for marks in longest_first if marks <= features), None
    )


def _by_table(
    by_label: dict[str, list[_Features]], trials: list[_Case], guessing: int
) -> float | None:
    """Answers the label that came with this very value. A few values may be new to it."""
    table = {features: label for label, seen in by_label.items() for features in seen}
    if len(table) > MAX_VALUES_PER_LABEL * len(by_label):
        return None
    wrong = sum(table.get(features, label) != label for features, label in trials)
    if wrong > WRONG_ANSWERS_OF_TABLE * guessing:
        return None
    return _accuracy(table.get, trials, guessing)


def _accuracy(rule: _Rule, trials: list[_Case], guessing: int) -> float | None:
    mistakes = 0
    for features, label in trials:
        mistakes += rule(features) != label
        if mistakes > MISTAKES_LEFT * guessing:
            return None
    return 1 - mistakes / len(trials)
