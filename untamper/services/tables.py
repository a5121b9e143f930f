"""Turns TOML tables into dataclasses, with a message that names the field at fault."""

import math
import tomllib
from collections.abc import Mapping
from dataclasses import MISSING, fields, is_dataclass
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from untamper.errors import UntamperError
from untamper.services.selector import Selector

T = TypeVar("T")

_TYPE_WORDS = {str: "a string", int: "a whole number", float: "a number", bool: "true or false", dict: "a table"}


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise UntamperError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UntamperError(f"{path} is not UTF-8: save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise UntamperError(f"{path}: malformed TOML: {error}") from None


def from_table(kind: type[T], table: Mapping[str, Any], where: str) -> T:
    """An instance of the dataclass `kind`, whose own checks raise ValueError."""
    hints = get_type_hints(kind)
    for name in table:
        if name not in hints:
            raise UntamperError(f"{where}: unknown field {name!r}; choose from {', '.join(hints)}")
    for field in fields(kind):  # type: ignore[arg-type]
        if field.name not in table and field.default is MISSING and field.default_factory is MISSING:
            raise UntamperError(f"{where}: {field.name} is missing")
    values = {name: _convert(hints[name], value, f"{where}: {name}") for name, value in table.items()}
    try:
        return kind(**values)
    except ValueError as error:
        raise UntamperError(f"{where}: {error}") from None


def _convert(hint: Any, value: Any, where: str) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return value if value is None else _convert(next(a for a in arguments if a is not NoneType), value, where)
    if origin is tuple:
        items = value if isinstance(value, list | tuple) else [value]
        return tuple(_convert(arguments[0], item, f"{where}[{index}]") for index, item in enumerate(items))
    if origin is dict:
        return {key: _convert(arguments[1], item, f"{where}.{key}") for key, item in _typed(dict, value, where).items()}
    if origin is Literal:
        if value not in arguments:
            raise UntamperError(f"{where} must be one of {', '.join(arguments)}")
        return value
    if hint is Any or (is_dataclass(value) and type(value) is hint):
        return value
    if hint is Selector:
        try:
            return Selector(_typed(str, value, where))
        except ValueError as error:
            raise UntamperError(f"{where}: {error}") from None
    if isinstance(hint, type) and is_dataclass(hint):
        return from_table(hint, _typed(dict, value, where), where)
    return _typed(hint, value, where)


def _typed(kind: type, value: Any, where: str) -> Any:
    fits = type(value) in (int, float) and math.isfinite(value) if kind is float else type(value) is kind
    if not fits:
        raise UntamperError(f"{where} must be {_TYPE_WORDS[kind]}")
    return value
