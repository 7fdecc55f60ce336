"""The fold: what each record does to a model. It reads no clock, and no batch's size shows."""

import zlib

from cpython.list cimport PyList_GET_ITEM
from libc.stdint cimport INT64_MAX, int64_t
from libc.string cimport memset

from snowstream.errors import Rejected
from snowstream.model.batch import Rejection
from snowstream.model.pending import Held, Pending
from snowstream.times import to_millis

from snowstream.brokers.records cimport (
    READ_KEY, READ_OFFSET, READ_VALUE, field, new_outgoing, prefetch_content,
)
from snowstream.learner.core cimport Core
from snowstream.learner.vote cimport MAX_SEATS, Prediction
from snowstream.messages.message cimport Message
from snowstream.messages.reader cimport LabelReader, MessageReader
from snowstream.messages.writer cimport PredictionWriter
from snowstream.model.scoreboard cimport Scoreboard
from snowstream.journal.merge cimport Merge

# A prediction goes out under its input's key, and must fit the broker's limit with it.
MAX_KEY_BYTES = 65_536
cdef Py_ssize_t max_key_bytes = MAX_KEY_BYTES


cdef class Source:
    """A partition or a file, as predictions and rejects name it."""

    cdef bytes prefix
    cdef int64_t salt
    cdef bint holds_labels, is_file

    def __init__(self, str prefix, *, bint holds_labels=False, bint is_file=False):
        self.prefix = prefix.encode(errors="replace")
        # An example's identity is this plus its offset, the same in every model.
        self.salt = <int64_t>zlib.crc32(self.prefix) << 30
        self.holds_labels, self.is_file = holds_labels, is_file


cdef class Fold:
    cdef readonly object settings, pending
    cdef readonly Core core
    cdef readonly MessageReader reader
    cdef readonly Scoreboard scoreboard
    cdef readonly int64_t first_time, stream_time
    cdef public bint is_learning
    cdef public double min_confidence
    cdef LabelReader label_reader
    cdef PredictionWriter writer
    cdef list excluded_periods, predictions, rejections
    cdef dict partition_times
    cdef bint may_hold_any

    # The record in hand.
    cdef Source source
    cdef int64_t offset, time

    def __init__(self, settings, Core core=None):
        self.settings = settings
        self.core = Core(settings.network) if core is None else core
        self.reader = MessageReader(settings.input)
        self.label_reader = LabelReader(settings.labels)
        self.scoreboard = Scoreboard(self.core.learner_names)
        self.pending = Pending(settings.labels, self.scoreboard)
        self.excluded_periods = [
            (to_millis(period.since), to_millis(period.until))
            for period in settings.learning.exclude
        ]
        self.partition_times = {}
        self.is_learning = True

    def apply(self, list runs, int64_t clock, answers=None, Py_ssize_t skip=0, until=None):
        """Fold one batch, but for its first `skip` records.

        Stops before the first record dated `until` or later, and then returns how many of the
        batch lie before it.
        """
        cdef int64_t end_time = INT64_MAX if until is None else until
        cdef Py_ssize_t passed = 0
        cdef list sources = [
            Source(f"{run.partition}/", holds_labels=run.holds_labels) for run in runs
        ]
        previous_times = [self.partition_times.get(str(run.partition), 0) for run in runs]
        cdef Merge merge = Merge([run.records for run in runs], previous_times, clock)
        self.begin(answers)
        while merge.advance():
            if passed >= skip:
                if merge.time >= end_time:
                    return passed
                record = merge.record
                self.source, self.offset = <Source>sources[merge.run], field(record, READ_OFFSET)
                self.move_time(merge.time)
                self.take(field(record, READ_KEY), field(record, READ_VALUE))
            passed += 1
        for index, run in enumerate(runs):
            self.partition_times[str(run.partition)] = merge.cursors[index].time
        return None

    def apply_rows(self, list values, lines, str source, answers):
        """Fold a file's rows, which have no key and no time. `source` goes before each line."""
        cdef Py_ssize_t index
        self.begin(answers)
        self.source, self.time = Source(source, is_file=True), 0
        for index, line in enumerate(lines):
            if index + 2 < len(values):
                prefetch_content(PyList_GET_ITEM(values, index + 2))
            self.offset = line
            self.take(None, values[index])

    cdef int begin(self, answers) except -1:
        self.writer = None if answers is None else answers.writer
        self.predictions = None if answers is None else answers.predictions
        self.rejections = None if answers is None else answers.rejections
        self.may_hold_any = len(self.pending) > 0
        return 0

    cdef int move_time(self, int64_t time) except -1:
        self.time = time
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
            elif self.source.holds_labels:
                id_, label = self.label_reader.read(value, key)
                self.take_late_label(id_, label)
            else:
                self.take_message(self.reader.read(value, key), key, value)
        except Rejected as error:
            self.scoreboard.rejected[error.kind] += 1
            if self.rejections is not None:
                source = f"{self.source.prefix.decode()}{self.offset}"
                self.rejections.append(
                    Rejection(source, self.offset, error.kind, str(error), key, value or b"")
                )
        return 0

    cdef int take_tombstone(self, bytes key) except -1:
        self.scoreboard.events["tombstones"] += 1
        if key is not None and not self.source.holds_labels:
            self.pending.drop_key(key)
        return 0

    cdef int take_message(self, Message message, bytes key, bytes value) except -1:
        cdef str label = message.label
        if label is None:
            return self.take_example(message, key, value, None)
        if message.has_id and (
            message.is_bare_label or (self.may_hold_any and self.pending.has_example(message.id))
        ):
            return self.take_late_label(message.id, label)
        if self.is_excluded():
            return self.take_example(message, key, value, None)
        self.check_label(label)
        return self.take_example(message, key, value, label)

    cdef int take_example(self, Message message, bytes key, bytes value, str label) except -1:
        cdef Prediction prediction = self.core.predict(message)
        cdef int64_t identity = self.source.salt + self.offset
        self.answer(message, prediction, key)
        if message.has_id and (label is None or self.may_hold_any):
            label = self.hold(message.id, prediction, key, value, label)
        if label is not None:
            self.score(identity, label, prediction.best, prediction.confidence, prediction.picks)
            self.learn(message, label)
        return 0

    cdef int answer(self, Message message, Prediction prediction, bytes key) except -1:
        self.scoreboard.count_prediction(
            prediction.confidence, prediction.confidence < self.min_confidence
        )
        if self.writer is not None:
            value = self.writer.write(
                message,
                prediction,
                self.core.labels,
                self.core.learned,
                self.source.prefix,
                self.offset,
            )
            self.predictions.append(new_outgoing(key, value))
        return 0

    cdef str hold(self, str id_, Prediction prediction, bytes key, bytes value, str label):
        """Keep the example for labels to come. Returns the label to learn now, if there is one."""
        cdef str early = self.pending.take_early_label(id_) if self.may_hold_any else None
        if early is not None and not self.can_learn(early):
            self.scoreboard.late_labels["orphan"] += 1
            early = None
        if early is None and (label is not None or self.pending.has_example(id_)):
            return label
        held = Held(
            key,
            value,
            self.source.salt + self.offset,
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
        self.check_label(label)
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
        cdef int picks[MAX_SEATS]
        try:
            message = self.reader.read(held.value, held.key)
        except Rejected:  # It was held under the settings of the model that this one came from.
            return "orphan"
        if held.label is None:
            memset(picks, 0xFF, sizeof(picks))
            for seat, pick in enumerate(held.learner_picks[:MAX_SEATS]):
                picks[seat] = pick
            self.score(held.identity, label, held.predicted, held.confidence, picks)
        self.learn(message, label)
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
            if since <= self.time < until:
                self.scoreboard.events["excluded"] += 1
                return True
        return False

    cdef int check_label(self, str label) except -1:
        if self.is_learning:
            self.core.check_label(label)
        return 0

    cdef bint can_learn(self, str label) except -1:
        try:
            self.check_label(label)
        except Rejected:
            return False
        return True

    cdef int learn(self, Message message, str label) except -1:
        if self.is_learning:
            self.core.learn(message, label)
            self.scoreboard.learned += 1
        return 0

    cdef int score(
        self, int64_t identity, str label, int best, double confidence, const int* picks
    ) except -1:
        predicted = self.core.labels[best] if best >= 0 else None
        self.scoreboard.score(label, predicted, confidence, self.time)
        truth = self.core.find_label(label)
        self.scoreboard.score_learners(picks, len(self.core.learner_names), truth)
        if not self.source.is_file:
            self.scoreboard.recent.add(identity, label, predicted, confidence, self.time)
        return 0

    def dump(self):
        return {
            "times": (self.first_time, self.stream_time, self.partition_times),
            "scoreboard": self.scoreboard.dump(),
        }

    def restore(self, state):
        self.first_time, self.stream_time, self.partition_times = state["times"]
        self.scoreboard.restore(state["scoreboard"])
