"""Serves /metrics, /healthz and /readyz."""

import logging
import socket
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import ThreadingHTTPServer
from typing import Any
from urllib.parse import urlsplit

from prometheus_client import CollectorRegistry, MetricsHandler, ProcessCollector
from prometheus_client.registry import Collector

from snowstream.config.schema import MetricsSettings
from snowstream.errors import UsageError
from snowstream.monitoring.metrics import ViewCollector
from snowstream.monitoring.views import ServiceView

log = logging.getLogger(__name__)

# One turn may load a large snapshot, or wait out several calls to a broker that is away.
UNHEALTHY_AFTER_SECONDS = 120

# A loop that has not turned for this long is waiting on a broker that does not answer.
UNREADY_AFTER_SECONDS = 5


@contextmanager
def serve_metrics(
    settings: MetricsSettings, view: Callable[[], ServiceView], *more: Collector
) -> Iterator[None]:
    if settings.port is None:
        yield
        return
    with _listen(settings.host, settings.port, _handler_for(view, more)) as server:
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        log.info("Metrics are at %s/metrics", url_of(settings.host, server.server_port))
        try:
            yield
        finally:
            server.shutdown()


def url_of(host: str, port: int) -> str:
    """
    >>> url_of("::1", 9464)
    'http://[::1]:9464'
    """
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _listen(host: str, port: int, handler: type[MetricsHandler]) -> ThreadingHTTPServer:
    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        block_on_close = False

        def handle_error(self, request: Any, client_address: Any) -> None:
            log.debug("A request for metrics failed.", exc_info=True)

    try:
        return Server((host, port), handler)
    except OSError as error:
        raise UsageError(
            f"Cannot serve metrics on {host}:{port}: {error.strerror}. Choose another port with "
            "`--set metrics.port=9465`, or none with `--set metrics.port=null`."
        ) from None


def _handler_for(
    view: Callable[[], ServiceView], more: Iterable[Collector]
) -> type[MetricsHandler]:
    collectors = CollectorRegistry()
    for collector in (ViewCollector(view), *more):
        collectors.register(collector)
    ProcessCollector(registry=collectors)

    class Handler(MetricsHandler):
        registry = collectors
        timeout = 10

        def do_GET(self) -> None:
            path = urlsplit(self.path).path
            if path == "/metrics":
                super().do_GET()
                return
            status, text = _probe(path, view())
            self.send_response(status)
            self.send_header("Content-Type", "text/plain; charset=utf-8")
            self.end_headers()
            self.wfile.write(f"{text}\n".encode())

    return Handler


def _probe(path: str, view: ServiceView) -> tuple[HTTPStatus, str]:
    still = time.monotonic() - view.turned_at
    stuck = f"the loop has not turned for {still:.0f} s"
    if path == "/healthz":
        problem = stuck if still > UNHEALTHY_AFTER_SECONDS else None
    elif path == "/readyz":
        problem = view.unready_because or (stuck if still > UNREADY_AFTER_SECONDS else None)
    else:
        return HTTPStatus.NOT_FOUND, "There are /metrics, /healthz and /readyz."
    return (HTTPStatus.SERVICE_UNAVAILABLE, problem) if problem else (HTTPStatus.OK, "ok")
