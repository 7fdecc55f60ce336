"""The input side of a voter. A new kind of voter is a Voter, and a View that feeds it."""

from snowstream.learner.voter cimport Voter


cdef class View:
    """One representation of an example, such as its features or its vectors, and the voters that
    read it. The view prepares their input once, so each voter only scores and learns.

    In its methods, `learned` is the number of examples learned before this one.
    """

    def __init__(self, list voters, dict tables):
        self.voters = voters
        self.tables = tables

    def arrays(self):
        """All that it has learned outside its tables, by section name."""
        return {
            f"learner.{voter.seat}.{voter.rule}.{name}": array
            for voter in self.voters
            for name, array in voter.arrays().items()
        }

    cdef int fit_labels(self) except -1:
        """Makes room for the labels that have come since the last call."""
        cdef Voter voter
        for voter in self.voters:
            voter.fit_labels()
        return 0

    cdef int look_up(self, Example example, Voters present) except -1 nogil:
        """Prepares the voters' input, and adds those that have any. Nothing learned changes."""
        raise NotImplementedError

    cdef int observe(self, Example example, const Lesson* lesson, uint64_t learned) except -1 nogil:
        """Updates what the voters share, before they learn the example last looked up."""
        raise NotImplementedError
