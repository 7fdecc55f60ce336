from snowstream.messages.message cimport Message
from snowstream.messages.pieces cimport FOUR_CHARACTERS, MAX_FOLDED_BYTES
from snowstream.messages.tape cimport Span
from snowstream.messages.walker cimport Leaf

cdef enum:
    # A text of more pieces has words enough, so time is spent only on its opening.
    MAX_PIECES = 64
    OPENING_PIECES = 24
    # The values of one field, as in a list, share this many pieces.
    MAX_FIELD_PIECES = 256
    # Once a message has this many features, its other fields get only their words. So the added
    # ones stay well below MAX_FEATURES.
    CROWDED_FEATURES = 20_000

    # The characters in a part of a word, and those of a word that count in a pair.
    PART_LENGTH = 4
    MAX_PARTS = 12  # Of one word.

    # Besides its parts, a piece starts a pair, and may end a triple, stand alone or be second.
    FEATURES_PER_PIECE = MAX_PARTS + 4
    MAX_RICH_FEATURES = (MAX_PIECES + 1) * FEATURES_PER_PIECE
    MAX_ADDED_TOKEN_BYTES = MAX_FOLDED_BYTES + 2 * FOUR_CHARACTERS


cdef Py_ssize_t pieces_allowed(Message message, const Leaf* leaves, size_t count) noexcept
cdef int add_rich_features(Message message, Span text, Py_ssize_t most, bint is_declared) except -1
cdef Message trace_rich_features(Span text, Span* origins)


cdef inline bint is_rich_token(const char* token, size_t length) noexcept nogil:
    """Whether a token of a field is neither a word nor a value, but one that rich text adds."""
    cdef char last = token[length - 1]
    return token[0] != c'=' and (last == c'"' or last == c'*' or last == c')')
