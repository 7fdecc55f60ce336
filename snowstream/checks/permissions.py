"""Tries what the service will do on Kafka, as far as that goes without writing a record.

The service's own transactional ids and owners' group are never touched: taking the one would
fence a running owner, and joining the other could take a shard from it.
"""

import secrets
import time
from collections.abc import Callable
from contextlib import closing

from snowstream.brokers.interface import DEADLINE, Broker, BrokerError, Partition, Topic
from snowstream.checks.report import Report
from snowstream.config import Config

POLL_SECONDS = 0.05


def check_permissions(
    report: Report, config: Config, broker: Broker, present: dict[str, Topic]
) -> set[str]:
    """Returns the topics that can be read."""
    readable = set()
    for name in (*config.topic_names.inputs, *config.topic_names.internal):
        if name in present:
            with report.check("permissions"):
                _read(broker, Partition(name, 0))
                readable.add(name)
    with report.check("permissions"):
        broker.writer(f"{config.name}-doctor").close()
    if readable:
        with report.check("permissions"):
            _join_group(config, broker, min(readable))
    with report.check("permissions") as check:
        if check.is_clean:
            reading = f", join a group and read {len(readable)} topic(s)" if readable else ""
            check.ok(f"This user may take a transactional id{reading}.")
        if not readable:
            check.note("Groups cannot be checked until there is a topic to read.")
        check.note(
            "Create and Write on topics cannot be checked without writing, nor can Amazon MSK's "
            "WriteDataIdempotently. Groups and transactional ids were tried as "
            f"{config.name}-doctor, which only an ACL on the name's prefix allows."
        )
    return readable


def _read(broker: Broker, partition: Partition) -> None:
    with closing(broker.reader()) as reader:
        reader.seek(broker.end_offsets([partition]))
        _wait_for(lambda: reader.poll(POLL_SECONDS), f"reading {partition}")


def _join_group(config: Config, broker: Broker, topic: str) -> None:
    broker.group_offsets(config.name, [Partition(topic, 0)])
    # A group of its own each time: a second member might be assigned nothing.
    group = f"{config.name}-doctor-{secrets.token_hex(4)}"
    membership = broker.join(group, topic)
    try:
        _wait_for(membership.assigned, f"joining the group {group}")
    finally:
        membership.leave()


def _wait_for(answer: Callable[[], object], doing: str) -> None:
    give_up_at = time.monotonic() + 2 * DEADLINE
    while not answer():
        if time.monotonic() > give_up_at:
            raise BrokerError(
                f"Kafka did not answer to {doing}. Check the cluster's health, and that the "
                "addresses that it advertises can be reached from here."
            )
        time.sleep(POLL_SECONDS)
