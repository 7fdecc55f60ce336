from libc.stdint cimport uint8_t

from snowstream.messages.tape cimport Span

cdef enum:
    # A piece holds only the start of a longer word: up to the character that reaches this.
    MAX_FOLDED_BYTES = 48
    # So that any four characters can be copied with one move of a fixed size.
    FOUR_CHARACTERS = 16


cdef enum PieceKind:
    WORD
    CODE  # A word with a digit.
    PUNCTUATION  # Those of ASCII, and what folds to them.
    SYMBOL  # Emoji, and any other sign.
    UNSPACED  # One character of a script without spaces.


cdef struct Piece:
    Span source
    PieceKind kind
    bint follows_break  # A space lies before it, or it or the one before is a word by itself.
    bint is_ascii  # Known to be so, once folded. Its characters then need no measuring.
    uint8_t length
    char folded[MAX_FOLDED_BYTES + 2 * FOUR_CHARACTERS]


cdef Py_ssize_t split(Span text, Piece* pieces, Py_ssize_t most) except -1
cdef bytes undisguised(Span text)
