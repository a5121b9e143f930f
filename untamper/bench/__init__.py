"""Measures attacks, defenses and speed."""
