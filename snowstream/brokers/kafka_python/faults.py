"""kafka-python's exceptions, in Kafka's codes."""

import struct
import traceback

from kafka.errors import KafkaConfigurationError, KafkaError

from snowstream.brokers.kafka.failures import Code, Fault, bug_of
from snowstream.errors import SnowstreamError


def fault_of(error: BaseException) -> Fault:
    while error.args and isinstance(error.args[-1], KafkaError):
        error = error.args[-1]
    if isinstance(error, KafkaConfigurationError):
        return Fault(Code.BAD_OPTION, str(error))
    if isinstance(error, KafkaError):
        return Fault(getattr(error, "errno", None) or Code.OTHER, str(error))
    if _can_be_outage(error):
        return Fault(Code.OTHER, str(error) or type(error).__name__)
    return bug_of(error)


def _can_be_outage(error: BaseException) -> bool:
    """The client raises several of Python's own exceptions when a connection breaks."""
    # A token provider's failure is a SnowstreamError, and a cancelled task ends in GeneratorExit.
    if isinstance(error, OSError | SnowstreamError | GeneratorExit):
        return True
    if type(error) is RuntimeError:  # A closed transport or selector, or no controller.
        return True
    source = _source_of(error)
    if isinstance(error, ValueError | struct.error):  # A closed socket, or a garbled response.
        return source.startswith(("kafka.net.", "kafka.protocol."))
    # A task goes on with a connection that another has closed, and whose transport is None.
    is_on_none = isinstance(error, AttributeError) and "'NoneType'" in str(error)
    return is_on_none and source.startswith("kafka.net.")


def _source_of(error: BaseException) -> str:
    """The last module of the client's, or of ours, that was running when the error was raised."""
    frames = traceback.walk_tb(error.__traceback__)
    modules = [str(frame.f_globals.get("__name__")) for frame, _ in frames]
    return next((m for m in reversed(modules) if m.startswith(("kafka.", "snowstream."))), "")
