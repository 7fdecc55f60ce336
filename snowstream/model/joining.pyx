"""Brings examples and their labels together, and decides which labels are learned."""

cimport cython
from libc.string cimport memcpy

from snowstream.messages.ids cimport hash_id
from snowstream.model.lessons cimport CONTENT, TRUTH, WEIGHT, guess_of, lesson_of
from snowstream.model.matching cimport EXCLUDED, GONE, HELD, LEARNED, NOTHING, Finding
from snowstream.model.pending cimport EARLY, JOINED, LABELLED, WAITING

from snowstream.errors import Rejected
from snowstream.times import to_millis


@cython.final
cdef class Joiner:
    """Holds examples for one target's labels, and those for their examples, for `labels.wait`.

    Each late label ends as one outcome: joined, early, duplicate, corrected or orphan.
    """

    def __init__(self, Py_ssize_t index, Head head, held_reader, settings):
        self.index, self.head, self.scoreboard = index, head, head.scoreboard
        self.front = head
        self.pending, self.expired = Pending(settings.labels, head), ExpiredIds()
        self.matcher = Matcher(self.pending, self.expired, held_reader, settings)
        self.times = StreamTime(settings.labels.wait)
        self.default_label = settings.all_targets[head.name].default_truth
        self.has_rows = settings.input.envelope != "none"
        self.excluded_periods = [
            (to_millis(period.since), to_millis(period.until))
            for period in settings.learning.periods
        ]

    cdef int meet(self, Feed feed) except -1:
        """Moves on to the feed's record, and ends the waits that are over by then."""
        self.topic, self.is_file = feed.source.topic, feed.source.is_file
        self.identity, self.taught = feed.source.salt + feed.offset, feed.taught
        self.times.advance(feed.time, feed.now)
        cdef Slot slot = self.pending.newest()
        if slot:
            self.pending.items[slot].since = self.times.confirmed(self.pending.items[slot].since)
        while slot := self.pending.oldest:
            if not self.times.has_ended(self.pending.items[slot].since):
                break
            self.end_wait(slot)
        return 0

    cdef int end_all_waits(self) except -1:
        cdef Slot slot
        for slot in self.pending.slots():
            if self.pending.items[slot].kind == WAITING:
                self.end_wait(slot)
        return 0

    cdef int drop_key(self, bytes key) except -1:
        cdef uint64_t hashed = hash_id(key, len(key))
        cdef Slot slot
        while slot := self.pending.waiting_under_key(hashed):
            self.pending.remove(slot)
        return 0

    cdef int drop_row(self, Message row) except -1:
        cdef Slot slot = self.matcher.in_topic(row.id_hash, self.topic)
        return self.pending.remove(slot) if slot else 0

    cdef int take_update(self, Message row) except -1:
        """A later version of a row counts only for its label."""
        cdef Finding finding = self.match.finding
        if finding == NOTHING:  # Only another target remembers the row.
            return self.take_version(row)
        if row.has_id and finding != HELD:
            self.matcher.remember_anew(row.id_hash)
        if row.label_of(self.index) is not None and finding != LEARNED:
            return self.take_late_label(row, self.match)
        if row.is_excluded and finding == HELD:
            self.clear_id(row)
            self.matcher.remember(row.id_hash, None, EXCLUDED)
        return 0

    cdef int take_version(self, Message message) except -1:
        """For a message that this target's `match`, or another's, found to be a later version."""
        cdef Match match = self.match
        if message.label_of(self.index) is None:
            return 0
        if match.finding == NOTHING:  # If its example is held, that carried this target's label.
            match.slot = self.matcher.in_topic(message.id_hash, self.topic)
            match.finding = HELD if match.slot else GONE
        return self.take_late_label(message, match)

    cdef int take_bare_label(self, Message message) except -1:
        if not message.given_labels >> self.index & 1:
            return 0
        cdef Match match = self.matcher.for_bare_label(message.id_hash, self.topic)
        return self.take_late_label(message, match)

    cdef int take_late_label(self, Message message, Match match) except -1:
        label = message.label_of(self.index)
        cdef double weight = message.weight if message.has_weight else -1
        if match.finding == HELD and label is not None:
            self.pending.items[match.slot].takes_no_default = True
        if match.finding == EXCLUDED or label is None:
            self.scoreboard.events["excluded"] += 1
            return 0
        if self.is_excluded(message):
            return 0
        if (error := self.refusal_of(label)) is not None:
            raise error
        if match.finding == NOTHING:
            outcome = self.hold_early_label(message.id_hash, label, weight)
        elif match.finding == GONE or self.times.is_overdue(self.pending.items[match.slot].since):
            outcome = "orphan"
        else:
            outcome = self.join(match.slot, label, weight)
        if outcome is not None:
            self.scoreboard.late_labels[outcome] += 1
        return 0

    cdef str join(self, Slot slot, label, double weight):
        """A negative weight is none: the example's own then counts."""
        cdef Item item = self.pending.items[slot]
        if self.pending.labels[slot] == label:
            return "duplicate"
        cdef Message example = self.matcher.example_in(slot)
        if example is None:
            return "orphan"
        weight = item.weight if weight < 0 else weight
        if item.kind != WAITING:
            self.teach(example, self.pending.contents[slot], label, weight, NULL)
            self.pending.labels[slot] = label
            return "corrected"
        self.teach_waiting(slot, example, label, weight)
        cdef bytes content = self.pending.contents[slot]
        self.pending.remove(slot)
        item.kind, item.since = JOINED, self.times.start_of_wait()
        self.pending.put(item, content, label, NULL)
        return "joined"

    cdef str hold_early_label(self, uint64_t id, label, double weight):
        """The first label under an id gets its outcome later. Only the last one is learned."""
        cdef Slot slot = self.matcher.early_label(id)
        if not slot:
            self.pending.put(self.new_item(EARLY, id, weight), b"", label, NULL)
            return None
        earlier, self.pending.labels[slot] = self.pending.labels[slot], label
        self.pending.items[slot].weight = weight
        return "duplicate" if earlier == label else "corrected"

    cdef object open_example(self, Message message):
        """Does all that may change the network, so that the next prediction is learned from.

        It returns why the example's own label cannot be learned, if it cannot. That never costs the
        message its prediction.
        """
        own, error = message.label_of(self.index), None
        if own is not None and self.is_file and not self.file_has_labels:
            self.file_has_labels = True
            if self.default_label is not None:
                self.end_all_waits()
        self.weight = message.weight
        self.is_held = message.has_id and self.clear_id(message)
        self.label = self.take_early_label(message) if self.is_held else None
        self.was_early = self.label is not None
        if own is not None:
            self.label = None
            if not self.is_excluded(message) and (error := self.refusal_of(own)) is None:
                self.label = own
            elif error is not None:
                self.scoreboard.events["unlearnable"] += 1
        elif self.label is None and (not message.has_id or self.file_has_labels):
            self.label = None if message.is_excluded else self.take_default()
        return error

    cdef int close_example(self, Message message, bytes key, bytes content) except -1:
        """Once it is predicted: it is scored and learned if it has a label, and held."""
        if self.label is not None:
            self.score(self.identity, self.front.guess, self.label)
            self.teach(message, content, self.label, self.weight, NULL)
        if self.is_held and message.is_excluded:
            return self.matcher.remember(message.id_hash, None, EXCLUDED)
        return self.hold_example(message, key, content) if self.is_held else 0

    cdef bint clear_id(self, Message message) except -1:
        """Makes way for a new example under this id. False if it is a version of the held one."""
        cdef Slot slot = self.matcher.in_topic(message.id_hash, self.topic)
        if not slot:
            return True
        cdef bint may_be_version = not message.has_label and not self.has_rows  # A row is matched.
        if may_be_version and self.pending.items[slot].kind != LABELLED:
            if not (message.is_excluded or self.matcher.is_another(slot, message)):
                return False
        self.pending.items[slot].takes_no_default |= message.is_excluded
        self.end_wait(slot)
        return True

    cdef object take_early_label(self, Message message):
        cdef Slot slot = self.matcher.early_label(message.id_hash)
        if not slot:
            return None
        label = self.pending.labels[slot]
        cdef Item early = self.pending.items[slot]
        self.pending.remove(slot)
        if message.is_excluded:
            self.scoreboard.events["excluded"] += 1
            return None
        if self.times.is_overdue(early.since) or self.refusal_of(label) is not None:
            self.scoreboard.late_labels["orphan"] += 1
            return None
        self.scoreboard.late_labels["early"] += 1
        if early.weight >= 0:
            self.weight = early.weight
        return label

    cdef int hold_example(self, Message message, bytes key, bytes content) except -1:
        cdef Kind kind = WAITING if self.label is None else JOINED if self.was_early else LABELLED
        cdef Item item = self.new_item(kind, message.id_hash, self.weight)
        if kind == WAITING and key is not None:
            item.key = hash_id(key, len(key))
        item.takes_no_default = message.label_of(self.index) is not None
        cdef Slot slot = self.pending.put(item, content, self.label, self.front.guess)
        return self.front.hold_guess(slot) if kind == WAITING else 0

    cdef Item new_item(self, Kind kind, uint64_t id, double weight) noexcept:
        cdef Item item
        item.kind, item.id, item.key, item.topic, item.weight = kind, id, id, self.topic, weight
        item.since, item.identity = self.times.start_of_wait(), self.identity
        item.step, item.takes_no_default = <uint32_t>self.front.step(), False
        return item

    cdef object take_default(self):
        if self.default_label is None or self.is_in_excluded_period():
            return None
        if self.refusal_of(self.default_label) is not None:
            self.scoreboard.events["unlearnable"] += 1
            return None
        self.scoreboard.events["defaulted"] += 1
        return self.default_label

    cdef int teach_waiting(self, Slot slot, Message example, label, double weight) except -1:
        cdef void* guess = self.head.served
        memcpy(guess, self.pending.guess_in(slot), self.head.guess_size)
        self.score(self.pending.items[slot].identity, guess, label)
        # With nothing learned in between, the label teaches as if its example had carried it.
        cdef bint is_late = self.pending.items[slot].step != <uint32_t>self.front.step()
        cdef bytes content = self.pending.contents[slot]
        return self.teach(example, content, label, weight, guess if is_late else NULL)

    cdef int teach(
        self, Message example, bytes content, label, double weight, const void* served
    ) except -1:
        """Every label of this shard's own input that the fold learns passes here."""
        if self.taught is not None and weight > 0:
            served = self.front.real(served)
            self.taught.append(lesson_of(self.head, content, label, weight, served))
        return self.front.learn(example, label, weight, served)

    cdef int take_lesson(self, tuple lesson) except -1:
        """The shard that taught it has scored and counted it. It moves no time here."""
        label = lesson[<int>TRUTH]
        cdef Message example
        try:
            example = self.matcher.reader.read_kept(lesson[<int>CONTENT])
        except Rejected:  # By a later release's rules.
            return 0
        if self.refusal_of(label) is None:
            self.front.teach(example, label, lesson[<int>WEIGHT], guess_of(self.head, lesson))
            self.scoreboard.events["lessons"] += 1
        return 0

    cdef int end_wait(self, Slot slot) except -1:
        cdef Item item = self.pending.items[slot]
        cdef Message example = self.example_to_trace(slot)
        label = None
        if item.kind == WAITING and example is not None and not item.takes_no_default:
            label = self.take_default()
        if label is not None:
            self.teach_waiting(slot, example, label, item.weight)
        return self.give_up(slot, example, "expired" if label is None else None)

    cdef int keep_bounds(self) except -1:
        cdef Slot slot
        while slot := self.pending.next_to_give_way():
            self.give_up(slot, self.example_to_trace(slot), "dropped")
        return 0

    cdef Message example_to_trace(self, Slot slot):
        """One that carried its label leaves no trace, unless it is a row: sent again, it is new."""
        cdef int kind = self.pending.items[slot].kind
        if kind in (WAITING, JOINED) or kind == LABELLED and self.has_rows:
            return self.matcher.example_in(slot)
        return None

    cdef int give_up(self, Slot slot, Message example, str event) except -1:
        cdef int kind = self.pending.items[slot].kind
        if kind == EARLY:
            self.scoreboard.late_labels["orphan"] += 1
        elif kind == WAITING and event is not None:
            self.scoreboard.events[event] += 1
        if example is not None:
            finding = LEARNED if self.has_rows and kind != WAITING else GONE
            self.matcher.remember(self.pending.items[slot].id, example, finding)
        return self.pending.remove(slot)

    cdef bint is_excluded(self, Message message) except -1:
        if not (message.is_excluded or self.is_in_excluded_period()):
            return False
        self.scoreboard.events["excluded"] += 1
        return True

    cdef bint is_in_excluded_period(self) except -1:
        for since, until in self.excluded_periods:
            if since <= self.times.dated < until:
                return True
        return False

    cdef object refusal_of(self, label):
        """Why the label cannot be learned, if it cannot. Stale labels make room for it first."""
        try:
            new_indexes = self.front.admit(label)
        except Rejected as error:
            self.head.network.count_refused()
            return error.of_target(self.head.name)
        if new_indexes is not None:
            self.pending.renumber_guesses(new_indexes)
        return None

    cdef int score(self, int64_t identity, const void* guess, label) except -1:
        self.front.score(guess, label, self.times.present)
        if not self.is_file:
            self.front.remember(identity, label, self.times.present)
        return 0
