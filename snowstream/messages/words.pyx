"""A text's case-folded words.

One pass copies the text, folded and with a NUL for each separator. A second finds the words' edges
64 bytes at a time. Neither branches on each byte, and a token is a slice of the copy.
"""

from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from snowstream.learner.hashing cimport load_little_endian
from snowstream.messages.utf8 cimport character_length, trailing_zeros

from snowstream.messages.characters import CharacterKind, character_kind, folded, plain_character

cdef enum:
    # The most that one byte turns into: "ΐ" folds from two bytes to six.
    FOLDED_PER_BYTE = 3
    BLOCK = 64

cdef uint8_t LETTER = CharacterKind.LETTER
cdef uint8_t UNSPACED_LETTER = CharacterKind.UNSPACED_LETTER


cdef int add_words(Message message, Span text) except -1:
    cdef char* out = message.reserve_text(FOLDED_PER_BYTE * text.length)
    cdef size_t length = text.length
    if not _fold_ascii(text, out):
        length = _fold_unicode(text, out)
    memset(out + length, 0, BLOCK)
    message.reserve_features(length // 2 + 1)
    _add_runs(message, message.text_used, length)
    message.text_used += length
    return 0


cdef int add_folded_whole(Message message, Span text) except -1:
    cdef char* start = message.reserve_text(1 + FOLDED_PER_BYTE * text.length)
    cdef char* out = start + 1
    cdef size_t at = 0
    cdef unsigned char byte
    start[0] = c'='
    while at < text.length:
        byte = text.start[at]
        if byte < 0x80:
            out[0] = byte | (c'A' <= byte <= c'Z') << 5
            out += 1
            at += 1
        else:
            out = _put(character_at(text.start + at), out)
            at += character_length(byte)
    message.reserve_features(1)
    message.add_token(message.text_used, out - start)
    message.text_used += out - start
    return 0


cdef inline bint _fold_ascii(Span text, char* out) noexcept nogil:
    """Says whether the text was all ASCII. The compiler vectorises this loop."""
    cdef uint8_t all_bits = 0
    cdef size_t i
    for i in range(text.length):
        all_bits |= <uint8_t>text.start[i]
        out[i] = fold_byte(text.start[i])
    return all_bits < 0x80


cdef size_t _fold_unicode(Span text, char* start) except? 0:
    cdef const char* at = text.start
    cdef const char* end = at + text.length
    cdef char* out = start
    cdef const Character* character
    while at < end:
        if <uint8_t>at[0] < 0x80:
            out[0] = fold_byte(at[0])
            out += 1
            at += 1
            continue
        character = character_at(at)
        if character.kind == UNSPACED_LETTER:
            out = _put_pairs(&at, end, out)
        else:
            out = _put(character, out) if character.kind == LETTER else _put_separator(out)
            at += character_length(at[0])
    return out - start


cdef char* _put_pairs(const char** at, const char* end, char* out) except NULL:
    """Each two neighbours in a run of a script without spaces; a lone character as it is."""
    cdef const Character* previous = character_at(at[0])
    cdef const Character* character
    cdef bint is_alone = True
    at[0] += character_length(at[0][0])
    while at[0] < end and <uint8_t>at[0][0] >= 0x80:
        character = character_at(at[0])
        if character.kind != UNSPACED_LETTER:
            break
        out = _put(character, _put(previous, _put_separator(out)))
        previous, is_alone = character, False
        at[0] += character_length(at[0][0])
    if is_alone:
        out = _put(previous, _put_separator(out))
    return _put_separator(out)


cdef inline char* _put(const Character* character, char* out) noexcept nogil:
    memcpy(out, character.folded, sizeof(character.folded))
    return out + character.folded_length


cdef inline char* _put_separator(char* out) noexcept nogil:
    out[0] = 0
    return out + 1


cdef int look_up(uint32_t code) except -1:
    cdef bytes text = folded(code).encode()
    memcpy(CHARACTERS[code].folded, <char*>text, len(text))
    CHARACTERS[code].folded_length = len(text)
    plain = plain_character(code)
    CHARACTERS[code].is_disguise = plain != chr(code)
    CHARACTERS[code].plain = ord(plain) if plain and plain != chr(code) else 0
    CHARACTERS[code].kind = character_kind(code)
    return 0


cdef inline void _add_runs(Message message, size_t start, size_t length) noexcept:
    """Adds each run of bytes other than NUL. A block of NULs follows the text."""
    cdef uint64_t letters, after_letter, starts, ends
    cdef size_t word_start = 0, block = start
    cdef uint64_t inside = 0
    while block <= start + length:
        letters = _letter_bits(message.text + block)
        after_letter = letters << 1 | inside
        starts, ends = letters & ~after_letter, after_letter & ~letters
        if inside and ends:
            message.add_token(word_start, block + trailing_zeros(ends) - word_start)
            ends &= ends - 1
        while ends:
            word_start = block + trailing_zeros(starts)
            message.add_token(word_start, block + trailing_zeros(ends) - word_start)
            starts &= starts - 1
            ends &= ends - 1
        if starts:
            word_start = block + trailing_zeros(starts)
        inside = letters >> 63
        block += BLOCK


cdef inline uint64_t _letter_bits(const char* block) noexcept nogil:
    """One bit for each of 64 bytes: whether it is not NUL."""
    cdef uint64_t word, bits = 0, low = 0x7F7F7F7F7F7F7F7FULL
    cdef int i
    for i in range(0, BLOCK, 8):
        word = load_little_endian(block + i)
        word = ((word & low) + low | word) & ~low
        bits |= word * 0x0002040810204081ULL >> 56 << i
    return bits
