# cython: embedsignature=True
"""The calls that are made once an example, compiled so that they cost next to nothing."""

from libc.stdint cimport uint64_t

from snowstream.messages.reader import label_text

from snowstream.learner.core cimport Core
from snowstream.learner.vote cimport Prediction
from snowstream.messages.message cimport Message
from snowstream.model.scoreboard cimport Scoreboard

# Spelling a label as text costs as much as reading a short message, so this many are remembered.
cdef Py_ssize_t MAX_REMEMBERED_LABELS = 100_000


cdef class Calls:
    cdef readonly object _fold
    cdef readonly double _min_confidence
    cdef Core core
    cdef Scoreboard scoreboard
    cdef object read_fields
    cdef dict label_texts
    cdef Prediction prediction
    cdef uint64_t predicted_revision

    def _attach(self, fold, min_confidence):
        self._min_confidence = min_confidence
        self._fold, self.core, self.scoreboard = fold, fold.core, fold.scoreboard
        self.read_fields = fold.reader.read_fields
        self.label_texts, self.prediction = {}, None

    def predict_one(self, x):
        """The likeliest label for a map of fields; None if there is none, or it is too unsure."""
        cdef Prediction prediction = self.predict(self.read_fields(x))
        if prediction.best < 0 or prediction.confidence < self._min_confidence:
            return None
        return self.core.labels[prediction.best]

    def predict_proba_one(self, x):
        """Each label's probability, the likeliest first. With candidates, only theirs."""
        cdef Prediction prediction = self.predict(self.read_fields(x))
        cdef list labels = self.core.labels
        return {labels[index]: share for index, share in prediction.top(len(labels))}

    def learn_one(self, x, y):
        """Learns that `x` has the label `y`. None, NaN and "" are no label, and change nothing."""
        cdef str label = self.text_of(y)
        cdef Message message = self.read_fields(x)
        if label is None:
            return
        self.core.check_label(label)
        self.score(self.predict(message), label)
        self.prediction = None
        self.core.learn(message, label)
        self.scoreboard.learned += 1

    cdef Prediction predict(self, Message message):
        """A prediction is made once for the calls that follow each other with the same fields."""
        if self.prediction is None or self.predicted_revision != message.revision:
            self.prediction = None
            self.prediction = self.core.predict(message)
            self.predicted_revision = message.revision
        return self.prediction

    cdef int score(self, Prediction prediction, str label) except -1:
        cdef list labels = self.core.labels
        predicted = labels[prediction.best] if prediction.best >= 0 else None
        self.scoreboard.count_prediction(prediction.confidence, False)
        self.scoreboard.score(label, predicted, prediction.confidence, self.scoreboard.last_time)
        truth = self.core.find_label(label)
        self.scoreboard.score_learners(prediction.picks, prediction.seat_count, truth)
        return 0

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
