"""The order in which a batch's records are taken: a merge of its partitions by time."""

from cpython.mem cimport PyMem_Calloc, PyMem_Free
from cpython.tuple cimport PyTuple_GetItem
from libc.stdint cimport INT64_MAX

from snowstream.brokers.records cimport (
    READ_TIMESTAMP, READ_VALUE, field, prefetch_after, prefetch_content,
)

# A record dated further than this beyond its entry's clock has a wrong date. If it counted,
# stream time would leap, and every waiting example would expire.
cdef int64_t MAX_CLOCK_SKEW_MS = 3_600_000

cdef int64_t EXHAUSTED = INT64_MAX


cdef class Merge:
    """Ties go to the earlier run, so callers sort theirs: examples come before labels.

    A record with no usable timestamp takes its partition's previous time.
    """

    def __cinit__(self, list runs, list previous_times, int64_t clock):
        self.runs = runs
        self.latest_plausible = clock + MAX_CLOCK_SKEW_MS
        self.cursors = <Cursor*>PyMem_Calloc(len(runs), sizeof(Cursor))
        if self.cursors == NULL:
            raise MemoryError
        for run in range(len(runs)):
            self.cursors[run].time = previous_times[run]
            self.look_ahead(run)

    def __dealloc__(self):
        PyMem_Free(self.cursors)

    cdef bint advance(self) except -1:
        """Move `run`, `record` and `time` to the next record, if there is one."""
        cdef Py_ssize_t run
        self.time = EXHAUSTED
        for run in range(len(self.runs)):
            if self.cursors[run].next_time < self.time:
                self.run, self.time = run, self.cursors[run].next_time
        if self.time == EXHAUSTED:
            return False
        self.record = (<list>self.runs[self.run])[self.cursors[self.run].taken]
        self.cursors[self.run].taken += 1
        self.cursors[self.run].time = self.time
        self.look_ahead(self.run)
        return True

    cdef int look_ahead(self, Py_ssize_t run) except -1:
        cdef list records = self.runs[run]
        cdef int64_t timestamp
        if self.cursors[run].taken == len(records):
            self.cursors[run].next_time = EXHAUSTED
            return 0
        prefetch_after(records, self.cursors[run].taken)
        record = records[self.cursors[run].taken]
        prefetch_content(PyTuple_GetItem(record, READ_VALUE))
        timestamp = field(record, READ_TIMESTAMP)
        is_usable = 0 <= timestamp <= self.latest_plausible
        self.cursors[run].next_time = timestamp if is_usable else self.cursors[run].time
        return 0


def cut(list runs, list lagging, int64_t clock, int64_t max_records, int64_t max_bytes):
    """How many records of each run to take.

    The batch ends with a lagging run's last record, since its next one may be older than what
    the other runs hold.
    """
    cdef Merge merge = Merge(runs, [0] * len(runs), clock)
    while max_records > 0 and max_bytes > 0 and merge.advance():
        value = field(merge.record, READ_VALUE)
        max_records -= 1
        max_bytes -= 0 if value is None else len(<bytes>value)
        if merge.cursors[merge.run].next_time == EXHAUSTED and lagging[merge.run]:
            break
    return [merge.cursors[run].taken for run in range(len(runs))]
