# cython: cdivision=True
"""What a network has learned, and why it predicts as it does. inspection.pyi describes it."""

from libc.stdint cimport uint32_t

from snowstream.learner.arithmetic cimport ABSENT
from snowstream.learner.breakdown cimport (
    active_names, closed_parts, number_paths, path_of, token_of,
)
from snowstream.learner.cloud cimport Cloud
from snowstream.learner.core cimport Core
from snowstream.learner.credits cimport Credit, credit_for
from snowstream.learner.example cimport Example, Feature, Field
from snowstream.learner.features cimport Features, feature_name, field_tag
from snowstream.learner.hashing cimport BIAS_KEY
from snowstream.learner.number_model cimport NumberModel
from snowstream.learner.table cimport NO_LABEL, Row, Table, next_row, row_at, row_cells, row_labels
from snowstream.learner.vectors cimport VectorField
from snowstream.learner.vote cimport MAX_SEATS, Prediction
from snowstream.learner.voter cimport Learner, Voter

import heapq
from collections import namedtuple

from snowstream.learner.breakdown import Part
from snowstream.learner.conjunctions import Paths
from snowstream.learner.credits import by_field
from snowstream.learner.layout import BIAS_PATH
from snowstream.learner.settings import FOREST_RULES

StrongFeature = namedtuple("StrongFeature", ["path", "token", "strength", "examples"])
Explanation = namedtuple(
    "Explanation",
    ["label", "rival", "confidence", "parts", "rest", "offset", "conjunctions"],
)

# A feature seen this often (with its label) counts half: rare ones' weights are mostly chance.
cdef double HALF_TRUST_EXAMPLES = 10
# The gap between two labels, of which one has all of the forest's neighbours, is less than this.
cdef double MAX_FOREST_GAP = 4


cdef class Strongest:
    """For each of some groups, the strongest features offered, but for closed ones and the bias."""

    cdef Features features
    cdef Py_ssize_t count
    cdef set closed
    cdef list names, heaps

    def __init__(self, Features features, list names, Py_ssize_t count):
        self.features, self.names, self.count = features, names, count
        self.closed, self.heaps = features.gate.closed_tags(), [[] for _ in names]

    cdef int offer(self, size_t group, uint32_t address, double strength, uint32_t seen) except -1:
        cdef Row* row = row_at(self.features.table.words, address)
        cdef list heap = self.heaps[group]
        if row.key == BIAS_KEY or field_tag(row, self.features.table.width) in self.closed:
            return 0
        if len(heap) < self.count:
            heapq.heappush(heap, (strength, row.key, seen, address))
        elif heap and strength >= heap[0][0]:
            heapq.heappushpop(heap, (strength, row.key, seen, address))
        return 0

    cdef dict by_group(self):
        cdef Table table = self.features.table
        paths, found = self.features.gate.paths_by_tag(), {name: [] for name in self.names}
        for name, heap in zip(self.names, self.heaps):
            for strength, _, seen, address in sorted(heap, reverse=True):
                path, token = feature_name(row_at(table.words, address), table.width, paths)
                found[name].append(StrongFeature(path, token, strength, seen))
        return found


def strongest_features(Core core, Py_ssize_t count):
    cdef Cloud cloud = core.cloud
    cdef Strongest strongest = Strongest(cloud.features, core.labels, count)
    cdef Learner learner
    cdef size_t label
    cdef double strength, length = max(1.0, usual_length(cloud.features))
    cdef double factors[MAX_SEATS]  # What a unit of each learner's weight adds to the vote.
    for learner in cloud.learners:
        factors[learner.seat] = (
            learner.vote_weight.value * learner.gap_scale * learner.scale(length, length, length)
        )
    cdef uint32_t examples, address = next_row(cloud.table, 0)
    while address:
        row = row_at(cloud.table.words, address)
        strength = favoured_label(cloud, row, factors, &label, &examples)
        if strength > 0:
            strongest.offer(label, address, strength, examples)
        address = next_row(cloud.table, address)
    return strongest.by_group()


def strongest_for_number(NumberModel model, Py_ssize_t count):
    cdef Table table = model.features.table
    cdef Strongest strongest = Strongest(model.features, ["higher", "lower"], count)
    cdef double strength, length = usual_length(model.features)
    cdef uint32_t address = next_row(table, 0)
    while address:
        row = row_at(table.words, address)
        strength = model.effect(row_cells(row), length)
        strength *= row.seen / (row.seen + HALF_TRUST_EXAMPLES)
        if strength:
            strongest.offer(0 if strength > 0 else 1, address, abs(strength), row.seen)
        address = next_row(table, address)
    return strongest.by_group()


cdef double usual_length(Features features) noexcept:
    """How many features an example has had, on average."""
    cdef double total = 0
    cdef uint32_t address = next_row(features.table, 0)
    while address:
        total += row_at(features.table.words, address).seen
        address = next_row(features.table, address)
    return total / max(1.0, features.labels.total[0])


cdef double favoured_label(
    Cloud cloud, Row* row, double* factors, size_t* label, uint32_t* examples
) noexcept:
    """Finds the label to which the feature adds most, and returns its lead over the next."""
    cdef size_t position
    cdef Learner learner
    cdef float* cell
    cdef double value, best = 0, second = 0
    examples[0] = 0
    for position in range(row.capacity):
        if row_labels(row)[position] == NO_LABEL:
            continue
        cell = row_cells(row) + position * cloud.table.width
        value = 0
        for learner in cloud.learners:
            value += factors[learner.seat] * learner.weight(cell, row_labels(row)[position])
        second = max(second, min(best, value))
        if value > best:
            best, label[0] = value, row_labels(row)[position]
            examples[0] = (<uint32_t*>cell)[cloud.features.count_word]
    return (best - second) * examples[0] / (examples[0] + HALF_TRUST_EXAMPLES)


def leading_credits(Core core, Example example not None, Py_ssize_t label):
    cdef Comparison comparison = compare(core, core.predict(example), label)
    if comparison is None:
        return {}
    cdef dict credits = by_field(other_parts(comparison, example))
    cdef size_t f, position = 0
    for f in range(example.field_count):
        if core.cloud.gate.decisions[f].is_open:
            credit_field(credits, comparison, example, f, position)
            position += example.fields[f].feature_count
    if core.cloud.features.has_bias:
        credit_for(credits, BIAS_PATH, "").add(BIAS_KEY, comparison.total_share(position))
    return credits


cdef int credit_field(
    dict credits, Comparison comparison, Example example, size_t f, size_t position
) except -1:
    """Its features are the active ones from that position on."""
    cdef Field* field = example.fields + f
    cdef Feature* feature
    cdef Credit credit = None
    cdef str path = path_of(example, f)
    for feature in (example.features + field.first_feature)[:field.feature_count]:
        if share := comparison.total_share(position):
            if credit is None or field.is_strengths:
                credit = credit_for(credits, path, token_of(example, feature))
            credit.add(feature.key, share)
        position += 1
    return 0


def explain(
    Core core, Example example not None, Py_ssize_t label=-1, bint has_conjunctions=False
):
    cdef Prediction prediction = core.predict(example)
    cdef Comparison comparison = compare(core, prediction, label)
    cdef Voter voter
    if comparison is None:
        return None
    winner, rival = comparison.winner, comparison.rival
    confidence = prediction.confidence
    if winner != prediction.best:
        confidence = prediction.shares[winner] / prediction.total
    parts = feature_parts(comparison, example) + other_parts(comparison, example)
    parts.sort(key=lambda part: -abs(part.value))
    paths = comparison.paths
    total = sum([comparison.lead(voter) for voter in core.cloud.voters])
    offset = 0.0
    if rival >= 0 and prediction.raw_confidence:  # The learned vote's tiebreaks are its logits.
        lead = prediction.tiebreaks[winner] - prediction.tiebreaks[rival]
        offset = prediction.sharpness * lead - total
    return Explanation(
        label=core.labels[winner],
        rival=core.labels[rival] if rival >= 0 else None,
        confidence=confidence,
        parts=parts,
        rest=total + offset - sum([part.value for part in parts]),
        offset=offset,
        conjunctions=paths.conjunctions() if paths and has_conjunctions else [],
    )


cdef Comparison compare(Core core, Prediction prediction, Py_ssize_t label):
    top = [index for index, _ in prediction.top(2)]
    if not top:
        return None
    if label >= 0 and label != top[0]:
        top = [label, top[0]]
    return Comparison(core.cloud, top[0], top[1] if len(top) > 1 else -1, prediction.sharpness)


cdef list other_parts(Comparison comparison, Example example):
    """All but the features'."""
    cdef Cloud cloud = comparison.cloud
    parts = number_parts(comparison, example) + vector_parts(comparison)
    if comparison.rival >= 0 and (voters := [x for x in cloud.voters if x.rule in FOREST_RULES]):
        forest = cloud.trees.forest
        comparison.paths = Paths.between_labels(forest, comparison.winner, comparison.rival)
        parts += forest_parts(comparison, voters, comparison.paths.effects())
    return parts


cdef class Comparison:
    """The winner against the runner-up, in the example that was just predicted."""

    cdef Cloud cloud
    cdef Py_ssize_t winner, rival
    cdef double sharpness
    cdef object paths  # The forest's, once it has been asked.

    def __init__(self, Cloud cloud, winner, rival, sharpness):
        self.cloud, self.winner, self.rival, self.sharpness = cloud, winner, rival, sharpness

    cdef double lead(self, Voter voter) noexcept:
        if self.rival < 0:
            return 0
        cdef double gap = voter.gaps[self.winner] - voter.gaps[self.rival]
        return self.sharpness * voter.vote_weight.value * gap

    cdef double share(self, Learner learner, size_t feature) noexcept:
        """The feature's share of the learner's lead, which the vote has squashed."""
        if self.rival < 0 or min(learner.scores[self.winner], learner.scores[self.rival]) <= ABSENT:
            return 0
        cdef double raw = learner.scores[self.winner] - learner.scores[self.rival]
        cdef double part = learner.part(feature, self.winner) - learner.part(feature, self.rival)
        if raw:
            return part * self.lead(learner) / raw
        return part * self.sharpness * learner.vote_weight.value * learner.gap_scale

    cdef double total_share(self, size_t feature) except? 0:
        cdef double total = 0
        for learner in self.cloud.learners:
            total += self.share(<Learner>learner, feature)
        return total


cdef list feature_parts(Comparison comparison, Example example):
    cdef Cloud cloud = comparison.cloud
    cdef Learner learner
    parts = []
    for position, name in enumerate(active_names(cloud.features, example)):
        shares = {learner.name: comparison.share(learner, position) for learner in cloud.learners}
        parts.append(Part(*name, sum(shares.values()), shares))
    return parts + closed_parts(cloud.features, example)


cdef list number_parts(Comparison comparison, Example example):
    if comparison.cloud.numbers is None:
        return []
    cdef Learner learner = comparison.cloud.numbers.voters[0]
    if learner not in comparison.cloud.voters:
        return []
    paths = [*number_paths(example), BIAS_PATH]
    values = {path: comparison.share(learner, i) for i, path in enumerate(paths)}
    return [Part(path, "", "number", x, {learner.name: x}) for path, x in values.items()]


cdef list vector_parts(Comparison comparison):
    cdef VectorField field
    parts = []
    for field in comparison.cloud.vectors.present:
        by_learner = {learner.name: comparison.lead(learner) for learner in field.learners}
        parts.append(Part(field.path, "", "vector", sum(by_learner.values()), by_learner))
    return parts


cdef list forest_parts(Comparison comparison, list voters, dict effects):
    """Each voter's lead is shared out by the fields' effects. Where those nearly cancel, the lead
    comes from the labels' priors, and is left to the rest."""
    cdef Voter voter
    cdef double total = sum(effects.values()), most
    scales = {}
    for voter in voters:
        most = comparison.sharpness * voter.vote_weight.value * MAX_FOREST_GAP
        scales[voter.name] = max(0.0, min(comparison.lead(voter) / total, most)) if total else 0.0
    return [
        Part(
            path, "", "forest", effect * sum(scales.values()),
            {name: effect * scale for name, scale in scales.items()},
        )
        for path, effect in effects.items()
    ]
