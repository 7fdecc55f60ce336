"""Saves and publishes one shard's snapshots when they are due, without stalling it."""

import logging
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

from snowstream.brokers.interface import Broker
from snowstream.errors import SnowstreamError
from snowstream.formats import TooNew
from snowstream.journal import published
from snowstream.journal.control import Control
from snowstream.journal.pipeline import Pipeline, Watermarks
from snowstream.journal.progress import entry_before
from snowstream.model import versions
from snowstream.model.header import decode_header, load_header, open_snapshot
from snowstream.model.model import Model
from snowstream.model.versions import Upgrades
from snowstream.monitoring.logs import repeating
from snowstream.snapshots.child import Child, ChildFailed
from snowstream.snapshots.folder import Snapshot
from snowstream.snapshots.format import Damaged, read_blocks

log = logging.getLogger(__name__)

# Entries with no records are quick to follow again, so an idle model is saved only this often.
IDLE_SAVE_SECONDS = 3600

# To write a snapshot, or to load it again. At the default limits either takes seconds.
CHILD_SECONDS = 600.0

# Publishing takes at most a tenth of the time, however often it seems due.
PUBLICATION_BACKOFF_FACTOR = 10
MIN_PUBLICATION_BACKOFF_SECONDS = 3

# Each failure in a row doubles that least pause, up to this.
MAX_FAILURE_BACKOFF_SECONDS = 300

# A trial load takes about three times a snapshot's unpacked size, beside the model itself. So a
# larger one is only read through and checked against its checksum.
MAX_TRIAL_LOAD_BYTES = 16 << 20

# A replica that does not serve leaves publishing to the owner, until this much overdue.
FOLLOWER_OVERDUE_FACTOR = 1.1


class _Task(NamedTuple):
    """A child at work, and what follows if it succeeds."""

    child: Child
    failure: str
    then: Callable[[], None]


class SnapshotSchedule:
    """Takes a snapshot through three steps, one snapshot at a time.

    A forked child writes it. If it is to be published, a second child checks it, and then a thread
    sends it. A step that fails is logged and counted, and serving goes on.
    """

    def __init__(self, pipeline: Pipeline, connect: Callable[[], Broker]) -> None:
        self._pipeline, self._connect, self._clock = pipeline, connect, pipeline.clock
        self._settings = pipeline.config.snapshots
        self._folder = pipeline.folder(pipeline.config.model)
        self._task: _Task | None = None
        self._publisher: threading.Thread | None = None
        self._saved_at = self._may_publish_at = self._clock.monotonic()
        self._least_backoff = MIN_PUBLICATION_BACKOFF_SECONDS
        self._bug: Exception | None = None
        """The publisher met it, and the service's own thread raises it."""
        self._saved_mark: int | None = None
        self.newest: Snapshot | None = None
        self.replacing: Upgrades | None = None
        """A published point of upgrade that could not be loaded, and that ours is to replace."""
        self.save_failures = self.publish_failures = 0

    @property
    def is_busy(self) -> bool:
        """Whether a child is at work."""
        return self._task is not None

    def adopt(self, model: Model) -> None:
        """The model was just loaded, from this folder or from the broker."""
        self._cancel()
        saved = self._folder.snapshots(model.position.shard)
        self.newest = next((each for each in saved if _is_state_of(each, model)), None)
        self._saved_mark = _input_mark(model) if self._has_saved(model) else None

    def run_if_due(self, model: Model, *, should_publish: bool) -> None:
        """Call it only between entries, when the state is committed."""
        if self._bug:
            raise self._bug
        if self._task:
            self._poll(wait=0)
            return
        now = self._clock.monotonic()
        is_publishing = self._publisher is not None and self._publisher.is_alive()
        has_input = self._saved_mark != _input_mark(model)
        every = self._settings.every if has_input else max(self._settings.every, IDLE_SAVE_SECONDS)
        if should_publish and now >= self._may_publish_at and not is_publishing:
            self._save(model, then_publish=True)
        elif now - self._saved_at >= every and not self._has_saved(model):
            self._save(model, then_publish=False)

    def is_publication_due(
        self, model: Model, control: Control, watermarks: Watermarks, *, is_owner: bool
    ) -> bool:
        position = model.position
        manifest = control.manifest(model.name, position.shard)
        if manifest is None or manifest.upgrades != model.upgrades:
            return True
        if not control.has_upload_of(manifest):
            return True
        if manifest.next_entry >= position.next_entry:
            return False
        wanted_beyond = control.wanted_beyond(model.name, position.shard)
        if manifest.next_entry <= wanted_beyond < position.next_entry:
            return True
        every = self._settings.publish_every * (1 if is_owner else FOLLOWER_OVERDUE_FACTOR)
        if self._clock.time() - manifest.published_at >= every:
            return True
        # A new replica could not get from the published snapshot to the present.
        needs = published.needs_of(self._pipeline, position)
        return any(
            manifest.needs.get(str(partition), 0) < first <= needs.get(str(partition), -1)
            for partition, first in watermarks.first.items()
        )

    def save_last(self, model: Model, *, then_publish: bool) -> None:
        """At a stop, in place of whatever is being saved. `finish_save` waits for it."""
        self._cancel()
        if not self._has_saved(model):
            self._save(model, then_publish=then_publish)
        elif then_publish and self.newest:
            self._check_and_publish(self.newest)

    def finish_save(self, timeout: float = CHILD_SECONDS) -> None:
        """Wait until no child is at work. One that takes longer is killed."""
        give_up_at = self._clock.monotonic() + timeout
        while task := self._task:
            self._poll(wait=give_up_at - self._clock.monotonic())
            if self._task is task:
                self._cancel()
                self._note_failure(task.failure, "it was not done in time")

    def finish_publication(self, timeout: float) -> None:
        if self._publisher:
            self._publisher.join(timeout)

    def _has_saved(self, model: Model) -> bool:
        return self.newest is not None and self.newest.entries == model.position.next_entry

    def _save(self, model: Model, *, then_publish: bool) -> None:
        folder, position, mark = self._folder, model.position, _input_mark(model)
        now = datetime.fromtimestamp(self._clock.time(), UTC)
        snapshot = folder.place(position.shard, position.next_entry, now)
        self._saved_at = self._clock.monotonic()

        def note_saved() -> None:
            self.newest, self._saved_mark = snapshot, mark
            log.debug("Saved %s.", snapshot.path)
            if then_publish:
                self._check_and_publish(snapshot)

        self._start(
            lambda: folder.save(snapshot, model.encode(), self._settings.keep),
            f"Cannot write a snapshot in {folder.path}",
            note_saved,
        )

    def _check_and_publish(self, snapshot: Snapshot) -> None:
        self._start(
            partial(check_snapshot, snapshot.path),
            "The newest snapshot does not load, and is not published",
            partial(self._start_publisher, snapshot),
        )

    def _start(self, work: Callable[[], object], failure: str, then: Callable[[], None]) -> None:
        assert self._task is None
        try:
            self._task = _Task(Child(work, CHILD_SECONDS), failure, then)
        except ChildFailed as error:
            self._note_failure(failure, error)

    def _poll(self, wait: float) -> None:
        assert self._task
        child, failure, then = self._task
        try:
            if child.is_done(wait):
                self._task = None
                then()
        except ChildFailed as error:
            self._task = None
            self._note_failure(failure, error)

    def _cancel(self) -> None:
        if self._task:
            self._task.child.kill()
            self._task = None

    def _note_failure(self, failure: str, cause: object) -> None:
        self.save_failures += 1
        self._may_publish_at = self._clock.monotonic() + self._settings.every
        log.error(
            "%s: %s. The older ones are kept, and serving goes on.",
            *(failure, cause),
            extra=repeating(failure),
        )

    def _start_publisher(self, snapshot: Snapshot) -> None:
        earlier = self._publisher
        self._publisher = threading.Thread(
            target=self._publish, args=(snapshot, earlier), name="publisher", daemon=True
        )
        self._publisher.start()

    def _publish(self, snapshot: Snapshot, earlier: threading.Thread | None) -> None:
        if earlier:
            earlier.join()
        began = self._clock.monotonic()
        try:
            with snapshot.path.open("rb") as stream, closing(self._connect()) as broker:
                published.publish(replace(self._pipeline, broker=broker), stream, self.replacing)
            self._least_backoff = MIN_PUBLICATION_BACKOFF_SECONDS
        except (SnowstreamError, OSError) as error:
            self.publish_failures += 1
            self._least_backoff = min(2 * self._least_backoff, MAX_FAILURE_BACKOFF_SECONDS)
            log.warning("Cannot publish %s: %s", snapshot.path, error, extra=repeating("publish"))
        except Exception as error:
            self._bug = error
        now = self._clock.monotonic()
        backoff = max(PUBLICATION_BACKOFF_FACTOR * (now - began), self._least_backoff)
        self._may_publish_at = now + backoff


def check_snapshot(path: Path) -> None:
    """Raises Damaged if it is not fit to publish."""
    with open_snapshot(path) as stream:
        decode_header(stream, path)
        size = sum(len(block) for _, block in read_blocks(stream, path))
    if size <= MAX_TRIAL_LOAD_BYTES:
        Model.load(path)


def _is_state_of(snapshot: Snapshot, model: Model) -> bool:
    """Whether this release saved it of this very model, at or before where that is."""
    with suppress(Damaged, TooNew):
        header = load_header(snapshot.path)
        identity = (header.fold_version, header.fingerprint, header.upgrades)
        is_same = identity == (versions.FOLD_VERSION, model.fingerprint, model.upgrades)
        return is_same and snapshot.entries <= model.position.next_entry
    return False


def _input_mark(model: Model) -> int:
    """Changes when the model takes input or lessons."""
    entry = entry_before(model.position)
    return sum(span.end for span in entry.spans) + sum(entry.lessons) if entry else 0
