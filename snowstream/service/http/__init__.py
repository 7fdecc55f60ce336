"""`POST /predict`: predictions on request, which teach the model nothing."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from snowstream.config import Config
from snowstream.monitoring.requests import RequestMetrics
from snowstream.monitoring.server import url_of
from snowstream.service.http.predictor import Models

log = logging.getLogger(__name__)


@contextmanager
def serve_api(config: Config, models: Models, metrics: RequestMetrics) -> Iterator[int | None]:
    """Gives the port, or None if `api.port` names none."""
    if config.api.port is None:
        yield None
        return
    # Not at the top: no other command should wait for aiohttp to load.
    from snowstream.service.http.routes import Routes
    from snowstream.service.http.server import serve

    with serve(config.api, Routes(config, models, metrics).handle) as port:
        log.info("Predictions are at %s/predict", url_of(config.api.host, port))
        yield port
