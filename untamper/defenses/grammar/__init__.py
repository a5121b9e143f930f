"""Repairs typos in context."""

from untamper.defenses.base import Defense
from untamper.defenses.grammar.in_context import DEFAULT_MODEL, InContext
from untamper.scoring.candidates.typos import find_typos


def grammar(kind: str = DEFAULT_MODEL) -> Defense:
    """The kind is `languagetool`, `languagetool:URL`, or the model that ranks repairs."""
    engine, _, server = kind.partition(":")
    if engine == "languagetool":
        from untamper.defenses.grammar.languagetool import LanguageTool

        return LanguageTool(server)
    return InContext("grammar", find_typos, kind)
