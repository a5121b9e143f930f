"""One HTTP/1.1 connection to the upstream, parsed by llhttp.

aiohttp's client takes longer over a request than cleaning it does, and a relay wants none of what that time buys:
cookies, redirects, retries, requoted URLs and added headers.
"""

import asyncio
from typing import cast

import httptools
from multidict import CIMultiDict

from untamper.proxy.messages import Refusal, Reply

# Shorter than servers' own (gunicorn's is 2 s): a POST that meets a closing connection cannot be sent again.
_IDLE_SECONDS = 1.5
_MAX_HEAD = 1 << 20
_STREAM_BUFFER = 1 << 18


class Connection(asyncio.Protocol):
    """Holds a reply whole where it can, so that one that breaks off becomes a 502. Between uses it is in `idle`."""

    def __init__(self, idle: dict["Connection", None], max_reply: int, patience: float) -> None:
        self._idle = idle
        self._max_reply = max_reply
        self._patience = patience
        self._too_late = f"the upstream did not answer within {patience:g} s"
        self._loop = asyncio.get_running_loop()
        self._parser = httptools.HttpResponseParser(self)
        self._parser.set_dangerous_leniencies(lenient_optional_cr_before_lf=True)
        self._timer: asyncio.TimerHandle | None = None
        self._wakeup: asyncio.Future[None] = self._loop.create_future()
        self._failure: Refusal | None = None
        self._done = True

    async def exchange(self, request: bytes, is_head: bool, give_up_at: float) -> Reply:
        if self._transport.is_closing():
            raise Refusal("upstream-failed", "the upstream closed the connection")
        self._is_head = is_head
        self._headers: CIMultiDict[str] = CIMultiDict()
        self._chunks: list[bytes] = []
        self._status = self._received = 0
        self._room = self._max_reply
        self._done = self._reusable = self._ends_with_the_connection = False
        self._transport.write(request)
        try:
            await self._wait(give_up_at - self._loop.time())
        except BaseException:
            self.close()
            raise
        reply = Reply(self._status, self._headers, self._take_chunks())
        if self._done:
            self._release()
        else:
            reply.rest = self
        return reply

    async def more(self) -> bytes:
        """The next piece of a reply that `exchange` gave only the start of. Empty at its end."""
        if not (self._chunks or self._done):
            self._transport.resume_reading()
            await self._wait(self._patience)
        if self._failure and not self._chunks:
            raise self._failure
        return self._take_chunks()

    def close(self) -> None:
        self._idle.pop(self, None)
        self._reusable = False
        if self._timer:
            self._timer.cancel()
        if self._transport.get_write_buffer_size():
            self._transport.abort()
        else:
            self._transport.close()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        if self._done:
            self.close()
            return
        self._received += len(data)
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            self._fail("upstream-failed", "the upstream's reply is not HTTP")
        if not self._status and self._received > _MAX_HEAD:
            self._fail("upstream-failed", "the upstream's headers are too long")

    def eof_received(self) -> None:
        self._idle.pop(self, None)

    def connection_lost(self, error: Exception | None) -> None:
        if not self._done and error is None and self._ends_with_the_connection:
            self._finish()
        self._fail("upstream-failed", "the upstream broke off before its reply was whole")
        del self._parser  # It refers back to this object, and the cycle would wait for the collector.

    def on_message_begin(self) -> None:
        self._reusable = False  # A second reply to one request must never reach the next caller.

    def on_header(self, name: bytes, value: bytes) -> None:
        if not self._status:  # Later ones are trailers.
            self._headers.add(name.decode(), value.decode(errors="replace"))

    def on_headers_complete(self) -> None:
        status = self._parser.get_status_code()
        if self._done:
            return
        if status < 200:
            self._headers.clear()
            return
        self._status = status
        self._ends_with_the_connection = not ("Content-Length" in self._headers or "Transfer-Encoding" in self._headers)
        if self._is_head:  # The parser cannot be told to expect no body, so this connection ends here.
            self._finish()
        elif self._headers.get("Content-Type", "").startswith("text/event-stream"):
            self._room = 0
            self._wake()

    def on_body(self, chunk: bytes) -> None:
        if self._done:
            return
        self._chunks.append(chunk)
        self._room -= len(chunk)
        if self._room < 0:
            self._wake()
            if self._room < -_STREAM_BUFFER:
                self._transport.pause_reading()

    def on_message_complete(self) -> None:
        if self._status and not self._done:
            self._reusable = self._parser.should_keep_alive() and self._room >= 0
            self._finish()

    async def _wait(self, seconds: float) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = self._loop.call_later(seconds, self._fail, "upstream-timeout", self._too_late)
        self._wakeup = self._loop.create_future()
        await self._wakeup
        self._timer.cancel()
        if self._failure:
            raise self._failure

    def _take_chunks(self) -> bytes:
        body = b"".join(self._chunks)
        self._chunks = []
        self._room = 0
        return body

    def _release(self) -> None:
        if self._reusable and not self._transport.get_write_buffer_size():
            self._idle[self] = None
            self._timer = self._loop.call_later(_IDLE_SECONDS, self.close)
        else:
            self.close()

    def _finish(self) -> None:
        self._done = True
        self._wake()

    def _fail(self, code: str, cause: str) -> None:
        if not self._done:
            self._failure = Refusal(code, cause)
            self._finish()
        self.close()

    def _wake(self) -> None:
        if not self._wakeup.done():
            self._wakeup.set_result(None)
