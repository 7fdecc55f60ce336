# cython: cdivision=True
"""Embeddings. Each vector field has two dense learners of its own, which join the vote."""

from libc.math cimport sqrtf
from libc.string cimport memcpy

from snowstream.learner.arithmetic cimport (
    Quad, quad_load, quad_max, quad_of, quad_store, quad_sum,
)
from snowstream.learner.arrays cimport Floats
from snowstream.learner.example cimport Example, Field
from snowstream.learner.lesson cimport Lesson
from snowstream.learner.lists cimport item_of, length_of
from snowstream.learner.voter cimport MARGIN_GAP_SCALE, MAX_RIVALS, MAX_VOTERS, Voter, Voters

from snowstream.learner.layout import MAX_WEIGHT, MIN_VARIANCE
from snowstream.learner.settings import DENSE_LEARNER_NAMES, MAX_LEARNERS

# Each takes 12 bytes for every label and item. Further ones are left out.
MAX_VECTOR_FIELDS = 8
# A field that is missing from this many examples in a row gives up its place to a new one.
MAX_IDLE_EXAMPLES = 10_000

cdef enum:
    # Floats summed side by side, so that no addition waits for the one before.
    STRIDE = 16
    RIVALS = 3

cdef float REGULARIZATION = 3
# Cosines differ little, so they are stretched to the size of the other learners' scores.
cdef float COSINE_SCALE = 10
cdef float VARIANCE_FLOOR = MIN_VARIANCE

assert <int>RIVALS <= <int>MAX_RIVALS
assert MAX_LEARNERS + len(DENSE_LEARNER_NAMES) * MAX_VECTOR_FIELDS <= MAX_VOTERS


cdef float dot(const float* a, const float* b, size_t width) noexcept nogil:
    cdef size_t i
    cdef Quad first = quad_of(0), second = first, third = first, fourth = first
    for i in range(0, width, 16):  # STRIDE, which Cython would loop over in Python.
        first = first + quad_load(a + i) * quad_load(b + i)
        second = second + quad_load(a + i + 4) * quad_load(b + i + 4)
        third = third + quad_load(a + i + 8) * quad_load(b + i + 8)
        fourth = fourth + quad_load(a + i + 12) * quad_load(b + i + 12)
    return quad_sum((first + second) + (third + fourth))


cdef class DenseLearner(Voter):
    """A voter that reads one vector field, and keeps dense rows of numbers for each label."""

    cdef Array vector  # Its field fills this.
    cdef size_t width  # The vector's length, padded.

    def __init__(self, name, seat, labels, weight, Array vector):
        super().__init__(name, name, seat, labels, (), weight)
        self.vector = vector
        self.width = vector.size // sizeof(float)
        assert self.width % STRIDE == 0


cdef class DenseArow(DenseLearner):
    """AROW over a vector's items."""

    cdef float* weights
    cdef float* variances
    cdef Floats _weights, _variances

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.gap_scale = MARGIN_GAP_SCALE
        self._weights = Floats(-MAX_WEIGHT, MAX_WEIGHT)
        self._variances = Floats(MIN_VARIANCE, 1)

    def arrays(self):
        return super().arrays() | {"weights": self._weights, "variances": self._variances}

    cdef int fit_labels(self) except -1:
        cdef size_t i, size = self.labels.count * self.width
        self.weights = self._weights.hold(size)
        self.variances = self._variances.hold(size)
        for i in range(self.label_count * self.width, size):
            self.variances[i] = 1
        return DenseLearner.fit_labels(self)

    cdef int score(self) except -1 nogil:
        cdef const float* x = <float*>self.vector.data
        cdef size_t k
        for k in range(self.label_count):
            if self.labels.mask[k] > 0:
                self.scores[k] = dot(self.weights + k * self.width, x, self.width)
        return 0

    cdef int learn(self, const Lesson* lesson) except -1 nogil:
        cdef const float* x = <float*>self.vector.data
        cdef size_t rivals[MAX_RIVALS]
        cdef size_t i, truth = lesson.truth
        cdef float loss, own, shrink, slack = REGULARIZATION / lesson.weight
        for i in range(self.strongest_rivals(truth, 1, RIVALS, rivals)):
            loss = 1 - (self.scores[truth] - self.scores[rivals[i]])
            if loss <= 0:
                break
            own = self.uncertainty(x, truth)
            shrink = 1 / (own + self.uncertainty(x, rivals[i]) + slack)
            self.step(x, truth, loss * shrink, shrink)
            self.step(x, rivals[i], -loss * shrink, shrink)
            self.scores[truth] += loss * shrink * own
            self.mistakes[rivals[i]] += lesson.counts_mistakes
            self.mistakes[truth] += lesson.counts_mistakes
        return 0

    cdef float uncertainty(self, const float* x, size_t label) noexcept nogil:
        cdef size_t i
        cdef Quad total = quad_of(0)
        cdef float* variances = self.variances + label * self.width
        for i in range(0, self.width, 4):
            total = total + quad_load(x + i) * quad_load(x + i) * quad_load(variances + i)
        return quad_sum(total)

    cdef void step(self, const float* x, size_t label, float size, float shrink) noexcept nogil:
        cdef size_t i
        cdef Quad reach, variance
        cdef float* weights = self.weights + label * self.width
        cdef float* variances = self.variances + label * self.width
        for i in range(0, self.width, 4):
            reach = quad_load(variances + i) * quad_load(x + i)
            variance = quad_load(variances + i) - quad_of(shrink) * reach * reach
            quad_store(weights + i, quad_load(weights + i) + quad_of(size) * reach)
            quad_store(variances + i, quad_max(variance, quad_of(VARIANCE_FLOOR)))


cdef class NearestMean(DenseLearner):
    """Scores each label by the cosine between the vector and the mean of that label's vectors."""

    cdef float* totals  # For each label, the sum of its vectors,
    cdef float* scales  # and what turns a product with that sum into a score.
    cdef Floats _totals, _scales

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self._totals = Floats(-MAX_WEIGHT, MAX_WEIGHT)
        self._scales = Floats(0, MAX_WEIGHT)

    def arrays(self):
        return super().arrays() | {"totals": self._totals, "scales": self._scales}

    cdef int fit_labels(self) except -1:
        self.totals = self._totals.hold(self.labels.count * self.width)
        self.scales = self._scales.hold(self.labels.count)
        return DenseLearner.fit_labels(self)

    cdef int score(self) except -1 nogil:
        cdef const float* x = <float*>self.vector.data
        cdef size_t k
        for k in range(self.label_count):
            if self.labels.mask[k] > 0:
                self.scores[k] = self.scales[k] * dot(self.totals + k * self.width, x, self.width)
        return 0

    cdef int learn(self, const Lesson* lesson) except -1 nogil:
        cdef const float* x = <float*>self.vector.data
        cdef size_t i, truth = lesson.truth
        cdef float* total = self.totals + truth * self.width
        if not lesson.is_counted:
            return 0
        for i in range(self.width):
            total[i] += <float>lesson.weight * x[i]
        self.rescale(truth)
        return 0

    def finish_merge(self, size_t label):
        self.rescale(label)

    cdef void rescale(self, size_t label) noexcept nogil:
        cdef float* total = self.totals + label * self.width
        cdef float length = sqrtf(dot(total, total, self.width))
        self.scales[label] = COSINE_SCALE / length if length > 1e-6 else 0


cdef class VectorField:
    """A field's vectors of one length. Those of another length come from another embedding."""

    def __init__(self, VectorView owner, str path, uint64_t key, size_t length):
        cdef size_t width = (length + STRIDE - 1) // STRIDE * STRIDE
        self.path, self.key, self.length = path, key, length
        self.vector = Array()
        self.vector.fit(width * sizeof(float))
        self.learners = []
        for offset, kind in enumerate([DenseArow, NearestMean]):
            name, seat = DENSE_LEARNER_NAMES[offset], owner.first_seat + offset
            self.learners.append(kind(name, seat, owner.labels, owner.first_weight, self.vector))
            (<Voter>self.learners[offset]).fit_labels()


cdef class VectorView(View):
    """An example's vectors. Each vector field gets its learners when it is first learned from."""

    def __init__(self, Labels labels, size_t first_seat, double first_weight):
        super().__init__([], {})
        self.labels = labels
        self.first_seat = first_seat
        self.first_weight = first_weight
        self.fields = []

    def arrays(self):
        return {
            f"vector.{index}.{learner.rule}.{name}": array
            for index, field in enumerate(self.fields)
            for learner in field.learners
            for name, array in learner.arrays().items()
        }

    @property
    def present(self):
        return [field for field in self.fields if field.is_present]

    def add(self, str path, uint64_t key, size_t length, uint64_t last_learned):
        assert len(self.fields) < MAX_VECTOR_FIELDS
        cdef VectorField field = VectorField(self, path, key, length)
        field.last_learned = last_learned
        self.fields.append(field)
        self.voters = [learner for each in self.fields for learner in each.learners]

    cdef void* _find(self, const Field* given) noexcept nogil:
        """Its VectorField, or NULL."""
        cdef size_t i
        for i in range(length_of(self.fields)):
            if takes(<VectorField>item_of(self.fields, i), given):
                return item_of(self.fields, i)
        return NULL

    cdef int look_up(self, Example example, Voters present) except -1 nogil:
        cdef size_t i
        cdef void* field
        for i in range(length_of(self.fields)):
            (<VectorField>item_of(self.fields, i)).is_present = False
        self.has_unknown = False
        for i in range(example.field_count):
            if example.fields[i].vector_length:
                field = self._find(example.fields + i)
                self.has_unknown |= field == NULL
                if field:
                    fill(<VectorField>field, example.vectors + example.fields[i].vector_start)
                    present.add((<VectorField>field).learners)
        return 0

    cdef bint grow(self, Example example, uint64_t learned) except -1 nogil:
        return self.has_unknown and self._add_unknown(example, learned)

    cdef bint _add_unknown(self, Example example, uint64_t learned) except -1 with gil:
        """Makes learners for the example's new vectors, where there is room. True if any."""
        cdef size_t f
        cdef Field* given
        cdef bint has_grown = False
        self.observe(example, NULL, learned)
        for f in range(example.field_count):
            given = example.fields + f
            if not given.vector_length or self._find(given):
                continue
            if len(self.fields) == MAX_VECTOR_FIELDS:
                self.fields = [
                    x for x in self.fields if learned - x.last_learned < MAX_IDLE_EXAMPLES
                ]
            if len(self.fields) < MAX_VECTOR_FIELDS:
                path = example.text[given.path_start : given.path_start + given.path_length]
                self.add(path.decode("utf-8", "replace"), given.key, given.vector_length, learned)
                has_grown = True
        return has_grown

    cdef int observe(self, Example example, const Lesson* lesson, uint64_t learned) except -1 nogil:
        cdef size_t i
        for i in range(length_of(self.fields)):
            if (<VectorField>item_of(self.fields, i)).is_present:
                (<VectorField>item_of(self.fields, i)).last_learned = learned
        return 0


cdef inline bint takes(VectorField field, const Field* given) noexcept nogil:
    return field.key == given.key and field.length == given.vector_length


cdef inline void fill(VectorField field, const float* vector) noexcept nogil:
    memcpy(field.vector.data, vector, field.length * sizeof(float))
    field.is_present = True
