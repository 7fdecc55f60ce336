"""A thread that runs batches in order, without the GIL."""

cimport cython

from snowstream.learner.lists cimport item_of
from snowstream.model.batch cimport Batch

from threading import Thread

cdef extern from "<pthread.h>" nogil:
    int pthread_mutex_init(pthread_mutex_t* mutex, void* attributes)
    int pthread_mutex_destroy(pthread_mutex_t* mutex)
    int pthread_mutex_lock(pthread_mutex_t* mutex)
    int pthread_mutex_unlock(pthread_mutex_t* mutex)
    int pthread_cond_init(pthread_cond_t* condition, void* attributes)
    int pthread_cond_destroy(pthread_cond_t* condition)
    int pthread_cond_wait(pthread_cond_t* condition, pthread_mutex_t* mutex)
    int pthread_cond_broadcast(pthread_cond_t* condition)


@cython.final
cdef class Worker:
    """One caller fills the batches in turn. The thread lives from the first `hand_over` to `end`.

    Python's locks would not do: to wait on one takes the GIL, which compiled code does not yield.
    """

    def __cinit__(self, list batches):
        self.batches = batches
        pthread_mutex_init(&self.mutex, NULL)
        pthread_cond_init(&self.changed, NULL)

    def __dealloc__(self):
        pthread_cond_destroy(&self.changed)
        pthread_mutex_destroy(&self.mutex)

    cdef int hand_over(self) except -1:
        pthread_mutex_lock(&self.mutex)
        self.handed += 1
        pthread_mutex_unlock(&self.mutex)
        pthread_cond_broadcast(&self.changed)
        if self.thread is None:
            thread = Thread(target=self._work, name="learner", daemon=True)
            thread.start()
            self.thread = thread
        return 0

    cdef int wait_for(self, size_t count) except -1:
        """Until so many batches are done. It raises what the thread has failed with."""
        pthread_mutex_lock(&self.mutex)
        cdef bint is_done = self.done >= count
        pthread_mutex_unlock(&self.mutex)
        if not is_done:
            with nogil:
                pthread_mutex_lock(&self.mutex)
                while self.done < count and not self.is_ending:
                    pthread_cond_wait(&self.changed, &self.mutex)
                is_done = self.done >= count
                pthread_mutex_unlock(&self.mutex)
        if not is_done:
            raise self.failure
        return 0

    cdef void set_paused(self, bint is_paused) noexcept:
        """While it is paused, the caller may predict with the network."""
        with nogil:
            pthread_mutex_lock(&self.mutex)
            self.is_paused = is_paused
            pthread_cond_broadcast(&self.changed)
            while self.is_paused and self.is_busy:
                pthread_cond_wait(&self.changed, &self.mutex)
            pthread_mutex_unlock(&self.mutex)

    cdef int end(self) except -1:
        """Batches that have not been begun are left undone."""
        if self.thread is not None:
            self._call_off()
            self.thread.join()
        self.thread = self.failure = None
        self.handed = self.done = self.is_ending = 0
        return 0

    def _call_off(self):
        pthread_mutex_lock(&self.mutex)
        self.is_ending, self.is_busy = True, False
        pthread_mutex_unlock(&self.mutex)
        pthread_cond_broadcast(&self.changed)

    def _work(self):
        try:
            with nogil:
                while self._take_next():
                    (<Batch>item_of(self.batches, self.done % BATCHES)).run()
        except Exception as error:
            self.failure = error
            self._call_off()

    cdef bint _take_next(self) noexcept nogil:
        """Counts the batch in hand as done, and waits for another. False at the end."""
        pthread_mutex_lock(&self.mutex)
        self.done += self.is_busy
        self.is_busy = False
        pthread_cond_broadcast(&self.changed)
        while not self.is_ending and (self.is_paused or self.done == self.handed):
            pthread_cond_wait(&self.changed, &self.mutex)
        cdef bint goes_on = not self.is_ending
        self.is_busy = goes_on
        pthread_mutex_unlock(&self.mutex)
        return goes_on
