"""Looks up the examples of the newest labels, to see how late those labels really come."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from snowstream.brokers.interface import NO_TIMESTAMP, Record
from snowstream.checks.sampling import Sampler, filled_partitions
from snowstream.errors import Rejected
from snowstream.journal.scanning import scan_with
from snowstream.messages.ids import plain_id
from snowstream.messages.reader import MessageReader
from snowstream.model.settings import ModelSettings

# The search takes about a second. Larger topics are read in stretches, spread from end to end.
MAX_SEARCHED_RECORDS = 100_000
MAX_SEARCHED_BYTES = 64_000_000
STRETCHES = 32


class Labelled(NamedTuple):
    """A record that has a label and an id."""

    id: str
    time: int
    is_bare: bool
    """It holds nothing else, so it is of use only with its example."""


@dataclass
class Delays:
    """What a search of the examples topics found for some labels."""

    seconds: list[float] = field(default_factory=list)
    """For each label whose example was found, the time between the two."""
    unmatched: list[str] = field(default_factory=list)
    """The ids of the bare labels whose examples were not found."""
    example_id: str | None = None
    """That of any one example, to show beside those."""
    is_whole: bool = True
    """Whether all that the topics hold was searched."""


def find_delays(
    sampler: Sampler,
    topics: list[str],
    settings: ModelSettings,
    target: str,
    labels: Sequence[Labelled],
) -> Delays:
    delays, index = Delays(), list(settings.all_targets).index(target)
    if not labels:
        return delays
    latest_first = sorted(labels, key=lambda label: -label.time)
    wanted = {plain_id(label.id.encode()): label for label in latest_first}
    reader = MessageReader(settings.input, settings.labels.map)
    unlabelled: defaultdict[bytes, list[int]] = defaultdict(list)
    seen: set[bytes] = set()
    for record in _search(sampler, topics, settings, delays):
        with suppress(Rejected):
            message = reader.read(record.value or b"", record.key)
            if message.is_bare_label or message.id is None:
                continue
            delays.example_id = message.id
            if (id_ := plain_id(message.id.encode())) in wanted:
                seen.add(id_)
                if message.labels[index] is None and record.timestamp != NO_TIMESTAMP:
                    unlabelled[id_].append(record.timestamp)
    for id_, label in wanted.items():
        if label.is_bare and id_ not in seen:
            delays.unmatched.append(label.id)
        elif (delay := _delay(label, sorted(unlabelled[id_]), settings.labels.wait)) is not None:
            delays.seconds.append(delay)
    return delays


def _delay(label: Labelled, versions: list[int], wait: float) -> float | None:
    """An example waits from its first version. One that comes after that wait begins a new one."""
    if (
        not versions
        or label.time == NO_TIMESTAMP
        or (versions[0] > label.time and not label.is_bare)
    ):
        return None
    since = versions[0]
    for time in versions:
        if since + wait * 1000 < time <= label.time:
            since = time
    return abs(label.time - since) / 1000


def _search(
    sampler: Sampler, topics: list[str], settings: ModelSettings, delays: Delays
) -> Iterator[Record]:
    """Notes in `delays` if it leaves anything out."""
    partitions, delays.is_whole = filled_partitions(sampler.broker, topics)
    for partition, offsets in partitions.items():
        stretches = _stretches(offsets, len(partitions))
        delays.is_whole &= stretches == [offsets]
        with closing(sampler.broker.reader(headers=sampler.has_registry)) as reader:
            for stretch in stretches:
                room = MAX_SEARCHED_BYTES // len(partitions) // len(stretches)
                found = scan_with(reader, partition, stretch.start, stretch.stop)
                for record, error in sampler.decoded(found, settings.input):
                    if error is None:
                        yield record
                    else:
                        delays.is_whole = False
                    if (room := room - len(record.value or b"")) < 0:
                        delays.is_whole = False
                        break


def _stretches(offsets: range, partitions: int) -> list[range]:
    """
    >>> spread = _stretches(range(10**6), partitions=8)
    >>> spread[0], spread[-1], len(spread)
    (range(0, 3125), range(996875, 1000000), 4)
    """
    if len(offsets) <= MAX_SEARCHED_RECORDS // partitions:
        return [offsets]
    count = max(2, STRETCHES // partitions)
    length = MAX_SEARCHED_RECORDS // partitions // count
    starts = [(len(offsets) - length) * index // (count - 1) for index in range(count)]
    return [offsets[start : start + length] for start in starts]
