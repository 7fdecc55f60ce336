"""The states of one shard in one process. Read from top to bottom, they are a takeover.

    Restoring -> (Upgrading) -> Following -> Levelling -> Fencing -> Serving

The service's loop calls `turn`, in which a state does a short piece of work and returns the next
state. The owners group only says who should serve. Safety rests on Fencing: only the holder of the
shard's transactional id can commit, and it first folds every entry that earlier holders wrote.

A shard that the group takes away is released. So is one that raises a BrokerError, such as Fenced,
which the service catches. It goes back to Following or, if a commit failed and memory is ahead of
the journal, to Restoring. One that needs input which is gone waits in AtGap for a newer snapshot.
"""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent import futures
from contextlib import ExitStack
from dataclasses import dataclass

from snowstream.brokers.interface import Fenced, Partition
from snowstream.journal.control import Control, Manifest
from snowstream.journal.exchange import Exchange
from snowstream.journal.fencing import Fence, fence
from snowstream.journal.follower import Diverged
from snowstream.journal.gaps import JournalledGap
from snowstream.journal.intake import Intake
from snowstream.journal.lessons import prepare_lessons_topic
from snowstream.journal.pipeline import Pipeline, Watermarks
from snowstream.journal.progress import entry_before
from snowstream.journal.restoring import restore_or_begin
from snowstream.journal.sharing import Sharing
from snowstream.journal.skipping import OffsetRange
from snowstream.model import versions
from snowstream.model.model import Model
from snowstream.monitoring.logs import repeating
from snowstream.registry.client import RegistryUnavailable
from snowstream.service.catch_up import CatchUp
from snowstream.service.loading import Loader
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
GAP_WAIT_SECONDS = 8.0

assert LEVEL_SECONDS < CAUGHT_UP_SECONDS < LEVELLING_SECONDS


@dataclass(frozen=True)
class ShardContext:
    """What all the states of one shard share."""

    number: int
    pipeline: Pipeline
    control: Control
    exchange: Exchange
    loader: Loader
    schedule: SnapshotSchedule
    accept_gap_before: int
    """Lost input is skipped only while the last entry lies before this offset of the journal."""
    skip: Sequence[OffsetRange]

    @property
    def name(self) -> str:
        return self.pipeline.config.model

    @property
    def journal(self) -> Partition:
        return self.pipeline.journal(self.number)

    @property
    def manifest(self) -> Manifest | None:
        return self.control.manifest(self.name, self.number)

    def now(self) -> float:
        return self.pipeline.clock.monotonic()


@dataclass
class Turn:
    """What the service tells a shard for one turn, and what it hears back."""

    watermarks: Watermarks
    should_serve: Callable[[], bool]
    """By the group, and by the control topic as last read."""
    wait: float
    """How long the shard may wait for something to do."""
    had_work: bool = False


class State(ABC):
    """What a shard is doing, with all that it holds open for that."""

    def __init__(self, shard: ShardContext, model: Model | None) -> None:
        self.shard, self.model = shard, model

    @abstractmethod
    def turn(self, turn: Turn) -> "State": ...

    def release(self) -> "State":
        """Close all that is open, and return the state from which to recover."""
        return self

    @property
    def is_caught_up(self) -> bool:
        return False

    @property
    def waiting_for(self) -> RegistryUnavailable | None:
        return None

    @property
    def sharing(self) -> Sharing | None:
        """An owner's, if there are other shards."""
        return None

    def has_followed(self, watermarks: Watermarks) -> bool:
        """Whether all the entries below these watermarks are folded."""
        return False

    @property
    def served_last(self) -> str | None:
        entry = entry_before(self.model.position) if self.model else None
        return entry.serving_model if entry else None

    @property
    def may_serve(self) -> bool:
        return self.shard.control.may_serve(self.shard.name, self.served_last)


class Restoring(State):
    """It has no model, and loads the best snapshot past the entry `beyond`."""

    def __init__(self, shard: ShardContext, beyond: int = -1) -> None:
        super().__init__(shard, None)
        self._beyond = beyond
        self._loading: futures.Future[Model] | None = None

    def turn(self, turn: Turn) -> State:
        shard = self.shard
        if (model := self._load(turn.wait)) is None:
            return self
        model.fold.set_rules(shard.pipeline.config.output, shard.pipeline.config.targets)
        shard.schedule.adopt(model)
        catch_up, manifest = CatchUp(shard.pipeline, shard.exchange, model), shard.manifest
        published = manifest.upgrades if manifest else ()
        if model.upgrades == published:
            shard.schedule.replacing = None
            return Following(shard, catch_up)
        # It has made a point of upgrade. If another is published, that one could not be used.
        shard.schedule.replacing = published if manifest else None
        log.info(
            "Shard %d of %s is upgraded to fold version %d, from entry %d on. It is ready once "
            "it has caught up and published the result.",
            *(shard.number, shard.name, versions.FOLD_VERSION, model.position.next_entry),
        )
        return Upgrading(shard, catch_up)

    def release(self) -> State:
        if self._loading and self._loading.cancel():
            self._loading = None
        return self

    def _load(self, wait: float) -> Model | None:
        """None while it is being loaded beside other shards."""
        shard = self.shard
        if shard.pipeline.shards == 1:
            return restore_or_begin(shard.pipeline, shard.control, shard.number, self._beyond)
        loading = self._loading = self._loading or shard.loader.start(shard.number, self._beyond)
        if not futures.wait([loading], wait).done:
            return None
        shard.control.refresh()  # The loader may have published it.
        self._loading = None
        return loading.result()


class Passive(State):
    """The base of the states that fold the journal's entries and emit nothing."""

    model: Model

    def __init__(self, shard: ShardContext, catch_up: CatchUp) -> None:
        super().__init__(shard, catch_up.model)
        self.catch_up = catch_up

    def turn(self, turn: Turn) -> State:
        try:
            turn.had_work |= self.catch_up.step(*self.journal_end(turn), turn.wait)
        except JournalledGap as gap:
            log.warning("%s Asking the other replicas to publish a newer snapshot.", gap)
            shard = self.shard
            shard.control.request_snapshot(shard.name, shard.number, self.model.position.next_entry)
            self.release()
            return AtGap(shard, self.model, gap)
        return self.next_state(turn)

    def journal_end(self, turn: Turn) -> tuple[int, float]:
        """The end to catch up with, and when that was the end."""
        return turn.watermarks.ends[self.shard.journal], turn.watermarks.read_at

    @abstractmethod
    def next_state(self, turn: Turn) -> State: ...

    def release(self) -> State:
        self.catch_up.close()
        return (
            Restoring(self.shard) if self.model.is_ahead else Following(self.shard, self.catch_up)
        )

    @property
    def is_caught_up(self) -> bool:
        return self.catch_up.seconds_behind < CAUGHT_UP_SECONDS

    def has_followed(self, watermarks: Watermarks) -> bool:
        return self.catch_up.has_reached(watermarks.ends[self.shard.journal])

    def should_take_over(self, turn: Turn) -> bool:
        return turn.should_serve() and self.may_serve


class Upgrading(Passive):
    """Its model was migrated from an earlier release, which made a point of upgrade.

    Where that lies decides the weights. So it does not serve until it has caught up and the
    schedule has published the result, from which all other replicas of this release then start.
    """

    def next_state(self, turn: Turn) -> State:
        manifest = self.shard.manifest
        is_published = manifest is not None and manifest.upgrades == self.model.upgrades
        return Following(self.shard, self.catch_up) if is_published else self

    def release(self) -> State:
        self.catch_up.close()
        return Restoring(self.shard) if self.model.is_ahead else self


class Following(Passive):
    """A standby or a shadow. It sets out to take over once the group assigns it the shard."""

    def next_state(self, turn: Turn) -> State:
        if self.should_take_over(turn) and self.is_caught_up:
            return Levelling(self.shard, self.catch_up)
        return self


class Levelling(Passive):
    """It is assigned the shard, and comes as close to the journal's end as it can."""

    def __init__(self, shard: ShardContext, catch_up: CatchUp) -> None:
        super().__init__(shard, catch_up)
        self._since = shard.now()

    def journal_end(self, turn: Turn) -> tuple[int, float]:
        """The service's watermarks are too old to take over by."""
        journal = self.shard.journal
        return self.shard.pipeline.broker.end_offsets([journal])[journal], self.shard.now()

    def next_state(self, turn: Turn) -> State:
        shard, waited = self.shard, self.shard.now() - self._since
        if not self.should_take_over(turn):
            return Following(shard, self.catch_up)
        is_level = self.catch_up.seconds_behind <= LEVEL_SECONDS
        if not (is_level or (self.is_caught_up and waited >= LEVELLING_SECONDS)):
            return self
        shard.control.refresh()
        is_outgoing = shard.control.promoted not in (None, shard.name)
        if not turn.should_serve() or (is_outgoing and waited < YIELD_TO_PROMOTED_SECONDS):
            return self
        prepare_lessons_topic(shard.pipeline)
        taken = fence(shard.pipeline, shard.number)  # The last owner's output stops here.
        return Fencing(shard, self.catch_up, taken)


class Fencing(Passive):
    """It holds the transactional id, so the last owner can commit no more.

    It folds what that one did commit, and checks again that it may serve. Then it commits an entry
    at once, which tells every follower who serves.
    """

    def __init__(self, shard: ShardContext, catch_up: CatchUp, fence: Fence) -> None:
        super().__init__(shard, catch_up)
        self._fence, self._since = fence, shard.now()

    def next_state(self, turn: Turn) -> State:
        if not self.should_take_over(turn):
            return self.release()
        if not self.catch_up.has_reached(self._fence.journal_end):
            self._warn_if_hanging(turn.watermarks.ends[self.shard.journal])
            return self
        self.shard.control.refresh()
        if not self.may_serve:
            return self.release()
        self.catch_up.follower.check_namesake()  # No other model of this name served last.
        self._check_is_at_end()
        self.shard.exchange.flush()  # What it taught as a shadow comes first in the topic.
        owner = self._commit_first_entry()
        self.catch_up.close()
        turn.had_work = True
        return Serving(self.shard, self.model, owner)

    def release(self) -> State:
        self._fence.writer.close()
        return super().release()

    def _check_is_at_end(self) -> None:
        """Serving from anywhere but the journal's end would answer some input twice."""
        position = self.model.position
        in_journal = self.catch_up.follower.last_seen
        if in_journal is None:
            self._check_nothing_is_lost()
        elif in_journal.number >= position.next_entry:
            raise Fenced(f"Another replica has taken shard {self.shard.number} in the meantime.")
        elif in_journal.number + 1 < position.next_entry:
            raise Diverged(self.model, f"it is past entry {in_journal.number}, which is the last")

    def _check_nothing_is_lost(self) -> None:
        """The journal has no entry: it is new, or retention has emptied it.

        The group's offsets then tell whether input was answered that the model has not folded.
        """
        shard, pipeline, position = self.shard, self.shard.pipeline, self.model.position
        folded = entry_before(position)
        ends = folded.ends if folded else {}
        answered = pipeline.broker.group_offsets(pipeline.config.name, ends)
        is_emptied = folded is None and pipeline.watermarks().first[shard.journal] > 0
        if is_emptied or any(offset > ends[key] for key, offset in answered.items()):
            lost = f"the entries of {shard.journal} from {position.next_entry} on"
            raise JournalledGap(lost).for_replica(pipeline.folder(shard.name).path)

    def _commit_first_entry(self) -> Owner:
        shard, pipeline, position = self.shard, self.shard.pipeline, self.model.position
        previous = entry_before(position)
        starts_late = previous is None and pipeline.config.start == "latest"
        intake = Intake(
            pipeline,
            shard.number,
            previous,
            start_at=pipeline.watermarks().ends if starts_late else {},
            accept_gap=position.journal_offset < shard.accept_gap_before,
            skip=shard.skip,
        )
        with ExitStack() as on_failure:
            on_failure.callback(intake.close)
            owner = Owner(pipeline, shard.exchange, self.model, self._fence, intake)
            if owner.sharing:
                on_failure.callback(owner.sharing.close)
            batch = intake.cut(max_records=0)
            owner.commit(batch)
            if batch.entry.lost:  # What older snapshots need may be gone as well.
                shard.control.request_snapshot(shard.name, shard.number, batch.entry.number)
            on_failure.pop_all()
        return owner

    def _warn_if_hanging(self, committed_end: int) -> None:
        waited = self.shard.now() - self._since
        if committed_end < self._fence.journal_end and waited > HANGING_SECONDS:
            log.warning(
                "Shard %d cannot be served: a transaction hangs in %s at offset %d, and only "
                "Kafka's operator can end it. See SnowstreamNoOwner in docs/runbook.md.",
                *(self.shard.number, self.shard.journal, committed_end),
                extra=repeating(f"hanging {self.shard.number}"),
            )


class Serving(State):
    """It owns the shard, and answers what has come in each turn.

    If the input's topics change, or a commit was sent twice, it lets go and takes over anew.
    """

    model: Model

    def __init__(self, shard: ShardContext, model: Model, owner: Owner) -> None:
        super().__init__(shard, model)
        self._owner = owner

    def turn(self, turn: Turn) -> State:
        if not (turn.should_serve() and self._owner.can_go_on(turn.watermarks)):
            return self.release()
        turn.had_work |= self._owner.step(turn.wait)
        return self

    def release(self) -> State:
        shard = self.shard
        self._owner.close()
        if self.model.is_ahead:
            return Restoring(shard)
        return Following(
            shard, CatchUp(shard.pipeline, shard.exchange, self.model, level_at=shard.now())
        )

    @property
    def is_caught_up(self) -> bool:
        return True

    @property
    def waiting_for(self) -> RegistryUnavailable | None:
        return self._owner.waiting_for

    @property
    def sharing(self) -> Sharing | None:
        return self._owner.sharing

    def has_followed(self, watermarks: Watermarks) -> bool:
        return True


class AtGap(State):
    """Its model needs input that is gone. Only a snapshot from beyond the gap can help."""

    model: Model

    def __init__(self, shard: ShardContext, model: Model, gap: JournalledGap) -> None:
        super().__init__(shard, model)
        self._gap, self._since = gap, shard.now()

    def turn(self, turn: Turn) -> State:
        shard, stuck_at = self.shard, self.model.position.next_entry
        is_overdue = shard.now() - self._since > GAP_WAIT_SECONDS
        for manifest in shard.control.manifests(shard.name, shard.number):
            # An earlier release's would make a new point of upgrade, so it is the last resort.
            is_current = manifest.fold_version == versions.FOLD_VERSION
            is_earlier = manifest.fold_version < versions.FOLD_VERSION
            if manifest.next_entry > stuck_at and (is_current or (is_earlier and is_overdue)):
                return Restoring(shard, beyond=stuck_at)
        if is_overdue:
            raise self._gap.for_replica(shard.pipeline.folder(shard.name).path)
        shard.pipeline.clock.sleep(turn.wait)
        return self
