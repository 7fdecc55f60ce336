# cython: cdivision=True
"""Teaches a cloud an example that is positive for some labels, and negative for all the others."""

from snowstream.learner.activity cimport Links
from snowstream.learner.arithmetic cimport ABSENT
from snowstream.learner.margin cimport Arow, MarginLearner
from snowstream.learner.tag_vote cimport UNTAGGED, is_binary, neutral_score
from snowstream.learner.view cimport View
from snowstream.learner.voter cimport MAX_RIVALS

# A node's margin has two sides, where a class's has one. So `regularization` doubles.
cdef size_t SIDES = 2


cdef class TagTrainer:
    """A binary voter promotes each true tag's node, and then demotes the false ones that are too
    high. A voter that only ranks learns each true tag as a class, with the other true ones away."""

    def __init__(self, Cloud cloud):
        self.cloud, self._alone, self._saved = cloud, Array(), Array()

    cdef int learn(self, Example example, list tags, Lesson lesson) except -1:
        """The example must be the one last scored. `tags` has labels' indexes, at least one.

        The gate, and any view that keeps whole examples, take the first as the example's class.
        """
        cdef Cloud cloud = self.cloud
        cdef size_t t, v, tag_count = len(tags), voter_count = cloud.voters.count
        cdef float* saved = <float*>self._saved.fit(tag_count * voter_count * sizeof(float))
        cdef Voter voter
        for v in range(voter_count):
            voter = <Voter>cloud.voters.each[v]
            for t in range(tag_count):
                saved[t * voter_count + v] = voter.scores[<size_t>tags[t]]
                voter.scores[<size_t>tags[t]] = ABSENT
        for t in range(tag_count):
            lesson.truth = tags[t]
            if t:
                observe_further(cloud, example, lesson)
            else:
                for view in cloud.views:
                    (<View>view).observe(example, &lesson, cloud.learned)
            if lesson.is_counted:
                cloud.labels.count_example(lesson.truth, lesson.weight)
            for v in range(voter_count):
                self._promote(<Voter>cloud.voters.each[v], saved[t * voter_count + v], &lesson)
        lesson.truth = UNTAGGED
        for v in reversed(range(voter_count)):
            voter = <Voter>cloud.voters.each[v]
            voter.scores[UNTAGGED] = ABSENT
            if voter.has_threshold:
                voter.learn(&lesson)
            elif is_binary(voter):
                demote(<MarginLearner>voter, tag_count, &lesson)
        return 0

    cdef int _promote(self, Voter voter, float score, const Lesson* lesson) except -1:
        cdef float* scores = voter.scores
        cdef size_t k, known = self._alone.size // sizeof(float)
        if not is_binary(voter):
            scores[lesson.truth] = score
            voter.learn(lesson)
            scores[lesson.truth] = ABSENT
        elif lesson.truth == UNTAGGED or score <= ABSENT:
            pass
        elif voter.has_threshold:
            # Among no other nodes, its usual lesson is a promotion alone.
            voter.scores = <float*>self._alone.fit(voter.labels.padded_count * sizeof(float))
            for k in range(known, voter.labels.padded_count):
                voter.scores[k] = ABSENT
            voter.scores[lesson.truth] = score
            try:
                voter.learn(lesson)
            finally:
                voter.scores[lesson.truth] = ABSENT
                voter.scores = scores
        elif score < neutral_score(voter) + 1:
            move(<MarginLearner>voter, &(<MarginLearner>voter).activity.truth, 1, score, lesson)
        return 0


cdef int observe_further(Cloud cloud, Example example, Lesson lesson) except -1:
    """Links and counts the features for one more true tag."""
    cloud.features.link_truth(example, &lesson)
    if cloud.numbers is not None:
        lesson.is_counted = False  # Its scales have seen the example.
        cloud.numbers.observe(example, &lesson, cloud.learned)
    return 0


cdef int demote(MarginLearner learner, size_t tag_count, const Lesson* lesson) except -1:
    """Only `rivals` false tags for each true one, which bounds the links that an example makes."""
    cdef size_t rivals[MAX_RIVALS]
    cdef size_t i, wanted = min(learner.rivals * tag_count, <size_t>MAX_RIVALS)
    cdef float score
    learner.scores[UNTAGGED] = neutral_score(learner)
    for i in range(learner.strongest_rivals(UNTAGGED, 1, wanted, rivals)):
        score = learner.scores[rivals[i]]
        if score > neutral_score(learner) - 1:
            move(learner, learner.activity.make_links(rivals[i]), -1, score, lesson)
    return 0


cdef void move(
    MarginLearner learner, Links* links, float aim, float score, const Lesson* lesson
) noexcept:
    """One node's step towards a score of `aim` above the neutral one."""
    cdef size_t i
    cdef float* words = learner.activity.table.words
    cdef float shrink, loss = aim + neutral_score(learner) - score
    cdef float slack = SIDES * learner.regularization / lesson.weight
    learner.mistakes[links.label] += lesson.counts_mistakes
    if not isinstance(learner, Arow):
        loss *= learner.factor / (1 + slack)
        for i in range(links.count):
            words[links.cells[i] + learner.lane] += loss * links.strengths[i]
        return
    (<Arow>learner).loosen(links)
    shrink = 1 / ((<Arow>learner).uncertainty(links) + slack)
    (<Arow>learner).step(links, loss * shrink, shrink)
