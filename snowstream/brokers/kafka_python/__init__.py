"""Kafka through kafka-python. Whatever uses its private names is in `internals`."""

from snowstream.brokers.kafka_python.client import KafkaPythonClient

__all__ = ["KafkaPythonClient"]
