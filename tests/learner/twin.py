"""The network in plain Python: the gate, the votes and vectors around twin_rules.py."""

import math
from collections import Counter, defaultdict
from typing import NamedTuple

from snowstream.learner.settings import Arow as ArowSettings
from tests.learner.twin_forest import Forest, ForestVoter
from tests.learner.twin_rehearsal import Rehearsal
from tests.learner.twin_rules import RULES, Arow, NearestMean, NumericArow


def softmax(scores):
    top = max(scores.values(), default=0)
    shares = {label: math.exp(score - top) for label, score in scores.items()}
    return normalised(shares)


def normalised(shares):
    total = sum(shares.values())
    return {label: share / total for label, share in shares.items()}


class Gate:
    def __init__(self):
        self.lifts, self.squares, self.labels = Counter(), Counter(), Counter()
        self.examples, self.counts = Counter(), defaultdict(Counter)

    def z(self, path):
        return self.lifts[path] / math.sqrt(self.squares[path]) if self.squares[path] else 0

    def open_fields(self, fields):
        best = max((self.z(field["path"]) for field in fields), default=0)
        passing = min(3.5, best / 4) if best >= 5 else -math.inf
        return [
            x for x in fields if x["strengths"] or self.z(x["path"]) >= passing or self.is_flag(x)
        ]

    def is_flag(self, field):
        examples = self.examples[field["path"]]
        is_usual = all(2 * self.counts[key].total() >= examples for key in field["keys"])
        return 0 < 4 * examples < self.labels.total() and is_usual

    def learn(self, fields, truth, rarity):
        share = self.labels[truth] / (self.labels.total() or 1)
        self.labels[truth] += 1
        for field in fields:
            path, counts = field["path"], [self.counts[key] for key in field["keys"]]
            lift = sum((c[truth] - c.total() * share) / (c.total() + 1) for c in counts)
            decay = 1 - 0.0001 * rarity
            self.lifts[path] = decay * self.lifts[path] + rarity * lift
            self.squares[path] = decay**2 * self.squares[path] + (rarity * lift) ** 2
            self.examples[path] += 1
            for count in counts:
                count[truth] += 1


class Calibration:
    def __init__(self):
        self.sharpnesses, self.squares = [1] * 5, [0] * 5

    def knots(self, raw_confidence):
        position = 4 * raw_confidence
        below = min(int(position), 3)
        return {below: 1 - (position - below), below + 1: position - below}

    def sharpness(self, raw_confidence):
        return sum(self.sharpnesses[k] * near for k, near in self.knots(raw_confidence).items())

    def apply(self, raw):
        if not raw:
            return raw
        sharpness = self.sharpness(max(raw.values()))
        return normalised({label: p**sharpness for label, p in raw.items()})

    def learn(self, raw_confidence, surprise, rarity, pace):
        for knot, near in self.knots(raw_confidence).items():
            self.squares[knot] = (1 - 0.001 * rarity) * self.squares[knot] + (surprise * near) ** 2
            factor = 1 + 0.15 * pace * surprise * near / math.sqrt(self.squares[knot] + 0.5)
            self.sharpnesses[knot] = min(max(self.sharpnesses[knot] * factor, 0.125), 4)


class Served(NamedTuple):
    """What the vote reads of a served prediction."""

    top: dict  # The likeliest labels, up to four, with their probabilities.
    raw_confidence: float
    sharpness: float
    leads: list  # By seat: the first label's gap less the second's.

    def confidence(self, sharpness):
        best, *_, last = self.top.values()
        power = sharpness / self.sharpness
        unlisted = max(1 - sum(self.top.values()), 0) / last if len(self.top) == 4 else 0
        listed = sum((p / best) ** power for p in self.top.values())
        return 1 / (listed + unlisted * (last / best) ** power)


class Twin:
    """It takes a message as its `contents()` and its candidates."""

    def __init__(self, settings):
        self.settings = settings
        self.labels = list(settings.labels)
        self.learners = [RULES.get(x.rule, ForestVoter)(x) for x in settings.learners]
        self.vector_learners = {}
        self.forest = Forest()
        self.gate = Gate() if settings.gate and settings.vote == "learned" else None
        firsts = {"numeric_arow": 1, "forest": 1, "recent_forest": 0}
        own = {x: firsts[x.settings.rule] for x in self.learners if x.settings.rule in firsts}
        self.says = defaultdict(lambda: 1 / (len(self.learners) - len(own) or 1), own)
        self.squares = Counter()
        self.calibration = Calibration()
        self.offsets, self.curvatures = Counter(), Counter()
        self.handicaps, self.miss_rates = Counter(), Counter()
        self.positives = Counter()
        self.rehearsal = Rehearsal()

    def features(self, fields):
        x = {}
        for field in self.gate.open_fields(fields) if self.gate else fields:
            x.update(
                zip(field["keys"], field["strengths"] or [1] * len(field["keys"]), strict=True)
            )
        return x | ({"bias": 1} if self.settings.bias else {})

    def voters(self, fields, labels):
        yield from self.linear_voters(fields, labels)
        forest_voters = [x for x in self.learners if isinstance(x, ForestVoter)]
        if forest_voters and (neighbours := self.forest.neighbours(fields)):
            yield from (
                (voter, (neighbours, self.forest.trust()), labels) for voter in forest_voters
            )

    def linear_voters(self, fields, labels):
        """Each learner, with what it sees and the labels for which it has a node."""
        x = self.features(fields)
        numbers = {f["path"]: f["number"] for f in fields if f["number"] is not None}
        for learner in self.learners:
            own = [label for label in labels if label in (learner.settings.labels or labels)]
            if isinstance(learner, ForestVoter):
                continue
            if not isinstance(learner, NumericArow):
                yield learner, x, own
            elif numbers:
                yield learner, numbers, own
        for field in fields:
            for learner in self.vector_learners.get(field["path"], ()):
                yield learner, dict(enumerate(field["vector"])), labels

    def competing(self, candidates):
        return [label for label in self.labels if not candidates or label in candidates]

    def gaps(self, fields, labels):
        gaps = {}
        for learner, x, own in self.voters(fields, labels):
            scores = learner.scores(x, own) or dict.fromkeys(labels, 0)
            best = max(scores.values(), default=0)
            u = {k: learner.stretch * max(scores.get(k, -math.inf) - best, -30) for k in labels}
            gaps[learner] = {k: u[k] / (1 - 0.15 * u[k]) for k in labels}
        return gaps

    def learned_vote(self, gaps, labels):
        logits = {k: sum(self.says[x] * d[k] for x, d in gaps.items()) for k in labels}
        return softmax({k: logits[k] + self.offsets[k] - self.handicaps[k] for k in labels})

    def snow_vote(self, fields, labels):
        outputs, confidences = Counter(), Counter()
        for learner, x, own in self.voters(fields, labels):
            scores = learner.scores(x, own)
            for label, output in softmax(scores).items():
                if learner.threshold is not None:
                    output = 1 / (1 + math.exp(learner.threshold - scores[label]))
                m = learner.mistakes[label]
                confidence = 101 * 102 / ((101 + m) * (102 + m))
                outputs[label] += confidence * output
                confidences[label] += confidence
        return normalised({label: outputs[label] / confidences[label] for label in outputs})

    def predict(self, fields, candidates):
        labels = self.competing(candidates)
        if self.settings.vote == "snow":
            return self.snow_vote(fields, labels)
        return self.calibration.apply(self.learned_vote(self.gaps(fields, labels), labels))

    def teach_vote(self, fields, truth, labels, served, rarity):
        gaps = self.gaps(fields, labels)
        p = self.learned_vote(gaps, labels)
        best = max(p, key=p.get, default=None)
        if served and served.sharpness:
            self.teach_served(served, list(gaps), truth, rarity)
        elif labels and not self.rehearsal.aftermath:
            surprise = (best == truth) - self.calibration.apply(p)[best]
            self.calibration.learn(p[best], surprise, rarity, self.rehearsal.pace())
            if truth in labels:
                self.descend(gaps, p, truth, rarity)
        if truth in labels:
            self.hold_recall(truth, best != truth)

    def teach_served(self, served, voters, truth, rarity):
        first, second, *_ = served.top
        confidence = served.confidence(self.calibration.sharpness(served.raw_confidence))
        surprise = (first == truth) - confidence
        is_rare = max(self.positives[first], self.positives[second]) >= 0.9 * self.positives.total()
        pace = self.rehearsal.pace() if is_rare else 1
        self.calibration.learn(served.raw_confidence, surprise, rarity, pace)
        if truth in (first, second) and (is_rare or not self.rehearsal.aftermath):
            gaps = {x: {first: served.leads[self.learners.index(x)], second: 0} for x in voters}
            lead = sum(self.says[x] * d[first] for x, d in gaps.items())
            p = softmax({first: lead + self.offsets[first], second: self.offsets[second]})
            self.descend(gaps, p, truth, rarity)

    def descend(self, gaps, p, truth, rarity):
        pace = self.rehearsal.pace()
        for learner, d in gaps.items():
            slope = sum(p[label] * d[label] for label in p) - d[truth]
            self.squares[learner] = (1 - 0.002 * rarity) * self.squares[learner] + slope**2
            step = 0.1 * pace * slope / math.sqrt(self.squares[learner] + 0.001)
            self.says[learner] = max(0, self.says[learner] - step)
        for label, share in p.items():
            error = (label == truth) - share
            curvature = self.curvatures[label] + share * (1 - share)
            self.offsets[label] += pace * error / (curvature + 20 + abs(error))
            self.curvatures[label] = min(curvature, 200)

    def hold_recall(self, truth, is_missed):
        handicap = self.handicaps[truth]
        self.handicaps = Counter({k: max(0.97 * h - 1e-4, 0) for k, h in self.handicaps.items()})
        if self.rehearsal.is_long(truth):
            step = 0.3 * (0.8 * self.miss_rates[truth] - is_missed)
            self.handicaps[truth] = max(handicap + step, 0)
        elif not self.rehearsal.aftermath:
            self.miss_rates[truth] += 0.03 * (is_missed - self.miss_rates[truth])

    def learn(self, fields, candidates, truth, served=None):
        """`served` is a Served, if the label is late."""
        rarity = min(1, 2 * (1 - self.positives[truth] / (self.positives.total() or 1)))
        if self.settings.vote == "learned":
            self.teach_vote(fields, truth, self.competing(candidates), served, rarity)
        self.positives[truth] += 1
        if truth not in self.labels:
            self.labels.append(truth)
        for field in fields:
            if field["vector"] and field["path"] not in self.vector_learners:
                self.vector_learners[field["path"]] = (
                    Arow(ArowSettings(regularization=3)),
                    NearestMean(),
                )
        labels = self.competing(candidates and [*candidates, truth])
        if any(isinstance(x, ForestVoter) for x in self.learners):
            open_fields = self.gate.open_fields(fields) if self.gate else fields
            paths = {field["path"] for field in open_fields}
            is_after_run = self.rehearsal.aftermath > 0
            self.forest.learn(fields, truth, paths, is_after_run, self.positives[truth] - 1)
        for learner, x, own in self.linear_voters(fields, labels):
            learner.learn(x, truth, own)
            learner.count_closed([k for f in fields for k in f["keys"] if k not in x], truth)
        if self.gate:
            self.gate.learn(fields, truth, rarity)
        if self.settings.vote == "learned":
            example = fields, [label for label in candidates or () if label in self.labels]
            for kept in self.rehearsal.follow(example, truth, self.labels, served is not None):
                self.rehearse(*kept[0], kept[1])

    def rehearse(self, fields, candidates, truth):
        labels = self.competing(candidates and [*candidates, truth])
        for learner, x, own in self.linear_voters(fields, labels):
            learner.rehearse(x, truth, own)
