"""Gathers the strings that the readers of each format find."""

from collections.abc import Sequence
from typing import Protocol

from untamper.proxy.messages import Refusal
from untamper.services.selector import Path
from untamper.text.edits import Edit

MAX_STRINGS = 100_000
_MAX_ODD_NAME_CHARACTERS = 32


class Editable(Protocol):
    """A string, or a structure of them, that gives the edits to its source once its fields are cleaned."""

    @property
    def edits(self) -> Sequence[Edit]: ...


class Field:
    """One string. A `loose` field lies where a service's selectors do not reach, as in a query or an upload."""

    __slots__ = ("edits", "holds_json", "loose", "path", "unread", "value")

    def __init__(self, path: Path, value: str, loose: bool) -> None:
        self.path = path
        self.value = value
        self.loose = loose
        self.holds_json = self.unread = False
        self.edits: Sequence[Edit] = ()


class Reading:
    def __init__(self, max_depth: int) -> None:
        self.max_depth = max_depth
        self.fields: list[Field] = []
        self.unread = False
        self._odd_name_characters = 0

    def add(self, path: Path, value: str, loose: bool) -> Field:
        if len(self.fields) == MAX_STRINGS:
            raise Refusal("too-large", f"the request holds more than {MAX_STRINGS} strings")
        self.fields.append(Field(path, value, loose))
        return self.fields[-1]

    def add_unread(self, path: Path) -> None:
        """Note something that cannot be read. It keeps its place among the texts, as it will among the results."""
        self.unread = self.add(path, "", loose=True).unread = True

    def pass_over_name(self, name: str) -> None:
        """Names are never cleaned. Where the upstream might take them for text, prose in them counts as unread."""
        if not (name.isascii() and name.isprintable()):
            self._odd_name_characters += len(name)
            self.unread |= self._odd_name_characters > _MAX_ODD_NAME_CHARACTERS
