"""Writing through confluent-kafka."""

import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Producer, TopicPartition

from snowstream.brokers.confluent.faults import fault_of
from snowstream.brokers.confluent.logs import ClientLog
from snowstream.brokers.confluent.messages import produce_all
from snowstream.brokers.interface import DEADLINE, Partition
from snowstream.brokers.kafka.client import (
    FAILOVER_DEADLINE,
    MAX_PRODUCER_BATCH_BYTES,
    TopicRecords,
)
from snowstream.brokers.kafka.health import Health
from snowstream.brokers.records import split_by_size

# The client copies each record, so a large transaction is queued only as fast as it is sent.
MAX_PENDING_BYTES = 32 << 20

# A blocking call is repeated with this timeout, to notice that the producer has been closed.
CALL_TIMEOUT = 0.1

# A call holds the GIL, at about a microsecond a record, while a request over HTTP may be waiting.
RECORDS_PER_CALL = 1000


class _CoordinatorLog(ClientLog):
    """A logger that notices a lost transaction coordinator, after which requests are re-sent.

    librdkafka reports this nowhere but in its log.
    """

    def __init__(self) -> None:
        self.has_failed = False

    def log(self, level: int, _format: str, facility: str, _name: str, line: str) -> None:
        if facility in ("FAIL", "REQTMOUT") and "TxnCoordinator" in line:
            self.has_failed = True
        super().log(level, _format, facility, _name, line)


class ConfluentProducer:
    """A `Producer` on confluent-kafka."""

    def __init__(self, config: dict[str, Any], health: Health, group_metadata: object) -> None:
        self._health, self._group_metadata = health, group_metadata
        self._log = _CoordinatorLog()
        self._errors: list[KafkaError] = []
        self._is_closed = False
        self._lock = threading.Lock()
        errors = self._errors
        own = {
            # Without `debug`, a failure that repeats an earlier one is not logged.
            "debug": "broker",
            "logger": self._log,
            "on_delivery": lambda error, _: errors.append(error),
        }
        self._producer = Producer(config | own)

    def send(self, write: TopicRecords) -> None:
        with self._lock:
            self._produce([write])
            self._flush()

    def init_transactions(self) -> None:
        with self._lock:
            self._complete(self._producer.init_transactions)

    def commit(self, writes: Sequence[TopicRecords], offsets: Mapping[Partition, int]) -> bool:
        with self._lock:
            self._producer.begin_transaction()
            self._produce(writes)
            self._flush()
            if offsets:
                positions = [TopicPartition(*key, offset) for key, offset in offsets.items()]
                store = self._producer.send_offsets_to_transaction
                # This call cannot be resumed: a short timeout would end its request in flight.
                self._complete(lambda _: store(positions, self._group_metadata, FAILOVER_DEADLINE))
            self._log.has_failed = False
            self._complete(self._producer.commit_transaction)
            return self._log.has_failed

    def close(self) -> None:
        self._is_closed = True
        with self._lock:
            self._discard()
            del self._producer  # Its own `close` would try to finish, and warn when it cannot.

    def _discard(self) -> None:
        """A refusal of records that is handled while the client ends frees memory twice.

        So each record must have been reported first. `purge` does not wait for that, unless
        it is told not to block, and then it holds the GIL.
        """
        for _ in range(int(DEADLINE / CALL_TIMEOUT)):
            self._producer.purge()
            with suppress(KafkaException, SystemError):  # It has been fenced.
                if not self._producer.flush(CALL_TIMEOUT):
                    return

    def _produce(self, writes: Sequence[TopicRecords]) -> None:
        for topic, records, max_batch_bytes in writes:
            # Its batches have one size for all topics, so only a flush can keep them smaller.
            has_low_limit = max_batch_bytes < MAX_PRODUCER_BATCH_BYTES
            chunks = split_by_size(records, max_batch_bytes if has_low_limit else MAX_PENDING_BYTES)
            for index, chunk in enumerate(chunks):
                if index:
                    self._flush()
                for start in range(0, len(chunk), RECORDS_PER_CALL):
                    produce_all(
                        self._producer.produce, topic, chunk[start : start + RECORDS_PER_CALL]
                    )

    def _flush(self) -> None:
        fewest = len(self._producer)  # It counts lines of the log too, so it can rise.
        while left := self._producer.flush(CALL_TIMEOUT):
            self._check()
            if left < fewest:
                fewest = left
                self._health.record_progress()
        self._check()
        self._health.record_progress()

    def _complete(self, call: Callable[[float], None]) -> None:
        """A call that has timed out goes on where it was when it is made again."""
        while True:
            try:
                call(CALL_TIMEOUT)
            except KafkaException as error:
                if not error.args[0].retriable():
                    raise
                self._producer.poll(0)
                self._check()
            else:
                self._producer.poll(0)
                self._health.record_progress()
                return

    def _check(self) -> None:
        if self._errors:
            error = max(self._errors, key=lambda error: fault_of(error).code)
            if error.code() == KafkaError._PURGE_QUEUE and not self._is_closed:
                # The transaction has failed, and only a transactional call tells why.
                self._producer.begin_transaction()
            raise KafkaException(error)
        if self._is_closed:
            raise KafkaException(KafkaError(KafkaError._DESTROY))
