"""Lets the shards of a replay teach each other from the places where they start."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress

from snowstream.brokers.interface import BrokerError, Partition
from snowstream.errors import Rejected
from snowstream.journal.exchange import Exchange, Inbox, Sender
from snowstream.journal.gaps import JournalledGap
from snowstream.journal.lessons import LessonBatch, key_of, lessons_topic, taken_by
from snowstream.journal.lockstep import GIVE_UP_SECONDS, MAX_UNSENT_BYTES
from snowstream.journal.pipeline import Pipeline
from snowstream.messages.targets import mapped
from snowstream.model.answers import Lesson
from snowstream.model.header import LessonPosition
from snowstream.model.model import Model
from snowstream.operations.origins import Origin

POLL_SECONDS = 0.1


def link_shards(
    pipeline: Pipeline, models: Sequence[Model], origin: Origin | None, *, allow_gaps: bool
) -> None:
    """Gives the new model a key of its own. It may go on from an `origin`'s place.

    That one's snapshots were taken at different times, so each lacks some lessons that the
    others have taught already. Those are copied from under its key.
    """
    topic, name = lessons_topic(pipeline), pipeline.config.topic_names.lessons
    if topic is None:
        raise BrokerError(f"The topic {name} is gone. Run the replay again.")
    partitions = [Partition(name, shard) for shard in range(pipeline.shards)]
    ends = pipeline.broker.end_offsets(partitions, committed=False)
    offsets, before = [ends[key] for key in partitions], [x.position.lessons for x in models]
    taught = [taken_by(model)[shard] for shard, model in enumerate(models)]
    identity = [offsets, models[0].settings.to_stored(), [x.fingerprint for x in models]]
    digest = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:16]
    for model in models:
        model.lineage.lessons_key = f"{model.name}/{digest}"
        model.position.lessons = LessonPosition(
            taken=taken_by(model) if origin else taught,
            topic_id=topic.id,
            offsets=offsets,
            times=model.position.lessons.times,
        )
        model.renew_fingerprint()
    if origin is None:
        return
    exchange = Exchange(pipeline)
    for shard, model in enumerate(models):
        for number, batch in _untaken(pipeline, origin, before, shard, taught[shard]):
            if batch is None and not allow_gaps:
                raise JournalledGap(f"the batch {number} of {partitions[shard]}").for_replay()
            copy = LessonBatch.of(model, number, _reread(batch, origin, model) if batch else [])
            exchange.pass_on(key_of(model), copy, is_stored=False)
            if exchange.unsent_bytes > MAX_UNSENT_BYTES:
                exchange.flush()
    exchange.flush()


def _untaken(
    pipeline: Pipeline, origin: Origin, positions: list[LessonPosition], shard: int, end: int
) -> Iterator[tuple[int, LessonBatch | None]]:
    """The origin's batches of this shard that another has not taken. None for one that is gone."""
    others = [position for other, position in enumerate(positions) if other != shard]
    last = min(others, key=lambda position: position.taken[shard] if position.taken else -1)
    sender = Sender(last.taken[shard], last.offsets[shard]) if last.taken else Sender(0, 0)
    inbox = Inbox(pipeline, Exchange(pipeline), origin.lessons_key, last.topic_id, {shard: sender})
    with closing(inbox):
        for number in range(sender.taken, end):
            give_up_at = pipeline.clock.monotonic() + GIVE_UP_SECONDS
            while number not in sender.batches and number >= sender.newest:
                inbox.poll(POLL_SECONDS)
                if inbox.has_read_all():
                    break
                if pipeline.clock.monotonic() > give_up_at:
                    raise BrokerError("The lessons cannot be read for now. Run the replay again.")
            yield number, sender.batches.get(number)
            sender.drop_before(number + 1)


def _reread(batch: LessonBatch, origin: Origin, model: Model) -> list[Lesson]:
    """Its lessons, less what the new settings ignore, exclude, refuse or map to no label."""
    settings, reader, lessons = model.settings, model.fold.reader, []
    for name, former in settings.counterparts(origin.settings).items():
        label_map = settings.all_targets[name].map
        for target, content, truth, weight, guess, guessed in batch.lessons():
            if target != former or (truth := mapped(truth, label_map)) is None:
                continue
            names = guessed and [(index, label_map.get(x, x)) for index, x in guessed]
            with suppress(Rejected):
                if not reader.read_kept(content).is_excluded:
                    lessons.append((name, reader.kept(), truth, weight, guess, names))
    return lessons
