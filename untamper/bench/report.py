"""The blocks that a study's findings are made of, and the one self-contained page that shows them."""

from base64 import b64encode
from collections.abc import Sequence
from html import escape
from pathlib import Path
from typing import NamedTuple

from untamper.text.edits import Edit
from untamper.text.visible import visible

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c1c1c; max-width: 76rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #ddd }
figure { margin: 1.5rem 0; overflow-x: auto }
figcaption { font-weight: 600; margin-bottom: .3rem }
img { max-width: 100% }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .15rem .6rem; text-align: right; white-space: pre }
th { border-bottom: 1px solid #888; vertical-align: bottom }
.name { text-align: left }
tbody { border-bottom: 1px solid #ddd }
tbody tr:hover { background: #f3f3f3 }
blockquote { margin: 0; padding: .5rem .8rem; background: #f7f7f7; overflow-wrap: anywhere }
del { background: #ffd9d6; color: #8a1c13 }
ins { background: #d3f2dc; color: #0f5527; text-decoration: none }
footer { margin-top: 2rem; color: #666 }
"""


class Heading(NamedTuple):
    text: str


class Note(NamedTuple):
    text: str


class Table(NamedTuple):
    """The first `names` columns hold names, and the rest figures. Rows come in sections, with a rule between."""

    title: str
    headers: Sequence[str]
    sections: Sequence[Sequence[Sequence[str]]]
    names: int = 1
    printed: bool = True  # A table too long for a terminal is in the report alone.


class Picture(NamedTuple):
    title: str
    path: Path  # Of a PNG.


class EditedText(NamedTuple):
    title: str
    text: str
    edits: Sequence[Edit]


class Folded(NamedTuple):
    title: str
    text: str


Block = Heading | Note | Table | Picture | EditedText | Folded


def show(figure: float | None, form: str) -> str:
    sign = "+" * form.startswith("+")
    return "-" if figure is None else format(figure, f"{sign}z{form.removeprefix(sign)}")


def show_range(bounds: Sequence[float] | None, form: str) -> str:
    return "-" if bounds is None else (" to " if "+" in form else "–").join(show(bound, form) for bound in bounds)


def render(title: str, blocks: Sequence[Block]) -> str:
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
    body = "\n".join(map(_html, blocks))
    return (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}"><title>{escape(title)}</title>'
        f"<style>{_STYLE}</style><h1>{escape(title)}</h1>\n{body}\n"
        "<footer>Neither a score nor a tamper flag proves who wrote a text.</footer></html>\n"
    )


def _html(block: Block) -> str:
    match block:
        case Heading(text):
            return f"<h2>{escape(text)}</h2>"
        case Note(text):
            return f"<p>{escape(text)}</p>"
        case Folded(title, text):
            return f"<details><summary>{escape(title)}</summary><pre>{escape(text)}</pre></details>"
        case Table():
            content = _table(block)
        case Picture(title, path):
            content = f'<img alt="{escape(title)}" src="data:image/png;base64,{b64encode(path.read_bytes()).decode()}">'
        case EditedText(_, text, edits):
            content = f'<blockquote dir="auto">{_marked(text, edits)}</blockquote>'
    return f"<figure><figcaption>{escape(block.title)}</figcaption>{content}</figure>"


def _table(table: Table) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        starts = [f"<{tag} class=name>" if column < table.names else f"<{tag}>" for column in range(len(cells))]
        return "<tr>" + "".join(start + escape(cell) for start, cell in zip(starts, cells, strict=True))

    sections = ("<tbody>" + "".join(row("td", cells) for cells in section) for section in table.sections)
    return f"<table><thead>{row('th', table.headers)}{''.join(sections)}</table>"


def _marked(text: str, edits: Sequence[Edit]) -> str:
    pieces, position = [], 0
    for start, end, replacement, _ in edits:
        kept, removed, added = (escape(visible(part)) for part in (text[position:start], text[start:end], replacement))
        pieces.append(f"{kept}<del>{removed}</del><ins>{added}</ins>")
        position = end
    return "".join(pieces) + escape(visible(text[position:]))
