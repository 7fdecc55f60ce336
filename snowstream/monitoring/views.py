"""What the service shows of itself. Its loop replaces these whole, and other threads read them."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from snowstream.brokers.interface import Partition
from snowstream.messages.targets import UNNAMED, Task
from snowstream.model.tally import Tally

Role = Literal["serving", "standby", "follower", "shadow"]


@dataclass(frozen=True)
class TargetView:
    """One target's part of a shard."""

    name: str = UNNAMED
    task: Task = "class"
    tally: Tally = field(default_factory=Tally)
    """Since this process caught up in this role."""
    labels: list[str] = field(default_factory=list)
    threshold_labels: list[str] = field(default_factory=list)
    links: int = 0
    max_links: int = 0
    features: int = 0
    vote_weights: dict[str, float] = field(default_factory=dict)
    cloud_confidences: dict[tuple[str, str], float] = field(default_factory=dict)
    pending: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True)
class ShardView:
    """Committed state only."""

    pipeline: str
    model: str
    shard: int
    shards: int
    role: Role
    is_caught_up: bool
    watermarks_at: float
    """By the monotonic clock."""
    targets: list[TargetView] = field(default_factory=lambda: [TargetView()])
    lags: dict[Partition, int] = field(default_factory=dict)
    entries: int = 0
    stream_time: float = 0
    snapshot_time: float | None = None
    publication_time: float | None = None
    standbys: int = 0
    lessons_waiting: int = 0
    broker_errors: int = 0
    save_failures: int = 0
    publish_failures: int = 0

    @property
    def tally(self) -> Tally:
        """The first target's, which also counts what befalls a record."""
        return self.targets[0].tally


@dataclass(frozen=True)
class ServiceView:
    turned_at: float
    """By the monotonic clock."""
    unready_because: str | None
    shards: list[ShardView] = field(default_factory=list)
