"""Kafka's error codes, and what each means for the user."""

import traceback
from enum import IntEnum
from typing import NamedTuple

from snowstream.brokers.interface import BrokerError, Fenced, OffsetGone, Refused


class Code(IntEnum):
    """The error codes of Kafka's protocol that are told apart, and a few negative ones of ours."""

    OTHER = -1
    BAD_OPTION = -2
    """Not one of Kafka's: the client refuses its own settings."""
    BUG = -3
    """Nor is this: an exception that no outage explains. The fault's text is its traceback."""
    OFFSET_OUT_OF_RANGE = 1
    CORRUPT_MESSAGE = 2
    UNKNOWN_TOPIC_OR_PARTITION = 3
    MESSAGE_TOO_LARGE = 10
    INVALID_TOPIC = 17
    RECORD_LIST_TOO_LARGE = 18
    INCONSISTENT_GROUP_PROTOCOL = 23
    INVALID_SESSION_TIMEOUT = 26
    TOPIC_AUTHORIZATION_FAILED = 29
    GROUP_AUTHORIZATION_FAILED = 30
    CLUSTER_AUTHORIZATION_FAILED = 31
    INVALID_TIMESTAMP = 32
    UNSUPPORTED_SASL_MECHANISM = 33
    ILLEGAL_SASL_STATE = 34
    UNSUPPORTED_VERSION = 35
    TOPIC_ALREADY_EXISTS = 36
    INVALID_PARTITIONS = 37
    INVALID_REPLICATION_FACTOR = 38
    INVALID_CONFIG = 40
    POLICY_VIOLATION = 44
    INVALID_PRODUCER_EPOCH = 47
    INVALID_TRANSACTION_TIMEOUT = 50
    TRANSACTIONAL_ID_AUTHORIZATION_FAILED = 53
    SASL_AUTHENTICATION_FAILED = 58
    INVALID_RECORD = 87
    PRODUCER_FENCED = 90


class Fault(NamedTuple):
    """A client's error, as a `Code` and a text. The text may hold secrets."""

    code: int
    text: str


class ProgrammingError(Exception):
    """A bug in a client or in its use. It is no `SnowstreamError`, so it crashes the process.

    It stands in for the original exception, whose traceback it quotes without the secrets.
    """


def bug_of(error: BaseException) -> Fault:
    return Fault(Code.BUG, "".join(traceback.format_exception(error)).rstrip())


def _no_acl(resource: str) -> str:
    return f"No ACL allows this user that on the {resource}: docs/brokers.md lists those needed."


_TOO_LARGE = "A record is too large: raise the topic's max.message.bytes."
_CREATE_BY_HAND = "Create the topic by hand, with settings that the cluster accepts."

REMEDIES: dict[int, str] = {
    Code.BAD_OPTION: (
        "Check broker.security and broker.options, where each client has its own names: "
        "kafka-python's compression_type is confluent's compression.type."
    ),
    Code.MESSAGE_TOO_LARGE: _TOO_LARGE,
    Code.RECORD_LIST_TOO_LARGE: _TOO_LARGE,
    Code.INVALID_TOPIC: "Choose another name for the topic.",
    Code.INCONSISTENT_GROUP_PROTOCOL: "Another program uses that group: choose another name.",
    Code.INVALID_SESSION_TIMEOUT: "Set a broker.session_timeout within the cluster's bounds.",
    Code.TOPIC_AUTHORIZATION_FAILED: _no_acl("topic"),
    Code.GROUP_AUTHORIZATION_FAILED: _no_acl("group"),
    Code.CLUSTER_AUTHORIZATION_FAILED: (
        f"{_no_acl('cluster')} Amazon MSK with IAM needs kafka-cluster:WriteDataIdempotently."
    ),
    Code.TRANSACTIONAL_ID_AUTHORIZATION_FAILED: _no_acl("transactional id"),
    Code.INVALID_TIMESTAMP: "A timestamp is too far from the broker's time: check both clocks.",
    Code.UNSUPPORTED_SASL_MECHANISM: "Set another broker.security.mechanism.",
    Code.ILLEGAL_SASL_STATE: "This port takes no SASL login: check broker.security.protocol.",
    Code.SASL_AUTHENTICATION_FAILED: (
        "The login failed: check the username and password, or the token, in broker.security."
    ),
    Code.UNSUPPORTED_VERSION: (
        "The broker does not support this request. snowstream needs Kafka 2.8 or later, or a "
        "service that has its transactions and compacted topics."
    ),
    Code.INVALID_PARTITIONS: _CREATE_BY_HAND,
    Code.INVALID_REPLICATION_FACTOR: (
        "Set topics.replication to a number that the cluster accepts, or start more brokers."
    ),
    Code.INVALID_CONFIG: _CREATE_BY_HAND,
    Code.POLICY_VIOLATION: _CREATE_BY_HAND,
    Code.INVALID_TRANSACTION_TIMEOUT: "Set a shorter transaction timeout in broker.options.",
    Code.INVALID_RECORD: "The topic does not take this record. A compacted topic needs keys.",
}


def explain(fault: Fault, attempt: str) -> Exception:
    """`attempt` is a sentence without its end, such as "Cannot read a/0 on Kafka at b:9092"."""
    if fault.code == Code.BUG:
        return ProgrammingError(f"{attempt}, because of a programming error.\n\n{fault.text}")
    text = f"{attempt}: {fault.text.rstrip('. ')}."
    if fault.code in REMEDIES:
        return Refused(f"{text} {REMEDIES[fault.code]}")
    if fault.code in (Code.INVALID_PRODUCER_EPOCH, Code.PRODUCER_FENCED):
        return Fenced(f"{text} Another writer has taken the id, or the transaction timed out.")
    return OffsetGone(text) if fault.code == Code.OFFSET_OUT_OF_RANGE else BrokerError(text)
