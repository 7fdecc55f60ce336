"""From a record's bytes to an example. A message that cannot be used raises Rejected."""

cimport cython
from libc.string cimport strncmp

from snowstream.messages.features cimport add_fields, add_strengths
from snowstream.messages.json_parser cimport parse_json
from snowstream.messages.kept cimport parse_kept
from snowstream.messages.limits cimport MAX_MESSAGE_BYTES
from snowstream.messages.lookup cimport plain_value, value_at
from snowstream.messages.message cimport DELETE, NOTICE
from snowstream.messages.msgpack_parser cimport parse_msgpack
from snowstream.messages.reserved cimport (
    read_candidates, read_class, read_number, read_tags, set_id, set_weight
)
from snowstream.messages.rules cimport CANDIDATES, ID, LABEL, WEIGHT, PathRules
from snowstream.messages.second_readings cimport add_second_readings
from snowstream.messages.tape cimport LIST, STRING, Node, is_container
from snowstream.messages.utf8 cimport is_space, is_utf8

import json
from threading import RLock

from snowstream.errors import Rejected
from snowstream.learner.hashing import STRENGTHS_PATH
from snowstream.messages.ids import plain_id
from snowstream.messages.python_values import FieldPacker
from snowstream.messages.settings import RECORD_KEY, InputSettings

# The type is cimported, so Python's import needs this to find it here.
globals()["Message"] = Message

_COMPACT = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))


@cython.final
cdef class TargetReader:
    """Reads one target's label."""

    cdef str name
    cdef dict label_map
    cdef bint is_class, is_number

    def __cinit__(self, str name, target, label_map):
        self.name, self.label_map = name, target.map if name else label_map or {}
        self.is_class, self.is_number = target.task == "class", target.task == "number"

    cdef object read(self, const Node* node):
        try:
            if self.is_class:
                return read_class(node, self.label_map)
            if self.is_number:
                return read_number(node, self.label_map)
            return read_tags(node, self.label_map)
        except Rejected as error:
            raise error.of_target(self.name) from None


@cython.final
cdef class MessageReader:
    """Reads examples. Every call returns the same Message, filled anew."""

    def __cinit__(self, settings, label_map=None, exclusions=()):
        """`exclusions` are the `where` of each entry of learning.exclude.

        `label_map` is for an unnamed target, since a named one has its own.
        """
        conditions = {}
        self.label_when, *self.exclusions = [
            {_add_condition(conditions, (group, path), values) for path, values in where.items()}
            for group, where in enumerate([settings.label_when, *exclusions])
        ]
        self.key_conditions = conditions.pop(RECORD_KEY, {})
        self.targets = [TargetReader(*target, label_map) for target in settings.targets.items()]
        for target in self.targets:
            if not (<TargetReader>target).is_number:  # Candidates are read if there is but one.
                self.candidate_map = (<TargetReader>target).label_map
        self.tape, self.message, self.kept_writer = Tape(), Message(len(self.targets)), KeptWriter()
        self.walker = Walker(PathRules(settings, conditions), self.message)
        self.id_is_key = settings.id == RECORD_KEY
        self.label_is_key = settings.label == RECORD_KEY
        self.pack = FieldPacker().pack
        self.untouched, self.strengths_path = Tape(), settings.strengths
        if settings.envelope != "none":
            self.envelope = Envelope(settings.envelope == "debezium")
            self.untouched_envelope = Envelope(settings.envelope == "debezium")

    cpdef Message read(self, bytes value, bytes key=None):
        self.last_packed = self.last_kept = None
        self.message.clear()
        self._load(self.tape, self.envelope, value)
        if self.envelope is None:
            return self._read_tape(key)
        if key and (self.id_is_key or self.label_is_key or self.key_conditions):
            key = self._plain_key(key)
        self._read_tape(key)
        if self.message.change == DELETE:  # The row as it last was teaches nothing.
            self.message.label, self.message.is_bare_label = None, False
            self.message.has_label, self.message.given_labels = False, 0
        return self.message

    cpdef bytes kept(self):
        """What the model reads of the message that was read last, for `read_kept`."""
        return self.kept_writer.write(self.tape, self.walker, self.message)

    cpdef Message read_kept(self, bytes kept):
        """The same example twice running, as for two targets' labels, is parsed once."""
        if kept != self.last_kept:
            self.last_packed = self.last_kept = None
            self.message.clear()
            self.tape.start(kept)
            parse_kept(self.tape)
            self._read_tape(None)
            self.last_kept = kept
        return self.message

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

    def values_at(self, paths):
        """By path, the values of the message that `read` read last."""
        self._load(self.untouched, self.untouched_envelope, self.tape.source)
        return {path: value_at(self.untouched.nodes, path.encode()) for path in paths}

    def field_values(self):
        """The name and value of each field of the last message, by its path and "".

        Each strength counts as a field, and is under STRENGTHS_PATH and its own name.
        """
        cdef const char* text = self.message.text
        cdef dict found = {}
        for leaf in self.walker.fields.items[:self.walker.fields.count]:
            path = text[leaf.name_start:leaf.name_start + leaf.name_length].decode()
            value = _scalars(leaf.value) if leaf.value.kind == LIST else plain_value(leaf.value)
            if (path, "") in found:
                earlier = _as_list(found[path, ""][1])
                earlier += _as_list(value)
                value = earlier
            found[path, ""] = path, value
        for leaf in self.walker.strengths.items[:self.walker.strengths.count]:
            name = text[leaf.name_start:leaf.name_start + leaf.name_length].decode()
            found[STRENGTHS_PATH, name] = f"{self.strengths_path}.{name}", plain_value(leaf.value)
        return found

    cdef int _load(self, Tape tape, Envelope envelope, bytes value) except -1:
        """Puts the message on the tape, or the row in its envelope."""
        self.message.is_json = _parse(tape if envelope is None else envelope.whole, value)
        if envelope is not None:
            self.message.change = envelope.unwrap(tape, is_key=False)
        return 0

    cdef bytes _plain_key(self, bytes key):
        """A primary key of one column stands for its value, and one of several for their JSON."""
        cdef Envelope envelope = self.untouched_envelope
        try:
            _parse(envelope.whole, key)
            envelope.unwrap(self.untouched, is_key=True)
        except Rejected:
            return key
        plain = plain_value(self.untouched.nodes)
        if plain == {}:
            return None
        if isinstance(plain, dict) and len(plain) == 1:
            [plain] = plain.values()
        return (plain if isinstance(plain, str) else _COMPACT.encode(plain)).encode()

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
        if not self.label_when or self.label_when <= met:
            self._read_labels()
        if nodes[<int>WEIGHT]:
            set_weight(message, nodes[<int>WEIGHT])
        if nodes[<int>CANDIDATES]:
            message.candidates = read_candidates(nodes[<int>CANDIDATES], self.candidate_map)
        if key and self.key_conditions:
            met.update(self.key_conditions.get(plain_id(key), ()))
        for exclusion in self.exclusions:
            message.is_excluded |= exclusion <= met
        return 0

    cdef int _read_labels(self) except -1:
        cdef Message message = self.message
        cdef Py_ssize_t target
        for target in range(len(self.targets)):
            if (node := self.walker.reserved[<int>LABEL + target]) == NULL:
                continue
            label = (<TargetReader>self.targets[target]).read(node)
            if target:
                message.other_labels[target - 1] = label
            else:
                message.label = label
            message.given_labels |= 1U << target
            message.has_label |= label is not None
            message.is_bare_label = message.has_id and not self.walker.has_more
        return 0


@cython.final
cdef class LabelReader:
    """Reads the messages of a labels topic: an id, a label and perhaps a weight."""

    def __cinit__(self, settings, exclusions=(), examples=InputSettings()):
        """`examples` are the input settings, for their envelope and their targets."""
        self.reading = settings.reading(examples)
        self.reader = MessageReader(self.reading, settings.map, exclusions)

    cpdef Message read(self, bytes value, bytes key=None):
        """Its label is None where labels.map says so, and where it deletes a row."""
        cdef Message message = self.reader.read(value, key)
        if message.change == DELETE or message.change == NOTICE:
            return message
        if not message.has_id:
            raise Rejected(
                "missing_id",
                f"a late label needs its example's id at {self.reading.id!r}. "
                "Send it, or point labels.id at its path.",
            )
        if not message.given_labels:
            targets = self.reading.targets
            paths = " or ".join([repr(target.label) for target in targets.values()])
            setting = "labels.label" if "" in targets else "a target's `label`"
            raise Rejected(
                "missing_label",
                f"there is no label at {paths}. Send it, or point {setting} at its path.",
            )
        return message


cdef MessageReader label_reader = MessageReader(InputSettings())
cdef object label_reader_lock = RLock()


def label_text(label):
    """The class that a Python value names, as in a message; None for None, NaN and ""."""
    with label_reader_lock:
        return (<Message>label_reader.read_fields({"label": label})).label


def open_envelope(bytes value, str envelope):
    """The envelope that the message has, of those that this setting opens, and the row in it."""
    cdef Envelope opened = Envelope(envelope == "debezium")
    cdef Tape row = Tape()
    _parse(opened.whole, value)
    opened.unwrap(row, is_key=False)
    is_connect = opened.is_wrapped and opened.whole.nodes.length == 2
    kind = "debezium" if opened.is_debezium else "connect" if is_connect else "none"
    return kind, plain_value(row.nodes)


cdef bint _parse(Tape tape, bytes value) except -1:
    """Says whether it was JSON."""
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
    tape.start(value)
    if 0x80 <= first <= 0x8F or first == 0xDE or first == 0xDF:
        parse_msgpack(tape)
        return False
    cdef size_t start = 3 if first == 0xEF and strncmp(text, b"\xef\xbb\xbf", 3) == 0 else 0
    while is_space(text[start]):
        start += 1
    if text[start] != c'{':
        raise _not_a_map(value)
    parse_json(tape, start)
    return True


cdef list _scalars(const Node* items):
    cdef const Node* item = items + 1
    cdef list scalars = []
    while item < items + items.size:
        if not is_container(item):
            scalars.append(plain_value(item))
        item += item.size
    return scalars


cdef list _as_list(value):
    return value if isinstance(value, list) else [value]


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
            "and no registry is named. Set registry.url.",
        )
    return Rejected(
        "not_a_map",
        f"expected a JSON object or a MessagePack map, but the message starts with {value[:16]!r}.",
    )
