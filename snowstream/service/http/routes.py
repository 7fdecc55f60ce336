"""The paths of the HTTP API, and the limits on a request."""

import asyncio
import logging
import re
import time
from http import HTTPStatus

from aiohttp import web
from aiohttp.http import HttpProcessingError

from snowstream.config import Config
from snowstream.messages.settings import MAX_REASONS
from snowstream.monitoring.logs import repeating
from snowstream.monitoring.requests import RequestMetrics
from snowstream.service.http.openapi import description
from snowstream.service.http.predictor import Models, Predictor
from snowstream.service.http.refusals import Refusal, too_large
from snowstream.service.http.tokens import Tokens

log = logging.getLogger(__name__)

# For a body to arrive. Until then its request takes up one of api.max_concurrent.
BODY_SECONDS = 10.0

_METHODS = {"/predict": "POST", "/openapi.json": "GET", "/readyz": "GET"}

_HEADERS = {
    HTTPStatus.UNAUTHORIZED: {"WWW-Authenticate": "Bearer"},
    HTTPStatus.TOO_MANY_REQUESTS: {"Retry-After": "1"},
    HTTPStatus.SERVICE_UNAVAILABLE: {"Retry-After": "1"},
}


class Routes:
    """Answers each request, with a prediction or a refusal."""

    def __init__(self, config: Config, models: Models, metrics: RequestMetrics) -> None:
        self._settings, self._metrics = config.api, metrics
        self._tokens = Tokens(config.api.token_file) if config.api.token_file else None
        self._predictor, self._description = Predictor(config, models), description(config)
        self._highest = {"reasons": MAX_REASONS, "shard": config.shards - 1}
        self._in_hand = 0

    async def handle(self, request: web.BaseRequest) -> web.Response:
        began = time.perf_counter()
        try:
            response = await self._route(request)
        except Refusal as refusal:
            headers = _HEADERS.get(refusal.status, {})
            if refusal.status == HTTPStatus.METHOD_NOT_ALLOWED:
                headers = {"Allow": _METHODS[request.path]}
            response = web.json_response(refusal.body, status=refusal.status, headers=headers)
        except Exception:
            log.exception("A request failed.", extra=repeating("request"))
            body = {"error": "internal", "message": "A fault in snowstream. Its log has more."}
            response = web.json_response(body, status=HTTPStatus.INTERNAL_SERVER_ERROR)
        if request.path == "/predict":
            self._metrics.observe(response.status, time.perf_counter() - began)
        return response

    async def _route(self, request: web.BaseRequest) -> web.Response:
        if (method := _METHODS.get(request.path)) is None:
            known = ", ".join(f"{method} {path}" for path, method in _METHODS.items())
            raise Refusal(HTTPStatus.NOT_FOUND, "not_found", f"There are {known}.")
        if request.method != method:
            raise Refusal(HTTPStatus.METHOD_NOT_ALLOWED, "bad_method", f"Use {method}.")
        if request.path == "/predict":
            return web.Response(body=await self._predict(request), content_type="application/json")
        if request.path == "/readyz":
            self._predictor.model()
            return web.Response(text="ok\n")
        return web.json_response(self._description)

    async def _predict(self, request: web.BaseRequest) -> bytes:
        """All that can be refused without the body is."""
        if self._tokens and not self._tokens.admit(request.headers.get("Authorization", "")):
            text = "Send `Authorization: Bearer TOKEN`, with a token of api.token_file."
            raise Refusal(HTTPStatus.UNAUTHORIZED, "unauthorized", text)
        query = self._query_of(request)
        self._check_size(request.content_length or 0)
        self._predictor.model(query.get("shard"))
        if self._in_hand >= self._settings.max_concurrent:
            raise Refusal(
                HTTPStatus.TOO_MANY_REQUESTS,
                "busy",
                f"This replica has {self._in_hand} request(s) in hand, which is "
                "api.max_concurrent. Try again, or add replicas.",
            )
        self._in_hand += 1
        try:
            body = await self._body_of(request)
            model = self._predictor.model(query.get("shard"))  # It may have gone meanwhile.
            return await self._predictor.answer(model, body, query.get("reasons"))
        finally:
            self._in_hand -= 1

    def _query_of(self, request: web.BaseRequest) -> dict[str, int]:
        for name, text in request.query.items():
            if name not in self._highest:
                problem = f"There is no parameter {name[:50]!r}. There are reasons and shard."
            elif not re.fullmatch(r"[0-9]{1,9}", text) or int(text) > self._highest[name]:
                problem = f"{name}: expected a whole number from 0 to {self._highest[name]}."
            else:
                continue
            raise Refusal(HTTPStatus.BAD_REQUEST, "bad_parameter", problem)
        return {name: int(text) for name, text in request.query.items()}

    async def _body_of(self, request: web.BaseRequest) -> bytes:
        if request.headers.get("Content-Encoding", "identity").lower() != "identity":
            text = "Send the body uncompressed, with no Content-Encoding."
            raise Refusal(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "bad_encoding", text)
        body = bytearray()
        try:
            if request.headers.get("Expect", "").lower() == "100-continue":
                await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
                request.writer.output_size = 0  # The response itself has not begun.
            async with asyncio.timeout(BODY_SECONDS):
                async for block in request.content.iter_any():
                    body += block
                    self._check_size(len(body))
        except TimeoutError:
            text = f"The body did not arrive within {BODY_SECONDS:g} s."
            raise Refusal(HTTPStatus.REQUEST_TIMEOUT, "timeout", text) from None
        except (OSError, web.RequestPayloadError, HttpProcessingError):
            raise Refusal(HTTPStatus.BAD_REQUEST, "bad_body", "The body is cut short.") from None
        return bytes(body)

    def _check_size(self, size: int) -> None:
        if size > self._settings.max_bytes:
            raise too_large(
                f"The body has over {self._settings.max_bytes:,} bytes. Send less, or raise "
                "api.max_bytes."
            )
