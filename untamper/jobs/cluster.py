"""Runs batches as Ray tasks. Ray runs a task again when its worker or node dies."""

import logging
import os
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from untamper.errors import UntamperError, require_extra
from untamper.jobs.pools import Pool

_RETRIES = 5
_CONNECT_SECONDS = 5


@contextmanager
def ray_pool(address: str, uses_model: bool) -> Iterator[Pool]:
    require_extra("ray", "--ray")
    _check_listening(address)
    # Ray reports a dead worker on standard output, which would put that in the middle of the result.
    with redirect_stdout(sys.stderr):
        yield from _joined(address, uses_model)


def _joined(address: str, uses_model: bool) -> Iterator[Pool]:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    import ray

    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, RuntimeError) as error:
        raise UntamperError(f"cannot join the Ray cluster at {address}: {_last_line(error)}") from None
    try:
        resources = ray.cluster_resources()
        gpus = int(resources.get("GPU", 0)) if uses_model else 0
        # Without max_calls=0, Ray would start a new worker, and load the model again, for each task on a GPU.
        task = ray.remote(num_gpus=min(gpus, 1), max_calls=0, max_retries=_RETRIES)(_run)
        workers = gpus or max(int(resources.get("CPU", 0)), 1)
        yield Pool(lambda work, batch: partial(_result, task.remote(work, batch)), workers)
    finally:
        ray.shutdown()


def _check_listening(address: str) -> None:
    """Ray itself would keep trying a dead address for minutes."""
    if address == "auto":
        return
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        if not (parts.hostname and parts.port):
            raise ValueError("write HOST:PORT, or auto")
        socket.create_connection((parts.hostname, parts.port), _CONNECT_SECONDS).close()
    except (OSError, ValueError) as error:
        raise UntamperError(f"cannot join the Ray cluster at {address}: {error}") from None


def _run(work: Callable[[Any], Any], batch: Any) -> Any:
    return work(batch)


def _result(reference: Any) -> Any:
    import ray
    from ray.exceptions import RayError, RayTaskError

    try:
        return ray.get(reference)
    except RayTaskError as error:
        raise error.cause from None
    except RayError as error:
        raise UntamperError(f"the Ray cluster could not finish a batch: {_last_line(error)}") from None


def _last_line(error: Exception) -> str:
    return str(error).strip().rpartition("\n")[2]
