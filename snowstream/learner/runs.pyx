# cython: cdivision=True
"""Tells when one label comes far more often than it usually does."""

from libc.math cimport sqrt

# The usual counts fade at each change of label, so that a run, however long, erases no label.
cdef double USUAL_DECAY = 0.999
# "Recent" is the last 33 lessons or so.
cdef double RECENT_DECAY = 0.97
# A label runs when its recent count is this many standard deviations above its usual share,
cdef double RUN_DEVIATIONS = 3
cdef double VARIANCE_FLOOR = 0.1
# if it also has a longer streak than this. Labels that come at once, and mixed with others, show a
# real shift, which the learners should follow. Late ones need no streak.
cdef double PROMPT_STREAK = 8
# It also runs when this many lessons of other labels would usually have come with its streak. That
# catches the second example of a rare label, and a long streak of a dominant one.
cdef double RUN_MISSING_LESSONS = 100
# A longer run has biased the learners, for so many lessons after its end.
cdef double LONG_RUN = 16
cdef double AFTERMATH = 64
# Meanwhile a known label's run is expected, and this many missing lessons show it.
cdef double AFTERMATH_MISSING_LESSONS = 8
# A new label that comes late may have far more examples waiting than it has shown, as a default
# label has. So the others are rehearsed only this much as often against its first streak.
cdef double NEW_LATE_LABEL_FACTOR = 0.2
# Longer runs of late labels slow the vote down. They are forgotten with each change of label.
cdef double FULL_PACE_RUN = 4
cdef double LONGEST_DECAY = 0.99


cdef class Runs:
    """Each label's usual share of the lessons, and its recent one. Weights play no part."""

    def __init__(self):
        self._usual, self._streaks, self._recent = Counts(), Counts(), Counts()
        self._lengths, self._aftermath, self._longest = Counts(), Counts(), Counts()
        self.aftermath, self.longest = self._aftermath.hold(1), self._longest.hold(1)

    def arrays(self):
        return {
            "runs.usual": self._usual,
            "runs.streaks": self._streaks,
            "runs.recent": self._recent,
            "runs.lengths": self._lengths,
            "runs.aftermath": self._aftermath,
            "runs.longest": self._longest,
        }

    cdef int fit_labels(self, size_t label_count) except -1:
        self.label_count = label_count
        self.usual, self.streaks = self._usual.hold(label_count), self._streaks.hold(label_count)
        self.recent, self.lengths = self._recent.hold(label_count), self._lengths.hold(label_count)
        return 0

    cdef double observe(self, size_t label, bint is_late) noexcept nogil:
        """Counts a lesson. Returns how many of other labels to rehearse with it: 0 but in a run."""
        cdef size_t k
        cdef double total = 0, span = 0
        cdef double* usual = self.usual
        cdef double* streaks = self.streaks
        cdef double* recent = self.recent
        if not streaks[label]:
            self.longest[0] = faded(self.longest[0], LONGEST_DECAY)
            for k in range(self.label_count):
                usual[k] = faded(usual[k] + streaks[k], USUAL_DECAY)
                streaks[k] = 0
        for k in range(self.label_count):
            recent[k] = faded(recent[k], RECENT_DECAY)
            span += recent[k]
            total += usual[k]
        streaks[label] += 1

        # A label's first streak is all that is known of its share, as in a sorted file.
        cdef bint is_new = not usual[label]
        cdef double own = usual[label] or streaks[label], others = total - usual[label]
        cdef double share = own / (own + others)
        cdef double deviation = sqrt(share * (1 - share) * span / 2 + VARIANCE_FLOOR)
        cdef bint is_frequent = recent[label] - share * span >= RUN_DEVIATIONS * deviation
        cdef bint is_after_run = self.aftermath[0] > 0
        cdef double repeats = streaks[label] - (not (is_new and is_after_run))
        cdef double missing = RUN_MISSING_LESSONS
        if is_after_run and not is_new:
            missing = AFTERMATH_MISSING_LESSONS
        cdef bint is_run = (
            not others
            or (is_frequent and (is_late or streaks[label] > PROMPT_STREAK))
            or repeats * others >= missing * own
        )
        recent[label] += 1
        self.lengths[label] = self.lengths[label] + 1 if is_run else 0
        self.aftermath[0] = AFTERMATH if self.is_long(label) else max(self.aftermath[0] - 1, 0.0)
        if not is_run:
            return 0
        if is_late and is_new:
            return others / own * NEW_LATE_LABEL_FACTOR
        if is_late:
            self.longest[0] = max(self.longest[0], self.lengths[label] * min(1.0, 2 * (1 - share)))
        return others / own

    cdef bint is_long(self, size_t label) noexcept nogil:
        return label < self.label_count and self.lengths[label] > LONG_RUN

    cdef double pace(self) noexcept nogil:
        """From 0 to 1: it makes a batch of late labels move the vote as a short one would."""
        return min(1.0, FULL_PACE_RUN / max(self.longest[0], 1.0))


cdef inline double faded(double count, double decay) noexcept nogil:
    """It ends at 0, and not among the subnormal numbers, which are slow."""
    return count * decay if count > 1e-3 else 0
