"""Processes that do slow work for the event loop. A thread could not be stopped, and would hold the GIL."""

import faulthandler
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any, TypeVar, cast

from untamper.errors import UntamperError
from untamper.proxy.messages import Refusal

T = TypeVar("T")
Call = tuple[Callable[..., Any], tuple[Any, ...]]


class Helpers:
    """Has a process for each thread that is inside `call`, and keeps it for the next call."""

    def __init__(self, warm_up: Call, time_limit: float, niceness: int = 0) -> None:
        self._warm_up = warm_up
        self._time_limit = time_limit
        self._niceness = niceness
        self._idle: list[_Helper] = []
        self._all: set[_Helper] = set()
        self.warm = False

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        """Blocks until the result is there. Warming up a new process does not count against the time limit."""
        helper = self._take()
        try:
            return helper.call((function, arguments), self._time_limit)
        finally:
            self._idle.append(helper)

    def start(self) -> None:
        self._idle.append(self._take())

    def close(self) -> None:
        for helper in list(self._all):
            helper.stop()

    def _take(self) -> "_Helper":
        with suppress(IndexError):
            while not (helper := self._idle.pop()).alive:
                self._discard(helper)
            return helper
        try:
            helper = _Helper(self._niceness)
        except OSError as error:
            raise Refusal("defense-failed", f"cannot start a process to clean in: {error.strerror}") from None
        self._all.add(helper)
        self.warm = False
        try:
            helper.call(self._warm_up, None)
        except Refusal:
            self._discard(helper)
            raise
        self.warm = True
        return helper

    def _discard(self, helper: "_Helper") -> None:
        self._all.discard(helper)
        helper.stop()
        helper.close_pipes()


class _Helper:
    def __init__(self, niceness: int) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve_calls; serve_calls({niceness})"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # What a defense prints may quote the text.
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            start_new_session=True,
        )
        self._calls = cast(IO[bytes], self._process.stdin)
        self._results = cast(IO[bytes], self._process.stdout)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def call(self, call: Call, time_limit: float | None) -> Any:
        try:
            _send((*call, time_limit), self._calls)
            result = pickle.load(self._results)
        except (OSError, EOFError, pickle.UnpicklingError):
            self.stop()
            raise Refusal("defense-failed", "the process that cleans died, or overran its deadline") from None
        if isinstance(result, Refusal):
            raise result
        return result

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()

    def close_pipes(self) -> None:
        for pipe in (self._calls, self._results):
            with suppress(OSError):
                pipe.close()


def serve_calls(niceness: int) -> None:
    """A helper's life. It ends when its input does, so that it outlasts a drain but not its parent."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(niceness)
    results = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    with suppress(EOFError, BrokenPipeError):
        while True:
            _send(_outcome(*pickle.load(sys.stdin.buffer)), results)


def _outcome(function: Callable[..., Any], arguments: tuple[Any, ...], time_limit: float | None) -> Any:
    if time_limit:  # This watchdog needs no GIL, so it also ends a process that is stuck in C code.
        faulthandler.dump_traceback_later(time_limit, exit=True)
    try:
        return function(*arguments)
    except Refusal as refusal:
        return refusal
    except Exception as error:
        return Refusal("defense-failed", str(error) if isinstance(error, UntamperError) else type(error).__name__)
    finally:
        faulthandler.cancel_dump_traceback_later()


def _send(value: Any, pipe: IO[bytes]) -> None:
    pickle.dump(value, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()
