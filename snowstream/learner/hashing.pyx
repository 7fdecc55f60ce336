"""The keys of fields and features, for Python callers. The hash itself is in hashing.pxd."""

import secrets

SLOT_MULTIPLIER = secrets.randbits(64) | 1

STRENGTHS_PATH = "$strengths"
STRENGTHS_KEY = hash_strengths()


def field_key(str path):
    """The key of the field with this path, or of the strengths field for STRENGTHS_PATH."""
    if path == STRENGTHS_PATH:
        return STRENGTHS_KEY
    cdef bytes encoded = path.encode()
    return hash_path(encoded, len(encoded))


def feature_key(str path, str token):
    """The key of the feature that has this stored token in that field."""
    cdef bytes encoded = token.encode()
    return hash_token(field_key(path), encoded, len(encoded))
