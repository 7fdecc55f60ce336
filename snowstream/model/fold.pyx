"""The fold: what each record does to a model. It reads no clock, and no batch's size shows."""

from libc.stdint cimport int64_t
from libc.string cimport memset

from snowstream.errors import Rejected
from snowstream.model.answers import FoldFailed, Rejection
from snowstream.model.pending import Held, Pending
from snowstream.times import to_millis

from snowstream.learner.core cimport Core
from snowstream.learner.vote cimport MAX_SEATS, Guess, Prediction
from snowstream.messages.message cimport Message
from snowstream.messages.reader cimport LabelReader, MessageReader
from snowstream.messages.writer cimport PredictionWriter
from snowstream.model.feed cimport Feed
from snowstream.model.head cimport Head
from snowstream.model.scoreboard cimport Scoreboard

# A prediction goes out under its input's key, and must fit the broker's limit with it.
MAX_KEY_BYTES = 65_536
cdef Py_ssize_t max_key_bytes = MAX_KEY_BYTES


cdef class Fold:
    """All of a model's state, and the function that takes it from one record to the next.

    An example is predicted at once, and scored and learned when it has its label. Until then it
    waits in `pending`. The same records in the same order always give the same state.
    """

    cdef readonly object settings, pending
    cdef readonly Head head
    cdef readonly Core core
    cdef readonly Scoreboard scoreboard
    cdef readonly MessageReader reader
    cdef readonly int64_t first_time, stream_time
    cdef readonly dict partition_times  # Of the last record of each. The journal's merge keeps it.
    cdef LabelReader label_reader
    cdef list excluded_periods
    cdef bint may_hold_any

    # Of the present call to `apply`.
    cdef Feed feed
    cdef PredictionWriter writer
    cdef list predictions, keys, rejections

    def __init__(self, settings, Core core=None):
        self.settings = settings
        self.head = Head(Core(settings.network) if core is None else core)
        self.core, self.scoreboard = self.head.core, self.head.scoreboard
        self.reader = MessageReader(settings.input)
        self.label_reader = LabelReader(settings.labels)
        self.pending = Pending(settings.labels, self.scoreboard)
        self.excluded_periods = [
            (to_millis(period.since), to_millis(period.until))
            for period in settings.learning.periods
        ]
        self.partition_times = {}

    def apply(self, Feed feed not None, answers=None):
        """Take each of the feed's records."""
        self.feed = feed
        if answers is not None:
            self.writer, self.rejections = answers.writer, answers.rejections
            self.predictions, self.keys = answers.predictions, answers.keys
        self.may_hold_any = len(self.pending) > 0
        try:
            while feed.advance():
                self.move_time(feed.time)
                self.take(feed.key, feed.value)
        except MemoryError:
            raise  # It is not this record's doing.
        except Exception as error:
            raise FoldFailed(feed.place(), error) from None
        finally:
            self.feed = self.writer = self.predictions = self.keys = self.rejections = None

    cpdef bint is_late_label(self, Message message) except -1:
        """Whether a message of an examples topic only labels an earlier one, and gets no answer."""
        if message.label is None or not message.has_id:
            return False
        return message.is_bare_label or (self.may_hold_any and self.pending.has_example(message.id))

    cdef int move_time(self, int64_t time) except -1:
        if time > self.stream_time:
            self.first_time = self.first_time or time
            self.stream_time = time
            if self.may_hold_any:
                self.pending.expire(time, self.first_time)
        return 0

    cdef int take(self, bytes key, bytes value) except -1:
        """A rejection comes before any change."""
        try:
            if key is not None and len(key) > max_key_bytes:
                raise Rejected(
                    "too_large",
                    f"the record's key has {len(key):,} bytes, over the limit of "
                    f"{max_key_bytes:,}. Send a shorter key.",
                )
            if value is None:
                self.take_tombstone(key)
            elif self.feed.source.holds_labels:
                id_, label = self.label_reader.read(value, key)
                self.take_late_label(id_, label)
            else:
                self.take_message(self.reader.read(value, key))
        except Rejected as error:
            self.scoreboard.rejected[error.kind] += 1
            if self.rejections is not None:
                place, offset = self.feed.place(), self.feed.offset
                self.rejections.append(
                    Rejection(place, offset, error.kind, str(error), key, value or b"")
                )
        return 0

    cdef int take_tombstone(self, bytes key) except -1:
        self.scoreboard.events["tombstones"] += 1
        if key is not None and not self.feed.source.holds_labels:
            self.pending.drop_key(key)
        return 0

    cdef int take_message(self, Message message) except -1:
        if self.is_late_label(message):
            return self.take_late_label(message.id, message.label)
        if message.label is None or self.is_excluded():
            return self.take_example(message, None)
        self.head.check_label(message.label)
        return self.take_example(message, message.label)

    cdef int take_example(self, Message message, str label) except -1:
        cdef Guess guess
        cdef Prediction prediction = self.head.predict(message, &guess)
        self.head.count(&guess)
        self.answer(message, prediction)
        if message.has_id and (label is None or self.may_hold_any):
            label = self.hold(message.id, prediction, label)
        if label is not None:
            self.score(self.identity(), &guess, label)
            self.head.learn(message, label, 1, NULL)
        return 0

    cdef inline int64_t identity(self) noexcept:
        return self.feed.source.salt + self.feed.offset

    cdef int answer(self, Message message, Prediction prediction) except -1:
        if self.writer is not None:
            value = self.writer.write(
                message,
                prediction,
                self.core.labels,
                self.core.learned,
                self.feed.source.prefix,
                self.feed.offset,
            )
            self.predictions.append(value)
            self.keys.append(self.feed.key)
        return 0

    cdef str hold(self, str id_, Prediction prediction, str label):
        """Keep the example for labels to come. Returns the label to learn now, if there is one."""
        cdef str early = self.pending.take_early_label(id_) if self.may_hold_any else None
        if early is not None and not self.can_learn(early):
            self.scoreboard.late_labels["orphan"] += 1
            early = None
        if early is None and (label is not None or self.pending.has_example(id_)):
            return label
        held = Held(
            self.feed.key,
            self.feed.value,
            self.identity(),
            prediction.best,
            prediction.confidence,
            prediction.learner_picks(),
            label or early,
        )
        self.may_hold_any = True
        if early is None:
            self.pending.hold_waiting(id_, held, self.stream_time)
        else:
            self.scoreboard.late_labels["early"] += 1
            self.pending.hold_joined(id_, held, self.stream_time)
        return held.label

    cdef int take_late_label(self, str id_, str label) except -1:
        if self.is_excluded():
            return 0
        self.head.check_label(label)
        if (held := self.pending.take_waiting(id_)) is not None:
            outcome = self.join(id_, held, label)
        elif (held := self.pending.joined_example(id_)) is not None:
            outcome = "duplicate" if held.label == label else self.join(id_, held, label)
        else:
            outcome = self.keep_early(id_, label)
        if outcome is not None:
            self.scoreboard.late_labels[outcome] += 1
        return 0

    cdef str join(self, str id_, held, str label):
        cdef Message message
        cdef Guess guess
        try:
            message = self.reader.read(held.value, held.key)
        except Rejected:  # It was held under the settings of the model that this one came from.
            return "orphan"
        if held.label is None:
            memset(&guess, 0xFF, sizeof(guess))
            guess.labels[0], guess.confidence = held.predicted & 0xFFFF, held.confidence
            for seat, pick in enumerate(held.learner_picks[:MAX_SEATS]):
                guess.picks[seat] = pick & 0xFFFF
            self.score(held.identity, &guess, label)
        self.head.learn(message, label, 1, NULL)
        self.pending.hold_joined(id_, held._replace(label=label), self.stream_time)
        return "joined" if held.label is None else "corrected"

    cdef str keep_early(self, str id_, str label):
        """The first label under an id gets its outcome later. Only the last one is learned."""
        earlier = self.pending.early_label(id_)
        self.may_hold_any = True
        self.pending.hold_early_label(id_, label, self.stream_time)
        if earlier is None:
            return None
        return "duplicate" if earlier == label else "corrected"

    cdef bint is_excluded(self) except -1:
        for since, until in self.excluded_periods:
            if since <= self.feed.time < until:
                self.scoreboard.events["excluded"] += 1
                return True
        return False

    cdef bint can_learn(self, str label) except -1:
        try:
            self.head.check_label(label)
        except Rejected:
            return False
        return True

    cdef int score(self, int64_t identity, const Guess* guess, str label) except -1:
        cdef int64_t time = self.feed.time
        self.head.score(guess, label, time)
        if not self.feed.source.is_file:
            self.head.remember(identity, label, time)
        return 0

    def dump(self):
        return {
            "first_time": self.first_time,
            "stream_time": self.stream_time,
            "partition_times": self.partition_times,
            "scoreboard": self.scoreboard.dump(),
        }

    def restore(self, state):
        self.first_time, self.stream_time = state["first_time"], state["stream_time"]
        self.partition_times = state["partition_times"]
        self.scoreboard.restore(state["scoreboard"])
