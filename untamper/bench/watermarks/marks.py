"""A run's schemes, in a form that can be sent to workers."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from hashlib import sha256

from untamper.bench.fingerprints import fingerprints
from untamper.bench.progress import Progress, in_batches
from untamper.bench.watermarks.human import training_texts
from untamper.watermarks import Key, Watermark, load_watermark
from untamper.watermarks.options import Options
from untamper.watermarks.sir import Sir


def train_if_needed(watermark: Watermark, progress: Progress) -> None:
    if isinstance(watermark, Sir) and not watermark.path.exists() and not watermark.options.trained:
        for _ in in_batches([watermark], 1, f"Training {watermark.name}", progress):
            watermark.train(training_texts())


@dataclass(frozen=True)
class Mark:
    """A worker on another machine has neither the key file nor the trained network. `Work` keeps only a hash of it."""

    scheme: str
    options: Options
    secret: str = field(repr=False)
    digests: tuple[str, ...]
    _weights: bytes = field(repr=False, compare=False)  # orjson passes over a private field, so a digest stands for it.

    @classmethod
    def of(cls, name: str, watermark: Watermark) -> "Mark":
        weights = watermark.weights if isinstance(watermark, Sir) else b""
        options = replace(watermark.options, key_file=None)
        digests = sha256(weights).hexdigest(), *fingerprints(options.model, options.embedder or options.model)
        return cls(name.partition(":")[0], options, watermark.key.secret, digests, weights)


@lru_cache(maxsize=8)
def load_mark(mark: Mark) -> Watermark:
    watermark = load_watermark(mark.scheme, Key(mark.secret), **vars(mark.options))
    if isinstance(watermark, Sir):
        watermark.weights = mark._weights
    return watermark
