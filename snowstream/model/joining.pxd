cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t

from snowstream.messages.message cimport Message
from snowstream.model.expired cimport ExpiredIds
from snowstream.model.feed cimport Feed
from snowstream.model.head cimport Head
from snowstream.model.matching cimport Match, Matcher
from snowstream.model.pending cimport Item, Kind, Pending, Slot
from snowstream.model.scoreboard cimport Scoreboard
from snowstream.model.stream_time cimport StreamTime


@cython.final
cdef class Joiner:
    cdef readonly Head head
    cdef Head front  # The head, or the queue that stands in for it.
    cdef Py_ssize_t index  # Of its target, among a message's labels.
    cdef Scoreboard scoreboard
    cdef readonly Pending pending
    cdef readonly ExpiredIds expired
    cdef Matcher matcher
    cdef StreamTime times
    cdef object default_label
    cdef list excluded_periods
    cdef bint has_rows  # By input.envelope.

    # Of the record in hand.
    cdef uint32_t topic
    cdef int64_t identity
    cdef bint is_file
    cdef list taught  # The feed's.
    cdef Match match
    # If that is an example: its label, if it has one yet, and whether it is to be held.
    cdef object label
    cdef double weight
    cdef bint was_early, is_held
    cdef bint file_has_labels  # Its rows carry their labels, so a row with none will get none.

    cdef int meet(self, Feed feed) except -1
    cdef int end_all_waits(self) except -1
    cdef int drop_key(self, bytes key) except -1
    cdef int drop_row(self, Message row) except -1
    cdef int take_update(self, Message row) except -1
    cdef int take_version(self, Message message) except -1
    cdef int take_bare_label(self, Message message) except -1
    cdef int take_late_label(self, Message message, Match match) except -1
    cdef str join(self, Slot slot, label, double weight)
    cdef str hold_early_label(self, uint64_t id, label, double weight)
    cdef object open_example(self, Message message)
    cdef int close_example(self, Message message, bytes key, bytes content) except -1
    cdef bint clear_id(self, Message message) except -1
    cdef object take_early_label(self, Message message)
    cdef int hold_example(self, Message message, bytes key, bytes content) except -1
    cdef Item new_item(self, Kind kind, uint64_t id, double weight) noexcept
    cdef object take_default(self)
    cdef int teach_waiting(self, Slot slot, Message example, label, double weight) except -1
    cdef int teach(
        self, Message example, bytes content, label, double weight, const void* served
    ) except -1
    cdef int take_lesson(self, tuple lesson) except -1
    cdef int end_wait(self, Slot slot) except -1
    cdef int keep_bounds(self) except -1
    cdef Message example_to_trace(self, Slot slot)
    cdef int give_up(self, Slot slot, Message example, str event) except -1
    cdef bint is_excluded(self, Message message) except -1
    cdef bint is_in_excluded_period(self) except -1
    cdef object refusal_of(self, label)
    cdef int score(self, int64_t identity, const void* guess, label) except -1
