# cython: embedsignature=True
"""The calls for many examples. Each row takes the steps that the call for one example takes."""

from snowstream.api.calls cimport Calls
from snowstream.api.target_calls cimport TargetCalls
from snowstream.messages.limits cimport MAX_WEIGHT
from snowstream.messages.message cimport Message
from snowstream.messages.reader cimport MessageReader
from snowstream.model.head cimport Errand
from snowstream.model.queued_head cimport QueuedHead

from functools import partial
from io import BytesIO
from numbers import Integral

from snowstream.api.batches import batch_of, is_one_example, one_for_each_row, rows_of_columns
from snowstream.checks.leaks import MIN_GUESSING_MISTAKES
from snowstream.errors import Rejected, RejectedRow
from snowstream.model.model import Model

# Copying a network takes about as long as reading this many rows, and one more for so many links.
cdef Py_ssize_t ROWS_PER_COPY = 200, LINKS_PER_ROW = 10


cdef class Collector(Errand):
    """Asks a queue for predictions, and keeps their answers."""

    cdef QueuedHead queue
    cdef TargetCalls target
    cdef bint has_probabilities
    cdef list answers

    def __init__(self, QueuedHead queue, TargetCalls target, bint has_probabilities):
        self.queue, self.target, self.has_probabilities = queue, target, has_probabilities
        self.answers = []

    def ask(self, Message message not None):
        self.queue.predict(message)
        self.queue.then(self)

    cdef int run(self) except -1:
        cdef TargetCalls target = self.target
        self.answers.append(target.probabilities() if self.has_probabilities else target.answer())
        return 0


cdef class BatchCalls(Calls):
    """The compiled part of `Network`, with the calls that take a list of dicts or a frame."""

    def predict_many(self, X):
        """A list of what `predict_one` gives for each row."""
        return self._predict_each(batch_of(X), has_probabilities=False)

    def predict_proba_many(self, X):
        """A list of what `predict_proba_one` gives for each row."""
        return self._predict_each(batch_of(X), has_probabilities=True)

    def predict_interval_many(self, X):
        """A list of what `predict_interval_one` gives for each row."""
        return self._answer_each(batch_of(X), self._interval)

    def learn_many(self, X, y, weights=None):
        """Learns the rows in their order. If one raises RejectedRow, none is learned.

        `y` and `weights` have one value for each row. A weight replaces the row's own. With
        `targets`, `y` may also be a frame or a dict of columns, named by target.
        """
        batch = batch_of(X)
        size = len(batch.positions)
        if weights is not None:
            weights = one_for_each_row(weights, "weights", size, "bad_weight")
        if self.names is not None:
            y = rows_of_columns(y, size)
        labels = one_for_each_row(y, "y", size, "bad_label")
        self._learn_batch(batch, labels, weights, getattr(y, "name", None))

    def explain(self, X, reasons=3):
        """The prediction, its confidence or interval, and so many fields that speak most for it.

        For a dict it gives a dict, and for a list or a frame a list of them.
        """
        if not isinstance(reasons, Integral) or reasons < 1:
            raise ValueError(f"reasons is {reasons!r}, but must be a whole number from 1 up.")
        if is_one_example(X):
            with self._lock:
                return self._explanation(reasons, self.read_fields(X))
        return self._answer_each(batch_of(X), partial(self._explanation, reasons))

    def _predict_each(self, batch, *, has_probabilities):
        """One class is predicted on a second thread, while the next rows are read."""
        cdef QueuedHead queue
        cdef Collector collector
        with self._lock:
            if (queue := self._fold.queue) is None:
                answer = self._probabilities if has_probabilities else self._answer
                return self._answer_each(batch, answer)
            collector = Collector(queue, self.targets[0], has_probabilities)
            self.has_prediction = False
            queue.begin()
            try:
                self._answer_each(batch, collector.ask)
            finally:
                queue.finish()
        return collector.answers

    def _answer_each(self, batch, answer):
        cdef MessageReader reader
        cdef list answers = []
        with self._lock:
            reader = self._fold.reader
            try:
                for value in batch.messages:
                    answers.append(answer(reader.read(value)))
            except Rejected as error:
                raise RejectedRow(error.kind, str(error), batch.positions[len(answers)]) from None
        return answers

    def _learn_batch(self, batch, list labels, list weights, target_name):
        """To take a batch whole or not at all, it does the cheaper of two things.

        It keeps a copy of the network to go back to, or it reads each row once beforehand.
        """
        with self._lock:
            try:
                labels = _convert_each(batch, labels, self._truths_of)
                weights = weights and _convert_each(batch, weights, _checked_weight)
                links = sum([network.link_count for network in self._fold.networks])
                copying = ROWS_PER_COPY + links // LINKS_PER_ROW
                if copying < len(labels) or not self.has_room_for(labels):
                    self.learn_or_go_back(batch, labels, weights)
                else:
                    self.learn_rows(self.checked(batch), labels, weights)
            except RejectedRow as error:
                error.add_note("No row of the batch was learned.")
                raise
            is_named = isinstance(target_name, str) and self.names is None
            self.warn_of_leaks(MIN_GUESSING_MISTAKES, [target_name] if is_named else None)

    cdef bint has_room_for(self, list labels) except -1:
        for index, target in enumerate(self.targets):
            if not (<TargetCalls>target).has_room_for([truths[index] for truths in labels]):
                return False
        return True

    cdef object checked(self, batch):
        cdef MessageReader reader = self._fold.reader
        cdef list values = []
        try:
            for value in batch.messages:
                reader.read(value)
                values.append(value)
        except Rejected as error:
            raise RejectedRow(error.kind, str(error), batch.positions[len(values)]) from None
        return batch._replace(messages=values)

    cdef int learn_or_go_back(self, batch, list labels, list weights) except -1:
        before = b"".join(Model(self._fold).encode())
        try:
            self.learn_rows(batch, labels, weights)
        except RejectedRow:
            fold = Model.decode(BytesIO(before), "The network").fold
            self.hold(fold, [head.rule for head in self._fold.heads])
            raise
        return 0

    cdef int learn_rows(self, batch, list labels, list weights) except -1:
        """One class is learned on a second thread, while the next rows are read."""
        cdef QueuedHead queue = self._fold.queue
        cdef TargetCalls target = self.targets[0]
        if queue is None:
            return self.learn_each(batch, labels, weights)
        queue.begin()
        target.head = queue
        try:
            return self.learn_each(batch, labels, weights)
        finally:
            target.head, self.has_prediction = queue.head, False
            queue.finish()

    cdef int learn_each(self, batch, list labels, list weights) except -1:
        cdef MessageReader reader = self._fold.reader
        cdef Message message
        cdef Py_ssize_t row = 0
        try:
            for value in batch.messages:
                message = reader.read(value)
                weight = message.weight if weights is None else <double>weights[row]
                self.learn(message, labels[row], weight)
                row += 1
        except Rejected as error:
            raise RejectedRow(error.kind, str(error), batch.positions[row]) from None
        except BaseException as error:  # Such as Ctrl-C.
            error.add_note(f"The first {row:,} rows of the batch were learned.")
            raise
        assert row == len(labels)
        return 0


cdef list _convert_each(batch, list values, convert):
    cdef list converted = []
    try:
        for value in values:
            converted.append(convert(value))
    except Rejected as error:
        raise RejectedRow(error.kind, str(error), batch.positions[len(converted)]) from None
    return converted


def _checked_weight(value):
    """Rounded as a message's weight is."""
    cdef double weight
    try:
        weight = value
    except (TypeError, OverflowError):
        weight = -1
    if not 0 <= weight <= MAX_WEIGHT:
        raise Rejected(
            "bad_weight",
            f"the weight is {value!r:.64}, but must be a number from 0 to {<int>MAX_WEIGHT:,}.",
        )
    return <float>weight
