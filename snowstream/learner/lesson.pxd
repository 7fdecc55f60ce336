# What one labelled example teaches.
cdef struct Lesson:
    size_t truth  # The index of the true label.
    double weight  # The example's importance. It is always 1, and no rule reads it yet.
    bint is_counted  # False on a second pass over the same examples: only weights change then.
    bint counts_mistakes  # Whether an update lowers its node's cloud confidence.
