"""Which shards a replica holds, and which of them it serves.

The owners group gives each shard to one replica, which claims it in the control topic. From the
claims every replica works out the same standbys: the owners form a ring, and each stands by for the
shards of those before it. The group does not know who has a shard in memory. So while the replica
that it chose is still loading, one that is ready stands in.
"""

import uuid
from collections.abc import Sequence
from contextlib import suppress

from snowstream.brokers.interface import BrokerError, Membership
from snowstream.journal.control import Claim, Control
from snowstream.journal.pipeline import Pipeline
from snowstream.service.shard import Shard

# Beyond the session timeout, how long the group may take to hand over a dead owner's shard.
REBALANCE_SECONDS = 5.0


class Placement:
    """A replica's membership of the owners group, and its claims. Safety rests on neither."""

    def __init__(self, pipeline: Pipeline, control: Control) -> None:
        self._pipeline, self._control, self._config = pipeline, control, pipeline.config
        self._clock, self._replica = pipeline.clock, uuid.uuid4().hex
        self._membership: Membership | None = None
        self._joined_at: float | None = None
        self._entries_at_join: dict[int, int] = {}
        self._claimed_ready: frozenset[int] = frozenset()
        self._failed_stand_ins: dict[int, Claim | None] = {}

    def assigned(self) -> frozenset[int]:
        membership = self._membership
        return membership.assigned() if membership else frozenset()

    def keep_membership(self, shards: Sequence[Shard]) -> None:
        """It joins once it could take over what it holds. A shadow of one shard has no need to."""
        if self._config.api.only or (self._pipeline.shards == 1 and not shards[0].state.may_serve):
            self.leave()
        # The lessons that a shadow awaits may be of a shard that nobody holds until it has joined.
        elif self._membership is None and all(s.is_ready or s.awaits_lessons for s in shards):
            config = self._config
            group = f"{config.name}-{config.model}-owners"
            self._membership = self._pipeline.broker.join(group, config.topic_names.journal)
            self._joined_at = self._clock.monotonic()
            self._entries_at_join = {
                shard.number: shard.model.position.next_entry for shard in shards if shard.model
            }

    def leave(self) -> None:
        """Any thread may call it."""
        membership, self._membership = self._membership, None
        if membership:
            with suppress(BrokerError):
                membership.leave()

    def wanted(self, assigned: frozenset[int], shards: Sequence[Shard]) -> set[int]:
        """The shards to hold, given those that are held. There is always one."""
        numbers, standbys = range(self._pipeline.shards), self._config.standbys
        claims = [self._claim(number) for number in numbers]
        owners = [
            self._replica if number in assigned else claim and claim.replica
            for number, claim in enumerate(claims)
        ]
        ring = [owner for owner in dict.fromkeys(owners) if owner]
        if self._replica in ring:
            place = ring.index(self._replica)
            covered = {ring[(place - back) % len(ring)] for back in range(standbys + 1)}
            wanted = {number for number in numbers if owners[number] in covered}
        else:
            wanted = set(numbers) if 0 < len(ring) <= standbys else set()
        if self._joined_at is None and not self._is_published():
            return set(numbers)  # All the shards of a model are born, and upgraded, together.
        for shard in shards:
            claim = claims[shard.number]
            if (shard.is_ready or shard.is_upgrading) and (claim is None or claim.is_loading):
                wanted.add(shard.number)
        spare = shards[0].number if shards else round(self._clock.time() * 1000) % len(numbers)
        return wanted if wanted and not self._config.api.only else {spare}

    def claim(self, assigned: frozenset[int], shards: Sequence[Shard]) -> None:
        """Tells the other replicas of each assigned shard, and whether it is still loading."""
        if self._pipeline.shards == 1:
            return
        ready = frozenset(shard.number for shard in shards if shard.is_ready) & assigned
        news = []
        for number in sorted(assigned):
            claim, is_loading = self._claim(number), number not in ready
            if claim is None or (claim.replica, claim.is_loading) != (self._replica, is_loading):
                news.append(
                    Claim(
                        model=self._config.model,
                        shard=number,
                        replica=self._replica,
                        is_loading=is_loading,
                        written_at=self._clock.time(),
                    )
                )
        if news:
            self._control.announce_claims(news)
        self._claimed_ready = ready

    def should_serve(self, number: int, assigned: frozenset[int]) -> bool:
        """An owner first says that it is ready, lest one that stands in fence it."""
        if number in assigned:
            return self._pipeline.shards == 1 or number in self._claimed_ready
        claim = self._claim(number)
        if claim is None or claim.replica == self._replica or self._membership is None:
            return False
        return claim.is_loading and claim != self._failed_stand_ins.get(number)

    def note_failure(self, number: int, was_assigned: bool, was_standing_in: bool) -> None:
        """After a shard's BrokerError, the replica leaves the group unless the shard has moved.

        To leave over that would move the others too, and their owners would be fenced in turn.
        """
        if was_standing_in:  # Only once, or two that stand in would fence each other for ever.
            self._failed_stand_ins[number] = self._claim(number)
            return
        held = self.assigned()
        if not (was_assigned and held and number not in held):
            self.leave()

    def has_other_owner(self, number: int, next_entry: int) -> bool:
        if self._membership is None or number in self.assigned():
            return False
        return next_entry > self._entries_at_join.get(number, next_entry) or self._has_waited()

    def is_settled(self, shards: Sequence[Shard]) -> bool:
        """Whether the group has had its say, and the replica holds all that it was given."""
        assigned, held = self.assigned(), {shard.number for shard in shards}
        has_share = assigned <= held if assigned else self._has_waited()
        return len(held) == self._pipeline.shards or has_share or self._config.api.only

    def _has_waited(self) -> bool:
        if self._membership is None or self._joined_at is None:
            return False
        timeout = self._config.broker.session_timeout + REBALANCE_SECONDS
        return self._clock.monotonic() - self._joined_at > timeout

    def _is_published(self) -> bool:
        numbers = range(self._pipeline.shards)
        return all(self._control.manifest(self._config.model, number) for number in numbers)

    def _claim(self, number: int) -> Claim | None:
        return self._control.claim(self._config.model, number)
