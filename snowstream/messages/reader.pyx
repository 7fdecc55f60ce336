"""From a record's bytes to an example. A message that cannot be used raises Rejected."""

cimport cython
from libc.string cimport strncmp

from snowstream.messages.features cimport add_fields, add_strengths
from snowstream.messages.json_parser cimport parse_json
from snowstream.messages.limits cimport MAX_MESSAGE_BYTES
from snowstream.messages.msgpack_parser cimport parse_msgpack
from snowstream.messages.reserved cimport read_candidates, read_label, set_id
from snowstream.messages.rules cimport CANDIDATES, ID, LABEL, PathRules
from snowstream.messages.tape cimport STRING, Node
from snowstream.messages.utf8 cimport is_space, is_utf8

from threading import RLock

from snowstream.errors import Rejected
from snowstream.messages.python_values import FieldPacker
from snowstream.messages.settings import RECORD_KEY, InputSettings

# The type is cimported, so Python's import needs this to find it here.
globals()["Message"] = Message


@cython.final
cdef class MessageReader:
    """Reads examples. Every call returns the same Message, filled anew."""

    def __cinit__(self, settings):
        conditions = {path: _texts(values) for path, values in settings.label_when.items()}
        self.tape = Tape()
        self.message = Message()
        self.walker = Walker(PathRules(settings, conditions), self.message)
        self.id_is_key = settings.id == RECORD_KEY
        self.label_is_key = settings.label == RECORD_KEY
        self.pack = FieldPacker().pack

    cpdef Message read(self, bytes value, bytes key=None):
        self.last_packed = None
        self.message.clear()
        self._parse(value)
        self.walker.walk(self.tape.nodes)
        self._read_reserved(key)
        if self.walker.strengths.count:
            add_strengths(self.message, &self.walker.strengths)
        add_fields(self.message, &self.walker.fields)
        self.message.finish()
        return self.message

    def read_fields(self, fields):
        """Reads a Python map. The same map twice running keeps the message's revision."""
        cdef bytes packed = self.pack(fields)
        if packed != self.last_packed:
            self.read(packed)
            self.last_packed = packed
        return self.message

    cdef int _parse(self, bytes value) except -1:
        if not value:
            raise Rejected("empty", "the message is empty. Send a map, in JSON or MessagePack.")
        if len(value) > MAX_MESSAGE_BYTES:
            raise Rejected(
                "too_large",
                f"the message has {len(value):,} bytes, and the limit is "
                f"{<int>MAX_MESSAGE_BYTES:,}. Send less.",
            )
        cdef const char* text = value
        cdef unsigned char first = text[0]
        self.tape.start(value)
        self.message.is_json = not (0x80 <= first <= 0x8F or first == 0xDE or first == 0xDF)
        if not self.message.is_json:
            return parse_msgpack(self.tape)
        cdef size_t start = 3 if first == 0xEF and strncmp(text, b"\xef\xbb\xbf", 3) == 0 else 0
        while is_space(text[start]):
            start += 1
        if text[start] != c'{':
            raise _not_a_map(value)
        return parse_json(self.tape, start)

    cdef int _read_reserved(self, bytes key) except -1:
        cdef const Node** nodes = self.walker.reserved
        cdef Message message = self.message
        cdef Node key_node
        if key and (self.id_is_key or self.label_is_key):
            if not is_utf8(key, len(key)):
                key = key.hex().encode()
            key_node = Node(key, 0, len(key), 1, STRING)
            nodes[<int>ID if self.id_is_key else <int>LABEL] = &key_node
        if nodes[<int>ID]:
            set_id(message, nodes[<int>ID])
        if not self.tape.is_ascii:
            self.tape.compose_accents()  # After the id, which is echoed as it came.
        cdef Py_ssize_t condition_count = len(self.walker.rules.conditions)
        if nodes[<int>LABEL] and len(self.walker.conditions_met) == condition_count:
            message.label = read_label(nodes[<int>LABEL])
            message.is_bare_label = message.has_id and not self.walker.has_more
        if nodes[<int>CANDIDATES]:
            message.candidates = read_candidates(nodes[<int>CANDIDATES])
        return 0


@cython.final
cdef class LabelReader:
    """Reads the messages of a labels topic, of which only the id and the label matter."""

    def __cinit__(self, settings):
        self.settings = settings
        paths = {"id": settings.id, "label": settings.label}
        in_value = [path for path in paths.values() if path != RECORD_KEY]
        self.reader = MessageReader(
            InputSettings(**paths, candidates=None, strengths=None, only=in_value)
        )

    cpdef tuple read(self, bytes value, bytes key=None):
        cdef Message message = self.reader.read(value, key)
        if not message.has_id:
            raise Rejected(
                "missing_id",
                f"a late label needs its example's id at {self.settings.id!r}. "
                "Send it, or point labels.id at its path.",
            )
        if message.label is None:
            raise Rejected(
                "missing_label",
                f"there is no label at {self.settings.label!r}. "
                "Send it, or point labels.label at its path.",
            )
        return message.id, message.label


cdef MessageReader label_reader = MessageReader(InputSettings())
cdef object label_reader_lock = RLock()


def label_text(label):
    """The class that a Python value names, as in a message; None for None, NaN and ""."""
    with label_reader_lock:
        return (<Message>label_reader.read_fields({"label": label})).label


cdef set _texts(values):
    values = values if isinstance(values, list) else [values]
    return {(value if isinstance(value, str) else label_text(value)).encode() for value in values}


cdef object _not_a_map(bytes value):
    if value[0] == 0 and len(value) >= 5:
        return Rejected(
            "schema_registry",
            f"the message has Schema Registry framing (schema {int.from_bytes(value[1:5])}), "
            "which is not read. Send plain JSON or MessagePack.",
        )
    return Rejected(
        "not_a_map",
        f"expected a JSON object or a MessagePack map, but the message starts with {value[:16]!r}.",
    )
