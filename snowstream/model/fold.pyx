"""The fold: what each record does to a model. It reads no clock, and no batch's size shows."""

from snowstream.errors import Rejected
from snowstream.model.answers import FoldFailed, Rejection

from snowstream.learner.core cimport Core
from snowstream.learner.vote cimport Guess, Prediction
from snowstream.messages.message cimport DELETE, NO_ROW, NOTICE, Message
from snowstream.messages.reader cimport LabelReader, MessageReader
from snowstream.messages.writer cimport PredictionWriter
from snowstream.model.feed cimport Feed
from snowstream.model.head cimport Head
from snowstream.model.joining cimport Joiner
from snowstream.model.matching cimport EXCLUDED, NOTHING, Match
from snowstream.model.scoreboard cimport Scoreboard

# A prediction goes out under its input's key, and must fit the broker's limit with it.
MAX_KEY_BYTES = 65_536
cdef Py_ssize_t max_key_bytes = MAX_KEY_BYTES


cdef class Fold:
    """All of a model's state, and the function that takes it from one record to the next.

    An example is predicted at once, and scored and learned when it has its label. Until then it
    waits in `pending`. The same records in the same order always give the same state.
    """

    cdef readonly object settings, pending, expired
    cdef readonly Head head
    cdef readonly Core core
    cdef readonly Scoreboard scoreboard
    cdef readonly MessageReader reader
    cdef readonly dict partition_times  # Of the last record of each. The journal's merge keeps it.
    cdef LabelReader label_reader
    cdef Joiner joiner
    cdef bint file_has_labels  # Its rows carry their labels, so a row with none will get none.

    # Of the present call to `apply`.
    cdef Feed feed
    cdef object answers
    cdef PredictionWriter writer
    cdef list predictions, keys, headers

    def __init__(self, settings, Core core=None):
        self.settings = settings
        self.head = Head(Core(settings.network) if core is None else core)
        self.core, self.scoreboard = self.head.core, self.head.scoreboard
        exclusions = [match.where for match in settings.learning.matches]
        self.reader = MessageReader(settings.input, settings.labels.map, exclusions)
        self.label_reader = LabelReader(settings.labels, exclusions, settings.input.envelope)
        self.joiner = Joiner(self.head, settings)
        self.pending, self.expired = self.joiner.pending, self.joiner.expired
        self.partition_times = {}

    @property
    def first_time(self):
        return self.joiner.times.first

    @property
    def stream_time(self):
        return self.joiner.times.latest

    def apply(self, Feed feed not None, answers=None):
        """Take each of the feed's records."""
        self.feed, self.answers = feed, answers
        if answers is not None:
            self.writer, self.predictions = answers.writer, answers.predictions
            self.keys, self.headers = answers.keys, answers.headers
        try:
            while feed.advance():
                self.joiner.meet(feed)
                self.take(feed.key, feed.value)
                self.joiner.keep_bounds()
        except MemoryError:
            raise  # It is not this record's doing.
        except Exception as error:
            raise FoldFailed(feed.place(), error) from None
        finally:
            self.feed = self.answers = self.writer = None
            self.predictions = self.keys = self.headers = None

    def end_file(self):
        """No more labels will come, so the rows that wait get `labels.default`."""
        if self.joiner.default_label is not None:
            self.joiner.end_all_waits()

    def is_example(self, Message message not None):
        """Whether what `reader` has just read would get an answer in an examples topic."""
        if message.is_bare_label or is_delete_or_notice(message):
            return False
        return self.match(message).finding == NOTHING

    def prediction_for(self, PredictionWriter writer not None, bytes prefix, offset):
        """For what `reader` has just read. It changes and counts nothing in the model."""
        cdef Guess guess
        cdef Message message = self.reader.message
        cdef Prediction prediction = self.head.predict(message, &guess)
        cdef Core core = self.core
        cdef bytes value = writer.write(message, prediction, core.labels, core.learned, prefix, offset)
        if writer.details is None:
            return value
        return writer.add_details(value, prediction, self.reader, core, writer.max_bytes - len(value))

    cdef Match match(self, Message message) except *:
        if message.change == NO_ROW:
            return self.joiner.match_version(message)
        return self.joiner.matcher.for_row(self.reader, self.joiner.topic)

    cdef int take(self, bytes key, bytes value) except -1:
        """A rejection comes before any change."""
        try:
            if self.feed.error is not None:
                raise self.feed.error
            if key is not None and len(key) > max_key_bytes:
                raise Rejected(
                    "too_large",
                    f"the record's key has {len(key):,} bytes, over the limit of "
                    f"{max_key_bytes:,}. Send a shorter key.",
                )
            if value is None:
                self.take_tombstone(key)
            elif self.feed.source.holds_labels:
                self.take_label(self.label_reader.read(value, key))
            else:
                self.take_message(self.reader.read(value, key))
        except Rejected as error:
            self.scoreboard.rejected[error.kind] += 1
            if self.answers is not None:
                self.answers.rejections.append(self.rejection(error))
        return 0

    cdef object rejection(self, error):
        cdef Feed feed = self.feed
        key, value, headers = feed.key, feed.value, ()
        if feed.original is not None:
            key, value, headers = feed.original.key, feed.original.value, feed.original.headers
        reason = str(error)
        return Rejection(feed.place(), feed.offset, error.kind, reason, key, value or b"", headers)

    cdef int take_tombstone(self, bytes key) except -1:
        self.scoreboard.events["tombstones"] += 1
        if key is not None and not self.feed.source.holds_labels:
            self.joiner.drop_key(key)
        return 0

    cdef int take_label(self, Message message) except -1:
        return 0 if is_delete_or_notice(message) else self.joiner.take_bare_label(message)

    cdef int take_delete(self, Message row) except -1:
        self.scoreboard.events["row_deletes"] += 1
        if row.has_id:
            return self.joiner.drop_row(row)
        return 0 if self.feed.key is None else self.joiner.drop_key(self.feed.key)

    cdef int take_message(self, Message message) except -1:
        if is_delete_or_notice(message):
            return self.take_delete(message) if message.change == DELETE else 0
        if message.is_bare_label:
            return self.joiner.take_bare_label(message)
        cdef Match match = self.match(message)
        if match.finding == NOTHING:
            return self.take_example(message)
        if message.change != NO_ROW:
            return self.joiner.take_update(message, match)
        return self.joiner.take_late_label(message, match)

    cdef int take_example(self, Message message) except -1:
        """Whatever may change the network comes first, so that the prediction is learned from."""
        cdef bint is_labelled = message.label is not None, is_held = message.has_id
        if is_labelled and self.joiner.is_file and not self.file_has_labels:
            self.file_has_labels = True
            self.end_file()
        if is_held:
            is_held = self.joiner.clear_id(message)
        cdef str early = self.joiner.take_early_label(message) if is_held else None
        cdef str label = self.own_label(message) if is_labelled else early
        if not is_labelled and label is None and (not message.has_id or self.file_has_labels):
            label = None if message.is_excluded else self.joiner.take_default()

        cdef Guess guess
        cdef Prediction prediction = self.head.predict(message, &guess)
        self.answer(message, prediction, &guess)
        if label is not None:
            self.joiner.score(self.joiner.identity, &guess, label)
            self.head.learn(message, label, message.weight, NULL)
        if message.is_excluded:
            self.scoreboard.events["matched"] += 1
        if is_held and message.is_excluded:
            self.joiner.matcher.remember(message.id_hash, None, EXCLUDED)
        elif is_held:
            key, content = self.feed.key, self.reader.kept()
            self.joiner.hold_example(message, key, content, label, early is not None, &guess)
        return 0

    cdef str own_label(self, Message message):
        """None if it is not to be learned, which never costs the message its prediction."""
        if self.joiner.is_excluded(message):
            return None
        if (error := self.joiner.refusal_of(message.label)) is None:
            return message.label
        self.scoreboard.events["unlearnable"] += 1
        if self.answers is not None:
            self.answers.unlearned.append(self.rejection(error))
        return None

    cdef int answer(self, Message message, Prediction prediction, const Guess* guess) except -1:
        self.head.count(guess)
        if self.writer is not None:
            original = self.feed.original
            if original is not None and original.value is not self.feed.value:
                message.is_json = True  # So `output.format: auto` answers a registry's message.
            value = self.writer.write(
                message,
                prediction,
                self.core.labels,
                self.core.learned,
                self.feed.source.prefix,
                self.feed.offset,
            )
            self.predictions.append(value)
            self.keys.append(self.feed.key if original is None else original.key)
            self.headers.append(())
            if self.feed.headers or self.writer.details is not None:
                self.add_to_answer(prediction)
        return 0

    cdef int add_to_answer(self, Prediction prediction) except -1:
        """Headers and details get the room that the last answer leaves in its record."""
        cdef bytes value = self.predictions[-1], key = self.keys[-1]
        cdef Py_ssize_t room = self.writer.max_bytes - len(value) - len(key or b"")
        if self.feed.headers:
            self.headers[-1] = self.writer.copy_headers(self.feed.headers, &room)
        if self.writer.details is not None:
            value = self.writer.add_details(value, prediction, self.reader, self.core, room)
            self.predictions[-1] = value
        return 0

    def dump(self):
        """All but the network, `pending` and `expired`, which are dumped apart."""
        return {
            "times": self.joiner.times.dump(),
            "partition_times": self.partition_times,
            "scoreboard": self.scoreboard.dump(),
        }

    def restore(self, state):
        self.joiner.times.restore(state["times"])
        self.partition_times = state["partition_times"]
        self.scoreboard.restore(state["scoreboard"])


cdef inline bint is_delete_or_notice(Message message) noexcept:
    return message.change == DELETE or message.change == NOTICE
