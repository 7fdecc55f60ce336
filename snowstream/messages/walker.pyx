"""Finds each value of a parsed message under its path, and sorts out the reserved ones."""

cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport floor
from libc.string cimport memset

from snowstream.learner.example cimport Feature
from snowstream.learner.hashing cimport hash_path, hash_strengths
from snowstream.messages.buffers cimport reserve
from snowstream.messages.embedded cimport unfold
from snowstream.messages.limits cimport MAX_DEPTH, MAX_FIELDS, MAX_STRENGTH, MAX_VECTOR_LENGTH
from snowstream.messages.rules cimport (
    AS_NUMBER, AS_VECTOR, BY_TYPE, CANDIDATES, IGNORED, NO_ROLE, STRENGTHS
)
from snowstream.messages.tape cimport (
    LIST, MAP, NULL_VALUE, NUMBER_TEXT_BYTES, STRING, describe, followed, is_container, is_missing,
    is_number, scalar_text,
)
from snowstream.messages.utf8 cimport is_space, write_decimal

from snowstream.errors import Rejected

cdef enum:
    # A shorter list of numbers is more likely a point or a few readings than an embedding.
    MIN_VECTOR_LENGTH = 16
    # An embedding in whole numbers has zeros or negative items, or else fits in bytes.
    MAX_BYTE = 255


cdef struct Items:
    bint has_fraction
    bint has_container
    bint has_other  # A scalar that is neither a number nor missing.
    bint may_have_json


@cython.final
cdef class Walker:
    """Walks a parsed message, and collects its fields' values, strengths and reserved values."""

    def __cinit__(self, PathRules rules not None, Message message not None):
        self.rules = rules
        self.message = message
        self.conditions_met = set()
        self.fields.has_rich_text = rules.has_rich_text

    def __dealloc__(self):
        PyMem_Free(self.fields.items)
        PyMem_Free(self.strengths.items)

    cdef int walk(self, Tape tape) except -1:
        self.tape = tape
        self.fields.count = self.strengths.count = 0
        self.has_more = False
        memset(self.reserved, 0, sizeof(self.reserved))
        if self.conditions_met:
            self.conditions_met.clear()
        return self._visit_map(tape.nodes, 0, Scope(0, 0, BY_TYPE, 1, self.rules.keeps_all, True))

    cdef int _visit_map(self, const Node* node, size_t prefix_length, Scope scope) except -1:
        cdef const Node* key = node + 1
        while key < node + node.size:
            self._visit_entry(Span(key.text, key.length), key + 1, prefix_length, scope)
            key += 1 + key[1].size
        return 0

    cdef int _visit_entry(
        self, Span name, const Node* value, size_t prefix_length, Scope scope
    ) except -1:
        """A name with dots is taken as if it were nested, so both spellings give one result."""
        cdef size_t at, length = prefix_length + name.length
        if length > MAX_PATH_BYTES:
            raise Rejected(
                "path_too_long", f"a field's path has over {<int>MAX_PATH_BYTES} bytes. Shorten it."
            )
        for at in range(name.length):
            self.path[prefix_length + at] = name.start[at]
            if name.start[at] == c'.' and scope.has_rules:
                role = self._apply_rule(&scope, self.path, prefix_length + at).role
                if role != NO_ROLE:
                    self.has_more = True
                    name = Span(name.start + at + 1, name.length - at - 1)
                    return self._add_strength(name, value) if role == STRENGTHS else 0
        # The CPU is slow to read back bytes that it has only just written.
        cdef const char* path = <const char*>self.path if prefix_length else name.start
        if not scope.has_rules:
            scope.key, scope.path_length = hash_path(path, length), length
        else:
            rule = self._apply_rule(&scope, path, length)
            if rule.key and rule.condition >= 0:
                self._test_condition(rule.condition, value)
            if rule.role != NO_ROLE:
                return self._take_reserved(rule.role, value, scope)
        if _opens_as_json(value):
            self._unfold(value, scope)
        self.has_more |= not (scope.has_rules and value.kind == MAP)
        return self._visit_value(value, scope)

    cdef Rule* _apply_rule(self, Scope* scope, const char* path, size_t length) noexcept:
        scope.key, scope.path_length = hash_path(path, length), length
        cdef Rule* rule = self.rules.find(scope.key)
        scope.has_rules = rule.key != 0
        scope.is_listed |= rule.is_listed
        if rule.reading != BY_TYPE:
            scope.reading = rule.reading
        return rule

    cdef int _unfold(self, const Node* string, Scope scope) except -1:
        cdef const Rule* rule = self.rules.find(scope.key)
        if not (self.rules.infers and (rule.has_part or _gives_features(scope))):
            return 0
        if not unfold(self.tape, <Node*>string) and rule.has_ignored_part:
            # Broken JSON would be read as words, with the part that is to be ignored among them.
            (<Node*>string).kind = NULL_VALUE
        return 0

    cdef int _visit_value(self, const Node* value, Scope scope) except -1:
        if not is_container(value):
            return 0 if is_missing(value) else self._add_field(value, scope)
        if not (scope.has_rules or _gives_features(scope)):
            return 0
        if scope.depth == MAX_DEPTH:  # Only by way of a string, since the parsers refuse it.
            self.tape.reject_depth()
        scope.depth += 1
        value = followed(value)
        self.path[scope.path_length] = c'.'
        if value.kind == MAP:
            return self._visit_map(value, scope.path_length + 1, scope)
        return self._visit_list(value, scope)

    cdef int _visit_list(self, const Node* node, Scope scope) except -1:
        cdef Items items = _classify_items(node)
        if scope.reading == AS_NUMBER:
            return self._visit_positions(node, scope)
        cdef const Node* item = node + 1
        if items.may_have_json:
            while item < node + node.size:
                if _opens_as_json(item):
                    self._unfold(item, scope)
                item += item.size
            items = _classify_items(node)
        if scope.reading == BY_TYPE and not (items.has_container or items.has_other):
            if items.has_fraction:
                if node.length < MIN_VECTOR_LENGTH:
                    return self._visit_positions(node, scope)
                scope.reading = AS_VECTOR
            elif self.rules.infers and _may_be_embedding(node):
                self._add_field(node, scope)
                scope.reading = AS_VECTOR
        if not items.has_container:
            return self._add_field(node, scope)
        if scope.reading != AS_VECTOR:
            self._add_field(node, scope)
        item = node + 1
        while item < node + node.size:
            if is_container(item) or scope.reading == AS_VECTOR:
                self._visit_value(item, scope)
            item += item.size
        return 0

    cdef int _visit_positions(self, const Node* node, Scope scope) except -1:
        cdef char[NUMBER_TEXT_BYTES] digits
        cdef const Node* item = node + 1
        cdef size_t position
        for position in range(node.length):
            name = Span(&digits[0], write_decimal(position, False, digits))
            self._visit_entry(name, item, scope.path_length + 1, scope)
            item += item.size
        return 0

    cdef int _add_field(self, const Node* value, Scope scope) except -1:
        if not _gives_features(scope):
            return 0
        if self.fields.count == MAX_FIELDS:
            raise Rejected(
                "too_many_fields",
                f"the message has more than {<int>MAX_FIELDS:,} fields. "
                "Send fewer, or leave some out with input.only or input.fields.",
            )
        if scope.reading == AS_VECTOR and not _is_vector(value):
            raise Rejected(
                "bad_vector",
                f"field {self._quoted_path(scope.path_length)}: expected a vector, which is a list "
                f"of up to {<int>MAX_VECTOR_LENGTH:,} numbers. Mend it, or see input.fields.",
            )
        start = self.message.add_text(self.path, scope.path_length)
        leaf = Leaf(scope.key, value, start, scope.path_length, scope.reading)
        return _append(&self.fields, leaf)

    cdef int _take_reserved(self, Role role, const Node* value, Scope scope) except -1:
        if is_missing(value):
            return 0
        self.has_more |= role == CANDIDATES or role == STRENGTHS
        if role != STRENGTHS:
            if self.reserved[<int>role] != NULL and not _is_same(self.reserved[<int>role], value):
                raise Rejected(
                    "duplicate_key",
                    f"the message has {self._quoted_path(scope.path_length)} twice. Send it once.",
                )
            self.reserved[<int>role] = value
            return 0
        if value.kind != MAP:
            raise Rejected(
                "bad_strengths",
                f"key {self._quoted_path(scope.path_length)}: expected a map of names to numbers, "
                f"got {describe(value)}. If it is an ordinary field, set input.strengths to null.",
            )
        cdef const Node* key = value + 1
        while key < value + value.size:
            self._add_strength(Span(key.text, key.length), key + 1)
            key += 1 + key[1].size
        return 0

    cdef int _add_strength(self, Span name, const Node* value) except -1:
        if value.kind == NULL_VALUE:
            return 0
        if not (is_number(value) and abs(value.number) <= MAX_STRENGTH):
            raise Rejected(
                "bad_strengths",
                f"strength {name.start[:name.length].decode()!r:.64}: "
                f"expected a number within ±{<int>MAX_STRENGTH:,}, "
                f"got {value.number if is_number(value) else describe(value)}.",
            )
        start = self.message.add_text(name.start, name.length)
        cdef Feature feature = self.message.feature(hash_strengths(), start, name.length)
        leaf = Leaf(feature.key, value, start, feature.token_length, BY_TYPE)
        return _append(&self.strengths, leaf)

    cdef int _test_condition(self, int condition, const Node* value) except -1:
        """A list meets what any of its items does."""
        cdef const Node* item = value + (value.kind == LIST)
        while item < value + value.size:
            if not (is_container(item) or item.kind == NULL_VALUE):
                self.conditions_met.update(self.rules.conditions[condition].get(_text(item), ()))
            item += item.size
        return 0

    cdef str _quoted_path(self, size_t length):
        return repr(self.path[:length].decode())


cdef inline bint _gives_features(Scope scope) noexcept nogil:
    return scope.is_listed and scope.reading != IGNORED


cdef inline int _append(Leaves* leaves, Leaf leaf) except -1:
    reserve(&leaves.items, &leaves.capacity, leaves.count + 1, sizeof(Leaf))
    leaves.items[leaves.count] = leaf
    leaves.count += 1
    return 0


cdef Items _classify_items(const Node* node) noexcept nogil:
    cdef Items items = Items(False, False, False, False)
    cdef const Node* item = node + 1
    while item < node + node.size:
        if is_container(item):
            items.has_container = True
        elif not is_missing(item):
            if not is_number(item):
                items.has_other = True
                items.may_have_json |= _opens_as_json(item)
            elif not items.has_fraction:
                items.has_fraction = item.number != floor(item.number)
        item += item.size
    return items


cdef inline bint _opens_as_json(const Node* node) noexcept nogil:
    cdef size_t i
    if node.kind == STRING:
        for i in range(node.length):
            if node.text[i] > c' ' or not is_space(node.text[i]):
                return node.text[i] == c'{' or node.text[i] == c'['
    return False


cdef bint _may_be_embedding(const Node* numbers) noexcept nogil:
    """Lists of large ids are spared: each of their lengths would take a place among the vectors."""
    if not MIN_VECTOR_LENGTH <= numbers.length <= MAX_VECTOR_LENGTH:
        return False
    cdef bint fits_bytes = True
    cdef const Node* item
    for item in numbers[1:numbers.size]:
        if is_number(item):
            if item.number <= 0:
                return True
            fits_bytes &= not item.number > MAX_BYTE
    return fits_bytes


cdef bint _is_vector(const Node* node) noexcept nogil:
    if node.kind != LIST or node.length > MAX_VECTOR_LENGTH:
        return False
    return not _classify_items(node).has_other


cdef bytes _text(const Node* scalar):
    cdef char[NUMBER_TEXT_BYTES] buffer
    cdef Span text = scalar_text(scalar, buffer)
    return text.start[:text.length]


cdef bint _is_same(const Node* left, const Node* right) except -1:
    if is_container(left) or is_container(right):
        return False
    return _text(left) == _text(right)
