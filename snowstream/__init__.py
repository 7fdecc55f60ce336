"""A classifier that lives on a Kafka topic and learns as labels come."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from snowstream.api.network import Network

__all__ = ["Network"]


def __getattr__(name: str) -> object:
    # Every module's import passes through this file, so it loads nothing until it is asked to.
    if name == "Network":
        from snowstream.api.network import Network

        return Network
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
