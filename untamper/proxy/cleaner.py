"""Chooses where a request's work runs, and holds it to the deadline."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from untamper.defenses import DEFENSES, PRESETS, clean, load_defenses
from untamper.errors import UntamperError
from untamper.jobs import usable_cores
from untamper.proxy.batching import Batcher
from untamper.proxy.helpers import Helpers
from untamper.proxy.messages import Refusal
from untamper.proxy.settings import Settings
from untamper.proxy.tasks import Task, clean_texts, run_task, run_tasks

T = TypeVar("T")

# Up to these sizes an attacked text holds the event loop for milliseconds, and one marked throughout for about 0.2 s.
_INLINE_BYTES = 32 << 10
_INLINE_CHARACTERS = 12_000
_INLINE_TEXTS = 64
# Larger bodies have processes of their own, so that an essay never queues behind a book.
_LARGE_BYTES = 256 << 10
_LARGE_NICENESS = 15
# With more requests than this in flight, texts that look hard are shared with a helper on another core.
_CROWD = 4
_SHARED_BACKLOG = 16
_QUEUED_BYTES = 64 << 20
_BYTES_PER_BATCH_PLACE = 8 << 10
_WARM_UP_TEXT = "The first rеquest shou1d not wait f0r the lexicôn of the lan\u200bguage tjat most requests use."


class Cleaner:
    def __init__(self, settings: Settings) -> None:
        self._deadline = settings.deadline
        self._how = (settings.defenses, settings.language)
        classes = _defense_classes(settings.defenses)
        self._uses_model = any(getattr(made, "uses_model", False) for made in classes) or any(
            defense.uses_model for defense in load_defenses(settings.defenses)
        )
        # A plug-in makes no promise of speed, and on the event loop nothing could stop it.
        self._runs_inline = not self._uses_model and all(made.__module__.startswith("untamper.") for made in classes)
        warm_up = (clean, (_WARM_UP_TEXT, "none" if self._uses_model else settings.defenses, settings.language))
        self._medium = _Lane(Helpers(warm_up, settings.deadline), settings.cleaners)
        self._large = _Lane(Helpers(warm_up, settings.deadline, _LARGE_NICENESS), settings.cleaners)
        self._batch_helper = Helpers((clean, (_WARM_UP_TEXT, *self._how)), settings.deadline)
        self._batches: Batcher[Task[Any], Any] = Batcher(self._run_batch, settings.batch_size)
        self._may_share = bool(classes) and usable_cores() > settings.workers
        self._sharing: Future[None] | None = None

    @property
    def ready(self) -> bool:
        return self._batch_helper.warm or not self._uses_model

    def check(self) -> None:
        """Show a fault in the defenses' names or the language, without loading a model."""
        defenses, language = self._how
        clean(_WARM_UP_TEXT, defenses if self._runs_inline else "none", language)

    def start(self) -> None:
        self.check()
        if self._uses_model:
            self._batch_helper.start()
        elif not self._runs_inline:
            self._medium.helpers.start()

    def close(self) -> None:
        self._batches.close()
        self._batch_helper.close()
        self._medium.close()
        self._large.close()

    async def run(self, task: Task[T], size: int, in_flight: int = 1) -> T:
        if self._uses_model and size:
            return await self._in_time(self._batches.submit(task, 1 + size // _BYTES_PER_BATCH_PLACE))
        started = time.perf_counter()
        texts = task.texts() if size <= (_INLINE_BYTES if self._runs_inline else 0) else None
        if texts is None or len(texts) > _INLINE_TEXTS or sum(map(len, texts)) > _INLINE_CHARACTERS:
            return await self.off_loop(size, run_task, task, *self._how)
        if in_flight > _CROWD and self._may_share and any(map(_looks_hard, texts)) and self._can_share_now():
            return await self._in_time(self._batches.submit(task))
        outcome = task.finish(clean_texts(texts, *self._how) if texts else [])
        if time.perf_counter() - started > self._deadline:
            raise self._overrun()
        return outcome

    async def off_loop(self, size: int, function: Callable[..., T], *arguments: Any) -> T:
        lane = self._large if size > _LARGE_BYTES else self._medium
        return await self._in_time(lane.call(size, function, *arguments))

    async def _in_time(self, work: Awaitable[T]) -> T:
        try:
            async with asyncio.timeout(self._deadline):
                return await work
        except TimeoutError:
            raise self._overrun() from None

    def _can_share_now(self) -> bool:
        """Whether the batch helper can take a text now. No request waits for it to start, or behind a backlog."""
        if self._sharing is None:
            self._sharing = self._medium.threads.submit(self._batch_helper.start)
        return self._batch_helper.warm and self._batches.backlog < _SHARED_BACKLOG

    def _overrun(self) -> Refusal:
        return Refusal("deadline", f"cleaning took longer than the deadline of {self._deadline:g} s")

    def _run_batch(self, tasks: list[Task[Any]]) -> list[Any]:
        return self._batch_helper.call(run_tasks, tasks, *self._how)


class _Lane:
    """A queue before some helpers, bounded by the bytes in it."""

    def __init__(self, helpers: Helpers, width: int) -> None:
        self.helpers = helpers
        self.threads = ThreadPoolExecutor(width)
        self._queued = 0

    async def call(self, size: int, function: Callable[..., T], *arguments: Any) -> T:
        if self._queued >= _QUEUED_BYTES:
            raise Refusal("busy", "too many large requests are waiting to be cleaned", {"Retry-After": "1"})
        self._queued += size
        try:
            return await asyncio.wrap_future(self.threads.submit(self.helpers.call, function, *arguments))
        finally:
            self._queued -= size

    def close(self) -> None:
        self.threads.shutdown(wait=False, cancel_futures=True)
        self.helpers.close()


def _looks_hard(text: str) -> bool:
    """Mostly ASCII with many other letters: a hundred times the work of plain text, if they are an attack."""
    if text.isascii():
        return False
    encoded = text.encode(errors="replace")
    beyond_punctuation = len(encoded) - len(text) - 2 * encoded.count(b"\xe2")
    return 8 < beyond_punctuation < len(text) // 2


def _defense_classes(names: str) -> list[Any]:
    """Classes, not instances: making an instance may load a model, which belongs in the helper alone."""
    members = [member for name in map(str.strip, names.split(",")) for member in PRESETS.get(name, (name,))]
    families = [member.partition(":")[0] for member in members]
    for family in families:
        try:
            DEFENSES.load(family)
        except UntamperError:
            load_defenses(family)  # Its message lists the presets too.
    return [DEFENSES.load(family) for family in families]
