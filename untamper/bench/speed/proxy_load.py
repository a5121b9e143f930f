"""Starts servers as processes, and sends them requests."""

import asyncio
import mmap
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from untamper.bench.speed.proxy_peers import Messages
from untamper.errors import UntamperError


class Server(NamedTuple):
    port: int
    pid: int

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def resident_megabytes(self) -> float | None:
        """Of the server and its helpers. None where the system has no /proc."""
        lists = list(Path(f"/proc/{self.pid}/task").glob("*/children"))
        if not lists:
            return None
        pids = [self.pid, *(child for listed in lists for child in listed.read_text().split())]
        pages = sum(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in pids)
        return pages * mmap.PAGESIZE / 1e6


@contextmanager
def running(
    module: str, *arguments: str, environment: dict[str, str] | None = None, one_core: bool = False
) -> Iterator[Server]:
    command = [sys.executable, "-m", module, *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment) as process:
        try:
            if one_core:
                os.sched_setaffinity(process.pid, {max(os.sched_getaffinity(0))})
            port = re.search(rb"127\.0\.0\.1:(\d+)", process.stdout.readline() if process.stdout else b"")
            if port is None:
                raise UntamperError(f"this did not start: python -m {module} {' '.join(arguments)}")
            yield Server(int(port[1]), process.pid)
        finally:
            process.terminate()


def without_keys() -> dict[str, str]:
    """An environment in which the proxy has no key of the user's to send, and asks for no token."""
    return {name: value for name, value in os.environ.items() if not name.startswith("UNTAMPER_")}


def http_post(body: bytes, path: str = "/predict") -> bytes:
    head = b"POST %s HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
    return head % (path.encode(), len(body)) + body


async def send_all(server: Server, requests: Iterable[bytes], connections: int, pause: float = 0) -> list[float]:
    """Each request's latency in seconds. A connection sends its next request `pause` after its last reply."""
    pending = iter(requests)
    latencies: list[float] = []
    await asyncio.gather(*(_send_in_turn(server, pending, latencies, pause) for _ in range(connections)))
    return latencies


class _Caller(Messages):
    def __init__(self) -> None:
        super().__init__(lambda head: self._reply.set_result(head))
        self._reply: asyncio.Future[bytes] = asyncio.Future()

    def call(self, request: bytes) -> asyncio.Future[bytes]:
        self._reply = asyncio.Future()
        self.transport.write(request)
        return self._reply

    def connection_lost(self, error: Exception | None) -> None:
        if not self._reply.done():
            self._reply.set_result(b"a closed connection")


async def _send_in_turn(server: Server, requests: Iterator[bytes], latencies: list[float], pause: float) -> None:
    transport, caller = await asyncio.get_running_loop().create_connection(_Caller, "127.0.0.1", server.port)
    try:
        for request in requests:
            started = time.perf_counter()
            head = await caller.call(request)
            latencies.append(time.perf_counter() - started)
            if not head.startswith(b"HTTP/1.1 200"):
                raise UntamperError(f"a timed request got {head.splitlines()[0].decode()}")
            if pause:
                await asyncio.sleep(pause)
    finally:
        transport.close()
