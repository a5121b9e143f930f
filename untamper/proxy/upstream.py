"""Sends a request to the one upstream, once."""

import asyncio
import re
import ssl
import time
from collections.abc import AsyncGenerator
from urllib.parse import unquote

import aiohttp
from multidict import CIMultiDict
from yarl import URL

from untamper.errors import UntamperError
from untamper.proxy.guard import upstream_credentials
from untamper.proxy.messages import Refusal, Reply, Request, drop_hop_by_hop
from untamper.proxy.settings import Settings
from untamper.services.addresses import base_url

# Shorter than servers' own (gunicorn's is 2 s): a POST that meets a closing connection cannot be sent again.
_IDLE_CONNECTION_SECONDS = 1.5
_PROBE_SECONDS = 2
_AUTOMATIC_HEADERS = ("Accept", "Accept-Encoding", "Content-Type", "User-Agent")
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

    async def start(self) -> None:
        connector = aiohttp.TCPConnector(
            limit=self._settings.upstream_connections, keepalive_timeout=_IDLE_CONNECTION_SECONDS, ssl=self._tls or True
        )
        self._session = aiohttp.ClientSession(
            connector=connector,
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            skip_auto_headers=_AUTOMATIC_HEADERS,
            timeout=aiohttp.ClientTimeout(total=None),
            max_field_size=1 << 16,
        )

    async def close(self) -> None:
        await self._session.close()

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
                async with asyncio.timeout(_PROBE_SECONDS):
                    _, writer = await asyncio.open_connection(self._url.raw_host, self._url.port, ssl=self._tls)
                writer.close()
                self._probe = (time.monotonic(), True)
            except OSError:
                self._probe = (time.monotonic(), False)
        return self._probe[1]

    async def send(self, request: Request, path: str) -> Reply:
        headers = request.headers
        headers.popall("Host", None)
        headers.add("Via", "1.1 untamper")
        headers.update(self._credentials)
        url = URL.build(
            scheme=self._url.scheme,
            authority=self._url.raw_authority,
            path=path,
            query_string=request.query,
            encoded=True,
        )
        seconds = self._settings.upstream_timeout
        try:
            async with asyncio.timeout(seconds):
                response = await self._session.request(
                    request.method, url, headers=headers, data=request.body or None, allow_redirects=False
                )
                return await self._read(response)
        except TimeoutError:
            raise Refusal("upstream-timeout", f"the upstream did not answer within {seconds:g} s") from None
        except aiohttp.ClientError as error:
            raise Refusal("upstream-failed", _cause(error)) from None

    async def _read(self, response: aiohttp.ClientResponse) -> Reply:
        """Holds the whole reply where it can, so that one that breaks off becomes a 502."""
        reply = Reply(response.status, CIMultiDict(response.headers))
        drop_hop_by_hop(reply.headers)
        if "Location" in reply.headers:
            reply.headers["Location"] = self._through_the_proxy(reply.headers["Location"])
        endless = reply.headers.get("Content-Type", "").startswith("text/event-stream")
        chunks = []
        room = 0 if endless else self._settings.max_reply
        try:
            while room > 0 and not response.content.at_eof():
                chunks.append(await response.content.readany())
                room -= len(chunks[-1])
        except BaseException:
            response.close()
            raise
        reply.body = b"".join(chunks)
        if response.content.at_eof():
            response.release()
        else:
            reply.rest = self._rest(response)
        return reply

    async def _rest(self, response: aiohttp.ClientResponse) -> AsyncGenerator[bytes, None]:
        async with response:
            while not response.content.at_eof():
                yield await asyncio.wait_for(response.content.readany(), self._settings.upstream_timeout)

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


def _cause(error: aiohttp.ClientError) -> str:
    """Not the error's own message, which can hold the URL and so the text."""
    if isinstance(error, aiohttp.ClientSSLError):
        return "TLS with the upstream failed: check its certificate, and ca_file"
    if isinstance(error, aiohttp.ClientConnectorError):
        return "cannot connect to the upstream"
    return f"the upstream broke off or sent a malformed reply ({type(error).__name__})"
