cimport cython
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from snowstream.learner.arrays cimport Array
from snowstream.model.head cimport Head

ctypedef uint32_t Slot  # Where an item is held. 0 is none.


cpdef enum Kind:
    WAITING  # An example with no label yet.
    EARLY  # A label with no example yet.
    JOINED  # An example whose label came apart from it.
    LABELLED  # An example that carried its label. It is kept in case that is corrected.


cdef enum Order:  # The circular lists that an item is in. Each is in the order of time.
    BY_TIME
    BY_ID  # Those of one bucket of a hash table,
    BY_KEY  # and likewise, for waiting examples whose record's key is not their id.
    BY_QUEUE  # Those that give way in turn.
    ORDERS


cdef enum:  # The queues.
    WITH_LABEL
    RECENT
    FIRST_RANK  # Of the sample. A later rank gives way sooner.
    QUEUES = FIRST_RANK + 256


cdef struct Neighbours:
    Slot earlier, later


cdef struct Item:
    Neighbours neighbours[<int>ORDERS]
    int64_t since  # When its wait began.
    int64_t identity  # Of its record, the same in every model.
    uint64_t id, key  # Hashes. `key` is `id` for a record that has none.
    float weight
    uint32_t step  # How many examples had been learned when it came. It wraps around.
    uint32_t topic  # A hash of its name; 0 for any.
    uint32_t size  # Of its content.
    uint16_t queue
    uint8_t kind
    uint8_t takes_no_default  # A label did come, and was not to be learned.


@cython.final
cdef class Pending:
    cdef Head head
    cdef Item* items
    cdef list contents, labels  # By slot: the example in its kept form, and the label.
    cdef Array _items, _guesses, _buckets
    cdef size_t guess_size, bucket_bits
    cdef Slot oldest, free
    cdef Slot queues[QUEUES]
    cdef size_t last_rank  # No later queue holds any.
    cdef size_t count, size, recent_count, recent_size, max_count, max_size
    cdef size_t kind_counts[4]

    cdef Slot put(self, Item item, bytes content, label, const void* guess) except 0
    cdef int remove(self, Slot slot) except -1
    cdef Slot next_with_id(self, uint64_t id, Slot after) noexcept
    cdef Slot waiting_under_key(self, uint64_t key) noexcept
    cdef Slot next_to_give_way(self) noexcept
    cdef Slot example_under(self, uint64_t id, uint32_t topic) noexcept

    cdef int _sharer(self, Slot slot, list earlier) except -2
    cdef Slot _next(self, Slot head, Order order, Slot after) noexcept
    cdef void _append(self, Slot* head, Order order, Slot slot) noexcept
    cdef void _unlink(self, Slot* head, Order order, Slot slot) noexcept
    cdef Slot* _bucket(self, Order order, uint64_t hashed) noexcept
    cdef void _index(self, Slot slot) noexcept
    cdef void _enqueue(self, Slot slot, size_t queue) noexcept
    cdef void _dequeue(self, Slot slot) noexcept
    cdef int _grow_index(self) except -1

    cdef inline char* guess_in(self, Slot slot) noexcept:
        return <char*>self._guesses.data + slot * self.guess_size

    cdef inline Slot newest(self) noexcept:
        return self.items[self.oldest].neighbours[<int>BY_TIME].earlier if self.oldest else 0
