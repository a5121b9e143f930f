"""Lets a text's other mentions of a name speak for it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from re import finditer

from untamper.scoring.candidates.slips import Source, one_slip, slip_chance, sources
from untamper.scoring.candidates.spelling import listed, word_chance

_NAME = r"[A-Za-z]{4,}"
_RARE = 1e-5
_SECOND_MENTION = 3e-4  # The chance of a word that the text has used already, however rare it is elsewhere.
# Writers and attackers repeat their typos, so next to a common word, recurring is worth no more than this.
_REPEATED_WORD, _REPEATED_NAME = 2, 20
_MAX_NEIGHBOURS = 16


class Mentions:
    def __init__(self, words: Iterable[str]) -> None:
        self._counts = Counter(run[0] for word in words for run in finditer(_NAME, word))
        # Words one slip apart are the same once each has lost a letter, or none.
        self._by_remainder: dict[str, list[str]] = defaultdict(list)
        for name in self._counts:
            for remainder in _remainders(name):
                if len(self._by_remainder[remainder]) < _MAX_NEIGHBOURS:
                    self._by_remainder[remainder].append(name)

    def sources(self, word: str) -> Iterator[tuple[Source, float]]:
        """The word with a rare part respelled as the text has it elsewhere, and how much likelier that makes it."""
        for run in finditer(_NAME, word):
            for name, slip in self._better_spellings(run[0]):
                text = word[: run.start()] + name + word[run.end() :]
                yield Source(text, slip, slip_chance(name, slip)), _boost(name, self._counts[name])

    def boost(self, word: str) -> float:
        """How much likelier the word is as written, for being written so elsewhere."""
        names = [run[0] for run in finditer(_NAME, word) if self._counts[run[0]] > 1]
        return max((self._own_boost(name) for name in names if not any(self._better_spellings(name))), default=1.0)

    def _own_boost(self, name: str) -> float:
        boost = _boost(name, self._counts[name] - 1)
        is_near_a_common_word = any(listed(source.text) >= _RARE for source in sources(name))
        return min(boost, _REPEATED_WORD if name.islower() else _REPEATED_NAME) if is_near_a_common_word else boost

    def _better_spellings(self, written: str) -> Iterator[tuple[str, str]]:
        if listed(written) >= _RARE:
            return
        standing = self._counts[written], word_chance(written)
        for name in dict.fromkeys(name for part in _remainders(written) for name in self._by_remainder.get(part, ())):
            is_inflection = written.removesuffix("s") == name.removesuffix("s") or name.lower() == written.lower()
            slip = one_slip(name, written)
            if slip and not is_inflection and (self._counts[name], word_chance(name)) > standing:
                yield name, slip


def _remainders(name: str) -> list[str]:
    return [name, *(name[:place] + name[place + 1 :] for place in range(len(name)))]


def _boost(name: str, mentions: int) -> float:
    return 1 + min(mentions, 5) * _SECOND_MENTION / word_chance(name)
