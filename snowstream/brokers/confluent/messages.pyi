from collections.abc import Callable

from confluent_kafka import Message

from snowstream.brokers.interface import Outgoing, Record

def sort_messages(
    messages: list[Message], with_headers: bool
) -> tuple[dict[tuple[str, int], list[Record]], list[Message]]:
    """Each partition's records, and the messages that are errors or ends."""

def produce_all(produce: Callable[..., None], topic: str, records: list[Outgoing]) -> None: ...
