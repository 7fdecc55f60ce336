# cython: boundscheck=False, wraparound=False
"""The network: it predicts an example, and learns its label."""

from libc.stdint cimport uint32_t

from snowstream.learner.forgetting cimport tidy
from snowstream.learner.table cimport find_slot
from snowstream.learner.vote cimport decide_as_snow, decide_by_softmax, hear, learn_weights
from snowstream.learner.voter cimport Learner, Voter

from collections import namedtuple
from hashlib import blake2b

from snowstream.learner import arow, bayes, threshold, vote
from snowstream.learner.archive import dump_rows, hash_rows, load_rows
from snowstream.learner.layout import Layout
from snowstream.learner.settings import DENSE_LEARNER_NAMES, MAX_LABELS
from snowstream.learner.state import Outline, SectionReader, encode_rules, write_sections
from snowstream.learner.vectors import MAX_VECTOR_FIELDS

globals()["Prediction"] = vote.Prediction  # A cimported name is not visible from Python.

FieldGate = namedtuple("FieldGate", ["path", "z", "is_open"])

# A map with ever new keys makes ever new fields. Beyond this, the longest unseen are forgotten.
MAX_FIELDS = 250_000
# The same for the pairs of a numeric field and a label, unless max_links is lower.
MAX_NUMERIC_LINKS = 2_000_000

RULES = {
    "winnow": threshold.Winnow,
    "perceptron": threshold.Perceptron,
    "naive_bayes": bayes.NaiveBayes,
    "arow": arow.Arow,
    "passive_aggressive": arow.PassiveAggressive,
    "multinomial_bayes": bayes.MultinomialBayes,
}


cdef class Core:
    """All that a network has learned. core.pyi describes its methods."""

    def __init__(self, settings, first_labels=None):
        self.settings = settings
        self.vote_is_learned = settings.vote == "learned"
        self.is_first_round = self.updates_cloud_confidences = True
        self.label_set = Labels(settings)
        self.labels = self.label_set.names
        self.learner_names = [*[learner.name for learner in settings.learners], *DENSE_LEARNER_NAMES]
        self.gate = Gate(settings.gate and self.vote_is_learned)
        seat_learners(self, settings)
        list_tables(self, settings.max_links)
        self._prediction = Prediction(len(self.learner_names))
        self._own_prediction = Prediction(len(self.learner_names))
        for label in settings.labels if first_labels is None else first_labels:
            self.add_label(label)

    @property
    def link_count(self):
        return self.table.link_count

    @property
    def feature_count(self):
        return self.table.row_count

    cpdef int check_label(self, str label) except -1:
        self.label_set.index_of(label)
        return 0

    cpdef Prediction predict(self, Example example):
        self._score(example, -1, self._prediction)
        self._scored, self._scored_revision = example, example.revision
        return self._prediction

    cpdef Py_ssize_t learn(self, Example example, str label) except -1:
        cdef Learner learner
        cdef bint is_counted = self.is_first_round
        cdef size_t truth = self._prepare(example, label)
        self.features.link_truth(example, truth, is_counted)
        if is_counted:
            self.gate.learn(example)
            self.label_set.count_example(truth)
        for learner in self.learners:
            learner.learn(truth, is_counted, self.updates_cloud_confidences)
        if self.numbers is not None:
            self.numbers.learn_example(example, truth, is_counted, self.updates_cloud_confidences)
        self.vectors.learn(truth, self.learned, is_counted, self.updates_cloud_confidences)
        self.learned += 1
        tick(self)
        return truth

    cdef Py_ssize_t _prepare(self, Example example, str label) except -1:
        """Teaches the vote, and leaves scores at hand in which the true label competes."""
        cdef Py_ssize_t truth = self.label_set.index_of(label)
        cdef Prediction prediction = self._prediction
        if self._scored is not example or self._scored_revision != example.revision:
            prediction = self._own_prediction
            self._score(example, -1, prediction)
        self._scored = None

        cdef bint has_competed = truth >= 0 and self.label_set.ceilings[truth] > 0
        # In later rounds the learners have seen the answer, which would make the vote too sure.
        if has_competed and self.vote_is_learned and self.is_first_round:
            learn_weights(self.voters, prediction, truth)
        if truth < 0:
            truth = self.add_label(label)
        cdef bint has_new_vector = (
            self.vectors.has_strangers and self.vectors.adopt(example, self.learned)
        )
        if has_new_vector or not has_competed:
            self._score(example, truth, self._own_prediction)
        return truth

    cdef int _score(self, Example example, Py_ssize_t truth, Prediction prediction) except -1:
        cdef Learner learner
        if example is None:
            raise TypeError("expected an Example, got None")
        self._scored = None
        self.label_set.admit(example.candidates, truth)
        self.features.look_up(example)
        if len(self.voters) > len(self.learners):
            del self.voters[len(self.learners):]
        if self.numbers is not None and self.numbers.look_up(example):
            self.voters.append(self.numbers)
        for learner in self.voters:
            learner.factor = learner.scale(
                learner.activity.count,
                learner.activity.absolute_total,
                learner.activity.square_total,
            )
            learner.score()
        self.vectors.score(example, self.voters)
        hear(self.voters, self.label_set, prediction)
        if self.vote_is_learned:
            return decide_by_softmax(self.voters, self.label_set, prediction)
        return decide_as_snow(self.voters, self.label_set, prediction)

    cdef size_t add_label(self, str label) except? 0:
        cdef Voter voter
        cdef size_t index = self.label_set.add(label)
        self.table.label_count = self.label_set.count
        self._scored = None
        for voter in all_voters(self):
            voter.fit_labels()
        return index

    cpdef Py_ssize_t known_feature_count(self, Example example) except -1:
        cdef size_t i, count = 0
        for i in range(example.feature_count):
            count += find_slot(self.table, example.features[i].key).row != 0
        return count

    def vote_weights(self):
        cdef Voter voter
        weights = dict.fromkeys(self.learner_names, 0.0)
        for voter in all_voters(self):
            weights[voter.name] += voter.say.weight
        return weights

    def cloud_confidences(self):
        cdef Voter voter
        confidences = {}
        for index, label in enumerate(self.labels):
            cloud = {
                voter.name: voter.confidence(index)
                for voter in self.learners
                if voter.ceilings[index] > 0
            }
            total = sum(cloud.values())
            confidences.update({(name, label): value / total for name, value in cloud.items()})
        return confidences

    def field_gates(self):
        return sorted([FieldGate(path, z, is_open) for _, path, z, is_open in self.gate.fields()])

    def digest(self):
        digest = blake2b(outline(self).encode(), digest_size=16)
        for array in all_arrays(self):
            digest.update(array.dump())
        for table in self.tables:
            digest.update(hash_rows(table))
        return digest.hexdigest()

    def dump(self):
        return write_sections(dump_sections(self))

    @staticmethod
    def load(settings, state):
        try:
            return load_sections(settings, SectionReader(state))
        except ValueError as error:
            raise ValueError(f"The stored network cannot be used: {error}.") from None


cdef int seat_learners(Core core, settings) except -1:
    seats = {seat: x for seat, x in enumerate(settings.learners) if x.rule in RULES}
    layout, weight = Layout(list(seats.values())), 1 / max(len(seats), 1)
    core.features = Features(layout, core.label_set, core.gate, settings.bias)
    core.learners = [
        RULES[learner.rule](learner, place, seat, core.features, weight)
        for (seat, learner), place in zip(seats.items(), layout.places)
    ]
    core.voters = list(core.learners)
    for seat, learner in enumerate(settings.learners):
        if learner.rule == "numeric_arow":
            core.numbers = NumericArow(learner, seat, core.label_set)
    core.vectors = Vectors(core.label_set, len(settings.learners), weight)
    return 0


cdef int list_tables(Core core, max_links) except -1:
    cdef Table table
    core.table = core.features.table
    limits = {core.table: max_links, core.gate.table: MAX_FIELDS}
    if core.numbers is not None:
        limits[core.numbers.activity.table] = min(max_links, MAX_NUMERIC_LINKS)
        limits[core.numbers.scales] = MAX_FIELDS
    for table, limit in limits.items():
        table.max_links = limit
    core.tables = list(limits)
    return 0


cdef int tick(Core core) except -1:
    """Sets the tables' clocks to the number of examples learned, and keeps them in their limits."""
    cdef Table table
    for table in core.tables:
        table.clock = <uint32_t>core.learned
        tidy(table)
    return 0


cdef list all_voters(Core core):
    numbers = [] if core.numbers is None else [core.numbers]
    return core.learners + numbers + [x for field in core.vectors.fields for x in field.learners]


cdef list all_arrays(Core core):
    return [array for owner in [core.label_set, *all_voters(core)] for array in owner.arrays()]


cdef object outline(Core core):
    return Outline.model_construct(
        learned=core.learned,
        labels=core.labels,
        vectors=[(x.path, x.key, x.length, x.stamp) for x in core.vectors.fields],
    )


def dump_sections(Core core):
    yield encode_rules(core.settings)
    yield outline(core).encode()
    for array in all_arrays(core):
        yield array.dump()
    for table in core.tables:
        yield from dump_rows(table)
        yield b""


cdef Core load_sections(settings, reader):
    if reader.read() != encode_rules(settings):
        raise ValueError("it was learned with other learners, bias, vote or gate")
    stored = Outline.decode(reader.read())
    vector_bytes = 12 * len(stored.labels) * sum([vector[2] for vector in stored.vectors])
    if len(stored.vectors) > MAX_VECTOR_FIELDS or vector_bytes > len(reader.rest):
        raise ValueError("it lists more vectors than it holds")

    cdef Core core = Core(settings, stored.labels)
    core.learned = stored.learned
    for vector in stored.vectors:
        core.vectors.add(*vector)
    for array in all_arrays(core):
        array.load(reader.read())
    for table in core.tables:
        while chunk := reader.read():
            load_rows(table, chunk)
    if reader.rest:
        raise ValueError("it goes on after its end")

    for label in settings.labels:
        if label not in core.label_set.indexes:
            if len(core.labels) == MAX_LABELS:
                raise ValueError(f"with those of network.labels it has over {MAX_LABELS} labels")
            core.add_label(label)
    tick(core)
    return core
