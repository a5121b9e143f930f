"""Times `clean` on distinct 3 KB texts, beside disarm and SilverSpeak where those are installed."""

import logging
import re
import time
from collections.abc import Callable
from importlib.util import find_spec
from random import Random

from untamper.attacks import Sample, load_attack
from untamper.bench.harm_corpus import load_honest_texts
from untamper.bench.speed import SpeedRow, SpeedSettings
from untamper.defenses import clean

_TEXT_BYTES = 3000
_TEXTS = 300
_ROUNDS = 7
_BASELINE = "disarm"
# Each case's language, attack, and share of the characters that can be attacked.
_CASES: dict[str, tuple[str, str | None, float]] = {
    "English, curly quotes": ("en", None, 0),
    "Russian": ("ru", None, 0),
    "French": ("fr", None, 0),
    "English, 5% twins": ("en", "homoglyph:twins", 0.05),
    "English, 5% accents": ("en", "homoglyph:any-accent", 0.05),
    "English, 5% invisible": ("en", "zero-width:any", 0.05),
}


def measure(settings: SpeedSettings) -> list[SpeedRow]:
    corpus = load_honest_texts([settings.data] if settings.data else [])
    contenders = _contenders()
    random = Random(settings.seed)
    rows = []
    for case, (language, attack, rate) in _CASES.items():
        if language not in corpus:
            continue
        paragraphs = [_curl_quotes(item.text) if language == "en" else item.text for item in corpus[language]]
        # Every round has texts of its own, and the first only warms up.
        rounds = [[_draw_text(paragraphs, random) for _ in range(settings.limit or _TEXTS)] for _ in range(_ROUNDS + 1)]
        if attack:
            rounds = [
                [load_attack(attack, "characters")(Sample(t), rate, random).text for t in texts] for texts in rounds
            ]
        timed = [{name: _megabytes_a_second(run, texts) for name, run in contenders.items()} for texts in rounds][1:]
        speeds = {name: sorted(speeds[name] for speeds in timed)[_ROUNDS // 2] for name in contenders}
        for name, speed in speeds.items():
            ratio = speed / speeds[_BASELINE] if _BASELINE in speeds else None
            rows.append(SpeedRow("cleaning", case, name, speed, "MB/s", _BASELINE, ratio))
    return rows


def _contenders() -> dict[str, Callable[[str], object]]:
    contenders: dict[str, Callable[[str], object]] = {"untamper": clean}
    if find_spec("disarm"):
        from disarm import strip_obfuscation

        contenders[_BASELINE] = strip_obfuscation
    if find_spec("silverspeak"):
        from silverspeak.homoglyphs.fast_normalize import fast_normalize
        from silverspeak.homoglyphs.hkb.kb import DEFAULT_HKB_PATH, HomoglyphKB

        logging.disable(logging.WARNING)  # It warns of every text that mixes scripts.
        table = HomoglyphKB(graph_path=DEFAULT_HKB_PATH)  # Loaded once, as a server would.
        contenders["SilverSpeak"] = lambda text: fast_normalize(text=text, kb=table, min_score=0.0, score_margin=0.0)
    return contenders


def _curl_quotes(text: str) -> str:
    return re.sub(r'"([^"]*)"', r"“\1”", text).replace("'", "’")


def _draw_text(paragraphs: list[str], random: Random) -> str:
    drawn = b""
    while len(drawn) <= _TEXT_BYTES:
        drawn += random.choice(paragraphs).encode() + b" "
    return drawn[:_TEXT_BYTES].decode(errors="ignore").rpartition(" ")[0]


def _megabytes_a_second(run: Callable[[str], object], texts: list[str]) -> float:
    start = time.thread_time()
    for text in texts:
        run(text)
    return len(texts) * _TEXT_BYTES / (time.thread_time() - start) / 1e6
