from libc.stdint cimport uint64_t

from snowstream.learner.table cimport Table, find_slot, row_at, row_cells


cdef packed struct Moments:
    double count
    double mean
    double squares  # Of the distances from the mean.


# A field's one cell in a table of scales. The old moments give the scale. The young ones replace
# them on reaching `span` numbers, so an outlier is soon forgotten and a drift is followed.
cdef packed struct Scale:
    Moments old
    Moments young
    double span
    double deviation


cdef Table new_scales()
cdef float standardise(Table scales, uint64_t key, double number) noexcept nogil
cdef int update_scale(Table scales, uint64_t key, double number) except -1 nogil


cdef inline Scale* find_scale(Table scales, uint64_t key) noexcept nogil:
    """NULL until the field has had two different numbers."""
    cdef size_t address = find_slot(scales, key).row
    cdef Scale* scale = <Scale*>row_cells(row_at(scales.words, address))
    return scale if address and scale.deviation > 0 else NULL


cdef inline double clamp(double number, double centre, double reach) noexcept nogil:
    """Even NaN ends up inside."""
    number = number if number > centre - reach else centre - reach
    return number if number < centre + reach else centre + reach
