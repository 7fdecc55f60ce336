"""A class head whose network works on a second thread, while the caller reads on.

Calls to predict and to teach become jobs in a batch. Every other call is noted, and made on the
real head once its batch has run. So the network and the scores each see the same calls in the same
order as without the queue. A guess that is not yet known goes around as a ticket: a guess whose
negative confidence says where the real one will be.
"""

cimport cython
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy

from snowstream.learner.arithmetic cimport prefetch
from snowstream.learner.core cimport Teaching
from snowstream.learner.example cimport Example
from snowstream.learner.weighing cimport check_weight
from snowstream.model.feed cimport Source
from snowstream.model.head cimport Errand
from snowstream.model.worker cimport BATCHES

cdef enum:
    SHOW, COUNT, RUN, SCORE, REMEMBER, HOLD

cdef enum:
    # A batch takes a millisecond or less, and all of them fit a core's cache.
    BATCH_BYTES = 96 * 1024
    # A ticket is used until its batch is paid, and in batches that are paid as much later again.
    RESULTS = (2 * BATCHES + 4) * MAX_JOBS
    CALLS_AHEAD = 8
    # A request over HTTP waits for two batches. So they are short after one.
    SHORT_BATCH_JOBS = 8
    SHORT_BATCHES = 1024


@cython.final
cdef class Debts:
    """A batch, and the calls that wait for it."""

    def __init__(self, ClassHead head):
        self.batch, self.calls, self.errands = Batch(head.core, head.nothing), Array(), []

    cdef int clear(self) except -1:
        self.call_count = self.result_count = self.batch.count = self.batch.size = 0
        self.errands.clear()
        return 0


@cython.final
cdef class QueuedHead(Head):
    """From `begin` to `finish`, nothing else may use the network or the head's scores."""

    def __init__(self, ClassHead head, Pending pending):
        super().__init__(head.name, head.task, head.network, head.scoreboard)
        self.head, self.pending, self.sources = head, pending, set()
        self.known, self.names = head.core.cloud.labels, head.core.labels
        self.guess, self.served, self.guess_size = &self.ticket, head.served, head.guess_size
        self.debts = [Debts(head) for _ in range(BATCHES)]
        self.worker = Worker([(<Debts>debts).batch for debts in self.debts])
        self.shown = Prediction(0)
        self.results = <Result*>calloc(RESULTS, sizeof(Result))
        if not self.results:
            raise MemoryError

    def __dealloc__(self):
        free(self.results)

    cdef int begin(self) except -1:
        self.is_learning, self.steps = self.head.is_learning, self.head.step()
        self.open, self.has_failed, self.failed_at = self.debts[0], False, None
        return 0

    cdef int settle(self) except -1:
        """Does all that is owed, after which the caller may use the real head."""
        while self.paid < self.worker.handed:
            self._pay(self.debts[self.paid % BATCHES], False)
        self._pay(self.open, True)
        self.last_job, self.last_label, self.last_source = NULL, None, None
        self.sources.clear()
        self.head.core._scored = None
        return 0

    cdef int finish(self) except -1:
        try:
            return 0 if self.has_failed else self.settle()
        finally:
            self.worker.end()
            self.paid = 0
            if self.has_failed:
                for debts in self.debts:
                    (<Debts>debts).clear()

    cdef int lend(self, lock) except -1:
        self.short_batches = SHORT_BATCHES
        self.worker.set_paused(True)
        try:
            self.head.core._scored = None
            lock.lend()
        finally:
            self.worker.set_paused(False)
        return 0

    cdef uint64_t step(self) except? 0:
        return self.steps

    cdef int predict(self, Example example) except -1:
        self.last_job, self.last_revision = self._add_job(<Message>example), example.revision
        self.last_job.result = self._new_result()
        self.ticket.confidence = self.results - self.last_job.result - 1
        self._owe(SHOW, self.open.batch.count - 1, self.last_job.result)
        return 0

    cdef int count(self) except -1:
        self._owe(COUNT, 0, NULL)
        return 0

    cdef int then(self, Errand errand) except -1:
        self._owe(RUN, len(self.open.errands), NULL)
        self.open.errands.append(errand)
        return 0

    cdef int hold_guess(self, size_t slot) except -1:
        self._owe(HOLD, slot, self._result_for(self.guess))
        return 0

    cdef const void* real(self, const void* guess) except? NULL:
        if guess == NULL or not is_ticket(guess):
            return guess
        self.settle()
        return &self._result_for(guess).guess

    cdef list admit(self, label):
        if self._index_of(label) >= 0 or not self.is_learning:
            return None
        self.settle()
        return self.head.admit(label)

    cdef int score(self, const void* guess, label, int64_t time) except -1:
        cdef Py_ssize_t index = self._index_of(label)
        if index < 0:
            self.settle()
            return self.head.score(self.real(guess), label, time)
        self._owe(SCORE, index, self._result_for(guess)).time = time
        return 0

    cdef int remember(self, int64_t identity, label, int64_t time) except -1:
        cdef Py_ssize_t index = self._index_of(label)
        if index < 0:  # So `score` has settled.
            return self.head.remember(identity, label, time)
        cdef Call* call = self._owe(REMEMBER, index, NULL)
        call.identity, call.time = identity, time
        return 0

    cdef int teach(self, Example example, label, double weight, const void* served) except -1:
        cdef Py_ssize_t index = self._index_of(label)
        check_weight(weight)
        self.steps += 1
        if index < 0:
            self.settle()
            return self.head.teach(example, label, weight, self.real(served))
        cdef const Guess* guess = NULL if served == NULL else &self._result_for(served).guess
        if not self.last_job or self.last_revision != example.revision:
            self.last_job = self._add_job(<Message>example)
        self.last_job.teaching, self.last_job = Teaching(index, weight, guess), NULL
        return 0

    cdef Py_ssize_t _index_of(self, label) except -2:
        """-1 for a label that is new or refused. Only the real head can deal with those."""
        if label is not self.last_label:
            self.last_index = self.known.find_allowed(label)
            self.last_label = label if self.last_index >= 0 else None
        return self.last_index

    cdef int _make_way(self) except -1:
        """Hands the open batch over if it is full."""
        cdef Debts debts = self.open
        cdef bint is_short = self.short_batches > 0
        cdef size_t most = <size_t>SHORT_BATCH_JOBS if is_short else <size_t>MAX_JOBS
        if max(debts.batch.count, debts.result_count) < most and debts.batch.size < BATCH_BYTES:
            return 0
        self.short_batches -= is_short
        self.worker.hand_over()
        self.open, self.last_job = self.debts[self.worker.handed % BATCHES], NULL
        return self._pay(self.open, False) if self.worker.handed - self.paid == BATCHES else 0

    cdef Job* _add_job(self, Message message) except NULL:
        self._make_way()
        cdef Origin* origin = self.open.origins + self.open.batch.count
        origin[0] = Origin(NULL, 0)
        if self.feed is not None:
            if self.feed.source is not self.last_source:
                self.last_source = self.feed.source
                self.sources.add(self.last_source)
            origin[0] = Origin(<void*>self.last_source, self.feed.offset)
        self.known.list_candidates(message, message.candidates)
        return self.open.batch.add(message, len(self.names))

    cdef Result* _new_result(self) noexcept:
        self.open.result_count += 1
        self.next_result = self.next_result + 1 if self.next_result + 1 < RESULTS else 0
        return self.results + self.next_result

    cdef Result* _result_for(self, const void* guess) except NULL:
        """The one that a ticket names, or a copy of a real guess."""
        if is_ticket(guess):
            return self.results - <Py_ssize_t>(<const Guess*>guess).confidence - 1
        self._make_way()
        cdef Result* result = self._new_result()
        memcpy(&result.guess, guess, self.guess_size)
        return result

    cdef Call* _owe(self, int kind, size_t index, Result* result) except NULL:
        cdef size_t count = self.open.call_count
        cdef Call* call = <Call*>self.open.calls.fit((count + 1) * sizeof(Call)) + count
        call.kind, call.index, call.result = kind, index, result
        self.open.call_count += 1
        return call

    cdef int _pay(self, Debts debts, bint runs_here) except -1:
        """Has the batch run, makes the calls that waited for it, and empties it."""
        cdef const Call* calls = <Call*>debts.calls.data
        cdef size_t i
        try:
            if runs_here:
                debts.batch.run()
            else:
                self.worker.wait_for(self.paid + 1)
                self.paid += 1
            self.shown.label_count = len(self.names)
            for i in range(debts.call_count):
                prefetch(calls[min(i + CALLS_AHEAD, debts.call_count - 1)].result)
                make_call(self, debts, calls + i)
        except BaseException:
            self.has_failed = True
            if debts.batch.count and debts.origins[debts.batch.reached].source:
                origin = debts.origins[debts.batch.reached]
                self.failed_at = (<Source>origin.source).place(origin.offset)
            raise
        finally:
            self.head.prediction = self.head.nothing
        return debts.clear()


cdef inline bint is_ticket(const void* guess) noexcept:
    return (<const Guess*>guess).confidence < 0


cdef inline int make_call(QueuedHead queue, Debts debts, const Call* call) except -1:
    cdef Guess* held
    if call.kind == SHOW:
        debts.batch.reached = call.index
        debts.batch.show(call.index, queue.shown)
        memcpy(&queue.head.latest, &call.result.guess, queue.guess_size)
        queue.head.prediction = queue.shown
    elif call.kind == COUNT:
        queue.head.count()
    elif call.kind == RUN:
        (<Errand>debts.errands[call.index]).run()
    elif call.kind == SCORE:
        queue.head.score(&call.result.guess, queue.names[call.index], call.time)
    elif call.kind == REMEMBER:
        queue.head.remember(call.identity, queue.names[call.index], call.time)
    else:
        held = <Guess*>queue.pending.guess_in(call.index)
        if held.confidence == queue.results - call.result - 1:  # Or the slot is another's by now.
            memcpy(held, &call.result.guess, queue.guess_size)
    return 0
