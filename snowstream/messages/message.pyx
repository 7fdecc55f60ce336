"""One message as an example, and the arrays behind it."""

cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport isnan
from libc.stdlib cimport qsort
from libc.string cimport memcpy, memset

from snowstream.learner.hashing cimport BIAS_KEY, SLOT_MULTIPLIER, hash_path
from snowstream.messages.limits cimport MAX_FEATURES
from snowstream.messages.utf8 cimport is_continuation, leading_zeros, write_hex

from snowstream.errors import Rejected
from snowstream.messages.tokens import readable_token

cdef uint64_t last_revision = 0

cdef enum:
    # A collision costs more than clearing many slots, while those fit the CPU's first cache.
    ROOMY_SLOTS = 2048


@cython.final
cdef class Message(Example):
    """The example that a reader read last. It holds until that reader's next call."""

    def __cinit__(self, Py_ssize_t target_count=1):
        self.other_labels = [None] * (target_count - 1)
        self.reserve_text(0)  # Without text, the forest would take it for a rehearsed example.

    def __dealloc__(self):
        PyMem_Free(self.fields)
        PyMem_Free(self.features)
        PyMem_Free(self.strengths)
        PyMem_Free(self.vectors)
        PyMem_Free(self.text)
        PyMem_Free(self.seen)

    @property
    def id(self):
        return _decode(self, self.id_start, self.id_length) if self.has_id else None

    @property
    def labels(self):
        """Each target's, or None."""
        return [self.label_of(target) for target in range(len(self.other_labels) + 1)]

    def feature_names(self):
        """Each field's path, with its features as people read them."""
        names = {}
        for field in self.fields[:self.field_count]:
            path = _decode(self, field.path_start, field.path_length)
            tokens = names.setdefault(path, [])
            for feature in (self.features + field.first_feature)[:field.feature_count]:
                token = _decode(self, feature.token_start, feature.token_length)
                tokens.append(readable_token(path, token))
        return names

    def contents(self):
        """All that a learner sees: each field's path, keys, tokens, number, strengths and vector."""
        contents = []
        for field in self.fields[:self.field_count]:
            features = self.features + field.first_feature
            vector = self.vectors + field.vector_start
            strength_count = field.feature_count if field.is_strengths else 0
            contents.append({
                "path": _decode(self, field.path_start, field.path_length),
                "keys": [feature.key for feature in features[:field.feature_count]],
                "tokens": [
                    _decode(self, feature.token_start, feature.token_length)
                    for feature in features[:field.feature_count]
                ],
                "number": None if isnan(field.number) else field.number,
                "strengths": [strength for strength in self.strengths[:strength_count]],
                "vector": [item for item in vector[:field.vector_length]],
            })
        return contents

    cdef void clear(self) noexcept:
        global last_revision
        last_revision += 1
        self.revision = last_revision
        self.field_count = self.feature_count = self.text_used = self.vectors_used = 0
        self.first_reading_count = 0
        self.has_id = self.is_bare_label = self.is_excluded = self.has_weight = False
        self.weight, self.has_label, self.given_labels = 1, False, 0
        self.label = self.candidates = None
        self.change = NO_ROW

    cdef int finish(self) except -1:
        """Keys the tokens of all fields, and keeps only the first feature with each key.

        Keys can be equal across fields too, since a hash can collide. The bias counts as the first
        feature, and the fields' order does not depend on the message's. Empty fields are dropped.
        """
        cdef size_t count = <size_t>self.feature_count + 1
        cdef int shift = leading_zeros(max(3 * count, min(8 * count, <size_t>ROOMY_SLOTS - 1)))
        cdef size_t slot_count = 1ULL << (64 - shift)
        reserve(&self.seen, &self.seen_capacity, slot_count, sizeof(uint64_t))
        memset(self.seen, 0, slot_count * sizeof(uint64_t))
        self.seen[BIAS_KEY * SLOT_MULTIPLIER >> shift] = BIAS_KEY

        cdef Feature* kept = self.features
        cdef Field* kept_field = self.fields
        cdef Field* field
        cdef Field* second_readings = self.fields + self.first_reading_count
        cdef uint64_t path_key
        for field in self.fields[:self.field_count]:
            path_key = field.key
            if field >= second_readings:
                path_key = hash_path(self.text + field.path_start, field.path_length)
            field.feature_count = _keep_distinct(self, field, path_key, kept, shift)
            field.first_feature = kept - self.features
            if field.has_many_values and field.feature_count:
                qsort(kept, field.feature_count, sizeof(Feature), compare_keys)
            kept += field.feature_count
            if kept_field != field:
                kept_field[0] = field[0]
            kept_field += field.feature_count > 0 or field.vector_length > 0
            if field < second_readings:
                self.first_reading_count = kept_field - self.fields
        self.feature_count, self.field_count = kept - self.features, kept_field - self.fields
        if self.feature_count > MAX_FEATURES:
            raise Rejected(
                "too_many_features",
                f"the message has more than {<int>MAX_FEATURES:,} distinct features. "
                "Shorten it, or leave fields out with input.only or input.fields.",
            )
        return 0

    cdef size_t shorten(self, size_t start, size_t length) noexcept:
        """Puts a hash of a long token in place of its tail, and returns its new length."""
        cdef char* token = self.text + start
        cdef uint64_t whole = hash_padded_token(1, token, length)
        cdef size_t kept = MAX_TOKEN_BYTES - 3 - 16
        while is_continuation(token[kept]):
            kept -= 1
        memcpy(token + kept, b"...", 3)
        write_hex(whole, 16, token + kept + 3)
        return kept + 3 + 16


cdef inline size_t _keep_distinct(
    Message message, Field* field, uint64_t path_key, Feature* out, int shift
) noexcept:
    """Keys the field's tokens, writes those not yet in `seen` to `out`, and returns how many."""
    cdef uint64_t* seen = message.seen
    cdef uint64_t multiplier = SLOT_MULTIPLIER
    cdef size_t slot, last_slot = ~0ULL >> shift
    cdef Feature* kept = out
    cdef Feature* token
    cdef Feature feature
    cdef Feature* tokens = message.features + field.first_feature
    # In a loop of their own, the hashes do not wait for the branches below.
    for token in tokens[:field.feature_count]:
        token[0] = message.feature(path_key, token.token_start, token.token_length)
    for feature in tokens[:field.feature_count]:
        slot = feature.key * multiplier >> shift
        # Whether a word repeats is hard to predict, so nothing here branches on it.
        while min(seen[slot], seen[slot] ^ feature.key):
            slot = (slot + 1) & last_slot
        kept[0] = feature
        kept += seen[slot] == 0
        seen[slot] = feature.key
    return kept - out


cdef str _decode(Message message, size_t start, size_t length):
    return message.text[start:start + length].decode()


cdef int compare_keys(const void* left, const void* right) noexcept nogil:
    """For qsort, over structs that start with their key."""
    cdef uint64_t left_key = (<const uint64_t*>left)[0], right_key = (<const uint64_t*>right)[0]
    return (left_key > right_key) - (left_key < right_key)
