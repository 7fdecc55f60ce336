from libc.stdint cimport uint8_t, uint16_t, uint32_t

from snowstream.messages.message cimport Message
from snowstream.messages.tape cimport Span
from snowstream.messages.utf8 cimport character_length, decode_character


cdef struct Character:
    char folded[6]
    uint8_t folded_length
    uint8_t kind  # A CharacterKind; 0 until it is first met.
    uint16_t plain  # What a disguise stands for; 0 for nothing.
    uint8_t is_disguise


# Pages that no text has touched take no memory.
cdef Character[0x110000] CHARACTERS

cdef int add_words(Message message, Span text) except -1
cdef int add_folded_whole(Message message, Span text) except -1
cdef int look_up(uint32_t code) except -1


cdef inline const Character* character_at(const char* at) except NULL:
    cdef uint32_t code = <uint8_t>at[0]
    if code >= 0x80:
        code = decode_character(at, character_length(at[0]))
    if not CHARACTERS[code].kind:
        look_up(code)
    return &CHARACTERS[code]


cdef inline char fold_byte(uint8_t byte) noexcept nogil:
    """A letter, digit or underscore of ASCII, in lower case. NUL for any other byte."""
    cdef uint8_t lower = byte | 0x20
    cdef uint8_t is_letter = -<uint8_t>(<uint8_t>(lower - c'a') < 26)
    cdef uint8_t is_kept = -<uint8_t>((<uint8_t>(byte - c'0') < 10) | (byte == c'_'))
    return lower & is_letter | byte & is_kept
