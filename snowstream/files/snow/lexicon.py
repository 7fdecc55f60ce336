"""The numbers that stand for named labels and features in a SNoW network file."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from snowstream.errors import UsageError
from snowstream.learner.hashing import STRENGTHS_PATH
from snowstream.learner.layout import BIAS_PATH
from snowstream.learner.settings import Label

BIAS_NUMBER = 4294967294

# A field's path, and a token in it.
Feature = tuple[str, str]

_WHOLE = re.compile(r"0|[1-9][0-9]{0,9}")


class Lexicon(BaseModel):
    """A number that it does not list stands for itself."""

    model_config = ConfigDict(extra="forbid")

    version: Literal[1]
    labels: dict[int, Label] = {}
    features: dict[int, Feature] = {}

    def check_fits(self, labels: set[int], features: set[int]) -> None:
        """Two of a network's numbers under one name would overwrite each other's weights."""
        for numbers, name_of in ((labels, self.label), (features, self.feature)):
            for name, uses in Counter(map(name_of, numbers)).most_common(1):
                if uses > 1:
                    raise UsageError(
                        f"With this lexicon, {uses} of the network's numbers stand for {name!r}. "
                        "Use the one that was exported with the network."
                    )

    def label(self, number: int) -> str:
        return self.labels.get(number, str(number))

    def feature(self, number: int) -> Feature:
        if number == BIAS_NUMBER:
            return BIAS_PATH, ""
        return self.features.get(number) or (STRENGTHS_PATH, str(number))


NO_LEXICON = Lexicon(version=1)


class Numbering:
    """What came in as a number keeps it. Names take the lowest numbers that are free.

    >>> numbering = Numbering(["spam", "0"], [("text", "win"), ("$strengths", "2")])
    >>> numbering.labels, numbering.lexicon.features
    ({'spam': 1, '0': 0}, {3: ('text', 'win')})
    """

    def __init__(self, labels: list[str], features: Iterable[Feature]) -> None:
        own_labels = {label: _as_number(label) for label in labels}
        own_features = {feature: _own_number(feature) for feature in sorted(set(features))}
        # SNoW's labels and features share one range of numbers.
        taken = {*own_labels.values(), *own_features.values()}
        free = (number for number in count() if number not in taken)
        self.labels = {name: next(free) if n is None else n for name, n in own_labels.items()}
        self.features = {name: next(free) if n is None else n for name, n in own_features.items()}
        self.lexicon = Lexicon(
            version=1,
            labels={n: name for name, n in self.labels.items() if own_labels[name] is None},
            features={n: name for name, n in self.features.items() if own_features[name] is None},
        )


def read_lexicon(path: Path) -> Lexicon:
    try:
        return Lexicon.model_validate_json(path.read_bytes())
    except OSError as error:
        raise UsageError(f"Cannot read the lexicon {path}: {error.strerror}.") from None
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"]))[:80] or "the file"
        raise UsageError(
            f"{path} is not a lexicon as `export --lexicon` writes it ({place}: {problem['msg']})."
        ) from None


def _own_number(feature: Feature) -> int | None:
    path, token = feature
    if path == BIAS_PATH:
        return BIAS_NUMBER
    return _as_number(token) if path == STRENGTHS_PATH else None


def _as_number(name: str) -> int | None:
    return int(name) if _WHOLE.fullmatch(name) and int(name) < BIAS_NUMBER else None
