"""`bench defenses`: what an attack costs each detector, and what each defense wins back."""

from untamper.bench.defenses.plan import Settings
from untamper.bench.defenses.rows import Row
from untamper.bench.defenses.run import Report, run

__all__ = ["Report", "Row", "Settings", "run"]
