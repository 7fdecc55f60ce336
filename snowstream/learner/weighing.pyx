"""An example's weight, as every kind of network takes it."""

from libc.stdint cimport uint32_t
from libc.string cimport memset

from snowstream.learner.chance cimport chance

from snowstream.learner.settings import MAX_IMPORTANCE, MIN_IMPORTANCE

cdef double max_importance = MAX_IMPORTANCE, min_importance = MIN_IMPORTANCE


cdef int check_weight(double weight) except -1:
    if not 0 < weight <= max_importance:
        raise ValueError(f"expected a weight above 0, up to {MAX_IMPORTANCE:g}; got {weight}")
    return 0


cdef Lesson weighed_lesson(double weight, uint64_t learned) noexcept nogil:
    """The lesson after `learned` others, at full pace. The caller fills in the rest, which is 0."""
    cdef Lesson lesson
    memset(&lesson, 0, sizeof(lesson))
    lesson.weight, lesson.pace = max(weight, min_importance), 1
    lesson.times = 1 if weight == 1 else <uint32_t>(weight + chance(learned, 0))
    return lesson
