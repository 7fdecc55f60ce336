# cython: cdivision=True
"""The network for a number: it predicts one with an interval, and learns its label."""

from libc.math cimport NAN, isnan
from libc.string cimport memset

from snowstream.learner.blend cimport Blend
from snowstream.learner.breakdown cimport closed_parts
from snowstream.learner.chance cimport chance
from snowstream.learner.features cimport Features
from snowstream.learner.forgetting cimport enforce_limit
from snowstream.learner.kept cimport KeptExample
from snowstream.learner.lesson cimport Lesson
from snowstream.learner.scales cimport clamp
from snowstream.learner.table cimport Table
from snowstream.learner.weighing cimport check_weight, weighed_lesson
from snowstream.learner.window cimport WINDOW_ROWS

from hashlib import blake2b
from itertools import chain

from snowstream.learner.archive import dump_table, hash_rows, load_table
from snowstream.learner.breakdown import gather
from snowstream.learner.inspection import strongest_for_number
from snowstream.learner.number_cloud import NumberCloud
from snowstream.learner.number_rules import TextbookModel
from snowstream.learner.settings import MAX_QUANTITY, NUMBER_RULES
from snowstream.learner.state import Outline, read_sections, unwrap, write_sections

cdef double max_quantity = MAX_QUANTITY
# In a run of sorted labels: the kept examples learned after each, and the blends' pace.
cdef int LATE_REHEARSALS = 2, PROMPT_REHEARSALS = 4
cdef double PACE_IN_RUN = 0.2
# The blends take an example as at most this many of the usual weight.
cdef double MAX_PACE = 4


cdef class NumberPrediction:
    """A number, and the interval that is meant to hold the label nine times in ten."""

    cdef void summarise(self, NumberGuess* guess) noexcept:
        guess[0] = self._guess

    def guess(self):
        return (<char*>&self._guess)[:sizeof(NumberGuess)]


cdef class Regressor:
    """A network whose label is a number. regressor.pyi has its methods."""

    def __init__(self, settings):
        self.settings, self.is_first_round = settings, True
        self.fence, self.interval, self._prediction = Fence(), Interval(), NumberPrediction()
        self.replay = Replay()
        if listed := [learner for learner in settings.learners if learner.rule in NUMBER_RULES]:
            self.model = TextbookModel(settings, self.fence, listed)
        else:
            self.model = NumberCloud(settings, self.fence)
        self.learner_names, self._tables = self.model.names, list(self.model.tables().values())

    @property
    def link_count(self):
        return self.model.features.table.link_count

    @property
    def feature_count(self):
        return self.model.features.table.row_count

    cpdef NumberPrediction predict(self, Example example):
        cdef NumberPrediction prediction = self._prediction
        self._score(example)
        self._scored, self._scored_revision = example, example.revision
        prediction._guess = self._fresh
        if self.replay.is_counter():
            move_to(&prediction._guess, self.replay.order.last)
        elif self._fresh.value < 0 <= self.fence.state.low and isinstance(self.model, NumberCloud):
            move_to(&prediction._guess, 0)
            prediction._guess.low = 0
        prediction.value = prediction._guess.value
        prediction.low, prediction.high = prediction._guess.low, prediction._guess.high
        return prediction

    cdef int _score(self, Example example) except -1:
        if example is None:
            raise TypeError("expected an Example, got None")
        cdef size_t v
        cdef double voices[MAX_VOICES]
        cdef NumberGuess* guess = <NumberGuess*>memset(&self._fresh, 0, sizeof(NumberGuess))
        cdef double value = self.model.predict(example, voices)
        if not self.learned:
            guess.value = guess.low = guess.high = NAN
            return 0
        for v in range(<size_t>len(self.learner_names)):
            guess.voices[v] = voices[v] - value
        if self.fence.state.deviation > 0:
            distance = value - self.fence.state.mean
            guess.place = clamp(distance / self.fence.state.deviation, 0, 1e6)
        guess.value, guess.unit = value, clamp(self.interval.unit(guess.place), 0, max_quantity)
        guess.low = value - guess.unit * self.interval.state.below
        guess.high = value + guess.unit * self.interval.state.above
        if self.fence.state.low >= 0 and value >= 0 and self.fence.is_set():
            guess.low = max(guess.low, 0.0)
        return 0

    def learn(self, Example example not None, double truth, double weight=1, bytes served=None):
        if served is not None and len(served) != sizeof(NumberGuess):
            raise ValueError("expected what NumberPrediction.guess gave")
        self.teach(example, truth, weight, NULL if served is None else <NumberGuess*><char*>served)

    cdef int teach(
        self, Example example, double truth, double weight, const NumberGuess* served
    ) except -1:
        """`served` is what was predicted when the example came, if its label is late; else NULL."""
        check_weight(weight)
        if not abs(truth) <= max_quantity:
            raise ValueError(f"expected a label within ±{MAX_QUANTITY:g}; got {truth}")
        if self._scored is not example or self._scored_revision != example.revision:
            self._score(example)
        self._scored = None
        cdef Features features = self.model.features
        cdef Lesson lesson = weighed_lesson(weight, self.learned)
        lesson.rarity, lesson.is_counted = 1, self.is_first_round
        cdef double usual_weight = (features.labels.total[0] + lesson.weight) / (self.learned + 1)
        lesson.pace = min(lesson.weight / usual_weight, MAX_PACE)
        cdef bint is_late = served != NULL
        cdef bint is_kept = lesson.is_counted and isinstance(self.model, NumberCloud)
        features.link_truth(example, &lesson)
        if is_kept:
            lesson.is_in_run = lesson.is_after_run = self.replay.observe(truth, is_late)
        if lesson.is_counted:
            self.fence.observe(truth)
            if not lesson.is_in_run:
                error = self.fence.limit(truth) - self._fresh.value
                self.model.teach_gate(example, error, self.interval.state.overall, &lesson)
                if not served or not served.unit:  # It was served before any error was known.
                    served = &self._fresh
                self._judge(served, truth, 1, lesson.pace)
            elif served:
                self._judge(served, truth, PACE_IN_RUN, lesson.pace)
            features.labels.count_example(0, lesson.weight)
        self.model.learn(example, truth, &lesson, self.learned)
        if is_kept:
            self.replay.keep(example, truth, lesson.weight, self.learned)
        if lesson.is_in_run:
            self._rehearse(truth, is_late)
        self.learned += 1
        return enforce_limits(self)

    cdef int _rehearse(self, double truth, bint is_late) except -1:
        """Kept examples stand in for those that a run of sorted labels lacks."""
        cdef Features features = self.model.features
        cdef KeptExample example
        cdef double predicted = self._fresh.value
        cdef Lesson lesson
        memset(&lesson, 0, sizeof(lesson))
        lesson.is_after_run = True
        if not is_late and 2 * self.replay.run_length() > min(self.learned, <uint64_t>WINDOW_ROWS):
            self.model.drop_trees()  # It would know one end of the range alone.
        for turn in range(LATE_REHEARSALS if is_late else PROMPT_REHEARSALS):
            example = self.replay.draw(features.table, chance(self.learned, 2 + turn))
            if example is None:
                break
            lesson.weight = example.weight
            self._score(example)
            features.link_truth(example, &lesson)
            if not is_late or not self._fresh.unit:
                self._judge(&self._fresh, self.replay.label, 1, 1)
            self.replay.compare(predicted - self._fresh.value, truth - self.replay.label)
            self.model.learn(example, self.replay.label, &lesson, self.learned)
        return 0

    cdef void _judge(
        self, const NumberGuess* guess, double truth, double pace, double weight
    ) noexcept:
        """The blend and the interval learn from a prediction that had not seen the label."""
        cdef size_t v
        cdef double voices[MAX_VOICES]
        if isnan(guess.value) or not self.fence.is_set():
            return
        for v in range(MAX_VOICES):
            voices[v] = self.fence.limit(guess.value + guess.voices[v])
        self.interval.learn_quantiles(truth - guess.value, guess.unit, pace)
        truth = self.fence.limit(truth)
        self.interval.learn_size(guess.place, truth - self.fence.limit(guess.value), pace)
        self.model.learn_vote(voices, truth, pace * weight)

    def known_feature_count(self, example):
        return self.model.features.count_known(example)

    def vote_weights(self):
        return self.model.vote_weights()

    def field_gates(self):
        return self.model.features.gate.field_gates()

    def explain(self, Example example not None):
        value = self.predict(example).value
        if isnan(value):
            return None
        closed = closed_parts(self.model.features, example)
        return gather(None, value, value, self.model.shares(example), closed)

    def strongest_features(self, Py_ssize_t count):
        return strongest_for_number(self.model, count)

    def digest(self):
        digest = blake2b(outline(self), digest_size=16)
        for array in all_arrays(self).values():
            digest.update(array.dump())
        for table in self._tables:
            digest.update(hash_rows(table))
        for piece in chain(self.replay.dump(), self.model.dump_trees()):
            digest.update(piece)
        return digest.hexdigest()

    def dump(self):
        return write_sections(dump_sections(self))

    @staticmethod
    def load(settings, state):
        try:
            return load_sections(settings, read_sections(unwrap(state)[1]))
        except ValueError as error:
            raise ValueError(f"The stored network cannot be used: {error}.") from None


cdef void move_to(NumberGuess* guess, double value) noexcept:
    cdef size_t v
    cdef double shift = value - guess.value
    for v in range(MAX_VOICES):
        guess.voices[v] -= shift
    guess.value = value
    guess.low, guess.high = min(guess.low + shift, value), max(guess.high + shift, value)


cdef int enforce_limits(Regressor regressor) except -1:
    for table in regressor._tables:
        enforce_limit(<Table>table, regressor.learned)
    return 0


cdef bytes outline(Regressor regressor):
    return Outline.model_construct(learned=regressor.learned, labels=[], vectors=[]).encode()


cdef dict all_arrays(Regressor regressor):
    own = {"fence": regressor.fence.stored, "interval": regressor.interval.stored}
    own["order"] = regressor.replay.stored
    return own | regressor.model.arrays()


def dump_sections(Regressor regressor):
    yield "outline", [outline(regressor)]
    for name, array in all_arrays(regressor).items():
        yield name, [array.dump()]
    for name, table in regressor.model.tables().items():
        yield name, dump_table(table)
    yield "kept", regressor.replay.dump()
    yield "forest", regressor.model.dump_trees()


cdef Regressor load_sections(settings, sections):
    cdef Regressor regressor = Regressor(settings)
    regressor.learned = Outline.decode(sections.take_one("outline")).learned
    for name, array in all_arrays(regressor).items():
        array.load(sections.take_one(name))
    for name, table in regressor.model.tables().items():
        load_table(table, sections.take(name))
    regressor.replay.load(sections.pop("kept", []))
    regressor.model.load_trees(sections.pop("forest", []))
    if sections:
        raise ValueError(f"these settings have no use for its section {min(sections)!r}")
    for blend in regressor.model.blends:
        (<Blend>blend).refresh()
    enforce_limits(regressor)
    return regressor
