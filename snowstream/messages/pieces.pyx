"""A text as a sequence of pieces: words, single signs, and single characters of unspaced scripts."""

from libc.string cimport memcmp, memcpy

from snowstream.messages.utf8 cimport character_length, encode_character, is_ascii, is_digit
from snowstream.messages.words cimport Character, character_at, fold_byte

from snowstream.messages.characters import CharacterKind

cdef uint8_t SPACE = CharacterKind.SPACE
cdef uint8_t SIGN = CharacterKind.SIGN
cdef uint8_t LETTER = CharacterKind.LETTER

cdef char[256] PLAIN_LETTERS = [fold_byte(byte) for byte in range(256)]

cdef const char* REGIONAL_INDICATOR = b"\xf0\x9f\x87"  # The first three of its four bytes.
cdef enum:
    FLAG_BYTES = 8


cdef Py_ssize_t split(Span text, Piece* pieces, Py_ssize_t most) except -1:
    """Finds the text's first pieces, and returns how many."""
    cdef const char* at = text.start
    cdef const char* end = at + text.length
    cdef const Character* character
    cdef Piece* piece
    cdef Py_ssize_t count = 0
    cdef bint has_break = False
    while at < end and count < most:
        if at[0] == c' ':
            has_break = True
            at += 1
            continue
        character = character_at(at)
        if character.kind == SPACE:
            has_break = True
            at += character_length(at[0])
            continue
        piece = pieces + count
        piece.source.start = at
        if character.kind == LETTER:
            at = _read_word(at, end, piece)
        else:
            at = _read_flag(at, piece) if _is_flag(at, end) else _read_one(at, piece)
        piece.source.length = at - piece.source.start
        piece.follows_break = count > 0 and (has_break or piece.kind >= SYMBOL)
        has_break = piece.kind >= SYMBOL
        count += 1
    return count


cdef inline const char* _read_word(const char* at, const char* end, Piece* piece) except NULL:
    cdef const Character* character
    cdef size_t length = 0
    cdef bint has_digit = False, is_plain = True
    cdef char byte
    while at < end and length < MAX_FOLDED_BYTES and (byte := PLAIN_LETTERS[<uint8_t>at[0]]):
        has_digit |= is_digit(byte)
        piece.folded[length] = byte
        length += 1
        at += 1
    while at < end and at[0] != c' ':
        character = character_at(at)
        if character.kind != LETTER:
            break
        is_plain = False
        has_digit |= is_digit(character.folded[0])
        if length < MAX_FOLDED_BYTES:
            memcpy(piece.folded + length, character.folded, sizeof(character.folded))
            length += character.folded_length
        at += character_length(at[0])
    piece.kind, piece.length, piece.is_ascii = CODE if has_digit else WORD, length, is_plain
    return at


cdef inline bint _is_flag(const char* at, const char* end) noexcept nogil:
    """A country's flag is two regional indicators, which say nothing apart."""
    return end - at >= FLAG_BYTES and not (
        memcmp(at, REGIONAL_INDICATOR, 3) or memcmp(at + 4, REGIONAL_INDICATOR, 3)
    )


cdef inline const char* _read_flag(const char* at, Piece* piece) noexcept nogil:
    memcpy(piece.folded, at, FLAG_BYTES)
    piece.kind, piece.length, piece.is_ascii = SYMBOL, FLAG_BYTES, False
    return at + FLAG_BYTES


cdef inline const char* _read_one(const char* at, Piece* piece) except NULL:
    cdef const Character* character = character_at(at)
    memcpy(piece.folded, character.folded, sizeof(character.folded))
    piece.length, piece.is_ascii = character.folded_length, character.folded_length == 1
    if character.kind != SIGN:
        piece.kind = UNSPACED
    else:
        piece.kind = PUNCTUATION if character.folded_length == 1 else SYMBOL
    return at + character_length(at[0])


cdef bytes undisguised(Span text):
    """The text less its invisible characters and with plain letters, or None if it is so."""
    if is_ascii(text.start, text.length):
        return None
    cdef const char* at = text.start
    cdef const char* end = at + text.length
    while at < end and not character_at(at).is_disguise:
        at += character_length(at[0])
    if at == end:
        return None
    cdef bytearray plain = bytearray(text.start[:text.length])
    cdef char* start = plain
    cdef char* out = start + (at - text.start)
    cdef const Character* character
    while at < end:
        character = character_at(at)
        if not character.is_disguise:
            memcpy(out, at, character_length(at[0]))
            out += character_length(at[0])
        elif character.plain:  # It is never longer than its disguise.
            out += encode_character(character.plain, out)
        at += character_length(at[0])
    return start[:out - start]
