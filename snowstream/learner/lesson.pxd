from libc.stdint cimport uint32_t


# What one labelled example teaches.
cdef struct Lesson:
    size_t truth  # The index of the true label.
    double weight  # The example's importance: it teaches as if it had come that often.
    uint32_t times  # The weight, rounded up or down at random, for what takes whole steps.
    float rarity  # 1, or less for a label that most examples have: 2 * (1 - its share).
    bint is_counted  # False for an example that was learned before: only weights change then.
    bint counts_mistakes  # Whether an update lowers its node's cloud confidence.
    # What came before it; runs.pyx has the terms. They matter to the vote alone.
    bint is_after_run  # A long run, of any label, is going on or has just ended.
    bint is_in_run  # One of its own label is going on.
    float pace  # What the vote multiplies its steps by: under 1 if late labels come in long runs.
