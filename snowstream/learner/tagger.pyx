# cython: cdivision=True
"""The network for tags: each label's cloud says for itself whether the example has it."""

from libc.stdint cimport uint32_t
from libc.string cimport memcpy, memset

from snowstream.learner.chance cimport chance
from snowstream.learner.cloud cimport Cloud
from snowstream.learner.example cimport Listed
from snowstream.learner.lesson cimport Lesson
from snowstream.learner.rehearsal cimport Rehearsal
from snowstream.learner.tag_learning cimport TagTrainer
from snowstream.learner.tag_vote cimport UNTAGGED, TagVote
from snowstream.learner.vote cimport Prediction
from snowstream.learner.voter cimport insert_ranked
from snowstream.learner.weighing cimport check_weight, weighed_lesson

from snowstream.errors import Rejected
from snowstream.learner.inspection import strongest_features
from snowstream.learner.settings import MAX_LABELS
from snowstream.learner.tag_inspection import explain_tag

# A tag is predicted from this probability up.
cdef float LIKELY = 0.5
# A guess leaves out the tags below this.
cdef float MIN_GUESSED = 0.001


cdef class TagPrediction:
    """Each tag's probability."""

    def __init__(self):
        self._memory = Array()

    cdef size_t rank(self, size_t count, float floor, size_t* labels) noexcept:
        cdef size_t k, found = 0
        cdef float* probabilities = self.probabilities
        for k in range(self.label_count if count else 0):
            if probabilities[k] > floor:
                found = insert_ranked(labels, found, count, k, probabilities)
                if found == count:
                    floor = probabilities[labels[found - 1]]
        return found

    cdef void summarise(self, TagGuess* guess) noexcept:
        cdef size_t i
        cdef size_t labels[GUESSED_TAGS]
        memset(guess, 0, sizeof(TagGuess))
        guess.count = self.rank(GUESSED_TAGS, MIN_GUESSED, labels)
        for i in range(guess.count):
            guess.labels[i], guess.probabilities[i] = labels[i], self.probabilities[labels[i]]
            guess.chosen += guess.probabilities[i] >= LIKELY

    def guess(self):
        cdef TagGuess guess
        self.summarise(&guess)
        return (<char*>&guess)[:sizeof(guess)]

    def tags(self):
        cdef TagGuess guess
        self.summarise(&guess)
        return [guess.labels[i] for i in range(guess.chosen)]

    def top(self, size_t count):
        count = min(count, self.label_count)
        cdef Array memory = Array()
        cdef size_t* labels = <size_t*>memory.fit(count * sizeof(size_t))
        return [(k, self.probabilities[k]) for k in labels[:self.rank(count, 0, labels)]]


cdef class TagRehearsal(Rehearsal):
    """An example is kept under one of its tags, with all of them in its candidates' place."""

    cdef TagTrainer trainer

    cdef int _relearn(self, size_t label, double draw, Prediction scratch) except -1 with gil:
        cdef Cloud cloud = self.cloud
        cdef Listed listed = self._example.listed
        self._example.listed.is_given = False
        cloud.score(self._example, -1)
        self.vote.collect(cloud.voters, scratch)
        cdef list tags = [k for k in listed.labels[:listed.count] if cloud.labels.competes(k)]
        cdef Lesson lesson
        memset(&lesson, 0, sizeof(lesson))
        lesson.weight = self._example.weight
        lesson.times = <uint32_t>(lesson.weight + draw)
        return self.trainer.learn(self._example, tags, lesson) if tags else 0


cdef class TagCore(Core):
    """A Core with the vote and the rehearsal for tags. It is stored and relabelled as any is."""

    cdef TagTrainer trainer
    cdef Array _truths

    def __init__(self, settings, first_labels=None):
        super().__init__(settings, [])
        cdef Cloud cloud = self.cloud
        self.trainer, self._truths = TagTrainer(cloud), Array()
        self.vote = TagVote(
            cloud.labels, cloud.all_voters(), len(self.learner_names), settings.vote == "learned"
        )
        if self.rehearsal is not None:
            self.rehearsal = TagRehearsal(cloud, self.vote)
            (<TagRehearsal>self.rehearsal).trainer = self.trainer
        labels = settings.labels or [""] if first_labels is None else first_labels
        if labels[:1] != [""]:
            raise ValueError("it was not made for tags")
        for label in labels:
            self.add_label(label)

    cdef int score_among(self, Example example, object tags) except -1:
        """These tags, and the empty list, compete even if they are no candidates."""
        cdef list candidates = example.candidates
        self._scored = None
        self.cloud.labels.list_candidates(example, candidates and ["", *candidates, *tags])
        return self._score(example, -1, self._own_prediction)

    cdef int teach_tags(self, Example example, object names, double weight, bint is_late) except -1:
        cdef Cloud cloud = self.cloud
        cdef dict indexes = cloud.labels.indexes
        if self._scored is not example or self._scored_revision != example.revision:
            self.score_among(example, ())
        self._scored = None
        cdef list tags = [indexes.get(name, cloud.labels.count) for name in names] or [UNTAGGED]
        cdef Lesson lesson = weighed_lesson(weight, cloud.learned)
        lesson.is_counted = lesson.counts_mistakes = self.is_first_round
        if self.rehearsal is not None and lesson.is_counted:
            self.rehearsal.judge(&lesson)
            self.teach_vote(tags, &lesson)

        cdef bint have_competed = True
        for tag in tags:
            have_competed &= cloud.labels.competes(tag)
        if not have_competed:
            for name in sorted(names):
                if name not in indexes:
                    self.add_label(name)
            tags = [indexes[name] for name in names]
        if cloud.grow(example) or not have_competed:
            self.score_among(example, names)
        tags.sort()
        cdef size_t drawn = <size_t>(chance(cloud.learned, 2) * len(tags))
        tags[0], tags[drawn] = tags[drawn], tags[0]
        lesson.truth = tags[0]
        lesson.rarity = min(1.0, 2 * (1 - cloud.labels.share(lesson.truth)))
        self.trainer.learn(example, tags, lesson)
        self.ages.clock.now += 1
        for tag in tags:
            self.labels_learned += self.ages.mark(tag)
        if self.rehearsal is not None:
            self.rehearse(example, tags, lesson, is_late)
        cloud.learned += 1
        return cloud.enforce_limits()

    cdef int teach_vote(self, list tags, const Lesson* lesson) except -1:
        cdef size_t size = (self.cloud.labels.count + 1) * sizeof(float)
        cdef float* truths = <float*>memset(self._truths.fit(size), 0, size)
        for tag in tags:
            truths[<size_t>tag] = 1
        (<TagVote>self.vote).learn_tags(truths, lesson, self.cloud.learned)
        (<TagVote>self.vote).publish(self.cloud.voters)
        return 0

    cdef int rehearse(self, Example example, list tags, Lesson lesson, bint is_late) except -1:
        """The example counts for the tag whose streak it continues, or else for its commonest."""
        cdef double* streaks = self.rehearsal.runs.streaks
        cdef double* examples = self.cloud.labels.positives
        cdef size_t k
        for k in tags:
            if streaks[k] or (not streaks[lesson.truth] and examples[k] > examples[lesson.truth]):
                lesson.truth = k
        self.rehearsal.judge(&lesson)
        self.cloud.labels.list_candidates(example, [self.labels[tag] for tag in sorted(tags)])
        return self.rehearsal.follow(example, &lesson, is_late, self._own_prediction)


cdef object with_empty_list(settings):
    """The settings of the Core, which has one more label."""
    labels = ["", *settings.labels] if settings.labels else []
    return settings.model_copy(update={"labels": labels, "max_labels": MAX_LABELS})


cdef class Tagger:
    """A network whose label is a list of tags. tagger.pyi has its methods."""

    def __init__(self, settings, TagCore core=None):
        self.settings, self.is_first_round = settings, True
        self.core = TagCore(with_empty_list(settings)) if core is None else core
        self.labels, self.learner_names = self.core.labels[1:], self.core.learner_names
        self.learned = self.core.cloud.learned
        self._prediction = TagPrediction()

    @property
    def link_count(self):
        return self.core.link_count

    @property
    def feature_count(self):
        return self.core.feature_count

    @property
    def labels_learned(self):
        return self.core.labels_learned - (self.core.ages.last_learned()[UNTAGGED] > 0)

    cpdef int check_tags(self, object tags) except -1:
        cdef size_t count = len(self.labels)
        for tag in tags:
            if not tag:
                raise ValueError("expected a tag, got an empty string")
            if self.core.cloud.labels.index_of(tag) < 0:
                count += 1
                limit = min(self.settings.max_labels, MAX_LABELS - 1)
                if count > limit:
                    raise Rejected(
                        "max_labels",
                        f"The tag {tag!r} would be one more than network.max_labels, {limit}. "
                        "Check that the label is the right field, or raise that limit.",
                    )
        return 0

    cdef bint is_known_and_allowed(self, str tag) except -1:
        return self.core.cloud.labels.find_allowed(tag) >= 0

    cpdef TagPrediction predict(self, Example example):
        if example is None:
            raise TypeError("expected an Example, got None")
        cdef TagCore core = <TagCore>self.core
        cdef TagPrediction prediction = self._prediction
        cdef size_t size = len(self.labels) * sizeof(float)
        core.score_among(example, ())
        core._scored, core._scored_revision = example, example.revision
        prediction.label_count = len(self.labels)
        prediction.probabilities = <float*>prediction._memory.fit(size)
        memcpy(prediction.probabilities, (<TagVote>core.vote).probabilities + 1, size)
        return prediction

    def learn(self, Example example not None, tags, double weight=1, bytes served=None):
        if isinstance(tags, str) or len(set(tags)) < len(tags):
            raise ValueError("expected a list of distinct tags")
        if served is not None and len(served) != sizeof(TagGuess):
            raise ValueError("expected what TagPrediction.guess gave")
        self.teach(example, tags, weight, NULL if served is None else <TagGuess*><char*>served)

    cdef int teach(
        self, Example example, object tags, double weight, const TagGuess* served
    ) except -1:
        """`served` is what was predicted when the example came, if its label is late; else NULL."""
        check_weight(weight)
        self.check_tags(tags)
        self.core.is_first_round = self.is_first_round
        (<TagCore>self.core).teach_tags(example, tags, weight, served != NULL)
        if len(self.core.labels) > len(self.labels) + 1:
            self.labels.extend(self.core.labels[len(self.labels) + 1:])
        self.learned += 1
        return 0

    def relabel(self, mapping):
        indexes = self.core.relabel({old: new for old, new in mapping.items() if old})
        self.labels[:] = self.core.labels[1:]
        return [max(index - 1, -1) for index in indexes[1:]]

    def stale_labels(self):
        return [label for label in self.core.stale_labels() if label]

    def count_refused(self):
        self.core.count_refused()

    def known_feature_count(self, example):
        return self.core.known_feature_count(example)

    def vote_weights(self):
        cdef TagVote vote = <TagVote>self.core.vote
        first = vote.input_count - len(self.learner_names)
        return {name: vote.weights[first + seat] for seat, name in enumerate(self.learner_names)}

    def field_gates(self):
        return self.core.field_gates()

    def explain(self, Example example not None, Py_ssize_t label=-1):
        top = self.predict(example).top(1)
        if label < 0 and not top:
            return None
        return explain_tag(self.core, example, 1 + (top[0][0] if label < 0 else label))

    def strongest_features(self, Py_ssize_t count):
        strongest = strongest_features(self.core, count)
        return {tag: strongest[tag] for tag in self.labels}

    def digest(self):
        return self.core.digest()

    def dump(self):
        return self.core.dump()

    @staticmethod
    def load(settings, state):
        return Tagger(settings, TagCore.load(with_empty_list(settings), state))
