from libc.stdint cimport uint64_t

from snowstream.learner.blend cimport MAX_VOICES
from snowstream.learner.example cimport Example
from snowstream.learner.fence cimport Fence
from snowstream.learner.interval cimport Interval
from snowstream.learner.number_model cimport NumberModel
from snowstream.learner.replay cimport Replay


# What is kept of a prediction until its label comes, however much later.
cdef packed struct NumberGuess:
    double value, low, high  # NaN before the first label.
    # What the blend and the interval need to learn from this prediction.
    float place, unit
    float voices[MAX_VOICES]  # Less the value.


cdef class NumberPrediction:
    cdef readonly double value, low, high
    cdef NumberGuess _guess

    cdef void summarise(self, NumberGuess* guess) noexcept


cdef class Regressor:
    cdef readonly object settings
    cdef readonly list learner_names
    cdef readonly uint64_t learned
    cdef public bint is_first_round
    cdef NumberModel model
    cdef Fence fence
    cdef Interval interval
    cdef Replay replay
    cdef list _tables
    cdef NumberPrediction _prediction
    # The example whose look-ups are at hand, or None, and what was predicted for it.
    cdef Example _scored
    cdef uint64_t _scored_revision
    cdef NumberGuess _fresh

    cpdef NumberPrediction predict(self, Example example)
    cdef int teach(
        self, Example example, double truth, double weight, const NumberGuess* served
    ) except -1
    cdef int _score(self, Example example) except -1
    cdef int _rehearse(self, double truth, bint is_late) except -1
    cdef void _judge(
        self, const NumberGuess* guess, double truth, double pace, double weight
    ) noexcept
