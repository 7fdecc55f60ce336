"""A lesson: one label that a shard has learned, in the form in which the other shards learn it.

It is a tuple of the target's name, what the model reads of the example, the truth and its weight.
If the label came late, the guess that was served follows, and the names of the labels in it, since
each shard numbers its labels in its own way. The vote learns from that guess.
"""

from libc.string cimport memcpy


cdef tuple lesson_of(Head head, bytes content, truth, double weight, const void* served):
    if served == NULL:
        return (head.name, content, truth, weight, None, None)
    labels = head.labels
    guessed = tuple([(index, labels[index]) for index in sorted(head.labels_in(served))])
    return (head.name, content, truth, weight, (<const char*>served)[:head.guess_size], guessed)


cdef const void* guess_of(Head head, tuple lesson) except? NULL:
    """In this head's numbering, and valid until its next late label. NULL if there is none."""
    cdef bytes guess = lesson[<int>GUESS]
    if guess is None or <size_t>len(guess) != head.guess_size:
        return NULL
    guessed, labels = lesson[<int>GUESSED], head.labels
    cdef list new_indexes = [-1] * (guessed[-1][0] + 1 if guessed else 0)
    for index, label in guessed:
        if label in labels:
            new_indexes[index] = labels.index(label)
    memcpy(head.served, <const char*>guess, head.guess_size)
    head.renumber_guess(head.served, new_indexes)
    head.check_guess(head.served)
    return head.served
