"""The most that a client allows: a transactional loop that decodes and learns nothing.

Usage: bare_loop.py CLIENT SERVERS NAME. It runs until it is ended.
"""

import sys

BATCH_RECORDS = 20_000
ANSWER = b"x" * 220
ENTRY = b"x" * 400
RETRY_BACKOFF_MS = 5


def with_confluent(servers: str, name: str) -> None:
    from confluent_kafka import Consumer, Producer, TopicPartition

    consumer = Consumer(
        {
            "bootstrap.servers": servers,
            "group.id": name,
            "enable.auto.commit": False,
            "isolation.level": "read_committed",
            "fetch.queue.backoff.ms": 10,
            "fetch.wait.max.ms": 10,
        }
    )
    producer = Producer(
        {
            "bootstrap.servers": servers,
            "transactional.id": name,
            "retry.backoff.ms": RETRY_BACKOFF_MS,
            "log_level": 3,  # It would warn while a new broker finds its coordinator.
        }
    )
    examples, predictions = f"{name}-examples", f"{name}-predictions"
    producer.init_transactions()
    consumer.assign([TopicPartition(examples, 0, 0)])
    group = consumer.consumer_group_metadata()
    while True:
        if (first := consumer.poll(1)) is None:
            continue
        batch = [first, *consumer.consume(BATCH_RECORDS - 1, 0)]
        producer.begin_transaction()
        for message in batch:
            producer.produce(predictions, ANSWER, message.key())
        producer.produce(f"{name}-journal", ENTRY)
        end = TopicPartition(examples, 0, batch[-1].offset() + 1)
        producer.send_offsets_to_transaction([end], group)
        producer.commit_transaction()


def with_kafka_python(servers: str, name: str) -> None:
    from kafka import KafkaConsumer, KafkaProducer, OffsetAndMetadata, TopicPartition

    consumer = KafkaConsumer(
        bootstrap_servers=servers,
        enable_auto_commit=False,
        isolation_level="read_committed",
        max_partition_fetch_bytes=4 << 20,
        max_poll_records=BATCH_RECORDS,
        fetch_max_wait_ms=10,
        metrics_enabled=False,
    )
    producer = KafkaProducer(
        bootstrap_servers=servers,
        transactional_id=name,
        batch_size=512 << 10,
        linger_ms=50,
        retry_backoff_ms=RETRY_BACKOFF_MS,
        metrics_enabled=False,
    )
    examples, predictions = TopicPartition(f"{name}-examples", 0), f"{name}-predictions"
    producer.init_transactions()
    consumer.assign([examples])
    consumer.seek(examples, 0)
    while True:
        if not (batch := consumer.poll(1000).get(examples)):
            continue
        producer.begin_transaction()
        for record in batch:
            producer.send(predictions, ANSWER, record.key, partition=0)
        producer.send(f"{name}-journal", ENTRY, partition=0)
        end = OffsetAndMetadata(batch[-1].offset + 1, "", -1)
        producer.send_offsets_to_transaction({examples: end}, name)
        producer.commit_transaction()


if __name__ == "__main__":
    client, *arguments = sys.argv[1:]
    {"confluent": with_confluent, "kafka-python": with_kafka_python}[client](*arguments)
