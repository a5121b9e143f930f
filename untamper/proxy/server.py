"""One worker: aiohttp's server in front of the gateway."""

import asyncio
import time
from typing import TYPE_CHECKING

from aiohttp import HttpVersion11, web
from aiohttp.http import HttpProcessingError
from multidict import CIMultiDict

from untamper.proxy.endpoints import OPEN_PATHS, PROBE_PATHS, Endpoints, is_own
from untamper.proxy.gateway import Gateway, Passage
from untamper.proxy.guard import Guard
from untamper.proxy.log import Log
from untamper.proxy.messages import Refusal, Reply, Request, Stream, busy, drop_hop_by_hop, too_large, too_slow
from untamper.proxy.metrics import Metrics
from untamper.proxy.settings import Settings
from untamper.proxy.upstream import Upstream

if TYPE_CHECKING:
    from untamper.proxy.built_in import BuiltInDetector

_LOGGED_METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}


class Proxy:
    """Making one checks the settings. `start` loads the models."""

    def __init__(self, settings: Settings, metrics: Metrics, log: Log) -> None:
        self._settings = settings
        self._metrics = metrics
        self._log = log
        self._gateway = Gateway(settings, metrics, log)
        self._target: Upstream | BuiltInDetector
        detector = None
        if settings.upstream:
            self._target = Upstream(settings.upstream, settings)
        else:
            from untamper.proxy import built_in

            self._target = detector = built_in.BuiltInDetector(settings)
        self._guard = Guard(settings, self._target.holds_credentials)
        self._endpoints = Endpoints(self._gateway, metrics, self._ready, detector)
        self.draining = False

    @property
    def in_flight(self) -> int:
        return self._metrics.in_flight

    def check(self) -> None:
        self._gateway.cleaner.check()

    async def start(self) -> None:
        self._gateway.cleaner.start()
        await self._target.start()

    async def close(self) -> None:
        self._gateway.cleaner.close()
        await self._target.close()

    async def handle(self, incoming: web.BaseRequest) -> web.StreamResponse:
        started = time.perf_counter()
        path, _, query = incoming.raw_path.partition("?")
        if not path.startswith("/"):  # A whole URL, as forward proxies are sent. Its host is ignored.
            path = "/" + incoming.rel_url.raw_path.lstrip("/")
        request = Request(incoming.method, path, query, CIMultiDict(incoming.headers), b"")
        counted = int(path not in PROBE_PATHS)
        self._metrics.count_in_flight(counted)
        try:
            reply, passage = await self._answer(incoming, request)
            if not is_own(path):
                self._record(request, reply, passage, time.perf_counter() - started)
            if reply.rest:
                response = await self._stream(incoming, reply, reply.rest)
            else:
                response = web.Response(status=reply.status, headers=reply.headers, body=reply.body or None)
            # After a refusal, what comes next on the connection may or may not be the unread body.
            if self.draining or not incoming.content.is_eof():
                response.force_close()
            return response
        finally:
            self._metrics.count_in_flight(-counted)

    async def _answer(self, incoming: web.BaseRequest, request: Request) -> tuple[Reply, Passage | Refusal | None]:
        try:
            if request.path in OPEN_PATHS:
                return await self._endpoints.answer(request), None
            self._admit(request)
            request.body = await self._read_body(incoming)
            if is_own(request.path):
                return await self._endpoints.answer(request), None
            path = self._target.path_for(request.path)
            passage = await self._gateway.prepare(request, path)
            reply = await self._target.send(request, path)
            await self._gateway.finish(passage, reply, whole=reply.rest is None)
            return reply, passage
        except Refusal as refused:
            refusal = refused.with_traceback(None)
        except Exception as error:
            self._log.fault(error)
            refusal = Refusal("internal", "the proxy failed; its log has the place")
        self._metrics.count("refusals_total", refusal.code)
        return refusal.reply(), refusal

    def _admit(self, request: Request) -> None:
        self._guard.check(request.headers)
        if request.method in ("TRACE", "CONNECT"):  # TRACE would send the upstream's key back to the client.
            raise Refusal("bad-method", "TRACE and CONNECT are not relayed")
        if self._metrics.in_flight > self._settings.max_in_flight and request.path not in PROBE_PATHS:
            raise busy(self._settings.max_in_flight)
        # Before the body is read, so that the proxy and the upstream read it under the same headers.
        drop_hop_by_hop(request.headers)

    async def _read_body(self, incoming: web.BaseRequest) -> bytes:
        limit, stream = self._settings.max_body, incoming.content
        if (incoming.content_length or 0) > limit:
            raise too_large(limit)
        try:
            chunks = [stream.read_nowait()]
            room = limit - len(chunks[0])
            if not stream.at_eof():
                if incoming.headers.get("Expect", "").lower() == "100-continue" and incoming.version >= HttpVersion11:
                    await incoming.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
                    incoming.writer.output_size = 0
                async with asyncio.timeout(self._settings.body_timeout):
                    while room >= 0 and not stream.at_eof():
                        chunks.append(await stream.readany())
                        room -= len(chunks[-1])
        except TimeoutError:
            raise too_slow(self._settings.body_timeout) from None
        except (HttpProcessingError, web.RequestPayloadError, ConnectionError):
            raise Refusal("malformed", "the body broke off or is badly framed") from None
        if room < 0:
            raise too_large(limit)
        return b"".join(chunks)

    async def _stream(self, incoming: web.BaseRequest, reply: Reply, rest: Stream) -> web.StreamResponse:
        response = web.StreamResponse(status=reply.status, headers=reply.headers)
        try:
            await response.prepare(incoming)
            await response.write(reply.body)
            while chunk := await rest.more():
                await response.write(chunk)
        except (Refusal, OSError):
            # The status has gone out, so only a broken connection can say that the reply is not whole.
            incoming.protocol.force_close()
        finally:
            rest.close()
        return response

    async def _ready(self) -> bool:
        return not self.draining and await self._target.ready()

    def _record(self, request: Request, reply: Reply, outcome: Passage | Refusal | None, seconds: float) -> None:
        self._metrics.observe("request_seconds", seconds)
        method = request.method if request.method in _LOGGED_METHODS else "other"
        milliseconds = round(seconds * 1000, 2)
        if isinstance(outcome, Refusal):
            self._log.event(
                "refused", method=method, http=reply.status, ms=milliseconds, code=outcome.code, cause=outcome.message
            )
        elif outcome and self._settings.access_log:
            self._log.event(
                "request",
                method=method,
                http=reply.status,
                ms=milliseconds,
                route=outcome.route and outcome.route.path,
                status=outcome.status,
                tampered=outcome.found.tampered,
                edits=outcome.found.edits,
                unmapped=outcome.unmapped,
            )
