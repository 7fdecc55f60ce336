"""The checksum of a span's records.

It belongs to the entry's version, and must verify old entries for good. So it has a hash of its
own: that of features may change with any fold version.
"""

from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memcpy

from snowstream.brokers.records cimport (
    READ_KEY, READ_TIMESTAMP, READ_VALUE, field, prefetch_after,
)


cdef extern from *:
    """
    #include <stdint.h>

    static inline uint64_t folded_product(uint64_t a, uint64_t b) {
        unsigned __int128 product = (unsigned __int128)a * b;
        return (uint64_t)product ^ (uint64_t)(product >> 64);
    }

    #if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    #define little_endian __builtin_bswap64
    #else
    #define little_endian
    #endif
    """
    uint64_t folded_product(uint64_t a, uint64_t b) noexcept
    uint64_t little_endian(uint64_t word) noexcept


def checksum_of(list records):
    cdef uint64_t checksum = 0, own
    cdef Py_ssize_t index
    for index, record in enumerate(records):
        prefetch_after(records, index)
        own = <uint64_t><int64_t>field(record, READ_TIMESTAMP)
        own = hashed(hashed(own, field(record, READ_KEY)), field(record, READ_VALUE))
        checksum = folded_product(checksum ^ own, 0x9E3779B97F4A7C15ULL)
    return <uint32_t>checksum


cdef inline uint64_t hashed(uint64_t state, bytes content) noexcept:
    if content is None:
        return ~state
    cdef const char* text = content
    cdef size_t start = 0, length = len(content)
    while length - start > 16:
        state = absorbed(state, text + start, 16)
        start += 16
    state = absorbed(state, text + start, length - start)
    state = folded_product(state ^ 0xBB67AE8584CAA73BULL, length ^ 0x3C6EF372FE94F82BULL)
    return state + (state == 0)


cdef inline uint64_t absorbed(uint64_t state, const char* text, size_t length) noexcept:
    """Up to 16 bytes, padded with zeros."""
    cdef uint64_t[2] block = [0, 0]
    memcpy(block, text, length)
    return folded_product(
        little_endian(block[0]) ^ 0x6A09E667F3BCC908ULL, little_endian(block[1]) ^ state
    )
