# cython: cdivision=True
"""JSON's numbers, correctly rounded."""

from cpython.conversion cimport PyOS_string_to_double
from libc.math cimport ldexp
from libc.stdint cimport int64_t, uint64_t

from snowstream.messages.tape cimport INTEGER, REAL
from snowstream.messages.utf8 cimport is_digit, leading_zeros

cdef extern from *:
    ctypedef unsigned long long uint128 "unsigned __int128"

cdef enum:
    MAX_EXACT_DIGITS = 19  # They fit 64 bits.
    MAX_EXACT_TEN = 22  # The largest power of ten that a double holds exactly.
    MAX_FIVE = 27  # The largest power of five that fits 64 bits.
    HUGE_EXPONENT = 100_000_000  # Beyond what the digits of any message could offset.

cdef double[MAX_EXACT_TEN + 1] TENS = [float(10**power) for power in range(MAX_EXACT_TEN + 1)]
cdef uint64_t[MAX_FIVE + 1] FIVES = [5**power for power in range(MAX_FIVE + 1)]


cdef struct Digits:
    uint64_t value
    int64_t significant


cdef const char* parse_number(const char* text, Node* node) except? NULL:
    """Fills `node` and returns the number's end, or NULL if there is none. `text` ends in a NUL."""
    cdef bint negative = text[0] == c'-'
    cdef const char* first = text + negative
    cdef Digits digits = Digits(0, 0)
    cdef const char* at = _take_digits(first, &digits)
    if at == first or first[0] == c'0' and at > first + 1:
        return NULL
    cdef const char* point = at
    cdef int64_t exponent = 0
    if at[0] == c'.':
        at = _take_digits(point + 1, &digits)
        exponent = point + 1 - at
        if exponent == 0:
            return NULL
    if at[0] | 0x20 == c'e':
        at = _take_exponent(at + 1, &exponent)
        if at == NULL:
            return NULL
    cdef double magnitude = _to_double(digits, exponent, first)
    node.number = -magnitude if negative else magnitude
    node.kind = INTEGER if at == point else REAL
    node.text = text if digits.significant else first  # -0 is 0.
    node.length = at - node.text
    return at


cdef inline const char* _take_digits(const char* at, Digits* digits) noexcept nogil:
    while is_digit(at[0]):
        digits.value = digits.value * 10 + (at[0] - c'0')
        digits.significant += (digits.significant | digits.value) != 0
        at += 1
    return at


cdef const char* _take_exponent(const char* at, int64_t* exponent) noexcept nogil:
    cdef bint negative = at[0] == c'-'
    cdef int64_t written = 0
    at += negative or at[0] == c'+'
    if not is_digit(at[0]):
        return NULL
    while is_digit(at[0]):
        written = min(written * 10 + (at[0] - c'0'), HUGE_EXPONENT)
        at += 1
    exponent[0] += -written if negative else written
    return at


cdef inline double _to_double(Digits digits, int64_t exponent, const char* text) except? -1:
    cdef char* end
    if digits.significant <= MAX_EXACT_DIGITS:
        # One operation on two exact values rounds correctly.
        if digits.value < 1ULL << 53 and -MAX_EXACT_TEN <= exponent <= MAX_EXACT_TEN:
            if exponent < 0:
                return <double><int64_t>digits.value / TENS[-exponent]
            return <double><int64_t>digits.value * TENS[exponent]
        if digits.value and -MAX_FIVE <= exponent <= 0:
            return _divide_by_ten(digits.value, -exponent)
    return PyOS_string_to_double(text, &end, NULL)


cdef double _divide_by_ten(uint64_t value, int power) noexcept nogil:
    """For the 17 digits in which embeddings come. The remainder breaks the quotient's ties."""
    cdef int value_shift = leading_zeros(value), divisor_shift = leading_zeros(FIVES[power])
    cdef uint128 dividend = <uint128>(value << value_shift) << 62
    cdef uint64_t divisor = FIVES[power] << divisor_shift
    cdef int64_t quotient = <int64_t>(dividend // divisor)
    quotient |= <uint128>quotient * divisor != dividend
    return ldexp(<double>quotient, divisor_shift - value_shift - 62 - power)
