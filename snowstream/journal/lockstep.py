"""Follows the journal with all the shards of a model, each of which needs the others' lessons."""

from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing

from snowstream.brokers.interface import BrokerError
from snowstream.journal.exchange import Exchange
from snowstream.journal.follower import STEP_SECONDS, Follower
from snowstream.journal.lessons import taken_by
from snowstream.journal.lookup import Located
from snowstream.journal.pipeline import Pipeline
from snowstream.model.model import Model

# A command, unlike the service, does not wait for ever for one entry.
GIVE_UP_SECONDS = 60

MAX_UNSENT_BYTES = 1 << 20


def follow_to(
    pipeline: Pipeline,
    exchange: Exchange,
    models: Sequence[Model],
    lasts: Sequence[Located | None],
    *,
    allow_gaps: bool = False,
    until: int | None = None,
) -> Generator[float, None, None]:
    """Fold each shard at least up to its entry, or up to `until`. Yields the share that is done."""
    now = pipeline.clock.monotonic
    goals = [last.entry.number + 1 if last else 0 for last in lasts]

    def entries_left() -> int:
        return sum(max(0, goals[n] - x.position.next_entry) for n, x in enumerate(models))

    total, moved_at, wait = entries_left(), now(), 0.0
    reached: list[int] = []
    with ExitStack() as stack:
        followers = [
            stack.enter_context(
                closing(Follower(pipeline, exchange, model, allow_gaps=allow_gaps, until=until))
            )
            for model in models
        ]
        while busy := _busy(followers, models, lasts):
            for shard in busy:
                followers[shard].step(wait / len(busy))
            positions = [follower.position for follower in followers]
            if positions != reached:
                reached, moved_at, wait = positions, now(), 0
            elif now() - moved_at > GIVE_UP_SECONDS:
                number = models[busy[0]].position.next_entry
                raise BrokerError(f"Entry {number} of shard {busy[0]} cannot be read for now.")
            else:
                wait = STEP_SECONDS
            if wait or exchange.unsent_bytes > MAX_UNSENT_BYTES:
                exchange.flush()
            yield 1 - entries_left() / max(1, total)


def _busy(
    followers: list[Follower], models: Sequence[Model], lasts: Sequence[Located | None]
) -> list[int]:
    """The shards that are short of their goals, and those that have yet to teach what these await.

    One that awaits a lesson from beyond `until` has come as far as it can.
    """
    teachers = {
        shard: awaited.shard
        for shard, follower in enumerate(followers)
        if (awaited := follower.awaited)
        and taken_by(models[awaited.shard])[awaited.shard] <= awaited.number
    }
    for shard, teacher in teachers.items():
        followers[shard].has_reached_until |= followers[teacher].has_reached_until
    busy = [
        shard
        for shard, (follower, last) in enumerate(zip(followers, lasts, strict=True))
        if last and follower.position <= last.offset and not follower.has_reached_until
    ]
    for shard in busy:  # It grows meanwhile.
        if shard in teachers and teachers[shard] not in busy:
            busy.append(teachers[shard])
    return busy
