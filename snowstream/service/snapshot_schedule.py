"""Saves and publishes one shard's snapshots when they are due, without stalling it."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

from snowstream.brokers import Broker
from snowstream.errors import SnowstreamError
from snowstream.journal import published
from snowstream.journal.control import Control
from snowstream.journal.pipeline import Pipeline, Watermarks
from snowstream.journal.restoring import manifest_of
from snowstream.model.model import Model
from snowstream.monitoring.logs import repeating
from snowstream.snapshots.background import BackgroundSave
from snowstream.snapshots.folder import Snapshot

log = logging.getLogger(__name__)

# Entries with no records are quick to follow again, so an idle model is saved only this often.
IDLE_SAVE_SECONDS = 3600

# Publishing takes at most a tenth of the time, however often it seems due.
PUBLICATION_REST_FACTOR = 10
MIN_PUBLICATION_REST_SECONDS = 3

# A replica that does not serve leaves publishing to the owner, until this much overdue.
FOLLOWER_PATIENCE = 1.1


class _Saving(NamedTuple):
    task: BackgroundSave
    snapshot: Snapshot
    input_mark: int
    then_publish: bool


class SnapshotSchedule:
    def __init__(
        self, pipeline: Pipeline, connect: Callable[[], Broker], clock: Callable[[], float]
    ) -> None:
        self._pipeline, self._connect, self._clock = pipeline, connect, clock
        self._settings = pipeline.config.snapshots
        self._folder = pipeline.folder(pipeline.config.model)
        self._saving: _Saving | None = None
        self._publisher: threading.Thread | None = None
        self._tried_at = self._rested_at = clock()
        self._saved_mark: int | None = None
        self.newest: Snapshot | None = None
        self.save_failures = self.publish_failures = 0

    def adopt(self, model: Model) -> None:
        """The model was just loaded, from this folder or from the broker."""
        self.finish_save()
        saved = self._folder.snapshots(model.bookmark.shard)
        self.newest = next((s for s in saved if s.entries <= model.bookmark.next_entry), None)
        self._saved_mark = _input_mark(model) if self._has_saved(model) else None

    def run_if_due(self, model: Model, *, should_publish: bool) -> None:
        """Call it only between entries, when the state is committed."""
        if self._saving:
            self.finish_save(wait=False)
            return
        now = self._clock()
        should_publish = should_publish and now >= self._rested_at and not self._is_publishing()
        has_input = self._saved_mark != _input_mark(model)
        every = self._settings.every if has_input else max(self._settings.every, IDLE_SAVE_SECONDS)
        if should_publish or (now - self._tried_at >= every and not self._has_saved(model)):
            self._begin_save(model, then_publish=should_publish)

    def is_publication_due(
        self, model: Model, control: Control, watermarks: Watermarks, *, is_owner: bool
    ) -> bool:
        shard = model.bookmark.shard
        manifest = manifest_of(self._pipeline, control, model.name, shard)
        if manifest is None:
            return True
        if manifest.next_entry >= model.bookmark.next_entry:
            return False
        if (
            manifest.next_entry
            <= control.wanted_beyond(model.name, shard)
            < model.bookmark.next_entry
        ):
            return True
        every = self._settings.publish_every * (1 if is_owner else FOLLOWER_PATIENCE)
        if time.time() - manifest.published_at >= every:
            return True
        # A new replica could not get from the published snapshot to the present.
        needs = published.needs_of(self._pipeline, model.bookmark)
        return any(
            manifest.needs.get(str(partition), 0) < first <= needs.get(str(partition), -1)
            for partition, first in watermarks.first.items()
        )

    def save_last(self, model: Model, *, then_publish: bool) -> None:
        self.finish_save()
        if not self._has_saved(model):
            self._begin_save(model, then_publish=False)
            self.finish_save()
        if then_publish and self.newest and self._has_saved(model):
            self._begin_publication(self.newest)

    def finish_save(self, *, wait: bool = True) -> None:
        saving = self._saving
        try:
            if saving is None or not saving.task.is_done(wait=wait):
                return
        except OSError as error:
            self._note_failed_save(error)
            return
        self._saving, self.newest, self._saved_mark = None, saving.snapshot, saving.input_mark
        log.debug("Saved %s.", saving.snapshot.path)
        if saving.then_publish:
            self._begin_publication(saving.snapshot)

    def finish_publication(self, timeout: float) -> None:
        if self._publisher:
            self._publisher.join(timeout)

    def _has_saved(self, model: Model) -> bool:
        return self.newest is not None and self.newest.entries == model.bookmark.next_entry

    def _begin_save(self, model: Model, *, then_publish: bool) -> None:
        folder, bookmark = self._folder, model.bookmark
        snapshot = folder.place(bookmark.shard, bookmark.next_entry, datetime.now(UTC))
        self._tried_at = self._clock()
        try:
            task = BackgroundSave(
                lambda: folder.save(snapshot, model.encode(), self._settings.keep)
            )
        except OSError as error:
            self._note_failed_save(error)
        else:
            self._saving = _Saving(task, snapshot, _input_mark(model), then_publish)

    def _note_failed_save(self, error: OSError) -> None:
        self._saving, self.save_failures = None, self.save_failures + 1
        self._rested_at = self._clock() + self._settings.every
        log.error(
            "Cannot write a snapshot in %s: %s. The older ones are kept, and serving goes on.",
            *(self._folder.path, error.strerror),
            extra=repeating("save"),
        )

    def _is_publishing(self) -> bool:
        return self._publisher is not None and self._publisher.is_alive()

    def _begin_publication(self, snapshot: Snapshot) -> None:
        earlier = self._publisher
        self._publisher = threading.Thread(
            target=self._publish, args=(snapshot, earlier), name="publisher", daemon=True
        )
        self._publisher.start()

    def _publish(self, snapshot: Snapshot, earlier: threading.Thread | None) -> None:
        if earlier:
            earlier.join()
        began = self._clock()
        try:
            with snapshot.path.open("rb") as stream, closing(self._connect()) as broker:
                published.publish(replace(self._pipeline, broker=broker), stream)
        except (SnowstreamError, OSError) as error:
            self.publish_failures += 1
            log.warning("Cannot publish %s: %s", snapshot.path, error, extra=repeating("publish"))
        rest = PUBLICATION_REST_FACTOR * (self._clock() - began)
        self._rested_at = self._clock() + max(rest, MIN_PUBLICATION_REST_SECONDS)


def _input_mark(model: Model) -> int:
    """Changes when the model takes input."""
    entry = model.bookmark.last_entry
    return sum(span.end for span in entry.spans) if entry else 0
