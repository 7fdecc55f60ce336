from libc.stdint cimport uint16_t, uint32_t, uint64_t


cdef struct Feature:
    uint64_t key  # A hash of the field's path and the token; never 0.
    uint32_t token_start  # In Example.text.
    uint32_t token_length


cdef struct Field:
    uint64_t key  # A hash of the path; never 0.
    uint32_t path_start  # In Example.text.
    uint32_t path_length
    uint32_t first_feature
    uint32_t feature_count
    uint32_t vector_start  # In Example.vectors.
    uint32_t vector_length  # 0 unless the field is a vector.
    double number  # NaN unless the field holds one finite number.
    bint is_strengths
    bint has_many_values  # As in a list of maps. Its features are then in order of their keys.


# The known labels among an example's candidates, by their indexes.
cdef struct Listed:
    const uint16_t* labels
    uint32_t count
    bint is_given  # If not, every label competes.


cdef class Example:
    # No two fields share a key, nor any two features, and none has the bias's key. The order of
    # the message's keys affects the order of neither.
    cdef Field* fields
    cdef uint32_t field_count
    cdef Feature* features
    cdef uint32_t feature_count
    cdef double* strengths  # One for each feature of the strengths field; all others have 1.
    cdef float* vectors  # Each of unit length.
    cdef char* text  # UTF-8. NULL only in an example that is rehearsed.
    cdef readonly list candidates  # Distinct labels, or None.
    cdef Listed listed  # Those of the network that called `Labels.list_candidates` last.
    cdef readonly uint64_t revision  # Changes whenever the example is filled anew.
