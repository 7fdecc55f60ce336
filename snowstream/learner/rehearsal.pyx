# cython: cdivision=True
"""Rehearsal: while one label runs, kept examples of the others are learned again.

Labels come in runs for reasons that say nothing about the next message: a file of chargebacks, a
sorted backfill, users who report only spam. The learners alone would give that label to everything.
"""

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

from snowstream.learner.chance cimport chance
from snowstream.learner.kept cimport pack, packed_size

# For one lesson, which bounds what a run costs. A rare label needs more, and its runs are short.
cdef double MAX_REHEARSALS = 128
cdef double MAX_REHEARSALS_IN_LONG_RUN = 32


cdef class Rehearsal:
    """It keeps each label's last examples, and fills a run up to the usual mix of labels."""

    def __init__(self, Cloud cloud, Vote vote):
        self.cloud, self.vote = cloud, vote
        self.runs, self.store, self._example = Runs(), Store(), KeptExample()

    cdef int fit_labels(self) except -1:
        self.runs.fit_labels(self.cloud.labels.count)
        return self.store.fit_labels(self.cloud.labels.count)

    cdef void judge(self, Lesson* lesson) noexcept nogil:
        """Tells the lesson what came before it."""
        lesson.is_after_run = self.runs.aftermath[0] > 0
        lesson.is_in_run = self.runs.is_long(lesson.truth)
        lesson.pace = self.runs.pace()

    cdef int follow(
        self, Example example, const Lesson* lesson, bint is_late, Prediction scratch
    ) except -1 nogil:
        """Keeps the example that was just learned, and rehearses if its label is running."""
        cdef size_t place, size = packed_size(example)
        if size <= self.store.quota:
            pack(example, lesson.weight, self.store.add(lesson.truth, size))
        cdef double due = self.runs.observe(lesson.truth, is_late)
        if not due:
            return 0
        due = min(due, MAX_REHEARSALS_IN_LONG_RUN if lesson.is_in_run else MAX_REHEARSALS)
        cdef uint64_t turn, now = self.cloud.learned
        cdef Py_ssize_t label
        for turn in range(1, 1 + <uint64_t>(due + chance(now, 1))):
            label = self._choose_label(lesson.truth, chance(now, 3 * turn))
            if label < 0:
                break
            place = <size_t>(chance(now, 3 * turn + 1) * self.store.count(label))
            self._example.unpack(self.store.record(label, place), self.cloud.table)
            self._relearn(label, chance(now, 3 * turn + 2), scratch)
        return 0

    cdef Py_ssize_t _choose_label(self, size_t running, double draw) noexcept nogil:
        """Another that has kept examples, by its usual share; or -1."""
        cdef size_t k
        cdef Py_ssize_t chosen = -1
        cdef double total = 0
        for k in range(self.runs.label_count):
            if k != running and self.store.count(k):
                total += self.runs.usual[k]
        draw *= total
        for k in range(self.runs.label_count):
            if draw >= 0 and k != running and self.runs.usual[k] and self.store.count(k):
                chosen = k
                draw -= self.runs.usual[k]
        return chosen

    cdef int _relearn(self, size_t label, double draw, Prediction scratch) except -1 nogil:
        """Of `_example`. Only weights change: nothing is counted, and the gate and vote stand."""
        self.cloud.score(self._example, label)
        if not self.cloud.labels.competes(label):
            return 0  # A closed list of labels has left it out since.
        self.vote.collect(self.cloud.voters, scratch)  # It masks the scores.
        cdef Lesson lesson
        memset(&lesson, 0, sizeof(lesson))
        lesson.truth, lesson.weight = label, self._example.weight
        lesson.times = <uint32_t>(lesson.weight + draw)
        return self.cloud.learn(self._example, &lesson)
