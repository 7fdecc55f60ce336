"""The compiled network agrees with its plain-Python twin on random streams."""

import pytest

from tests.learner.support import ALL_PARTS, NETWORKS, example, network, probabilities, stream
from tests.learner.twin import Twin

STREAMS = {
    "text": stream(300, seed=1, labels=3),
    "many labels": stream(300, seed=2, labels=21, parts=["text", "strengths"]),
    "everything": stream(300, seed=3, labels=5, parts=ALL_PARTS),
}


@pytest.mark.parametrize("rows", STREAMS)
@pytest.mark.parametrize("name", NETWORKS)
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
