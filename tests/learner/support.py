"""Networks, examples and generated streams for the learner's tests."""

import random

from snowstream.learner.core import Core
from snowstream.learner.nodes import list_links
from snowstream.learner.settings import DEFAULT_CLOUD, FOREST_RULES, NetworkSettings
from snowstream.messages.reader import MessageReader
from snowstream.messages.settings import InputSettings

# With words alone, a test can tell from a text which features the learner gets.
READER = MessageReader(InputSettings(text="words"))

WINNOW = {"rule": "winnow", "initial_weight": 0.37}
PERCEPTRON = {"rule": "perceptron", "initial_weight": 0.37, "learning_rate": 0.113}

# Between them, these have every rule, policy and vote.
NETWORKS = {
    "default": {},
    "no gate or bias": {"gate": False, "bias": False},
    "winnow": {"vote": "snow", "learners": [WINNOW]},
    "perceptron": {"vote": "snow", "learners": [PERCEPTRON]},
    "naive bayes": {"vote": "snow", "learners": [{"rule": "naive_bayes"}]},
    "arow": {"learners": [{"rule": "arow", "rivals": 2}]},
    "passive-aggressive": {"learners": [{"rule": "passive_aggressive"}]},
    "numbers first": {"learners": [{"rule": "numeric_arow", "rivals": 1}, WINNOW]},
    "multinomial bayes": {"learners": [{"rule": "multinomial_bayes"}]},
    "relative": {
        "vote": "snow",
        "learners": [
            WINNOW | {"threshold_relative": True, "margin": [0.3, 0.2]},
            PERCEPTRON | {"threshold_relative": True, "eligibility": 3},
            PERCEPTRON | {"threshold_relative": True, "normalize": True, "threshold": 0.51},
        ],
    },
    "policies": {
        "learners": [
            WINNOW | {"policy": "multiclass"},
            PERCEPTRON | {"policy": "conservative", "eligibility": 1},
            WINNOW | {"links": "full"},
        ]
    },
    "clouds by label": {
        "vote": "snow",
        "learners": [
            WINNOW | {"labels": ["0", "1"]},
            PERCEPTRON | {"labels": ["1", "2"], "links": "full"},
            {"rule": "naive_bayes", "labels": ["0", "2", "3"]},
            {"rule": "arow", "labels": ["1", "3"]},
        ],
    },
}


# The default cloud of the first release, which has no forest.
LINEAR = [learner for learner in DEFAULT_CLOUD if learner.rule not in FOREST_RULES]


def network(**settings):
    return Core(NetworkSettings(**settings))


def example(fields):
    return READER.read_fields(fields)


def probabilities(core, fields):
    ranked = core.predict(example(fields)).top(len(core.labels))
    return {core.labels[index]: probability for index, probability in ranked}


def train(core, rows):
    """Predicts and then learns each (fields, label), and returns which predictions were right."""
    hits = []
    for fields, label in rows:
        message = example(fields)
        hits.append(core.predict(message).best == core.learn(message, label))
    return hits


def trained(rows, **settings):
    core = network(**settings)
    train(core, rows)
    return core


def reloaded(core, **changes):
    return Core.load(core.settings.model_copy(update=changes), b"".join(core.dump()))


def weights(core, label, learner=0):
    links = list_links(core)
    return {x.token: x.weight for x in links if (x.label, x.learner) == (label, learner)}


def stream(count, seed=0, labels=4, parts=("text",)):
    """Generated rows. Each of `parts` but "noise" says something about the label."""
    rng = random.Random(seed)
    rows = []
    for _ in range(count):
        label = rng.randrange(labels)
        topic = [f"t{label}w{rng.randrange(12)}" for _ in range(rng.randrange(4))]
        common = [f"w{int(rng.expovariate(0.05))}" for _ in range(rng.randrange(3, 9))]
        fields = {
            "text": " ".join(topic + common),
            "strengths": {str(rng.randrange(8) + label): rng.uniform(-0.5, 2) for _ in range(4)},
            "candidates": [str(label), *(str(rng.randrange(labels + 1)) for _ in range(2))],
            "vector": [rng.gauss(0.8 * (i % labels == label), 1) for i in range(20)],
            "size": rng.gauss(100 + label, 2),
            "shape": {"width": rng.lognormvariate(label / 3, 1)} if rng.random() < 0.7 else None,
            "flags": dict.fromkeys(topic + common[:1], True),
            "noise": f"n{rng.randrange(50)}",
        }
        rows.append(({part: fields[part] for part in parts}, str(label)))
    return rows


ALL_PARTS = ("text", "strengths", "candidates", "vector", "size", "shape", "flags", "noise")
