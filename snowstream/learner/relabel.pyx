"""Renames, merges and drops labels, in all that a network keeps by label."""

from snowstream.learner.ages cimport LabelAges
from snowstream.learner.arrays cimport Array, Floats
from snowstream.learner.cloud cimport Cloud
from snowstream.learner.labels cimport Labels
from snowstream.learner.margin cimport Arow
from snowstream.learner.rehearsal cimport Rehearsal
from snowstream.learner.threshold cimport ThresholdLearner
from snowstream.learner.view cimport View
from snowstream.learner.vote cimport Vote
from snowstream.learner.voter cimport Learner, Voter

import array
from functools import partial
from math import fsum

from snowstream.errors import UsageError
from snowstream.learner.relabel_links import LinkRewriter, Merge

# How merged labels' numbers become one, for every array by the end of its name. None marks an array
# that is not kept by label.
ARRAY_MERGES = {
    "positives": fsum,
    "competed": max,
    "total": None,
    "clock": None,
    "last_learned": max,
    "vote_weight": None,
    "mistakes": fsum,
    "masses": fsum,
    "weights": fsum,
    "variances": min,
    "totals": fsum,
    "scales": max,  # Its voter then works it out anew.
    "offsets": partial(max, key=abs),
    "curvatures": max,
    "miss_rates": max,
    "handicaps": max,
    "usual": fsum,
    "streaks": fsum,
    "recent": fsum,
    "lengths": max,
    "aftermath": None,
    "longest": None,
    "intake": None,
}


def relabel(Cloud cloud, LabelAges ages, Vote vote, Rehearsal rehearsal, mapping):
    """Returns each old label's new index, or -1."""
    cdef Labels labels = cloud.labels
    targets = [mapping.get(name, name) for name in labels.names]
    if targets == labels.names:
        return list(range(labels.count))
    check_targets(cloud, targets)
    by_name = group_labels(labels.names, targets, ages.are_learned())
    places = {name: index for index, name in enumerate(by_name)}
    indexes, groups = [places.get(target, -1) for target in targets], list(by_name.values())

    if None in targets:
        discount_dropped(labels, indexes)
        ages.note_drop()
    move_nodes(cloud, ages, vote, rehearsal, by_name)
    if rehearsal is not None:
        rehearsal.store.relabel(indexes, groups)
    if indexes != list(range(len(indexes))):
        if cloud.trees is not None:
            cloud.trees.relabel(indexes)
        for activity, merges in cell_merges(cloud).items():
            LinkRewriter(activity, merges, indexes, groups).rewrite()
    return indexes


cdef int check_targets(Cloud cloud, list targets) except -1:
    """The settings say which names compete and have nodes, so they must allow for the new ones."""
    cdef Voter voter
    lists = {"network.labels": cloud.labels.closed}
    for voter in cloud.all_voters():
        lists[f"the labels of the learner {voter.name!r}"] = voter.own_labels
    for old, new in zip(cloud.labels.names, targets):
        if new is None or new == old:
            continue
        if not isinstance(new, str) or not new:
            raise UsageError(f"The label {old!r} is mapped to {new!r}. Give a name, or null.")
        for place, listed in lists.items():
            is_needed = listed is cloud.labels.closed or (old in listed and old not in targets)
            if listed and is_needed and new not in listed:
                raise UsageError(
                    f"The label {old!r} is mapped to {new!r}, which is not in {place}. "
                    "Add it there."
                )
    return 0


cdef dict group_labels(list names, list targets, list are_learned):
    """The old indexes of each new label, by its name, in the new order.

    A label that was learned and keeps its name keeps its place. Any other stands where its first
    member did, so a rename is the same whether or not a closed list has added the new name.
    """
    groups, places = {}, {}
    for index, target in enumerate(targets):
        if target is not None:
            groups.setdefault(target, []).append(index)
            if target not in places or (target == names[index] and are_learned[index]):
                places[target] = index
    return {name: groups[name] for name in sorted(places, key=places.get)}


cdef int discount_dropped(Labels labels, list indexes) except -1:
    """Takes the dropped labels' examples out of the total, and out of each label's negatives."""
    cdef size_t k
    cdef double others, negatives
    cdef double lost = fsum([labels.positives[k] for k in range(labels.count) if indexes[k] < 0])
    for k in range(labels.count):
        others = labels.total[0] - labels.positives[k]
        negatives = labels.competed[k] - labels.positives[k]
        if others > 0 and negatives > 0:
            labels.competed[k] -= min(round(negatives * lost / others), negatives)
    labels.total[0] = max(labels.total[0] - lost, 0)
    return 0


cdef int move_nodes(
    Cloud cloud, LabelAges ages, Vote vote, Rehearsal rehearsal, dict groups
) except -1:
    """Adds the new labels to an empty list, and fills their arrays from the old ones."""
    cdef Labels labels = cloud.labels
    cdef size_t old_count = labels.count
    arrays = cloud.arrays() | ages.arrays() | vote.optional_arrays()
    if rehearsal is not None:
        arrays |= rehearsal.runs.arrays()
    rows = set(cloud.vectors.arrays().values())
    merges = {
        values: merge
        for name, values in arrays.items()
        if (merge := ARRAY_MERGES[name.rpartition(".")[2]])
    }
    stored = {values: values.dump() for values in merges}
    for values in merges:
        (<Array>values).size = 0
    clear_labels(cloud)
    for name in groups:
        cloud.add_label(name)
    ages.last_learned()
    vote.fit_labels()
    if rehearsal is not None:
        rehearsal.runs.fit_labels(labels.count)
    for values, merge in merges.items():
        fill(values, stored.pop(values), old_count, values in rows, groups.values(), merge)
    for index, group in enumerate(groups.values()):
        if len(group) > 1:
            labels.competed[index] = max(labels.competed[index], labels.positives[index])
            for voter in cloud.all_voters():
                voter.finish_merge(index)
    return 0


cdef int clear_labels(Cloud cloud) except -1:
    cdef Voter voter
    cdef Labels labels = cloud.labels
    labels.names.clear()
    labels.indexes.clear()
    labels.count = labels.padded_count = labels._allowed.size = labels._listed.size = 0
    for voter in cloud.all_voters():
        voter.label_count = voter._mask.size = voter._scores.size = voter._gaps.size = 0
    for view in cloud.views:
        (<View>view).fit_labels()
    return 0


cdef int fill(Array values, bytes stored, size_t old_count, bint has_rows, groups, merge) except -1:
    """A vector's floats have a row for each label. Others have one number, and may be padded."""
    code = "f" if isinstance(values, Floats) else "d"
    old, new = array.array(code, stored), array.array(code, values.dump())
    width = len(old) // old_count if code == "f" and has_rows else 1
    for index, group in enumerate(groups):
        rows = [old[k * width : (k + 1) * width] for k in group]
        row = array.array(code, map(merge, zip(*rows))) if len(rows) > 1 else rows[0]
        new[index * width : (index + 1) * width] = row
    values.load(new.tobytes())
    return 0


cdef dict cell_merges(Cloud cloud):
    """For each link table's activity, how the learners' words merge."""
    cdef Learner learner
    merges = {cloud.features: {}}
    for learner in [voter for voter in cloud.all_voters() if isinstance(voter, Learner)]:
        words = merges.setdefault(learner.activity, {})
        if learner.rule == "numeric_arow":
            words[learner.lane] = Merge.EXTREMES  # Its links have no counts to weigh a mean by.
        if isinstance(learner, Arow):
            words[(<Arow>learner).variance_word] = Merge.LOWEST
        if isinstance(learner, ThresholdLearner) and (<ThresholdLearner>learner).has_full_links:
            words[learner.count_word] = Merge.HIGHEST_COUNT  # Each counted the same examples.
    return merges
