"""Keeps text from becoming a formula when a spreadsheet opens it."""

import re

_FORMULA_START = re.compile(r"\s*([=+\-@])")
_CALLS_OUT = re.compile(r"\w\(|[|!]")


def as_text(cell: str) -> str:
    """An apostrophe in front is the spreadsheets' own mark for text."""
    return f"'{cell}" if _FORMULA_START.match(cell) else cell


def cleaned_cell(before: str, after: str) -> str:
    """Cleaning can uncover a formula's first sign, or mend a broken formula. A list's dash stays as it was."""
    was_plain_sign = before[:1] in ("+", "-", "@") and before[:1] == after[:1] and not _CALLS_OUT.search(after)
    return after if was_plain_sign else as_text(after)
