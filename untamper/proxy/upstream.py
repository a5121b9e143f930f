"""Sends a request to the one upstream, once."""

import asyncio
import re
import ssl
import time
from urllib.parse import unquote

from untamper.errors import UntamperError
from untamper.proxy.connection import Connection
from untamper.proxy.guard import upstream_credentials
from untamper.proxy.messages import Refusal, Reply, Request, drop_hop_by_hop
from untamper.proxy.settings import Settings
from untamper.services.addresses import base_url

_PROBE_SECONDS = 2
_METHODS_WITH_A_BODY = ("POST", "PUT", "PATCH")
_DOT_SEGMENT = re.compile(r"[/\\]\.\.(?:[/\\;]|\Z)")


class Upstream:
    def __init__(self, url: str, settings: Settings) -> None:
        self._url = base_url(url, "upstream")
        self._prefix = self._url.raw_path.rstrip("/")
        self._settings = settings
        self._credentials = upstream_credentials(settings)
        self._tls = _tls_context(settings) if self._url.scheme == "https" else None
        self.holds_credentials = bool(self._credentials or settings.client_cert_file)
        self._probe = (-float(_PROBE_SECONDS), False)
        self._idle: dict[Connection, None] = {}
        self._places = asyncio.Semaphore(settings.upstream_connections)
        self._own_headers = {"Host": self._url.host_port_subcomponent or "", **self._credentials}

    async def start(self) -> None:
        """Connections are opened when they are needed."""

    async def close(self) -> None:
        for connection in list(self._idle):
            connection.close()

    def path_for(self, path: str) -> str:
        if not self._prefix:
            return path
        if _DOT_SEGMENT.search(unquote(path)):
            raise Refusal("malformed", "the path leads out of the upstream's base path")
        return self._url.raw_path if path == "/" else self._prefix + path

    async def ready(self) -> bool:
        """Whether the upstream takes connections. Nothing is sent, so nothing is charged."""
        if time.monotonic() - self._probe[0] > 1:
            try:
                (await self._connect(asyncio.get_running_loop().time() + _PROBE_SECONDS)).close()
                self._probe = (time.monotonic(), True)
            except Refusal:
                self._probe = (time.monotonic(), False)
        return self._probe[1]

    async def send(self, request: Request, path: str) -> Reply:
        give_up_at = asyncio.get_running_loop().time() + self._settings.upstream_timeout
        message = self._message(request, path)
        if self._places.locked():
            await self._wait_for_a_place(give_up_at)
        else:
            await self._places.acquire()
        try:
            connection = self._idle.popitem()[0] if self._idle else await self._connect(give_up_at)
            reply = await connection.exchange(message, request.method == "HEAD", give_up_at)
        finally:
            self._places.release()
        drop_hop_by_hop(reply.headers)
        if "Location" in reply.headers:
            reply.headers["Location"] = self._through_the_proxy(reply.headers["Location"])
        return reply

    def _message(self, request: Request, path: str) -> bytes:
        """The server's parser has already refused line breaks in the target and the headers."""
        headers = request.headers
        headers.update(self._own_headers)
        headers.add("Via", "1.1 untamper")
        if request.body or request.method in _METHODS_WITH_A_BODY:
            headers["Content-Length"] = str(len(request.body))
        target = f"{path}?{request.query}" if request.query else path
        head = "\r\n".join([f"{request.method} {target} HTTP/1.1", *map(": ".join, headers.items()), "\r\n"])
        return head.encode(errors="surrogateescape") + request.body

    async def _wait_for_a_place(self, give_up_at: float) -> None:
        try:
            async with asyncio.timeout_at(give_up_at):
                await self._places.acquire()
        except TimeoutError:
            raise Refusal("upstream-timeout", "no connection to the upstream came free in time") from None

    async def _connect(self, give_up_at: float) -> Connection:
        connection = Connection(self._idle, self._settings.max_reply, self._settings.upstream_timeout)
        try:
            async with asyncio.timeout_at(give_up_at):
                await asyncio.get_running_loop().create_connection(
                    lambda: connection, self._url.raw_host or "", self._url.port or 0, ssl=self._tls
                )
        except TimeoutError:
            raise Refusal("upstream-timeout", "connecting to the upstream took too long") from None
        except ssl.SSLError:
            raise Refusal("upstream-failed", "TLS with the upstream failed: check its certificate") from None
        except OSError:
            raise Refusal("upstream-failed", "cannot connect to the upstream") from None
        return connection

    def _through_the_proxy(self, location: str) -> str:
        """A client that followed a redirect to the upstream itself would send its text there uncleaned."""
        path = location.removeprefix(str(self._url.origin()))
        if not path.startswith(self._prefix + "/") or path.startswith(self._prefix + "//"):
            return location
        return path.removeprefix(self._prefix)


def _tls_context(settings: Settings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
        if settings.client_cert_file:
            context.load_cert_chain(settings.client_cert_file)
    except OSError as error:
        raise UntamperError(f"cannot load ca_file or client_cert_file: {error.strerror}") from None
    return context
