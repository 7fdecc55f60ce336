"""The order in which an entry's records are taken: a merge of its partitions by time.

It belongs to the entry's version: every release must take an old entry's records in one order.
"""

from cpython.mem cimport PyMem_Calloc, PyMem_Free
from cpython.tuple cimport PyTuple_GetItem
from libc.stdint cimport INT64_MAX, int64_t

from snowstream.brokers.records cimport (
    READ_HEADERS, READ_KEY, READ_OFFSET, READ_TIMESTAMP, READ_VALUE, field, prefetch_after,
)
from snowstream.messages.buffers cimport prefetch_content
from snowstream.model.feed cimport Feed, Source

# A record dated further than this after its entry was written has a wrong date, and takes its
# partition's previous one.
cdef int64_t MAX_CLOCK_SKEW_MS = 3_600_000
# By how much a producer's clock may be ahead and still end waits.
cdef int64_t USUAL_CLOCK_SKEW_MS = 60_000

cdef int64_t EXHAUSTED = INT64_MAX


cdef struct Cursor:
    Py_ssize_t taken
    int64_t time  # Of the last record taken.
    int64_t next_time


cdef class Merge:
    """Several lists of records as one. Ties go to the earlier list.

    A record with no usable timestamp takes its partition's previous time.
    """

    cdef list lists
    cdef Cursor* cursors
    cdef int64_t latest_plausible
    # The record in hand, and the list that it is of.
    cdef Py_ssize_t index
    cdef object record
    cdef int64_t time

    def __cinit__(self, list lists, list previous_times, int64_t written_at):
        self.lists = lists
        self.latest_plausible = written_at + MAX_CLOCK_SKEW_MS
        self.cursors = <Cursor*>PyMem_Calloc(len(lists), sizeof(Cursor))
        if self.cursors == NULL:
            raise MemoryError
        for index in range(len(lists)):
            self.cursors[index].time = previous_times[index]
            self.look_ahead(index)

    def __dealloc__(self):
        PyMem_Free(self.cursors)

    cdef bint advance(self) except -1:
        """Move to the next record, if there is one."""
        cdef Py_ssize_t index
        self.time = EXHAUSTED
        for index in range(len(self.lists)):
            if self.cursors[index].next_time < self.time:
                self.index, self.time = index, self.cursors[index].next_time
        if self.time == EXHAUSTED:
            return False
        cdef Cursor* cursor = self.cursors + self.index
        self.record = (<list>self.lists[self.index])[cursor.taken]
        cursor.taken += 1
        cursor.time = self.time
        self.look_ahead(self.index)
        return True

    cdef int look_ahead(self, Py_ssize_t index) except -1:
        cdef list records = self.lists[index]
        cdef Cursor* cursor = self.cursors + index
        if cursor.taken == len(records):
            cursor.next_time = EXHAUSTED
            return 0
        prefetch_after(records, cursor.taken)
        record = records[cursor.taken]
        prefetch_content(PyTuple_GetItem(record, READ_VALUE))
        cdef int64_t timestamp = field(record, READ_TIMESTAMP)
        cursor.next_time = timestamp if 0 <= timestamp <= self.latest_plausible else cursor.time
        return 0


cdef class EntryFeed(Feed):
    """An entry's records, but for the first `skip` and those from the time `until` on.

    At their end it notes each partition's time in `partition_times`, for the next entry.
    Where shards share their `lessons`, those of the others come first, and it collects this one's.
    A `decoder` gets one record at a time, since a decoded batch could be many times as large.
    """

    cdef Merge merge
    cdef list names, sources
    cdef object lessons
    cdef dict partition_times
    cdef object decode
    cdef int64_t until
    cdef Py_ssize_t skip, passed
    cdef readonly object stopped_at

    def __init__(
        self,
        list slices,
        written_at,
        dict partition_times,
        skip=0,
        until=None,
        decoder=None,
        lessons=None,
    ):
        if lessons is not None:
            self.lessons, self.taught = iter(lessons), []
            self.source = Source("another shard's lessons, at ")
        self.decode = None if decoder is None else decoder.decode
        self.names = [str(each.partition) for each in slices]
        self.sources = [
            Source(f"{each.partition}/", each.partition.topic, holds_labels=each.holds_labels)
            for each in slices
        ]
        previous_times = [partition_times.get(name, 0) for name in self.names]
        self.merge = Merge([each.records for each in slices], previous_times, written_at)
        self.partition_times, self.skip = partition_times, skip
        self.now = written_at + USUAL_CLOCK_SKEW_MS
        self.until = INT64_MAX if until is None else until

    cdef bint advance(self) except -1:
        cdef Merge merge = self.merge
        if self.lessons is not None:
            self.lesson = next(self.lessons, None)
            if self.lesson is not None:
                return True
            self.lessons = None
        while merge.advance():
            if self.passed >= self.skip and merge.time >= self.until:
                self.stopped_at = self.passed
                return False
            self.passed += 1
            if self.passed > self.skip:
                self.source, self.time = <Source>self.sources[merge.index], merge.time
                self.headers = field(merge.record, READ_HEADERS)
                self.offset = field(merge.record, READ_OFFSET)
                self.key = field(merge.record, READ_KEY)
                self.value = field(merge.record, READ_VALUE)
                if self.decode is not None:
                    self.original = merge.record
                    decoded = self.decode(merge.record, self.source.holds_labels)
                    self.key, self.value, self.error = decoded
                return True
        for index, name in enumerate(self.names):
            self.partition_times[name] = merge.cursors[index].time
        return False


def reaches(list slices, int64_t written_at, int64_t time):
    """Whether any record is dated at or after this time."""
    cdef Merge merge = Merge([each.records for each in slices], [0] * len(slices), written_at)
    while merge.advance():
        if merge.time >= time:
            return True
    return False


def cut(list lists, list lagging, int64_t written_at, int64_t max_records, int64_t max_bytes):
    """How many records of each list to take.

    The batch ends with a lagging partition's last record, since its next one may be older than
    what the others hold.
    """
    cdef Merge merge = Merge(lists, [0] * len(lists), written_at)
    while max_records > 0 and max_bytes > 0 and merge.advance():
        value = field(merge.record, READ_VALUE)
        max_records -= 1
        max_bytes -= 0 if value is None else len(<bytes>value)
        if merge.cursors[merge.index].next_time == EXHAUSTED and lagging[merge.index]:
            break
    return [merge.cursors[index].taken for index in range(len(lists))]
