# cython: embedsignature=True
"""The calls that are made once an example, compiled so that they cost next to nothing."""

from snowstream.api.target_calls cimport TargetCalls, calls_for

from threading import RLock
from warnings import warn

from snowstream.api.batches import is_one_example
from snowstream.errors import LeakWarning, Rejected

# More than a batch needs: the watch is asked after each example, so an honest field has only to
# start with a lucky run.
cdef Py_ssize_t LEAK_EVIDENCE = 30


cdef class Calls:
    """The calls of `Network` for one example. With `targets`, each answers with a dict by name."""

    def _attach(self, fold, shared_rule, own_rules):
        self._lock, self._output = RLock(), shared_rule
        self.hold(fold, [own_rules.get(head.name, shared_rule) for head in fold.heads])

    cdef int hold(self, fold, list rules) except -1:
        self._fold, self.targets, self.has_prediction = fold, [], False
        self.read_fields = fold.reader.read_fields
        for head, rule, target in zip(fold.heads, rules, fold.settings.all_targets.values()):
            head.rule = rule
            self.targets.append(calls_for(head, target.map))
        self.names = dict(zip(fold.settings.targets, self.targets)) or None
        return 0

    def predict_one(self, x):
        """The label for a map of fields, as `output` decides it; None if there is none.

        For tags it is a list, and for a number a float.
        """
        with self._lock:
            return self._answer(self.read_fields(x))

    def predict_proba_one(self, x):
        """Each label's or tag's probability, the likeliest first. With candidates, only theirs."""
        with self._lock:
            return self._probabilities(self.read_fields(x))

    def predict_interval_one(self, x):
        """For a number, the (low, high) that is meant to hold the label nine times in ten."""
        with self._lock:
            return self._interval(self.read_fields(x))

    def learn_one(self, x, y):
        """Learns that `x` has the label `y`. None, NaN and "" are no label, and change nothing.

        With `targets`, `y` is a dict of the labels that are known, by target.
        """
        cdef Message message
        with self._lock:
            truths = self._truths_of(y)
            message = self.read_fields(x)
            self.learn(message, truths, message.weight)
            self.warn_of_leaks(LEAK_EVIDENCE, None)

    cpdef object _answer(self, Message message):
        self.predict(message)
        return self.by_target(self.targets, [(<TargetCalls>x).answer() for x in self.targets])

    cpdef object _probabilities(self, Message message):
        cdef list targets = self.targets_with(False)
        self.predict(message)
        return self.by_target(targets, [(<TargetCalls>x).probabilities() for x in targets])

    def _interval(self, Message message not None):
        cdef list targets = self.targets_with(True)
        self.predict(message)
        return self.by_target(targets, [(<TargetCalls>x).interval() for x in targets])

    def _explanation(self, count, Message message not None):
        self.predict(message)
        found = [(<TargetCalls>x).explanation(self._fold.reader, count) for x in self.targets]
        return self.by_target(self.targets, found)

    cdef object by_target(self, list targets, list values):
        if self.names is None:
            return values[0]
        return {(<TargetCalls>target).head.name: value for target, value in zip(targets, values)}

    cdef list targets_with(self, bint is_number):
        cdef list found = [
            x for x in self.targets if ((<TargetCalls>x).head.task == "number") == is_number
        ]
        if not found and is_number:
            raise TypeError("Only a number has an interval. Ask for probabilities instead.")
        if not found:
            raise TypeError("A number has no probabilities. Ask for its interval instead.")
        return found

    cdef int predict(self, Message message) except -1:
        """A prediction is made once for the calls that follow each other with the same fields."""
        if not self.has_prediction or self.predicted_revision != message.revision:
            self.has_prediction = False
            for target in self.targets:
                (<TargetCalls>target).head.predict(message)
            self.has_prediction, self.predicted_revision = True, message.revision
        return 0

    cpdef list _truths_of(self, y):
        """One for each target, or None."""
        if self.names is None:
            return [(<TargetCalls>self.targets[0]).truth_of(y)]
        if y is None:
            y = {}
        if not is_one_example(y) or any([name not in self.names for name in y.keys()]):
            raise Rejected(
                "bad_label",
                f"y is {y!r:.200}, but must be a dict of labels by target: "
                f"{', '.join(self.names)}.",
            )
        return [(<TargetCalls>target).truth_of(y.get(name)) for name, target in self.names.items()]

    cdef int learn(self, Message message, list truths, double weight) except -1:
        """All are admitted first, so that a label that is refused leaves no other learned."""
        cdef size_t i, count = len(truths)
        cdef bint has_truth = False
        for i in range(0 if message.is_excluded else count):
            if truths[i] is not None:
                has_truth = True
                if (<TargetCalls>self.targets[i]).head.admit(truths[i]) is not None:
                    self.has_prediction = False
        if not has_truth:
            return 0
        self.predict(message)
        self.has_prediction = False
        for i in range(count):
            if truths[i] is not None:
                (<TargetCalls>self.targets[i]).learn(message, truths[i], weight)
        return 0

    cdef int warn_of_leaks(self, Py_ssize_t evidence, list column_names) except -1:
        cdef size_t i
        for i in range(<size_t>len(self.targets)):
            name = None if column_names is None else column_names[i]
            for caution in (<TargetCalls>self.targets[i]).leaks.take_cautions(evidence, name) or ():
                warn(caution, LeakWarning)  # Compiled code has no frame, so this names the caller.
        return 0

    def _text_of(self, label):
        """How the one class target spells a label."""
        return self.targets[0].text_of(label)
