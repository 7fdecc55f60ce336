"""What `doctor` says of a topic's copies."""

from types import SimpleNamespace

import pytest

from snowstream.brokers.interface import Replication
from snowstream.checks.report import Report
from snowstream.checks.topics import check_replication


@pytest.mark.parametrize(
    ("replication", "level", "text"),
    [
        (Replication(3, in_sync=3, min_in_sync=2, brokers=3), "ok", "replication factor 3"),
        (Replication(1, in_sync=1, min_in_sync=1, brokers=1), "note", "With 1 broker"),
        (Replication(1, in_sync=1, min_in_sync=1, brokers=5), "warning", "Raise the factor to 3"),
        (Replication(3, in_sync=3, min_in_sync=1, brokers=3), "warning", "replicas to 2"),
        (Replication(3, in_sync=3, min_in_sync=3, brokers=3), "warning", "one broker restarts"),
        (Replication(3, in_sync=2, min_in_sync=2, brokers=2), "warning", "only 2 in sync"),
        (Replication(3, in_sync=1, min_in_sync=2, brokers=1), "problem", "takes no writes"),
    ],
)
def test_topics_that_are_alike_get_one_finding(replication, level, text):
    report = Report()
    check_replication(report, SimpleNamespace(replication=lambda _: replication), ["a", "b"])
    [finding] = report.findings
    assert finding.level == level
    assert finding.text.startswith("a, b:") and text in finding.text
