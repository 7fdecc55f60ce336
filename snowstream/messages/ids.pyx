"""When two ids are the same one. The tools between a topic and a label's file respell them."""

import json
from contextlib import suppress

from snowstream.learner.hashing cimport hash_path
from snowstream.messages.utf8 cimport is_digit


def plain_id(bytes spelt):
    """Without the quotes of a JSON string, or the fraction that a spreadsheet gives an integer."""
    if len(spelt) > 1 and spelt[0] == spelt[-1] == ord('"'):
        with suppress(ValueError):
            spelt = json.loads(spelt).encode()
    whole, _, fraction = spelt.partition(b".")
    is_integer = whole.removeprefix(b"-").isdigit() and fraction and not fraction.strip(b"0")
    return whole if is_integer else spelt


cdef uint64_t hash_id(const char* text, size_t length) except? 0:
    """Waiting examples are stored under it, and not under their ids."""
    cdef size_t end = length
    while end and text[end - 1] == c'0':
        end -= 1
    cdef bint may_be_integer = 1 < end < length and text[end - 1] == c'.' and is_digit(text[end - 2])
    if not (may_be_integer or length and text[0] == c'"'):
        return hash_path(text, length)
    cdef bytes plain = plain_id(text[:length])
    return hash_path(plain, len(plain))


def id_hash(bytes spelt):
    return hash_id(spelt, len(spelt))
