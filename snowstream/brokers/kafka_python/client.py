"""kafka-python's settings."""

import difflib
import threading
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.errors import KafkaConfigurationError
from kafka.net.sasl.oauth import AbstractTokenProvider

from snowstream.brokers.interface import DEADLINE, Refused
from snowstream.brokers.kafka.client import (
    HEARTBEAT_INTERVAL_MS,
    MAX_RECONNECT_BACKOFF_MS,
    OWNER_REQUEST_TIMEOUT_MS,
    TRANSACTION_RETRY_BACKOFF_MS,
)
from snowstream.brokers.kafka.failures import Fault
from snowstream.brokers.kafka.health import Health
from snowstream.brokers.kafka.security import Credentials
from snowstream.brokers.kafka_python.admin import KafkaPythonAdmin
from snowstream.brokers.kafka_python.consumer import KafkaPythonConsumer
from snowstream.brokers.kafka_python.faults import fault_of
from snowstream.brokers.kafka_python.internals import open_client
from snowstream.brokers.kafka_python.logs import capture_log
from snowstream.brokers.kafka_python.member import KafkaPythonMember, OwnersAssignor
from snowstream.brokers.kafka_python.producer import KafkaPythonProducer
from snowstream.brokers.settings import BrokerSettings

DEFAULTS = {
    "client_id": "snowstream",
    "metrics_enabled": False,
    "bootstrap_timeout_ms": int(DEADLINE * 1000),
    "request_timeout_ms": int(DEADLINE * 1000),
    "max_block_ms": int(DEADLINE * 1000),
    "reconnect_backoff_max_ms": MAX_RECONNECT_BACKOFF_MS,
    "metadata_max_age_ms": 30_000,
    "max_partition_fetch_bytes": 4 << 20,
    "fetch_max_bytes": 8 << 20,
    "heartbeat_interval_ms": HEARTBEAT_INTERVAL_MS,
}

FIXED = {
    "enable_idempotence": True,
    "acks": -1,
    "retries": float("inf"),
    "isolation_level": "read_committed",
    "enable_auto_commit": False,
    "auto_offset_reset": "none",
    "allow_auto_create_topics": False,
    "check_crcs": True,
    # In a session, a partition with nothing new is left out of the answer.
    "enable_incremental_fetch_sessions": False,
}

RESERVED = {
    *FIXED,
    *("bootstrap_servers", "api_version", "kafka_client", "transactional_id", "partitioner"),
    *("group_id", "group_instance_id", "partition_assignment_strategy", "session_timeout_ms"),
    *("key_serializer", "value_serializer", "key_deserializer", "value_deserializer"),
}

KNOWN = {*KafkaAdminClient.DEFAULT_CONFIG, *KafkaConsumer.DEFAULT_CONFIG}
KNOWN |= {*KafkaProducer.DEFAULT_CONFIG}


class _TokenProvider(AbstractTokenProvider):  # type: ignore[misc]
    """The user's token provider, in the form that kafka-python takes."""

    def __init__(self, credentials: Credentials) -> None:
        self._credentials = credentials
        self._this_thread = threading.local()  # Every client logs in on a thread of its own.

    def token(self) -> str:
        self._this_thread.token = token = self._credentials.token()
        return token.value

    def extensions(self) -> dict[str, str]:
        """The client asks for them right after the token."""
        return dict(self._this_thread.token.extensions)


class KafkaPythonClient:
    """The `Client` for kafka-python: it builds each instance's configuration."""

    def __init__(self, settings: BrokerSettings, credentials: Credentials) -> None:
        credentials.refuse_options(RESERVED)
        for key in credentials.options.keys() - KNOWN:
            nearest = difflib.get_close_matches(key, KNOWN, n=1)
            hint = f"Did you mean {nearest[0]}?" if nearest else "Leave it out."
            raise Refused(f"broker.options has {key}, which kafka-python does not know. {hint}")
        capture_log()
        self._settings, self._options = settings, credentials.options
        self._connection: dict[str, object] = {
            "bootstrap_servers": settings.servers,
            "security_protocol": settings.security.protocol,
            "ssl_context": credentials.tls,
            "sasl_mechanism": settings.security.mechanism,
            "sasl_plain_username": settings.security.username,
            "sasl_plain_password": credentials.password,
            "sasl_oauth_token_provider": _TokenProvider(credentials),
        }
        if any(key.startswith("ssl_") for key in self._options):
            # Given a context, the client would ignore them.
            self._connection |= {
                "ssl_context": None,
                "ssl_cafile": settings.security.ca_file,
                "ssl_certfile": settings.security.cert_file,
                "ssl_keyfile": settings.security.key_file,
                "ssl_password": credentials.key_password,
            }

    def admin(self, health: Health) -> KafkaPythonAdmin:
        return KafkaPythonAdmin(self._open(KafkaAdminClient, health))

    def producer(
        self, health: Health, transactional_id: str | None, group: str | None
    ) -> KafkaPythonProducer:
        producer = self._open(
            KafkaProducer,
            health,
            transactional_id=transactional_id,
            retry_backoff_ms=TRANSACTION_RETRY_BACKOFF_MS,
            **({"request_timeout_ms": OWNER_REQUEST_TIMEOUT_MS} if group else {}),
        )
        return KafkaPythonProducer(producer, health, group)

    def consumer(self, health: Health, *, headers: bool) -> KafkaPythonConsumer:
        return KafkaPythonConsumer(self._open(KafkaConsumer, health), headers=headers)

    def probe(self, health: Health, *, headers: bool) -> KafkaPythonConsumer:
        return self.consumer(health, headers=headers)

    def member(self, health: Health, group: str, topic: str) -> KafkaPythonMember:
        session_ms = int(self._settings.session_timeout * 1000)
        consumer = self._open(
            KafkaConsumer,
            health,
            group_id=group,
            session_timeout_ms=session_ms,
            max_poll_interval_ms=2 * session_ms,
            partition_assignment_strategy=[assignor := OwnersAssignor()],
        )
        return KafkaPythonMember(consumer, assignor, topic)

    def fault_of(self, error: BaseException) -> Fault:
        return fault_of(error)

    def _open(self, kind: Any, health: Health, **own: Any) -> Any:
        config = DEFAULTS | self._connection | own | self._options | FIXED
        config = {key: value for key, value in config.items() if key in kind.DEFAULT_CONFIG}
        try:
            return open_client(kind, config, lambda error: health.record_fault(fault_of(error)))
        except (TypeError, ValueError) as error:
            if not self._options:  # Only those can be wrong.
                raise
            raise KafkaConfigurationError(str(error)) from None
