"""`untamper clean`."""

import sys
from pathlib import Path
from typing import Annotated

import orjson
import typer

from untamper import defenses as cleaning
from untamper.files.reading import read_text
from untamper.files.writing import write_whole


def clean(
    file: Annotated[Path | None, typer.Argument(help="A UTF-8 text file. Default: standard input.")] = None,
    defenses: Annotated[str, typer.Option(help="A preset, or defenses joined by commas.")] = "unicode",
    language: Annotated[str | None, typer.Option(help="A tag such as de. Default: worked out from the text.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Give the text with its edits and evidence as JSON.")] = False,
    out: Annotated[Path | None, typer.Option(help="Write to this file instead of standard output.")] = None,
    quiet: Annotated[bool, typer.Option("--quiet", help="Do not report the changes on standard error.")] = False,
) -> None:
    """Restore a text, and show what was changed."""
    cleaning.load_defenses(defenses)  # A wrong name should fail before standard input is waited for.
    original = read_text(file)
    result = cleaning.clean(original, defenses, language)
    output = orjson.dumps(result.as_json(), option=orjson.OPT_APPEND_NEWLINE) if as_json else result.text.encode()
    if out:
        write_whole(out, output)
    else:
        sys.stdout.buffer.write(output + b"\n" if sys.stdout.isatty() and not output.endswith(b"\n") else output)
        sys.stdout.flush()
    if not (quiet or as_json):
        from untamper.cli.changes import print_changes

        print_changes(original, result)
