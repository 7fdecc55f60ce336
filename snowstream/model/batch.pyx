"""Examples in flat memory, which a network predicts and learns without the GIL."""

cimport cython
from libc.stdint cimport uint16_t
from libc.string cimport memcpy

from snowstream.learner.arithmetic cimport CACHE_LINE, prefetch
from snowstream.learner.example cimport Feature, Field, Listed
from snowstream.learner.table cimport NO_LABEL


@cython.final
cdef class Batch:
    """Jobs for one network, in order. Its labels must not change until they have been shown."""

    def __init__(self, Core core, Prediction nothing):
        """`nothing` is the prediction of a network that has no opinion."""
        self.core, self.nothing, self.example = core, nothing, Example()
        self._examples, self._shares = Array(), Array()

    cdef Job* add(self, Message message, size_t label_count) except NULL:
        """Copies the example, whose candidates must be listed. The caller says what to do."""
        cdef bint has_strengths = message.field_count and message.fields[0].is_strengths
        cdef Job* job = self.jobs + self.count
        job[0] = Job(
            result=NULL,
            teaching=Teaching(0, 0, NULL),
            start=self.jobs[self.count - 1].start + length_of(job - 1) if self.count else 0,
            fields=message.field_count,
            features=message.feature_count,
            strengths=message.fields[0].feature_count if has_strengths else 0,
            vectors=message.vectors_used,
            listed=message.listed.count,
            text=message.text_used,
            has_candidates=message.listed.is_given,
        )
        cdef size_t end = job.start + length_of(job)
        cdef char* out = <char*>self._examples.fit(end) + job.start
        out = put(out, message.fields, job.fields * sizeof(Field))
        out = put(out, message.features, job.features * sizeof(Feature))
        out = put(out, message.strengths, job.strengths * sizeof(double))
        out = put(out, message.vectors, job.vectors * sizeof(float))
        out = put(out, message.listed.labels, job.listed * sizeof(uint16_t))
        put(out, message.text, job.text)
        self.count += 1
        self.size = end + self.count * 2 * label_count * sizeof(float)
        return job

    cdef int run(self) except -1 nogil:
        cdef size_t i, size = self.core.cloud.labels.count * sizeof(float)
        cdef char* shares = <char*>self._shares.fit(self.count * 2 * size)
        cdef const Job* job
        for i in range(self.count):
            self.reached, job = i, self.jobs + i
            if i + 1 < self.count:
                fetch(<char*>self._examples.data, job + 1)
            point_at(self.example, <char*>self._examples.data, job)
            self.core._score(self.example, -1, self.core._own_prediction)
            if job.result and self.core.has_opinion():
                keep(self.core._own_prediction, job.result, shares + i * 2 * size, size)
            elif job.result:
                self.nothing.summarise(&job.result.guess)
            if job.teaching.weight:
                self.core._learn(self.example, job.teaching, self.core._own_prediction, None)
        return 0

    cdef void show(self, size_t job, Prediction prediction) noexcept:
        """Makes it the prediction of a job that has run, while the batch is not filled anew."""
        cdef const Result* result = self.jobs[job].result
        prediction.best = -1 if result.guess.labels[0] == NO_LABEL else result.guess.labels[0]
        prediction.confidence, prediction.total = result.guess.confidence, result.total
        prediction.shares = <float*>self._shares.data + job * 2 * prediction.label_count
        prediction.tiebreaks = prediction.shares + prediction.label_count


cdef inline size_t length_of(const Job* job) noexcept nogil:
    cdef size_t length = job.fields * sizeof(Field) + job.features * sizeof(Feature) + job.text
    length += job.strengths * sizeof(double) + job.vectors * sizeof(float)
    return (length + job.listed * sizeof(uint16_t) + 7) & ~(<size_t>7)


cdef inline char* put(char* out, const void* items, size_t size) noexcept nogil:
    if size:
        memcpy(out, items, size)
    return out + size


cdef inline void fetch(const char* examples, const Job* job) noexcept nogil:
    """Another core has written it."""
    cdef size_t line, size = job.fields * sizeof(Field) + job.features * sizeof(Feature)
    for line in range(size // CACHE_LINE + 1):
        prefetch(examples + job.start + line * CACHE_LINE)


cdef inline void point_at(Example example, char* examples, const Job* job) noexcept nogil:
    example.fields, example.field_count = <Field*>(examples + job.start), job.fields
    example.features, example.feature_count = <Feature*>(example.fields + job.fields), job.features
    example.strengths = <double*>(example.features + job.features)
    example.vectors = <float*>(example.strengths + job.strengths)
    cdef uint16_t* listed = <uint16_t*>(example.vectors + job.vectors)
    example.listed = Listed(listed, job.listed, job.has_candidates)
    example.text = <char*>(listed + job.listed)


cdef inline void keep(Prediction prediction, Result* result, char* out, size_t size) noexcept nogil:
    prediction.summarise(&result.guess)
    result.total = prediction.total
    put(put(out, prediction.shares, size), prediction.tiebreaks, size)
