"""`untamper clean`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from untamper.cli.corpus import Defenses, Input, InputFormat, Language, TextColumns, Workers, watched
from untamper.cli.options import Ray
from untamper.defenses.corpus import Cleaning, Tally, explain_files, rewrite_files
from untamper.errors import UntamperError
from untamper.files.destinations import check_apart, mirrored
from untamper.files.sources import Layout, find_files
from untamper.jobs.corpus import CorpusJob


def clean(
    file: Input = None,
    defenses: Defenses = "standard",
    language: Language = None,
    as_json: Annotated[bool, typer.Option("--json", help="Give each text with its edits and evidence.")] = False,
    out: Annotated[
        Path | None, typer.Option(help="A file, or for a folder a folder. Default: standard output.")
    ] = None,
    in_place: Annotated[bool, typer.Option("--in-place", help="Replace the input.")] = False,
    text_column: TextColumns = None,
    input_format: InputFormat = None,
    workers: Workers = None,
    ray: Ray = None,
    quiet: Annotated[bool, typer.Option("--quiet", help="Report nothing on standard error.")] = False,
) -> None:
    """Restore a text or every text in a table, and show what was changed."""
    files = find_files(file, apart_from=None if out and file and out.resolve() == file.resolve() else out)
    if in_place and (as_json or out or files == [None]):
        raise UntamperError("--in-place needs a file or a folder, and goes with neither --out nor --json")
    outs = files if in_place else [out] if as_json else mirrored(file, files, out)
    if not in_place:
        check_apart(files, outs, "" if as_json else ", or give --in-place")
    cleaning = Cleaning(defenses, language)
    with watched("Cleaning", quiet) as progress:
        job = CorpusJob(files, Layout(input_format, tuple(text_column or ())), workers, ray, progress)
        if as_json:
            explain_files(job, cleaning, out)
            return
        tally = rewrite_files(job, cleaning, outs)
    if not quiet:
        _report(tally, len(files))


def _report(tally: Tally, files: int) -> None:
    if tally.only:
        from untamper.cli.changes import print_changes

        if sys.stdout.isatty() and not tally.only[1].text.endswith("\n"):
            print()
        print_changes(*tally.only)
        return
    counts = f"texts: {tally.texts:,}, changed: {tally.changed:,}, tampered with: {tally.tampered:,}"
    print(f"Files: {files:,}, {counts}. --json lists each edit.", file=sys.stderr)
