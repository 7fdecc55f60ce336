"""Kafka through confluent-kafka, which wraps librdkafka."""

from snowstream.brokers.confluent.client import ConfluentClient

__all__ = ["ConfluentClient"]
