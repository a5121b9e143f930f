"""A worker's life: load, accept, and drain when told to stop."""

import asyncio
import gc
import logging
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from aiohttp import web

from untamper.proxy.log import FaultHandler, Log
from untamper.proxy.metrics import Metrics
from untamper.proxy.server import Proxy
from untamper.proxy.settings import Settings

BACKLOG = 1024
MAX_REQUEST_LINE = 128 << 10
_MAX_HEADER = 16 << 10
_KEEP_ALIVE_SECONDS = 75
# How long an open but silent connection is waited for in a drain, since a request may be on its way.
_QUIET_SECONDS = 0.5


def run_worker(
    settings: Settings,
    listener: socket.socket,
    metrics: Metrics,
    on_ready: Callable[[], None],
    lifeline: int | None = None,
) -> None:
    """Serve until SIGTERM or SIGINT, or until the file descriptor `lifeline` is closed at its other end."""
    log = Log(metrics)
    logging.basicConfig(handlers=[FaultHandler(log)], force=True)
    try:
        with asyncio.Runner(loop_factory=_new_loop) as runner:
            runner.run(_serve(Proxy(settings, metrics, log), settings, listener, log, on_ready, lifeline))
    finally:
        gc.unfreeze()
        log.close()


def _new_loop() -> asyncio.AbstractEventLoop:
    if sys.platform == "win32":
        return asyncio.new_event_loop()
    import uvloop

    return uvloop.new_event_loop()


async def _serve(
    proxy: Proxy,
    settings: Settings,
    listener: socket.socket,
    log: Log,
    on_ready: Callable[[], None],
    lifeline: int | None,
) -> None:
    loop = asyncio.get_running_loop()
    await proxy.start()
    gc.freeze()  # Or each full collection would stall the loop to walk the lexicon and the model.
    server = web.Server(
        proxy.handle,
        handler_cancellation=True,
        auto_decompress=False,
        access_log=None,
        max_line_size=MAX_REQUEST_LINE,
        max_field_size=_MAX_HEADER,
        keepalive_timeout=_KEEP_ALIVE_SECONDS,
    )
    stop = _stop_event(loop, lifeline)
    accepting = await loop.create_server(server, sock=listener.dup(), backlog=BACKLOG)
    on_ready()
    await stop.wait()
    log.event("draining", in_flight=proxy.in_flight)
    proxy.draining = True
    accepting.close()
    await asyncio.gather(*(loop.connect_accepted_socket(server, waiting) for waiting in _close_listener(listener)))
    await _wait_until_quiet(proxy, server, settings.drain_timeout)
    log.event("stopped", cut_off=proxy.in_flight)
    server.pre_shutdown()
    await server.shutdown(0.1 if proxy.in_flight else settings.drain_timeout)
    await proxy.close()


def _stop_event(loop: asyncio.AbstractEventLoop, lifeline: int | None) -> asyncio.Event:
    stop = asyncio.Event()

    def on_interrupt() -> None:
        stop.set()
        if lifeline is None:
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # A second Ctrl-C does not wait.

    def on_orphaned(descriptor: int) -> None:
        loop.remove_reader(descriptor)
        stop.set()

    with suppress(NotImplementedError):
        loop.add_signal_handler(signal.SIGTERM, stop.set)
        loop.add_signal_handler(signal.SIGINT, on_interrupt)
    if lifeline is not None:
        loop.add_reader(lifeline, on_orphaned, lifeline)
    return stop


def _close_listener(listener: socket.socket) -> list[socket.socket]:
    """Gives the connections that the kernel had already accepted, which closing would reset."""
    waiting = []
    listener.setblocking(False)
    with listener, suppress(OSError):
        while True:
            waiting.append(listener.accept()[0])
    return waiting


async def _wait_until_quiet(proxy: Proxy, server: web.Server, patience: float) -> None:
    started = time.monotonic()
    await asyncio.sleep(0.01)  # A connection that was just accepted is not yet listed.
    while server.connections:
        waited = time.monotonic() - started
        if waited > patience or (waited > _QUIET_SECONDS and not proxy.in_flight and _all_sent(server)):
            return
        await asyncio.sleep(0.01)


def _all_sent(server: web.Server) -> bool:
    return not any(handler.transport and handler.transport.get_write_buffer_size() for handler in server.connections)
