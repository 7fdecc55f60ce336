"""The series of `POST /predict`. They are the process's own, and no part of a model."""

from collections.abc import Iterable

from prometheus_client import Histogram
from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from snowstream.config import Config

REQUEST_SECONDS = "snowstream_http_request_duration_seconds"

BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)

# These have series from the start, since Prometheus sees no increase in a series' first value.
USUAL_STATUSES = (200, 400, 401, 413, 429, 500, 503)


class RequestMetrics(Collector):
    """A histogram of the time from a request's headers to its response, by status."""

    def __init__(self, config: Config) -> None:
        self._identity = (config.name, config.model)
        self._seconds = Histogram(
            REQUEST_SECONDS,
            "From the headers of a POST /predict to its response.",
            ["pipeline", "model", "status"],
            buckets=BUCKETS,
            registry=None,
        )
        for status in USUAL_STATUSES if config.api.port is not None else ():
            self._seconds.labels(*self._identity, status)

    def observe(self, status: int, seconds: float) -> None:
        self._seconds.labels(*self._identity, int(status)).observe(seconds)

    def collect(self) -> Iterable[Metric]:
        for metric in self._seconds.collect():
            metric.samples = [each for each in metric.samples if not each.name.endswith("_created")]
            yield metric
