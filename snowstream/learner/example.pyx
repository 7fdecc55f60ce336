cdef class Example:
    """The features of one message, in flat arrays. A subclass owns the arrays and fills them."""
