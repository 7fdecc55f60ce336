cimport cython
from libc.stdint cimport uint16_t, uint32_t

cdef enum:
    # Logarithms are looked up by the exponent and the leading mantissa bits of count + 1 as a
    # float. That is exact below 1024, and rounds larger counts down by at most 0.2%.
    MANTISSA_BITS = 9
    FIRST_BIN = 127 << MANTISSA_BITS
    BINS = 33 << MANTISSA_BITS
    # These find the same value in one step.
    SMALL_COUNTS = 1 << 16


cdef union Word:
    float number
    uint32_t bits


@cython.final
cdef class Logarithms:
    cdef float by_bin[BINS]
    cdef float by_count[SMALL_COUNTS]


cdef inline float logarithm(Logarithms table, uint32_t count, bint is_small) noexcept nogil:
    return table.by_count[<uint16_t>count] if is_small else table.by_bin[bin_of(count)]


cdef inline size_t bin_of(uint32_t count) noexcept nogil:
    cdef Word word
    word.number = <long long>count + 1
    return <size_t>(word.bits >> (23 - MANTISSA_BITS)) - FIRST_BIN
