"""When each label was last learned, and so which labels may make room for new ones."""

from snowstream.learner.table cimport NO_LABEL, Row, Table, next_row, row_at, row_labels

# A stale label has had no more examples than this,
cdef double MAX_STALE_EXAMPLES = 2
# and none among this many of the latest.
cdef double MIN_STALE_AGE = 500
# A drop walks the whole table, so after one no label is stale for this many examples.
cdef double EXAMPLES_BETWEEN_DROPS = 1000


cdef class LabelAges:
    """A clock that counts examples, and for each label its time when the label was last learned."""

    def __init__(self, Labels labels):
        self.labels = labels
        self._clock, self._last_learned = Counts(), Counts()
        self.clock = <Clock*>self._clock.hold(2)
        self.clock.now = 1

    def arrays(self):
        self.last_learned()
        return {"ages.clock": self._clock, "ages.last_learned": self._last_learned}

    cdef double* last_learned(self) except NULL nogil:
        """For each label; 0 for one that was never learned."""
        return self._last_learned.hold(self.labels.count)

    cdef bint mark(self, size_t label) except -1 nogil:
        """Notes that the label is learned now. True if that is the first time."""
        cdef double* last_learned = self.last_learned()
        cdef bint is_first = not last_learned[label]
        last_learned[label] = self.clock.now
        return is_first

    def are_learned(self):
        """For each label, whether it ever was."""
        return [time > 0 for time in self.last_learned()[:self.labels.count]]

    def note_drop(self):
        self.clock.next_drop = self.clock.now + EXAMPLES_BETWEEN_DROPS

    def stale(self):
        cdef size_t k
        cdef double* last_learned = self.last_learned()
        cdef double* examples = self.labels.positives
        names = []
        if self.labels.closed or self.clock.now < self.clock.next_drop:
            return names
        for k in range(self.labels.count):
            if last_learned[k] and not examples[k]:
                continue  # A SNoW network file gave it links, from who knows how many examples.
            if examples[k] <= MAX_STALE_EXAMPLES:
                if self.clock.now - last_learned[k] >= MIN_STALE_AGE:
                    names.append(self.labels.names[k])
        return names

    def mark_counted(self):
        """Marks the labels that have examples."""
        for k in range(self.labels.count):
            if self.labels.positives[k]:
                self.mark(k)

    def mark_linked(self, Table table):
        """Marks the labels that have links."""
        cdef Row* row
        cdef size_t position, address = next_row(table, 0)
        while address:
            row = row_at(table.words, address)
            for position in range(row.capacity):
                if row_labels(row)[position] != NO_LABEL:
                    self.mark(row_labels(row)[position])
            address = next_row(table, address)
