"""A broker in one SQLite file, which the processes of one machine share."""

from snowstream.brokers.embedded.broker import EmbeddedBroker

__all__ = ["EmbeddedBroker"]
