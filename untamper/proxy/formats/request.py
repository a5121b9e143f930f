"""Reads a whole request: its query, and its body in whatever format."""

import re
from typing import NamedTuple
from urllib.parse import unquote

from untamper.proxy.formats.content import UNTYPED, Write, read_content, read_json_under_any_type
from untamper.proxy.formats.content_type import content_type
from untamper.proxy.formats.multipart import read_multipart
from untamper.proxy.formats.reading import Reading
from untamper.proxy.formats.tensors import HEAD_LENGTH, Tensors
from untamper.proxy.formats.urlencoded import read_form, read_whole
from untamper.proxy.messages import Refusal, Request

_FORM = "application/x-www-form-urlencoded"
_FIRST_FIELD = re.compile(rb"[\w.%+-]{1,64}=")
_UNENCODED = re.compile(rb"[^!-~]")


class Content(NamedTuple):
    """What in a request can hold text, with the headers that say how to read it. `body` is not compressed."""

    path: str
    query: str
    body: bytes
    content_type: str
    head_length: str | None = None

    @property
    def size(self) -> int:
        return len(self.query) + len(self.body)

    @classmethod
    def of(cls, request: Request, body: bytes) -> "Content":
        return cls(request.path, request.query, body, _only(request, "Content-Type") or "", _only(request, HEAD_LENGTH))


class Changes(NamedTuple):
    """None stands for no change."""

    query: str
    body: bytes | None
    head_length: int | None


class ReadRequest:
    def __init__(self, content: Content, max_depth: int, query_is_text: bool = False) -> None:
        self.reading = Reading(max_depth)
        self.reading.pass_over_name(unquote(content.path))
        self._content = content
        self._tensors: Tensors | None = None
        self._write_body = self._read_body() if content.body else None
        self._write_query = None
        if content.query:
            read = read_whole if query_is_text else read_form
            self._write_query = read(content.query.encode(errors="surrogateescape"), None, self.reading, loose=True)

    def changes(self) -> Changes:
        """The query and body, with the edits that their fields now have."""
        query = self._write_query().decode(errors="surrogateescape") if self._write_query else ""
        if self._write_query and not query:  # To a server that scores the query, none at all asks for its home page.
            raise Refusal("emptied", "the query holds nothing but invisible characters")
        body = self._write_body() if self._write_body else b""
        if body == self._content.body:
            return Changes(query, None, None)
        return Changes(query, body, self._tensors.head_length if self._tensors else None)

    def _read_body(self) -> Write:
        _, _, body, header, head_length = self._content
        if head_length is not None and head_length != "0":
            self._tensors = Tensors(body, head_length, self.reading)
            return self._tensors.write
        kind = content_type(header)
        if write := read_json_under_any_type(body, kind, self.reading):
            return write
        if kind.media.startswith("multipart/"):
            return read_multipart(body, kind, self.reading)
        if kind.media == _FORM and b"=" not in body and _UNENCODED.search(body):
            kind = kind._replace(media="text/plain")  # What `curl -d "some words"` sends.
        if kind.media == _FORM or (kind.media in UNTYPED and _FIRST_FIELD.match(body) and not _UNENCODED.search(body)):
            return read_form(body, kind.charset, self.reading, loose=False)
        return read_content(body, kind, (), self.reading, loose=False)


def _only(request: Request, header: str) -> str | None:
    values = request.headers.getall(header, ())
    if len(values) > 1 and len(set(values)) > 1:
        raise Refusal("malformed", f"the request has more than one {header}")
    return values[0] if values else None
