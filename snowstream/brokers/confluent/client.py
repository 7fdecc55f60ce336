"""confluent-kafka's settings."""

import secrets
from contextlib import closing
from functools import partial
from typing import Any

from confluent_kafka import Consumer, KafkaError
from confluent_kafka.admin import AdminClient

from snowstream.brokers.confluent.admin import ConfluentAdmin
from snowstream.brokers.confluent.consumer import ConfluentConsumer
from snowstream.brokers.confluent.faults import fault_of
from snowstream.brokers.confluent.groups import GroupView
from snowstream.brokers.confluent.logs import ClientLog
from snowstream.brokers.confluent.member import ConfluentMember
from snowstream.brokers.confluent.probe import ConfluentProbe
from snowstream.brokers.confluent.producer import ConfluentProducer
from snowstream.brokers.interface import DEADLINE
from snowstream.brokers.kafka.client import (
    HEARTBEAT_INTERVAL_MS,
    MAX_PRODUCER_BATCH_BYTES,
    MAX_RECONNECT_BACKOFF_MS,
    OWNER_REQUEST_TIMEOUT_MS,
    TRANSACTION_RETRY_BACKOFF_MS,
)
from snowstream.brokers.kafka.failures import Fault
from snowstream.brokers.kafka.health import Health
from snowstream.brokers.kafka.security import Credentials
from snowstream.brokers.settings import BrokerSettings

DEFAULTS = {
    "client.id": "snowstream",
    "socket.timeout.ms": int(DEADLINE * 1000),
    "socket.connection.setup.timeout.ms": int(DEADLINE * 1000),
    "socket.nagle.disable": True,
    "socket.keepalive.enable": True,
    "reconnect.backoff.max.ms": MAX_RECONNECT_BACKOFF_MS,
    "topic.metadata.refresh.interval.ms": 30_000,
    # By default it takes a deleted topic for a new one for half a minute.
    "topic.metadata.propagation.max.ms": 1000,
    "enable.metrics.push": False,
}

# A client learns that a frozen broker has been replaced only from its next metadata. The admin
# client does without: it is replaced instead, and must get no metadata unasked.
FAILOVER_DEFAULTS = {"topic.metadata.refresh.interval.ms": 1000, "metadata.max.age.ms": 90_000}

PRODUCER_DEFAULTS = FAILOVER_DEFAULTS | {
    "retry.backoff.ms": TRANSACTION_RETRY_BACKOFF_MS,
    # It also ages out the group's coordinator. Offsets sent to one that has left the cluster wait
    # for ever: librdkafka's issue 5511.
    "metadata.max.age.ms": 2000,
    "linger.ms": 50,  # Every write ends with a flush, which does not wait for this.
    "message.max.bytes": 100 << 20,  # The topic's limit is the one that counts.
}

READER_DEFAULTS = FAILOVER_DEFAULTS | {
    # The end of a partition shows only after this wait, and a seek may have to wait it out.
    "fetch.wait.max.ms": 25,
    "fetch.queue.backoff.ms": 10,
    "fetch.error.backoff.ms": 100,
    "max.partition.fetch.bytes": 2 << 20,
    "fetch.max.bytes": 8 << 20,
    "queued.max.messages.kbytes": 16 << 10,
}

PRODUCER_FIXED = {
    "enable.idempotence": True,
    "acks": "all",
    "partitioner": "murmur2_random",
    "delivery.report.only.error": True,
    "batch.size": MAX_PRODUCER_BATCH_BYTES,
    "queue.buffering.max.messages": 0,  # No limit: the producer here keeps one of its own.
}

CONSUMER_FIXED = {
    "isolation.level": "read_committed",
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "auto.offset.reset": "error",
    "enable.partition.eof": True,
    "check.crcs": True,
    "group.protocol": "classic",
}

_RESERVED = {
    *PRODUCER_FIXED,
    *CONSUMER_FIXED,
    *("bootstrap.servers", "metadata.broker.list", "allow.auto.create.topics", "transactional.id"),
    *("request.required.acks", "retries", "message.send.max.retries", "auto.commit.enable"),
    *("group.id", "group.instance.id", "partition.assignment.strategy", "session.timeout.ms"),
    *("debug", "log_level", "log.queue", "log.thread.name", "logger", "error_cb", "on_delivery"),
}
RESERVED = _RESERVED | {f"topic.{key}" for key in _RESERVED}


class ConfluentClient:
    """The `Client` for confluent-kafka: it builds each instance's configuration."""

    def __init__(self, settings: BrokerSettings, credentials: Credentials) -> None:
        credentials.refuse_options(RESERVED)
        self._settings, self._credentials = settings, credentials
        security = settings.security
        connection = {
            "bootstrap.servers": settings.servers,
            "security.protocol": security.protocol,
            "ssl.ca.location": security.ca_file,
            "ssl.certificate.location": security.cert_file,
            "ssl.key.location": security.key_file,
            "ssl.key.password": credentials.key_password,
            "sasl.mechanism": security.mechanism,
            "sasl.username": security.username,
            "sasl.password": credentials.password,
        }
        self._connection = {key: str(value) for key, value in connection.items() if value}

    def admin(self, health: Health) -> ConfluentAdmin:
        return ConfluentAdmin(AdminClient(self._config(health)), partial(self._group, health))

    def producer(
        self, health: Health, transactional_id: str | None, group: str | None
    ) -> ConfluentProducer:
        timeout = {"socket.timeout.ms": OWNER_REQUEST_TIMEOUT_MS} if group else {}
        config = self._config(health, PRODUCER_DEFAULTS | timeout) | PRODUCER_FIXED
        if transactional_id:
            config["transactional.id"] = transactional_id
        if group is None:
            return ConfluentProducer(config, health, None)
        with closing(self._group(health, group)) as view:
            return ConfluentProducer(config, health, view.metadata())

    def consumer(self, health: Health, *, headers: bool) -> ConfluentConsumer:
        return ConfluentConsumer(Consumer(self._reader_config(health)), health, headers=headers)

    def probe(self, health: Health, *, headers: bool) -> ConfluentProbe:
        return ConfluentProbe(self._reader_config(health), health, headers=headers)

    def member(self, health: Health, group: str, topic: str) -> ConfluentMember:
        session_ms = int(self._settings.session_timeout * 1000)
        timing = FAILOVER_DEFAULTS | {
            "heartbeat.interval.ms": HEARTBEAT_INTERVAL_MS,
            "session.timeout.ms": session_ms,
            "max.poll.interval.ms": 2 * session_ms,
        }
        config = self._config(health, timing) | CONSUMER_FIXED
        config |= {"group.id": group, "partition.assignment.strategy": "cooperative-sticky"}
        # The client forgets its member id when a failover outlasts the session. As a static member
        # it then takes its own place again, where the group would wait a session for its old self.
        config["group.instance.id"] = f"snowstream-{secrets.token_hex(8)}"
        return ConfluentMember(Consumer(config), health, topic, self._settings.session_timeout)

    def fault_of(self, error: BaseException) -> Fault:
        return fault_of(error)

    def _reader_config(self, health: Health) -> dict[str, Any]:
        # It must name a group, though it neither joins it nor keeps offsets there.
        return self._config(health, READER_DEFAULTS) | CONSUMER_FIXED | {"group.id": "snowstream"}

    def _group(self, health: Health, group: str) -> GroupView:
        return GroupView(self._config(health) | CONSUMER_FIXED, group)

    def _config(self, health: Health, defaults: dict[str, int] | None = None) -> dict[str, Any]:
        def on_error(error: KafkaError) -> None:
            if error.code() != KafkaError._ALL_BROKERS_DOWN:  # The error before it says why.
                health.record_fault(fault_of(error))

        config: dict[str, Any] = DEFAULTS | (defaults or {}) | self._connection
        config |= self._credentials.options
        config |= {"allow.auto.create.topics": False, "error_cb": on_error, "logger": ClientLog()}
        if self._settings.security.token_provider:
            config["oauth_cb"] = self._token
        return config

    def _token(self, _: str) -> tuple[str, float, str, dict[str, str]]:
        token = self._credentials.token()
        return token.value, token.expires_at, "", token.extensions  # The principal is not sent.
