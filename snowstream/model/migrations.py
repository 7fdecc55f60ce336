"""Brings what earlier releases stored up to date, one version at a time.

Only data is converted. No earlier rule of learning is kept, so a migrated model goes on under the
present rules. The network's own state has its migrations in the package `learner`.
"""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from snowstream.model import versions
from snowstream.snapshots.format import FORMAT_VERSION


@dataclass
class FoldState:
    """A snapshot's sections other than the network, unpacked."""

    fold: dict[str, Any]
    pending: Iterator[Any]
    """An iterator, since a second copy of the waiting examples may not fit in memory."""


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
    fold["first_time"], fold["stream_time"], fold["partition_times"] = fold.pop("times")
    _scoreboard_from_1(fold["scoreboard"])


def _scoreboard_from_1(board: dict[str, Any]) -> None:
    """It kept only the likeliest label of each guess, so no label has a ranking."""
    board["recent"] = [(*outcome, (), ()) for outcome in board["recent"]]
    board["predictions"], board["rankings"] = [], {"examples": 0, "histograms": {}}


# By the version that each step starts from: of the snapshot file, and of the fold.
HEADER_STEPS: dict[int, Callable[[dict[str, Any]], None]] = {1: _header_from_1}
STATE_STEPS: dict[int, Callable[[FoldState], None]] = {1: _state_from_1}
