"""The learning rules in plain Python: slow, obvious, and in double precision.

An example is a dict from feature to strength. A learner scores the labels that it is given.
"""

import math
from collections import Counter, defaultdict


class Learner:
    threshold = None
    stretch = 1

    def __init__(self, settings):
        self.settings = settings
        self.mistakes = Counter()

    def scores(self, x, labels):
        return {label: self.score(x, label) for label in labels}

    def rehearse(self, x, truth, labels):
        """Learns an example again: weights change, and nothing is counted."""

    def count_closed(self, features, truth):
        """Features go on being counted for the true label while the gate keeps them out."""


class Threshold(Learner):
    def __init__(self, settings):
        super().__init__(settings)
        self.threshold = settings.threshold
        self.weights = defaultdict(dict)
        self.counts = defaultdict(Counter)

    def norm(self, x):
        return (sum(map(abs, x.values())) or 1) if self.settings.normalize else 1

    def linked(self, x, label):
        return {feature: s for feature, s in x.items() if feature in self.weights[label]}

    def score(self, x, label):
        weights = self.weights[label]
        return sum(weights[f] * s for f, s in self.linked(x, label).items()) / self.norm(x)

    def learn(self, x, truth, labels):
        for label in labels:
            if label == truth or self.settings.links == "full":
                self.count(x, label)
        self.rehearse(x, truth, labels)

    def rehearse(self, x, truth, labels):
        if self.settings.policy == "one_vs_all":
            self.compare_with_threshold(x, truth, labels)
        elif truth in labels:
            self.compare_with_rivals(x, truth, [label for label in labels if label != truth])

    def count_closed(self, features, truth):
        if self.settings.links == "sparse":
            self.counts[truth].update(features)

    def count(self, x, label):
        for feature in x:
            self.counts[label][feature] += 1
            if self.counts[label][feature] >= self.settings.eligibility:
                self.weights[label].setdefault(feature, self.settings.initial_weight)

    def compare_with_threshold(self, x, truth, labels):
        above, below = self.settings.margin
        for label, score in self.scores(x, labels).items():
            if label == truth and score < self.threshold + above:
                self.update(x, label, up=True)
            elif label != truth and score >= self.threshold - below:
                self.update(x, label, up=False)

    def compare_with_rivals(self, x, truth, rivals):
        if self.settings.policy == "conservative" and rivals:
            rivals = [max(rivals, key=lambda rival: self.score(x, rival))]
        for rival in rivals:
            if self.score(x, rival) >= self.score(x, truth):
                self.update(x, rival, up=False)
                self.update(x, truth, up=True)


class Winnow(Threshold):
    def update(self, x, label, up):
        self.mistakes[label] += 1
        rate, score = self.settings.alpha if up else self.settings.beta, self.score(x, label)
        for feature, s in self.linked(x, label).items():
            is_relative = self.settings.threshold_relative and score > 0
            factor = rate * self.threshold / score if is_relative else rate**s
            weight = self.weights[label][feature] * factor
            self.weights[label][feature] = min(max(weight, 1e-12), 1e12)


class Perceptron(Threshold):
    def update(self, x, label, up):
        self.mistakes[label] += 1
        step, linked = self.settings.learning_rate * (1 if up else -1), self.linked(x, label)
        if self.settings.threshold_relative and linked:
            squares = sum(s * s for s in linked.values())
            step = (step + self.threshold - self.score(x, label)) * self.norm(x) / squares
        for feature, s in linked.items():
            self.weights[label][feature] += step * s


class Counting(Learner):
    def __init__(self, settings):
        super().__init__(settings)
        self.counts = defaultdict(Counter)
        self.positives, self.examples, self.masses = Counter(), Counter(), Counter()

    def scores(self, x, labels):
        return super().scores(x, [label for label in labels if self.positives[label]])

    def learn(self, x, truth, labels):
        self.examples.update(labels)
        if truth in labels:
            self.positives[truth] += 1
            self.masses[truth] += len(x)
            self.counts[truth].update(x.keys())

    def count_closed(self, features, truth):
        self.counts[truth].update(features)


class NaiveBayes(Counting):
    def score(self, x, label):
        counts, positives = self.counts[label], self.positives[label]
        terms = (s * (math.log(counts[f] / positives) if counts[f] else -15) for f, s in x.items())
        return math.log(positives / self.examples[label]) + sum(terms)


class MultinomialBayes(Counting):
    def __init__(self, settings):
        super().__init__(settings)
        self.known, self.vocabulary = set(), set()

    def learn(self, x, truth, labels):
        super().learn(x, truth, labels)
        self.known.update(x)
        self.vocabulary.update(x)

    def count_closed(self, features, truth):
        super().count_closed(features, truth)
        self.known.update(features)

    def score(self, x, label):
        smoothing, counts = self.settings.smoothing, self.counts[label]
        mass = self.masses[label] + smoothing * len(self.vocabulary)
        terms = (math.log((counts[f] + smoothing) / mass) for f in x if f in self.known)
        return (math.log(self.positives[label]) + sum(terms)) / math.sqrt(len(x) or 1)


def unit(x):
    length = math.hypot(*x.values()) or 1
    return {feature: s / length for feature, s in x.items()}


def dot(weights, x):
    return sum(weights.get(feature, 0) * s for feature, s in x.items())


class Arow(Learner):
    stretch = 3

    def __init__(self, settings):
        super().__init__(settings)
        self.weights = defaultdict(dict)
        self.variances = defaultdict(lambda: defaultdict(lambda: 1.0))

    scaled = staticmethod(unit)

    def score(self, x, label):
        return dot(self.weights[label], self.scaled(x))

    def learn(self, x, truth, labels):
        self.rehearse(x, truth, labels)

    def rehearse(self, x, truth, labels):
        if truth not in labels:
            return
        scores = self.scores(x, [label for label in labels if label != truth])
        for rival in sorted(scores, key=lambda label: -scores[label])[
            : getattr(self.settings, "rivals", 1)
        ]:
            lead = self.score(x, truth) - self.score(x, rival)
            if lead < 1:
                self.mistakes.update([truth, rival])
                self.separate(self.scaled(x), truth, rival, 1 - lead)

    def separate(self, x, truth, rival, loss):
        own, other = self.variances[truth], self.variances[rival]
        uncertainty = sum(s * s * (own[f] + other[f]) for f, s in x.items())
        b = 1 / (uncertainty + self.settings.regularization)
        for label, sign in ((truth, 1), (rival, -1)):
            weights, variances = self.weights[label], self.variances[label]
            for f, s in x.items():
                weights[f] = weights.get(f, 0) + sign * loss * b * variances[f] * s
                variances[f] -= b * (variances[f] * s) ** 2


class PassiveAggressive(Arow):
    def separate(self, x, truth, rival, loss):
        for label, sign in ((truth, 1), (rival, -1)):
            weights = self.weights[label]
            for f, s in x.items():
                weights[f] = weights.get(f, 0) + sign * s * loss / (
                    2 + self.settings.regularization
                )


class Scale:
    def __init__(self):
        self.old, self.young, self.span = [], [], 8
        self.mean = self.deviation = 0

    def z(self, number):
        return min(max((number - self.mean) / self.deviation, -4), 4) if self.deviation else 0

    def observe(self, number):
        if self.deviation:
            number = self.mean + self.z(number) * self.deviation
        self.old.append(number)
        self.young.append(number)
        if len(self.young) == self.span:
            self.old, self.young, self.span = self.young, [], min(2 * self.span, 1024)
        self.mean = sum(self.old) / len(self.old)
        self.deviation = math.sqrt(sum((x - self.mean) ** 2 for x in self.old) / len(self.old))


class NumericArow(Arow):
    """Its example is a dict from path to number."""

    def __init__(self, settings):
        super().__init__(settings)
        self.scales = defaultdict(Scale)

    def scaled(self, x):
        standard = {path: self.scales[path].z(number) for path, number in x.items()} | {None: 1}
        return {path: z / math.sqrt(len(x)) for path, z in standard.items()}

    def separate(self, x, truth, rival, loss):
        for variances in (self.variances[truth], self.variances[rival]):
            for path in x:
                variances[path] += 0.002 * (1 - variances[path])
        super().separate(x, truth, rival, loss)

    def learn(self, x, truth, labels):
        super().learn(x, truth, labels)
        for path, number in x.items():
            self.scales[path].observe(number)


class NearestMean(Learner):
    def __init__(self):
        super().__init__(None)
        self.totals = defaultdict(Counter)

    def score(self, x, label):
        return 10 * dot(unit(self.totals[label]), x)

    def learn(self, x, truth, labels):
        self.totals[truth].update(x)


RULES = {
    "winnow": Winnow,
    "perceptron": Perceptron,
    "naive_bayes": NaiveBayes,
    "arow": Arow,
    "passive_aggressive": PassiveAggressive,
    "numeric_arow": NumericArow,
    "multinomial_bayes": MultinomialBayes,
}
