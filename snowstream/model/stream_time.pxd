cimport cython
from libc.stdint cimport int64_t


@cython.final
cdef class StreamTime:
    cdef readonly int64_t first, latest  # The times of records.
    cdef int64_t watermark, wait
    # The time of the record in hand, and that or the journal's own time, whichever is earlier.
    cdef int64_t dated, present

    cdef inline void advance(self, int64_t time, int64_t now) noexcept:
        self.first, self.latest = self.first or time, max(self.latest, time)
        self.watermark = max(self.watermark, min(self.present, time, now))
        self.dated, self.present = time, min(time, now)

    cdef inline int64_t start_of_wait(self) noexcept:
        return max(self.present, self.watermark)

    cdef inline int64_t confirmed(self, int64_t since) noexcept:
        """The start of the last record's wait, now that another has borne out its date or not."""
        return min(since, self.watermark) if self.watermark else since

    cdef inline bint has_ended(self, int64_t since) noexcept:
        """What came before any record had a time waits from the first that had."""
        return self.watermark - (since or self.first) > self.wait

    cdef inline bint is_overdue(self, int64_t since) noexcept:
        """For the record in hand, which may be ahead of the watermark."""
        return self.present - (since or self.first) > self.wait
