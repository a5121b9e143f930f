"""The noisy-channel decoder behind `skeleton`, `spelling` and `grammar`.

It asks of each passage which is likelier: that it is honest as written, or that it is ordinary prose which went through
some damage. Every step works on arrays, for all of a passage's words at once.

    passages, tokens   cut the text up, and sort its tokens by language
    symbols, damage    what each character may stand for, before the text has shown it
    spans, candidates  which stretches may have been one word, and which words (`search` finds them)
    changes, channel   how each candidate became what was written, and how often this text shows such changes
    honest, notations, misspelling   the explanations that compete with an attack
    lattice, inference how likely each reading is as language, alone and beside its neighbours
    decoder            alternates between reading the text and learning the channel, and sums up the evidence
    writing            turns the chosen readings into edits
"""

from collections.abc import Callable, Iterator

from untamper.defenses.restorer.decoder import Decoder
from untamper.defenses.restorer.passages import by_language, passages
from untamper.defenses.restorer.proposals import Scope
from untamper.defenses.restorer.tokens import tokenize
from untamper.text.languages import lexicon_language
from untamper.text.scan import Text
from untamper.text.vocabulary import vocabulary

__all__ = ["Decoder", "Scope", "decode"]


def decode(
    text: Text, tag: str | None, scope: Scope, is_worth_it: Callable[[Text, str | None], bool]
) -> Iterator[Decoder]:
    stated = lexicon_language(tag) if tag else None
    for offset, passage in passages(text):
        if is_worth_it(passage, tag) and len(tokens := tokenize(passage)):
            for language, own in by_language(tokens, stated):
                yield Decoder(own, vocabulary(language), scope, offset)
