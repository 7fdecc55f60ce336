"""The `network` section: everything is checked here, so that the kernel need check nothing."""

from collections import Counter
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from snowstream.settings import Section

# A link names its label in 16 bits.
MAX_LABELS = 65_535

# Every learner widens every link, and the kernel keeps a few numbers for each on its stack.
MAX_LEARNERS = 16

# The kernel keeps an example's strongest wrong labels on its stack.
MAX_RIVALS = 16

# Rows of links are addressed in 32 bits.
MAX_LINKS = 500_000_000

# Keeps every activation far inside the range of a float.
MAX_PARAMETER = 1e6

# The most that one example may weigh. Counts have 32 bits, and hold thousands of such examples.
MAX_IMPORTANCE = 1e6

# A lighter example counts as this, so that dividing by its weight stays within a float.
MIN_IMPORTANCE = 1e-12

# The largest label of `task: number`. Weights are 32-bit floats, and sums of them must fit too.
MAX_QUANTITY = 1e30

# The rules that learn a number. No other rule does.
NUMBER_RULES = ("gradient_descent", "exponentiated_gradient")

# These only bound a network, so its weights stay usable when they change.
LIMIT_KEYS = frozenset({"labels", "max_labels", "max_links"})

# The learners that work on a message's vectors. They come after those of `learners`.
DENSE_LEARNER_NAMES = ("vector_arow", "vector_mean")

# The rules that share the cloud's one forest.
FOREST_RULES = ("forest", "recent_forest")


def _as_label(value: object) -> object:
    """Spells a label as a message's label is spelt."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return value


def _distinct(labels: list[str]) -> list[str]:
    repeated = [label for label, count in Counter(labels).items() if count > 1]
    if repeated:
        raise ValueError(f"the label {repeated[0]!r} is listed twice; list each label once")
    return labels


def _as_pair(value: object) -> object:
    return value if isinstance(value, list | tuple) else (value, value)


Label = Annotated[str, Field(min_length=1), BeforeValidator(_as_label)]
Labels = Annotated[list[Label], AfterValidator(_distinct)]
Number = Annotated[float, Field(ge=-MAX_PARAMETER, le=MAX_PARAMETER)]
Positive = Annotated[float, Field(ge=1 / MAX_PARAMETER, le=MAX_PARAMETER)]
Rivals = Annotated[int, Field(ge=1, le=MAX_RIVALS)]
Thickness = Annotated[float, Field(ge=0, le=MAX_PARAMETER)]


class _Learner(Section):
    """The settings that every rule has."""

    name: str = ""
    """Shown in metrics and explanations. The default is the rule, numbered if it repeats."""
    labels: Labels = Field(default=[])
    """The labels for which this learner has a node. Empty: all."""


class _ThresholdLearner(_Learner):
    """The settings that Winnow and Perceptron share."""

    eligibility: int = Field(default=2, ge=1, le=1_000_000)
    """How often a node counts a feature before it links it."""
    links: Literal["sparse", "full"] = "sparse"
    """`sparse`: a node counts features in its positive examples; `full`: in all."""
    margin: Annotated[tuple[Thickness, Thickness], BeforeValidator(_as_pair)] = (0.0, 0.0)
    """The thick separator: one number, or one for positive and one for negative examples."""
    threshold_relative: bool = False
    """An update lands the activation beside the threshold in one step."""
    policy: Literal["one_vs_all", "multiclass", "conservative"] = "one_vs_all"
    """Compare each node with the threshold, with every rival, or with the strongest rival."""
    normalize: bool = False
    """Divide the activation by the sum of the example's absolute strengths."""


class Winnow(_ThresholdLearner):
    """Multiplicative updates, on mistakes only."""

    rule: Literal["winnow"] = "winnow"
    """The learning rule."""
    alpha: float = Field(default=1.35, gt=1, le=MAX_PARAMETER)
    """The factor of a promotion."""
    beta: float = Field(default=0.8, ge=1 / MAX_PARAMETER, lt=1)
    """The factor of a demotion."""
    threshold: Positive = 4.0
    """The activation at which a node says yes."""
    initial_weight: Positive = 0.2
    """A new link's weight."""


class Perceptron(_ThresholdLearner):
    """Additive updates, on mistakes only."""

    rule: Literal["perceptron"] = "perceptron"
    """The learning rule."""
    learning_rate: Positive = 0.1
    """The size of a step."""
    threshold: Number = 4.0
    """The activation at which a node says yes."""
    initial_weight: Number = 0.2
    """A new link's weight."""


class NaiveBayes(_Learner):
    """SNoW's naive Bayes."""

    rule: Literal["naive_bayes"] = "naive_bayes"
    """The learning rule."""


class Arow(_Learner):
    """The Perceptron with a step size for each weight."""

    rule: Literal["arow"] = "arow"
    """The learning rule."""
    regularization: Positive = 0.3
    """Larger values make smaller steps."""
    rivals: Rivals = 3
    """How many of the strongest wrong labels an example is learned against."""


class PassiveAggressive(_Learner):
    """The Perceptron whose step is as large as its error, so it never settles."""

    rule: Literal["passive_aggressive"] = "passive_aggressive"
    """The learning rule."""
    regularization: Positive = 0.5
    """Larger values make smaller steps."""


class NumericArow(_Learner):
    """AROW over the standardised values of the numeric fields, and over nothing else."""

    rule: Literal["numeric_arow"] = "numeric_arow"
    """The learning rule."""
    regularization: Positive = 3.0
    """Larger values make smaller steps."""
    rivals: Rivals = 3
    """How many of the strongest wrong labels an example is learned against."""


class MultinomialBayes(_Learner):
    """Naive Bayes over counts of features, with additive smoothing."""

    rule: Literal["multinomial_bayes"] = "multinomial_bayes"
    """The learning rule."""
    smoothing: Positive = 0.1
    """What is added to every count."""


class GradientDescent(_Learner):
    """For `task: number`: additive updates, in proportion to the error."""

    rule: Literal["gradient_descent"] = "gradient_descent"
    """The learning rule."""
    learning_rate: Positive = 0.01
    """The size of a step."""
    initial_weight: Number = 0.0
    """A new link's weight."""


class ExponentiatedGradient(_Learner):
    """For `task: number`: multiplicative updates, which keep the weights' total."""

    rule: Literal["exponentiated_gradient"] = "exponentiated_gradient"
    """The learning rule."""
    learning_rate: Positive = 0.01
    """The size of a step."""
    initial_weight: Positive = 1.0
    """Each of a new link's two weights, the positive and the negative. It bounds the prediction."""


class Forest(_Learner):
    """Randomised trees over the last examples' numbers and categories. It learns conjunctions."""

    rule: Literal["forest"] = "forest"
    """The learning rule."""


class RecentForest(_Learner):
    """The same trees, in whose leaves recent examples count for more. It follows a drift."""

    rule: Literal["recent_forest"] = "recent_forest"
    """The learning rule."""


Learner = Annotated[
    Winnow
    | Perceptron
    | NaiveBayes
    | Arow
    | PassiveAggressive
    | NumericArow
    | MultinomialBayes
    | Forest
    | RecentForest
    | GradientDescent
    | ExponentiatedGradient,
    Field(discriminator="rule"),
]

_WINNOW: dict[str, Any] = {"initial_weight": 6.0, "eligibility": 1, "normalize": True}
DEFAULT_CLOUD: list[Learner] = [
    Winnow(name="steady", alpha=1.3, beta=0.8, margin=(1.5, 1.5), **_WINNOW),
    Winnow(
        name="quick", alpha=1.2, beta=0.85, margin=(0.5, 0.5), threshold_relative=True, **_WINNOW
    ),
    Arow(name="arow"),
    PassiveAggressive(name="nimble"),
    MultinomialBayes(name="bayes", smoothing=0.05),
    NumericArow(name="numbers"),
    Forest(name="forest"),
    RecentForest(name="recent"),
]


class NetworkSettings(Section):
    """The learners, their vote, and the limits on what they keep."""

    labels: Labels = Field(default=[])
    """A closed list of labels: any other is not learned. Empty: labels are discovered."""
    max_labels: int = Field(default=1000, ge=1, le=MAX_LABELS)
    """A label beyond this many is not learned, unless stale ones make room."""
    max_links: int = Field(default=10_000_000, ge=1, le=MAX_LINKS)
    """Feature-label pairs. Beyond it, the features longest unlearned-from are forgotten."""
    bias: bool = True
    """Add a feature that is active in every example."""
    vote: Literal["learned", "snow"] = "learned"
    """`learned` weighs the learners and calibrates the confidence; `snow` is the textbook's."""
    gate: bool = True
    """Leave out fields that say nothing about the label. It is off under `vote: snow`."""
    learners: list[Learner] = Field(default=DEFAULT_CLOUD, min_length=1, max_length=MAX_LEARNERS)
    """The learners of each label's cloud. Absent: the default cloud."""

    @field_validator("learners")
    @classmethod
    def _name_learners(cls, learners: list[Learner]) -> list[Learner]:
        rules: list[str] = [learner.rule for learner in learners]
        for rule in ("numeric_arow", "multinomial_bayes", *FOREST_RULES):
            if rules.count(rule) > 1:
                raise ValueError(f"only one learner may have the rule {rule}")
        named = []
        for index, learner in enumerate(learners):
            rule = learner.rule
            numbered = f"{rule}{rules[: index + 1].count(rule)}" if rules.count(rule) > 1 else rule
            named.append(learner.model_copy(update={"name": learner.name or numbered}))
        names = Counter([*(learner.name for learner in named), *DENSE_LEARNER_NAMES])
        name, count = names.most_common(1)[0]
        if count > 1:
            raise ValueError(f"the name {name!r} is taken; give each learner its own")
        return named

    @model_validator(mode="after")
    def _check_labels(self) -> Self:
        if len(self.labels) > self.max_labels:
            raise ValueError(
                f"labels lists {len(self.labels)} labels, but max_labels is {self.max_labels}; "
                "raise max_labels"
            )
        for learner in self.learners:
            strangers = set(learner.labels) - set(self.labels)
            if self.labels and strangers:
                raise ValueError(
                    f"the learner {learner.name!r} has the label {min(strangers)!r}, "
                    "which labels does not list; add it there"
                )
        return self

    def check_tasks(self, tasks: set[str]) -> None:
        """Raises ValueError unless the learners suit these tasks: class, tags or number."""
        for_numbers = [x for x in self.learners if x.rule in NUMBER_RULES]
        for_labels = [x for x in self.learners if x.rule not in NUMBER_RULES]
        if for_numbers and "number" not in tasks:
            raise ValueError(
                f"the rule {for_numbers[0].rule} learns a number; set the task to number"
            )
        if not for_labels and tasks != {"number"}:
            raise ValueError("these learners learn only numbers; add one for labels, such as arow")
        if not for_numbers and tasks == {"number"} and self.learners != DEFAULT_CLOUD:
            raise ValueError(
                f"the rule {for_labels[0].rule} cannot learn a number; "
                f"use {' or '.join(NUMBER_RULES)}, or leave network.learners out"
            )
        for learner in for_labels if "tags" in tasks else []:
            if isinstance(learner, _ThresholdLearner) and learner.policy != "one_vs_all":
                raise ValueError(f"tags need the policy one_vs_all; set it for {learner.name!r}")
