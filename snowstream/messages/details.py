"""What `output.include` and `output.reasons` add to a prediction, within its topic's limit."""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import msgpack

from snowstream.messages.reader import MessageReader
from snowstream.messages.settings import OutputSettings
from snowstream.messages.targets import UNNAMED

if TYPE_CHECKING:
    from snowstream.messages.reasons import Reason

_JSON = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False)


class Details:
    """Adds `input` and `reasons` to encoded predictions."""

    def __init__(self, settings: OutputSettings) -> None:
        self._paths, self.reason_count = settings.include, settings.reasons

    def add(
        self, written: bytes, reader: MessageReader, reasons: dict[str, list["Reason"]], room: int
    ) -> bytes:
        """`reasons` has each target's by its name, or is empty if none are asked for."""
        details: dict[str, Any] = {}
        if self._paths:
            details["input"] = reader.values_at(self._paths)
        join = _join_json if written.startswith(b"{") else _join_msgpack
        if UNNAMED in reasons:
            details["reasons"] = reasons[UNNAMED]
        elif reasons:
            details["reasons"], join = reasons, _join_by_target
        whole = join(written, details)
        return whole if len(whole) <= room else _fitted(written, details, join, room)


def _join_by_target(written: bytes, more: dict[str, Any]) -> bytes:
    """Each target's reasons go into its own answer."""
    is_json = written.startswith(b"{")
    whole = (json.loads(written) if is_json else msgpack.unpackb(written)) | more
    reasons = whole.pop("reasons", None) or {}
    for name, answer in whole["targets"].items():
        answer["reasons"] = reasons.get(name, [])
    return _JSON.encode(whole).encode() if is_json else msgpack.packb(whole)


def _join_json(written: bytes, more: dict[str, Any]) -> bytes:
    return b"%b,%b" % (written[:-1], _JSON.encode(more).encode()[1:])


def _join_msgpack(written: bytes, more: dict[str, Any]) -> bytes:
    """Both maps are short, so that their first bytes count their pairs."""
    assert written[0] + len(more) <= 0x8F
    return b"%c%b%b" % (written[0] + len(more), written[1:], msgpack.packb(more)[1:])


def _fitted(
    written: bytes,
    details: dict[str, Any],
    join: Callable[[bytes, dict[str, Any]], bytes],
    room: int,
) -> bytes:
    """Leaves out the largest values until the rest fits, and names them under `omitted`."""
    copied = details.get("input", {})
    values = {f"input.{path}": value for path, value in copied.items() if value is not None}
    if details.get("reasons"):
        values["reasons"] = details["reasons"]
    details["omitted"] = []
    for name in sorted(values, key=lambda name: -len(join(written, {"": values[name]}))):
        if name == "reasons":
            details["reasons"] = []
        else:
            copied[name.removeprefix("input.")] = None
        details["omitted"].append(name)
        if len(fewer := join(written, details)) <= room:
            return fewer
    return written
