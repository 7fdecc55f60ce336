"""Traces a text's features back to its words, pairs and signs, as it spells them."""

from libc.stdint cimport uint64_t

from snowstream.learner.example cimport Feature
from snowstream.learner.hashing cimport hash_path, hash_token
from snowstream.messages.message cimport Message
from snowstream.messages.pieces cimport CODE, Piece, split, undisguised
from snowstream.messages.rich_text cimport MAX_PIECES, MAX_RICH_FEATURES, trace_rich_features
from snowstream.messages.tape cimport Span
from snowstream.messages.words cimport fold_byte

cdef enum:
    MAX_WIDENING = 16  # In bytes, either way.


cdef dict credit_excerpts(str path, str text, dict by_feature):
    """Moves each feature's value to the excerpt that it first comes from. Gives their sums.

    It is empty for a text of one word, which needs no excerpt.
    """
    cdef bytes name = path.encode(), encoded = text.encode()
    encoded = undisguised(Span(encoded, len(encoded))) or encoded
    cdef Span whole = Span(encoded, len(encoded))
    cdef uint64_t field = hash_path(name, len(name))
    cdef dict sums = {}
    credit_words(sums, whole, field, by_feature)
    credit_rich_features(sums, whole, field, by_feature)
    return sums if len(sums) > 1 else {}


cdef int credit_words(dict sums, Span whole, uint64_t field, dict by_feature) except -1:
    cdef Piece[MAX_PIECES] pieces
    cdef Piece* piece = NULL
    cdef Span rest = whole
    cdef Py_ssize_t count
    while count := split(rest, pieces, MAX_PIECES):
        for piece in pieces[:count]:
            if piece.kind <= CODE:
                key = hash_token(field, piece.folded, piece.length)
                add(sums, whole, piece.source, by_feature.pop(key, 0.0))
        rest.start = piece.source.start + piece.source.length
        rest.length = whole.start + whole.length - rest.start
    return 0


cdef int credit_rich_features(dict sums, Span text, uint64_t field, dict by_feature) except -1:
    cdef Span[MAX_RICH_FEATURES] origins
    cdef Message message = trace_rich_features(text, origins)
    cdef Feature token
    cdef double total = 0
    cdef size_t i
    for i in range(message.feature_count):
        token = message.features[i]
        key = message.feature(field, token.token_start, token.token_length).key
        total += <double>by_feature.pop(key, 0.0)
        # A word's parts follow each other.
        if i + 1 == message.feature_count or not is_same(origins[i], origins[i + 1]):
            add(sums, text, origins[i], total)
            total = 0
    return 0


cdef inline bint is_same(Span one, Span other) noexcept:
    return one.start == other.start and one.length == other.length


cdef inline int add(dict sums, Span text, Span excerpt, double value) except -1:
    """An excerpt takes in the rest of a contraction, since "doesn" and "'t" are no words."""
    cdef const char* start = excerpt.start
    cdef const char* end = start + excerpt.length
    cdef size_t _
    cdef bint before, after
    for _ in range(MAX_WIDENING):
        before, after = is_inside_word(text, start), is_inside_word(text, end)
        if not (before or after):
            break
        start, end = start - before, end + after
    spelling = start[:end - start].decode()
    sums[spelling] = value + <double>sums.get(spelling, 0.0)
    return 0


cdef inline bint is_inside_word(Span text, const char* at) noexcept:
    """Whether the bytes before and at this place are of one word of ASCII."""
    cdef bint is_within = text.start < at < text.start + text.length
    return is_within and is_of_word(text, at - 1) and is_of_word(text, at)


cdef inline bint is_of_word(Span text, const char* at) noexcept:
    if at[0] == c"'" and text.start < at < text.start + text.length - 1:
        return fold_byte(at[-1]) and fold_byte(at[1])
    return fold_byte(at[0]) != 0
