# cython: cdivision=True
"""What a network for a number has learned."""

from libc.stdint cimport uint32_t

from snowstream.learner.features cimport Features, feature_name, field_tag
from snowstream.learner.hashing cimport BIAS_KEY
from snowstream.learner.number_model cimport NumberModel
from snowstream.learner.table cimport Row, Table, next_row, row_at, row_cells

import heapq

from snowstream.learner.inspection import StrongFeature

# A feature seen this often counts half: the weights of rare ones are mostly chance.
cdef double HALF_TRUST_EXAMPLES = 10


def strongest_features(NumberModel model, Py_ssize_t count):
    cdef Features features = model.features
    cdef Table table = features.table
    cdef Row* row
    cdef double strength, length = usual_length(features)
    cdef uint32_t address = next_row(table, 0)
    closed = {key & 0xFFFFFFFF for key, _, _, is_open in features.gate.fields() if not is_open}
    heaps = {"higher": [], "lower": []}
    while address:
        row = row_at(table.words, address)
        strength = model.effect(row_cells(row), length)
        strength *= row.seen / (row.seen + HALF_TRUST_EXAMPLES)
        if strength and row.key != BIAS_KEY and field_tag(row, table.width) not in closed:
            heap = heaps["higher" if strength > 0 else "lower"]
            push = heapq.heappush if len(heap) < count else heapq.heappushpop
            push(heap, (abs(strength), row.key, address))
        address = next_row(table, address)

    paths, strongest = features.gate.paths_by_tag(), {side: [] for side in heaps}
    for side, heap in heaps.items():
        for strength, _, address in sorted(heap, reverse=True):
            row = row_at(table.words, address)
            path, token = feature_name(row, table.width, paths)
            strongest[side].append(StrongFeature(path, token, strength, row.seen))
    return strongest


cdef double usual_length(Features features) noexcept:
    cdef double total = 0
    cdef uint32_t address = next_row(features.table, 0)
    while address:
        total += row_at(features.table.words, address).seen
        address = next_row(features.table, address)
    return total / max(1.0, features.labels.total[0])
