# cython: cdivision=True
"""The features of a string, which may be a timestamp, a UUID or a text, and of an epoch time."""

from libc.math cimport fabs, floor
from libc.stdint cimport int64_t
from libc.string cimport memchr, memcpy, strlen

from snowstream.messages.pieces cimport undisguised
from snowstream.messages.rich_text cimport add_rich_features
from snowstream.messages.utf8 cimport hex_value, is_continuation, is_digit, is_space
from snowstream.messages.words cimport add_folded_whole, add_words

from snowstream.messages.markup import visible_text

cdef enum:
    # A string this short may be a category, so it also counts as a whole.
    MAX_WHOLE_CHARACTERS = 32
    DATE_LENGTH = 10
    UUID_LENGTH = 36
    HOURS_OF_WEEK = 7 * 24
    EPOCH_HOUR_OF_WEEK = 3 * 24  # 1970 began on a Thursday.

# A number may be an epoch time if it lies between the years 2000 and 2100.
cdef double FIRST_RECENT_SECOND = 946_684_800
cdef double LAST_RECENT_SECOND = 4_102_444_800
# Its size tells an epoch time's unit: below the first it counts days, and below the second seconds.
cdef double MAX_EPOCH_DAYS = 1e5
cdef double MAX_EPOCH_SECONDS = 1e11

cdef const char** WEEKDAYS = [
    "@Monday", "@Tuesday", "@Wednesday", "@Thursday", "@Friday", "@Saturday", "@Sunday"
]


cdef int add_string(Message message, Span text, TextStyle style) except -1:
    text = trimmed(text)
    if text.length == 0 or text.length == UUID_LENGTH and _is_uuid(text):
        return 0
    if text.length >= DATE_LENGTH and text.start[4] == c'-' and add_iso_time(message, text):
        return 0
    add_text(message, text, style, is_declared=False)
    if _is_short(text):
        add_folded_whole(message, text)
    return 0


cdef int add_text(Message message, Span text, TextStyle style, bint is_declared) except -1:
    add_words(message, text)
    return add_rich_features(message, text, style.rich_pieces, is_declared)


cdef int add_whole(Message message, Span text) except -1:
    cdef char* out = message.reserve_text(1 + text.length)
    out[0] = c'='
    memcpy(out + 1, text.start, text.length)
    message.reserve_features(1)
    message.add_token(message.text_used, 1 + text.length)
    message.text_used += 1 + text.length
    return 0


cdef bytes as_displayed(Span text, TextStyle style):
    """What a person would see of the text, or None where that is the text itself."""
    cdef bytes visible = _without_markup(text) if style.strips_markup else None
    if visible is not None:
        text = Span(visible, len(visible))
    cdef bytes plain = undisguised(text) if style.is_rich else None
    return visible if plain is None else plain


cdef bytes _without_markup(Span text):
    """The visible text, or None where there is plainly no HTML: neither an end tag nor a break."""
    cdef const char* at = text.start
    cdef const char* end = at + text.length
    while True:
        at = <const char*>memchr(at, c'<', end - at)
        if at == NULL or end - at < 4:
            return None
        if at[1] == c'/' or at[1] | 0x20 == c'b' and at[2] | 0x20 == c'r':
            return visible_text(text.start[:text.length].decode()).encode()
        at += 1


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


cdef bint add_iso_time(Message message, Span text) except -1:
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
    _add_hour_of_week(message, hours, rest.length > 0)
    return True


cdef bint add_epoch_time(Message message, double number) except -1:
    """Adds the weekday and any hour in UTC, and says whether this could be a time."""
    cdef bint has_hour = fabs(number) >= MAX_EPOCH_DAYS
    cdef double seconds = _epoch_seconds(number) if has_hour else number * 86400
    if not fabs(seconds) < MAX_EPOCH_SECONDS:
        return False
    cdef int hours = <int64_t>floor(seconds / 3600) % <int>HOURS_OF_WEEK
    _add_hour_of_week(message, hours + HOURS_OF_WEEK + EPOCH_HOUR_OF_WEEK, has_hour)
    return True


cdef bint is_recent_epoch_time(double number) noexcept nogil:
    return FIRST_RECENT_SECOND <= _epoch_seconds(number) < LAST_RECENT_SECOND


cdef inline double _epoch_seconds(double number) noexcept nogil:
    """From seconds, milliseconds, microseconds or nanoseconds."""
    cdef double unit = 1
    while fabs(number) >= unit * MAX_EPOCH_SECONDS and unit < 1e9:
        unit *= 1000
    return number / unit


cdef int _add_hour_of_week(Message message, int hours, bint has_hour) except -1:
    """The hours count from the start of some Monday."""
    cdef const char* weekday = WEEKDAYS[hours // 24 % 7]
    cdef char[4] hour = [c'@', c'0' + hours % 24 // 10, c'0' + hours % 24 % 10, c'h']
    message.reserve_features(2)
    message.add_token(message.add_text(weekday, strlen(weekday)), strlen(weekday))
    if has_hour:
        message.add_token(message.add_text(hour, sizeof(hour)), sizeof(hour))
    return 0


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
