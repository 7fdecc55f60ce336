"""Confirming that a record batch is corrupt, and finding where it ends.

A header's offsets may be among the damaged bytes, so none is taken on trust. A fetch from any
offset inside a batch returns that batch, so the end is searched for by fetching.
"""

from bisect import bisect_left
from collections.abc import Callable

from snowstream.brokers.interface import CorruptBatch, Fetched, Partition
from snowstream.brokers.kafka.client import Damage, FetchResult

# A checksum can also fail in transit, so a batch is corrupt only if this many more fetches fail.
REFETCHES = 2


class BatchInspection:
    """An inspection of one partition. `probe` fetches from an offset, with a new consumer.

    `end` is the partition's committed end, which no batch that has been fetched can pass.
    """

    def __init__(self, partition: Partition, end: int, probe: Callable[[int], FetchResult]) -> None:
        self._partition, self._end, self._probe = partition, end, probe

    def inspect(self, start: int) -> FetchResult | CorruptBatch:
        """What can be read from `start` after all or, if nothing, the offsets that cannot."""
        result = self._refetch(start)
        damage = _blocking_damage(result, start)
        if damage is None or start >= self._end:
            return result
        end, next_damage = start, damage
        while True:  # Corrupt batches that follow each other make one range.
            end = self._end_of_batch(end, next_damage)
            if end == self._end or not (found := _blocking_damage(self._refetch(end), end)):
                return CorruptBatch(self._partition, start, end, damage.cause)
            next_damage = found

    def _refetch(self, offset: int) -> FetchResult:
        for _ in range(REFETCHES):
            result = self._probe(offset)
            if (damage := _blocking_damage(result, offset)) is None:
                return result
        assert damage is not None
        # Markers and aborted records may lie before the batch. confluent does not report those.
        base = damage.base_offset
        if base is not None and offset < base < self._end and self._is_in_batch(base, damage):
            return FetchResult(Fetched([], base, at_end=False), damage=damage)
        return result

    def _end_of_batch(self, start: int, damage: Damage) -> int:
        assert start < self._end
        inside, step = start, 1
        while inside + step < self._end and self._is_in_batch(inside + step, damage):
            inside, step = inside + step, 2 * step
        offsets = range(inside + 1, min(inside + step, self._end))
        return offsets.start + bisect_left(
            offsets, True, key=lambda offset: not self._is_in_batch(offset, damage)
        )

    def _is_in_batch(self, offset: int, damage: Damage) -> bool:
        """The base offset, right or wrong, tells this batch from a later corrupt one."""
        found = _blocking_damage(self._probe(offset), offset)
        return found is not None and found.base_offset == damage.base_offset


def _blocking_damage(result: FetchResult, offset: int) -> Damage | None:
    """The damage, if it kept the fetch from getting any further than `offset`."""
    return result.damage if result.fetched.position == offset else None
