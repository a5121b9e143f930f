"""Edits, offset maps, Unicode tables and lexicons."""
