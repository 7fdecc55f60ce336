# cython: cdivision=True
"""Why a tag has its probability."""

from snowstream.learner.arithmetic cimport ABSENT
from snowstream.learner.breakdown cimport active_names, closed_parts, number_paths
from snowstream.learner.cloud cimport Cloud
from snowstream.learner.core cimport Core
from snowstream.learner.example cimport Example
from snowstream.learner.tag_vote cimport FIRST_SEAT, TagVote, input_of, is_binary, neutral_score
from snowstream.learner.vectors cimport VectorField
from snowstream.learner.voter cimport Learner, Voter

from snowstream.learner.breakdown import gather
from snowstream.learner.conjunctions import Paths
from snowstream.learner.layout import BIAS_PATH


def explain_tag(Core core, Example example, size_t label):
    """The example must be the one last scored."""
    cdef Cloud cloud = core.cloud
    cdef TagVote vote = <TagVote>core.vote
    cdef VectorField field
    cdef Voter voter
    name, shares = core.labels[label], []
    names = active_names(cloud.features, example)
    for voter in cloud.learners:
        shares += feature_shares(vote, voter, names, label)
    if cloud.numbers is not None and cloud.numbers.voters[0] in cloud.voters:
        names = [(path, "", "number") for path in [*number_paths(example), BIAS_PATH]]
        shares += feature_shares(vote, cloud.numbers.voters[0], names, label)
    for field in cloud.vectors.present:
        for voter in field.learners:
            share = vote.weight(FIRST_SEAT + voter.seat, label) * input_of(voter, label)
            shares.append(((field.path, "", "vector"), voter.name, share))
    if cloud.trees is not None and cloud.trees.voters[0] in cloud.voters:
        shares += forest_shares(vote, cloud, label)
    closed = closed_parts(cloud.features, example)
    return gather(name, vote.probabilities[label], vote.logits[label], shares, closed)


cdef list feature_shares(TagVote vote, Learner learner, list names, size_t label):
    """A voter that only ranks is left to the rest: its say is about the other tags as much."""
    if not is_binary(learner) or learner.scores[label] <= ABSENT:
        return []
    cdef double lead = learner.scores[label] - neutral_score(learner)
    cdef double slope = input_of(learner, label) / lead if lead else 0
    slope *= vote.weight(FIRST_SEAT + learner.seat, label)
    return [(name, learner.name, slope * learner.part(i, label)) for i, name in enumerate(names)]


cdef list forest_shares(TagVote vote, Cloud cloud, size_t label):
    """The fields' effects against the commonest other label, which span -1 to 1."""
    cdef Voter voter
    others = [k for k in range(cloud.labels.count) if k != label]
    rival = max([(cloud.labels.positives[k], k) for k in others])[1]
    effects = Paths.between_labels(cloud.trees.forest, label, rival).effects()
    return [
        ((path, "", "forest"), voter.name, effect * vote.weight(FIRST_SEAT + voter.seat, label))
        for voter in cloud.trees.voters
        for path, effect in effects.items()
    ]
