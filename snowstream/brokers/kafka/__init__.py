"""Real Kafka: the deadlines, explanations and bookkeeping that both client libraries share."""

from snowstream.brokers.kafka.broker import KafkaBroker

__all__ = ["KafkaBroker"]
