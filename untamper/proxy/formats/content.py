"""Reads a body or a part of one by its type, and by its looks where the type may be wrong."""

import re
from collections.abc import Callable

from untamper.proxy.formats.content_type import ContentType, decode, encode
from untamper.proxy.formats.csv_cells import CsvCells
from untamper.proxy.formats.json_strings import JsonStrings, read_string
from untamper.proxy.formats.reading import Editable, Reading
from untamper.proxy.messages import Refusal
from untamper.services.selector import Path
from untamper.text.edits import apply_edits

Write = Callable[[], bytes]

PLAIN_TYPES = ("text/plain", "text/markdown", "text/x-markdown")
UNTYPED = ("", "application/octet-stream")
_DOCUMENT_STARTS = (b"%PDF-", b"{\\rtf", b"PK\3\4", b"%!PS")
_BINARY = re.compile("[\0-\x08\x0e-\x1a]")
# Between the marks, wide charsets have zeros.
_JSON_START = re.compile(rb"(?:\xef\xbb\xbf|[\xfe\xff\0 \t\r\n])*[{\[]")


def read_json_under_any_type(data: bytes, kind: ContentType, reading: Reading) -> Write | None:
    """Many servers parse JSON whatever its type says. Gives None for what is not JSON and does not claim to be."""
    if kind.is_json:
        return read_content(data, kind, (), reading, loose=False)
    if not _JSON_START.match(data):
        return None
    try:
        text, codec = decode(data, kind.charset)
    except Refusal:
        if b"\\u" in data or data.rstrip().endswith((b"}", b"]")):
            raise
        return None
    try:
        return _writer(JsonStrings(text, (), reading, codec, guessed=True), text, codec, data)
    except ValueError:
        return None


def read_content(
    data: bytes, kind: ContentType, path: Path, reading: Reading, loose: bool, json_field: bool = False
) -> Write:
    """`json_field` says that plain text here is often JSON, as it is in a form's fields."""
    declared = kind.is_json or kind.media in (*PLAIN_TYPES, "text/csv")
    decoded = None
    if not data.startswith(_DOCUMENT_STARTS) and (declared or kind.media in UNTYPED):
        decoded = decode(data, kind.charset) if declared else _text_if_any(data, kind.charset)
    if decoded is None:
        reading.add_unread(path)
        return lambda: data
    text, codec = decoded
    # A wide charset cannot be read without its BOM, so there it is no part of the text.
    bom = "\ufeff" if codec != "utf_8" and text.startswith("\ufeff") else ""
    text = text.removeprefix(bom)
    node: Editable
    if kind.is_json:
        node = _declared_json(text, path, reading, codec, loose)
    elif kind.media == "text/csv":
        node = CsvCells(text, path, reading, loose)
    else:
        node = read_string(text, path, reading, codec, loose, json_field)
    return _writer(node, text, codec, data, bom)


def _declared_json(text: str, path: Path, reading: Reading, codec: str, loose: bool) -> JsonStrings:
    try:
        return JsonStrings(text, path, reading, codec, loose=loose)
    except ValueError as error:
        raise Refusal("malformed", f"malformed JSON: {error}") from None


def _text_if_any(data: bytes, charset: str | None) -> tuple[str, str] | None:
    try:
        text, codec = decode(data, charset)
    except Refusal:
        return None
    return None if _BINARY.search(text) else (text, codec)


def _writer(node: Editable, text: str, codec: str, data: bytes, bom: str = "") -> Write:
    return lambda: encode(bom + apply_edits(text, edits), codec) if (edits := node.edits) else data
