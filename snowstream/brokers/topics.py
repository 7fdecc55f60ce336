"""Kafka's rules for a topic's name, id and settings, which hold on every broker."""

import base64
import re
from collections.abc import Mapping
from uuid import UUID

from snowstream.brokers.interface import Refused, TopicPolicy


def check_name(topic: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9._-]{1,249}", topic) or topic in (".", ".."):
        raise Refused(
            f"{topic!r} cannot name a topic. "
            "Use up to 249 ASCII letters, digits, dots, hyphens and underscores."
        )


def spell_id(topic_id: UUID) -> str:
    """A topic's id as Kafka's own tools print it."""
    return base64.urlsafe_b64encode(topic_id.bytes).decode().rstrip("=")


def read_policy(settings: Mapping[str, str]) -> TopicPolicy:
    cleanup = settings["cleanup.policy"]

    def limit(key: str) -> int | None:
        value = int(settings[key])
        return value if "delete" in cleanup and value >= 0 else None

    return TopicPolicy(
        compacted="compact" in cleanup,
        retention_ms=limit("retention.ms"),
        retention_bytes=limit("retention.bytes"),
        max_message_bytes=int(settings["max.message.bytes"]),
    )
