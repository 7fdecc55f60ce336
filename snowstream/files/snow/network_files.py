"""The text of SNoW's network files: for each node a `target` line, and then a line a link."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from snowstream.errors import UsageError
from snowstream.files.snow.lexicon import BIAS_NUMBER
from snowstream.files.spellings import PLAIN_NUMBER

# Each rule's parameters, in the file's order.
PARAMETERS = {
    "winnow": ("alpha", "beta", "threshold", "initial_weight"),
    "perceptron": ("learning_rate", "threshold", "initial_weight"),
    "naive_bayes": (),
}

# SNoW writes these two for naive Bayes, and they affect nothing here.
_BAYES_PARAMETERS = (0.1, 0.5)
_UNSEEN_LOG_PROBABILITY = -15

_WHOLE, _REAL = r"(\d{1,18})", f"({PLAIN_NUMBER.pattern})"
_TARGET = re.compile(
    rf"target\s++{_WHOLE}\s++\S++\s++{_REAL}\s++{_WHOLE}\s++{_WHOLE}\s++(\w++)\s++{_WHOLE}"
    r"((?:\s++\S++){0,4})",
    re.ASCII | re.IGNORECASE,
)
_LINK = re.compile(
    r"\s*+:\s*+".join([_WHOLE] * 4) + rf"\s++{_WHOLE}\s++{_REAL}",
    re.ASCII,
)
_RULES = {rule.replace("_", ""): rule for rule in PARAMETERS}


@dataclass
class Target:
    """One node of a SNoW network: a label's weights under one learner."""

    label: int
    learner: int
    cloud_confidence: float
    positives: int
    negatives: int
    rule: str
    parameters: dict[str, float]
    links: dict[int, tuple[int, int, float]] = field(default_factory=dict)
    """By feature: its count, its updates and its weight."""
    line: int = 0


def format_targets(targets: Iterable[Target]) -> Iterator[str]:
    for target in targets:
        label, learner = target.label, target.learner
        parameters = " ".join(f"{x:.15g}" for x in target.parameters.values() or _BAYES_PARAMETERS)
        yield (
            f"target {label} {_prior(target):.12g} {target.cloud_confidence:.12g} "
            f"{target.positives} {target.negatives} {target.rule.replace('_', '')} {learner} "
            f"{parameters}\n"
        )
        # Nine digits give back the very same 32-bit weight.
        for feature, (count, updates, weight) in sorted(target.links.items()):
            yield f"{label} : {learner} : {feature:10} : {count:10} {updates:10} {weight:18.9g}\n"
        yield "\n"


def _prior(target: Target) -> float:
    if target.rule != "naive_bayes":
        return 1
    if not target.positives:
        return _UNSEEN_LOG_PROBABILITY
    return math.log(target.positives / (target.positives + target.negatives))


def parse_targets(
    lines: Iterable[tuple[int, str | None]], name: str, max_lines: int
) -> list[Target]:
    """Takes numbered lines, with None for one that is too long."""
    targets: dict[tuple[int, int], Target] = {}
    for number, line in lines:
        try:
            if line is None:
                raise ValueError("it is far too long for a network file")
            if number > max_lines:
                raise ValueError("the network is too large. Raise network.max_links")
            if line := line.removeprefix("\ufeff").strip():
                _take_line(line, number, targets)
        except ValueError as error:
            raise UsageError(f"{name}, line {number}: {error}.") from None
    if not targets:
        raise UsageError(f"{name} has no `target` line, so it is not a SNoW network file.")
    return list(targets.values())


def _take_line(line: str, number: int, targets: dict[tuple[int, int], Target]) -> None:
    if match := _LINK.fullmatch(line):
        label, learner, feature, count, updates = map(int, match.groups()[:5])
        if (target := targets.get((label, learner))) is None:
            raise ValueError(f"no `target` line above has label {label} and learner {learner}")
        _add_link(target, feature, count, updates, float(match[6]))
    elif match := _TARGET.fullmatch(line):
        target = _target(match, number)
        if (first := targets.setdefault((target.label, target.learner), target)) is not target:
            raise ValueError(f"this node is already on line {first.line}")
    else:
        raise ValueError(
            "expected `target LABEL PRIOR CONFIDENCE POSITIVES NEGATIVES RULE LEARNER PARAMETERS` "
            f"or `LABEL : LEARNER : FEATURE : COUNT UPDATES WEIGHT`, got {line[:60]!r}"
        )


def _add_link(target: Target, feature: int, count: int, updates: int, weight: float) -> None:
    if feature in target.links:
        raise ValueError(f"the node already has a link to feature {feature}")
    if feature > BIAS_NUMBER or max(count, updates) >= 2**32:
        raise ValueError("a feature and its counts must fit in 32 bits")
    if not math.isfinite(weight) or (target.rule == "winnow" and weight < 0):
        raise ValueError("a weight must be finite, and Winnow's cannot be negative")
    target.links[feature] = count, updates, weight


def _target(match: re.Match[str], line: int) -> Target:
    label, confidence, positives, negatives, written_rule, learner, rest = match.groups()
    if (rule := _RULES.get(written_rule.lower().replace("_", ""))) is None:
        raise ValueError(f"expected the rule {' or '.join(_RULES)}, got {written_rule[:40]!r}")
    if int(label) >= BIAS_NUMBER:
        raise ValueError(f"a label must be below {BIAS_NUMBER}")
    names = PARAMETERS[rule]
    values = rest.split() if names else []
    if len(values) != len(names) or not all(map(PLAIN_NUMBER.fullmatch, values)):
        raise ValueError(f"expected numbers for {', '.join(names)} after the learner's index")
    parameters = dict(zip(names, map(float, values), strict=True))
    counts = int(positives), int(negatives)
    return Target(int(label), int(learner), float(confidence), *counts, rule, parameters, line=line)
