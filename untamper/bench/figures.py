"""What the bench's plots share."""

from io import BytesIO
from math import nan
from pathlib import Path
from typing import TYPE_CHECKING, Any

from untamper.files.writing import write_whole

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# A grey for no defense, and then mostly Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ["#8a8a8a", "#e69f00", "#cc79a7", "#0072b2", "#009e73", "#d55e00", "#56b4e9", "#5d3a9b", "#000000"]


def new_figure(width: float, height: float) -> "Figure":
    from matplotlib.figure import Figure  # Slow to import, and `--help` has no use for it.

    return Figure((width, height), dpi=130, layout="constrained")


def save_figure(figure: "Figure", path: Path) -> Path:
    """Gives the panels one look and one legend, and writes a PNG."""
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        axes.set_axisbelow(True)
        axes.spines[["top", "right"]].set_visible(False)
        handles, labels = axes.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    if entries:
        place: Any = "outside lower center"
        columns = len(entries) if len(entries) <= 5 else -(-len(entries) // 2)
        figure.legend(entries.values(), entries, loc=place, ncols=columns, frameon=False)
    picture = BytesIO()
    figure.savefig(picture, format="png")
    write_whole(path, picture.getvalue())
    return path


def or_nan(figure: float | None) -> float:
    return nan if figure is None else figure
