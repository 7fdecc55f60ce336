from libc.stdint cimport uint32_t

from snowstream.messages.message cimport Message


# What became of a sketch's marks in a later message. The rest lie in fields that it lacks.
cdef struct Likeness:
    size_t marks, kept, changed
    uint32_t kept_marks  # A bit for each.


cdef size_t draw_sketch(Message example, uint32_t* marks, size_t room) noexcept
cdef Likeness compare_sketch(const uint32_t* marks, size_t count, Message later) noexcept


cdef inline bint is_the_same(Likeness likeness) noexcept:
    """Most of what the earlier message said, the later one says too."""
    return 2 * likeness.kept > likeness.marks
