"""`bench defenses`: what an attack costs each detector, and what each defense wins back."""

from untamper.bench.defenses.run import Report, run
from untamper.bench.grid import Settings
from untamper.bench.rows import Row

__all__ = ["Report", "Row", "Settings", "run"]
