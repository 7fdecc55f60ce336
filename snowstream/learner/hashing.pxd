# The 64-bit keys of fields and features. They are stored in snapshots, so they never change
# within a version of the fold, and are the same on every CPU. No key is 0.

from libc.stdint cimport uint64_t


cdef extern from *:
    """
    #include <stdint.h>
    #include <string.h>

    static inline uint64_t snowstream_mix(uint64_t a, uint64_t b) {
        unsigned __int128 product = (unsigned __int128)a * b;
        return (uint64_t)product ^ (uint64_t)(product >> 64);
    }

    static inline uint64_t snowstream_load(const char* bytes) {
        uint64_t word;
        memcpy(&word, bytes, 8);
    #if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
        word = __builtin_bswap64(word);
    #endif
        return word;
    }

    static const char snowstream_masks[32] = {
        -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1,
    };
    """
    # The two halves of the 128-bit product, xored.
    uint64_t mix "snowstream_mix"(uint64_t a, uint64_t b) noexcept nogil
    uint64_t load_little_endian "snowstream_load"(const char* bytes) noexcept nogil
    const char* BYTE_MASKS "snowstream_masks"  # A block of set bytes, and then one of zeros.


cdef extern from *:
    # The key of the bias. Its low half is 0, so that of all features of one age it is kept longest.
    const uint64_t BIAS_KEY "0xB1A5B1A500000000ULL"


cdef enum:
    HASH_BLOCK = 16

# Drawn anew in each process. It picks a key's slot in a hash table, and affects no result.
# Were it known, a producer could make its keys crowd one slot.
cdef uint64_t SLOT_MULTIPLIER


# The constants are the fractional bits of the square roots of 2, 3, 5, 7 and 11.
cdef inline uint64_t _absorb(uint64_t state, uint64_t low, uint64_t high) noexcept nogil:
    return mix(low ^ 0x6A09E667F3BCC908ULL, high ^ state)


cdef inline uint64_t _absorb_blocks(uint64_t state, const char** text, size_t* rest) noexcept nogil:
    """Moves past all but the last block."""
    while rest[0] > HASH_BLOCK:
        state = _absorb(state, load_little_endian(text[0]), load_little_endian(text[0] + 8))
        text[0] += HASH_BLOCK
        rest[0] -= HASH_BLOCK
    return state


cdef inline uint64_t _finish(uint64_t state, size_t length) noexcept nogil:
    state = mix(state ^ 0xBB67AE8584CAA73BULL, length ^ 0x3C6EF372FE94F82BULL)
    return state + (state == 0)


cdef inline uint64_t hash_token(
    uint64_t field_key, const char* token, size_t length
) noexcept nogil:
    """The key of a feature."""
    cdef size_t rest = length
    cdef uint64_t state = _absorb_blocks(field_key, &token, &rest)
    if rest <= 8:
        return _finish(_absorb(state, _load_few(token, rest), 0), length)
    cdef uint64_t high = load_little_endian(token + rest - 8) >> 8 * (HASH_BLOCK - rest)
    return _finish(_absorb(state, load_little_endian(token), high), length)


cdef inline uint64_t _load_few(const char* text, size_t count) noexcept nogil:
    cdef uint64_t word = 0
    cdef size_t i
    for i in range(count):
        word |= <uint64_t><unsigned char>text[i] << 8 * i
    return word


cdef inline uint64_t hash_padded_token(
    uint64_t field_key, const char* token, size_t length
) noexcept nogil:
    """The same key with fewer branches, where HASH_BLOCK bytes past the token can be read."""
    cdef size_t rest = length
    cdef uint64_t state = _absorb_blocks(field_key, &token, &rest)
    cdef const char* mask = BYTE_MASKS + HASH_BLOCK - rest
    cdef uint64_t low = load_little_endian(token) & load_little_endian(mask)
    cdef uint64_t high = load_little_endian(token + 8) & load_little_endian(mask + 8)
    return _finish(_absorb(state, low, high), length)


cdef inline uint64_t hash_path(const char* path, size_t length) noexcept nogil:
    """The key of a field."""
    return hash_token(0xA54FF53A5F1D36F1ULL, path, length)


cdef inline uint64_t hash_strengths() noexcept nogil:
    """The key of the strengths field, wherever a message holds it. Its tokens are bare names."""
    return 0x510E527FADE682D1ULL
