"""`untamper train`: an in-domain classifier, which is then the detector `hf:FOLDER`."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import NamedTuple

import orjson

from untamper.attacks import load_attack
from untamper.bench.data import load_corpus
from untamper.bench.documents import Corpus, Document
from untamper.bench.grid import Grid, Settings
from untamper.bench.metrics import Bootstrap, auroc, interval, value
from untamper.bench.news_pairs import spare_pairs
from untamper.bench.progress import Progress
from untamper.bench.trials import Trials, check_grids
from untamper.bench.work import open_work
from untamper.detectors import load_detector
from untamper.errors import UntamperError
from untamper.files.writing import write_whole

RECORD = "training.json"

_TESTED_SHARE = 0.15
_LEAST_PAIRS = 4
_RATE = 0.1


@dataclass(frozen=True)
class Course:
    model: str
    epochs: int
    learning_rate: float


class Trained(NamedTuple):
    texts: int
    tested: int
    auroc: float | None
    interval: tuple[float, float] | None


def train(course: Course, settings: Settings, out: Path, progress: Progress) -> Trained:
    """With attacks in the settings, each epoch sees each text once as it is and once under one of them."""
    if out.exists() and any(out.iterdir()) and not (out / RECORD).exists():
        raise UntamperError(f"{out} holds other files: give --out a new folder")
    check_grids([Grid(name, settings.rates or (_RATE,), (), ()) for name in settings.attacks], settings)
    data = load_corpus(settings.data, settings.limit, settings.seed, settings.columns) if settings.data else None
    from untamper.scoring.finetuning import Example, FineTuner  # Loads torch.

    settings = settings.with_precision()
    arithmetic = settings.detector_settings
    tuner = FineTuner(course.model, settings.seed, precision=arithmetic.precision, device=arithmetic.device)
    out.mkdir(parents=True, exist_ok=True)
    corpus = data or spare_pairs(settings.recipe, settings.limit, settings.seed, progress)
    taught, tested = _split(corpus, settings.seed)
    plain = [Example(d.text, bool(label)) for label, side in enumerate((taught.human, taught.machine)) for d in side]
    copies, rng = _attacked_copies(taught, settings, progress), Random(settings.seed)
    epochs = [
        plain + [Example(rng.choice(copies[e.text]), e.is_machine) for e in plain if copies.get(e.text)]
        for _ in range(course.epochs)
    ]
    tuner.train(epochs, course.learning_rate, lambda done, total: progress("Training", done, total))
    record = {**vars(course), "attacks": settings.attacks, "seen": sorted(_digest(e.text) for e in plain)}
    write_whole(out / RECORD, orjson.dumps(record))
    tuner.save(out.resolve())
    detector = load_detector(f"hf:{out.resolve()}", arithmetic)
    bootstrap = Bootstrap((d.source for d in (*tested.human, *tested.machine)), settings.seed)
    sides = (tested.human, tested.machine)
    figure = auroc(*(bootstrap.weigh([d.source for d in s], detector.score([d.text for d in s])) for s in sides))
    return Trained(len(plain), sum(map(len, sides)), value(figure), interval(figure))


def read_record(folder: str) -> dict[str, object]:
    """What `train` noted in this folder, or nothing if it is not one of its own."""
    path = Path(folder, RECORD)
    return orjson.loads(path.read_bytes()) if path.is_file() else {}


def seen_in_training(folder: str, documents: Sequence[Document]) -> int:
    seen = read_record(folder).get("seen")
    return len({_digest(document.text) for document in documents}.intersection(seen)) if isinstance(seen, list) else 0


def _split(corpus: Corpus, seed: int) -> tuple[Corpus, Corpus]:
    """The texts of one source stay on one side."""
    if min(len(corpus.human), len(corpus.machine)) < _LEAST_PAIRS:
        raise UntamperError(f"training needs at least {_LEAST_PAIRS} human and {_LEAST_PAIRS} unattacked machine texts")
    sources = sorted({document.source for document in (*corpus.human, *corpus.machine)})
    apart = set(Random(seed).sample(sources, max(round(_TESTED_SHARE * len(sources)), 1)))

    def part(is_apart: bool) -> Corpus:
        human, machine = (
            [d for d in side if (d.source in apart) == is_apart] for side in (corpus.human, corpus.machine)
        )
        return Corpus(human, machine, [])

    return part(False), part(True)


def _attacked_copies(corpus: Corpus, settings: Settings, progress: Progress) -> dict[str, list[str]]:
    """Human text is attacked too, or the classifier would learn that a typo means machine."""
    copies: dict[str, list[str]] = {}
    with TemporaryDirectory() as scratch, open_work(Path(scratch), progress) as work:
        for name in settings.attacks:
            documents = corpus.machine + ([] if load_attack(name).baseline else corpus.human)
            for rate in settings.rates or (_RATE,):
                for attacked in Trials(corpus, settings, work).apply(name, rate, documents)[0]:
                    copies.setdefault(attacked.original or "", []).append(attacked.text)
    return copies


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:16]
