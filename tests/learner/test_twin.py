"""The compiled network agrees with its plain-Python twin on random streams."""

import struct
from itertools import product

import pytest

from tests.learner.support import ALL_PARTS, NETWORKS, example, network, probabilities, stream
from tests.learner.twin import Served, Twin

STREAMS = {
    "text": stream(300, seed=1, labels=3),
    "many labels": stream(300, seed=2, labels=21, parts=["text", "strengths"]),
    "everything": stream(300, seed=3, labels=5, parts=ALL_PARTS),
    "one label dominant": [
        row for n, row in enumerate(stream(600, seed=4, labels=2)) if row[1] == "0" or n % 8 == 0
    ],
    "runs": stream(80, seed=5, labels=3, parts=ALL_PARTS)
    + sorted(stream(120, seed=6, labels=4, parts=ALL_PARTS), key=lambda row: row[1]),
}


# The forest's twin takes seconds on these.
SLOW = {(name, rows) for name in ("default", "no gate or bias") for rows in ("everything", "runs")}
CASES = [
    pytest.param(*case, marks=[pytest.mark.slow] * (case in SLOW))
    for case in product(NETWORKS, STREAMS)
]


@pytest.mark.parametrize(("name", "rows"), CASES)
def test_every_prediction_is_the_twins(name, rows):
    core = network(**NETWORKS[name])
    twin = Twin(core.settings)
    for step, (fields, label) in enumerate(STREAMS[rows]):
        message = example(fields)
        seen = message.contents(), message.candidates
        assert probabilities(core, fields) == pytest.approx(twin.predict(*seen), abs=2e-4), step
        core.learn(example(fields), label)
        twin.learn(*seen, label)
    for gate in core.field_gates() if twin.gate else ():
        assert gate.z == pytest.approx(twin.gate.z(gate.path), abs=1e-3)


def as_served(guess, labels):
    values = struct.unpack_from("<d4f4H2f18b", guess)
    top = {labels[k]: p for p, k in zip(values[1:5], values[5:9], strict=True) if k < len(labels)}
    return Served(top, *values[9:11], [lead / 19 for lead in values[11:]])


@pytest.mark.parametrize("labels", [2, 6])
@pytest.mark.slow
def test_late_labels_in_groups_teach_what_they_teach_the_twin(labels):
    core = network()
    twin = Twin(core.settings)
    rows = stream(360, seed=7, labels=labels, parts=["text", "size"])
    for start in range(0, len(rows), 90):
        waiting = []
        for fields, label in rows[start : start + 90]:
            seen = example(fields).contents()
            assert probabilities(core, fields) == pytest.approx(twin.predict(seen, None), abs=2e-4)
            guess = core.predict(example(fields)).guess()
            served = as_served(guess, core.labels)
            if served.sharpness:
                first, second, *_ = served.top
                leads = [d[first] - d[second] for d in twin.gaps(seen, core.labels).values()]
                assert served.leads[: len(leads)] == pytest.approx(leads, abs=0.03)
            waiting.append((label, fields, seen, guess, served))
        for label, fields, seen, guess, served in sorted(waiting, key=lambda row: row[0]):
            core.learn(example(fields), label, served=guess)
            twin.learn(seen, None, label, served)
