"""Prometheus metrics in memory that forked workers share. Each writes its own row, so none needs a lock."""

import mmap
from bisect import bisect_left
from itertools import accumulate, product

from untamper.proxy.messages import REFUSAL_STATUSES

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_STATUSES = ("cleaned", "unchanged", "observed", "no-text", "failed-open")
_BUCKETS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)
_BOUNDS = [*map(str, _BUCKETS), "+Inf"]

# Each metric's type, help and labels.
_METRICS: dict[str, tuple[str, str, dict[str, tuple[str, ...]]]] = {
    "requests_total": (
        "counter",
        "Requests passed on.",
        {"status": _STATUSES, "tampered": ("true", "false", "unknown")},
    ),
    "refusals_total": ("counter", "Requests that the proxy answered with an error.", {"code": (*REFUSAL_STATUSES,)}),
    "upstream_replies_total": ("counter", "Replies from upstream.", {"class": ("1xx", "2xx", "3xx", "4xx", "5xx")}),
    "edits_total": ("counter", "Edits made, or found when only observing.", {}),
    "unmapped_spans_total": ("counter", "Offsets and echoes in replies that could not be mapped back.", {}),
    "selector_misses_total": ("counter", "Requests with no text where their route says that it is.", {}),
    "dropped_log_lines_total": ("counter", "Log lines lost because the log was not being read.", {}),
    "worker_restarts_total": ("counter", "Workers that died and were replaced.", {}),
    "requests_in_flight": ("gauge", "Requests being handled.", {}),
    "cleaning_seconds": ("histogram", "Time to read, clean and rewrite a request.", {}),
    "request_seconds": ("histogram", "Time to answer a request, the upstream's included.", {}),
}
_SERIES = [
    (name, *values)
    for name, (kind, _, labels) in _METRICS.items()
    for values in ([(bound,) for bound in (*_BOUNDS, "sum")] if kind == "histogram" else product(*labels.values()))
]
_PLACES = {series: place for place, series in enumerate(_SERIES)}


class Metrics:
    def __init__(self, workers: int = 1) -> None:
        self._table = memoryview(mmap.mmap(-1, workers * len(_SERIES) * 8)).cast("d")
        self.write_as(0)

    def write_as(self, worker: int) -> None:
        """Take over a worker's row. Its counters go on from where a dead predecessor left them."""
        self._row = self._table[worker * len(_SERIES) : (worker + 1) * len(_SERIES)]
        self.in_flight = 0
        self.count_in_flight(0)

    def count(self, *series: str, by: int = 1) -> None:
        self._row[_PLACES[series]] += by

    def count_in_flight(self, change: int) -> None:
        self.in_flight += change
        self._row[_PLACES["requests_in_flight",]] = self.in_flight

    def observe(self, name: str, seconds: float) -> None:
        total = _PLACES[name, "sum"]
        self._row[total] += seconds
        self._row[total - len(_BOUNDS) + bisect_left(_BUCKETS, seconds)] += 1

    def render(self) -> str:
        totals = {series: sum(self._table[place :: len(_SERIES)]) for series, place in _PLACES.items()}
        lines = []
        for name, (kind, meaning, labels) in _METRICS.items():
            lines += [f"# HELP untamper_{name} {meaning}", f"# TYPE untamper_{name} {kind}"]
            if kind == "histogram":
                counts = list(accumulate(totals[name, bound] for bound in _BOUNDS))
                lines += [f'untamper_{name}_bucket{{le="{b}"}} {n:.0f}' for b, n in zip(_BOUNDS, counts, strict=True)]
                lines += [f"untamper_{name}_sum {totals[name, 'sum']}", f"untamper_{name}_count {counts[-1]:.0f}"]
                continue
            for values in product(*labels.values()):
                labelled = ",".join(f'{label}="{value}"' for label, value in zip(labels, values, strict=True))
                lines.append(f"untamper_{name}{labelled and '{' + labelled + '}'} {totals[name, *values]:.0f}")
        return "\n".join(lines) + "\n"
