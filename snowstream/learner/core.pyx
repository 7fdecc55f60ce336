"""The network: it predicts an example, learns its label, and stores what it has learned."""

from libc.string cimport memcpy

from snowstream.learner.lesson cimport Lesson
from snowstream.learner.voter cimport Voter
from snowstream.learner.weighing cimport check_weight, weighed_lesson

from hashlib import blake2b

from snowstream.learner import vote
from snowstream.learner.archive import dump_table, hash_rows, load_table
from snowstream.learner.layout import TEXTBOOK_RULES
from snowstream.learner.learned_vote import LearnedVote
from snowstream.learner.relabel import relabel
from snowstream.learner.settings import DENSE_LEARNER_NAMES, MAX_LABELS
from snowstream.learner.snow_vote import SnowVote
from snowstream.learner.state import Outline, read_sections, unwrap, write_sections
from snowstream.learner.vectors import MAX_VECTOR_FIELDS
from snowstream.learner.version1 import read_version1

globals()["Prediction"] = vote.Prediction  # A cimported name is not visible from Python.


cdef class Core:
    """A network: a cloud of voters, and the vote that combines them. core.pyi has its methods."""

    def __init__(self, settings, first_labels=None):
        self.settings = settings
        self.is_first_round = self.updates_cloud_confidences = True
        self.cloud = Cloud(settings)
        self.vote = (LearnedVote if settings.vote == "learned" else SnowVote)(self.cloud.labels)
        self.ages = LabelAges(self.cloud.labels)
        if settings.vote == "learned":
            self.rehearsal = Rehearsal(self.cloud, self.vote)
        self.labels = self.cloud.labels.names
        self.learner_names = [*[x.name for x in settings.learners], *DENSE_LEARNER_NAMES]
        self._prediction = Prediction(len(self.learner_names))
        self._own_prediction = Prediction(len(self.learner_names))
        for label in settings.labels if first_labels is None else first_labels:
            self.add_label(label)

    cdef Py_ssize_t add_label(self, str label) except -1:
        self.cloud.add_label(label)
        if self.rehearsal is not None:
            self.rehearsal.fit_labels()
        self.vote.fit_labels()
        return self.cloud.labels.count - 1

    @property
    def learned(self):
        return self.cloud.learned

    @property
    def link_count(self):
        return self.cloud.table.link_count

    @property
    def feature_count(self):
        return self.cloud.table.row_count

    cpdef int check_label(self, str label) except -1:
        self.cloud.labels.index_of(label)
        return 0

    cpdef Prediction predict(self, Example example):
        self._scored = None
        self.cloud.labels.list_candidates(checked(example), example.candidates)
        self._score(example, -1, self._prediction)
        self._scored, self._scored_revision = example, example.revision
        return self._prediction

    def learn(self, Example example, str label, double weight=1, bytes served=None):
        cdef Guess guess
        if served is not None:
            if len(served) != sizeof(guess):
                raise ValueError("expected what Prediction.guess gave")
            memcpy(&guess, <char*>served, sizeof(guess))
        self.teach(example, label, weight, NULL if served is None else &guess)
        return self.cloud.labels.indexes[label]

    cdef int teach(self, Example example, str label, double weight, const Guess* served) except -1:
        check_weight(weight)
        cdef Py_ssize_t truth = self.cloud.labels.index_of(label)
        cdef Teaching teaching = Teaching(len(self.labels) if truth < 0 else truth, weight, served)
        cdef bint is_scored = (
            self._scored is checked(example) and self._scored_revision == example.revision
        )
        self._scored = None
        self.cloud.labels.list_candidates(example, example.candidates)
        if is_scored:
            return self._learn(example, teaching, self._prediction, label)
        self._score(example, -1, self._own_prediction)
        return self._learn(example, teaching, self._own_prediction, label)

    cdef int _learn(
        self, Example example, Teaching teaching, Prediction prediction, str new_label
    ) except -1 nogil:
        """The example must be the one last scored, into that prediction."""
        cdef size_t truth = teaching.truth
        cdef Lesson lesson = weighed_lesson(teaching.weight, self.cloud.learned)
        lesson.truth, lesson.rarity = truth, min(1.0, 2 * (1 - self.cloud.labels.share(truth)))
        lesson.is_counted = self.is_first_round
        lesson.counts_mistakes = self.updates_cloud_confidences
        cdef bint has_competed = self.cloud.labels.competes(truth)
        if self.rehearsal is not None:
            self.rehearsal.judge(&lesson)
        # In later rounds the learners have seen the answer, which would make the vote too sure.
        if lesson.is_counted:
            self.vote.learn(self.cloud.voters, prediction, teaching.served, &lesson)
        if truth == self.cloud.labels.count:
            self._add_label_of(example, new_label)
        if self.cloud.grow(example) or not has_competed:
            self._score(example, truth, self._own_prediction)
        self.cloud.learn(example, &lesson)
        self.ages.clock.now += 1
        if self.ages.mark(truth):
            self.labels_learned += 1
        if self.rehearsal is not None:
            self.rehearsal.follow(example, &lesson, teaching.served != NULL, self._own_prediction)
        self.cloud.learned += 1
        return self.cloud.enforce_limits()

    cdef int _add_label_of(self, Example example, str label) except -1 with gil:
        self.add_label(label)
        return self.cloud.labels.list_candidates(example, example.candidates)

    def relabel(self, mapping):
        indexes = relabel(self.cloud, self.ages, self.vote, self.rehearsal, mapping)
        self._scored = None
        add_listed_labels(self)
        self.labels_learned = sum(self.ages.are_learned())
        return indexes

    def stale_labels(self):
        return self.ages.stale()

    def count_refused(self):
        self.ages.clock.now += 1

    cdef int _score(self, Example example, Py_ssize_t truth, Prediction prediction) except -1 nogil:
        self.cloud.score(example, truth)
        self.vote.collect(self.cloud.voters, prediction)
        return self.vote.decide(self.cloud.voters, prediction)

    cdef bint has_opinion(self) noexcept nogil:
        """With one label, every example would have it for sure."""
        return self.labels_learned >= 2

    def known_feature_count(self, example):
        return self.cloud.features.count_known(example)

    def vote_weights(self):
        cdef Voter voter
        weights = dict.fromkeys(self.learner_names, 0.0)
        for voter in self.cloud.all_voters():
            weights[voter.name] += voter.vote_weight.value
        return weights

    def cloud_confidences(self):
        cdef Voter voter
        confidences = {}
        for index, label in enumerate(self.labels):
            nodes = {
                voter.name: voter.confidence(index)
                for voter in self.cloud.learners
                if voter.mask[index] > 0
            }
            total = sum(nodes.values())
            confidences.update({(name, label): value / total for name, value in nodes.items()})
        return confidences

    def field_gates(self):
        return self.cloud.gate.field_gates()

    def digest(self):
        digest = blake2b(outline(self.cloud).encode(), digest_size=16)
        for array in all_arrays(self).values():
            digest.update(array.dump())
        for table in self.cloud.tables().values():
            digest.update(hash_rows(table))
        for name, pieces in optional_sections(self):
            for piece in pieces:
                digest.update(name.encode())
                digest.update(piece)
        return digest.hexdigest()

    def dump(self):
        return write_sections(dump_sections(self))

    @classmethod
    def load(kind, settings, state):
        try:
            version, body = unwrap(state)
            sections = (read_version1 if version == 1 else read_sections)(body)
            return load_sections(kind, settings, sections, version)
        except ValueError as error:
            raise ValueError(f"The stored network cannot be used: {error}.") from None


cdef inline Example checked(Example example):
    if example is None:
        raise TypeError("expected an Example, got None")
    return example


cdef dict all_arrays(Core core):
    return core.cloud.arrays() | core.vote.arrays()


cdef dict optional_arrays(Core core):
    runs = {} if core.rehearsal is None else core.rehearsal.runs.arrays()
    return core.vote.optional_arrays() | runs


def optional_sections(Core core):
    """What version 1 lacks. Each is left out while blank, so that such a state keeps its digest."""
    for name, array in optional_arrays(core).items():
        if any(stored := array.dump()):
            yield name, [stored]
    if core.rehearsal is not None:
        yield "rehearsal.examples", core.rehearsal.store.dump()
    if core.cloud.trees is not None:
        yield "forest", core.cloud.trees.forest.dump()


cdef object outline(Cloud cloud):
    vectors = [(x.path, x.key, x.length, x.last_learned) for x in cloud.vectors.fields]
    labels = cloud.labels.names
    return Outline.model_construct(learned=cloud.learned, labels=labels, vectors=vectors)


def dump_sections(Core core):
    yield "outline", [outline(core.cloud).encode()]
    for name, array in (all_arrays(core) | core.ages.arrays()).items():
        yield name, [array.dump()]
    for name, table in core.cloud.tables().items():
        yield name, dump_table(table)
    yield from optional_sections(core)


cdef Core load_sections(kind, settings, sections, version):
    stored = Outline.decode(sections.take_one("outline"))
    vector_bytes = 12 * len(stored.labels) * sum([vector[2] for vector in stored.vectors])
    if len(stored.vectors) > MAX_VECTOR_FIELDS or vector_bytes > sections.size():
        raise ValueError("it lists more vectors than it holds")

    cdef Core core = kind(settings, stored.labels)
    core.cloud.learned = stored.learned
    for vector in stored.vectors:
        core.cloud.vectors.add(*vector)
    for name, array in all_arrays(core).items():
        array.load(sections.take_one(name))
    for name, table in core.cloud.tables().items():
        load_table(table, sections.take(name))
    load_ages(core, sections, version)
    for name, array in optional_arrays(core).items():
        if name in sections:
            array.load(sections.take_one(name))
    if core.rehearsal is not None:
        core.rehearsal.store.load(sections.pop("rehearsal.examples", []))
    if core.cloud.trees is not None:
        core.cloud.trees.forest.load(sections.pop("forest", []), len(core.labels))
    if sections:
        raise ValueError(f"these settings have no use for its section {min(sections)!r}")
    apply_limits(core)
    return core


cdef int load_ages(Core core, sections, version) except -1:
    """Version 1 has none, so its labels' ages start now. That is why no digest covers them."""
    if version == 1:
        core.ages.mark_counted()
        # It may have come from a SNoW network file, whose nodes need not count their examples.
        if all([learner.rule in TEXTBOOK_RULES for learner in core.settings.learners]):
            core.ages.mark_linked(core.cloud.table)
    else:
        for name, array in core.ages.arrays().items():
            array.load(sections.take_one(name))
    core.labels_learned = sum(core.ages.are_learned())
    return 0


cdef int apply_limits(Core core) except -1:
    """The limits in the settings may differ from those under which the network was stored."""
    add_listed_labels(core)
    return core.cloud.enforce_limits()


cdef int add_listed_labels(Core core) except -1:
    for label in core.settings.labels:
        if label not in core.cloud.labels.indexes:
            if len(core.labels) == MAX_LABELS:
                raise ValueError(f"with those of network.labels it has over {MAX_LABELS} labels")
            core.add_label(label)
    return 0
