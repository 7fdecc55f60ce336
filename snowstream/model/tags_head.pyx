"""The head of `task: tags`."""

cimport cython
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memset

from snowstream.learner.example cimport Example
from snowstream.learner.tagger cimport GUESSED_TAGS
from snowstream.messages.encoder cimport Encoder
from snowstream.model.head cimport write_ranked

from snowstream.learner.credits import by_field
from snowstream.messages.reasons import find_reasons


@cython.final
cdef class TagsHead(Head):
    """Predicts any number of tags, each with its own probability.

    A tag that finds no room, or that `network.labels` lacks, is left out of its example's label.
    The others are learned all the same.
    """

    def __init__(self, str name, Tagger tagger not None):
        self.tagger, self.board, self.answer_keys = tagger, TagScoreboard(), 2
        super().__init__(name, "tags", tagger, self.board)
        self.guess, self.served, self.guess_size = &self.latest, &self.waited, sizeof(TagGuess)

    cdef uint64_t step(self) except? 0:
        return self.tagger.learned

    cdef int predict(self, Example example) except -1:
        self.prediction = self.tagger.predict(example)
        self.prediction.summarise(&self.latest)
        return 0

    cdef list places_given(self):
        """In the latest guess. A tag that has a threshold goes by that alone."""
        cdef list places = []
        cdef dict thresholds = self.rule.thresholds
        cdef size_t place
        cdef double probability
        for place in range(self.latest.count if thresholds else self.latest.chosen):
            probability = self.latest.probabilities[place]
            threshold = thresholds.get(self.tagger.labels[self.latest.labels[place]])
            if threshold is not None:
                if probability >= <double>threshold:
                    places.append(place)
            elif place < self.latest.chosen and probability >= self.rule.min_confidence:
                places.append(place)
        return places

    cpdef object answer(self):
        """The likeliest first."""
        cdef list labels = self.tagger.labels
        return tuple([labels[self.latest.labels[<size_t>place]] for place in self.places_given()])

    def reasons(self, reader, count):
        """They speak for the tags that were given, together; with none, for the likeliest."""
        indexes = [self.latest.labels[<size_t>place] for place in self.places_given()] or [-1]
        breakdowns = [self.tagger.explain(reader.message, index) for index in indexes]
        parts = [part for each in breakdowns if each for part in each.parts]
        return find_reasons(by_field(parts), reader, count)

    cdef int count(self) except -1:
        cdef double confidence = self.latest.probabilities[0] if self.latest.count else 0
        return self.board.count_tags(self.answer(), confidence, self.latest.chosen > 0)

    cdef int write(self, Encoder out, size_t top) except -1:
        """`top` runs on to the last tag that is given, so that each has its probability there."""
        cdef list places = self.places_given()
        out.key("prediction")
        self.write_truth(out, self.answer())
        cdef list ranked = self.prediction.top(max(top, places[-1] + 1) if places and top else top)
        out.key("top")
        out.open_list(len(ranked))
        for index, probability in ranked:
            write_ranked(out, self.tagger.labels[index], probability)
        return out.close_list()

    cdef int write_truth(self, Encoder out, tags) except -1:
        out.open_list(len(tags))
        for tag in <tuple>tags:
            out.string(tag)
        return out.close_list()

    cdef tuple fitting(self, tuple tags):
        """Those that are known and allowed, and as many new ones as there is room for."""
        for tag in tags:
            if not self.tagger.is_known_and_allowed(tag):
                break
        else:
            return tags
        settings = self.tagger.settings
        cdef Py_ssize_t room = settings.max_labels - len(self.tagger.labels)
        new = [tag for tag in tags if not self.tagger.is_known_and_allowed(tag)]
        left_out = set(new[0 if settings.labels else max(room, 0):])
        return tuple([tag for tag in tags if tag not in left_out])

    cdef list admit(self, tags):
        if not self.is_learning or len(self.fitting(tags)) == len(tags):
            return None
        stale = [tag for tag in self.tagger.stale_labels() if tag not in tags]
        return self.relabel(dict.fromkeys(stale)) if stale else None

    cdef int score(self, const void* kept, tags, int64_t time) except -1:
        cdef const TagGuess* guess = <const TagGuess*>kept
        cdef double[GUESSED_TAGS] probabilities
        cdef list guessed = []
        cdef size_t place
        for place in range(guess.count):
            guessed.append(self.tagger.labels[guess.labels[place]])
            probabilities[place] = guess.probabilities[place]
            if probabilities[place] >= <double>self.rule.thresholds.get(guessed[place], 2):
                self.answered[guessed[place]] += 1
                self.answered_right[guessed[place]] += guessed[place] in tags
        self.scored_tags = guessed[:guess.chosen]
        # So the scoreboard holds no more tags than the network may, unless that is only tested.
        tags = self.fitting(tags) if self.is_learning or self.tagger.settings.labels else tags
        return self.board.score_tags(tags, guessed, probabilities, guess.chosen, time)

    cdef int remember(self, int64_t identity, tags, int64_t time) except -1:
        return self.board.recent.add_answer(identity, tags, tuple(self.scored_tags), time)

    cdef int teach(self, Example example, tags, double weight, const void* served) except -1:
        cdef tuple fitting = self.fitting(tags)
        if len(fitting) < len(tags):
            self.board.events["unlearnable"] += 1
        self.tagger.teach(example, list(fitting), weight, <const TagGuess*>served)
        return 0

    cdef int check_guess(self, const void* kept) except -1:
        cdef const TagGuess* guess = <const TagGuess*>kept
        cdef size_t i
        if not guess.chosen <= guess.count <= GUESSED_TAGS:
            raise ValueError("a waiting example's prediction has too many tags")
        for i in range(guess.count):
            if guess.labels[i] >= len(self.tagger.labels) or not 0 <= guess.probabilities[i] <= 1:
                raise ValueError("a waiting example's prediction is out of range")
        return 0

    cdef set labels_in(self, const void* kept):
        cdef const TagGuess* guess = <const TagGuess*>kept
        return {guess.labels[i] for i in range(guess.count)}

    cdef int renumber_guess(self, void* kept, list new_indexes) except -1:
        """Dropped tags go. Of those that are now one, the likeliest stays."""
        cdef TagGuess* guess = <TagGuess*>kept
        cdef TagGuess old = guess[0]
        cdef set seen = {-1}
        cdef size_t i
        memset(guess, 0, sizeof(TagGuess))
        for i in range(old.count):
            if (index := new_indexes[old.labels[i]]) not in seen:
                seen.add(index)
                guess.labels[guess.count] = index
                guess.probabilities[guess.count] = old.probabilities[i]
                guess.count += 1
                guess.chosen += i < old.chosen
        return 0
