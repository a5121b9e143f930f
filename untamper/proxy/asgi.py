"""The proxy as middleware, for a detector that is itself an ASGI app."""

import asyncio
from collections.abc import Awaitable, Callable, MutableMapping, Sequence
from pathlib import Path
from typing import Any

from multidict import CIMultiDict

from untamper.errors import UntamperError
from untamper.proxy.endpoints import PROBE_PATHS, Endpoints, is_own
from untamper.proxy.gateway import Gateway, Passage
from untamper.proxy.log import Log
from untamper.proxy.messages import Refusal, Reply, Request, busy, too_large, too_slow
from untamper.proxy.metrics import Metrics
from untamper.proxy.settings import load_settings

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
App = Callable[[Message, Receive, Send], Awaitable[None]]

_SETTINGS = (
    *("service", "defenses", "language", "policy", "fail_open", "deadline", "cleaners", "batch_size"),
    *("max_body", "max_depth", "max_in_flight", "max_reply", "body_timeout", "job_memory", "job_lifetime"),
)


class UntamperMiddleware:
    """`app.add_middleware(UntamperMiddleware, policy="reject")`, with the proxy's settings for cleaning and limits.

    Only paths that start with one of `paths` are cleaned. `endpoints` serves `/_untamper/` too, outside the app's
    own authentication.
    """

    def __init__(
        self,
        app: App,
        *,
        paths: Sequence[str] = ("/",),
        endpoints: bool = False,
        config: str | Path | None = None,
        **settings: Any,
    ) -> None:
        if unknown := sorted(settings.keys() - _SETTINGS):
            raise UntamperError(f"the middleware has no setting {unknown[0]!r}; choose from {', '.join(_SETTINGS)}")
        self._app = app
        self._paths = (paths,) if isinstance(paths, str) else tuple(paths)
        self._settings = load_settings(Path(config) if config else None, settings, serving=False)
        self._metrics = Metrics()
        self._gateway = Gateway(self._settings, self._metrics, Log(self._metrics))
        self._gateway.cleaner.start()
        self._endpoints = Endpoints(self._gateway, self._metrics, _always) if endpoints else None

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        path = scope["path"].removeprefix(scope.get("root_path", "")) or "/"
        endpoints = self._endpoints if is_own(path) else None
        if not (endpoints or path.startswith(self._paths) or scope["path"].startswith(self._paths)):
            return await self._app(scope, receive, send)
        headers = _headers_of(scope)
        request = Request(scope["method"], path, scope["query_string"].decode(errors="surrogateescape"), headers, b"")
        counted = int(path not in PROBE_PATHS)
        self._metrics.count_in_flight(counted)
        try:
            if counted and self._metrics.in_flight > self._settings.max_in_flight:
                raise busy(self._settings.max_in_flight)
            request.body = await self._read_body(receive)
            if endpoints:
                return await _send_reply(await endpoints.answer(request), send)
            passage = await self._gateway.prepare(request, scope["path"])
            scope.update(headers=_raw(request.headers), query_string=request.query.encode(errors="surrogateescape"))
            await self._app(scope, _replaying(request.body, receive), _Sender(self._gateway, passage, send).send)
        except Refusal as refusal:
            self._metrics.count("refusals_total", refusal.code)
            await _send_reply(refusal.reply(), send)
        finally:
            self._metrics.count_in_flight(-counted)

    async def _read_body(self, receive: Receive) -> bytes:
        body = bytearray()
        more = True
        try:
            async with asyncio.timeout(self._settings.body_timeout):
                while more:
                    message = await receive()
                    if message["type"] != "http.request":
                        raise Refusal("malformed", "the body broke off")
                    body += message.get("body", b"")
                    more = message.get("more_body", False)
                    if len(body) > self._settings.max_body:
                        raise too_large(self._settings.max_body)
        except TimeoutError:
            raise too_slow(self._settings.body_timeout) from None
        return bytes(body)


class _Sender:
    """Holds the app's reply back only where it has to be read."""

    def __init__(self, gateway: Gateway, passage: Passage, send: Send) -> None:
        self._gateway = gateway
        self._passage = passage
        self._send = send
        self._start: Message | None = None
        self._body = bytearray()

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self._start = message
            if not self._passage.reads_reply:
                await self._release(message, whole=False)
        elif self._start is None:
            await self._send(message)
        elif message["type"] != "http.response.body":
            await self._release(self._start, whole=False)
            await self._send(message)
        else:
            self._body += message.get("body", b"")
            whole = not message.get("more_body", False)
            if whole or len(self._body) > self._gateway.settings.max_reply:
                await self._release(self._start, whole)

    async def _release(self, start: Message, whole: bool) -> None:
        self._start = None
        reply = Reply(start["status"], _headers_of(start), bytes(self._body))
        await self._gateway.finish(self._passage, reply, whole)
        await self._send({**start, "headers": _raw(reply.headers)})
        if whole or reply.body:
            await self._send({"type": "http.response.body", "body": reply.body, "more_body": not whole})


async def _always() -> bool:
    return True


def _headers_of(message: Message) -> CIMultiDict[str]:
    return CIMultiDict((name.decode("latin-1"), value.decode("latin-1")) for name, value in message.get("headers", ()))


def _raw(headers: CIMultiDict[str]) -> list[tuple[bytes, bytes]]:
    return [(name.lower().encode("latin-1"), value.encode("latin-1")) for name, value in headers.items()]


def _replaying(body: bytes, receive: Receive) -> Receive:
    unsent: list[Message] = [{"type": "http.request", "body": body, "more_body": False}]

    async def replay() -> Message:
        return unsent.pop() if unsent else await receive()

    return replay


async def _send_reply(reply: Reply, send: Send) -> None:
    reply.headers["Content-Length"] = str(len(reply.body))
    await send({"type": "http.response.start", "status": reply.status, "headers": _raw(reply.headers)})
    await send({"type": "http.response.body", "body": reply.body})
