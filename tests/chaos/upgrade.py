"""A rolling upgrade under load, from one build of snowstream to another."""

import json
import signal
import time
from contextlib import closing

from tests.chaos import checker
from tests.chaos.fleet import PATIENCE
from tests.chaos.load import SLOW_TICK
from tests.support.admin import wait_until

# Accuracy is compared over this many predictions before the upgrade, and each as many after it.
WINDOW = 500
# Two such windows of one model differ by less, nearly always.
NOISE = 0.03


def rolling_upgrade(fleet, old, new, *, kill_half_way, rate=300):
    """`old` and `new` are each a program and its first arguments. Returns what was measured."""
    first, second = fleet.add(), fleet.add()
    fleet.load.send(4000)
    first.start(program=old).wait_for("serving")
    second.start(program=old).wait_for("standby")
    fleet.wait_for_answers()
    fleet.load.send(2000)  # The accuracy before is that of a model which has learned the stream.
    with fleet.load.flowing(rate, SLOW_TICK):
        fleet.wait_for_answers()
        began = time.time()
        _stop(second)
        if kill_half_way:
            second.start(program=new)
            wait_until(lambda: "is upgraded to fold version" in second.process.log, PATIENCE)
            second.process.send_signal(signal.SIGKILL)
            second.process.wait()
        second.start(program=new).wait_until_ready()
        _stop(first)
        second.wait_for("serving", everywhere=True)
        first.start(program=new).wait_until_ready()
        third = fleet.add().start(program=new).wait_until_ready()
    fleet.load.send(4000)

    audit = fleet.audit()
    audit.assert_promise_holds()  # Each label was learned, so those that waited have joined.
    nodes = (first, second, third)
    for node in nodes:
        node.wait_for_entries(audit.entries)
    for node in nodes:
        node.process.terminate()
    results = [node.process.finish() for node in nodes]
    assert len({result["digest"] for result in results}) == 1
    before, *after = _accuracies(fleet, began)
    assert min(after) >= before - NOISE, (before, after)
    return {
        "messages": audit.messages,
        "lost": len(audit.lost),
        "doubled": len(audit.doubled),
        "late labels joined": results[0]["late_labels"]["joined"],
        "accuracy before": before,
        "worst accuracy after": min(after),
    }


def _stop(node):
    """With shards, an old replica has left by itself once a new one serves any of them."""
    node.process.terminate()
    status = node.process.wait(PATIENCE)
    assert status == 0 or "Upgrade snowstream" in node.process.log, node.process.log


def _accuracies(fleet, began):
    """Of the last window before that time, and of each one after it."""
    with closing(checker.bare_consumer(fleet.servers, "accuracy")) as consumer:
        records = list(checker.read(consumer, f"{fleet.name}-predictions"))
    answers = sorted(
        ((record.timestamp()[1] / 1000, json.loads(record.value())) for record in records),
        key=lambda pair: pair[0],
    )
    scored = [
        (at, each["prediction"] == each["actual"]) for at, each in answers if "actual" in each
    ]
    start = sum(at < began for at, _ in scored) - WINDOW
    assert start >= 0
    return [
        sum(is_right for _, is_right in scored[at : at + WINDOW]) / WINDOW
        for at in range(start, len(scored) - WINDOW + 1, WINDOW)
    ]
