# cython: cdivision=True
"""The last examples of each label, kept for rehearsal, and their stored form."""

import struct
from itertools import chain, zip_longest

from snowstream.learner.kept cimport check_record, with_candidates_moved

cpdef enum:
    # Of one label. With fewer, rehearsal soon knows them by heart, and they defend nothing.
    MAX_KEPT_EXAMPLES = 2048
    # Of all labels, which share it equally. It is in every snapshot.
    MAX_KEPT_BYTES = 16 << 20

# What comes before each stored record: its label and its length.
_PREFIX = struct.Struct("<HI")


cdef class Ring:
    """One label's records, in order of arrival. The oldest make room."""

    def __init__(self):
        self.slots = []

    cdef int add(self, bytes record, size_t quota) except -1:
        """A record that is larger than the quota is not kept."""
        cdef size_t slot, size = len(record)
        if size > quota:
            return 0
        self.trim(MAX_KEPT_EXAMPLES - 1, quota - size)
        slot = (self.oldest + self.count) % MAX_KEPT_EXAMPLES
        if slot == <size_t>len(self.slots):
            self.slots.append(record)
        else:
            self.slots[slot] = record
        self.count += 1
        self.size += size
        return 0

    cdef int trim(self, size_t count, size_t size) except -1:
        while self.count > count or self.size > size:
            self.size -= len(<bytes>self.slots[self.oldest])
            self.slots[self.oldest] = None
            self.oldest = (self.oldest + 1) % MAX_KEPT_EXAMPLES
            self.count -= 1
        return 0

    cdef bytes at(self, size_t place):
        """The oldest is at 0."""
        assert place < self.count
        return self.slots[(self.oldest + place) % MAX_KEPT_EXAMPLES]

    def records(self):
        return [self.at(place) for place in range(self.count)]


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
        return 0

    cdef int add(self, size_t label, bytes record) except -1:
        return self.ring(label).add(record, self.quota)

    cdef Ring ring(self, size_t label):
        return <Ring>self.rings[label]

    def relabel(self, list indexes, list groups):
        """`indexes` has each old label's new index or -1, and `groups` each new one's old ones.

        Merged labels take turns from the newest back, so that each keeps a part of the ring.
        """
        old, self.rings, self.quota = self.rings, [], MAX_KEPT_BYTES
        self.fit_labels(len(groups))
        for label, group in enumerate(groups):
            turns = zip_longest(*[reversed(old[k].records()) for k in group])
            for record in reversed(list(filter(None, chain.from_iterable(turns)))):
                self.add(label, with_candidates_moved(record, indexes))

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
                self.add(label, record)
