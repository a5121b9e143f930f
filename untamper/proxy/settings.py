"""Every setting of the proxy. docs/deploy.md explains each."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal

from untamper.errors import UntamperError
from untamper.services import Service, load_service, service_at, service_from_table
from untamper.services.addresses import base_url
from untamper.services.tables import from_table, read_toml

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_FILE_SETTINGS = ("ca_file", "client_cert_file")
_NO_SERVICE = Service("none")


@dataclass(frozen=True)
class Settings:
    upstream: str | None = None
    service: Service = _NO_SERVICE
    detector: str | None = None

    defenses: str = "standard"
    language: str | None = None
    policy: Literal["clean", "observe", "reject"] = "clean"
    fail_open: bool = False
    deadline: float = 30.0
    cleaners: int = 2
    batch_size: int = 8

    host: str = "127.0.0.1"
    port: int = 8080
    workers: int = 1
    access_log: bool = True
    drain_timeout: float = 120.0

    key_env: str | None = None
    headers_env: dict[str, str] = field(default_factory=dict)
    token_env: str = "UNTAMPER_TOKEN"
    allowed_hosts: tuple[str, ...] = ()
    allowed_origins: tuple[str, ...] = ()
    ca_file: str | None = None
    client_cert_file: str | None = None
    upstream_timeout: float = 60.0
    upstream_connections: int = 256

    max_body: int = 4 << 20
    max_depth: int = 64
    max_in_flight: int = 256
    max_reply: int = 16 << 20
    body_timeout: float = 30.0
    job_memory: int = 128 << 20
    job_lifetime: float = 86_400.0

    def __post_init__(self) -> None:
        for setting in fields(self):
            if setting.type in (int, float) and setting.name != "port" and getattr(self, setting.name) <= 0:
                raise ValueError(f"{setting.name} must be above 0")
        if not 0 <= self.port <= 65535:
            raise ValueError("port must be from 0 to 65535")
        if self.max_depth > 200:
            raise ValueError("max_depth must be at most 200")
        if self.upstream and self.detector:
            raise ValueError("give an upstream or a built-in detector, not both")
        if self.policy == "reject" and self.fail_open:
            raise ValueError("the policy reject refuses whatever was not checked, so it cannot fail open")
        if self.workers > 1 and self.service.polls:
            raise ValueError(f"{self.service.name} is polled for results, and workers share no jobs: use one worker")
        if not all(map(_HEADER_NAME.fullmatch, (*self.headers_env, self.service.key_header))):
            raise ValueError("headers_env or key_header holds something that is not a header's name")


def load_settings(config: Path | None, overrides: Mapping[str, Any], serving: bool = True) -> Settings:
    """The settings in a TOML file, under those of `overrides` that are not None. Middleware is not `serving`."""
    table = _config_table(config) if config else {}
    table |= {name: value for name, value in overrides.items() if value is not None}
    where = str(config or "settings")
    if isinstance(table.get("upstream"), str):
        base_url(table["upstream"], "upstream")
        table["service"] = table.get("service") or service_at(table["upstream"]) or _NO_SERVICE
    if isinstance(table.get("defenses"), list | tuple):
        table["defenses"] = ",".join(map(str, table["defenses"]))
    service = table["service"] = _service(table.get("service", _NO_SERVICE), where)
    if "upstream" not in table and "detector" not in table and service.routes and serving:
        raise UntamperError(f"say where the service {service.name} is: --upstream {service.url or 'URL'}")
    if service.max_body:
        table.setdefault("max_body", service.max_body)
    return from_table(Settings, table, where)


def _config_table(config: Path) -> dict[str, Any]:
    """The file's table, with the files that it names found from its own folder."""
    table = read_toml(config)
    for name in _FILE_SETTINGS:
        if isinstance(table.get(name), str):
            table[name] = str(config.parent / table[name])
    if isinstance(table.get("service"), str):
        table["service"] = load_service(table["service"], config.parent)
    return table


def _service(given: Any, where: str) -> Service:
    if isinstance(given, str):
        return load_service(given)
    if isinstance(given, dict):
        return service_from_table(given, f"{where}: service")
    if not isinstance(given, Service):
        raise UntamperError(f"{where}: service must be a name, a file or a table")
    return given
