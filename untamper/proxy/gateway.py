"""What happens to a request before the detector and to its reply after, under any server."""

import asyncio
import time
from dataclasses import dataclass
from urllib.parse import unquote

from untamper.proxy.cleaner import Cleaner
from untamper.proxy.formats.compression import codings_of, inflate
from untamper.proxy.formats.request import Changes, Content
from untamper.proxy.formats.tensors import HEAD_LENGTH
from untamper.proxy.jobs import Jobs
from untamper.proxy.log import Log
from untamper.proxy.messages import Refusal, Reply, Request, replace_body
from untamper.proxy.metrics import Metrics
from untamper.proxy.replies import Mapped, map_reply
from untamper.proxy.settings import Settings
from untamper.proxy.tasks import Rewrite, Rewritten
from untamper.services import Route

_NOT_CHECKED = Rewritten(None, 0, "unknown", has_text=False)
_DEFENSE_FAULTS = ("defense-failed", "deadline")
_UNREADABLE = ("malformed", "unsupported", "too-deep")
_INLINE_REPLY_BYTES = 16 << 10
_LONGEST_ROUTED_PATH = 1024


@dataclass(slots=True)
class Passage:
    """What became of one request. `sources` is as `map_reply` takes it."""

    route: Route | None
    status: str
    found: Rewritten
    sources: bytes | None
    unmapped: int = 0

    @property
    def reads_reply(self) -> bool:
        route = self.route
        if route is None:
            return False
        return bool(
            route.job or route.tokens_used or route.empty_reply_fails or (route.results and self.sources != b"")
        )


class Gateway:
    def __init__(self, settings: Settings, metrics: Metrics, log: Log) -> None:
        self.settings = settings
        self.cleaner = Cleaner(settings)
        self._metrics = metrics
        self._log = log
        self._jobs = Jobs(settings.job_memory, settings.job_lifetime)

    async def prepare(self, request: Request, path: str) -> Passage:
        """Clean `request` in place, or raise Refusal. `path` is the one that the detector will be asked for."""
        started = time.perf_counter()
        route, job = self._route(request.method, path)
        passage = await self._examine(request, route)
        self._metrics.observe("cleaning_seconds", time.perf_counter() - started)
        found = passage.found
        if route and found.missed:
            self._metrics.count("selector_misses_total")
            self._log.event("selector-missed", route=route.path)
        if self.settings.policy == "reject" and found.tampered != "false":
            reason = "the text was tampered with" if found.tampered == "true" else "part of the request cannot be read"
            raise Refusal("rejected", reason, {"X-Untamper-Tampered": found.tampered})
        if found.edits:
            self._metrics.count("edits_total", by=found.edits)
        if found.changes:
            _apply(found.changes, request)
        self._metrics.count("requests_total", passage.status, found.tampered)
        if job is not None and not found.has_text:
            passage = self._passage_of_job(job, passage)
        if passage.reads_reply and "Accept-Encoding" in request.headers:
            request.headers["Accept-Encoding"] = "identity"
        return passage

    async def finish(self, passage: Passage, reply: Reply, whole: bool) -> None:
        """Point `reply` at the user's text, if its body is `whole`, and say in its headers what was done."""
        self._metrics.count("upstream_replies_total", f"{min(reply.status // 100, 5)}xx")
        truncated = passage.found.truncated
        if passage.route and passage.reads_reply and 200 <= reply.status < 300:
            mapped = await self._map(passage, passage.route, reply, whole)
            if mapped.body is not None:
                replace_body(reply, mapped.body)
            if mapped.job is not None:
                self._jobs.put(mapped.job, passage.status, passage.found)
            passage.unmapped = mapped.unmapped
            self._metrics.count("unmapped_spans_total", by=mapped.unmapped)
            truncated |= mapped.truncated
        headers = reply.headers
        headers["X-Untamper-Edits"] = str(passage.found.edits)
        headers["X-Untamper-Tampered"] = passage.found.tampered
        headers["X-Untamper-Status"] = passage.status
        if passage.route and passage.route.results:
            headers["X-Untamper-Unmapped"] = str(passage.unmapped)
        if truncated:
            headers["X-Untamper-Truncated"] = "true"

    async def content_of(self, request: Request) -> Content:
        return Content.of(request, await _inflated(request, self.settings.max_body))

    def _route(self, method: str, path: str) -> tuple[Route | None, str | None]:
        for route in self.settings.service.routes:
            if route.method == method and (match := route.pattern.search(path[-_LONGEST_ROUTED_PATH:])):
                return route, unquote(match["job"]) if route.polls else None
        return None, None

    async def _examine(self, request: Request, route: Route | None) -> Passage:
        settings = self.settings
        observing = settings.policy == "observe"
        try:
            content = await self.content_of(request)
            task = Rewrite(content, route, settings.max_depth, writes=not observing)
            found = await self.cleaner.run(task, content.size, self._metrics.in_flight)
        except Refusal as refusal:
            if settings.fail_open and refusal.code in _DEFENSE_FAULTS:
                self._log.event("failed-open", code=refusal.code, cause=refusal.message)
                return Passage(route, "failed-open", _NOT_CHECKED, b"")
            if observing and refusal.code in _UNREADABLE:
                return Passage(route, "observed", _NOT_CHECKED, b"")
            raise
        status = "no-text" if not found.has_text else "cleaned" if found.edits else "unchanged"
        return Passage(route, "observed" if observing else status, found, found.sources)

    def _passage_of_job(self, job: str, poll: Passage) -> Passage:
        """A poll's reply is about the text that was submitted."""
        if submitted := self._jobs.get(job):
            return Passage(poll.route, *submitted, submitted[1].sources)
        return Passage(poll.route, poll.status, _NOT_CHECKED, b"" if self.settings.policy == "observe" else None)

    async def _map(self, passage: Passage, route: Route, reply: Reply, whole: bool) -> Mapped:
        if route.empty_reply_fails and passage.found.has_text and whole and not reply.body:
            raise Refusal("upstream-failed", "the upstream sent an empty reply, as it does when it crashes")
        left_alone = Mapped(unmapped=int(bool(route.results) and passage.sources != b""))
        if not whole:
            return left_alone
        try:
            body = await _inflated(reply, self.settings.max_reply)
            size = len(body) + len(passage.sources or b"") * bool(route.results)
            if size <= _INLINE_REPLY_BYTES:
                return map_reply(body, route, passage.sources if route.results else b"")
            return await self.cleaner.off_loop(size, map_reply, body, route, passage.sources)
        except Refusal:  # The reply may have been paid for, so it goes on as it is.
            return left_alone


async def _inflated(message: Request | Reply, limit: int) -> bytes:
    codings = codings_of(message.headers)
    if not (codings and message.body):
        return message.body
    return await asyncio.to_thread(inflate, message.body, codings, limit)


def _apply(changes: Changes, request: Request) -> None:
    request.query = changes.query
    if changes.body is not None:
        replace_body(request, changes.body)
    if changes.head_length is not None:
        request.headers[HEAD_LENGTH] = str(changes.head_length)
