"""One fetch through confluent-kafka, which also notices what the client does not report."""

import json
from typing import Any, NamedTuple

from confluent_kafka import Consumer

from snowstream.brokers.confluent.consumer import ConfluentConsumer
from snowstream.brokers.interface import Fetched, Partition
from snowstream.brokers.kafka.client import MALFORMED_RECORDS, Damage, FetchResult
from snowstream.brokers.kafka.health import Health

STATISTICS_INTERVAL_MS = 100


class _Statistics(NamedTuple):
    """The client's count of responses that it could not parse to their end, and its position."""

    partial_responses: int
    next_offsets: dict[Partition, int]


class ConfluentProbe(ConfluentConsumer):
    """A `Consumer` for one partition and one start, which reads the client's statistics.

    Only they show that the client has passed aborted records, or is stuck at a malformed one.
    """

    def __init__(self, config: dict[str, Any], health: Health, *, headers: bool) -> None:
        reports: list[str] = []
        own = {"statistics.interval.ms": STATISTICS_INTERVAL_MS, "stats_cb": reports.append}
        super().__init__(Consumer(config | own), health, headers=headers)
        self._reports = reports
        self._partial_responses = 0

    def fetch(self, timeout: float) -> dict[Partition, FetchResult]:
        # Statistics overtake records, so they count only if a later fetch returns nothing.
        report = self._reports[-1] if self._reports else None
        self._reports.clear()
        if (results := super().fetch(timeout)) or report is None:
            return results
        statistics = _parse(report)
        [(partition, position)] = self._positions.items()
        if (next_offset := statistics.next_offsets.get(partition, 0)) > position:
            return {partition: FetchResult(Fetched([], next_offset, at_end=False))}
        # A response's first batch is never truncated. The position shows only after the next one.
        if 0 < self._partial_responses < statistics.partial_responses:
            nothing = Fetched([], position, at_end=False)
            return {partition: FetchResult(nothing, damage=Damage(MALFORMED_RECORDS))}
        self._partial_responses = statistics.partial_responses
        return {}


def _parse(report: str) -> _Statistics:
    statistics = json.loads(report)
    return _Statistics(
        sum(broker["rxpartial"] for broker in statistics["brokers"].values()),
        {
            Partition(name, partition["partition"]): partition["next_offset"]
            for name, topic in statistics["topics"].items()
            for partition in topic["partitions"].values()
        },
    )
