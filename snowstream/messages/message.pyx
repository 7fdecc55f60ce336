"""One message as an example, and the arrays behind it."""

cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport NAN, isnan
from libc.stdlib cimport qsort
from libc.string cimport memcpy, memset

from snowstream.messages.limits cimport MAX_FEATURES
from snowstream.messages.utf8 cimport is_continuation, leading_zeros, write_hex

import secrets

from snowstream.errors import Rejected
from snowstream.messages.tokens import readable_token

# Picks slots in `seen`, and affects no result. Were it known, a message could crowd one slot.
cdef uint64_t SLOT_MULTIPLIER = secrets.randbits(64) | 1
cdef uint64_t last_revision = 0


@cython.final
cdef class Message(Example):
    """What a reader read last. It holds until that reader's next call."""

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
        """All that a learner sees: each field's path, keys, number, strengths and vector."""
        contents = []
        for field in self.fields[:self.field_count]:
            features = self.features + field.first_feature
            vector = self.vectors + field.vector_start
            strength_count = field.feature_count if field.is_strengths else 0
            contents.append({
                "path": _decode(self, field.path_start, field.path_length),
                "keys": [feature.key for feature in features[:field.feature_count]],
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
        self.has_id = self.is_bare_label = False
        self.label = self.candidates = None

    cdef size_t add_text(self, const char* text, size_t length) except? 0:
        """Copies text in, and returns where it starts."""
        memcpy(self.reserve_text(length), text, length)
        self.text_used += length
        return self.text_used - length

    cdef Field* open_field(self, uint64_t key, size_t path_start, size_t path_length) except NULL:
        reserve(&self.fields, &self.field_capacity, self.field_count + 1, sizeof(Field))
        self.fields[self.field_count] = Field(
            key=key,
            path_start=path_start,
            path_length=path_length,
            first_feature=self.feature_count,
            feature_count=0,
            vector_start=self.vectors_used,
            vector_length=0,
            number=NAN,
            is_strengths=False,
        )
        return self.fields + self.field_count

    cdef int close_field(self) except -1:
        if self.feature_count > MAX_FEATURES:
            raise Rejected(
                "too_many_features",
                f"the message has more than {<int>MAX_FEATURES:,} distinct features. "
                "Shorten it, or leave fields out with input.only or input.fields.",
            )
        cdef Field* field = self.fields + self.field_count
        field.feature_count = self.feature_count - field.first_feature
        self.field_count += field.feature_count > 0 or field.vector_length > 0
        return 0

    cdef void hash_tokens(self) noexcept:
        """For the open field, at its end: the CPU is slow to read back what it has just written."""
        cdef Field* field = self.fields + self.field_count
        cdef uint64_t key = field.key
        cdef Feature* feature
        for feature in self.features[field.first_feature:self.feature_count]:
            feature[0] = self.feature(key, feature.token_start, feature.token_length)

    cdef int drop_repeats(self) except -1:
        """Keeps the first of each feature in the open field."""
        cdef size_t first = self.fields[self.field_count].first_feature
        cdef size_t count = self.feature_count - first
        if count < 2:
            return 0
        cdef int shift = leading_zeros(3 * count)
        cdef size_t slot, slot_count = 1ULL << (64 - shift)
        reserve(&self.seen, &self.seen_capacity, slot_count, sizeof(uint64_t))
        cdef uint64_t* seen = self.seen
        cdef Feature* kept = self.features + first
        memset(seen, 0, slot_count * sizeof(uint64_t))
        for feature in (self.features + first)[:count]:
            slot = feature.key * SLOT_MULTIPLIER >> shift
            # Whether a word repeats is hard to foresee, so nothing here branches on it.
            while min(seen[slot], seen[slot] ^ feature.key):
                slot = (slot + 1) & (slot_count - 1)
            kept[0] = feature
            kept += seen[slot] == 0
            seen[slot] = feature.key
        self.feature_count = kept - self.features
        return 0

    cdef void sort_features(self) noexcept:
        cdef size_t first = self.fields[self.field_count].first_feature
        if self.feature_count > first:
            qsort(self.features + first, self.feature_count - first, sizeof(Feature), compare_keys)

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


cdef str _decode(Message message, size_t start, size_t length):
    return message.text[start:start + length].decode()


cdef int compare_keys(const void* left, const void* right) noexcept nogil:
    """For qsort, over structs that start with their key."""
    cdef uint64_t left_key = (<const uint64_t*>left)[0], right_key = (<const uint64_t*>right)[0]
    return (left_key > right_key) - (left_key < right_key)
