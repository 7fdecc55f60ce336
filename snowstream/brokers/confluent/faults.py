"""librdkafka's errors, in Kafka's codes."""

from confluent_kafka import KafkaError, KafkaException

from snowstream.brokers.kafka.failures import Code, Fault, bug_of
from snowstream.errors import SnowstreamError

_OWN_CODES: dict[int, int] = {
    KafkaError._AUTO_OFFSET_RESET: Code.OFFSET_OUT_OF_RANGE,
    KafkaError._LOG_TRUNCATION: Code.OFFSET_OUT_OF_RANGE,
    KafkaError._FENCED: Code.PRODUCER_FENCED,
    KafkaError._INVALID_ARG: Code.BAD_OPTION,
    KafkaError._UNKNOWN_PARTITION: Code.UNKNOWN_TOPIC_OR_PARTITION,
    KafkaError._UNKNOWN_TOPIC: Code.UNKNOWN_TOPIC_OR_PARTITION,
    KafkaError.UNKNOWN_TOPIC_ID: Code.UNKNOWN_TOPIC_OR_PARTITION,
}

# Besides KafkaException, an outage can raise these: a full queue, an error's text that was cut
# inside a character, a token provider's failure, and a callback's failure without its cause.
_OUTAGES = (OSError, BufferError, UnicodeDecodeError, SnowstreamError, SystemError)


def fault_of(cause: object) -> Fault:
    # When fenced, `flush` raises a SystemError around the true one.
    if isinstance(cause, SystemError) and cause.__cause__:
        cause = cause.__cause__
    if isinstance(cause, KafkaException):
        cause = cause.args[0]
    # RuntimeError is for an admin response that lacks some of what was asked for.
    elif isinstance(cause, BaseException) and not (
        isinstance(cause, _OUTAGES) or type(cause) is RuntimeError
    ):
        return bug_of(cause)
    if not isinstance(cause, KafkaError):
        return Fault(Code.OTHER, str(cause) or type(cause).__name__)
    code, text = cause.code(), cause.str()
    # The same code stands for a link that was cut during the login, and for a missing token.
    if code == KafkaError._AUTHENTICATION and "SASL authentication error" in text:
        return Fault(Code.SASL_AUTHENTICATION_FAILED, text)
    return Fault(_OWN_CODES.get(code, max(code, Code.OTHER)), text)
