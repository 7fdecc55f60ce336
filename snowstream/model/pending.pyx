"""The table of what is held for late labels, and which of it gives way when there is no room.

Examples that have their label go first. Of the rest, the newest keep half of the room, so labels
that come soon are all learned. The other half is a sample of the older ones, drawn by their ids, so
a slow label has the same chance however slow it is.
"""

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING
from cpython.list cimport PyList_GET_ITEM
from libc.string cimport memcmp, memcpy, memset

from snowstream.learner.hashing cimport SLOT_MULTIPLIER
from snowstream.learner.table cimport NO_LABEL
from snowstream.learner.vote cimport GUESSED_LABELS, MAX_SEATS, Guess
from snowstream.messages.utf8 cimport leading_zeros

from collections import Counter


@cython.final
cdef class Pending:
    """One target's items, in one array. `put` may move it, and may leave it over its bounds."""

    def __init__(self, settings, Head head not None):
        self.max_count = min(settings.max_pending, 2**31)
        self.max_size = min(settings.max_pending_bytes, 2**62)
        self.head, self.guess_size = head, head.guess_size
        self._items, self._guesses = Array(), Array()
        self.contents, self.labels = [None], [None]
        self.bucket_bits = 3
        self._grow_index()

    def __len__(self):
        return self.count

    def counts(self):
        waiting, early, joined, labelled = self.kind_counts
        return Counter(waiting=waiting, early=early, joined=joined + labelled)

    cdef Slot put(self, Item item, bytes content, label, const void* guess) except 0:
        """It becomes the newest. Only a waiting example needs a guess."""
        cdef Slot slot = self.free
        if slot:
            self.free = self.items[slot].neighbours[<int>BY_TIME].later
            self.contents[slot], self.labels[slot] = content, label
        else:
            slot = len(self.contents)
            self.items = <Item*>self._items.fit((slot + 1) * sizeof(Item))
            self.contents.append(content)
            self.labels.append(label)
        if item.kind == WAITING:
            self._guesses.fit((slot + 1) * self.guess_size)
            memcpy(self.guess_in(slot), guess, self.guess_size)
        item.size = len(content)
        self.items[slot] = item
        self.count, self.size = self.count + 1, self.size + item.size
        self.kind_counts[item.kind] += 1
        self._append(&self.oldest, BY_TIME, slot)
        self._index(slot)
        self._enqueue(slot, WITH_LABEL if item.kind >= JOINED else RECENT)
        if 2 * self.count > 1ULL << self.bucket_bits:
            self._grow_index()
        return slot

    cdef int remove(self, Slot slot) except -1:
        cdef Item* item = self.items + slot
        self._unlink(&self.oldest, BY_TIME, slot)
        self._unlink(self._bucket(BY_ID, item.id), BY_ID, slot)
        if has_own_key(item):
            self._unlink(self._bucket(BY_KEY, item.key), BY_KEY, slot)
        self._dequeue(slot)
        self.count, self.size = self.count - 1, self.size - item.size
        self.kind_counts[item.kind] -= 1
        self.contents[slot] = self.labels[slot] = None
        item.neighbours[<int>BY_TIME].later, self.free = self.free, slot
        return 0

    cdef Slot next_with_id(self, uint64_t id, Slot after) noexcept:
        """The oldest follows 0."""
        cdef Slot head = self._bucket(BY_ID, id)[0], slot = self._next(head, BY_ID, after)
        while slot and self.items[slot].id != id:
            slot = self._next(head, BY_ID, slot)
        return slot

    cdef Slot waiting_under_key(self, uint64_t key) noexcept:
        """Any example that waits under this record key, or under this id and no key."""
        cdef Slot head = self._bucket(BY_KEY, key)[0], slot = head
        while slot and self.items[slot].key != key:
            slot = self._next(head, BY_KEY, slot)
        if slot:
            return slot
        slot = self.next_with_id(key, 0)
        while slot and not (self.items[slot].kind == WAITING and self.items[slot].key == key):
            slot = self.next_with_id(key, slot)
        return slot

    cdef Slot next_to_give_way(self) noexcept:
        """0 while all is within the bounds."""
        cdef Slot slot
        if self.count <= self.max_count and self.size <= self.max_size:
            return 0
        if self.queues[<int>WITH_LABEL]:
            return self.queues[<int>WITH_LABEL]
        while 2 * self.recent_count > self.max_count + 1 or 2 * self.recent_size > self.max_size:
            slot = self.queues[<int>RECENT]
            self._dequeue(slot)
            self._enqueue(slot, FIRST_RANK + rank_of(self.items[slot].id))
        while not self.queues[self.last_rank]:
            self.last_rank -= 1
        return self.queues[self.last_rank]

    cdef Slot example_under(self, uint64_t id, uint32_t topic) noexcept:
        """A topic holds at most one example under an id."""
        cdef Slot slot = self.next_with_id(id, 0)
        while slot and (self.items[slot].kind == EARLY or self.items[slot].topic not in (topic, 0)):
            slot = self.next_with_id(id, slot)
        return slot

    cdef inline Slot _next(self, Slot head, Order order, Slot after) noexcept:
        if not after:
            return head
        cdef Slot slot = self.items[after].neighbours[<int>order].later
        return 0 if slot == head else slot

    cdef inline void _append(self, Slot* head, Order order, Slot slot) noexcept:
        if not head[0]:
            head[0] = slot
            self.items[slot].neighbours[<int>order] = Neighbours(slot, slot)
            return
        cdef Slot last = self.items[head[0]].neighbours[<int>order].earlier
        self.items[slot].neighbours[<int>order] = Neighbours(last, head[0])
        self.items[last].neighbours[<int>order].later = slot
        self.items[head[0]].neighbours[<int>order].earlier = slot

    cdef inline void _unlink(self, Slot* head, Order order, Slot slot) noexcept:
        cdef Neighbours around = self.items[slot].neighbours[<int>order]
        self.items[around.earlier].neighbours[<int>order].later = around.later
        self.items[around.later].neighbours[<int>order].earlier = around.earlier
        if head[0] == slot:
            head[0] = 0 if around.later == slot else around.later

    cdef inline Slot* _bucket(self, Order order, uint64_t hashed) noexcept:
        cdef size_t number = hashed * SLOT_MULTIPLIER >> (64 - self.bucket_bits)
        return <Slot*>self._buckets.data + (<size_t>(order == BY_KEY) << self.bucket_bits) + number

    cdef inline void _index(self, Slot slot) noexcept:
        self._append(self._bucket(BY_ID, self.items[slot].id), BY_ID, slot)
        if has_own_key(self.items + slot):
            self._append(self._bucket(BY_KEY, self.items[slot].key), BY_KEY, slot)

    cdef inline void _enqueue(self, Slot slot, size_t queue) noexcept:
        self.items[slot].queue, self.last_rank = queue, max(self.last_rank, queue)
        self._append(self.queues + queue, BY_QUEUE, slot)
        if queue == RECENT:
            self.recent_count += 1
            self.recent_size += self.items[slot].size

    cdef inline void _dequeue(self, Slot slot) noexcept:
        self._unlink(self.queues + self.items[slot].queue, BY_QUEUE, slot)
        if self.items[slot].queue == RECENT:
            self.recent_count -= 1
            self.recent_size -= self.items[slot].size

    cdef int _grow_index(self) except -1:
        cdef Array buckets = Array()
        buckets.fit(2 * sizeof(Slot) << (self.bucket_bits + 1))
        self._buckets, self.bucket_bits = buckets, self.bucket_bits + 1
        cdef Slot slot = self.oldest
        while slot:
            self._index(slot)
            slot = self._next(self.oldest, BY_TIME, slot)
        return 0

    def slots(self):
        """From the oldest on. The one just given may be removed."""
        cdef Slot slot, following = self.oldest
        while slot := following:
            following = self._next(self.oldest, BY_TIME, slot)
            yield slot

    def forget_labelled(self):
        while self.queues[<int>WITH_LABEL]:
            self.remove(self.queues[<int>WITH_LABEL])

    def renumber_guesses(self, list new_indexes):
        """For `Head.relabel`'s result."""
        cdef Slot slot
        for slot in self.slots():
            if self.items[slot].kind == WAITING:
                self.head.renumber_guess(self.guess_in(slot), new_indexes)

    cdef int _sharer(self, Slot slot, list earlier) except -2:
        """Which of the earlier targets' tables holds the same example, or -1."""
        cdef const Item* item = self.items + slot
        cdef Pending other
        cdef int index
        for index, other in enumerate(earlier):
            found = other.example_under(item.id, item.topic)
            if found and other.items[found].size == item.size:
                if not memcmp(content_in(other, found), content_in(self, slot), item.size):
                    return index
        return -1

    def dump(self, earlier=()):
        """The items from the oldest on, with the fields of `StoredItem`.

        In place of an example that one of the `earlier` tables holds too stands that one's index.
        """
        cdef Item item
        cdef Slot slot
        cdef list tables = list(earlier)
        for slot in self.slots():
            item, guess = self.items[slot], b""
            if item.kind == WAITING:
                guess = self.guess_in(slot)[:self.guess_size]
            sharer = self._sharer(slot, tables)
            content = content_in(self, slot)[:item.size] if sharer < 0 else sharer
            yield (
                item.kind, item.since, item.id, item.key, item.topic, item.identity, item.weight,
                item.step, item.queue >= FIRST_RANK, item.takes_no_default, guess,
                self.labels[slot], content,
            )

    def restore(self, items, earlier=()):
        cdef Item item
        cdef Slot slot
        cdef Pending sharer
        cdef bytes stored_guess
        for (
            item.kind, item.since, item.id, item.key, item.topic, item.identity, item.weight,
            item.step, is_sampled, item.takes_no_default, stored_guess, label, content,
        ) in items:
            if item.kind > LABELLED or (label is None) != (item.kind == WAITING):
                raise ValueError("a waiting example is malformed")
            if item.kind == WAITING:
                if <size_t>len(stored_guess) != self.guess_size:
                    raise ValueError("a waiting example's prediction has the wrong length")
                memcpy(self.head.served, <char*>stored_guess, self.guess_size)
                self.head.check_guess(self.head.served)
            if isinstance(content, int):
                sharer = earlier[content]
                content = sharer.contents[sharer.example_under(item.id, item.topic)]
            label = tuple(label) if isinstance(label, list) else label
            slot = self.put(item, content, label, self.head.served)
            if is_sampled and item.kind < JOINED:
                self._dequeue(slot)
                self._enqueue(slot, FIRST_RANK + rank_of(item.id))


cdef inline bint has_own_key(const Item* item) noexcept:
    return item.kind == WAITING and item.key != item.id


cdef inline size_t rank_of(uint64_t id) noexcept:
    """From 0 to 255, on a float's scale, so that a sample of any share is cut finely."""
    cdef int zeros = leading_zeros(id | 1ULL << 32)
    return (31 - zeros) << 3 | id << zeros << 1 >> 61


cdef inline char* content_in(Pending pending, Slot slot) noexcept:
    """No reference is taken: a forked child would have to copy each page that it touched."""
    return PyBytes_AS_STRING(<object>PyList_GET_ITEM(pending.contents, slot))


def stored_guess(int best, double confidence, list picks):
    """As `dump` gives it, for a prediction of which no more is known."""
    cdef Guess guess
    cdef size_t i
    memset(&guess, 0, sizeof(Guess))
    guess.confidence = guess.probabilities[0] = confidence
    for i in range(GUESSED_LABELS):
        guess.labels[i] = NO_LABEL if i else <uint16_t>best
    for i, pick in enumerate(picks[:MAX_SEATS]):
        guess.picks[i] = <uint16_t><int>pick
    return (<char*>&guess)[:sizeof(Guess) - sizeof(uint16_t) * max(0, MAX_SEATS - len(picks))]
