"""Reads users' labelled texts from JSON Lines."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import Any

from untamper.bench.documents import Corpus, Document, equalize_whitespace, from_sources, split_sources
from untamper.errors import UntamperError
from untamper.files.reading import read_jsonl

_LABELS = ("human", "machine")


def load_corpus(paths: Sequence[Path], limit: int | None, seed: int) -> Corpus:
    """The texts in these files, or in the `.jsonl` files of these folders. `limit` counts pairs."""
    labelled: dict[str, dict[str, Document]] = {label: {} for label in _LABELS}
    attacked: dict[str, list[Document]] = defaultdict(list)
    for path in _files(paths):
        for number, record in read_jsonl(path):
            for label, attack, document in _documents(record, path, number):
                if attack:
                    attacked[attack].append(document)
                else:
                    labelled[label].setdefault(document.text, document)
    human, machine = (list(labelled[label].values()) for label in _LABELS)
    if not human or not (machine or attacked):
        missing = "machine" if human else "human" if machine or attacked else "human or machine"
        raise UntamperError(f"the data has no {missing} text, and AUROC needs both classes: add a --data file with it")
    measured, held_out = split_sources((document.source for document in human), limit, seed)

    places = {source: place for place, source in enumerate(measured)}
    apart = set(held_out)

    def choose(documents: list[Document]) -> list[Document]:
        """Those of the measured sources first, then any others that share no source with a held-out text."""
        usable = [document for document in documents if document.source not in apart] or documents
        shuffled = Random(seed).sample(usable, len(usable))
        return sorted(shuffled, key=lambda document: places.get(document.source, len(places)))[:limit]

    arrived = {attack: choose(documents) for attack, documents in attacked.items()}
    return Corpus(choose(human), choose(machine), from_sources(human, held_out), arrived)


def _files(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        found = sorted(path.glob("*.jsonl")) if path.is_dir() else [path]
        if not found:
            raise UntamperError(f"{path} holds no .jsonl file")
        yield from found


def _documents(record: dict[str, Any], path: Path, number: int) -> Iterator[tuple[str, str | None, Document]]:
    """The label, the attack if any, and the document, for the one or two texts on a line."""
    place = f"{path}, line {number}"

    def string(name: str) -> str | None:
        if not isinstance(value := record.get(name), str | None):
            raise UntamperError(f'{place}: "{name}" is not a string')
        return value

    identifier = f"{path.name}:{number}" if record.get("id") is None else str(record["id"])
    source = f"{path}:{number}" if record.get("pair") is None else str(record["pair"])
    text, prompt, attack = string("text"), string("prompt"), string("attack")
    if text is None:
        for side in _LABELS:
            if (text := string(side)) is None:
                raise UntamperError(f'{place}: expected "text" and "label", or "human" and "machine"')
            yield side, None, Document(f"{identifier}-{side}", source, equalize_whitespace(text), prompt)
        return
    is_attacked = attack not in (None, "", "none")
    label = str(record.get("label", "machine" if is_attacked else "")).strip().lower()
    if label not in _LABELS:
        raise UntamperError(f'{place}: "label" must be "human" or "machine"')
    if not is_attacked:
        yield label, None, Document(identifier, source, equalize_whitespace(text), prompt)
    elif label == "human":
        raise UntamperError(f"{place}: only machine text can arrive attacked; the bench attacks the human text itself")
    else:
        original = string("original")
        yield label, attack, Document(identifier, source, text, prompt, original and equalize_whitespace(original))
