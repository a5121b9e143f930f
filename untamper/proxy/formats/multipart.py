"""Multipart bodies. Whatever two parsers might split differently is refused."""

import mimetypes
import re
from pathlib import PurePosixPath

from untamper.proxy.formats.content import UNTYPED, Write, read_content
from untamper.proxy.formats.content_type import ContentType, content_type, split_parameters
from untamper.proxy.formats.reading import Reading
from untamper.proxy.messages import Refusal

MAX_PARTS = 1_000
_MAX_HEAD = 16_384
_DELIMITER_LINE_END = re.compile(rb"[ \t]*\r?\n")
_HEAD = re.compile(rb"(?:[^\r\n]+\r?\n)*\r?\n")
_HEADER = re.compile(r"^([^\s:]+)[ \t]*:(.*(?:\n[ \t].*)*)", re.MULTILINE)
_LENGTH = re.compile(rb"^(content-length[ \t]*:[ \t]*)\d+", re.IGNORECASE | re.MULTILINE)
_PLAIN_TRANSFERS = ("7bit", "8bit", "binary")


def read_multipart(data: bytes, kind: ContentType, reading: Reading) -> Write:
    if not kind.boundary or not kind.boundary.isascii():
        raise Refusal("malformed", "the multipart body's Content-Type gives no boundary")
    delimiter = b"--" + kind.boundary.encode()
    preamble, *sections = data.split(delimiter, MAX_PARTS + 2)
    if len(sections) > MAX_PARTS + 1:
        raise Refusal("too-large", f"the body has more than {MAX_PARTS} parts")
    if not sections or not sections[-1].startswith(b"--") or preamble[-1:] not in (b"", b"\n"):
        raise Refusal("malformed", "the multipart body does not open and close with its boundary")
    parts = [_read_part(section, delimiter, reading) for section in sections[:-1]]
    return lambda: delimiter.join([preamble, *(write() for write in parts), sections[-1]])


def _read_part(section: bytes, delimiter: bytes, reading: Reading) -> Write:
    """`section` runs from the end of one boundary to the start of the next."""
    opening = _DELIMITER_LINE_END.match(section)
    head = opening and _HEAD.match(section, opening.end(), _MAX_HEAD)
    if not head or not section.endswith(b"\n"):
        raise Refusal("malformed", "a part of the multipart body is malformed, or holds the boundary")
    end = max(head.end(), len(section) - (2 if section.endswith(b"\r\n") else 1))
    content = section[head.end() : end]
    write_content = _read_part_content(content, _headers(head[0]), reading)

    def write() -> bytes:
        written = write_content()
        if written == content:
            return section
        if delimiter in written:
            raise Refusal("malformed", "a cleaned part would hold the multipart boundary")
        return _LENGTH.sub(rb"\g<1>%d" % len(written), section[: head.end()]) + written + section[end:]

    return write


def _headers(head: bytes) -> dict[str, str]:
    pairs = [(name.lower(), " ".join(value.split())) for name, value in _HEADER.findall(head.decode(errors="replace"))]
    if len(dict(pairs)) < len(pairs):
        raise Refusal("malformed", "a part of the multipart body repeats a header")
    return dict(pairs)


def _read_part_content(content: bytes, headers: dict[str, str], reading: Reading) -> Write:
    _, disposition = split_parameters(headers.get("content-disposition", ""))
    path = (disposition.get("name", ""),)
    filename = disposition.get("filename", disposition.get("filename*"))
    if not content:
        reading.add(path, "", loose=False)
        return lambda: content
    if (
        "content-encoding" in headers
        or headers.get("content-transfer-encoding", "8bit").lower() not in _PLAIN_TRANSFERS
    ):
        reading.add_unread(path)
        return lambda: content
    kind = content_type(headers.get("content-type", "text/plain" if filename is None else ""))
    if filename and kind.media in UNTYPED:
        kind = kind._replace(media=mimetypes.types_map.get(PurePosixPath(filename).suffix.lower(), ""))
    return read_content(content, kind, path, reading, loose=filename is not None, json_field=filename is None)
