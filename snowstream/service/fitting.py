"""Cuts a prediction that is too large for its topic, so that it cannot stop all the others."""

import json
import logging
from bisect import bisect_left
from typing import Any

import msgpack

from snowstream.brokers.interface import Outgoing, Refused
from snowstream.brokers.records import stored_size
from snowstream.config import Config
from snowstream.model.answers import Answers
from snowstream.monitoring.logs import repeating

log = logging.getLogger(__name__)

_JSON = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))


def cut_to_fit(answers: Answers, max_bytes: int, config: Config) -> None:
    """Headers and details get only the room that is left, so `top` or the key is the cause."""
    values, keys = answers.predictions, answers.keys
    room = max_bytes - stored_size(Outgoing(None, b""))
    if max(map(len, values), default=0) + max(map(len, filter(None, keys)), default=0) <= room:
        return
    output, topic = config.output, config.topic_names.predictions
    omitted = ["input"] * bool(output.include) + ["reasons"] * bool(output.reasons)
    for index, (key, value) in enumerate(zip(keys, values, strict=True)):
        if len(value) + len(key or b"") <= room:
            continue
        fitted = _shortened(value, room - len(key or b""), omitted)
        if fitted is None and key:
            keys[index], fitted = None, _shortened(value, room, [*omitted, "key"])
        if fitted is None:
            raise Refused(
                f"The topic {topic} takes records of {max_bytes:,} bytes, which is too few for a "
                "prediction, even with no `top`. Raise its max.message.bytes."
            )
        values[index] = fitted
        log.warning(
            "A prediction was cut to the %s bytes that %s takes; its `omitted` says of what. "
            "Lower output.top, or raise the topic's max.message.bytes.",
            *(f"{max_bytes:,}", topic),
            extra=repeating("cut"),
        )


def _shortened(value: bytes, room: int, omitted: list[str]) -> bytes | None:
    """With as much of each `top` as fits. None if it does not fit with none."""
    is_json = value.startswith(b"{")
    whole: dict[str, Any] = json.loads(value) if is_json else msgpack.unpackb(value)
    ranked = [part for part in (whole, *whole.get("targets", {}).values()) if "top" in part]
    tops = [part["top"] for part in ranked]
    longest = max(map(len, tops), default=0)

    def without_last(count: int) -> bytes:
        for part, top in zip(ranked, tops, strict=True):
            part["top"] = top[: longest - count]
        whole["omitted"] = ["top"] * bool(count) + omitted
        return _JSON.encode(whole).encode() if is_json else bytes(msgpack.packb(whole))

    count = bisect_left(range(longest + 1), True, key=lambda n: len(without_last(n)) <= room)
    return without_last(count) if count <= longest else None
