from libc.stdint cimport uint32_t, uint64_t

from snowstream.learner.hashing cimport load_little_endian


cdef inline bint is_continuation(unsigned char byte) noexcept nogil:
    return byte & 0xC0 == 0x80


cdef inline size_t character_length(unsigned char first) noexcept nogil:
    return 1 + (first >= 0xC0) + (first >= 0xE0) + (first >= 0xF0)


cdef inline uint32_t decode_character(const char* text, size_t length) noexcept nogil:
    """The code point of a character of two to four bytes."""
    cdef uint32_t code = text[0] & (0x7F >> length)
    cdef size_t i
    for i in range(1, length):
        code = code << 6 | text[i] & 0x3F
    return code


cdef inline size_t encode_character(uint32_t code, char* out) noexcept nogil:
    cdef size_t i, length = 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)
    for i in range(length - 1, 0, -1):
        out[i] = <char>(0x80 | code & 0x3F)
        code >>= 6
    out[0] = <char>(code if length == 1 else 0xFF00 >> length | code)
    return length


cdef inline size_t valid_character_length(const char* text, size_t available) noexcept nogil:
    """The length of the character that starts with a byte beyond ASCII; 0 if it is not UTF-8."""
    cdef unsigned char first = text[0]
    cdef size_t i, length = character_length(first)
    if first < 0xC2 or first > 0xF4 or length > available:
        return 0
    for i in range(1, length):
        if not is_continuation(text[i]):
            return 0
    cdef uint32_t code = decode_character(text, length)
    if length == 3 and (code < 0x800 or 0xD800 <= code <= 0xDFFF):
        return 0
    if length == 4 and not 0x10000 <= code <= 0x10FFFF:
        return 0
    return length


cdef inline bint is_ascii(const char* text, size_t length) noexcept nogil:
    cdef uint64_t all_bits = 0
    cdef size_t at = 0
    if length < 8:
        for at in range(length):
            all_bits |= <unsigned char>text[at]
        return all_bits < 0x80
    while at + 8 < length:
        all_bits |= load_little_endian(text + at)
        at += 8
    return not (all_bits | load_little_endian(text + length - 8)) & 0x8080808080808080ULL


cdef inline bint is_utf8(const char* text, size_t length) noexcept nogil:
    cdef size_t step, at = 0
    while at < length:
        if at + 8 <= length and not load_little_endian(text + at) & 0x8080808080808080ULL:
            step = 8
        elif <unsigned char>text[at] < 0x80:
            step = 1
        else:
            step = valid_character_length(text + at, length - at)
            if step == 0:
                return False
        at += step
    return True


cdef inline bint is_digit(char byte) noexcept nogil:
    return c'0' <= byte <= c'9'


cdef inline bint is_space(char byte) noexcept nogil:
    return byte == c' ' or byte == c'\n' or byte == c'\t' or byte == c'\r'


cdef inline int hex_value(char byte) noexcept nogil:
    """-1 for anything but a hexadecimal digit."""
    if is_digit(byte):
        return byte - c'0'
    return (byte | 0x20) - c'a' + 10 if c'a' <= byte | 0x20 <= c'f' else -1


cdef inline void write_hex(uint64_t value, size_t digits, char* out) noexcept nogil:
    cdef const char* symbols = "0123456789abcdef"
    cdef size_t i
    for i in range(digits):
        out[i] = symbols[value >> 4 * (digits - 1 - i) & 0xF]


cdef inline size_t write_decimal(uint64_t magnitude, bint negative, char* out) noexcept nogil:
    cdef size_t at, length = 1 + negative
    cdef uint64_t rest = magnitude
    while rest >= 10:
        rest //= 10
        length += 1
    out[0] = c'-'
    for at in range(length, <size_t>negative, -1):
        out[at - 1] = <char>(c'0' + magnitude % 10)
        magnitude //= 10
    return length


cdef extern from *:
    int trailing_zeros "__builtin_ctzll"(uint64_t) noexcept nogil
    int leading_zeros "__builtin_clzll"(uint64_t) noexcept nogil
