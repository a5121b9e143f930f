"""The work on a request that needs no I/O, so that it can run on the event loop or in another process."""

import pickle
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

import unicodedata2

from untamper.defenses import CleanResult, clean_many
from untamper.errors import UntamperError
from untamper.files.json_source import json_bytes
from untamper.proxy.formats.request import Changes, Content, ReadRequest
from untamper.proxy.messages import Refusal
from untamper.proxy.selection import select
from untamper.services import Route
from untamper.services.selector import Path

T = TypeVar("T", covariant=True)
Tampered = Literal["true", "false", "unknown"]

_OWN_NAMES = ("text", "texts", "inputs", "input", "document")


class Task(Protocol[T]):
    """In two steps, so that the texts of several tasks can be cleaned as one batch."""

    def texts(self) -> list[str]: ...

    def finish(self, results: list[CleanResult]) -> T: ...


class Rewritten(NamedTuple):
    """`changes` is None if nothing changed. `sources` is as `replies.map_reply` takes it, or empty."""

    changes: Changes | None
    edits: int
    tampered: Tampered
    has_text: bool
    missed: bool = False
    truncated: bool = False
    sources: bytes = b""


class Rewrite:
    """Cleans a request's text where it stands."""

    def __init__(self, content: Content, route: Route | None, max_depth: int, writes: bool) -> None:
        self._content = content
        self._route = route
        self._max_depth = max_depth
        self._writes = writes

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        """What `texts` has read stays behind when the task goes to another process."""
        return Rewrite, (self._content, self._route, self._max_depth, self._writes)

    def texts(self) -> list[str]:
        self._request = ReadRequest(self._content, self._max_depth, bool(self._route and self._route.query_is_text))
        self._selection = select(self._request.reading, self._route)
        return [field.value for field in self._selection.texts]

    def finish(self, results: list[CleanResult]) -> Rewritten:
        selection, route = self._selection, self._route
        tampered: Tampered = "unknown" if selection.unread else "false"
        edits = longest = 0
        for field, result in zip(selection.texts, results, strict=True):
            field.edits = result.edits
            edits += len(result.edits)
            longest = max(longest, len(result.text if self._writes else field.value))
            if result.tampered:
                tampered = "true"
        truncated = bool(route and route.truncates_at and longest > route.truncates_at)
        found = Rewritten(None, edits, tampered, selection.has_text, selection.missed, truncated)
        if not (edits and self._writes):
            return found
        # Kept as bytes, a million edits cost the event loop nothing on their way to the reply.
        maps_back = route and (route.results or route.job)
        sources = pickle.dumps([(field.value, field.edits) for field in selection.scored]) if maps_back else b""
        return found._replace(changes=self._request.changes(), sources=sources)


class Explain:
    """The answer of `/_untamper/clean`."""

    def __init__(self, content: Content, max_depth: int) -> None:
        self._content = content
        self._max_depth = max_depth

    def texts(self) -> list[str]:
        self._texts, self._listed = own_texts(self._content, self._max_depth)
        return self._texts

    def finish(self, results: list[CleanResult]) -> bytes:
        explained = [explanation(text, result) for text, result in zip(self._texts, results, strict=True)]
        return json_bytes({"results": explained} if self._listed else explained[0])


def own_texts(content: Content, max_depth: int) -> tuple[list[str], bool]:
    """The texts in a request to the proxy's own API, and whether they came as a list."""
    found = [field for field in ReadRequest(content, max_depth).reading.fields if _is_own_text(field.path)]
    if any(field.unread for field in found):
        raise Refusal("unsupported", "only JSON, forms and plain text can be read here")
    if not found:
        raise Refusal("malformed", 'send {"text": "..."} or {"texts": ["...", "..."]}')
    return [field.value for field in found], len(found) > 1 or len(found[0].path) > 1


def _is_own_text(path: Path) -> bool:
    return not path or (path[0] in _OWN_NAMES and all(type(step) is int for step in path[1:]))


def explanation(original: str, result: CleanResult) -> dict[str, Any]:
    spans = [(edit.start, edit.end) for edit in result.edits] + [*result.doubtful]
    marked = {char for start, end in spans for char in original[start:end]}
    names = {f"U+{ord(char):04X}": unicodedata2.name(char, "") for char in sorted(marked)}
    return {**result.as_json(), "names": names}


def clean_texts(texts: list[str], defenses: str, language: str | None) -> list[CleanResult]:
    try:
        return clean_many(texts, defenses, language)
    except Exception as error:
        # Only our own errors promise to quote no text.
        cause = str(error) if isinstance(error, UntamperError) else type(error).__name__
        raise Refusal("defense-failed", f"a defense failed: {cause}") from None


def run_task(task: Task[T], defenses: str, language: str | None) -> T:
    return task.finish(clean_texts(task.texts(), defenses, language))


def run_tasks(tasks: Sequence[Task[Any]], defenses: str, language: str | None) -> list[Any]:
    """Each task's outcome, or its Refusal. One request that fails takes no other with it."""
    try:
        texts = [task.texts() for task in tasks]
        results = iter(clean_texts([text for own in texts for text in own], defenses, language))
        return [task.finish([next(results) for _ in own]) for task, own in zip(tasks, texts, strict=True)]
    except Refusal as refusal:
        return [refusal] if len(tasks) == 1 else [run_tasks([task], defenses, language)[0] for task in tasks]
