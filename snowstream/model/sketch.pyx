"""Tells a later version of an example from another example that has the same id.

A sketch is a sample of an example's marks. A text has a mark for each word, a list for each item,
and a number or a vector just one. A time has none, since it changes with each version.
Nor has a second reading, or a text's pairs and parts of words, or one changed value would count
several times. A mark's low half is its field's.
"""

from libc.math cimport isnan
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from snowstream.learner.example cimport Field
from snowstream.learner.hashing cimport mix
from snowstream.messages.rich_text cimport is_rich_token

cdef enum:
    FIELD_MASK = 0xFFFF

# A text that keeps this share of its words was only edited.
cdef double KEPT_SHARE = 0.9


cdef inline uint32_t mark_of(const Field* field, uint64_t key) noexcept:
    return <uint32_t>(key >> 48 << 16 | field.key & FIELD_MASK)


cdef inline char kind_of(Message example, size_t feature) noexcept:
    """The first byte of its token: see messages/tokens.py."""
    return example.text[example.features[feature].token_start]


cdef inline bint is_rich(Message example, const Field* field, size_t feature) noexcept:
    return not field.is_strengths and is_rich_token(
        example.text + example.features[feature].token_start, example.features[feature].token_length
    )


cdef inline bint is_one_value(Message example, const Field* field) noexcept:
    return not field.feature_count or kind_of(example, field.first_feature) == c'#'


cdef uint32_t value_mark(Message example, const Field* field) noexcept:
    cdef uint64_t value = 0
    cdef size_t i
    if field.vector_length:
        memcpy(&value, example.vectors + field.vector_start, 4 * min(field.vector_length, 2u))
    elif not isnan(field.number):
        memcpy(&value, &field.number, 8)
    for i in range(field.feature_count):
        value += example.features[field.first_feature + i].key
    return mark_of(field, mix(value ^ field.key, 0x9E3779B97F4A7C15ULL))


cdef size_t draw_sketch(Message example, uint32_t* marks, size_t room) noexcept:
    """Writes the lowest marks, in order, and returns how many."""
    cdef size_t i, count = 0
    cdef Field* field
    for field in example.fields[:example.first_reading_count]:
        if is_one_value(example, field):
            count = insert(marks, count, room, value_mark(example, field))
            continue
        if kind_of(example, field.first_feature) == c'@':
            continue
        # A short text also counts whole, which any added word would change.
        has_words = kind_of(example, field.first_feature) != c'=' and not is_rich(
            example, field, field.first_feature
        )
        for i in range(field.first_feature, field.first_feature + field.feature_count):
            if not (has_words and kind_of(example, i) == c'=' or is_rich(example, field, i)):
                count = insert(marks, count, room, mark_of(field, example.features[i].key))
    return count


cdef inline size_t insert(uint32_t* marks, size_t count, size_t room, uint32_t mark) noexcept:
    if count == room and mark >= marks[count - 1]:
        return count
    count += count < room
    cdef size_t place = count - 1
    while place and marks[place - 1] > mark:
        marks[place] = marks[place - 1]
        place -= 1
    marks[place] = mark
    return count


cdef Likeness compare_sketch(const uint32_t* marks, size_t count, Message later) noexcept:
    """A field is kept or changed as a whole: two unrelated texts share their common words."""
    cdef Likeness likeness = Likeness(count, 0, 0, 0)
    cdef size_t i, asked, found
    cdef uint32_t bits
    cdef Field* field
    for field in later.fields[:later.first_reading_count]:
        asked = found = bits = 0
        for i in range(count):
            if (marks[i] ^ field.key) & FIELD_MASK == 0:
                asked += 1
                bits |= 1u << i
                found += has_mark(later, field, marks[i])
        if found >= KEPT_SHARE * asked:
            likeness.kept += asked
            likeness.kept_marks |= bits
        else:
            likeness.changed += asked
    return likeness


cdef bint has_mark(Message example, const Field* field, uint32_t mark) noexcept:
    cdef size_t i
    for i in range(field.first_feature, field.first_feature + field.feature_count):
        if mark_of(field, example.features[i].key) == mark:
            return True
    return is_one_value(example, field) and value_mark(example, field) == mark
