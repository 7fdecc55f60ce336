"""What needs kafka-python's private names, with failover.py. Its version is pinned for their sake.

tests/brokers/test_kafka_python_traps.py shows what the client does without these workarounds.
"""

import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, OffsetAndMetadata, TopicPartition
from kafka.errors import (
    CorruptRecordError,
    KafkaConnectionError,
    SaslAuthenticationFailedError,
    for_code,
)
from kafka.net.compat import KafkaNetClient
from kafka.producer.producer_batch import ProducerBatch
from kafka.producer.transaction_manager import EndTxnHandler
from kafka.protocol.admin import DescribeConfigsRequest
from kafka.record.memory_records import MemoryRecordsBuilder

from snowstream.brokers.interface import Outgoing
from snowstream.brokers.kafka_python.batches import encode_records
from snowstream.brokers.kafka_python.failover import (
    drop_fenced_brokers,
    keep_transaction_requests,
    race_bootstrap_servers,
)
from snowstream.brokers.kafka_python.logs import report_bugs_of_this_thread

# A new client asks for metadata several times in a row, and by default waits 100 ms before each.
METADATA_BACKOFF_MS = 20

TOPIC_RESOURCE = 2


def open_client(
    kind: Any, config: Mapping[str, Any], on_error: Callable[[BaseException], None]
) -> Any:
    """A client that creates no topic, reports failed connections, and leaks no thread."""
    networks = []

    def make_network(**settings: Any) -> KafkaNetClient:
        networks.append(network := KafkaNetClient(**settings))
        # Given to the client itself, these two never reach the part that uses them.
        network.cluster.config["allow_auto_create_topics"] = False
        network.cluster.config["retry_backoff_ms"] = METADATA_BACKOFF_MS
        connect = network._manager._connect

        async def connect_and_report(node: Any, connection: Any, **options: Any) -> None:
            report_bugs_of_this_thread(on_error)  # This runs on the client's I/O thread.
            connection.close_future.add_errback(on_error)
            _report_refused_login(connection, on_error)
            timer = network._net.call_at(options["timeout_at"], lambda: give_up(connection))
            await connect(node, connection, **options)
            network._net.cancel(timer)

        network._manager._connect = connect_and_report
        race_bootstrap_servers(network)
        drop_fenced_brokers(network)
        if kind is KafkaProducer:
            keep_transaction_requests(network)
        return network

    def give_up(connection: Any) -> None:
        """The client's own deadline for connecting leaves out the TLS handshake."""
        if not connection.init_future.is_done:
            connection.close(KafkaConnectionError("the handshake timed out"))

    try:
        return kind(kafka_client=make_network, **config)
    except BaseException:
        for network in networks:
            network.close()
        raise


def _report_refused_login(connection: Any, on_error: Callable[[BaseException], None]) -> None:
    """A broker refuses a login and hangs up. Reading both at once, the client drops the refusal."""
    authenticate = connection._sasl_authenticate

    async def authenticate_and_report(*arguments: Any, **options: Any) -> None:
        transport = connection.transport
        if transport is None:
            raise KafkaConnectionError("the connection was closed before the login")
        receive = transport._sock_recv

        def receive_before_the_end() -> tuple[bytes, Exception | None]:
            data, error = receive()
            return data, None if data else error  # The next read meets the end again.

        transport._sock_recv = receive_before_the_end
        try:
            await authenticate(*arguments, **options)
        except SaslAuthenticationFailedError as error:
            on_error(error)
            raise
        finally:
            del transport._sock_recv

    connection._sasl_authenticate = authenticate_and_report


def metadata_of(client: KafkaConsumer | KafkaProducer) -> Any:
    return client._cluster if isinstance(client, KafkaConsumer) else client._metadata


def live_broker_count(admin: KafkaAdminClient) -> int:
    """`describe_cluster` counts those that are down as well."""
    return len(admin._manager.run(admin._get_cluster_metadata, [])["brokers"])


def topic_settings(admin: KafkaAdminClient, topic: str) -> dict[str, str]:
    """`describe_configs` takes a refusal, or a missing topic, for a topic without settings."""
    request = DescribeConfigsRequest(resources=[(TOPIC_RESOURCE, topic, None)])
    [result] = admin._manager.run(admin._manager.send, request).results
    if result.error_code:
        raise for_code(result.error_code)(topic)
    return {setting.name: setting.value for setting in result.configs}


class BatchSender:
    """Queues whole batches and transaction requests on a producer. None of its calls blocks."""

    def __init__(self, producer: KafkaProducer) -> None:
        self._producer = producer
        self._transactions = transactions = producer._transaction_manager
        self.end_requests = 0
        # The halves of a batch that was too large leave the whole waiting for ever.
        producer._sender._can_split = lambda *_: False
        enqueue = transactions._enqueue_request

        def count_and_enqueue(handler: Any) -> None:
            self.end_requests += isinstance(handler, EndTxnHandler)
            enqueue(handler)

        transactions._enqueue_request = count_and_enqueue

    def add_partitions(self, partitions: Collection[TopicPartition]) -> None:
        """Add them to the transaction in one request."""
        with self._transactions._lock:
            for partition in partitions:
                self._transactions.maybe_add_partition_to_transaction(partition)

    def append(self, partition: TopicPartition, records: list[Outgoing]) -> Any:
        """`send` is slow, and refuses a header without a value, and a record without any."""
        builder = MemoryRecordsBuilder(2, self._producer.config["compression_attrs"], 0)
        inner = builder._builder
        encoded, inner._first_timestamp, inner._max_timestamp = encode_records(
            records, time.time_ns() // 1_000_000
        )
        inner._buffer += encoded
        inner._num_records, inner._last_offset = len(records), len(records) - 1
        builder.skip(len(records))
        batch, accumulator = ProducerBatch(partition, builder), self._producer._accumulator
        with accumulator._tp_lock(partition):
            accumulator._incomplete.add(batch)
            accumulator._batches[partition].append(batch)
        self._producer._sender.wakeup()
        return batch.produce_future

    def start_offsets(self, offsets: Mapping[TopicPartition, int], group: str) -> Any:
        positions = {key: OffsetAndMetadata(offset, "", -1) for key, offset in offsets.items()}
        return self._wake_sender(self._transactions.send_offsets_to_transaction(positions, group))

    def start_init(self) -> Any:
        return self._wake_sender(self._transactions.initialize_transactions())

    def start_commit(self) -> Any:
        self.end_requests = 0
        return self._wake_sender(self._transactions.begin_commit())

    @property
    def error(self) -> Exception | None:
        """The public calls report it as text inside another error, or wait on regardless."""
        error: Exception | None = self._transactions.last_error
        return error

    def abandon(self) -> None:
        """`close` would first send what is pending, and leaks its thread if it cannot."""
        producer, network = self._producer, self._producer._sender._client
        producer._closed = True
        producer._unregister_cleanup()
        with suppress(RuntimeError):
            network._net.call_soon_threadsafe(network._manager.close)
        producer._sender.force_close()

    def _wake_sender(self, result: Any) -> Any:
        self._producer._sender.wakeup()
        return result


class RawFetcher:
    """Passes on each partition's fetch response undecoded, where the consumer would decode it.

    `take` gets the partition, the offset asked for and the response. It returns the offset at which
    to go on, and the leader's epoch at the last batch read.
    """

    def __init__(
        self, consumer: KafkaConsumer, take: Callable[[TopicPartition, int, Any], tuple[int, int]]
    ) -> None:
        self._fetcher = fetcher = consumer._fetcher
        check = fetcher._parse_fetched_data

        def check_and_take(fetch: Any) -> None:
            partition = fetch.topic_partition
            # The client would raise for a batch that the broker or its own parser cannot frame.
            response, records = fetch.partition_data, fetch.partition_data.records
            is_corrupt = response.error_code == CorruptRecordError.errno
            response.records, response.error_code = b"", 0 if is_corrupt else response.error_code
            is_current = check(fetch) is not None
            response.records, response.error_code = records, CorruptRecordError.errno * is_corrupt
            if is_current:
                offset, epoch = take(partition, fetch.fetched_offset, fetch.partition_data)
                if offset > fetch.fetched_offset:
                    position = OffsetAndMetadata(offset, "", epoch)
                    consumer._subscription.assignment[partition].position = position
                    # A fetch's bytes go to the partitions in order, so they must take turns.
                    consumer._subscription.move_partition_to_end(partition)

        fetcher._parse_fetched_data = check_and_take

    def collect(self) -> None:
        self._fetcher.fetched_records()

    def request(self, broker_wait_ms: int) -> None:
        self._fetcher.maybe_validate_positions()
        self._fetcher.validate_offsets_if_needed()
        self._fetcher.config["fetch_max_wait_ms"] = broker_wait_ms
        self._fetcher.send_fetches()

    def in_flight(self) -> list[Any]:
        return list(self._fetcher._fetch_futures)


def uncompressed(batch: Any) -> memoryview:
    batch._maybe_uncompress()
    return memoryview(batch._buffer)[batch._pos :]


def coordinator_of(consumer: KafkaConsumer) -> Any:
    return consumer._coordinator


def start_joining(consumer: KafkaConsumer) -> Any:
    """A join that ends between two polls is thrown away and made again. This one is awaited."""
    return consumer._manager.call_soon(consumer._coordinator.ensure_active_group_async)
