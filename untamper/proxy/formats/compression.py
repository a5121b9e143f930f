"""Undoes Content-Encoding, within a limit."""

import zlib

from multidict import CIMultiDict

from untamper.proxy.messages import Refusal

_GZIP, _ZLIB, _RAW = 31, 15, -15
_MAX_CODINGS = 2
_MAX_MEMBERS = 256


def codings_of(headers: CIMultiDict[str]) -> list[str]:
    if "Content-Encoding" not in headers:
        return []
    named = (coding.strip().lower() for coding in ",".join(headers.getall("Content-Encoding")).split(","))
    return [coding for coding in named if coding not in ("", "identity")]


def inflate(body: bytes, codings: list[str], limit: int) -> bytes:
    """Never holds more than `limit` bytes of output, however well the input compresses."""
    if len(codings) > _MAX_CODINGS or not set(codings) <= {"gzip", "x-gzip", "deflate"}:
        raise Refusal("unsupported", "the body's Content-Encoding must be gzip or deflate")
    for coding in reversed(codings):
        body = _inflate_members(body, _GZIP if coding != "deflate" else _deflate_framing(body), limit)
    return body


def _deflate_framing(body: bytes) -> int:
    """Some clients send `deflate` without the zlib header that HTTP asks for."""
    return _ZLIB if body[:1] and body[0] & 0x0F == 8 and int.from_bytes(body[:2]) % 31 == 0 else _RAW


def _inflate_members(body: bytes, framing: int, limit: int) -> bytes:
    members = []
    room = limit
    while body:
        inflater = zlib.decompressobj(framing)
        try:
            members.append(inflater.decompress(body, room + 1))
        except zlib.error:
            raise Refusal("malformed", "the body is not compressed as its Content-Encoding says") from None
        room -= len(members[-1])
        if room < 0:
            raise Refusal("too-large", f"the body inflates to more than {limit} bytes")
        if not inflater.eof or len(members) > _MAX_MEMBERS:
            raise Refusal("malformed", "the compressed body is cut short, or in too many pieces")
        body = inflater.unused_data
    return b"".join(members)
