"""`bench leaderboard`: the study of Stumbling Blocks (Wang et al., 2024), with each row again behind each defense."""

from untamper.bench.leaderboard.plan import Settings
from untamper.bench.leaderboard.rows import Row
from untamper.bench.leaderboard.run import Report, Study

__all__ = ["Report", "Row", "Settings", "Study"]
