"""Cuts texts into passages, and searches those that hold a suspect word, several to a batch."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

from untamper.scoring.candidates.search import JOINED, Search, Slot
from untamper.scoring.candidates.tree import TreeModel
from untamper.scoring.candidates.words import Option, Word, suspicion
from untamper.scoring.loading import LOADING
from untamper.scoring.workers import side_by_side, worker_count

_PASSAGE_WORDS = 160
_CONTEXT_WORDS = (12, 4)  # Read before and after a passage.
_BATCH_WORDS = 350
_WORTH_A_MODEL = 0.05  # The suspicion that some word must be under.
_MAX_CHARACTERS = 60  # Of an endless word, which is only context.

_MODELS: dict[str, TreeModel] = {}


class _Passage(NamedTuple):
    slots: list[Slot]
    text: int
    first: int  # The word of the text that the first slot holds.


def choose(texts: Sequence[str], words: Sequence[Sequence[Word]], model: str) -> list[dict[int, Option]]:
    """For each text, the words that are better read otherwise, by their place and in order."""
    loaded = _load(model)  # Even if these texts are sound, so that a server is ready for the first that is not.
    workers = worker_count(loaded.device)
    batches = _batches([p for index, text in enumerate(texts) for p in _passages(text, words[index], index)], workers)
    changes: list[dict[int, Option]] = [{} for _ in texts]
    for start in range(0, len(batches), workers):
        wave = batches[start : start + workers]
        for passage, choices in zip(chain(*wave), chain(*side_by_side(partial(_search, loaded), wave)), strict=True):
            for place, (slot, choice) in enumerate(zip(passage.slots, choices, strict=True), passage.first):
                if choice not in (0, JOINED):
                    changes[passage.text][place] = slot.options[choice]
    return changes


def _load(name: str) -> TreeModel:
    with LOADING:
        if name not in _MODELS:
            _MODELS[name] = TreeModel(name)
        return _MODELS[name]


def _search(model: TreeModel, batch: list[_Passage]) -> list[list[int]]:
    searches = [Search(passage.slots, model) for passage in batch]
    running = [search.steps() for search in searches]
    while running := [steps for steps in running if next(steps, False)]:
        model.run([search.tree for search in searches])
    return [search.choices for search in searches]


def _passages(text: str, words: Sequence[Word], index: int) -> Iterator[_Passage]:
    count = -(-len(words) // _PASSAGE_WORDS)
    for number in range(count):
        start, stop = len(words) * number // count, len(words) * (number + 1) // count
        if max(map(suspicion, words[start:stop])) < _WORTH_A_MODEL:
            continue
        first, last = max(start - _CONTEXT_WORDS[0], 0), min(stop + _CONTEXT_WORDS[1], len(words))
        slots = []
        for place in range(first, last):
            written, *others = words[place].options
            options = [written._replace(text=written.text[:_MAX_CHARACTERS])]
            options += [option for option in others if start <= place < stop - 1 or not option.joins_next]
            if not start <= place < stop:
                options = [max(options, key=lambda option: option.score)]
            slots.append(Slot(_lead(text, words, place), options))
        yield _Passage(slots, index, first)


def _lead(text: str, words: Sequence[Word], place: int) -> str:
    """The space before a word. The model judges a first word better after a break than after nothing."""
    if not place:
        return "\n\n"
    gap = text[words[place - 1].span.end : words[place].span.start]
    return "\n" if "\n" in gap else " " if gap else ""


def _batches(passages: list[_Passage], workers: int) -> list[list[_Passage]]:
    """Batches of like size, and one for each worker if there are passages enough."""
    total = sum(len(passage.slots) for passage in passages)
    count = workers * -(-total // (workers * _BATCH_WORDS))
    batches: list[list[_Passage]] = [[] for _ in range(count)]
    done = 0
    for passage in passages:
        batches[(done + len(passage.slots) // 2) * count // total].append(passage)
        done += len(passage.slots)
    return [batch for batch in batches if batch]
