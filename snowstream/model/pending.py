"""Examples that wait for a label, labels that wait for an example, and examples just joined."""

import struct
from collections import Counter, OrderedDict
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgpack

from snowstream.messages.settings import LabelSettings
from snowstream.model.scoreboard import Scoreboard

_TIME = struct.Struct("q")


class Held(NamedTuple):
    """A message, with what the model said of it at the time."""

    key: bytes | None
    value: bytes
    identity: int
    predicted: int
    confidence: float
    learner_picks: list[int]
    label: str | None = None


class _Queue:
    """Values by id, oldest first. Each is packed behind its time, which halves its memory."""

    def __init__(self) -> None:
        self.items: OrderedDict[str, bytes] = OrderedDict()
        self.size = 0

    def put(self, id_: str, since: int, packed: bytes) -> None:
        """An id that is already here keeps its place and its time."""
        since, replaced = _split(self.items[id_]) if id_ in self.items else (since, b"")
        self.items[id_] = _TIME.pack(since) + packed
        self.size += len(packed) - len(replaced)

    def get(self, id_: str) -> Any:
        item = self.items.get(id_)
        return item and msgpack.unpackb(item[_TIME.size :])

    def pop(self, id_: str) -> Any:
        _, packed = _split(self.items.pop(id_))
        self.size -= len(packed)
        return msgpack.unpackb(packed)

    def oldest(self) -> tuple[float, str]:
        for id_, item in self.items.items():
            return _TIME.unpack_from(item)[0], id_
        return float("inf"), ""


def _split(item: bytes) -> tuple[int, bytes]:
    return _TIME.unpack_from(item)[0], item[_TIME.size :]


class Pending:
    """The three share one wait and one bound. An id is in at most one of them."""

    def __init__(self, settings: LabelSettings, scoreboard: Scoreboard) -> None:
        self._settings = settings
        self._scoreboard = scoreboard
        self._waiting, self._early, self._joined = self._queues = _Queue(), _Queue(), _Queue()
        self._pack = msgpack.Packer().pack
        # For tombstones, where a record's key is not its id. A set only when ids share a key.
        self._ids_by_key: dict[bytes, str | set[str]] = {}

    def __len__(self) -> int:
        return len(self._waiting.items) + len(self._early.items) + len(self._joined.items)

    def counts(self) -> Counter[str]:
        waiting, early, joined = (len(queue.items) for queue in self._queues)
        return Counter(waiting=waiting, early=early, joined=joined)

    def has_example(self, id_: str) -> bool:
        return id_ in self._waiting.items or id_ in self._joined.items

    def early_label(self, id_: str) -> str | None:
        label: str | None = self._early.get(id_)
        return label

    def joined_example(self, id_: str) -> Held | None:
        fields = self._joined.get(id_)
        return Held(*fields) if fields else None

    def take_early_label(self, id_: str) -> str | None:
        return self._early.pop(id_) if id_ in self._early.items else None

    def take_waiting(self, id_: str) -> Held | None:
        if id_ not in self._waiting.items:
            return None
        held = Held(*self._waiting.pop(id_))
        if held.key is not None and (ids := self._ids_by_key.get(held.key)) is not None:
            if isinstance(ids, set):
                ids.discard(id_)
            if not ids or ids == id_:
                del self._ids_by_key[held.key]
        return held

    def hold_waiting(self, id_: str, held: Held, now: int) -> None:
        self._index_key(id_, held.key)
        self._hold(self._waiting, id_, held, now)

    def hold_early_label(self, id_: str, label: str, now: int) -> None:
        self._hold(self._early, id_, label, now)

    def hold_joined(self, id_: str, held: Held, now: int) -> None:
        self._hold(self._joined, id_, held, now)

    def drop_key(self, key: bytes) -> None:
        """Drop what waits under this record key, or under this id and no key."""
        ids = self._ids_by_key.get(key, set())
        for id_ in [ids] if isinstance(ids, str) else list(ids):
            self.take_waiting(id_)
        id_ = key.decode(errors="surrogateescape")
        if (fields := self._waiting.get(id_)) and Held(*fields).key in (None, key):
            self.take_waiting(id_)

    def expire(self, now: int, began: int) -> None:
        """What came before stream time `began` had no time of its own, and waits from then."""
        horizon = now - self._settings.wait * 1000
        if began >= horizon:
            return
        for queue in self._queues:
            while queue.oldest()[0] < horizon:
                self._give_up_oldest(queue, "expired")

    def _hold(self, queue: _Queue, id_: str, value: object, now: int) -> None:
        queue.put(id_, now, self._pack(value))
        while self._is_over_bound():
            if self._joined.items:
                self._give_up_oldest(self._joined, "dropped")
            else:
                eldest = min(self._waiting, self._early, key=lambda queue: queue.oldest()[0])
                self._give_up_oldest(eldest, "dropped")

    def _is_over_bound(self) -> bool:
        size = self._waiting.size + self._early.size + self._joined.size
        return len(self) > self._settings.max_pending or size > self._settings.max_pending_bytes

    def _give_up_oldest(self, queue: _Queue, cause: str) -> None:
        _, id_ = queue.oldest()
        if queue is self._waiting:
            self.take_waiting(id_)
            self._scoreboard.events[cause] += 1
            return
        queue.pop(id_)
        if queue is self._early:
            self._scoreboard.late_labels["orphan"] += 1

    def _index_key(self, id_: str, key: bytes | None) -> None:
        if key is None or key == id_.encode():
            return
        ids = self._ids_by_key.setdefault(key, id_)
        if isinstance(ids, set):
            ids.add(id_)
        elif ids != id_:
            self._ids_by_key[key] = {ids, id_}

    def dump(self) -> Iterator[bytes]:
        return map(self._pack, self.items())

    def items(self) -> Iterator[tuple[int, str, int, bytes]]:
        for index, queue in enumerate(self._queues):
            for id_, item in queue.items.items():
                yield index, id_, *_split(item)

    def restore(self, items: Iterator[tuple[int, str, int, bytes]]) -> None:
        for index, id_, since, packed in items:
            self._queues[index].put(id_, since, packed)
            if self._queues[index] is self._waiting:
                self._index_key(id_, Held(*msgpack.unpackb(packed)).key)
