"""What the proxy answers itself, under /_untamper/."""

import asyncio
import json
import random
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING

from multidict import CIMultiDict

from untamper.errors import UntamperError
from untamper.proxy import metrics
from untamper.proxy.gateway import Gateway
from untamper.proxy.messages import Refusal, Reply, Request, json_reply
from untamper.proxy.tasks import Explain

if TYPE_CHECKING:
    from untamper.proxy.built_in import BuiltInDetector

PREFIX = "/_untamper"

_PAGE = Path(__file__).with_name("page")
_FILES = {
    "/": ("index.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
}
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}
# These hold no secret and spend nothing, so they need no token.
OPEN_PATHS = {PREFIX + name for name in ("", "/health", "/ready", *_FILES)}
# These must answer under load, so they are not counted among the requests in flight.
PROBE_PATHS = {*OPEN_PATHS, PREFIX + "/metrics"}
_TRIAL_ATTACKS = ("homoglyph", "zero-width", "whitespace", "typo", "case", "leet", "spaced", "reorder", "cipher")
_MAX_TRIAL_BYTES = 64 << 10


def is_own(path: str) -> bool:
    return path.startswith(PREFIX) and path[len(PREFIX) : len(PREFIX) + 1] in ("", "/")


class Endpoints:
    def __init__(
        self,
        gateway: Gateway,
        counts: metrics.Metrics,
        ready: Callable[[], Awaitable[bool]],
        detector: "BuiltInDetector | None" = None,
    ) -> None:
        self._gateway = gateway
        self._counts = counts
        self._is_ready = ready
        self._detector = detector
        self._handlers: dict[str, tuple[str, Callable[[Request], Awaitable[Reply]]]] = {
            "": ("GET", self._to_page),
            "/health": ("GET", self._health),
            "/ready": ("GET", self._ready),
            "/metrics": ("GET", self._metrics),
            "/about": ("GET", self._about),
            "/clean": ("POST", self._clean),
            "/trial": ("POST", self._trial),
            **dict.fromkeys(_FILES, ("GET", self._file)),
        }

    async def answer(self, request: Request) -> Reply:
        name = request.path.removeprefix(PREFIX)
        if name not in self._handlers:
            raise Refusal("not-found", f"no such endpoint under {PREFIX}/")
        method, handler = self._handlers[name]
        if request.method.replace("HEAD", "GET") != method:
            raise Refusal("bad-method", f"this endpoint takes {method}", {"Allow": method})
        reply = await handler(request)
        reply.headers["Cache-Control"] = "no-store"
        return reply

    async def _to_page(self, request: Request) -> Reply:
        return Reply(308, CIMultiDict(Location="_untamper/"))

    async def _file(self, request: Request) -> Reply:
        name, media = _FILES[request.path.removeprefix(PREFIX)]
        headers = CIMultiDict({"Content-Type": f"{media}; charset=utf-8", **_PAGE_HEADERS})
        return Reply(200, headers, (_PAGE / name).read_bytes())

    async def _health(self, request: Request) -> Reply:
        return json_reply({"status": "ok"})

    async def _ready(self, request: Request) -> Reply:
        if self._gateway.cleaner.ready and await self._is_ready():
            return json_reply({"status": "ready"})
        return json_reply({"status": "not ready"}, 503)

    async def _metrics(self, request: Request) -> Reply:
        return Reply(200, CIMultiDict({"Content-Type": metrics.CONTENT_TYPE}), self._counts.render().encode())

    async def _about(self, request: Request) -> Reply:
        detector = self._detector and self._detector.name
        attacks = _TRIAL_ATTACKS if detector else ()
        return json_reply({"defenses": self._gateway.settings.defenses, "detector": detector, "attacks": attacks})

    async def _clean(self, request: Request) -> Reply:
        content = await self._gateway.content_of(request)
        task = Explain(content, self._gateway.settings.max_depth)
        body = await self._gateway.cleaner.run(task, content.size)
        return Reply(200, CIMultiDict({"Content-Type": "application/json"}), body)

    async def _trial(self, request: Request) -> Reply:
        """Attacks a text, restores it, and scores all three."""
        if self._detector is None:
            raise Refusal("not-found", "trials need the built-in detector: serve with no upstream")
        if len(request.body) > _MAX_TRIAL_BYTES:
            raise Refusal("too-large", f"a trial takes at most {_MAX_TRIAL_BYTES} bytes")
        original, attacked = await asyncio.to_thread(_attack, request.body)
        asked = json_reply({"text": attacked})
        cleaned = json.loads((await self._clean(Request("POST", "", "", asked.headers, asked.body))).body)
        scores = await self._detector.score([original, attacked, cleaned["text"]])
        named = dict(zip(("original", "attacked", "restored"), scores, strict=True))
        return json_reply({"attacked": attacked, "cleaned": cleaned, "scores": named})


def _attack(body: bytes) -> tuple[str, str]:
    from untamper.attacks import Sample, load_attack  # Only trials need the attacks' tables.

    try:
        asked = json.loads(body)
        text, attack, rate = asked["text"], asked.get("attack", "homoglyph"), float(asked.get("rate", 0.2))
        if not isinstance(text, str) or attack not in _TRIAL_ATTACKS:
            raise ValueError
        return text, load_attack(attack)(Sample(text), rate, random.Random(0)).text
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError, UntamperError):
        usage = f"send text, an attack ({', '.join(_TRIAL_ATTACKS)}) and a rate from 0 to 1, as JSON"
        raise Refusal("malformed", usage) from None
