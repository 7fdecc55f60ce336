"""Runs aiohttp's server on a thread of its own, beside the service's loop."""

import asyncio
import json
import logging
import socket
import sys
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import cast

from aiohttp import web

from snowstream.config.schema import ApiSettings
from snowstream.errors import UsageError
from snowstream.monitoring.logs import repeating

log = logging.getLogger(__name__)

Handler = Callable[[web.BaseRequest], Awaitable[web.Response]]

# A request needs the GIL several times, and under a backlog waits this long for each. Python's
# own interval is 5 ms.
SWITCH_SECONDS = 0.0002

# Longer than the 60 s of common load balancers, which must be the first to close.
IDLE_SECONDS = 75.0

# At a stop, for the requests in hand.
DRAIN_SECONDS = 1.0

# A client beyond api.max_connections gets this long to read its refusal, if few others do so.
REFUSAL_SECONDS = 1.0
MAX_LINGERING_REFUSALS = 128


@contextmanager
def serve(settings: ApiSettings, handler: Handler) -> Iterator[int]:
    """Gives the port."""
    with _listen(settings) as listener:
        loop, stop = asyncio.new_event_loop(), asyncio.Event()
        work = _serve(listener, handler, settings.max_connections, stop)
        thread = threading.Thread(
            target=loop.run_until_complete, args=(work,), name="http", daemon=True
        )
        interval = sys.getswitchinterval()
        sys.setswitchinterval(SWITCH_SECONDS)
        thread.start()
        try:
            yield listener.getsockname()[1]
        finally:
            loop.call_soon_threadsafe(stop.set)
            thread.join()
            loop.close()
            sys.setswitchinterval(interval)


def _listen(settings: ApiSettings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        raise UsageError(
            f"Cannot answer HTTP on {settings.host}:{settings.port}: {error.strerror}. "
            "Set another api.host or api.port."
        ) from None


async def _serve(
    listener: socket.socket, handler: Handler, max_connections: int, stop: asyncio.Event
) -> None:
    server = web.Server(
        handler, access_log=None, auto_decompress=False, keepalive_timeout=IDLE_SECONDS
    )
    limit = _ConnectionLimit(server, max_connections)
    # The loop closes what it is given, and the caller still has the port to read.
    accepting = await asyncio.get_running_loop().create_server(limit.protocol, sock=listener.dup())
    await stop.wait()
    accepting.close()
    server.pre_shutdown()
    await server.shutdown(DRAIN_SECONDS)


class _ConnectionLimit:
    """Keeps clients from using up the file descriptors that snapshots and Kafka need."""

    def __init__(self, server: web.Server, limit: int) -> None:
        self._server, self._limit = server, limit
        self._opening = 0  # The server counts a connection one turn of the loop later.
        self._refused: set[asyncio.Transport] = set()

    def protocol(self) -> asyncio.Protocol:
        if len(self._server.connections) + self._opening < self._limit:
            self._opening += 1
            asyncio.get_running_loop().call_soon(self._note_opened)
            return self._server()
        text = f"This replica has {self._limit} connection(s), which is api.max_connections."
        log.warning("%s Refusing more.", text, extra=repeating("connections"))
        return _Refused(text, self._refused)

    def _note_opened(self) -> None:
        self._opening -= 1


class _Refused(asyncio.Protocol):
    """Says 503 at once. To close before the request has come would reset the connection."""

    def __init__(self, text: str, lingering: set[asyncio.Transport]) -> None:
        self._body, self._lingering = json.dumps({"error": "busy", "message": text}), lingering

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._transport.write(
            "HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\nRetry-After: 1\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(self._body)}\r\n\r\n"
            f"{self._body}".encode()
        )
        self._lingering.add(self._transport)
        seconds = REFUSAL_SECONDS if len(self._lingering) <= MAX_LINGERING_REFUSALS else 0
        asyncio.get_running_loop().call_later(seconds, transport.close)

    def connection_lost(self, exc: Exception | None) -> None:
        self._lingering.discard(self._transport)
