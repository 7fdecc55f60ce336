from libc.stdint cimport uint32_t, uint64_t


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


cdef class Example:
    # Fields are distinct, and in an order that no order of keys affects. Features are distinct.
    cdef Field* fields
    cdef uint32_t field_count
    cdef Feature* features
    cdef uint32_t feature_count
    cdef double* strengths  # One for each feature of the strengths field; all others have 1.
    cdef float* vectors  # Each of unit length.
    cdef char* text  # UTF-8.
    cdef readonly list candidates  # Distinct labels, or None.
    cdef readonly uint64_t revision  # Changes whenever the example is filled anew.
