# cython: cdivision=True
"""The last examples of each label, kept for rehearsal, and their stored form."""

cimport cython
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

import struct
from itertools import chain, zip_longest

from snowstream.learner.kept cimport check_record, with_candidates_moved

cpdef enum:
    # Of one label. With fewer, rehearsal soon knows them by heart, and they defend nothing.
    MAX_KEPT_EXAMPLES = 2048
    # Of all labels, which share it equally. It is in every snapshot.
    MAX_KEPT_BYTES = 16 << 20

cdef enum:
    ALIGNMENT = 8

# What comes before each stored record: its label and its length.
_PREFIX = struct.Struct("<HI")


@cython.final
cdef class Ring:
    """One label's records, in order of arrival, in one block of memory. The oldest make room."""

    def __init__(self):
        self._places = Array()

    def __dealloc__(self):
        free(self.data)

    cdef char* add(self, size_t size, size_t quota) except NULL nogil:
        self.trim(MAX_KEPT_EXAMPLES - 1, quota - size)
        cdef size_t first = self.place(0).start if self.count else self.capacity
        if not self.count or (first < self.end and self.end + size > self.capacity):
            self.end = 0
        if self.end + size > (first if self.end <= first else self.capacity):
            self.move(size)
        cdef size_t places = min(self.oldest + self.count + 1, <size_t>MAX_KEPT_EXAMPLES)
        self._places.fit(places * sizeof(Place))
        cdef Place* place = self.place(self.count)
        place[0] = Place(self.end, size)
        self.count, self.size, self.end = self.count + 1, self.size + size, aligned(self.end + size)
        return self.data + place.start

    cdef void trim(self, size_t count, size_t size) noexcept nogil:
        while self.count > count or self.size > size:
            self.size -= self.place(0).size
            self.oldest = (self.oldest + 1) % MAX_KEPT_EXAMPLES
            self.count -= 1

    cdef int move(self, size_t room) except -1 nogil:
        """To a block that holds its records, that much more, and a quarter to spare."""
        cdef size_t age, needed = self.size + ALIGNMENT * self.count + room
        cdef size_t capacity = aligned(needed + needed // 4 + 1)
        cdef Place* place
        cdef char* data = <char*>malloc(capacity)
        if not data:
            with gil:
                raise MemoryError
        self.end = 0
        for age in range(self.count):
            place = self.place(age)
            memcpy(data + self.end, self.data + place.start, place.size)
            place.start, self.end = self.end, aligned(self.end + place.size)
        free(self.data)
        self.data, self.capacity = data, capacity
        return 0

    cdef Place* place(self, size_t age) noexcept nogil:
        """The oldest is at 0."""
        return <Place*>self._places.data + (self.oldest + age) % MAX_KEPT_EXAMPLES

    def records(self):
        cdef size_t i
        return [(self.data + self.place(i).start)[:self.place(i).size] for i in range(self.count)]


cdef inline size_t aligned(size_t size) noexcept nogil:
    return (size + ALIGNMENT - 1) // ALIGNMENT * ALIGNMENT


@cython.final
cdef class Store:
    """A ring of records for each label, within MAX_KEPT_BYTES in all."""

    def __init__(self):
        self.rings = []
        self.quota = MAX_KEPT_BYTES

    cdef int fit_labels(self, size_t label_count) except -1:
        """The quota goes down by halves, so that few new labels have to trim every ring."""
        while <size_t>len(self.rings) < label_count:
            self.rings.append(Ring())
        while self.quota * label_count > MAX_KEPT_BYTES:
            self.quota //= 2
            for ring in self.rings:
                (<Ring>ring).trim(MAX_KEPT_EXAMPLES, self.quota)
                (<Ring>ring).move(0)
        return 0

    cdef int restore(self, size_t label, bytes record) except -1:
        if <size_t>len(record) <= self.quota:
            memcpy(self.add(label, len(record)), <char*>record, len(record))
        return 0

    cdef const char* record(self, size_t label, size_t place) noexcept nogil:
        """The oldest is at 0. It is valid until the next is added."""
        cdef void* ring = item_of(self.rings, label)
        return (<Ring>ring).data + (<Ring>ring).place(place).start

    def relabel(self, list indexes, list groups):
        """`indexes` has each old label's new index or -1, and `groups` each new one's old ones.

        Merged labels take turns from the newest back, so that each keeps a part of the ring.
        """
        old, self.rings, self.quota = self.rings, [], MAX_KEPT_BYTES
        self.fit_labels(len(groups))
        for label, group in enumerate(groups):
            turns = zip_longest(*[reversed(old[k].records()) for k in group])
            for record in reversed(list(filter(None, chain.from_iterable(turns)))):
                self.restore(label, with_candidates_moved(record, indexes))

    def dump(self):
        """Yields a piece for each label that has records."""
        for label, ring in enumerate(self.rings):
            if records := ring.records():
                yield b"".join([_PREFIX.pack(label, len(record)) + record for record in records])

    def load(self, pieces):
        """Fills an empty store from what `dump` gave."""
        for rest in pieces:
            while rest:
                if len(rest) < _PREFIX.size:
                    raise ValueError("a kept example is cut short")
                label, size = _PREFIX.unpack_from(rest)
                record, rest = bytes(rest[_PREFIX.size :][:size]), rest[_PREFIX.size + size :]
                if label >= len(self.rings):
                    raise ValueError("a kept example's label is unknown")
                check_record(record, len(self.rings))
                self.restore(label, record)
