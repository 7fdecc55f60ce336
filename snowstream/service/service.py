"""The service: one loop that gives each shard its turn, and holds a place among the owners."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import get_args

from snowstream import brokers
from snowstream.brokers.interface import Broker, BrokerError, Fenced
from snowstream.clock import SYSTEM_CLOCK, Clock
from snowstream.config import Config
from snowstream.errors import SnowstreamError
from snowstream.journal.control import read_control
from snowstream.journal.exchange import Exchange
from snowstream.journal.lessons import prepare_lessons_topic
from snowstream.journal.pipeline import Pipeline
from snowstream.journal.progress import entry_before
from snowstream.journal.skipping import OffsetRange, check_skips
from snowstream.model.model import Model
from snowstream.monitoring.logs import repeating
from snowstream.monitoring.views import Role, ServiceView
from snowstream.registry.client import Registry
from snowstream.service.advisor import Advisor
from snowstream.service.loading import Loader
from snowstream.service.placement import Placement
from snowstream.service.shard import Shard
from snowstream.service.snapshot_schedule import SnapshotSchedule
from snowstream.service.states import ShardContext, Turn
from snowstream.service.viewer import Viewer
from snowstream.service.watchdog import Watchdog

log = logging.getLogger(__name__)

WATERMARKS_SECONDS = 1.0

# A view takes some milliseconds for each shard, so a replica that has work makes fewer.
VIEW_SECONDS = 0.25
BUSY_VIEW_FACTOR = 4

# How long a turn waits for input. A process with several shards can wait on only one at a time.
IDLE_WAIT_SECONDS = 0.05
SHARED_WAIT_SECONDS = 0.01

# A shadow sends its lessons when it has nothing else to do, and at least this often.
SEND_SECONDS = 0.25

FIRST_BACKOFF_SECONDS = 0.05
MAX_BACKOFF_SECONDS = 1.0

# A recovery can take many good turns and still end in the same error. So the back-off starts anew
# only after this long without one.
BACKOFF_RESET_SECONDS = 10.0

# A shard that is no longer wanted is held this long, since a rebalance may bring it back.
HOLD_SECONDS = 5.0

# At a stop, for the last snapshots to be written, and then to reach the broker. Together they stay
# within the minute that the manifests allow.
LAST_SAVE_SECONDS = 45.0
LAST_PUBLICATION_SECONDS = 4.0


class Service:
    """One replica: the shards that it holds, and its place among the others."""

    def __init__(
        self,
        config: Config,
        *,
        accept_gap: bool = False,
        skip: Sequence[OffsetRange] = (),
        connect: Callable[[], Broker] | None = None,
        clock: Clock = SYSTEM_CLOCK,
    ) -> None:
        if config.registry.url:
            Registry(config.registry)  # A standby must not learn of a missing file at its takeover.
        connect = connect or partial(brokers.connect, config.broker)
        self._connect, self._clock, self._broker, self._skip = connect, clock, connect(), skip
        self.shards: list[Shard] = []
        """Those that it holds. The list is replaced, and never changed."""
        self._viewers: dict[int, Viewer] = {}
        self._wanted_at: dict[int, float] = {}
        try:
            self._pipeline = pipeline = Pipeline.prepare(config, self._broker, clock)
            prepare_lessons_topic(pipeline)
            self._watermarks = pipeline.watermarks()
            check_skips(skip, pipeline)
            # The operator has agreed to the gap that is there now, not to later ones.
            self._accepted_ends = self._watermarks.ends if accept_gap else {}
            self._control = read_control(pipeline)
            self._exchange, self._loader = Exchange(pipeline), Loader(pipeline, connect)
            self._placement = Placement(pipeline, self._control)
            self._hold(self._placement.wanted(frozenset(), []))
        except SnowstreamError:
            self._broker.close()
            raise
        self._advisor, self._watchdog = Advisor(pipeline, connect), Watchdog(self._placement.leave)
        self._viewed_at = self._sent_at = float("-inf")
        self._trouble: BrokerError | None = None
        self._broker_errors = 0
        self._stop = threading.Event()
        self.view = ServiceView(time.monotonic(), "starting")

    @property
    def role(self) -> Role:
        roles = {shard.role for shard in self.shards}
        return min(roles, key=get_args(Role).index)

    @property
    def models(self) -> list[Model]:
        """The committed state of each shard that is held, or nothing if one of them lacks it."""
        models = [shard.model for shard in self.shards if shard.model and not shard.model.is_ahead]
        return models if len(models) == len(self.shards) else []

    def run(self, stop: threading.Event, *, until_idle: bool = False, advise: bool = False) -> None:
        """With `advise`, the log says what is amiss in the messages."""
        with self._watchdog.watching():
            self._loop(stop, until_idle, advise)

    def _loop(self, stop: threading.Event, until_idle: bool, advise: bool) -> None:
        self._stop, backoff, failed_at = stop, 0.0, float("-inf")
        while not stop.is_set():
            began = self._clock.monotonic()
            try:
                if not self.turn() and until_idle and self.is_idle():
                    if advise:
                        self._advisor.finish(self.models)
                    return
                if advise and all(shard.is_ready for shard in self.shards):
                    self._advisor.start_if_due(self.models)
            except BrokerError as error:
                level = logging.INFO if isinstance(error, Fenced) else logging.WARNING
                log.log(level, "%s Recovering.", error, extra=repeating(type(error).__name__))
                was_well = began - failed_at > BACKOFF_RESET_SECONDS
                backoff = FIRST_BACKOFF_SECONDS if was_well else 2 * backoff
                backoff, failed_at = min(backoff, MAX_BACKOFF_SECONDS), self._clock.monotonic()
                self._clock.sleep(0 if stop.is_set() else backoff)

    def turn(self, wait: float | None = None) -> bool:
        """Returns whether there was work. After a BrokerError, the next turn recovers."""
        self._watchdog.feed()
        try:
            if (
                self._trouble
                or self._clock.monotonic() - self._watermarks.read_at >= WATERMARKS_SECONDS
            ):
                self._read_watermarks()
            had_work = self._turn_shards(wait)
            self._send_lessons(had_work)
            self._placement.keep_membership(self.shards)
            self._trouble = None
        except BrokerError as error:
            self._trouble, self._broker_errors = error, self._broker_errors + 1
            self._refresh_view()
            raise
        role_changed = any([viewer.notice_role() for viewer in self._viewers.values()])  # noqa: C419
        every = VIEW_SECONDS * (BUSY_VIEW_FACTOR if had_work else 1)
        if role_changed or self._clock.monotonic() - self._viewed_at >= every:
            self._refresh_view()
        return had_work

    def is_idle(self) -> bool:
        """Whether the input's end is in the journal or, for a shadow, the journal is followed."""
        if not all(map(self._is_idle, self.shards)):
            return False
        self._read_watermarks()
        sharings = filter(None, (shard.state.sharing for shard in self.shards))
        return (
            all(map(self._is_idle, self.shards))
            and all(sharing.has_taken_all() for sharing in sharings)
            and self._placement.is_settled(self.shards)
        )

    def close(self, *, publish: bool = True) -> None:
        """Leave the group first, so that a standby serves while the last snapshot is written."""
        roles = [shard.role for shard in self.shards]
        self._placement.leave()
        if publish and not self._trouble:
            with suppress(BrokerError):
                self._exchange.flush()
        deadline = self._clock.monotonic() + LAST_SAVE_SECONDS
        for shard, role in zip(self.shards, roles, strict=True):
            if (model := shard.model) and not model.is_ahead and not self._exchange.unsent_bytes:
                publishes = publish and role in ("serving", "shadow") and not self._trouble
                shard.schedule.save_last(model, then_publish=publishes and self._is_newer(model))
            shard.schedule.finish_save(deadline - self._clock.monotonic())
        deadline = self._clock.monotonic() + LAST_PUBLICATION_SECONDS
        for shard in self.shards:
            shard.schedule.finish_publication(max(0, deadline - self._clock.monotonic()))
            shard.release()
        self._broker.close()

    def _is_newer(self, model: Model) -> bool:
        """Than its published snapshot."""
        manifest = self._control.manifest(model.name, model.position.shard)
        return manifest is None or manifest.next_entry < model.position.next_entry

    def _read_watermarks(self) -> None:
        self._watermarks = self._pipeline.watermarks(needs_outputs=True)
        self._control.refresh(self._watermarks.ends[self._pipeline.control])

    def _turn_shards(self, wait: float | None) -> bool:
        placement = self._placement
        assigned = placement.assigned()
        self._hold(placement.wanted(assigned, self.shards))
        placement.claim(assigned, self.shards)
        waiters = [shard for shard in self.shards if shard.number in assigned] or self.shards
        if wait is None:
            wait = IDLE_WAIT_SECONDS if len(self.shards) == 1 else SHARED_WAIT_SECONDS
        had_work = False
        for shard in self.shards:
            if self._stop.is_set():
                break
            self._watchdog.feed()
            if had_work:  # The group may have moved this shard during another's batch.
                assigned = placement.assigned()
            should_serve = partial(placement.should_serve, shard.number, assigned)
            is_assigned = shard.number in assigned
            stands_in = not is_assigned and should_serve()
            share = wait / len(waiters) if shard in waiters and not had_work else 0
            try:
                shard.turn(turn := Turn(self._watermarks, should_serve, share))
                had_work |= turn.had_work
            except BrokerError:
                shard.release()
                placement.note_failure(shard.number, is_assigned, stands_in)
                raise
        return had_work

    def _send_lessons(self, had_work: bool) -> None:
        """A shadow's. A round trip for each entry would keep it from ever catching up."""
        is_due = not had_work or self._clock.monotonic() - self._sent_at >= SEND_SECONDS
        if self._exchange.unsent_bytes and is_due:
            self._exchange.flush()
            self._sent_at = self._clock.monotonic()
            for shard in self.shards:
                shard.keep_snapshots(self._watermarks)

    def _hold(self, wanted: set[int]) -> None:
        """Takes up the wanted shards, and lets go of those that have not been for a while."""
        now, held = self._clock.monotonic(), {shard.number: shard for shard in self.shards}
        self._wanted_at |= dict.fromkeys(wanted, now)
        for number in sorted(wanted - held.keys()):
            held[number] = Shard(self._context_of(number))
            self._viewers[number] = Viewer(self._pipeline, self._control, held[number])
        for number, shard in list(held.items()):
            is_saving = shard.model is not None and shard.schedule.is_busy
            if now - self._wanted_at[number] > HOLD_SECONDS and not is_saving:
                log.info("Shard %d is left to other replicas.", number)
                shard.release()
                shard.schedule.finish_save()
                del held[number], self._viewers[number]
        self.shards = [held[number] for number in sorted(held)]

    def _context_of(self, number: int) -> ShardContext:
        pipeline = self._pipeline
        return ShardContext(
            number,
            pipeline,
            self._control,
            self._exchange,
            self._loader,
            SnapshotSchedule(pipeline, self._connect),
            self._accepted_ends.get(pipeline.journal(number), 0),
            self._skip,
        )

    def _is_idle(self, shard: Shard) -> bool:
        if (
            shard.model is None
            or shard.is_upgrading
            or not shard.state.has_followed(self._watermarks)
        ):
            return False
        position, sharing = shard.model.position, shard.state.sharing
        if sharing and sharing.has_batches:
            return False
        if shard.role in ("shadow", "follower"):
            return True
        if shard.role == "standby" and not self._placement.has_other_owner(
            shard.number, position.next_entry
        ):
            return False
        return not any(
            self._pipeline.lags(self._watermarks, shard.number, entry_before(position)).values()
        )

    def _refresh_view(self) -> None:
        unready = None
        if self._trouble:
            unready = f"waiting for the broker: {self._trouble}"
        elif outage := next(filter(None, (s.state.waiting_for for s in self.shards)), None):
            unready = f"waiting for the registry: {outage}"
        elif not all(shard.state.is_caught_up for shard in self.shards):
            unready = "catching up with the journal"
        elif any(shard.is_upgrading for shard in self.shards):
            unready = "publishing the upgraded model"
        viewers = [self._viewers[shard.number] for shard in self.shards]
        shards = [viewer.view(self._watermarks, self._broker_errors) for viewer in viewers]
        self.view = ServiceView(time.monotonic(), unready, shards)
        self._viewed_at = self._clock.monotonic()
