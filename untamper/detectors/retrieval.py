"""`retrieval:FILE` scores a text by its likeness in meaning to the nearest of a provider's own generations.

It follows Krishna et al. (2023), with multilingual embeddings, and compares sentences, since a summary resembles only
a part of its source. It needs no watermark, but it does need the provider's records.
"""

import os
from collections.abc import Sequence
from functools import cached_property
from hashlib import sha256
from io import BytesIO
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from untamper import scoring
from untamper.detectors.base import Detector, DetectorSettings
from untamper.errors import UntamperError
from untamper.files.cache import cache_folder
from untamper.files.writing import write_whole
from untamper.generation.sentences import split_sentences
from untamper.watermarks.sir import MULTILINGUAL_MINILM
from untamper.watermarks.texts import read_texts

RECORDS_VARIABLE = "UNTAMPER_RECORDS"
_SENTENCES_AT_ONCE = 256

Vectors = NDArray[np.float32]


def embed_sentences(embedder: "scoring.Embedder", texts: Sequence[str]) -> list[Vectors]:
    """For each text, a vector for each sentence, as long as that sentence's share of the text."""
    split = [split_sentences(text) or [""] for text in texts]
    vectors = embedder.embed([sentence for sentences in split for sentence in sentences])
    parts = np.split(vectors, np.cumsum(list(map(len, split))))
    lengths = [np.array([len(sentence) + 1 for sentence in sentences], np.float32) for sentences in split]
    return [part * (of_text / of_text.sum())[:, None] for part, of_text in zip(parts, lengths, strict=False)]


def gist(sentences: Vectors) -> Vectors:
    """A whole text's meaning, as a vector of length 1."""
    return _units(sentences.sum(0))


class Records:
    """Texts as `embed_sentences` gives them. Each can be matched by a sentence, or as a whole."""

    def __init__(self, texts: Sequence[Vectors]) -> None:
        passages = [np.vstack([_units(sentences), gist(sentences)]) for sentences in texts]
        self._passages = np.concatenate(passages)
        self._starts = np.cumsum([0, *map(len, passages[:-1])])

    def likeness(self, sentences: Vectors) -> float:
        """To the nearest record: the mean cosine, weighted by length, of each sentence with its best match there."""
        parts = np.split(sentences, range(_SENTENCES_AT_ONCE, len(sentences), _SENTENCES_AT_ONCE))
        return float(
            np.max(sum(np.maximum.reduceat(part @ self._passages.T, self._starts, 1).sum(0) for part in parts))
        )


class Retrieval(Detector):
    def __init__(self, kind: str, settings: DetectorSettings) -> None:
        super().__init__(kind, settings)
        name = kind or os.environ.get(RECORDS_VARIABLE)
        if not name:
            raise UntamperError(
                f"retrieval needs the provider's records: write retrieval:FILE, or set {RECORDS_VARIABLE}"
            )
        self._path = Path(name)
        if not self._path.is_file():
            raise UntamperError(f"retrieval's records are not a file: {name}")

    @cached_property
    def _embedder(self) -> "scoring.Embedder":
        return scoring.Embedder(MULTILINGUAL_MINILM, precision=self.settings.precision, device=self.settings.device)

    @cached_property
    def _records(self) -> Records:
        """Embedded once for each content of the file."""
        digest = sha256(MULTILINGUAL_MINILM.encode() + self._path.read_bytes()).hexdigest()
        index = cache_folder() / "records" / f"{digest}.npz"
        if not index.exists():
            texts = read_texts(self._path, "machine")
            embedded, packed = embed_sentences(self._embedder, texts), BytesIO()
            np.savez(packed, vectors=np.concatenate(embedded), ends=np.cumsum(list(map(len, embedded))))
            write_whole(index, packed.getvalue())
        with np.load(index) as saved:
            return Records(np.split(saved["vectors"], saved["ends"][:-1]))

    def score(self, texts: Sequence[str]) -> list[float | None]:
        records, counts = self._records, self._embedder.count_tokens(texts)
        return [
            records.likeness(sentences) if self.settings.can_judge(count) else None
            for sentences, count in zip(embed_sentences(self._embedder, texts), counts, strict=True)
        ]


def _units(vectors: Vectors) -> Vectors:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
