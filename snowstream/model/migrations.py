"""Brings what earlier releases stored up to date, one version at a time.

Only data is converted. No earlier rule of learning is kept, so a migrated model goes on under the
present rules. The network's own state has its migrations in the package `learner`.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import msgpack

from snowstream.errors import Rejected
from snowstream.messages.ids import id_hash
from snowstream.messages.reader import MessageReader
from snowstream.messages.targets import UNNAMED
from snowstream.model import versions
from snowstream.model.pending import Kind, stored_guess
from snowstream.model.settings import ModelSettings
from snowstream.model.stored_item import StoredItem
from snowstream.snapshots.format import FORMAT_VERSION


@dataclass
class FoldState:
    """A snapshot's sections other than the network, unpacked."""

    settings: ModelSettings
    fold: dict[str, Any]
    pending: dict[str, Iterator[Any]]
    """By target. Iterators, since a second copy of the waiting examples may not fit in memory."""


def migrate_header(header: dict[str, Any], format_version: int) -> None:
    for version in range(format_version, FORMAT_VERSION):
        HEADER_STEPS[version](header)


def migrate_state(state: FoldState, fold_version: int) -> None:
    for version in range(fold_version, versions.FOLD_VERSION):
        STATE_STEPS[version](state)


def _header_from_1(header: dict[str, Any]) -> None:
    header["sections"] = ["network", "fold", "pending"]
    position = header["position"] = header.pop("bookmark")
    position["last_entry"] = position["last_entry"] and json.dumps(position["last_entry"])


def _state_from_1(state: FoldState) -> None:
    fold = state.fold
    first, latest, fold["partition_times"] = fold["times"]
    fold["times"] = (first, latest, latest, latest)
    _scoreboard_from_1(fold["scoreboard"])
    reader = MessageReader(state.settings.input)
    state.pending[UNNAMED] = _items_from_1(list(state.pending[UNNAMED]), reader)


def _items_from_1(items: list[Any], reader: MessageReader) -> Iterator[StoredItem]:
    """Version 1 held whole messages, in one queue of each kind and not in one order of time."""
    items.sort(key=itemgetter(2))
    items.reverse()
    while items:
        queue, id_, since, packed = items.pop()
        hashed = id_hash(id_.encode())
        item = StoredItem((Kind.WAITING, Kind.EARLY, Kind.JOINED)[queue], since, hashed, hashed)
        if item.kind == Kind.EARLY:
            yield item._replace(label=msgpack.unpackb(packed), weight=-1)
            continue
        key, value, identity, best, confidence, picks, label = msgpack.unpackb(packed)
        with suppress(Rejected):  # It was held under other settings, and could never have joined.
            reader.read(value, key)
            yield item._replace(
                key=hashed if key is None else id_hash(key),
                identity=identity,
                guess=stored_guess(best, confidence, picks),
                label=label,
                content=reader.kept(),
            )


def _scoreboard_from_1(board: dict[str, Any]) -> None:
    """It kept only the likeliest label of each guess, so no label has a ranking."""
    board["recent"] = [(*outcome, (), ()) for outcome in board["recent"]]
    board["predictions"], board["rankings"] = [], {"examples": 0, "histograms": {}}


# By the version that each step starts from: of the snapshot file, and of the fold.
HEADER_STEPS: dict[int, Callable[[dict[str, Any]], None]] = {1: _header_from_1}
STATE_STEPS: dict[int, Callable[[FoldState], None]] = {1: _state_from_1}
