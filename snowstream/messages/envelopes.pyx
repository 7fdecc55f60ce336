"""Takes a table's row out of Debezium's change event, and out of Kafka Connect's wrapper.

A schema is turned into a plan, which holds only the values that need converting. A plan is None,
a decimal's scale, a function of a whole number, VARIABLE_SCALE, a dict of its fields' plans, or
a list of the one plan for all its items.
"""

cimport cython
from libc.string cimport memcmp, strlen

from snowstream.messages.lookup cimport plain_value
from snowstream.messages.message cimport DELETE, INSERT, NOTICE, READ, UPDATE, UPSERT
from snowstream.messages.tape cimport (
    BINARY, INTEGER, LIST, MAP, NULL_VALUE, REAL, STRING, describe, is_container,
)

from binascii import a2b_base64
from functools import partial

from snowstream.errors import Rejected
from snowstream.messages.logical_types import (
    MICROSECONDS, MILLISECONDS, NANOSECONDS, date_text, decimal_number, time_text, timestamp_text,
)

cdef object VARIABLE_SCALE = object()

# By the schema's name.
cdef dict PLANS = {
    b"org.apache.kafka.connect.data.Date": date_text,
    b"org.apache.kafka.connect.data.Time": partial(time_text, MILLISECONDS),
    b"org.apache.kafka.connect.data.Timestamp": partial(timestamp_text, MILLISECONDS, "Z"),
    b"io.debezium.data.VariableScaleDecimal": VARIABLE_SCALE,
    b"io.debezium.time.Date": date_text,
    b"io.debezium.time.Time": partial(time_text, MILLISECONDS),
    b"io.debezium.time.MicroTime": partial(time_text, MICROSECONDS),
    b"io.debezium.time.NanoTime": partial(time_text, NANOSECONDS),
    b"io.debezium.time.Timestamp": partial(timestamp_text, MILLISECONDS, ""),
    b"io.debezium.time.MicroTimestamp": partial(timestamp_text, MICROSECONDS, ""),
    b"io.debezium.time.NanoTimestamp": partial(timestamp_text, NANOSECONDS, ""),
}

cdef dict CHANGES = {"c": INSERT, "r": READ, "u": UPDATE, "d": DELETE, "t": NOTICE, "m": NOTICE}

cdef Node NO_FIELDS = Node(NULL, 0, 0, 1, MAP)

cdef enum:
    MSGPACK_SHORT_BYTES = 0xC4


@cython.final
cdef class Envelope:
    """Opens one message at a time. A message that has no envelope is itself the row."""

    def __cinit__(self, bint may_be_debezium):
        self.whole, self.may_be_debezium = Tape(), may_be_debezium

    cdef Change unwrap(self, Tape row, bint is_key) except *:
        """Fills `row`, which is then valid until the next is parsed. A key may be any value."""
        cdef const Node* node = self.whole.nodes
        cdef const Node* schema = _member(node, "schema")
        cdef const Node* payload = _member(node, "payload")
        cdef Change change = UPSERT
        self.is_wrapped = payload != NULL and node.length == 1 + (schema != NULL)
        node, schema = (payload, schema) if self.is_wrapped else (node, <const Node*>NULL)
        self.is_debezium = self.may_be_debezium and _is_change_event(node)
        if self.is_debezium:
            change = _change_of(_member(node, "op"))
            side = b"before" if change == DELETE else b"after"
            node, schema = _member(node, side), _field_schema(schema, side)
        elif node.kind == NULL_VALUE or _says_deleted(_member(node, "__deleted")):
            change = DELETE
        if change == NOTICE or change == DELETE and (node == NULL or node.kind != MAP):
            node = &NO_FIELDS
        elif node == NULL or node.kind != MAP and not is_key:
            raise Rejected(
                "bad_envelope",
                f"expected a table's row under {'after' if self.is_debezium else 'payload'!r}, "
                f"got {'nothing' if node == NULL else describe(node)}. Check input.envelope.",
            )
        row.start(self.whole.source)
        row.is_ascii, self.texts = self.whole.is_ascii, []
        self._copy(node, _plan(schema), row)
        return change

    cdef int _copy(self, const Node* node, object plan, Tape row) except -1:
        if node.kind == MAP and (plan is VARIABLE_SCALE or plan is None and self.is_debezium):
            if _is_variable_scale(node):
                scale = plain_value(_member(node, "scale"))
                return self._put(self._decimal(_member(node, "value"), scale), row)
        if is_container(node):
            return self._copy_items(node, plan, row)
        if _is_unavailable(node):
            return self._put(None, row)
        if plan is not None:
            if type(plan) is int and (node.kind == STRING or node.kind == BINARY):
                return self._put(self._decimal(node, plan), row)
            if callable(plan) and type(ticks := plain_value(node)) is int:
                return self._put(plan(ticks), row)
        row.add()[0] = node[0]
        return 0

    cdef int _copy_items(self, const Node* node, object plan, Tape row) except -1:
        cdef Node* copy = row.add()
        cdef const Node* item = node + 1
        inner = plan[0] if type(plan) is list else None
        while item < node + node.size:
            if node.kind == MAP:
                row.add()[0] = item[0]
                if type(plan) is dict:
                    inner = (<dict>plan).get(item.text[:item.length])
                item += 1
            self._copy(item, inner, row)
            item += item.size
        copy[0] = Node(NULL, 0, node.length, row.nodes + row.node_count - copy, node.kind)
        return 0

    cdef object _decimal(self, const Node* unscaled, object scale):
        cdef bytes text = unscaled.text[:unscaled.length]
        if unscaled.kind == BINARY:
            return decimal_number(scale, bytes.fromhex(text.decode()))
        if _came_as_bytes(unscaled, self.whole.source):
            return decimal_number(scale, text)
        try:
            text = a2b_base64(text, strict_mode=True)
        except ValueError:
            raise Rejected(
                "bad_envelope", f"expected a decimal in base64, got {text.decode()!r:.64}."
            ) from None
        return decimal_number(scale, text)

    cdef int _put(self, object value, Tape row) except -1:
        cdef Node* node = row.add()
        cdef bytes text
        if value is None:
            node[0] = Node(NULL, 0, 0, 1, NULL_VALUE)
        elif type(value) is float:
            node[0] = Node(NULL, value, 0, 1, REAL)
        else:
            text = str(value).encode()
            self.texts.append(text)
            node[0] = Node(text, 0, len(text), 1, STRING)
            if type(value) is int:
                node.kind, node.number = INTEGER, value
        return 0


cdef object _plan(const Node* schema):
    if schema == NULL or schema.kind != MAP:
        return None
    cdef const Node* name = _member(schema, "name")
    if _is_text(name, "org.apache.kafka.connect.data.Decimal"):
        return _scale(_member(_member(schema, "parameters"), "scale"))
    if name != NULL and name.kind == STRING and (plan := PLANS.get(name.text[:name.length])):
        return plan
    cdef const Node* fields = _member(schema, "fields")
    if fields == NULL or fields.kind != LIST:
        plan = _plan(_member(schema, "items"))
        plan = _plan(_member(schema, "values")) if plan is None else plan
        return None if plan is None else [plan]
    cdef dict plans = {}
    cdef const Node* field = fields + 1
    while field < fields + fields.size:
        name = _member(field, "field")
        if name != NULL and name.kind == STRING and (plan := _plan(field)) is not None:
            plans[name.text[:name.length]] = plan
        field += field.size
    return plans


cdef object _scale(const Node* scale):
    try:
        return int(str(None if scale == NULL else plain_value(scale)))
    except ValueError:
        raise Rejected(
            "bad_envelope", "a decimal's schema has no whole number at parameters.scale."
        ) from None


cdef const Node* _field_schema(const Node* schema, const char* name) noexcept:
    cdef const Node* fields = _member(schema, "fields")
    if fields == NULL or fields.kind != LIST:
        return NULL
    cdef const Node* field = fields + 1
    while field < fields + fields.size:
        if _is_text(_member(field, "field"), name):
            return field
        field += field.size
    return NULL


cdef const Node* _member(const Node* node, const char* name) noexcept:
    """NULL unless the node is a map with that key."""
    if node == NULL or node.kind != MAP:
        return NULL
    cdef const Node* key = node + 1
    while key < node + node.size:
        if _is_text(key, name):
            return key + 1
        key += 1 + key[1].size
    return NULL


cdef inline bint _is_text(const Node* node, const char* text) noexcept:
    if node == NULL or node.kind != STRING or node.length != strlen(text):
        return False
    return memcmp(node.text, text, node.length) == 0


cdef bint _is_change_event(const Node* node) noexcept:
    """A row may well have a column named op."""
    cdef const Node* source = _member(node, "source")
    return _member(node, "op") != NULL and (
        _member(node, "after") != NULL
        or _member(node, "before") != NULL
        or source != NULL and source.kind == MAP
    )


cdef Change _change_of(const Node* op) except *:
    change = CHANGES.get(plain_value(op)) if op.kind == STRING else None
    if change is None:
        raise Rejected(
            "bad_envelope",
            f"expected an op of Debezium's ({', '.join(CHANGES)}), got {plain_value(op)!r:.64}. "
            "Check input.envelope.",
        )
    return change


cdef bint _says_deleted(const Node* mark) except -1:
    """Debezium's ExtractNewRecordState marks a deleted row so."""
    return mark != NULL and plain_value(mark) in ("true", True)


cdef inline bint _is_unavailable(const Node* node) noexcept:
    """What stands for a large PostgreSQL value that an update left alone; in base64 for bytes."""
    return (
        _is_text(node, "__debezium_unavailable_value")
        or _is_text(node, "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==")
    )


cdef bint _is_variable_scale(const Node* node) except -1:
    cdef const Node* scale = _member(node, "scale")
    cdef const Node* value = _member(node, "value")
    if node.length != 2 or scale == NULL or value == NULL:
        return False
    return type(plain_value(scale)) is int and (value.kind == STRING or value.kind == BINARY)


cdef bint _came_as_bytes(const Node* string, bytes source) noexcept:
    """MessagePack's bytes are a string on the tape if they are UTF-8. Their header tells."""
    cdef const unsigned char* text = <const unsigned char*>string.text
    cdef const unsigned char* start = source
    if not start + 2 <= text < start + len(source):
        return False
    return text[-2] == MSGPACK_SHORT_BYTES and text[-1] == string.length
