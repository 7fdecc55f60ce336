# cython: cdivision=True
"""An example's standardised numbers and the items of its vectors, as weighted features."""

from libc.math cimport isnan, sqrt
from libc.stdint cimport uint64_t

from snowstream.learner.activity cimport link_to_truth, set_key
from snowstream.learner.breakdown cimport path_of
from snowstream.learner.example cimport Field
from snowstream.learner.hashing cimport hash_token
from snowstream.learner.scales cimport new_scales, standardise, update_scale
from snowstream.learner.table cimport find_slot

from snowstream.learner.layout import MAX_FIELDS

# The usual length of all the numbers together. The features have 1, and so has each vector.
cdef double NUMBERS_LENGTH = 0.5


cdef class Quantities(Activity):
    """A link table with one label, in which a numeric field or a vector's item is a feature."""

    def __init__(self, layout, labels, max_links):
        super().__init__(layout, labels, min(max_links, MAX_FIELDS))
        self.scales, self.table.label_count = new_scales(), 1

    cdef int look_up(self, Example example) except -1:
        cdef size_t f, i, count = 0, number_count = 0, item_count = 0
        cdef uint64_t item
        cdef Field* field
        for f in range(example.field_count):
            number_count += not isnan(example.fields[f].number)
            item_count += example.fields[f].vector_length
        self.make_room(number_count + item_count + 1)
        cdef float factor = NUMBERS_LENGTH / sqrt(max(<double>number_count, 1.0))
        for f in range(example.field_count):
            field = example.fields + f
            if not isnan(field.number):
                set_key(self, count, field.key)
                self.strengths[count] = factor * standardise(self.scales, field.key, field.number)
                count += 1
            for i in range(field.vector_length):
                item = <uint64_t>field.vector_length << 32 | i  # Another length is another vector.
                set_key(self, count, hash_token(field.key, <char*>&item, sizeof(item)))
                self.strengths[count] = example.vectors[field.vector_start + i]
                count += 1
        self.count = self.weighted = count
        self.square_total = 0
        for i in range(count):
            self.square_total += self.strengths[i] * self.strengths[i]
        self.find_rows(0, count)
        return self.add_up()

    cdef int link(self) except -1:
        cdef size_t i
        self.set_truth(0)
        for i in range(self.count):
            if not self.rows[i]:  # An item's key may collide with one that was just added.
                self.rows[i] = find_slot(self.table, self.keys[i]).row
            if not self.rows[i]:
                self.rows[i] = self.table.add_row(self.keys[i], 1, 0)
            link_to_truth(self, i)
        return 0

    cdef int update_scales(self, Example example) except -1:
        cdef size_t f
        for f in range(example.field_count):
            if not isnan(example.fields[f].number):
                update_scale(self.scales, example.fields[f].key, example.fields[f].number)
        return 0

    cdef list names(self, Example example):
        """The path, token and status of each active feature."""
        cdef size_t f
        names = []
        for f in range(example.field_count):
            path = path_of(example, f)
            if not isnan(example.fields[f].number):
                names.append((path, "", "number"))
            names += [(path, "", "vector")] * example.fields[f].vector_length
        return names
