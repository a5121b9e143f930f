"""Finds a service by name, by address or in a user's file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from untamper.errors import UntamperError
from untamper.services.description import Service
from untamper.services.tables import from_table, read_toml

_DATA = Path(__file__).with_name("data")
_ALIASES = {"triton": "kserve", "text-embeddings-inference": "tei", "gpt-2-output-dataset": "gpt2-output"}


def service_names() -> list[str]:
    return sorted(path.stem for path in _DATA.glob("*.toml"))


def load_service(name: str, folder: Path = Path()) -> Service:
    """A built-in service, or the one in a `.toml` file, which is looked for from `folder`."""
    if name.endswith(".toml"):
        return service_from_table(read_toml(folder / name), str(folder / name))
    return service_from_table({"extends": name}, f"service {name}")


def service_from_table(table: Mapping[str, Any], where: str) -> Service:
    """With `extends = NAME`, the table's routes come before that service's, and its other fields replace them."""
    own = dict(table)
    if "extends" in own:
        base = _built_in_table(str(own.pop("extends")))
        if isinstance(own.get("routes"), list):
            own["routes"] = own["routes"] + base["routes"]
        if isinstance(own.get("scoring"), dict):
            own["scoring"] = base.get("scoring", {}) | own["scoring"]
        own = base | own
    return from_table(Service, own, where)


def service_at(url: str) -> Service | None:
    """The built-in service that lives on the host of `url`."""
    host = urlsplit(url).hostname
    services = map(load_service, service_names())
    return next((found for found in services if found.url and urlsplit(found.url).hostname == host), None)


def _built_in_table(name: str) -> dict[str, Any]:
    known = _ALIASES.get(name.lower(), name.lower())
    if known not in service_names():
        raise UntamperError(f"unknown service {name!r}; choose from {', '.join(service_names())}, or give a .toml file")
    return {"name": known, **read_toml(_DATA / f"{known}.toml")}
