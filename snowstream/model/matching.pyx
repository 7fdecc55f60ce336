"""Which held example a message is about. An id alone does not say: ids are used again."""

cimport cython
from libc.string cimport memset

from snowstream.messages.message cimport INSERT, UPDATE, UPSERT
from snowstream.model.expired cimport TRACE_MARKS, Trace
from snowstream.model.pending cimport BY_TIME, EARLY, LABELLED, WAITING
from snowstream.model.sketch cimport compare_sketch, draw_sketch, is_the_same

from snowstream.errors import Rejected

cdef enum:
    # Enough to judge a message of any length by, and as many as `Likeness` has bits for.
    HELD_MARKS = 32
    # Fewer changed marks than this are a new status or two.
    MIN_CHANGED_MARKS = 4
    # A value that one of this many other examples has too does not tell examples apart.
    BYSTANDERS = 8


@cython.final
cdef class Matcher:
    """Looks ids up among the held examples and the expired ones. An id is its topic's own."""

    def __init__(self, Pending pending, ExpiredIds expired, MessageReader reader, settings):
        self.pending, self.expired = pending, expired
        self.has_unique_ids = settings.labels.unique_ids
        self.reader = reader  # Not the fold's, so that a held example can lie beside its message.

    cdef Match for_bare_label(self, uint64_t id, uint32_t topic) except *:
        """If its own topic has no such id, a label means the one example that has it elsewhere."""
        cdef Slot slot = self.in_topic(id, topic), found = 0
        if slot:
            return Match(HELD, slot)
        cdef bint is_ambiguous = False
        cdef int kind
        slot = self.pending.next_with_id(id, 0)
        while slot:
            kind = self.pending.items[slot].kind
            if kind == EARLY:
                pass
            elif not found or kind == WAITING != self.pending.items[found].kind:
                found, is_ambiguous = slot, False
            elif (kind == WAITING) == (self.pending.items[found].kind == WAITING):
                is_ambiguous |= not self._are_one(found, slot)
            slot = self.pending.next_with_id(id, slot)
        if found:
            return Match(GONE, 0) if is_ambiguous else Match(HELD, found)
        cdef const Trace* trace = self.expired.find(id)
        return Match(finding_of(trace) if trace else NOTHING, 0)

    cdef Match for_labelled_version(self, Message message, uint32_t topic) except *:
        """For a message with fields and a label. NOTHING means that it is an example of its own."""
        cdef Slot slot = self.in_topic(message.id_hash, topic)
        if slot:
            if self.pending.items[slot].kind == LABELLED or self.is_another(slot, message):
                return Match(NOTHING, 0)
            return Match(HELD, slot)
        slot = self.pending.next_with_id(message.id_hash, 0)
        while slot:
            if self.pending.items[slot].kind not in (EARLY, LABELLED):
                if is_the_same(self._likeness(slot, message)):
                    return Match(HELD, slot)
            slot = self.pending.next_with_id(message.id_hash, slot)
        cdef const Trace* trace = self.expired.find(message.id_hash)
        if not trace or self._contradicts(message, trace.marks, trace.mark_count):
            return Match(NOTHING, 0)
        return Match(finding_of(trace), 0)

    cdef Match for_row(self, MessageReader reader, uint32_t topic) except *:
        """For the row that the reader has just read. NOTHING means that it is a new one."""
        cdef Message row = reader.message
        if not row.has_id:
            return Match(LEARNED if row.change == UPDATE else NOTHING, 0)
        cdef Slot slot = self.in_topic(row.id_hash, topic)
        if row.change == INSERT:  # A connector that restarts sends its last events again.
            is_again = slot and reader.kept() == self.pending.contents[slot]
            return Match(HELD, slot) if is_again else Match(NOTHING, 0)
        if slot:
            is_another = row.change == UPSERT and self.is_another(slot, row)
            return Match(NOTHING, 0) if is_another else Match(HELD, slot)
        cdef const Trace* trace = self.expired.find(row.id_hash)  # It may be another table's.
        if not trace or (
            row.change != UPDATE and self._contradicts(row, trace.marks, trace.mark_count)
        ):
            return Match(NOTHING, 0)
        return Match(LEARNED if trace.is_learned_row else finding_of(trace), 0)

    cdef Slot in_topic(self, uint64_t id, uint32_t topic) noexcept:
        return self.pending.example_under(id, topic)

    cdef Slot early_label(self, uint64_t id) noexcept:
        cdef Slot slot = self.pending.next_with_id(id, 0)
        while slot and self.pending.items[slot].kind != EARLY:
            slot = self.pending.next_with_id(id, slot)
        return slot

    cdef bint is_another(self, Slot slot, Message message) except -1:
        cdef uint32_t[HELD_MARKS] marks
        return self._contradicts(message, marks, self._sketch(slot, marks))

    cdef bint _contradicts(self, Message message, const uint32_t* marks, size_t count) except -1:
        """Whether it is another example than the one sketched. In doubt the id decides: it is not.

        It must say most things differently, and whatever it repeats must be commonplace.
        """
        cdef Likeness likeness = compare_sketch(marks, count, message)
        if self.has_unique_ids or 2 * likeness.changed <= count:
            return False
        if not likeness.kept:
            return 3 * likeness.changed > 2 * count
        if likeness.changed < MIN_CHANGED_MARKS:
            return False
        cdef uint32_t telling = likeness.kept_marks
        cdef Slot slot = self.pending.newest()
        for _ in range(min(self.pending.count, <size_t>BYSTANDERS)):
            if self.pending.items[slot].id != message.id_hash:
                if (other := self.example_in(slot)) is not None:
                    telling &= ~compare_sketch(marks, count, other).kept_marks
            if not telling:
                return True
            slot = self.pending.items[slot].neighbours[<int>BY_TIME].earlier
        return False

    cdef Message example_in(self, Slot slot):
        """It is valid until the next call. None if the present settings refuse it."""
        try:
            return self.reader.read_kept(self.pending.contents[slot])
        except Rejected:
            return None

    cdef int remember(self, uint64_t id, Message example, Finding finding) except -1:
        cdef Trace trace
        memset(&trace, 0, sizeof(Trace))
        trace.id = id
        trace.is_excluded, trace.is_learned_row = finding == EXCLUDED, finding == LEARNED
        if example is not None:
            trace.mark_count = draw_sketch(example, trace.marks, TRACE_MARKS)
        return self.expired.put(&trace)

    cdef int remember_anew(self, uint64_t id) except -1:
        """So that a row which keeps changing is never forgotten."""
        cdef Trace trace = self.expired.find(id)[0]
        return self.expired.put(&trace)

    cdef Likeness _likeness(self, Slot slot, Message later) except *:
        cdef uint32_t[HELD_MARKS] marks
        return compare_sketch(marks, self._sketch(slot, marks), later)

    cdef bint _are_one(self, Slot slot, Slot other) except -1:
        cdef uint32_t[HELD_MARKS] marks
        cdef size_t count = self._sketch(slot, marks)
        cdef Message later = self.example_in(other)
        return later is not None and is_the_same(compare_sketch(marks, count, later))

    cdef size_t _sketch(self, Slot slot, uint32_t* marks) except? 0:
        cdef Message held = self.example_in(slot)
        return 0 if held is None else draw_sketch(held, marks, HELD_MARKS)


cdef inline Finding finding_of(const Trace* trace) noexcept:
    return EXCLUDED if trace.is_excluded else GONE
