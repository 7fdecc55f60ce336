"""One shard in one process: it follows the journal, takes over when assigned, and serves."""

import logging
import time
from collections.abc import Callable

from snowstream.brokers.interface import Broker, Fenced, Writer
from snowstream.errors import SnowstreamError
from snowstream.journal.control import Control
from snowstream.journal.follower import Diverged, Follower
from snowstream.journal.gaps import JournalledGap
from snowstream.journal.intake import Intake
from snowstream.journal.pipeline import Pipeline, Watermarks
from snowstream.journal.restoring import manifest_of, restore_or_begin
from snowstream.model.model import Model
from snowstream.monitoring.logs import repeating
from snowstream.monitoring.views import Role
from snowstream.service.owner import Owner
from snowstream.service.snapshot_schedule import SnapshotSchedule

log = logging.getLogger(__name__)

# A follower is caught up while it has all that was in the journal this long ago.
CAUGHT_UP_SECONDS = 5.0

# Output stops from the fencing of a live owner until its successor is at the journal's end. So the
# successor first comes this close, or tries to for this long.
LEVEL_SECONDS = 0.3
LEVELLING_SECONDS = 10.0

# A replica of an outgoing model leaves the promoted one this long to take the shard.
YIELD_TO_PROMOTED_SECONDS = 5.0

# Fencing ends the last owner's transaction within this long, unless the broker has lost it.
HANGING_SECONDS = 30.0

# At a gap, a live replica gets this long to publish a newer snapshot.
GAP_PATIENCE_SECONDS = 8.0


class Shard:
    def __init__(
        self,
        number: int,
        pipeline: Pipeline,
        control: Control,
        *,
        connect: Callable[[], Broker],
        accept_gap_before: int,
        clock: Callable[[], float],
    ) -> None:
        """Lost input is skipped only while the last entry lies before `accept_gap_before`."""
        self.number, self._pipeline, self._control = number, pipeline, control
        self._name, self._clock = pipeline.config.model, clock
        self._accept_gap_before = accept_gap_before
        self._journal = pipeline.journal(number)
        self.schedule = SnapshotSchedule(pipeline, connect, clock)
        self.model: Model | None = None
        self._follower: Follower | None = None
        self._writer: Writer | None = None
        self._intake: Intake | None = None
        self._owner: Owner | None = None
        self._true_end = 0
        self._assigned_at: float | None = None
        self._goal: tuple[int, float] | None = None
        self._current_as_of = float("-inf")
        self._gap: tuple[JournalledGap, float] | None = None
        self._was_published = False

    @property
    def role(self) -> Role:
        return "serving" if self._owner else "standby" if self.may_own else "shadow"

    @property
    def served_last(self) -> str | None:
        entry = self.model and self.model.bookmark.last_entry
        return entry.served_by.model if entry and entry.served_by else None

    @property
    def may_own(self) -> bool:
        allowed = {self._control.promoted, self.served_last} - {None}
        return not allowed or self._name in allowed

    @property
    def is_caught_up(self) -> bool:
        return self._owner is not None or self._clock() - self._current_as_of < CAUGHT_UP_SECONDS

    def has_followed(self, watermarks: Watermarks) -> bool:
        """Whether all the entries that the watermarks saw are folded."""
        if self._follower:
            return self._follower.position >= watermarks.ends[self._journal]
        return self._owner is not None

    def turn(
        self, watermarks: Watermarks, watermarks_at: float, is_assigned: bool, wait: float
    ) -> bool:
        """Do a short piece of work, and return whether there was any."""
        if self._gap and not self._can_pass_gap(*self._gap):
            time.sleep(wait)
            return False
        try:
            return self._turn(watermarks, watermarks_at, is_assigned, wait)
        except Diverged:
            self.model = None  # Or it would be saved and published at the stop.
            raise

    def _turn(
        self, watermarks: Watermarks, watermarks_at: float, is_assigned: bool, wait: float
    ) -> bool:
        model = self.model or self._restore()
        is_wanted = is_assigned and self.may_own
        self._assigned_at = (self._assigned_at or self._clock()) if is_wanted else None
        if self._writer and not (
            is_assigned and (not self._owner or self._owner.can_go_on(watermarks))
        ):
            self.release()
        if self._owner:
            had_work = self._owner.step(wait)
        else:
            had_work = self._follow(model, watermarks, watermarks_at, wait)
            if is_assigned and self.is_caught_up and self.may_own:
                had_work |= self._take_over(model, watermarks)
        self._keep(model, watermarks)
        return had_work

    def release(self) -> None:
        """Close all that is open, and drop a state that the journal may not hold."""
        if self._owner:
            self._current_as_of = self._clock()
        if self.model and self.model.is_ahead:
            self.model, self._current_as_of = None, float("-inf")
        opened = (self._writer, self._intake, self._follower)
        self._writer = self._intake = self._owner = self._follower = self._goal = None
        for each in opened:
            if each:
                each.close()

    def _restore(self) -> Model:
        model = restore_or_begin(self._pipeline, self._control, self.number)
        model.fold.min_confidence = self._pipeline.config.output.min_confidence
        self.schedule.adopt(model)
        self.model = model
        return model

    def _follow(
        self, model: Model, watermarks: Watermarks, watermarks_at: float, wait: float
    ) -> bool:
        self._follower = self._follower or Follower(self._pipeline, model, clock=self._clock)
        self._goal = self._goal or self._next_goal(watermarks, watermarks_at)
        try:
            had_work = self._follower.step(wait)
        except JournalledGap as gap:
            log.warning("%s Asking the other replicas to publish a newer snapshot.", gap)
            self._control.request_snapshot(self._name, self.number, model.bookmark.next_entry)
            self.release()
            self._gap, self._current_as_of = (gap, self._clock()), float("-inf")
            return False
        if self._follower.position >= self._goal[0]:
            self._current_as_of, self._goal = max(self._current_as_of, self._goal[1]), None
            self._check_namesake(model)
        return had_work

    def _next_goal(self, watermarks: Watermarks, watermarks_at: float) -> tuple[int, float]:
        """An end of the journal, and when it was that. The watermarks' is too old to take over by."""
        if self._assigned_at is None or self._writer:
            return watermarks.ends[self._journal], watermarks_at
        return self._pipeline.broker.end_offsets([self._journal])[self._journal], self._clock()

    def _can_pass_gap(self, gap: JournalledGap, met_at: float) -> bool:
        manifest = manifest_of(self._pipeline, self._control, self._name, self.number)
        if manifest and self.model and manifest.next_entry > self.model.bookmark.next_entry:
            self.model = self._gap = None
        elif self._clock() - met_at > GAP_PATIENCE_SECONDS:
            raise gap.for_replica(self._pipeline.folder(self._name).path)
        return self._gap is None

    def _take_over(self, model: Model, watermarks: Watermarks) -> bool:
        """Fence the last owner, follow to the journal's true end, check again, and commit."""
        broker, config = self._pipeline.broker, self._pipeline.config
        if self._writer is None:
            if self._should_wait():
                return False
            self._writer = broker.writer(self._pipeline.transactional_id(self.number), config.name)
            self._true_end = broker.end_offsets([self._journal], committed=False)[self._journal]
        if self._follower is None or self._follower.position < self._true_end:
            self._warn_of_hanging(watermarks.ends[self._journal])
            return False
        self._control.refresh()
        if not self.may_own:
            self.release()
            return False
        self._check_namesake(model)
        self._check_is_at_end(model, self._follower)
        self._serve(model, self._writer)
        return True

    @property
    def _seconds_assigned(self) -> float:
        return self._clock() - self._assigned_at if self._assigned_at else 0

    def _warn_of_hanging(self, committed_end: int) -> None:
        if committed_end < self._true_end and self._seconds_assigned > HANGING_SECONDS:
            log.warning(
                "Shard %d cannot be served: a transaction hangs in %s at offset %d, and only "
                "Kafka's operator can end it. See SnowstreamNoOwner in docs/runbook.md.",
                *(self.number, self._journal, committed_end),
                extra=repeating(f"hanging {self.number}"),
            )

    def _should_wait(self) -> bool:
        waited = self._seconds_assigned
        if self._clock() - self._current_as_of > LEVEL_SECONDS and waited < LEVELLING_SECONDS:
            return True
        self._control.refresh()
        is_outgoing = self._control.promoted not in (None, self._name)
        return is_outgoing and waited < YIELD_TO_PROMOTED_SECONDS

    def _serve(self, model: Model, writer: Writer) -> None:
        pipeline, previous = self._pipeline, model.bookmark.last_entry
        starts_late = previous is None and pipeline.config.start == "latest"
        self._intake = Intake(
            pipeline,
            self.number,
            previous,
            start_at=pipeline.watermarks().ends if starts_late else {},
            accept_gap=model.bookmark.journal_offset < self._accept_gap_before,
            clock=self._clock,
        )
        owner = Owner(pipeline, model, writer, self._intake, self._true_end, self._clock)
        batch = self._intake.cut(0)
        owner.commit(batch)
        if batch.entry.lost:  # What older snapshots need may be gone as well.
            self._control.request_snapshot(self._name, self.number, batch.entry.number)
        follower, self._follower, self._owner = self._follower, None, owner
        if follower:
            follower.close()

    def _check_namesake(self, model: Model) -> None:
        entry = model.bookmark.last_entry
        server = entry and entry.served_by
        if server and server.model == self._name and server.fingerprint != model.fingerprint:
            raise Diverged(model, "another model of that name has served")

    def _check_is_at_end(self, model: Model, follower: Follower) -> None:
        """Serving from anywhere but the journal's end would answer some input twice."""
        seen, known = follower.last_seen, model.bookmark.last_entry
        if seen and seen.number >= model.bookmark.next_entry:
            raise Fenced(f"Another replica has taken shard {self.number} in the meantime.")
        if seen and seen.number + 1 < model.bookmark.next_entry:
            raise Diverged(model, f"it is past entry {seen.number}, which is the last")
        if seen is None:  # Retention has emptied the journal, or it is new.
            ends, config = known.ends if known else {}, self._pipeline.config
            served = self._pipeline.broker.group_offsets(config.name, ends)
            is_emptied = known is None and self._pipeline.watermarks().first[self._journal] > 0
            if is_emptied or any(offset > ends[key] for key, offset in served.items()):
                lost = f"the entries of {self._journal} from {model.bookmark.next_entry} on"
                raise JournalledGap(lost).for_replica(self._pipeline.folder(self._name).path)

    def _keep(self, model: Model, watermarks: Watermarks) -> None:
        manifest = manifest_of(self._pipeline, self._control, self._name, self.number)
        if self._was_published and (not manifest or manifest.fingerprint != model.fingerprint):
            self.model = None
            raise SnowstreamError(
                f"The model {self._name} was deleted while this process ran it. Start it again "
                "with a model that `snowstream status` lists."
            )
        self._was_published = manifest is not None
        should_publish = self.is_caught_up and self.schedule.is_publication_due(
            model, self._control, watermarks, is_owner=self._owner is not None
        )
        self.schedule.run_if_due(model, should_publish=should_publish)
