"""The limits on one message. Their values and reasons are in limits.pxd."""

from snowstream.learner import layout, state

# Whatever a message brings, the learner must be able to store.
assert max(<int>MAX_PATH_BYTES, <int>MAX_TOKEN_BYTES) <= layout.MAX_NAME_BYTES
assert <int>MAX_VECTOR_LENGTH <= state.MAX_VECTOR_LENGTH
