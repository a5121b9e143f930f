"""Attacks edit a sample so that a detector misjudges it. They share no look-alike table with the defenses."""

from untamper.attacks.base import Attack, Attacked, AttackSettings, EditAttack, Sample, Unit
from untamper.attacks.registry import ATTACKS, load_attack

__all__ = ["ATTACKS", "Attack", "AttackSettings", "Attacked", "EditAttack", "Sample", "Unit", "load_attack"]
