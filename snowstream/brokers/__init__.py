"""One small interface to a broker, and its implementations."""

from importlib.util import find_spec

from snowstream.brokers.interface import Broker
from snowstream.brokers.settings import BrokerSettings
from snowstream.errors import UsageError

__all__ = ["Broker", "BrokerSettings", "connect"]


def connect(settings: BrokerSettings) -> Broker:
    """Open the broker that the settings name, or say within seconds why it cannot be reached."""
    # A client takes a good part of a second to import, so only the one in use is.
    if settings.is_embedded:
        from snowstream.brokers.embedded import EmbeddedBroker

        return EmbeddedBroker(settings)
    from snowstream.brokers.kafka import KafkaBroker

    if settings.client == "kafka-python":
        from snowstream.brokers.kafka_python import KafkaPythonClient

        return KafkaBroker(settings, KafkaPythonClient)
    if find_spec("confluent_kafka") is None:
        raise UsageError(
            "broker.client is confluent, but confluent-kafka is not installed. Install snowstream "
            "again as '.[confluent]', with `uv tool install` or `pip install`, or set "
            "broker.client to kafka-python."
        )
    from snowstream.brokers.confluent import ConfluentClient

    return KafkaBroker(settings, ConfluentClient)
