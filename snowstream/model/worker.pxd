cimport cython


cdef extern from "<pthread.h>" nogil:
    ctypedef struct pthread_mutex_t:
        pass
    ctypedef struct pthread_cond_t:
        pass


cdef enum:
    # Enough to keep the thread busy while the next piece of a file is read.
    BATCHES = 8


@cython.final
cdef class Worker:
    cdef list batches  # A ring: the batch with the number n is at n % BATCHES.
    cdef object thread, failure

    cdef pthread_mutex_t mutex  # It guards the rest.
    cdef pthread_cond_t changed
    cdef size_t handed, done  # Batches.
    cdef bint is_busy, is_paused, is_ending

    cdef int hand_over(self) except -1
    cdef int wait_for(self, size_t count) except -1
    cdef void set_paused(self, bint is_paused) noexcept
    cdef int end(self) except -1
    cdef bint _take_next(self) noexcept nogil
