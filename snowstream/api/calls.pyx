# cython: embedsignature=True
"""The calls that are made once an example, compiled so that they cost next to nothing."""

from threading import RLock
from warnings import warn

from snowstream.errors import LeakWarning
from snowstream.messages.reader import label_text

# Spelling a label as text costs as much as reading a short message, so this many are remembered.
cdef Py_ssize_t MAX_REMEMBERED_LABELS = 100_000

# More than a batch needs: the watch is asked after each example, so an honest field has only to
# start with a lucky run.
cdef Py_ssize_t LEAK_EVIDENCE = 30


cdef class Calls:
    """The calls of `Network` for one example."""

    def _attach(self, fold, rule):
        self._lock = RLock()
        self.hold(fold, rule)

    cdef int hold(self, fold, rule) except -1:
        self._fold, self.head = fold, fold.heads[0]
        self.head.rule = rule
        self.read_fields = fold.reader.read_fields
        self.label_map = fold.settings.labels.map
        self.label_texts, self.prediction, self.leaks = {}, None, LeakWatch()
        return 0

    def predict_one(self, x):
        """The label for a map of fields, as `output` decides it; None if there is none."""
        with self._lock:
            return self.answer(self.read_fields(x))

    def predict_proba_one(self, x):
        """Each label's probability, the likeliest first. With candidates, only theirs."""
        with self._lock:
            return self.probabilities(self.read_fields(x))

    def learn_one(self, x, y):
        """Learns that `x` has the label `y`. None, NaN and "" are no label, and change nothing."""
        cdef str label = self.text_of(y)
        cdef Message message
        with self._lock:
            message = self.read_fields(x)
            self.learn(message, label, message.weight)
            self.warn_of_leaks(LEAK_EVIDENCE, None)

    cdef str answer(self, Message message):
        self.predict(message)
        return self.head.answer()

    cdef dict probabilities(self, Message message):
        cdef list labels = self.head.core.labels
        return {labels[index]: share for index, share in self.predict(message).top(len(labels))}

    cdef int learn(self, Message message, str label, double weight) except -1:
        label = self.label_map.get(label, label)
        if label is None or message.is_excluded:
            return 0
        if self.head.admit(label) is not None:
            self.prediction = None
        self.predict(message)
        self.prediction = None
        self.head.count()
        self.head.score(self.head.guess, label, self.head.scoreboard.last_time)
        self.head.learn(message, label, weight, NULL)
        return self.leaks.add(message, label)

    cdef int warn_of_leaks(self, Py_ssize_t evidence, object target_name) except -1:
        for caution in self.leaks.take_cautions(evidence, target_name) or ():
            warn(caution, LeakWarning)  # Compiled code has no frame, so this names the caller.
        return 0

    cdef Prediction predict(self, Message message):
        """A prediction is made once for the calls that follow each other with the same fields."""
        if self.prediction is None or self.predicted_revision != message.revision:
            self.prediction = None
            self.head.predict(message)
            self.prediction = self.head.prediction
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
