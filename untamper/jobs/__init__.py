"""One batch map, run in this process, on local processes or on Ray."""

from untamper.jobs.pools import Pool, open_pool, usable_cores

__all__ = ["Pool", "open_pool", "usable_cores"]
