"""Requests, replies and refusals, apart from any server."""

from dataclasses import dataclass
from typing import Any, Protocol

from multidict import CIMultiDict

from untamper.errors import UntamperError
from untamper.files.json_source import json_bytes

REFUSAL_STATUSES = {
    "malformed": 400,
    "too-deep": 400,
    "no-token": 401,
    "foreign": 403,
    "not-found": 404,
    "bad-method": 405,
    "slow-client": 408,
    "too-large": 413,
    "unsupported": 415,
    "rejected": 422,
    "emptied": 422,
    "internal": 500,
    "upstream-failed": 502,
    "busy": 503,
    "defense-failed": 503,
    "deadline": 503,
    "upstream-timeout": 504,
}
# These describe the exact bytes of a body, so they go when the body changes.
_ABOUT_THE_BYTES = ("Content-Encoding", "Content-MD5", "Content-Digest", "Repr-Digest", "Digest", "ETag")
_HOP_BY_HOP = (
    "Expect",
    "Keep-Alive",
    "Proxy-Authenticate",
    "Proxy-Authorization",
    "Proxy-Connection",
    "TE",
    "Trailer",
    "Transfer-Encoding",
    "Upgrade",
)


@dataclass(slots=True)
class Request:
    """`path` and `query` are as they were sent, still percent-encoded. `body` may be compressed."""

    method: str
    path: str
    query: str
    headers: CIMultiDict[str]
    body: bytes


class Stream(Protocol):
    async def more(self) -> bytes: ...

    def close(self) -> None: ...


@dataclass(slots=True)
class Reply:
    """Where a body is too long to hold or has no end, `body` is its start and `rest` gives the remainder."""

    status: int
    headers: CIMultiDict[str]
    body: bytes = b""
    rest: Stream | None = None


class Refusal(UntamperError):
    """Why the proxy answers a request itself. `code` is a key of REFUSAL_STATUSES."""

    def __init__(self, code: str, message: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(code, message, headers)
        self.code = code
        self.message = message
        self.headers = headers or {}

    def __str__(self) -> str:
        return self.message

    def reply(self) -> Reply:
        reply = json_reply({"error": f"untamper: {self.message}", "code": self.code}, REFUSAL_STATUSES[self.code])
        reply.headers.update({"X-Untamper-Error": self.code, **self.headers})
        return reply


def json_reply(value: Any, status: int = 200) -> Reply:
    return Reply(status, CIMultiDict({"Content-Type": "application/json"}), json_bytes(value))


def replace_body(message: Request | Reply, body: bytes) -> None:
    """Give a message a new, uncompressed body, and headers that describe it."""
    message.body = body
    for name in (*_ABOUT_THE_BYTES, "Transfer-Encoding"):
        message.headers.popall(name, None)
    message.headers["Content-Length"] = str(len(body))


def drop_hop_by_hop(headers: CIMultiDict[str]) -> None:
    for listed in headers.popall("Connection", ()):
        for name in listed.split(","):
            headers.popall(name.strip(), None)
    for name in _HOP_BY_HOP:
        headers.popall(name, None)


def too_large(limit: int) -> Refusal:
    return Refusal("too-large", f"the body is over the limit of {limit} bytes")


def busy(limit: int) -> Refusal:
    return Refusal("busy", f"{limit} requests are already in flight", {"Retry-After": "1"})


def too_slow(seconds: float) -> Refusal:
    return Refusal("slow-client", f"the body took over {seconds:g} s to arrive")
