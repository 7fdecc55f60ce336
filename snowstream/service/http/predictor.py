"""From a request's body to its predictions, by a model that the service's loop goes on teaching."""

import asyncio
import time
from collections.abc import Callable, Iterable
from http import HTTPStatus

from snowstream.config import Config
from snowstream.errors import Rejected
from snowstream.messages.writer import PredictionWriter
from snowstream.model.model import Model
from snowstream.service.http.arrays import elements, is_array
from snowstream.service.http.refusals import Refusal, too_large

# After this long at one array, other requests get their turn.
SLICE_SECONDS = 0.001

# A short message can have a long prediction, with output.top in the hundreds.
MAX_RESPONSE_BYTES = 32 << 20

Models = Callable[[], Iterable[Model | None]]
"""Gives the model of each shard that the replica now holds, or None where it has none yet."""


class Predictor:
    """Answers as the topic's owner does, but always in JSON. One thread may use it."""

    def __init__(self, config: Config, models: Models) -> None:
        self._config, self._models = config, models
        self._writers: dict[int, PredictionWriter] = {}

    def model(self, shard: int | None = None) -> Model:
        """Once it has caught up it goes on answering, even while the broker is away."""
        for model in self._models():
            if model and model.has_caught_up and shard in (None, model.position.shard):
                return model
        text = "This replica is catching up with the journal. Ask another, or try again."
        if shard is not None:
            text = f"This replica holds no model of shard {shard} that has caught up. Ask another."
        raise Refusal(HTTPStatus.SERVICE_UNAVAILABLE, "not_ready", text)

    async def answer(self, model: Model, body: bytes, reasons: int | None) -> bytes:
        writer = self._writer(self._config.output.reasons if reasons is None else reasons)
        if is_array(body):
            return b"[%b]" % b",".join(await self._answer_each(model, writer, body))
        try:
            return _predict(model, writer, body, 0)
        except Rejected as error:
            raise Refusal.of(error) from None

    async def _answer_each(
        self, model: Model, writer: PredictionWriter, body: bytes
    ) -> list[bytes]:
        predictions: list[bytes] = []
        limit, size, resumed_at = self._config.api.max_messages, 0, time.monotonic()
        try:
            for index, message in enumerate(elements(body)):
                if index == limit:
                    raise too_large(
                        f"The array has over {limit:,} messages. Send fewer, or raise "
                        "api.max_messages."
                    )
                predictions.append(_predict(model, writer, message, index))
                if (size := size + len(predictions[-1])) > MAX_RESPONSE_BYTES:
                    raise too_large(
                        f"The predictions would take over {MAX_RESPONSE_BYTES:,} bytes. "
                        f"Send at most {index} such messages."
                    )
                if time.monotonic() - resumed_at > SLICE_SECONDS:
                    await asyncio.sleep(0)
                    resumed_at = time.monotonic()
        except Rejected as error:
            raise Refusal.of(error, len(predictions)) from None
        return predictions

    def _writer(self, reasons: int) -> PredictionWriter:
        if reasons not in self._writers:
            output = self._config.output.model_copy(update={"format": "json", "reasons": reasons})
            self._writers[reasons] = PredictionWriter(output, self._config.model)
        return self._writers[reasons]


def _predict(model: Model, writer: PredictionWriter, message: bytes, index: int) -> bytes:
    with model.lock.for_predicting():
        if model.fold.reader.read(message).is_bare_label:
            raise Rejected(
                "not_an_example",
                "the message holds only an id and a label. Labels are learned from topics alone.",
            )
        return model.fold.prediction_for(writer, b"http/%d/" % model.position.shard, index)
