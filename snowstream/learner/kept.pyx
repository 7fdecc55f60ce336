# cython: boundscheck=False, wraparound=False
"""An example as a record of bytes, for rehearsal: hashes, numbers and vectors, and no text.

A record is a Header, the fields, the features' keys, the strengths, the vectors, and then the
candidates as labels' indexes.
"""

from libc.math cimport NAN, fabs, isinf
from libc.stdint cimport uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from snowstream.learner.arithmetic cimport prefetch
from snowstream.learner.example cimport Feature, Field, Listed
from snowstream.learner.hashing cimport BIAS_KEY
from snowstream.learner.table cimport find_slot, home_slot, likely_row, row_at

from snowstream.learner.settings import MAX_IMPORTANCE

# Above any strength that a message can bring, yet its square fits a float.
cdef double MAX_STRENGTH = 1e15


cdef packed struct Header:
    double weight
    uint32_t field_count
    uint32_t feature_count
    uint32_t strength_count
    uint32_t vector_items
    uint64_t candidate_count


cdef packed struct KeptField:
    uint64_t key
    double number
    uint32_t feature_count
    uint32_t vector_length


# Where each part of a record starts.
cdef struct Parts:
    KeptField* fields
    uint64_t* keys
    double* strengths
    float* vectors
    uint16_t* candidates


cdef inline size_t record_size(Header* header) noexcept nogil:
    return (
        sizeof(Header)
        + header.field_count * sizeof(KeptField)
        + (<size_t>header.feature_count + header.strength_count) * 8
        + header.vector_items * sizeof(float)
        + header.candidate_count * sizeof(uint16_t)
    )


cdef inline Parts parts_of(Header* header) noexcept nogil:
    cdef Parts parts
    parts.fields = <KeptField*>(header + 1)
    parts.keys = <uint64_t*>(parts.fields + header.field_count)
    parts.strengths = <double*>(parts.keys + header.feature_count)
    parts.vectors = <float*>(parts.strengths + header.strength_count)
    parts.candidates = <uint16_t*>(parts.vectors + header.vector_items)
    return parts


cdef inline Header* header_of(bytes record) noexcept:
    return <Header*><char*>record


cdef inline Header header_for(Example example, double weight) noexcept nogil:
    cdef size_t f
    cdef Header header = Header(weight, example.field_count, 0, 0, 0, example.listed.count)
    for f in range(example.field_count):
        header.feature_count += example.fields[f].feature_count
        header.vector_items += example.fields[f].vector_length
    if example.field_count and example.fields[0].is_strengths:
        header.strength_count = example.fields[0].feature_count
    return header


cdef size_t packed_size(Example example) noexcept nogil:
    cdef Header header = header_for(example, 0)
    return record_size(&header)


cdef void pack(Example example, double weight, char* record) noexcept nogil:
    cdef size_t f, i
    cdef Field* field
    cdef const Feature* features
    cdef Header header = header_for(example, weight)
    (<Header*>record)[0] = header
    cdef Parts out = parts_of(<Header*>record)
    for f in range(example.field_count):
        field = example.fields + f
        out.fields[f] = KeptField(field.key, field.number, field.feature_count, field.vector_length)
        if field.number != field.number:
            out.fields[f].number = NAN  # The digest sees its bits.
        features = example.features + field.first_feature
        for i in range(field.feature_count):
            out.keys[i] = features[i].key
        out.keys += field.feature_count
        if field.vector_length:
            memcpy(out.vectors, example.vectors + field.vector_start, 4 * field.vector_length)
            out.vectors += field.vector_length
    for i in range(header.strength_count):
        out.strengths[i] = example.strengths[i]
    for i in range(header.candidate_count):
        out.candidates[i] = example.listed.labels[i]


cdef class KeptExample(Example):
    """A record as an example again. It is valid while the record lives."""

    def __init__(self):
        self._memory = Array()

    cdef int unpack(self, const char* record, Table links) except -1 nogil:
        """Leaves out the features that `links` has forgotten: a record lacks their names."""
        cdef size_t f, i, count = 0, vector_start = 0
        cdef Header* header = <Header*>record
        cdef Parts parts = parts_of(header)
        cdef KeptField* kept
        cdef Field* field
        self.fields = <Field*>self._memory.fit(
            header.field_count * sizeof(Field)
            + header.feature_count * sizeof(Feature)
            + header.strength_count * sizeof(double)
        )
        self.features = <Feature*>(self.fields + header.field_count)
        self.strengths = <double*>(self.features + header.feature_count)
        for i in range(header.feature_count):
            prefetch(links.slots + home_slot(parts.keys[i], links.slot_count))
        for i in range(header.feature_count):
            prefetch(row_at(links.words, likely_row(links, parts.keys[i])))
        for f in range(header.field_count):
            kept, field = parts.fields + f, self.fields + f
            field[0] = Field(
                kept.key, 0, 0, count, 0, vector_start, kept.vector_length, kept.number,
                f == 0 and header.strength_count > 0, False,
            )
            for i in range(kept.feature_count):
                if find_slot(links, parts.keys[i]).row:
                    self.features[count] = Feature(parts.keys[i], 0, 0)
                    if field.is_strengths:
                        self.strengths[count] = parts.strengths[i]
                    count += 1
            field.feature_count = count - field.first_feature
            parts.keys += kept.feature_count
            vector_start += kept.vector_length
        self.field_count, self.feature_count = header.field_count, count
        self.vectors, self.weight = parts.vectors, header.weight
        self.listed = Listed(parts.candidates, header.candidate_count, header.candidate_count > 0)
        return 0


cdef int check_record(bytes record, size_t label_count) except -1:
    """Raises ValueError unless a stored record is safe to unpack and learn."""
    cdef size_t i, feature_count = 0, vector_items = 0
    cdef Header* header = header_of(record)
    if (
        <size_t>len(record) < sizeof(Header)
        or header.candidate_count > label_count
        or <size_t>len(record) != record_size(header)
    ):
        raise ValueError("a kept example has the wrong length")
    cdef Parts parts = parts_of(header)
    cdef bint is_sound = 0 < header.weight <= MAX_IMPORTANCE
    for i in range(header.field_count):
        feature_count += parts.fields[i].feature_count
        vector_items += parts.fields[i].vector_length
        is_sound &= not isinf(parts.fields[i].number)
    is_sound &= feature_count == header.feature_count and vector_items == header.vector_items
    if header.strength_count:
        is_sound &= header.field_count and header.strength_count == parts.fields[0].feature_count
    for i in range(header.strength_count):
        is_sound &= fabs(parts.strengths[i]) <= MAX_STRENGTH
    for i in range(header.vector_items):
        is_sound &= fabs(parts.vectors[i]) <= 1
    for i in range(header.candidate_count):
        is_sound &= parts.candidates[i] < label_count
    field_keys = [parts.fields[i].key for i in range(header.field_count)]
    feature_keys = [parts.keys[i] for i in range(header.feature_count)]
    for keys in (field_keys, feature_keys):
        is_sound &= len({0, BIAS_KEY, *keys}) == len(keys) + 2
    if not is_sound:
        raise ValueError("a kept example is malformed")
    return 0


cdef bytes with_candidates_moved(bytes record, list places):
    """`places` has each label's new index, or -1 if it is dropped."""
    cdef size_t i, count = header_of(record).candidate_count
    if not count:
        return record
    cdef uint16_t* old = parts_of(header_of(record)).candidates
    moved = sorted({places[old[i]] for i in range(count)} - {-1})
    cdef Header header = header_of(record)[0]
    header.candidate_count = len(moved)
    return b"".join([
        (<char*>&header)[:sizeof(Header)],
        record[sizeof(Header) : len(record) - 2 * count],
        *[index.to_bytes(2, "little") for index in moved],
    ])
