"""Defenses see only text, and return edits that restore it."""

from untamper.defenses.base import Defense, Evidence, Repair, RuleDefense
from untamper.defenses.pipeline import clean, clean_many
from untamper.defenses.registry import DEFENSES, PRESETS, load_defenses
from untamper.defenses.result import CleanResult

__all__ = [
    "DEFENSES",
    "PRESETS",
    "CleanResult",
    "Defense",
    "Evidence",
    "Repair",
    "RuleDefense",
    "clean",
    "clean_many",
    "load_defenses",
]
