"""The servers that the proxy is timed with, each run as `python -m untamper.bench.speed.proxy_peers ROLE [URL]`."""

import asyncio
import re
import sys
from collections.abc import Callable
from typing import cast

import aiohttp
import uvloop
from aiohttp import web

_LENGTH = re.compile(rb"\r\ncontent-length: *(\d+)", re.IGNORECASE)
_REPLY = b'HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: 14\r\n\r\n{"score":0.25}'


class Messages(asyncio.Protocol):
    """Just enough HTTP to tell where a message ends, so that the two ends of the test leave the cores to the middle."""

    def __init__(self, on_message: Callable[[bytes], None]) -> None:
        self._on_message = on_message
        self._head = b""
        self._missing: int | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        if self._missing is None:
            self._head, blank_line, data = (self._head + data).partition(b"\r\n\r\n")
            if not blank_line:
                return
            length = _LENGTH.search(self._head)
            self._missing = int(length[1]) if length else 0
        self._missing -= len(data)
        if self._missing <= 0:
            head, self._head, self._missing = self._head, b"", None
            self._on_message(head)


def _instant_detector() -> asyncio.Protocol:
    connection: Messages = Messages(lambda head: connection.transport.write(_REPLY))
    return connection


def _bare_relay(upstream: str) -> web.Server:
    """The least that aiohttp can do: no routing, no parsing, no log, one header."""
    session = aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar())

    async def relay(request: web.BaseRequest) -> web.Response:
        headers = {"Content-Type": request.content_type}
        async with session.post(upstream + request.raw_path, data=await request.read(), headers=headers) as reply:
            return web.Response(status=reply.status, body=await reply.read(), content_type=reply.content_type)

    return web.Server(relay, access_log=None)


async def _serve(role: str, upstream: str = "") -> None:
    factory = _bare_relay(upstream) if role == "relay" else _instant_detector
    server = await asyncio.get_running_loop().create_server(factory, "127.0.0.1", 0)
    print(f"Listening on http://127.0.0.1:{server.sockets[0].getsockname()[1]}", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(_serve(*sys.argv[1:]))
