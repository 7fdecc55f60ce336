"""Generated payments whose only labels are weekly chargebacks, on real Kafka, by record time."""

from collections import Counter
from contextlib import closing

from benchmarks.feedback.payments import START, chargebacks, payments
from snowstream.brokers import BrokerSettings, connect
from snowstream.times import to_millis
from tests.service.rig import record_of
from tests.support.commands import Workspace
from tests.support.kafka import unique_name


def worst_day_flagged(folder, servers, seed):
    """The highest share of any day's good payments that is flagged, and the run's result."""
    name, made = unique_name(), payments(73_000, seed)
    config = {"name": name, "broker": {"servers": servers}, "metrics": {"port": None}}
    config["labels"] = {"wait": "30d", "default": "ok"}
    examples = [record_of({"id": each.id, **each.fields}, to_millis(each.time)) for each in made]
    labels = [
        record_of({"id": each.id, "label": each.label}, to_millis(each.time))
        for each in chargebacks(made, seed)
        if each.time <= made[-1].time
    ]
    with closing(connect(BrokerSettings(servers=servers))) as broker:
        for suffix, records in (("examples", examples), ("labels", labels)):
            broker.create_topic(f"{name}-{suffix}", 3, {"retention.ms": "-1"})
            broker.send(f"{name}-{suffix}", records)
    workspace = Workspace(folder, config)
    result = workspace.result("run", "--until-idle")
    assert result["late_labels"]["joined"] == len(labels)
    predicted = {each["id"]: each["prediction"] for each in workspace.tail()}
    good = [((each.time - START).days, predicted[each.id]) for each in made if each.label == "ok"]
    days, flagged = Counter(day for day, _ in good), Counter(d for d, p in good if p == "fraud")
    assert all(prediction is not None for day, prediction in good if day > 30)
    return max(flagged[day] / count for day, count in days.items()), result


def test_chargebacks_alone_flag_few_good_payments_from_the_first_day_on(tmp_path, kafka):
    worst, result = worst_day_flagged(tmp_path, kafka.servers, seed=11)
    assert worst <= 0.01
    assert result["learned"] > 54_000  # All but those of the last 30 days.
