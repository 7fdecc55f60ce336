"""Trains a new model from the topics. It emits nothing, and goes on after an interruption."""

import logging
import shutil
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from snowstream.brokers.interface import BrokerError
from snowstream.checks.history import History
from snowstream.checks.logged import LoggedChecks
from snowstream.errors import SnowstreamError, UsageError
from snowstream.journal import published
from snowstream.journal.control import read_control
from snowstream.journal.exchange import Exchange
from snowstream.journal.gaps import JournalledGap
from snowstream.journal.lessons import prepare_lessons_topic
from snowstream.journal.lockstep import follow_to
from snowstream.journal.lookup import Located, last_entry
from snowstream.journal.pipeline import Pipeline
from snowstream.journal.progress import entry_before
from snowstream.journal.skipping import OffsetRange, check_skips
from snowstream.messages.display import counted
from snowstream.model.fold import Fold
from snowstream.model.model import Model
from snowstream.model.saved import load_shard
from snowstream.model.settings import ModelSettings
from snowstream.operations.journalling import journal_the_input
from snowstream.operations.origins import Origin, load_origin, place_at_start
from snowstream.operations.request import ReplayRequest
from snowstream.operations.shared_start import link_shards
from snowstream.snapshots.atomic import write_atomically
from snowstream.snapshots.folder import SnapshotFolder
from snowstream.snapshots.settings import KeepSettings
from snowstream.times import format_millis, to_millis

log = logging.getLogger(__name__)

_ONLY_THE_NEWEST = KeepSettings(recent=1, hourly=0, daily=0)


@dataclass(frozen=True)
class Replay:
    """One call of `snowstream replay`."""

    pipeline: Pipeline
    into: str
    since: int | None = None
    until: int | None = None
    source: Path | None = None
    allow_gaps: bool = False
    skip: Sequence[OffsetRange] = ()
    excludes_from_now: bool = False

    def run(self, stop: threading.Event, show: Callable[[str, float], None]) -> list[Model]:
        """`show` is told what is being done, and how much of it is."""
        check_skips(self.skip, self.pipeline)
        settings = self._begin_or_resume()
        self._warn_of_forgotten_exclusions()
        # First, so that a wrong setting is seen before a long wait.
        checks = LoggedChecks(self.pipeline)
        checks.check_fields(self.pipeline.broker, settings)
        resumed = self._resumed_models()
        starts = [
            (resumed[shard], None) if shard in resumed else self._starting_model(shard, settings)
            for shard in range(self.pipeline.shards)
        ]
        models = [model for model, _ in starts]
        prepare_lessons_topic(self.pipeline)
        journalling = journal_the_input(
            self.pipeline, self.since, allow_gaps=self.allow_gaps, skip=self.skip
        )
        with closing(journalling):
            for share in journalling:
                show("Writing the journal", share)
                if stop.is_set():
                    raise _stopped()
        lasts = list(map(self._place, models, range(len(models))))
        if len(models) > 1 and len(resumed) < len(models):
            origin = next(filter(None, (origin for _, origin in starts)), None)
            link_shards(self.pipeline, models, origin, allow_gaps=self.allow_gaps)
        self._follow(models, lasts, stop, show)
        for model in models:
            self._deliver(model)
        shutil.rmtree(self._progress.path)
        _report_matches(models)
        checks.check_messages(self.pipeline.broker, History.each(models))
        return models

    @property
    def _progress(self) -> SnapshotFolder:
        return self.pipeline.unfinished_folder(self.into)

    def _begin_or_resume(self) -> ModelSettings:
        """Returns the settings that the replay began under."""
        settings, note = self.pipeline.config.model_settings, self._progress.path / "request.json"
        request = ReplayRequest(
            pipeline=self.pipeline.id,
            since=self.since,
            until=self.until,
            source=str(self.source),
            settings=settings.to_stored(),
            given=settings.model_dump(mode="json", exclude_unset=True),
            skip=list(map(str, self.skip)),
        )
        if (earlier := ReplayRequest.read(note)) and earlier.is_repeated_by(request, settings):
            if self._progress.snapshots():
                log.info("Going on with the replay into %s from where it stopped.", self.into)
                return ModelSettings.from_stored(earlier.settings)
        elif self._progress.snapshots():
            log.info("Starting over: the unfinished replay into %s was another.", self.into)
        if self.pipeline.folder(self.into).snapshots() or any(self._published_fingerprints()):
            raise self._exists()
        self._progress.delete()
        try:
            write_atomically(note, [request.model_dump_json().encode()])
        except OSError as error:
            raise UsageError(f"Cannot write in {note.parent}: {error.strerror}.") from None
        return settings

    def _warn_of_forgotten_exclusions(self) -> None:
        control = read_control(self.pipeline)
        manifests = control.manifests(control.promoted or self.pipeline.config.model, shard=0)
        for period in manifests[0].excluded if manifests else []:
            if period not in self.pipeline.config.learning.exclude:
                log.warning(
                    "The live model leaves out the labels from %s until %s, and this config does "
                    "not. If they are bad, add that period to `learning.exclude` and replay again.",
                    *(format_millis(to_millis(edge)) for edge in (period.since, period.until)),
                )
        given = {match.digest for match in self.pipeline.config.learning.matches}
        if manifests and (forgotten := set(manifests[0].excluded_matches) - given):
            log.warning(
                "The live model has %d `where` in learning.exclude that this config lacks, so the "
                "new model learns from those messages. To keep them out, add it and replay again.",
                len(forgotten),
            )

    def _resumed_models(self) -> dict[int, Model]:
        """Shards that were linked go on only if all of them were saved."""
        shards = [n for n in range(self.pipeline.shards) if self._progress.snapshots(n)]
        models = {shard: load_shard(self._progress.path, shard) for shard in shards}
        keys = {model.lineage.lessons_key for model in models.values()}
        is_whole = len(keys) == 1 and len(models) == self.pipeline.shards
        return models if is_whole or keys == {None} else {}

    def _starting_model(self, shard: int, settings: ModelSettings) -> tuple[Model, Origin | None]:
        if self.source:
            model, origin = load_origin(
                self.pipeline,
                self.source,
                shard,
                has_since=bool(self.since),
                excludes_from_now=self.excludes_from_now,
            )
        else:
            model, origin = Model(Fold(settings)), None
        for offsets in self.skip:
            if offsets.lies_before(entry_before(model.position)):
                raise UsageError(
                    f"{self.source} has already learned {offsets}, so it is too late to skip that. "
                    "Name a snapshot file from before it, or replay without --from."
                )
        model.name = self.into
        model.lineage.skipped = [*model.lineage.skipped, *map(str, self.skip)]
        model.renew_fingerprint()
        return model, origin

    def _place(self, model: Model, shard: int) -> Located:
        """Gives the model its start if it has none, and returns the shard's last entry."""
        last = last_entry(self.pipeline.broker, self.pipeline.journal(shard))
        if last is None:
            raise BrokerError("The journal's entries cannot be read yet. Run the replay again.")
        if not model.position.pipeline:
            place_at_start(self.pipeline, model, shard, last, self.since)
            model.renew_fingerprint()
        return last

    def _follow(
        self,
        models: list[Model],
        lasts: list[Located],
        stop: threading.Event,
        show: Callable[[str, float], None],
    ) -> None:
        pipeline, exchange, saved_at = self.pipeline, Exchange(self.pipeline), time.monotonic()
        steps = follow_to(
            pipeline, exchange, models, lasts, allow_gaps=self.allow_gaps, until=self.until
        )
        try:
            with closing(steps):
                for share in steps:
                    show("Replaying", share)
                    if stop.is_set():
                        self._save_progress(exchange, models)
                        raise _stopped()
                    if time.monotonic() - saved_at >= pipeline.config.snapshots.every:
                        self._save_progress(exchange, models)
                        saved_at = time.monotonic()
        except JournalledGap as gap:
            self._save_progress(exchange, models)
            raise gap.for_replay() from None
        except BrokerError as error:
            with suppress(BrokerError):
                self._save_progress(exchange, models)
            raise BrokerError(f"{error} Run the replay again to go on.") from None
        self._save_progress(exchange, models)

    def _save_progress(self, exchange: Exchange, models: list[Model]) -> None:
        exchange.flush()
        for model in models:
            _save(model, self._progress, _ONLY_THE_NEWEST)

    def _deliver(self, model: Model) -> None:
        existing = self._published_fingerprints()[model.position.shard]
        if existing not in (None, model.fingerprint):
            raise self._exists()
        if existing is None:
            published.publish_model(self.pipeline, model)
        _save(model, self.pipeline.folder(self.into), self.pipeline.config.snapshots.keep)

    def _published_fingerprints(self) -> list[str | None]:
        pipeline, control = self.pipeline, read_control(self.pipeline)
        return [control.fingerprint(self.into, shard) for shard in range(pipeline.shards)]

    def _exists(self) -> UsageError:
        return UsageError(
            f"The model {self.into} exists, and a replay never overwrites one. Choose another "
            f"name, or first run `snowstream delete {self.into}`."
        )


def _stopped() -> SnowstreamError:
    return SnowstreamError("The replay was stopped. Run it again to go on.")


def _report_matches(models: list[Model]) -> None:
    if not models[0].settings.learning.matches:
        return
    if count := sum(model.fold.scoreboard.events["matched"] for model in models):
        log.info("learning.exclude has left out %s.", counted(count, "example"))
    else:
        log.warning("No example matches a `where` of learning.exclude. Check its path and values.")


def _save(model: Model, folder: SnapshotFolder, keep: KeepSettings) -> None:
    position = model.position
    snapshot = folder.place(position.shard, position.next_entry, datetime.now(UTC))
    try:
        folder.save(snapshot, model.encode(), keep)
    except OSError as error:
        raise SnowstreamError(
            f"Cannot write {snapshot.path}: {error.strerror}. Mend that, and run the replay again."
        ) from None
