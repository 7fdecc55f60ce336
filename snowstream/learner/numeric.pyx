# cython: cdivision=True
"""AROW over an example's numbers, each in standard deviations from its field's recent mean.

Bins alone cannot tell that 100.2 lies between 100.1 and 100.3, which smooth columns need.
"""

from libc.math cimport isnan, sqrt
from libc.stdint cimport uint64_t

from snowstream.learner.activity cimport Activity, Links, link_to_truth, set_key
from snowstream.learner.example cimport Example, Field
from snowstream.learner.hashing cimport BIAS_KEY
from snowstream.learner.lesson cimport Lesson
from snowstream.learner.margin cimport Arow
from snowstream.learner.scales cimport new_scales, standardise, update_scale
from snowstream.learner.table cimport Table
from snowstream.learner.view cimport View
from snowstream.learner.voter cimport Voters

from snowstream.learner.layout import Layout

# Pairs of a numeric field and a label, unless max_links is lower.
MAX_NUMERIC_LINKS = 2_000_000

# Every column is in every example, so without this AROW's steps would shrink until it froze.
cdef float VARIANCE_RECOVERY = 0.002


cdef class NumericArow(Arow):
    """AROW over standardised numbers, whose variances recover a little before each update."""

    cdef double scale(
        self, double count, double absolute_total, double square_total
    ) noexcept nogil:
        return 1 / sqrt(max(count - 1, 1.0))

    cdef void loosen(self, Links* links) noexcept nogil:
        cdef size_t cell
        cdef float* variances = self.activity.table.words + self.variance_word
        for cell in links.cells[:links.count]:
            variances[cell] += VARIANCE_RECOVERY * (1 - variances[cell])

    cdef float separate(self, Links* rival, float loss, float slack) noexcept nogil:
        self.loosen(&self.activity.truth)
        self.loosen(rival)
        return Arow.separate(self, rival, loss, slack)


cdef class NumericView(View):
    """An example's numbers, standardised, for one NumericArow.

    It has a link table of its own, in which a field is a feature. The gate does not apply.
    """

    cdef Activity activity
    cdef Table scales  # A row for each numeric field.

    def __init__(self, settings, seat, labels, max_links):
        layout = Layout([settings])
        self.activity = Activity(layout, labels, min(max_links, MAX_NUMERIC_LINKS))
        self.scales = new_scales()
        super().__init__(
            [NumericArow(settings, layout.offsets[0], seat, self.activity, 1)],
            {"numeric_links": self.activity.table, "numeric_scales": self.scales},
        )

    cdef int fit_labels(self) except -1:
        self.activity.table.label_count = self.activity.labels.count
        return View.fit_labels(self)

    cdef int look_up(self, Example example, Voters present) except -1 nogil:
        """Makes the example's numbers active, and then the bias."""
        cdef size_t f, count = 0
        cdef Field* field
        self.activity.make_room(<size_t>example.field_count + 1)
        for f in range(example.field_count):
            field = example.fields + f
            if not isnan(field.number):
                set_key(self.activity, count, field.key)
                self.activity.strengths[count] = standardise(self.scales, field.key, field.number)
                count += 1
        self.activity.keys[count], self.activity.strengths[count] = BIAS_KEY, 1
        self.activity.weighted, self.activity.count = count, count + 1
        if not count:
            return 0
        present.add(self.voters)
        self.activity.find_rows(0, count + 1)
        return self.activity.add_up()

    cdef int observe(self, Example example, const Lesson* lesson, uint64_t learned) except -1 nogil:
        cdef size_t i
        if not self.activity.weighted:
            return 0
        link_all(self.activity, lesson.truth)
        for i in range(example.field_count):
            if lesson.is_counted and not isnan(example.fields[i].number):
                update_scale(self.scales, example.fields[i].key, example.fields[i].number)
        return 0


cdef inline int link_all(Activity activity, size_t truth) except -1 nogil:
    cdef size_t i
    activity.set_truth(truth)
    for i in range(activity.count):
        if not activity.rows[i]:
            activity.rows[i] = activity.table.add_row(activity.keys[i], 1, 0)
        link_to_truth(activity, i)
    return 0
