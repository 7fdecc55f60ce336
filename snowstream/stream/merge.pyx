# cython: boundscheck=False, wraparound=False, initializedcheck=False
"""The order in which a batch's records are taken: a merge of its partitions by time."""

from array import array

from libc.stdint cimport INT64_MAX

# A record dated further than this beyond its entry's clock has a wrong date. If it counted,
# stream time would leap, and every waiting example would expire.
cdef int64_t MAX_CLOCK_SKEW_MS = 3_600_000

cdef int64_t EXHAUSTED = INT64_MAX


cdef class Merge:
    """Ties go to the earlier run, so callers sort theirs: examples come before labels.

    A record with no usable timestamp takes its partition's previous time.
    """

    def __init__(self, list runs, list previous_times, int64_t clock):
        self.runs = runs
        self.latest_plausible = clock + MAX_CLOCK_SKEW_MS
        self.taken = array("q", [0] * len(runs))
        self.times = array("q", previous_times)
        self.head_times = array("q", previous_times)
        for run in range(len(runs)):
            self.look_ahead(run)

    cdef bint advance(self) except -1:
        """Move `run`, `record` and `time` to the next record, if there is one."""
        cdef Py_ssize_t run
        self.time = EXHAUSTED
        for run in range(len(self.runs)):
            if self.head_times[run] < self.time:
                self.run, self.time = run, self.head_times[run]
        if self.time == EXHAUSTED:
            return False
        self.record = (<list>self.runs[self.run])[self.taken[self.run]]
        self.taken[self.run] += 1
        self.times[self.run] = self.time
        self.look_ahead(self.run)
        return True

    cdef int look_ahead(self, Py_ssize_t run) except -1:
        cdef list records = self.runs[run]
        cdef int64_t timestamp
        if self.taken[run] == len(records):
            self.head_times[run] = EXHAUSTED
            return 0
        timestamp = (<tuple>records[self.taken[run]])[1]
        is_usable = 0 <= timestamp <= self.latest_plausible
        self.head_times[run] = timestamp if is_usable else self.times[run]
        return 0


def cut(list runs, list lagging, int64_t clock, int64_t max_records, int64_t max_bytes):
    """How many records of each run to take.

    The batch ends with a lagging run's last record, since its next one may be older than what
    the other runs hold.
    """
    cdef Merge merge = Merge(runs, [0] * len(runs), clock)
    while max_records > 0 and max_bytes > 0 and merge.advance():
        value = (<tuple>merge.record)[3]
        max_records -= 1
        max_bytes -= 0 if value is None else len(<bytes>value)
        if merge.head_times[merge.run] == EXHAUSTED and lagging[merge.run]:
            break
    return list(merge.taken)
