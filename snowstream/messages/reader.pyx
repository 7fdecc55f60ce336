"""From a record's bytes to an example. A message that cannot be used raises Rejected."""

cimport cython
from libc.string cimport strncmp

from snowstream.messages.features cimport add_fields, add_strengths
from snowstream.messages.json_parser cimport parse_json
from snowstream.messages.kept cimport parse_kept
from snowstream.messages.limits cimport MAX_MESSAGE_BYTES
from snowstream.messages.msgpack_parser cimport parse_msgpack
from snowstream.messages.reserved cimport read_candidates, read_label, set_id, set_weight
from snowstream.messages.rules cimport CANDIDATES, ID, LABEL, WEIGHT, PathRules
from snowstream.messages.second_readings cimport add_second_readings
from snowstream.messages.tape cimport STRING, Node
from snowstream.messages.utf8 cimport is_space, is_utf8

from threading import RLock

from snowstream.errors import Rejected
from snowstream.messages.ids import plain_id
from snowstream.messages.python_values import FieldPacker
from snowstream.messages.settings import RECORD_KEY, InputSettings

# The type is cimported, so Python's import needs this to find it here.
globals()["Message"] = Message


@cython.final
cdef class MessageReader:
    """Reads examples. Every call returns the same Message, filled anew."""

    def __cinit__(self, settings, label_map=None, exclusions=()):
        """`exclusions` are the `where` of each entry of learning.exclude."""
        conditions = {}
        self.label_when, *self.exclusions = [
            {_add_condition(conditions, (group, path), values) for path, values in where.items()}
            for group, where in enumerate([settings.label_when, *exclusions])
        ]
        self.key_conditions = conditions.pop(RECORD_KEY, {})
        self.label_map = label_map or {}
        self.tape, self.message, self.kept_writer = Tape(), Message(), KeptWriter()
        self.walker = Walker(PathRules(settings, conditions), self.message)
        self.id_is_key = settings.id == RECORD_KEY
        self.label_is_key = settings.label == RECORD_KEY
        self.pack = FieldPacker().pack

    cpdef Message read(self, bytes value, bytes key=None):
        self.last_packed = None
        self.message.clear()
        self._parse(value)
        return self._read_tape(key)

    cpdef bytes kept(self):
        """What the model reads of the message that was read last, for `read_kept`."""
        return self.kept_writer.write(self.tape, self.walker, self.message)

    cpdef Message read_kept(self, bytes kept):
        self.last_packed = None
        self.message.clear()
        self.tape.start(kept)
        parse_kept(self.tape)
        return self._read_tape(None)

    cdef Message _read_tape(self, bytes key):
        self.walker.walk(self.tape)
        self._read_reserved(key)
        if self.walker.strengths.count:
            add_strengths(self.message, &self.walker.strengths)
        add_fields(self.message, &self.walker.fields, self.walker.rules.infers)
        if self.walker.rules.infers:
            add_second_readings(self.message, &self.walker.fields)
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
        cdef set met = self.walker.conditions_met
        if nodes[<int>LABEL] != NULL and (not self.label_when or self.label_when <= met):
            label = read_label(nodes[<int>LABEL])
            message.label = self.label_map.get(label, label) if self.label_map else label
            message.is_bare_label = message.has_id and not self.walker.has_more
        if nodes[<int>WEIGHT]:
            set_weight(message, nodes[<int>WEIGHT])
        if nodes[<int>CANDIDATES]:
            message.candidates = read_candidates(nodes[<int>CANDIDATES], self.label_map)
        if key and self.key_conditions:
            met.update(self.key_conditions.get(plain_id(key), ()))
        for exclusion in self.exclusions:
            message.is_excluded |= exclusion <= met
        return 0


@cython.final
cdef class LabelReader:
    """Reads the messages of a labels topic: an id, a label and perhaps a weight."""

    def __cinit__(self, settings, exclusions=()):
        self.settings = settings
        paths = {"id": settings.id, "label": settings.label, "weight": settings.weight}
        in_value = [path for path in paths.values() if path not in (RECORD_KEY, None)]
        reading = InputSettings(
            **paths, candidates=None, strengths=None, only=in_value, values="literal"
        )
        self.reader = MessageReader(reading, settings.map, exclusions)

    cpdef Message read(self, bytes value, bytes key=None):
        """Its label is None where labels.map says so."""
        cdef Message message = self.reader.read(value, key)
        if not message.has_id:
            raise Rejected(
                "missing_id",
                f"a late label needs its example's id at {self.settings.id!r}. "
                "Send it, or point labels.id at its path.",
            )
        if not self.reader.walker.reserved[<int>LABEL]:
            raise Rejected(
                "missing_label",
                f"there is no label at {self.settings.label!r}. "
                "Send it, or point labels.label at its path.",
            )
        return message


cdef MessageReader label_reader = MessageReader(InputSettings())
cdef object label_reader_lock = RLock()


def label_text(label):
    """The class that a Python value names, as in a message; None for None, NaN and ""."""
    with label_reader_lock:
        return (<Message>label_reader.read_fields({"label": label})).label


cdef tuple _add_condition(dict conditions, tuple condition, values):
    by_text = conditions.setdefault(condition[1], {})
    for value in values if isinstance(values, list) else [values]:
        text = value if isinstance(value, str) else label_text(value)
        by_text.setdefault(text.encode(), []).append(condition)
    return condition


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
