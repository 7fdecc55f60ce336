"""Time as the records tell it, in milliseconds since 1970."""

cimport cython


@cython.final
cdef class StreamTime:
    """Waits end by the watermark: the latest time that two records in a row have reached.

    So one record with a wrong date ends none, and nor do any that are dated in the future.
    """

    def __init__(self, double wait_seconds):
        self.wait = min(round(wait_seconds * 1000), 2**62)

    def dump(self):
        return (self.first, self.latest, self.watermark, self.present)

    def restore(self, state):
        self.first, self.latest, self.watermark, self.present = state
