"""Nodes and links one by one, as SNoW's network files have them. nodes.pyi describes it."""

from libc.math cimport sqrt
from libc.stdint cimport UINT32_MAX, uint32_t, uint64_t

from snowstream.learner.arithmetic cimport double_log
from snowstream.learner.core cimport Core
from snowstream.learner.features cimport feature_name
from snowstream.learner.hashing cimport BIAS_KEY
from snowstream.learner.table cimport (
    NO_LABEL, Row, find_cell, find_slot, next_row, row_at, row_cells, row_labels,
)
from snowstream.learner.threshold cimport ThresholdLearner
from snowstream.learner.voter cimport Learner

from collections import namedtuple
from math import isfinite

from snowstream.errors import UsageError
from snowstream.learner.hashing import feature_key, field_key
from snowstream.learner.layout import BIAS_PATH, MAX_NAME_BYTES, TEXTBOOK_RULES

Node = namedtuple("Node", ["label", "learner", "cloud_confidence", "positives", "negatives"])
Link = namedtuple("Link", ["label", "learner", "path", "token", "examples", "updates", "weight"])

# The cloud confidence after 10^15 mistakes.
MIN_CONFIDENCE = 1e-26
MAX_EXAMPLES = 2**53


cdef int check_textbook(Core core) except -1:
    foreign = [
        f"the learner {learner.name!r} has the rule {learner.rule}"
        for learner in core.settings.learners
        if learner.rule not in TEXTBOOK_RULES
    ] + [f"the field {field.path!r} is a vector" for field in core.cloud.vectors.fields]
    if foreign:
        raise UsageError(
            f"A SNoW network file cannot hold this model: {foreign[0]}, which SNoW lacks. "
            "Train one without vectors, whose network.learners "
            "have the rule winnow, perceptron or naive_bayes."
        )
    return 0


def list_nodes(Core core):
    check_textbook(core)
    confidences = core.cloud_confidences()
    nodes = []
    for index, label in enumerate(core.labels):
        positives = int(core.cloud.labels.positives[index])
        negatives = int(core.cloud.labels.competed[index]) - positives
        for seat, name in enumerate(core.learner_names):
            if (name, label) in confidences:
                nodes.append(Node(label, seat, confidences[name, label], positives, negatives))
    return nodes


def list_links(Core core):
    check_textbook(core)
    return walk_links(core)


def walk_links(Core core):
    cdef dict paths = core.cloud.gate.paths_by_tag()
    cdef uint32_t address = next_row(core.cloud.table, 0)
    while address:
        yield from row_links(core, row_at(core.cloud.table.words, address), paths)
        address = next_row(core.cloud.table, address)


cdef list row_links(Core core, Row* row, dict paths):
    cdef size_t position, label
    cdef Learner learner
    path, token = feature_name(row, core.cloud.table.width, paths)
    links = []
    for position in range(row.capacity):
        label = row_labels(row)[position]
        if label == NO_LABEL:
            continue
        for learner in core.cloud.learners:
            values = read_link(learner, row_cells(row) + position * core.cloud.table.width, label)
            if values:
                links.append(Link(core.labels[label], learner.seat, path, token, *values))
    return links


cdef tuple read_link(Learner learner, float* cell, size_t label):
    cdef uint32_t* counts = <uint32_t*>cell
    cdef uint32_t count = counts[learner.count_word]
    if not learner.has_threshold:
        if count and learner.mask[label] > 0:
            return count, 0, double_log(count / max(learner.labels.positives[label], 1.0))
    elif counts[learner.lane]:
        return count, counts[(<ThresholdLearner>learner).updates_word], cell[learner.lane] + 0.0
    return ()


cdef size_t find_node(Core core, str label, learner) except? 0:
    """The label's index. A new label is added."""
    check_textbook(core)
    if not 0 <= learner < len(core.cloud.learners):
        raise ValueError(f"there is no learner {learner}")
    own_labels = (<Learner>core.cloud.learners[learner]).own_labels
    if own_labels and label not in own_labels:
        raise ValueError(f"learner {learner} has no node for the label {label!r}")
    core._scored = None
    cdef Py_ssize_t index = core.cloud.labels.index_of(label)
    return index if index >= 0 else core.add_label(label)


def set_node(Core core, node):
    if not 0 <= node.cloud_confidence <= 1:
        raise ValueError("a cloud confidence must be from 0 to 1")
    if not (0 <= node.positives <= MAX_EXAMPLES and 0 <= node.negatives <= MAX_EXAMPLES):
        raise ValueError(f"a count of examples must be from 0 to {MAX_EXAMPLES}")
    cdef size_t index = find_node(core, node.label, node.learner)
    core.cloud.labels.total[0] += node.positives - core.cloud.labels.positives[index]
    core.cloud.labels.positives[index] = node.positives
    core.cloud.labels.competed[index] = node.positives + node.negatives
    if node.positives:
        core.labels_learned += core.ages.mark(index)
    # The number of mistakes that gives this confidence.
    cdef double product = 101 * 102 / max(node.cloud_confidence, MIN_CONFIDENCE)
    (<Learner>core.cloud.learners[node.learner]).mistakes[index] = sqrt(product + 0.25) - 101.5


def set_link(Core core, link):
    if not (0 <= link.examples <= UINT32_MAX and 0 <= link.updates <= UINT32_MAX):
        raise ValueError(f"a link's counts must be from 0 to {UINT32_MAX}")
    if not isfinite(link.weight):
        raise ValueError("a weight must be finite")
    cdef size_t label = find_node(core, link.label, link.learner)
    cdef Learner learner = core.cloud.learners[link.learner]
    cdef uint32_t address = find_or_add_feature(core, link.path, link.token)
    cdef size_t cell = find_cell(core.cloud.table.words, address, label, core.cloud.table.width)
    if not cell:
        cell = core.cloud.table.add_cell(&address, label)
    core.labels_learned += core.ages.mark(label)
    cdef uint32_t* counts = <uint32_t*>core.cloud.table.words + cell
    cdef Row* row = row_at(core.cloud.table.words, address)
    if learner.count_word == core.cloud.features.count_word:
        row.seen = max(0, min(link.examples + row.seen - counts[learner.count_word], UINT32_MAX))
    counts[learner.count_word] = link.examples
    if learner.has_threshold:
        counts[(<ThresholdLearner>learner).updates_word] = link.updates
        (<float*>counts)[learner.lane] = (<ThresholdLearner>learner).storable(link.weight)


cdef uint32_t find_or_add_feature(Core core, str path, str token) except 0:
    cdef uint64_t key = BIAS_KEY if path == BIAS_PATH else feature_key(path, token)
    cdef uint32_t address = find_slot(core.cloud.table, key).row
    if address:
        return address
    if path == BIAS_PATH:
        return core.cloud.features.add_feature(key, 0, "", 0)
    cdef bytes path_bytes = path.encode(), token_bytes = token.encode()
    if max(len(path_bytes), len(token_bytes)) > MAX_NAME_BYTES:
        raise ValueError(f"a feature's path or token is longer than {MAX_NAME_BYTES} bytes")
    cdef uint64_t field = field_key(path)
    if not find_slot(core.cloud.gate.table, field).row:
        core.cloud.gate.add_field(field, path_bytes, len(path_bytes))
    return core.cloud.features.add_feature(key, field, token_bytes, len(token_bytes))
