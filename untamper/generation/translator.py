"""Translates texts a sentence at a time, with M2M100 or with a model that follows instructions."""

from collections.abc import Sequence
from functools import partial

from untamper.generation.languages import ENGLISH, FLAN_T5, language_name
from untamper.generation.rewriter import Rewriter
from untamper.generation.sentences import by_sentence

# How many tokens a translation may have for each of its source's. A model that loops is stopped there.
_GROWTH = 2.2
_GROWTH_INTO_ENGLISH = 1.3
_SPARE_TOKENS = 8


class Translator:
    def __init__(self, model: str = FLAN_T5, *, precision: str = "fp32", device: str = "auto") -> None:
        self._rewriter = Rewriter(model, precision=precision, device=device)

    def translate(self, texts: Sequence[str], source: str, target: str) -> list[str]:
        if source == target:
            return list(texts)
        return by_sentence(texts, partial(self._sentences, source, target), "" if target == "zh" else " ")

    def _sentences(self, source: str, target: str, sentences: list[str]) -> list[str]:
        rewriter = self._rewriter
        growth = _GROWTH_INTO_ENGLISH if target == ENGLISH else _GROWTH
        lengths = [(0, int(growth * count) + _SPARE_TOKENS) for count in rewriter.count_tokens(sentences)]
        if hasattr(rewriter.tokenizer, "get_lang_id"):
            rewriter.tokenizer.src_lang = source
            first = rewriter.tokenizer.get_lang_id(target)
            written = rewriter.rewrite(sentences, lengths=lengths, forced_bos_token_id=first)
            return [text.removeprefix(rewriter.tokenizer.get_lang_token(target)).strip() for text in written]
        order = f"translate {language_name(source)} to {language_name(target)}: "
        return rewriter.rewrite([order + sentence for sentence in sentences], lengths=lengths)
