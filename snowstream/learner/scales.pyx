# cython: cdivision=True
"""Each numeric field's recent mean and standard deviation, in a table with a row for each."""

from libc.math cimport sqrt
from libc.stdint cimport uint32_t

from snowstream.learner.layout import MAX_FIELDS

# So that sums of squares stay finite.
cdef double MAX_NUMBER = 1e100
# A number further out than this many standard deviations counts as lying there.
cdef double MAX_DEVIATIONS = 4
# The scale is renewed after this many numbers. The span doubles from the first to the last.
cdef double FIRST_SPAN = 8
cdef double LAST_SPAN = 1024


cdef Table new_scales():
    cdef Table scales = Table([None] * <int>(sizeof(Scale) // 4), MAX_FIELDS)
    scales.label_count = 1
    return scales


cdef float standardise(Table scales, uint64_t key, double number) noexcept nogil:
    cdef Scale* scale = find_scale(scales, key)
    if not scale:
        return 0
    number = clamp(number, 0, MAX_NUMBER)
    return clamp((number - scale.old.mean) / scale.deviation, 0, MAX_DEVIATIONS)


cdef int update_scale(Table scales, uint64_t key, double number) except -1 nogil:
    cdef uint32_t address = find_slot(scales, key).row
    if not address:
        address = scales.add_row(key, 1, 0)
        scales.add_cell(&address, 0)
    row_at(scales.words, address).last_learned = scales.learned
    cdef Scale* scale = <Scale*>row_cells(row_at(scales.words, address))
    number = clamp(number, 0, MAX_NUMBER)
    if scale.deviation > 0:
        number = clamp(number, scale.old.mean, MAX_DEVIATIONS * scale.deviation)
    scale.old, scale.young = including(scale.old, number), including(scale.young, number)
    cdef double span = max(scale.span, FIRST_SPAN)
    if scale.young.count >= span:
        scale.old, scale.young = scale.young, Moments(0, 0, 0)
        scale.span = min(2 * span, LAST_SPAN)
    scale.deviation = sqrt(scale.old.squares / scale.old.count)
    return 0


cdef inline Moments including(Moments moments, double number) noexcept nogil:
    """Welford's update."""
    cdef double distance = number - moments.mean
    moments.count += 1
    moments.mean += distance / moments.count
    moments.squares += distance * (number - moments.mean)
    return moments
