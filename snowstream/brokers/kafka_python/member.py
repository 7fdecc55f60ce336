"""A group's member through kafka-python."""

import time
from typing import Any

from kafka import ConsumerRebalanceListener, KafkaConsumer
from kafka.coordinator.assignors.cooperative_sticky import CooperativeStickyAssignor
from kafka.errors import KafkaTimeoutError, TopicAuthorizationFailedError

from snowstream.brokers.kafka.client import Assignment
from snowstream.brokers.kafka_python.internals import coordinator_of, metadata_of, start_joining

LEAVE_TIMEOUT_MS = 1000

# After this many sessions without a response from the coordinator, a new client starts afresh.
MAX_SILENT_SESSIONS = 3


class OwnersAssignor(CooperativeStickyAssignor, ConsumerRebalanceListener):  # type: ignore[misc]
    """The cooperative-sticky assignor, made to forget partitions that the member has lost."""

    def on_partitions_lost(self, lost: Any) -> None:
        """Otherwise the member would go on claiming them, and take them from their new owner."""
        self.member_assignment = None

    def on_partitions_revoked(self, revoked: Any) -> None:
        pass

    def on_partitions_assigned(self, assigned: Any) -> None:
        pass


class KafkaPythonMember:
    """A `Member` on kafka-python. It drives the group coordinator without the consumer's `poll`."""

    def __init__(self, consumer: KafkaConsumer, assignor: OwnersAssignor, topic: str) -> None:
        self._consumer, self._topic = consumer, topic
        self._coordinator = coordinator_of(consumer)
        self._session_timeout = consumer.config["session_timeout_ms"] / 1000
        self._joining: Any = None
        self._heard_at = time.monotonic()
        consumer.subscribe([topic], listener=assignor)

    def poll(self) -> Assignment:
        metadata = metadata_of(self._consumer)
        if self._topic in metadata.unauthorized_topics:
            raise TopicAuthorizationFailedError(self._topic)
        # A leader that does not know the partitions yet would assign nothing.
        if metadata.partitions_for_topic(self._topic):
            self._poll_coordinator()
        else:
            metadata.request_update()  # One made while another is under way is lost.
        if time.monotonic() > self._heard_at + MAX_SILENT_SESSIONS * self._session_timeout:
            raise KafkaTimeoutError("the group does not answer")
        # No heartbeats are sent while it rejoins, and the group may wait a session for a dead one.
        sessions = 1 if self._joining is None else 2
        partitions = frozenset(partition.partition for partition in self._consumer.assignment())
        return Assignment(partitions, self._heard_at + sessions * self._session_timeout)

    def close(self) -> None:
        self._consumer.close(autocommit=False, timeout_ms=LEAVE_TIMEOUT_MS)

    def _poll_coordinator(self) -> None:
        """The part of the consumer's `poll` that keeps the membership. Nothing is fetched."""
        if self._joining is not None and self._joining.is_done:
            if self._joining.failed():
                raise self._joining.exception
            self._joining, self._heard_at = None, time.monotonic()
        if self._joining is None and self._coordinator.need_rejoin():
            self._joining = start_joining(self._consumer)
        self._coordinator.poll_heartbeat()
        self._heard_at = max(self._heard_at, self._coordinator.heartbeat.last_receive)
