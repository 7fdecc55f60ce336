"""One target in Python's terms: its label from a Python value, and its prediction as one."""

from snowstream.model.class_head cimport ClassHead
from snowstream.model.number_head cimport NumberHead
from snowstream.model.tags_head cimport TagsHead

from snowstream.errors import Rejected
from snowstream.messages.reader import MessageReader, label_text
from snowstream.messages.settings import InputSettings
from snowstream.messages.targets import about_target

# Spelling a label as text costs as much as reading a short message, so this many are remembered.
cdef Py_ssize_t MAX_REMEMBERED_LABELS = 100_000


cdef class TargetCalls:
    """A head, with a subclass for each task. Answers are those of its latest prediction."""

    def __init__(self, Head head, dict label_map):
        self.head, self.label_map = head, label_map
        self.leaks = LeakWatch(copies_only=head.task != "class")

    cpdef object truth_of(self, y):
        """With the target's map applied; None for no label. Raises Rejected for a bad one."""
        raise NotImplementedError

    cdef bint has_room_for(self, list truths) except -1:
        """Whether it is sure that none of them will be refused."""
        return True

    cdef int learn(self, Message message, truth, double weight) except -1:
        """The message must be the one last predicted, and the truth admitted."""
        self.head.count()
        self.head.score(self.head.guess, truth, self.head.scoreboard.last_time)
        self.head.learn(message, truth, weight, NULL)
        return self.leaks.add(message, str(truth)) if self.leaks.is_watching() else 0

    cdef object answer(self):
        return self.head.answer()

    cdef object probabilities(self):
        raise NotImplementedError

    cdef object interval(self):
        raise NotImplementedError

    cdef dict explanation(self, reader, count):
        raise NotImplementedError


cdef class ClassCalls(TargetCalls):
    cdef dict label_texts

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.label_texts = {}

    cpdef object truth_of(self, y):
        text = self.text_of(y)
        return self.label_map.get(text, text)

    cpdef str text_of(self, label):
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

    cdef bint has_room_for(self, list truths) except -1:
        """If not, only learning can tell: a row may be excluded, or a stale label may give way."""
        core = self.head.network
        new = set(truths).difference(core.labels, [None])
        room = 0 if core.settings.labels else core.settings.max_labels - len(core.labels)
        return not new or len(new) <= room

    cdef object probabilities(self):
        cdef ClassHead head = <ClassHead>self.head
        cdef list labels = head.core.labels
        return {labels[index]: share for index, share in head.prediction.top(len(labels))}

    cdef dict explanation(self, reader, count):
        return {
            "prediction": self.answer(),
            "confidence": (<ClassHead>self.head).decision().confidence,
            "reasons": self.head.reasons(reader, count),
        }


cdef class ReadCalls(TargetCalls):
    """Its label is read as a message's is."""

    cdef object read_fields

    def __init__(self, Head head, dict label_map):
        super().__init__(head, label_map)
        self.read_fields = MessageReader(InputSettings(task=head.task), label_map).read_fields

    cpdef object truth_of(self, y):
        try:
            return self.read_fields({"label": y}).labels[0]
        except Rejected as error:
            raise Rejected("bad_label", about_target(self.head.name, str(error))) from None


cdef class TagsCalls(ReadCalls):
    cdef object answer(self):
        return list(self.head.answer())

    cdef object probabilities(self):
        cdef TagsHead head = <TagsHead>self.head
        cdef list labels = head.tagger.labels
        return {labels[index]: share for index, share in head.prediction.top(len(labels))}

    cdef dict explanation(self, reader, count):
        tags, probabilities = self.answer(), self.probabilities()
        return {
            "prediction": tags,
            "top": [{"label": tag, "confidence": probabilities[tag]} for tag in tags],
            "reasons": self.head.reasons(reader, count),
        }


cdef class NumberCalls(ReadCalls):
    cdef object interval(self):
        cdef NumberHead head = <NumberHead>self.head
        return None if head.answer() is None else (head.latest.low, head.latest.high)

    cdef dict explanation(self, reader, count):
        return {
            "prediction": self.answer(),
            "interval": self.interval(),
            "reasons": self.head.reasons(reader, count),
        }


CALLS = {"class": ClassCalls, "tags": TagsCalls, "number": NumberCalls}


cdef TargetCalls calls_for(Head head, dict label_map):
    return CALLS[head.task](head, label_map)
