from libc.stdint cimport uint64_t


cdef inline uint64_t random_bits(uint64_t learned, uint64_t draw) noexcept nogil:
    """That draw of the lesson after `learned` others. So a random choice is a function of the
    stored state. The mixing is SplitMix64's."""
    cdef uint64_t bits = (learned + 1) * 0x9E3779B97F4A7C15ULL + draw * 0xD1B54A32D192ED03ULL
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBULL
    return bits ^ bits >> 31


cdef inline double chance(uint64_t learned, uint64_t draw) noexcept nogil:
    """The same as a number in [0, 1)."""
    return <double>(random_bits(learned, draw) >> 11) / <double>(1ULL << 53)
