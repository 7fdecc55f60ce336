cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t

from snowstream.learner.arrays cimport Array
from snowstream.learner.labels cimport Labels
from snowstream.learner.vote cimport Guess, Prediction
from snowstream.messages.message cimport Message
from snowstream.model.batch cimport MAX_JOBS, Batch, Job, Result
from snowstream.model.class_head cimport ClassHead
from snowstream.model.feed cimport Feed
from snowstream.model.head cimport Head
from snowstream.model.pending cimport Pending
from snowstream.model.worker cimport Worker


# A call that is owed to the head, once its batch has run.
cdef struct Call:
    int kind
    uint32_t index  # Of a job, a label, or a slot in `pending`.
    Result* result
    int64_t identity, time


# Where a job's record came from.
cdef struct Origin:
    void* source
    int64_t offset


@cython.final
cdef class Debts:
    cdef Batch batch
    cdef Array calls
    cdef size_t call_count, result_count
    cdef list errands
    cdef Origin origins[MAX_JOBS]

    cdef int clear(self) except -1


@cython.final
cdef class QueuedHead(Head):
    cdef ClassHead head
    cdef Pending pending
    cdef Labels known
    cdef list names
    cdef Worker worker
    cdef list debts  # One for each of its batches.
    cdef Debts open  # Those of the batch that is being filled.
    cdef size_t paid  # Batches.
    cdef size_t short_batches  # Still to come.
    cdef Result* results  # A ring.
    cdef size_t next_result
    cdef uint64_t steps
    cdef Guess ticket  # It stands for the latest prediction's guess.
    cdef Prediction shown
    cdef Job* last_job  # Of the latest prediction, while a lesson can be added to it.
    cdef uint64_t last_revision
    cdef object last_label
    cdef Py_ssize_t last_index

    cdef Feed feed  # None if the examples are no records.
    cdef set sources
    cdef object last_source
    cdef bint has_failed
    cdef str failed_at

    cdef int begin(self) except -1
    cdef int settle(self) except -1
    cdef int finish(self) except -1

    cdef Py_ssize_t _index_of(self, label) except -2
    cdef int _make_way(self) except -1
    cdef Job* _add_job(self, Message message) except NULL
    cdef Result* _new_result(self) noexcept
    cdef Result* _result_for(self, const void* guess) except NULL
    cdef Call* _owe(self, int kind, size_t index, Result* result) except NULL
    cdef int _pay(self, Debts debts, bint runs_here) except -1
