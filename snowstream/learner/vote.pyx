# cython: cdivision=True, boundscheck=False, wraparound=False
"""A prediction, and what both votes do first on the way to one."""

from libc.math cimport lrintf
from libc.string cimport memset

from snowstream.learner.arithmetic cimport (
    ABSENT, Quad, quad_largest, quad_max, quad_min, quad_store,
)
from snowstream.learner.table cimport NO_LABEL
from snowstream.learner.voter cimport Voter

from snowstream.learner.settings import DENSE_LEARNER_NAMES, MAX_LEARNERS

assert MAX_LEARNERS + len(DENSE_LEARNER_NAMES) <= <int>LEAD_SEATS <= <int>MAX_SEATS

cdef float MAX_GAP = 30
# Gaps level off towards 1 / SQUASH, so that no learner can veto a label on its own.
cdef float SQUASH = 0.15


cdef class Prediction:
    """The labels' probabilities for one example. It stays valid until the network next predicts."""

    def __init__(self, size_t seat_count):
        self.seat_count = seat_count
        self._memory = Array()

    cdef int _clear(self, Labels labels) except -1 nogil:
        cdef size_t size = labels.padded_count
        self.shares = <float*>self._memory.fit(3 * size * sizeof(float))
        self.tiebreaks = self.shares + size
        self.raw_shares = self.tiebreaks + size
        self.label_count = labels.count
        self.best, self.confidence, self.raw_confidence, self.sharpness = -1, 0, 0, 1
        memset(self.picks, 0xFF, sizeof(self.picks))
        return 0

    cdef size_t rank(self, size_t count, int* labels, double* probabilities) noexcept nogil:
        cdef size_t label, place, found = 0
        if self.best < 0 or not count:
            return 0
        cdef float floor = reached_by_four(self.shares, self.label_count) if count <= 4 else 0
        for label in range(self.label_count):
            if self.shares[label] < floor or self.tiebreaks[label] <= ABSENT:
                continue
            if found == count and not beats(self, label, labels[found - 1]):
                continue
            found += found < count
            place = found - 1
            while place and beats(self, label, labels[place - 1]):
                labels[place] = labels[place - 1]
                place -= 1
            labels[place] = label
            if found == count:
                floor = self.shares[labels[found - 1]]
        for place in range(found):
            probabilities[place] = self.shares[labels[place]] / self.total
        return found

    cpdef list top(self, Py_ssize_t count):
        """The index and probability of the best labels that compete, best first."""
        cdef size_t place, wanted = max(0, min(count, <Py_ssize_t>self.label_count))
        cdef Array memory = Array()
        cdef double* probabilities = <double*>memory.fit(wanted * (sizeof(double) + sizeof(int)))
        cdef int* labels = <int*>(probabilities + wanted)
        cdef size_t found = self.rank(wanted, labels, probabilities)
        return [(labels[place], probabilities[place]) for place in range(found)]

    cdef void summarise(self, Guess* guess) noexcept nogil:
        cdef int[GUESSED_LABELS] labels
        cdef double[GUESSED_LABELS] probabilities
        cdef size_t i, count = self.rank(GUESSED_LABELS, labels, probabilities)
        guess.confidence = self.confidence
        for i in range(GUESSED_LABELS):
            guess.labels[i] = labels[i] if i < count else NO_LABEL
            guess.probabilities[i] = probabilities[i] if i < count else 0
        for i in range(self.seat_count):
            guess.picks[i] = <uint16_t>self.picks[i]  # -1 becomes NO_LABEL.
        memset(guess.leads, 0, sizeof(guess.leads))
        guess.raw_confidence = guess.sharpness = 0
        if count > 1 and self.raw_confidence:
            guess.raw_confidence, guess.sharpness = self.raw_confidence, self.sharpness
            find_leads(<Voters>self._voters, guess)

    def guess(self):
        cdef Guess guess
        memset(&guess, 0, sizeof(guess))
        self.summarise(&guess)
        return (<char*>&guess)[:sizeof(guess)]

    cpdef list learner_picks(self):
        """Each learner's own best label, or -1. A dense one's is for the first vector."""
        cdef size_t seat
        return [self.picks[seat] for seat in range(self.seat_count)]


cdef class Vote:
    """A way to combine the voters' scores into one prediction."""

    def __init__(self, Labels labels):
        self.labels = labels

    def arrays(self):
        """What it has learned, beyond the voters' own weights, by section name."""
        return {}

    def optional_arrays(self):
        """The same for what a network of version 1 lacks. They are all 0 at first."""
        return {}

    cdef int collect(self, Voters voters, Prediction prediction) except -1 nogil:
        """Masks the scores of labels that do not compete, and finds picks and gaps."""
        cdef size_t i
        prediction._clear(self.labels)
        prediction._voters = <void*>voters
        for i in range(voters.count):
            collect_from(<Voter>voters.each[i], self.labels, prediction.picks)
        return 0

    cdef int decide(self, Voters voters, Prediction prediction) except -1 nogil:
        raise NotImplementedError

    cdef int fit_labels(self) except -1:
        """Makes room for the labels that have come since the last call."""
        return 0

    cdef int learn(
        self, Voters voters, Prediction prediction, const Guess* served, const Lesson* lesson
    ) except -1 nogil:
        """Learns from the guess that was served, or else from the last prediction. The true label
        may not have competed in either."""
        return 0


cdef inline float reached_by_four(const float* shares, size_t count) noexcept nogil:
    """A share that four labels have at least, or 0. It spares a ranking most of them."""
    cdef size_t k
    cdef Quad best = quad_of(0)
    for k in range(0, count & ~(<size_t>3), 4):
        best = quad_max(best, quad_load(shares + k))
    return -quad_largest(quad_of(0) - best)


cdef inline void find_leads(Voters voters, Guess* guess) noexcept nogil:
    """A dense learner's is that for the first vector, as its pick is."""
    cdef size_t i
    cdef void* voter
    cdef float* gaps
    cdef float lead
    for i in reversed(range(voters.count)):
        voter = voters.each[i]
        gaps = (<Voter>voter).gaps
        lead = gaps[guess.labels[0]] - gaps[guess.labels[1]]
        guess.leads[(<Voter>voter).seat] = <int8_t>lrintf(lead * <int>LEAD_STEPS)


cdef inline void collect_from(Voter voter, Labels labels, int* picks) noexcept nogil:
    cdef float top = apply_mask(voter, labels)
    if top > ABSENT and picks[voter.seat] < 0:
        picks[voter.seat] = first_reaching(voter.scores, top)
    find_gaps(voter, top)


cdef inline float apply_mask(Voter voter, Labels labels) noexcept nogil:
    """Sets the scores of masked labels to ABSENT, and returns the best that is left."""
    cdef size_t k
    cdef float* scores = voter.scores
    cdef Quad score, best = quad_of(ABSENT)
    for k in range(0, labels.padded_count, 4):
        score = quad_min(quad_load(labels.mask + k), quad_load(voter.mask + k))
        score = quad_min(quad_load(scores + k), score)
        quad_store(scores + k, score)
        best = quad_max(best, score)
    return quad_largest(best)


cdef inline void find_gaps(Voter voter, float top) noexcept nogil:
    cdef size_t k
    cdef float* scores = voter.scores
    cdef float* gaps = voter.gaps
    cdef Quad gap, gap_scale = quad_of(voter.gap_scale)
    cdef Quad floor = quad_of(-MAX_GAP), squash = quad_of(SQUASH)
    for k in range(0, voter.label_count, 4):
        gap = quad_max(quad_load(scores + k) - quad_of(top), floor) * gap_scale
        quad_store(gaps + k, gap / (quad_of(1) - gap * squash))
