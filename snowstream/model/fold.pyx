"""The fold: what each record does to a model. It reads no clock, and no batch's size shows."""

import hashlib
from contextlib import contextmanager

from snowstream.errors import Rejected, UsageError
from snowstream.model.answers import FoldFailed, Rejection
from snowstream.model.heads import HEADS, NETWORKS

from libc.stdint cimport uint64_t

from snowstream.messages.message cimport DELETE, NO_ROW, NOTICE, Message
from snowstream.messages.reader cimport LabelReader, MessageReader
from snowstream.messages.writer cimport PredictionWriter
from snowstream.model.feed cimport Feed
from snowstream.model.head cimport Head
from snowstream.model.joining cimport Joiner
from snowstream.model.lessons cimport TARGET
from snowstream.model.matching cimport NOTHING
from snowstream.model.queued_head cimport QueuedHead
from snowstream.model.reply cimport Replier, Reply
from snowstream.model.scoreboard cimport Scoreboard

# A prediction goes out under its input's key, and must fit the broker's limit with it.
MAX_KEY_BYTES = 65_536
cdef Py_ssize_t max_key_bytes = MAX_KEY_BYTES

cdef enum:
    # A request over HTTP waits for so many records at most.
    RECORDS_PER_PAUSE = 8


cdef class Fold:
    """All of a model's state, and the function that takes it from one record to the next.

    An example is read once, and predicted at once for every target. Each target scores and learns
    it when it has its label, and until then holds it in its joiner. The same records in the same
    order always give the same state.
    """

    cdef readonly object settings
    cdef readonly list heads, joiners
    cdef readonly Scoreboard scoreboard  # The first head's. It also counts what befalls a record.
    cdef readonly MessageReader reader
    cdef readonly dict partition_times  # Of the last record of each. The journal's merge keeps it.
    cdef LabelReader label_reader
    cdef readonly QueuedHead queue  # None unless it has one class target.
    cdef bint is_running_ahead

    # Of the present call to `apply`.
    cdef Feed feed
    cdef object answers
    cdef Replier replier  # None without a writer.

    def __init__(self, settings, *networks):
        """With no networks, each target gets a blank one."""
        self.settings = settings
        targets = settings.all_targets
        networks = networks or [NETWORKS[x.task](settings.network) for x in targets.values()]
        self.heads = [
            HEADS[target.task](name, network)
            for (name, target), network in zip(targets.items(), networks, strict=True)
        ]
        self.scoreboard = self.heads[0].scoreboard
        exclusions = [match.where for match in settings.learning.matches]
        self.reader = MessageReader(settings.input, settings.labels.map, exclusions)
        self.label_reader = LabelReader(settings.labels, exclusions, settings.input)
        held_reader = MessageReader(settings.input, settings.labels.map)
        self.joiners = [Joiner(*each, held_reader, settings) for each in enumerate(self.heads)]
        self.partition_times = {}
        if settings.is_one_class:
            self.queue = QueuedHead(self.heads[0], self.joiners[0].pending)

    @property
    def networks(self):
        return [head.network for head in self.heads]

    @property
    def core(self):
        if not self.settings.is_one_class:
            raise UsageError("That works only for a model of `task: class`, with no `targets`.")
        return self.heads[0].network

    @property
    def first_time(self):
        return (<Joiner>self.joiners[0]).times.first

    @property
    def stream_time(self):
        return (<Joiner>self.joiners[0]).times.latest

    def head(self, str target=""):
        return self.joiner(target).head

    def joiner(self, str target=""):
        return self.joiners[list(self.settings.all_targets).index(target)]

    def digest(self):
        if not self.settings.targets:
            return self.heads[0].network.digest()
        digests = " ".join([f"{head.name}={head.network.digest()}" for head in self.heads])
        return hashlib.blake2b(digests.encode(), digest_size=16).hexdigest()

    def counts(self):
        boards = [head.scoreboard for head in self.heads]
        confidence_sum = 0.0
        for board in boards:  # `sum` rounds otherwise from one Python to the next.
            confidence_sum += board.confidence_sum
        return {
            "examples": self.scoreboard.examples,
            "learned": sum([board.learned for board in boards]),
            "scored": sum([board.scored for board in boards]),
            "mistakes": sum([board.mistakes for board in boards]),
            "rejected": self.scoreboard.rejected.total(),
            "confidence_sum": confidence_sum,
        }

    def set_rules(self, output, targets):
        shared = output.rule()
        for head in self.heads:
            target = targets.get(head.name)
            head.rule = output.rule(target) if target and target.has_thresholds else shared

    def rule_cautions(self):
        """A threshold that targets share need only be known to one of them."""
        labels = {}
        for head in self.heads:
            labels.setdefault(head.rule, []).extend(head.labels)
        return [caution for rule, known in labels.items() for caution in rule.cautions(known)]

    def stop_learning(self):
        for head in self.heads:
            head.is_learning = False

    def apply(self, Feed feed not None, answers=None, *, lock=None):
        """Take each of the feed's records. Between them it lends `lock` to a thread that asks."""
        self.feed, self.answers = feed, answers
        if answers is not None and answers.writer is not None:
            self.replier = Replier(self, answers.writer, answers)
        try:
            self.choose_front()
            self.take_all(lock)
        except BaseException as error:
            self.finish()  # An earlier record may have failed on the other thread.
            raise self.failure(error, feed) from None
        else:
            if self.replier is not None or not self.is_running_ahead:
                self.finish()
        finally:
            self.feed = self.answers = self.replier = None

    @contextmanager
    def running_ahead(self):
        """Within it, `apply` without a writer may return while its records are being learned."""
        self.is_running_ahead = True
        try:
            yield
        finally:
            self.is_running_ahead = False
            self.finish()

    cdef int choose_front(self) except -1:
        """Details are read from the message, so they cannot wait for a queue."""
        cdef Joiner joiner = self.joiners[0]
        if self.queue is None or self.replier is not None and self.replier.writer.details:
            return self.finish()
        if joiner.front is not self.queue:
            self.queue.begin()
        joiner.front, self.queue.feed = self.queue, self.feed
        return 0

    cdef int finish(self) except -1:
        """Waits until all that is in the queue is learned and scored."""
        cdef Joiner joiner = self.joiners[0]
        if joiner.front is not self.queue:
            return 0
        cdef Feed feed = self.queue.feed
        joiner.front, self.queue.feed = joiner.head, None
        try:
            return self.queue.finish()
        except BaseException as error:
            raise self.failure(error, feed) from None

    cdef object failure(self, error, Feed feed):
        if isinstance(error, MemoryError | FoldFailed) or not isinstance(error, Exception):
            return error  # It is no record's doing, or names its record already.
        place = None if self.queue is None else self.queue.failed_at
        return FoldFailed(place or feed.place(), error)

    cdef int take_all(self, lock) except -1:
        cdef Feed feed = self.feed
        cdef size_t count = 0
        while feed.advance():
            if feed.lesson is not None:
                self.take_lesson(feed.lesson)
            else:
                for joiner in self.joiners:
                    (<Joiner>joiner).meet(feed)
                self.take(feed.key, feed.value)
                for joiner in self.joiners:
                    (<Joiner>joiner).keep_bounds()
            count += 1
            if lock is not None and count % RECORDS_PER_PAUSE == 0 and lock.is_wanted():
                (<Joiner>self.joiners[0]).front.lend(lock)
        return 0

    def end_file(self):
        """No more labels will come, so the rows that wait get `labels.default`."""
        cdef Joiner joiner
        for joiner in self.joiners:
            if joiner.default_label is not None:
                joiner.end_all_waits()

    def is_example(self, Message message not None):
        """Whether what `reader` has just read would get an answer in an examples topic."""
        return not (message.is_bare_label or is_delete_or_notice(message) or self.match(message))

    def predict(self, Message message not None):
        for head in self.heads:
            (<Head>head).predict(message)

    def prediction_for(self, PredictionWriter writer not None, bytes prefix, uint64_t offset):
        """For what `reader` has just read. It changes and counts nothing in the model."""
        self.predict(self.reader.message)
        cdef Replier replier = Replier(self, writer)
        cdef uint64_t step = (<Head>self.heads[0]).step()
        cdef Reply reply = replier.reply_to(self.reader.message, step, prefix, offset)
        return replier.detailed(replier.write(reply), writer.max_bytes)

    cdef bint match(self, Message message) except -1:
        """Whether any target knows it as a later version of an example. Each keeps its finding."""
        cdef Joiner joiner
        cdef bint is_version = False
        if message.change == NO_ROW and not (message.has_id and message.has_label):
            return False
        for joiner in self.joiners:
            if message.change == NO_ROW:
                joiner.match = joiner.matcher.for_labelled_version(message, joiner.topic)
            else:
                joiner.match = joiner.matcher.for_row(self.reader, joiner.topic)
            is_version |= joiner.match.finding != NOTHING
        return is_version

    cdef int take(self, bytes key, bytes value) except -1:
        """A rejection comes before any change, but for the labels of other targets."""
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

    cdef int take_lesson(self, tuple lesson) except -1:
        for joiner in self.joiners:
            if (<Joiner>joiner).head.name == lesson[<int>TARGET]:
                (<Joiner>joiner).take_lesson(lesson)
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
            for joiner in self.joiners:
                (<Joiner>joiner).drop_key(key)
        return 0

    cdef int take_label(self, Message message) except -1:
        return 0 if is_delete_or_notice(message) else self.take_late_labels(message, True)

    cdef int take_delete(self, Message row) except -1:
        cdef Joiner joiner
        self.scoreboard.events["row_deletes"] += 1
        for joiner in self.joiners:
            if row.has_id:
                joiner.drop_row(row)
            elif self.feed.key is not None:
                joiner.drop_key(self.feed.key)
        return 0

    cdef int take_message(self, Message message) except -1:
        if is_delete_or_notice(message):
            return self.take_delete(message) if message.change == DELETE else 0
        if message.is_bare_label:
            return self.take_late_labels(message, True)
        if not self.match(message):
            return self.take_example(message)
        if message.change != NO_ROW:
            self.scoreboard.events["row_updates"] += 1
        return self.take_late_labels(message, False)

    cdef int take_late_labels(self, Message message, bint is_bare) except -1:
        """A label that one target cannot learn does not cost the others theirs."""
        cdef Joiner joiner
        refusal = None
        for joiner in self.joiners:
            try:
                if is_bare:
                    joiner.take_bare_label(message)
                elif message.change == NO_ROW:
                    joiner.take_version(message)
                else:
                    joiner.take_update(message)
            except Rejected as error:
                refusal = refusal or error
        if refusal is not None:
            raise refusal
        return 0

    cdef int take_example(self, Message message) except -1:
        cdef Joiner joiner
        cdef bytes content = None
        for joiner in self.joiners:
            if (error := joiner.open_example(message)) is not None and self.answers is not None:
                self.answers.unlearned.append(self.rejection(error))
            joiner.front.predict(message)
            joiner.front.count()
        if self.replier is not None:
            self.answer(message)
        if message.is_excluded:
            self.scoreboard.events["matched"] += 1
        for joiner in self.joiners:
            is_kept = joiner.is_held or (joiner.taught is not None and joiner.label is not None)
            if content is None and is_kept and not message.is_excluded:
                content = self.reader.kept()  # All targets hold the one copy.
            joiner.close_example(message, self.feed.key, content)
        return 0

    cdef int answer(self, Message message) except -1:
        cdef Feed feed = self.feed
        cdef Head front = (<Joiner>self.joiners[0]).front
        cdef Reply reply = self.replier.reply_to(
            message, front.step(), feed.source.prefix, feed.offset
        )
        reply.key, reply.headers = feed.key, feed.headers
        if feed.original is not None:
            reply.key = feed.original.key
            # So `output.format: auto` answers a registry's message.
            reply.is_json |= feed.original.value is not feed.value
        return front.then(reply)

    def dump(self):
        """All but the networks and the joiners' `pending` and `expired`, which are dumped apart."""
        cdef Joiner joiner = self.joiners[0]
        state = {"times": joiner.times.dump(), "partition_times": self.partition_times}
        for head in self.heads:
            state[section_name("scoreboard", head.name)] = head.scoreboard.dump()
        return state

    def restore(self, state):
        cdef Joiner joiner
        self.partition_times = state["partition_times"]
        for joiner in self.joiners:
            joiner.times.restore(state["times"])
            joiner.scoreboard.restore(state[section_name("scoreboard", joiner.head.name)])


def section_name(str part, str target):
    """Where a snapshot holds one part of a target's state."""
    return f"{part}.{target}" if target else part


cdef inline bint is_delete_or_notice(Message message) noexcept:
    return message.change == DELETE or message.change == NOTICE
