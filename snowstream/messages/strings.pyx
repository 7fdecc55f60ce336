# cython: cdivision=True
"""A string's features: those of a timestamp, of a UUID, or of a text."""

from libc.string cimport strlen

from snowstream.messages.utf8 cimport hex_value, is_continuation, is_digit, is_space
from snowstream.messages.words cimport add_folded_whole, add_words

cdef enum:
    # A string this short may be a category, so it also counts as a whole.
    MAX_WHOLE_CHARACTERS = 32
    DATE_LENGTH = 10
    UUID_LENGTH = 36

cdef const char** WEEKDAYS = [
    "@Monday", "@Tuesday", "@Wednesday", "@Thursday", "@Friday", "@Saturday", "@Sunday"
]


cdef int add_string(Message message, Span text) except -1:
    text = trimmed(text)
    if text.length == 0 or text.length == UUID_LENGTH and _is_uuid(text):
        return 0
    if text.length >= DATE_LENGTH and text.start[4] == c'-' and _add_timestamp(message, text):
        return 0
    add_words(message, text)
    if _is_short(text):
        add_folded_whole(message, text)
    return 0


cdef Span trimmed(Span text) noexcept nogil:
    while text.length and is_space(text.start[0]):
        text = Span(text.start + 1, text.length - 1)
    while text.length and is_space(text.start[text.length - 1]):
        text.length -= 1
    return text


cdef inline bint _is_short(Span text) noexcept nogil:
    if text.length <= MAX_WHOLE_CHARACTERS or text.length > 4 * MAX_WHOLE_CHARACTERS:
        return text.length <= MAX_WHOLE_CHARACTERS
    cdef size_t i, characters = 0
    for i in range(text.length):
        characters += not is_continuation(text.start[i])
    return characters <= MAX_WHOLE_CHARACTERS


cdef bint _take(Span* rest, const char* pattern) noexcept nogil:
    """Moves past the pattern if it comes next. In it, 9 is a digit and x a hexadecimal one."""
    cdef size_t i, length = strlen(pattern)
    cdef char byte
    if length > rest.length:
        return False
    for i in range(length):
        byte = rest.start[i]
        if not (
            byte == pattern[i] != c'x'
            or pattern[i] == c'9' and is_digit(byte)
            or pattern[i] == c'x' and hex_value(byte) >= 0
        ):
            return False
    rest[0] = Span(rest.start + length, rest.length - length)
    return True


cdef bint _is_uuid(Span text) noexcept nogil:
    return _take(&text, "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx")


cdef int _add_timestamp(Message message, Span text) except -1:
    """Adds the weekday and any hour, and says whether this was a timestamp."""
    cdef Span rest = text
    cdef int minutes = 0
    if not _take(&rest, "9999-99-99") or rest.length and not _read_time(rest, &minutes):
        return False
    cdef int year = 100 * _two_digits(text.start) + _two_digits(text.start + 2)
    cdef int month = _two_digits(text.start + 5), day = _two_digits(text.start + 8)
    if not (1 <= month <= 12 and 1 <= day <= 31):
        return False
    cdef int hours = (minutes + 60 * 24 * (_weekday(year, month, day) + 7)) // 60
    cdef const char* weekday = WEEKDAYS[hours // 24 % 7]
    cdef char[4] hour = [c'@', c'0' + hours % 24 // 10, c'0' + hours % 24 % 10, c'h']
    message.reserve_features(2)
    message.add_token(message.add_text(weekday, strlen(weekday)), strlen(weekday))
    if rest.length:
        message.add_token(message.add_text(hour, sizeof(hour)), sizeof(hour))
    return True


cdef bint _read_time(Span rest, int* minutes) noexcept nogil:
    """The minutes from the date's midnight, in UTC where an offset is given."""
    cdef const char* clock = rest.start + 1
    if not (_take(&rest, "T99:99") or _take(&rest, " 99:99") or _take(&rest, "t99:99")):
        return False
    if _take(&rest, ":99") and (_take(&rest, ".9") or _take(&rest, ",9")):
        while _take(&rest, "9"):
            pass
    _take(&rest, " ")
    cdef const char* zone = rest.start
    cdef int offset = 0
    if _take(&rest, "+99") or _take(&rest, "-99"):
        offset = 60 * _two_digits(zone + 1)
        if _take(&rest, ":99") or _take(&rest, "99"):
            offset += _two_digits(rest.start - 2)
    else:
        _take(&rest, "Z") or _take(&rest, "z") or _take(&rest, "UTC")
    minutes[0] = 60 * _two_digits(clock) + _two_digits(clock + 3)
    minutes[0] += offset if offset and zone[0] == c'-' else -offset
    return rest.length == 0 and _two_digits(clock) < 24


cdef inline int _two_digits(const char* text) noexcept nogil:
    return 10 * (text[0] - c'0') + text[1] - c'0'


cdef int _weekday(int year, int month, int day) noexcept nogil:
    """0 for Monday. Years start in March here, so that a leap day comes last."""
    year += 400 - (month < 3)
    cdef int leap_days = year // 4 - year // 100 + year // 400
    return (year + leap_days + (153 * ((month + 9) % 12) + 2) // 5 + day + 1) % 7
