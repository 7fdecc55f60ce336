# cython: embedsignature=True
"""The calls that are made once an example, compiled so that they cost next to nothing."""

from threading import RLock

from libc.stdint cimport uint64_t

from snowstream.messages.reader import label_text

from snowstream.learner.vote cimport Guess, Prediction
from snowstream.messages.message cimport Message
from snowstream.model.head cimport Head

# Spelling a label as text costs as much as reading a short message, so this many are remembered.
cdef Py_ssize_t MAX_REMEMBERED_LABELS = 100_000


cdef class Calls:
    """The compiled part of `Network`."""

    cdef readonly object _fold
    # Reading fields runs Python code, during which another thread could move the same buffers.
    cdef readonly object _lock
    cdef Head head
    cdef object read_fields
    cdef dict label_texts, label_map
    cdef Prediction prediction
    cdef Guess guess
    cdef uint64_t predicted_revision

    def _attach(self, fold, rule):
        self._fold, self._lock, self.head = fold, RLock(), fold.head
        self.head.rule = rule
        self.read_fields = fold.reader.read_fields
        self.label_map = fold.settings.labels.map
        self.label_texts, self.prediction = {}, None

    def predict_one(self, x):
        """The label for a map of fields, as `output` decides it; None if there is none."""
        with self._lock:
            self.predict(self.read_fields(x))
            return self.head.answer(&self.guess)

    def predict_proba_one(self, x):
        """Each label's probability, the likeliest first. With candidates, only theirs."""
        cdef list labels = self.head.core.labels
        with self._lock:
            top = self.predict(self.read_fields(x)).top(len(labels))
            return {labels[index]: share for index, share in top}

    def learn_one(self, x, y):
        """Learns that `x` has the label `y`. None, NaN and "" are no label, and change nothing."""
        cdef str label = self.text_of(y)
        cdef Message message
        with self._lock:
            message = self.read_fields(x)
            label = self.label_map.get(label, label)
            if label is None or message.is_excluded:
                return
            if self.head.admit(label) is not None:
                self.prediction = None
            self.predict(message)
            self.prediction = None
            self.head.count(&self.guess)
            self.head.score(&self.guess, label, self.head.scoreboard.last_time)
            self.head.learn(message, label, message.weight, NULL)

    cdef Prediction predict(self, Message message):
        """A prediction is made once for the calls that follow each other with the same fields."""
        if self.prediction is None or self.predicted_revision != message.revision:
            self.prediction = None
            self.prediction = self.head.predict(message, &self.guess)
            self.predicted_revision = message.revision
        return self.prediction

    cdef str text_of(self, label):
        key = label if type(label) is str else (type(label), label)  # True equals 1.
        try:
            text = self.label_texts.get(key)
        except TypeError:
            return label_text(label)
        if text is None:
            text = label_text(label)
            if text is not None and len(self.label_texts) < MAX_REMEMBERED_LABELS:
                self.label_texts[key] = text
        return text

    def _text_of(self, label):
        return self.text_of(label)
