"""librdkafka's errors, in Kafka's codes."""

from confluent_kafka import KafkaError, KafkaException

from snowstream.brokers.kafka.failures import Code, Fault

_OWN_CODES: dict[int, int] = {
    KafkaError._AUTO_OFFSET_RESET: Code.OFFSET_OUT_OF_RANGE,
    KafkaError._LOG_TRUNCATION: Code.OFFSET_OUT_OF_RANGE,
    KafkaError._FENCED: Code.PRODUCER_FENCED,
    KafkaError._INVALID_ARG: Code.BAD_OPTION,
    KafkaError._UNKNOWN_PARTITION: Code.UNKNOWN_TOPIC_OR_PARTITION,
    KafkaError._UNKNOWN_TOPIC: Code.UNKNOWN_TOPIC_OR_PARTITION,
    KafkaError.UNKNOWN_TOPIC_ID: Code.UNKNOWN_TOPIC_OR_PARTITION,
}


def fault_of(cause: object) -> Fault:
    # When fenced, `flush` raises a SystemError around the true one.
    if isinstance(cause, SystemError) and cause.__cause__:
        cause = cause.__cause__
    if isinstance(cause, KafkaException):
        cause = cause.args[0]
    if not isinstance(cause, KafkaError):
        return Fault(Code.OTHER, str(cause) or type(cause).__name__)
    code, text = cause.code(), cause.str()
    # The same code stands for a link that was cut during the login, and for a missing token.
    if code == KafkaError._AUTHENTICATION and "SASL authentication error" in text:
        return Fault(Code.SASL_AUTHENTICATION_FAILED, text)
    return Fault(_OWN_CODES.get(code, max(code, Code.OTHER)), text)
