"""What `input.text: rich` adds to a text's words: signs, pairs, parts of words, its second word.

Each token is stored as people read it, and none can be taken for a word or for a token of another
kind. In "Card not delivered!" they are `"!"`, `"not deli*"`, `del*`, `*eliv*` and `not(2nd)`.
"""

from libc.string cimport memcpy, strlen

from snowstream.learner.example cimport Feature
from snowstream.messages.pieces cimport CODE, PUNCTUATION, SYMBOL, UNSPACED, WORD, Piece, split
from snowstream.messages.tape cimport LIST
from snowstream.messages.utf8 cimport character_length


# Where the next token and feature go. Unlike a message's own fields, it can stay in registers.
cdef struct Cursor:
    char* text
    char* end
    Feature* features
    size_t count
    Span* origins


cdef Py_ssize_t pieces_allowed(Message message, const Leaf* leaves, size_t count) noexcept:
    """For each of the values of a field that is about to be added. Their order has no say."""
    cdef size_t i, values = 0
    if message.feature_count >= CROWDED_FEATURES:
        return 0
    for i in range(count):
        values += leaves[i].value.length if leaves[i].value.kind == LIST else 1
    return MAX_PIECES if values * MAX_PIECES <= MAX_FIELD_PIECES else MAX_FIELD_PIECES // values


cdef int add_rich_features(Message message, Span text, Py_ssize_t most, bint is_declared) except -1:
    """A text that `input.fields` declares is never taken for a key or a category."""
    if most and (is_declared or _may_have_break(text)):
        _add_features(message, text, most, is_declared, NULL)
    return 0


cdef Message trace_rich_features(Span text, Span* origins):
    """A message with the text's tokens. `origins` gets the place in the text of each."""
    cdef Message message = Message()
    _add_features(message, text, MAX_PIECES, False, origins)
    return message


cdef inline bint _may_have_break(Span text) noexcept nogil:
    """Spares keys and most categories the split."""
    cdef size_t i
    for i in range(text.length):
        if <signed char>text.start[i] <= c' ':
            return True
    return False


cdef int _add_features(
    Message message, Span text, Py_ssize_t most, bint is_declared, Span* origins
) except -1:
    """Unless `origins` is NULL, it gets each feature's place in the text, by the feature's index."""
    cdef Piece[MAX_PIECES + 1] pieces
    cdef Py_ssize_t i, breaks = 0, count = split(text, pieces, most + 1)
    cdef bint is_whole = count <= most
    if not is_whole:
        count = min(most, <Py_ssize_t>OPENING_PIECES)
    if not count:
        return 0
    message.reserve_features((count + 1) * FEATURES_PER_PIECE)
    message.reserve_text((count + 1) * FEATURES_PER_PIECE * MAX_ADDED_TOKEN_BYTES)
    for i in range(count):
        breaks += pieces[i].follows_break
    # With fewer than three words, it is more likely a name or a category.
    cdef bint is_prose = is_declared or breaks >= 2
    cdef Cursor cursor = Cursor(
        message.text, message.text + message.text_used, message.features, message.feature_count,
        origins,
    )
    for i in range(count):
        if pieces[i].kind >= (PUNCTUATION if is_prose else SYMBOL):
            _add_joined(&cursor, pieces + i, 1)
        if i and (is_prose or pieces[i].follows_break):
            _add_pair(&cursor, pieces + i - 1, pieces + i)
    if is_prose:
        _add_prose(&cursor, pieces, count, is_whole)
    message.text_used = cursor.end - message.text
    message.feature_count = cursor.count
    return 0


cdef inline void _add_prose(
    Cursor* cursor, const Piece* pieces, Py_ssize_t count, bint is_whole
) noexcept:
    cdef Py_ssize_t i
    _add_pair(cursor, NULL, pieces)
    if is_whole:
        _add_pair(cursor, pieces + count - 1, NULL)
    _add_second_word(cursor, pieces, count)
    for i in range(count):
        if pieces[i].kind <= CODE:
            _add_parts(cursor, pieces + i)
        elif i >= 2 and pieces[i].kind == UNSPACED and _are_joined(pieces + i - 2, 3):
            _add_joined(cursor, pieces + i - 2, 3)


cdef inline void _add_pair(Cursor* cursor, const Piece* left, const Piece* right) noexcept:
    """NULL stands for the text's start or end."""
    if left and right and _are_joined(left, 2):
        _add_joined(cursor, left, 2)
        return
    cdef char* out = _put(cursor.end, '"')
    out = _put_stem(out, left) if left else _put(out, "(start)")
    out = _put(out, " ")
    out = _put_stem(out, right) if right else _put(out, "(end)")
    _add_token(cursor, _put(out, '"'), left if left else right, right if right else left)


cdef inline bint _are_joined(const Piece* pieces, size_t count) noexcept nogil:
    """Whether they are characters of an unspaced script, with nothing between them."""
    cdef size_t i, length = 0
    for i in range(count):
        if pieces[i].kind != UNSPACED or pieces[i].source.start != pieces.source.start + length:
            return False
        length += pieces[i].source.length
    return True


cdef inline void _add_joined(Cursor* cursor, const Piece* pieces, size_t count) noexcept:
    """A sign, or characters of an unspaced script. Two of those are a word, and have no quotes."""
    cdef const char* quote = "" if count == 2 else '"'
    cdef char* out = _put(cursor.end, quote)
    cdef size_t i
    for i in range(count):
        out = _put_piece(out, pieces + i)
    _add_token(cursor, _put(out, quote), pieces, pieces + count - 1)


cdef inline void _add_second_word(Cursor* cursor, const Piece* pieces, size_t count) noexcept:
    """With the first, which is paired with the start, it tends to tell what is asked for."""
    cdef const Piece* piece
    cdef size_t words = 0
    for piece in pieces[:count]:
        words += piece.kind != PUNCTUATION and piece.kind != SYMBOL
        if words == 2:
            out = _put(_put_piece(cursor.end, piece), "(2nd)")
            _add_token(cursor, out, piece, piece)
            return


cdef inline void _add_parts(Cursor* cursor, const Piece* piece) noexcept:
    """The word's start counts as a character. A code gives only that part: the rest is chance."""
    cdef const char* start = piece.folded
    cdef const char* end = _past(piece, PART_LENGTH - 1)
    cdef size_t _
    if end == NULL:
        return
    _add_token(cursor, _put(_put_few(cursor.end, start, end), "*"), piece, piece)
    for _ in range(MAX_PARTS - 1 if piece.kind == WORD else 0):
        if end == piece.folded + piece.length:
            return
        end += 1 if piece.is_ascii else character_length(end[0])
        out = _put(_put_few(_put(cursor.end, "*"), start, end), "*")
        _add_token(cursor, out, piece, piece)
        start += 1 if piece.is_ascii else character_length(start[0])


cdef inline const char* _past(const Piece* piece, size_t characters) noexcept nogil:
    """Where its first characters end, or NULL if it has fewer."""
    cdef const char* at = piece.folded
    cdef size_t _
    if piece.is_ascii:
        return at + characters if characters <= piece.length else NULL
    for _ in range(characters):
        if at == piece.folded + piece.length:
            return NULL
        at += character_length(at[0])
    return at


cdef inline char* _put_stem(char* out, const Piece* piece) noexcept nogil:
    cdef const char* end = _past(piece, PART_LENGTH)
    out = _put_few(out, piece.folded, end if end else piece.folded + piece.length)
    out[0] = c'*'
    return out + (end != NULL)


cdef inline char* _put_piece(char* out, const Piece* piece) noexcept nogil:
    memcpy(out, piece.folded, sizeof(piece.folded))
    return out + piece.length


cdef inline char* _put_few(char* out, const char* start, const char* end) noexcept nogil:
    memcpy(out, start, FOUR_CHARACTERS)
    return out + (end - start)


cdef inline char* _put(char* out, const char* text) noexcept nogil:
    memcpy(out, text, strlen(text))
    return out + strlen(text)


cdef inline void _add_token(
    Cursor* cursor, char* end, const Piece* first, const Piece* last
) noexcept:
    """The token has been written up to `end`, and comes from these pieces."""
    if cursor.origins:
        cursor.origins[cursor.count] = Span(
            first.source.start, last.source.start + last.source.length - first.source.start
        )
    cursor.features[cursor.count] = Feature(0, cursor.end - cursor.text, end - cursor.end)
    cursor.end, cursor.count = end, cursor.count + 1
