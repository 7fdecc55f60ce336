"""`promote` checks the new model against the one that serves, and `status` says who does."""

import threading

import pytest

from snowstream.errors import UsageError
from snowstream.operations.models import delete, status
from tests.service.rig import HOUR, START, tickets

TICKETS = tickets(600)
BLIND = {"input": {"only": ["txet"]}}


@pytest.fixture
def served(rig):
    rig.send(TICKETS[:300], at=START)
    rig.serve()
    return rig


def test_a_clearly_worse_model_needs_force(served):
    served.replay("blind", **BLIND)
    with pytest.raises(UsageError, match=r"blind is clearly worse than main: accuracy .*--force"):
        served.promote("blind")
    assert status(served.pipeline())["promoted"] is None
    assert served.promote("blind", force=True).check == "forced"
    assert status(served.pipeline())["promoted"] == "blind"


def test_a_model_that_is_as_good_passes(served):
    served.replay("v2", network={"bias": False})
    assert served.promote("v2").check == "passed"
    assert served.promote("main").check == "no_rival"


def test_inherited_scores_are_no_evidence_and_later_ones_are(served):
    served.replay("blind", source=served.snapshots()[0], **BLIND)
    promotion = served.promote("blind")
    assert promotion.check == "too_few_labels"
    assert "0 example(s) in common" in promotion.reason
    served.promote("main")
    served.send(TICKETS[300:], at=START + HOUR)
    served.serve()
    with pytest.raises(UsageError, match="clearly worse"):
        served.promote("blind")


def test_a_rollback_is_never_refused_and_loads_no_model(rig, monkeypatch):
    rig.send(TICKETS[:300])
    rig.serve(**BLIND)
    rig.replay("v2")
    assert rig.promote("v2").check == "passed"
    service = rig.start(model="v2")
    for ticket in TICKETS[300:340]:
        rig.send([ticket])
        rig.settle(service)
    rig.stop(service)
    monkeypatch.delattr("snowstream.model.model.Model.decode")
    assert rig.promote("main").check == "rollback"


def test_a_new_model_under_the_old_name_is_no_rollback(served):
    served.replay("v2")
    served.promote("v2")
    served.serve(model="v2")
    delete(served.pipeline(), "main")
    served.replay("main", **BLIND)
    with pytest.raises(UsageError, match="clearly worse"):
        served.promote("main")


def test_a_serving_model_that_cannot_be_loaded_is_easy_to_replace(served, embedded_admin):
    models = served.pipeline().models
    embedded_admin.delete_records(models, served.broker.end_offsets([models])[models])
    for path in served.snapshots():
        path.write_bytes(path.read_bytes()[:-9])
    served.replay("v2")
    assert served.promote("v2").check == "failed_to_run"


def test_status_does_not_take_the_last_to_answer_for_alive(served, monkeypatch):
    def skip(seconds):
        served.clock.skipped += seconds

    def is_answering():
        found = status(served.pipeline())
        assert (found["serving"], found["shards"][0]["serving"]) == ("main", "main")
        return found["is_answering"]

    monkeypatch.setattr(served.clock, "sleep", skip)
    assert is_answering() is None
    served.send(TICKETS[300:310])
    assert is_answering() is False
    service = served.start()
    with monkeypatch.context() as patch:
        patch.setattr(
            served.clock, "sleep", lambda _: service.run(threading.Event(), until_idle=True)
        )
        assert is_answering() is True
    served.stop(service)
    skip(600)
    assert is_answering() is False
