from snowstream.model.head cimport Head


cdef tuple lesson_of(Head head, bytes content, truth, double weight, const void* served)
cdef const void* guess_of(Head head, tuple lesson) except? NULL


# The parts of a lesson.
cdef enum:
    TARGET, CONTENT, TRUTH, WEIGHT, GUESS, GUESSED
