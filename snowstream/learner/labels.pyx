"""The labels: their order, their limits, how often each came, and which of them compete."""

from libc.stdint cimport uint16_t

from snowstream.learner.arithmetic cimport ABSENT, UNBOUNDED, padded

from snowstream.errors import Rejected


cdef class Labels:
    """A network's labels, in order of arrival, with their counts and the present example's mask."""

    def __init__(self, settings):
        self.names = []
        self.indexes = {}
        self.closed = frozenset(settings.labels)
        self.limit = settings.max_labels
        self._positives, self._competed, self._total = Counts(), Counts(), Counts()
        self._allowed, self._listed, self._candidates = Array(), Array(), Array()
        self.total = self._total.hold(1)

    def arrays(self):
        return {
            "labels.positives": self._positives,
            "labels.competed": self._competed,
            "labels.total": self._total,
        }

    cdef Py_ssize_t find_allowed(self, str label) except -2:
        """The index of a known label that may be learned, or -1."""
        index = self.indexes.get(label)
        if index is None or (<float*>self._allowed.data)[<size_t>index] <= 0:
            return -1
        return index

    cdef Py_ssize_t index_of(self, str label) except -2:
        """-1 for a new label that may be added. Raises Rejected for one that may not be learned."""
        cdef Py_ssize_t index = self.find_allowed(label)
        if index >= 0:
            return index
        if self.closed:
            raise Rejected(
                "unknown_label",
                f"The label {label!r} is not in network.labels. "
                "Add it there, or leave that list empty to have labels discovered.",
            )
        if self.count >= self.limit:
            raise Rejected(
                "max_labels",
                f"The label {label!r} would be one more than network.max_labels, {self.limit}. "
                "Check that input.label names the right field, or raise that limit.",
            )
        return -1

    cdef size_t add(self, str label) except? 0:
        cdef size_t k, index = self.count
        cdef size_t size = padded(index + 1)
        assert label not in self.indexes
        self.positives = self._positives.hold(size)
        self.competed = self._competed.hold(size)
        self._listed.fit(size * sizeof(float))
        self.mask = <float*>self._allowed.fit(size * sizeof(float))
        for k in range(index, size):
            self.mask[k] = ABSENT
        # A stored label that a new closed list leaves out keeps its place, but never competes.
        if not self.closed or label in self.closed:
            self.mask[index] = UNBOUNDED
        self.names.append(label)
        self.indexes[label] = index
        self.count, self.padded_count = index + 1, size
        return index

    cdef int list_candidates(self, Example example, list candidates) except -1:
        """Sets `example.listed`, which is valid until the next call."""
        example.listed = Listed(NULL, 0, False)
        if not candidates:
            return 0
        cdef uint16_t* labels = <uint16_t*>self._candidates.fit(len(candidates) * sizeof(uint16_t))
        example.listed = Listed(labels, 0, True)
        for candidate in candidates:
            if (index := self.indexes.get(candidate)) is not None:
                labels[example.listed.count] = index
                example.listed.count += 1
        return 0

    cdef void set_mask(self, Listed listed, Py_ssize_t truth) noexcept nogil:
        """The true label, unless it is -1, competes even if it is not listed."""
        cdef size_t k
        cdef float* allowed = <float*>self._allowed.data
        if not listed.is_given:
            if self.mask != allowed:  # A write would take the line from another core's cache.
                self.mask = allowed
            return
        self.mask = <float*>self._listed.data
        for k in range(self.padded_count):
            self.mask[k] = ABSENT
        for k in range(listed.count):
            self.mask[listed.labels[k]] = allowed[listed.labels[k]]
        if truth >= 0:
            self.mask[truth] = UNBOUNDED

    cdef bint competes(self, size_t label) noexcept nogil:
        """Whether the label is known, and not masked out of the present example."""
        return label < self.count and self.mask[label] > 0

    cdef void count_example(self, size_t truth, double weight) noexcept nogil:
        cdef size_t k
        cdef double* competed = self.competed
        cdef float* mask = self.mask
        for k in range(self.padded_count):
            competed[k] += weight * <float>(mask[k] > 0)
        self.positives[truth] += weight
        self.total[0] += weight

    cdef double share(self, size_t label) noexcept nogil:
        """Of the examples counted so far. A new label has none."""
        return self.positives[label] / self.total[0] if label < self.count and self.total[0] else 0
