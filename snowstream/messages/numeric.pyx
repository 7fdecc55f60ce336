# cython: cdivision=True
"""A number's bins, and a vector's direction."""

from libc.math cimport fabs, isfinite, sqrt
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from snowstream.messages.buffers cimport reserve
from snowstream.messages.decimals cimport parse_number
from snowstream.messages.limits cimport MAX_VECTOR_LENGTH
from snowstream.messages.rules cimport AS_VECTOR
from snowstream.messages.strings cimport trimmed
from snowstream.messages.tape cimport Node, is_number
from snowstream.messages.utf8 cimport is_digit, write_hex

cdef enum:
    BIN_COUNT = 4
    BIN_TOKEN_BYTES = 7  # "#4028/1"; see tokens.py.
    # The 38 digits of a database's widest decimal, with its sign, point and exponent.
    MAX_WRITTEN_BYTES = 48

# Vectors under one path are summed in fixed point, which no order of them can change.
cdef double FIXED_POINT_ONE = 2.0**40


cdef inline uint64_t _rounded_bits(double number) noexcept nogil:
    """Rounds to a 32-bit float's 24 bits, so that a producer's choice of float changes nothing."""
    cdef uint64_t bits
    memcpy(&bits, &number, 8)
    bits = (bits + 0xFFFFFFFULL + (bits >> 29 & 1)) >> 29 << 29
    return bits if bits >> 52 & 0x7FF else 0  # -0 and subnormal numbers are 0.


cdef inline double _from_bits(uint64_t bits) noexcept nogil:
    cdef double number
    memcpy(&number, &bits, 8)
    return number


cdef int add_bins(Message message, double number) except -1:
    cdef uint64_t bits = _rounded_bits(number)
    cdef char* token = message.reserve_text(BIN_COUNT * BIN_TOKEN_BYTES)
    cdef int mantissa_bits, _
    for mantissa_bits in range(BIN_COUNT):
        token[0] = c'#'
        write_hex(bits >> 48 & 0xFFFF0 >> mantissa_bits, 4, token + 1)
        token[5] = c'/'
        token[6] = c'0' + mantissa_bits
        token += BIN_TOKEN_BYTES
    message.reserve_features(BIN_COUNT)
    for _ in range(BIN_COUNT):
        message.add_token(message.text_used, BIN_TOKEN_BYTES)
        message.text_used += BIN_TOKEN_BYTES
    if isfinite(_from_bits(bits)):
        message.fields[message.field_count].number = _from_bits(bits)
    return 0


cdef double parse_written_number(Span text) except? -1:
    cdef char[MAX_WRITTEN_BYTES + 2] written
    cdef Node number
    text = trimmed(text)
    if not 0 < text.length <= MAX_WRITTEN_BYTES:
        return NAN
    cdef char* start = written + 1
    cdef char* end = start + text.length
    memcpy(start, text.start, text.length)
    end[0] = 0
    start += text.start[0] == c'+' or text.start[0] == c'-'
    if start[0] == c'.':  # JSON's grammar wants the 0 that some databases leave out.
        start -= 1
        start[0] = c'0'
    if not is_digit(start[0]) or parse_number(start, &number) != end:
        return NAN
    if not isfinite(number.number):  # A hexadecimal id, such as 12e34567.
        return NAN
    return -number.number if text.start[0] == c'-' else number.number


cdef int add_vector(Message message, const Leaf* leaves, size_t count) except -1:
    """Gives the open field the mean direction of the vectors among its values."""
    cdef int64_t[MAX_VECTOR_LENGTH] total
    cdef size_t i, length = 0
    for i in range(count):
        if leaves[i].reading == AS_VECTOR:
            while length < leaves[i].value.length:
                total[length] = 0
                length += 1
            _add_direction(leaves[i].value, total)
    cdef double squares = 0
    for i in range(length):
        squares += <double>total[i] * <double>total[i]
    if squares == 0:
        return 0
    cdef double scale = 1 / sqrt(squares)
    cdef size_t start = message.vectors_used
    reserve(&message.vectors, &message.vector_capacity, start + length, sizeof(float))
    for i in range(length):
        message.vectors[start + i] = <float>(total[i] * scale)
    message.vectors_used += length
    message.fields[message.field_count].vector_length = length
    return 0


cdef void _add_direction(const Node* vector, int64_t* total) noexcept nogil:
    cdef const Node* items = vector + 1
    cdef double largest = 0, squares = 0, item
    cdef size_t i
    for i in range(vector.length):
        largest = max(largest, fabs(_finite_or_zero(items + i)))
    if largest == 0:
        return
    # Dividing by the largest first keeps the squares in range.
    for i in range(vector.length):
        item = _finite_or_zero(items + i) / largest
        squares += item * item
    cdef double scale = FIXED_POINT_ONE / sqrt(squares)
    for i in range(vector.length):
        total[i] += <int64_t>(_finite_or_zero(items + i) / largest * scale)


cdef inline double _finite_or_zero(const Node* item) noexcept nogil:
    if not (is_number(item) and isfinite(item.number)):
        return 0
    cdef double number = _from_bits(_rounded_bits(item.number))
    return number if isfinite(number) else 0
