"""From the heads' latest predictions to the record that answers an example."""

cimport cython

from snowstream.messages.encoder cimport Encoder
from snowstream.model.head cimport Head


@cython.final
cdef class Replier:
    """Writes a fold's predictions with one writer, into `answers` if there are any."""

    def __init__(self, fold, PredictionWriter writer not None, answers=None):
        self.heads, self.has_names = fold.heads, bool(fold.settings.targets)
        self.reader, self.writer = fold.reader, writer
        if answers is not None:
            self.predictions, self.keys = answers.predictions, answers.keys
            self.headers = answers.headers

    cdef Reply reply_to(self, Message message, uint64_t step, bytes prefix, uint64_t offset):
        cdef Reply reply = Reply.__new__(Reply)
        reply.replier, reply.step, reply.prefix, reply.offset = self, step, prefix, offset
        reply.is_json = message.is_json
        reply.label = message.labels if self.has_names else message.label_of(0)
        if message.has_id:
            reply.id = (message.text + message.id_start)[:message.id_length]
        return reply

    cdef bytes write(self, Reply reply):
        """The heads' latest predictions must be for its example."""
        cdef Head head = self.heads[0]
        cdef Encoder out
        cdef uint64_t steps = 0
        if not self.has_names:
            keys = head.answer_keys + (reply.label is not None)
            out = self.writer.begin(reply.id, reply.is_json, keys)
            write_answer(out, head, self.writer.top, reply.label)
            return self.writer.end(reply.step, reply.prefix, reply.offset)
        out = self.writer.begin(reply.id, reply.is_json, 1)
        out.key("targets")
        out.open_map(len(self.heads))
        for head, label in zip(self.heads, reply.label):
            out.name(head.name)
            out.open_map(head.answer_keys + (label is not None) + 1)
            write_answer(out, head, self.writer.top, label)
            out.key("model_step")
            out.integer(head.step())
            out.close_map()
            steps += head.step()
        out.close_map()
        return self.writer.end(steps, reply.prefix, reply.offset)

    cdef bytes detailed(self, bytes value, Py_ssize_t room):
        """With any `output.include` and `output.reasons`, of the message that the reader holds."""
        if self.writer.details is None:
            return value
        count = self.writer.details.reason_count
        reasons = {head.name: head.reasons(self.reader, count) for head in self.heads if count}
        return self.writer.details.add(value, self.reader, reasons, room)


@cython.final
@cython.no_gc
cdef class Reply(Errand):
    """What an answer needs of its record, since more may be read before it is predicted."""

    cdef int run(self) except -1:
        cdef Replier replier = self.replier
        cdef bytes value = replier.write(self)
        # Headers and details get the room that the answer leaves in its record.
        cdef Py_ssize_t room = replier.writer.max_bytes - len(value) - len(self.key or b"")
        headers = replier.writer.copy_headers(self.headers, &room) if self.headers else ()
        replier.headers.append(headers)
        replier.predictions.append(replier.detailed(value, len(value) + room))
        replier.keys.append(self.key)
        return 0


cdef inline int write_answer(Encoder out, Head head, size_t top, label) except -1:
    head.write(out, top)
    if label is not None:
        out.key("actual")
        head.write_truth(out, label)
    return 0
