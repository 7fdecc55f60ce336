cimport cython
from libc.math cimport NAN
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy

from snowstream.learner.example cimport Example, Feature, Field
from snowstream.learner.hashing cimport hash_padded_token
from snowstream.messages.buffers cimport reserve
from snowstream.messages.limits cimport MAX_TOKEN_BYTES


cdef enum:
    # Readable past any reserved text, for scans and hashes that take many bytes at once.
    TEXT_PADDING = 80


# What a message does to its row, under input.envelope.
cdef enum Change:
    NO_ROW  # There is no input.envelope.
    UPSERT  # It does not say.
    INSERT
    READ  # By a snapshot of the table.
    UPDATE
    DELETE
    NOTICE  # It is about no row.


@cython.final
cdef class Message(Example):
    cdef readonly object label  # The first target's: a class, a tuple of tags, a number or None.
    cdef list other_labels
    cdef readonly bint has_label  # For any target.
    cdef uint32_t given_labels  # A bit for each target that it has one for, be that mapped to None.
    cdef readonly bint has_id, is_json, is_bare_label, is_excluded, has_weight
    cdef readonly double weight
    cdef uint32_t first_reading_count  # The fields after so many are second readings.
    cdef uint64_t id_hash
    cdef uint32_t id_start, id_length  # In `text`.

    cdef size_t text_used, text_capacity, vectors_used, vector_capacity
    cdef size_t field_capacity, feature_capacity, strength_capacity
    cdef uint64_t* seen  # A hash set of feature keys, which `finish` uses.
    cdef size_t seen_capacity
    cdef Change change

    cdef void clear(self) noexcept
    cdef int finish(self) except -1
    cdef size_t shorten(self, size_t start, size_t length) noexcept

    cdef inline object label_of(self, Py_ssize_t target):
        if not self.given_labels >> target & 1:
            return None
        return self.other_labels[target - 1] if target else self.label

    cdef inline size_t add_text(self, const char* text, size_t length) except? 0:
        """Copies text in, and returns where it starts."""
        memcpy(self.reserve_text(length), text, length)
        self.text_used += length
        return self.text_used - length

    cdef inline Field* open_field(
        self, uint64_t key, size_t path_start, size_t path_length
    ) except NULL:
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
            has_many_values=False,
        )
        return self.fields + self.field_count

    cdef inline void close_field(self) noexcept:
        cdef Field* field = self.fields + self.field_count
        field.feature_count = self.feature_count - field.first_feature
        self.field_count += 1

    cdef inline char* reserve_text(self, size_t length) except NULL:
        """Room at the end of the text. Whoever writes there adds to `text_used`."""
        reserve(&self.text, &self.text_capacity, self.text_used + length + TEXT_PADDING, 1)
        return self.text + self.text_used

    cdef inline int reserve_features(self, size_t count) except -1:
        count += self.feature_count
        return reserve(&self.features, &self.feature_capacity, count, sizeof(Feature))

    cdef inline Feature feature(self, uint64_t field_key, size_t start, size_t length) noexcept:
        """The feature of a token that lies in the text."""
        if length > MAX_TOKEN_BYTES:
            length = self.shorten(start, length)
        return Feature(hash_padded_token(field_key, self.text + start, length), start, length)

    cdef inline void add_token(self, size_t start, size_t length) noexcept:
        """Adds a feature to the open field, in room that was reserved. `finish` keys it."""
        self.features[self.feature_count] = Feature(0, start, length)
        self.feature_count += 1


cdef int compare_keys(const void* left, const void* right) noexcept nogil
