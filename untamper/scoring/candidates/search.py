"""Chooses a reading for each word of a passage, in context.

The passage starts as the lexicon's best guess and is run once. That gives the chance of every option's first token at
no further cost, so only the promising options are run with the words that follow them. A change reopens its
neighbours, whose new context branches off the same first run.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from math import log
from typing import NamedTuple

from untamper.scoring.candidates.tree import ROOT, Path, Tree, TreeModel
from untamper.scoring.candidates.words import Option

JOINED = -1  # The choice for a word that the one before has taken in.

_ROUNDS = 4
_REACH = 2  # Words on each side that a change reopens.
# How many of the following words are read, and how far behind the best an option may then be and still go on.
_STAGES = ((2, 2.5), (5, 0.0))
_SHORTLIST = 4
_HOPE = 0.7  # The share of the next tokens' surprise that a better word might remove.
_MAX_SURPRISE = 12.0
_FIRST_TOKEN = log(3e-5)  # The usual chance of a token that begins a longer word.
_REST = 0.7  # Context makes the rest of a word likelier than the lexicon says.
_MAX_FIXED_TOKENS = 12


class Slot(NamedTuple):
    lead: str  # The white space before the word.
    options: Sequence[Option]


class _Move(NamedTuple):
    place: int
    choice: int


class Search:
    def __init__(self, slots: Sequence[Slot], model: TreeModel) -> None:
        self.tree = Tree(model)
        self._options = [slot.options for slot in slots]
        encoded = iter(model.encode([lead + option.text for lead, options in slots for option in options]))
        longest = [None if options[1:] else _MAX_FIXED_TOKENS for options in self._options]
        self._tokens = [[next(encoded)[:n] for _ in options] for options, n in zip(self._options, longest, strict=True)]
        self.choices = [0] * len(slots)
        for place, options in enumerate(self._options):
            if self.choices[place] != JOINED:
                self._make(_Move(place, max(range(len(options)), key=lambda i: options[i].score)))
        self._first_guess = list(self.choices)
        self._nodes = [ROOT]  # Before each word of the first guess.
        for place, choice in enumerate(self.choices[:-1]):
            self._nodes.append(self.tree.grow(self._nodes[-1], self._piece(place, choice)))

    def steps(self) -> Iterator[bool]:
        """Yields whenever the tree has grown and needs its new nodes run. After the last, `choices` is final."""
        unsettled: Iterable[int] = range(len(self.choices))
        for _ in range(_ROUNDS):
            places = [place for place in unsettled if self._options[place][1:] and self.choices[place] != JOINED]
            self._grow([_Move(place, self.choices[place]) for place in places], _STAGES[0][0])
            yield True
            contests = self._shortlists(places)
            gains: dict[_Move, float] = {}
            for ahead, margin in _STAGES:
                self._grow(chain.from_iterable(contests), ahead)
                yield True
                contests = self._narrow(contests, ahead, margin, gains)
            unsettled = self._apply(gains)
            if not unsettled:
                return

    def _shortlists(self, places: list[int]) -> list[list[_Move]]:
        """For each word that has a promising rival, its present reading and then the rivals."""
        contests = []
        for place in places:
            present = _Move(place, self.choices[place])
            start, before = self._context(place)
            node = self.tree.grow(start, before)
            rivals = [_Move(place, choice) for choice in range(len(self._options[place])) if choice != present.choice]
            rivals = [move for move in rivals if self._is_possible(move)]
            paths = [(node, self._continuation(present, _STAGES[0][0])[0]), *((node, self._piece(*m)) for m in rivals)]
            whole, *beginnings = self.tree.read(paths)
            length = len(self._piece(*present))
            surprise = sum(min(-value, _MAX_SURPRISE) * w for value, w in zip(whole[length:], (1, 0.5), strict=False))
            bar = self._option(present).weight + sum(whole[:length]) - _HOPE * surprise
            hopes = {move: self._estimate(move, known) for move, known in zip(rivals, beginnings, strict=True)}
            best = [move for move in sorted(hopes, key=hopes.__getitem__, reverse=True) if hopes[move] > bar]
            if best:
                contests.append([present, *best[:_SHORTLIST]])
        return contests

    def _estimate(self, move: _Move, known: list[float]) -> float:
        """An option's score from its first tokens, with the lexicon standing in for the rest."""
        option = self._option(move)
        if option.joins_next:  # Its prior is net of the next word's, whose surprise it would remove altogether.
            return option.weight + max(option.prior, sum(known))
        rest = _REST * min(option.prior - _FIRST_TOKEN, 0) if len(known) < len(self._piece(*move)) else 0.0
        return option.weight + sum(known) + rest

    def _narrow(
        self, contests: list[list[_Move]], ahead: int, margin: float, gains: dict[_Move, float]
    ) -> list[list[_Move]]:
        """Record each clear winner's gain over the present reading, and return the contests that are still close."""
        close = []
        for moves in contests:
            paths, weights = zip(*(self._path(move, ahead) for move in moves), strict=True)
            totals = [weight + sum(values) for weight, values in zip(weights, self.tree.read(paths), strict=True)]
            scores = dict(zip(moves, totals, strict=True))
            winner = max(moves, key=scores.__getitem__)
            contenders = [move for move in moves if scores[move] > scores[winner] - margin]
            if len(contenders) > 1:
                close.append(contenders)
            elif winner.choice != self.choices[winner.place]:
                gains[winner] = scores[winner] - scores[moves[0]]
        return close

    def _apply(self, gains: dict[_Move, float]) -> list[int]:
        """Make the best moves, except side by side, where one may explain the other away. Returns what to reopen."""
        changed: set[int] = set()
        reopened: set[int] = set()
        for move in sorted(gains, key=gains.__getitem__, reverse=True):
            place = move.place
            if not changed & {place - 1, place, place + 1} and self._is_possible(move):
                self._make(move)
                changed.add(place)
                reopened.update(other for other in range(place - _REACH, place + _REACH + 1) if other != place)
        return sorted(place for place in reopened if 0 <= place < len(self.choices))

    def _is_possible(self, move: _Move) -> bool:
        if self.choices[move.place] == JOINED:
            return False
        return not self._option(move).joins_next or self.choices[move.place + 2 : move.place + 3] != [JOINED]

    def _make(self, move: _Move) -> None:
        self.choices[move.place : move.place + 2] = self._after(move, 1)

    def _after(self, move: _Move, ahead: int) -> list[int]:
        """The choices for the word and those that follow it, once the move is made."""
        choices = [move.choice, *self.choices[move.place + 1 : move.place + 1 + ahead]]
        if self._option(move).joins_next:
            choices[1] = JOINED
        elif choices[1:2] == [JOINED]:
            choices[1] = 0
        return choices

    def _grow(self, moves: Iterable[_Move], ahead: int) -> None:
        for move in moves:
            (node, tokens), _ = self._path(move, ahead)
            self.tree.grow(node, tokens[:-1])

    def _path(self, move: _Move, ahead: int) -> tuple[Path, float]:
        tokens, weight = self._continuation(move, ahead)
        return (self.tree.grow(*self._context(move.place)), tokens), weight

    def _continuation(self, move: _Move, ahead: int) -> tuple[list[int], float]:
        """The tokens from this word on, and the total weight of their readings."""
        moves = [_Move(*pair) for pair in enumerate(self._after(move, ahead), move.place) if pair[1] != JOINED]
        return [token for m in moves for token in self._piece(*m)], sum(self._option(m).weight for m in moves)

    def _context(self, place: int) -> Path:
        """The words just before as they now stand, after the first guess at those further back."""
        start = max(place - _REACH, 0)
        while JOINED in (self.choices[start], self._first_guess[start]):
            start -= 1
        return self._nodes[start], [token for at in range(start, place) for token in self._piece(at, self.choices[at])]

    def _option(self, move: _Move) -> Option:
        return self._options[move.place][move.choice]

    def _piece(self, place: int, choice: int) -> list[int]:
        return [] if choice == JOINED else self._tokens[place][choice]
