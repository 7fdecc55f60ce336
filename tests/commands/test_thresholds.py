"""`output.thresholds` in the service."""

from collections import Counter

from tests.files.examples import payments, write_rows
from tests.support.admin import wait_until


def test_the_metrics_count_what_is_emitted_and_a_restart_may_change_it(workspace):
    thresholds = "{fraud: 0.02, typo: 0.5}"
    replica = workspace.start(output__thresholds=thresholds).wait_for_role("serving")
    workspace.run("send", write_rows(workspace.path / "a.jsonl", payments(600)))
    wait_until(lambda: replica.metric("examples_total") == 600)
    answers = workspace.tail()
    emitted = Counter(each["prediction"] or "(none)" for each in answers)
    assert set(emitted) == {"ok", "fraud", "(none)"}
    assert {label: replica.metric("predictions_total", label=label) for label in emitted} == emitted
    assert any(x["prediction"] == "fraud" and x["confidence"] < 0.5 for x in answers)
    assert "output.thresholds names fraud, typo" in replica.log
    served = replica.stop()

    again = workspace.result("run", "--until-idle", "--set", "snapshots.path=empty")
    trained = workspace.result("train", "a.jsonl", "--out", "model")
    for key in ("digest", "mistakes", "calibration_error"):
        assert served[key] == again[key] == trained[key]
