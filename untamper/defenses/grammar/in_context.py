"""A defense that lets a language model choose among the readings of suspect English words."""

from collections.abc import Callable, Sequence

from untamper.defenses.base import NO_REPAIR, Defense, Repair
from untamper.errors import require_extra
from untamper.scoring.candidates.slips import shared_start
from untamper.scoring.candidates.words import Option, Word
from untamper.text.edits import Edit
from untamper.text.languages import lexicon_language
from untamper.text.scan import Text

# Not GPT-2 or RoBERTa: words chosen by a detector's own model would look machine-written to it.
DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M"


class InContext(Defense):
    """Leaves a text alone if under `least_share` of its words would change.

    It gives no evidence of tampering, since honest writers and scanners make the same mistakes.
    """

    uses_model = True

    def __init__(
        self, name: str, find_words: Callable[[str], list[Word]], model: str, least_share: float = 0.0
    ) -> None:
        require_extra("models", f"the defense {name!r}")
        self._name, self._find_words, self._model, self._least_share = name, find_words, model, least_share

    def repair_many(self, texts: Sequence[Text], language: str | None) -> list[Repair]:
        from untamper.scoring.candidates.passages import choose  # Loads torch.

        if not may_be_english(language):
            return [NO_REPAIR] * len(texts)
        strings = [text.string for text in texts]
        words = [self._find_words(string) for string in strings]
        return list(map(self._repair, strings, words, choose(strings, words, self._model)))

    def _repair(self, text: str, words: list[Word], changes: dict[int, Option]) -> Repair:
        if len(changes) < self._least_share * len(words):
            return NO_REPAIR
        return Repair(
            [
                smallest_edit(
                    text, words[place].span.start, words[place + new.joins_next].span.end, new.text, self._name
                )
                for place, new in changes.items()
            ]
        )


def may_be_english(language: str | None) -> bool:
    return language is None or lexicon_language(language) == "en"


def smallest_edit(text: str, start: int, end: int, replacement: str, defense: str) -> Edit:
    """Leaves out the characters that stay, so that positions inside the word still map back."""
    old = text[start:end]
    head = shared_start(old, replacement)
    tail = shared_start(old[head:][::-1], replacement[head:][::-1])
    return Edit(start + head, end - tail, replacement[head : len(replacement) - tail], defense)
