"""One shard in one process: it is in one of the states of states.py, and keeps its snapshots."""

import logging

from snowstream.errors import SnowstreamError
from snowstream.journal.follower import Diverged
from snowstream.journal.pipeline import Watermarks
from snowstream.model.model import Model
from snowstream.monitoring.views import Role
from snowstream.service.states import (
    AtGap,
    Passive,
    Restoring,
    Serving,
    ShardContext,
    State,
    Turn,
    Upgrading,
)

log = logging.getLogger(__name__)

# From Restoring to Serving, if nothing needs waiting for.
MAX_STATES_PER_TURN = 5


class Shard:
    """Runs a shard's states, and answers the service's questions about it."""

    def __init__(self, context: ShardContext) -> None:
        self._context, self.number, self.schedule = context, context.number, context.schedule
        self.state: State = Restoring(context)
        self._was_published = False

    @property
    def model(self) -> Model | None:
        return self.state.model

    @property
    def role(self) -> Role:
        if isinstance(self.state, Serving):
            return "serving"
        if not self.state.may_serve:
            return "shadow"
        return "follower" if self._context.pipeline.config.api.only else "standby"

    @property
    def is_upgrading(self) -> bool:
        return isinstance(self.state, Upgrading)

    @property
    def is_ready(self) -> bool:
        """Whether it could take over at once."""
        return self.state.is_caught_up and not self.is_upgrading

    @property
    def awaits_lessons(self) -> bool:
        return isinstance(self.state, Passive) and self.state.catch_up.awaits_lessons

    def turn(self, turn: Turn) -> None:
        try:
            for _ in range(MAX_STATES_PER_TURN):
                previous, self.state = self.state, self.state.turn(turn)
                if self.state is previous or isinstance(self.state, Serving):
                    break
                turn.wait = 0
        except Diverged:
            self.drop_model()  # Or it would be saved and published at the stop.
            raise
        if self.model and not isinstance(self.state, AtGap) and self._is_as_published(self.model):
            self.model.has_caught_up |= self.is_ready
            self.keep_snapshots(turn.watermarks)

    def keep_snapshots(self, watermarks: Watermarks) -> None:
        """None is taken while lessons are unsent, since its follower would not teach them again."""
        model, is_at_gap = self.model, isinstance(self.state, AtGap)
        if model is None or model.is_ahead or is_at_gap or self._context.exchange.unsent_bytes:
            return
        should_publish = self.state.is_caught_up and self.schedule.is_publication_due(
            model, self._context.control, watermarks, is_owner=self.role == "serving"
        )
        self.schedule.run_if_due(model, should_publish=should_publish)

    def release(self) -> None:
        self.state = self.state.release()

    def drop_model(self) -> None:
        self.release()
        self.state = Restoring(self._context)

    def _is_as_published(self, model: Model) -> bool:
        """The control topic says what the model is. One that is something else is dropped."""
        control, name = self._context.control, self._context.name
        fingerprint = control.fingerprint(name, self.number)
        if self._was_published and fingerprint != model.fingerprint:
            self.drop_model()
            raise SnowstreamError(
                f"The model {name} was deleted while this process ran it. Start it again with a "
                "model that `snowstream status` lists."
            )
        self._was_published = fingerprint is not None
        manifest = self._context.manifest
        if manifest and manifest.upgrades == model.upgrades:
            self.schedule.replacing = None
        elif manifest and manifest.upgrades != self.schedule.replacing:
            log.info("Another replica has upgraded shard %d. Starting from there.", self.number)
            self.drop_model()
            return False
        return True
