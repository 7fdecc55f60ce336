# cython: cdivision=True
"""SNoW's two rules for function approximation, in the forms of Kivinen and Warmuth (1997)."""

from libc.stdint cimport uint64_t

from snowstream.learner.activity cimport Links
from snowstream.learner.arithmetic cimport double_exp
from snowstream.learner.blend cimport MAX_VOICES, Blend
from snowstream.learner.breakdown cimport active_names
from snowstream.learner.example cimport Example
from snowstream.learner.lesson cimport Lesson
from snowstream.learner.number_model cimport NumberModel
from snowstream.learner.scales cimport clamp
from snowstream.learner.table cimport row_at, row_cells

from snowstream.learner.layout import MAX_WEIGHT, MIN_WEIGHT
from snowstream.learner.settings import MAX_QUANTITY

# One step multiplies a weight by at most e to this.
cdef double MAX_EXPONENT = 50
cdef double min_weight = MIN_WEIGHT, max_weight = MAX_WEIGHT, max_quantity = MAX_QUANTITY


cdef class GradientDescent:
    """w += rate * error * s."""

    cdef readonly list columns
    cdef size_t word
    cdef double rate

    def __init__(self, settings, size_t word):
        self.word, self.rate = word, settings.learning_rate
        self.columns = [(settings.initial_weight, -2 * MAX_QUANTITY, 2 * MAX_QUANTITY)]

    cdef double weight(self, const float* cell) noexcept:
        return cell[self.word]

    cdef void update(self, float* words, Links* links, double error) noexcept:
        cdef size_t i
        cdef float* weight
        for i in range(links.count):
            weight = words + links.cells[i] + self.word
            weight[0] = clamp(weight[0] + self.rate * error * links.strengths[i], 0, max_quantity)


cdef class ExponentiatedGradient(GradientDescent):
    """A link has a positive and a negative weight. An update keeps the active ones' total."""

    def __init__(self, settings, size_t word):
        super().__init__(settings, word)
        self.columns = [(settings.initial_weight, MIN_WEIGHT, MAX_WEIGHT)] * 2

    cdef double weight(self, const float* cell) noexcept:
        return <double>cell[self.word] - cell[self.word + 1]

    cdef void update(self, float* words, Links* links, double error) noexcept:
        cdef size_t i
        cdef float* pair
        cdef double factor, before = 0, after = 0, step = 2 * self.rate * error
        for i in range(links.count):
            pair = words + links.cells[i] + self.word
            factor = double_exp(clamp(step * links.strengths[i], 0, MAX_EXPONENT))
            before += <double>pair[0] + pair[1]
            after += pair[0] * factor + pair[1] / factor
        for i in range(links.count):
            pair = words + links.cells[i] + self.word
            factor = double_exp(clamp(step * links.strengths[i], 0, MAX_EXPONENT))
            pair[0] = max(min_weight, min(pair[0] * factor * before / after, max_weight))
            pair[1] = max(min_weight, min(pair[1] / factor * before / after, max_weight))


RULES = {"gradient_descent": GradientDescent, "exponentiated_gradient": ExponentiatedGradient}


cdef class TextbookModel(NumberModel):
    """The listed learners, each a voice. They see the features and the label as they come."""

    cdef list rules
    cdef Blend blend
    cdef double activations[MAX_VOICES]

    def __init__(self, settings, fence, list learners):
        self.rules, self.blend, columns = [], Blend(len(learners)), []
        for learner in learners:
            self.rules.append(RULES[learner.rule](learner, len(columns)))
            columns += self.rules[-1].columns
        super().__init__(settings, fence, [learner.name for learner in learners], [], columns)
        self.blends = [self.blend]

    cdef float* cell_of(self, size_t feature) noexcept:
        """A new feature is linked in time for its own example, so it has its first weights."""
        if not self.features.rows[feature]:
            return self.features.table.blank
        return row_cells(row_at(self.features.table.words, self.features.rows[feature]))

    cdef double predict(self, Example example, double* voices) except? -1:
        cdef size_t i, v
        cdef GradientDescent rule
        cdef double total
        self.features.look_up(example)
        for v in range(self.blend.count):
            rule, total = self.rules[v], 0
            for i in range(self.features.count):
                total += rule.weight(self.cell_of(i)) * self.features.strengths[i]
            voices[v] = self.activations[v] = clamp(total, 0, max_quantity)
        return self.blend.mix(voices)

    cdef int learn(
        self, Example example, double truth, const Lesson* lesson, uint64_t now
    ) except -1:
        cdef size_t v
        for v in range(self.blend.count):
            (<GradientDescent>self.rules[v]).update(
                self.features.table.words,
                &self.features.truth,
                lesson.weight * (truth - self.activations[v]),
            )
        return 0

    cdef double effect(self, const float* cell, double count) noexcept:
        cdef size_t v
        cdef double total = 0
        for v in range(self.blend.count):
            total += self.blend.weights[v] * (<GradientDescent>self.rules[v]).weight(cell)
        return total

    def shares(self, Example example):
        cdef GradientDescent rule
        shares = []
        for i, key in enumerate(active_names(self.features, example)):
            for v, rule in enumerate(self.rules):
                value = rule.weight(self.cell_of(i)) * self.features.strengths[i]
                shares.append((key, self.names[v], self.blend.weights[v] * value))
        return shares
