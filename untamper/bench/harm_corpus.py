"""Honest text by language: a user's file, or the translations that Django ships."""

import gettext
import re
from collections import defaultdict
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from untamper.bench.corpus import human_news
from untamper.errors import UntamperError
from untamper.files.reading import read_jsonl

_PLACEHOLDER = re.compile(r"%(\(\w+\))?[a-z]|\{\w*\}")
_FILLER = "12"
_SHORTEST_MESSAGE = 30
_PARAGRAPH_LENGTH = 400
_FEWEST_PARAGRAPHS = 10


class HonestText(NamedTuple):
    """`mixed_script` marks a text whose writer's keyboard mixed scripts, so that repairing it is no harm."""

    text: str
    mixed_script: bool = False


def load_honest_texts(data: list[Path]) -> dict[str, list[HonestText]]:
    """Records with no `lang` are grouped under their file's name."""
    if not data:
        return {"en": list(map(HonestText, human_news()))} | _django_translations()
    texts = defaultdict(list)
    for path in data:
        for file in sorted(path.glob("*.jsonl")) if path.is_dir() else [path]:
            for line, record in read_jsonl(file):
                if not isinstance(record.get("text"), str):
                    raise UntamperError(f'{file}, line {line}: expected a string named "text"')
                language = str(record.get("lang") or path.stem)
                texts[language].append(HonestText(record["text"], bool(record.get("mixed_script_word"))))
    if not texts:
        raise UntamperError(f"no JSONL records in {', '.join(map(str, data))}")
    return dict(texts)


def _django_translations() -> dict[str, list[HonestText]]:
    package = find_spec("django")
    if package is None or package.origin is None:
        raise UntamperError("the default corpus needs the [bench] extra: in the checkout, run pip install '.[bench]'")
    messages = defaultdict(list)
    for path in sorted(Path(package.origin).parent.glob("**/LC_MESSAGES/*.mo")):
        with path.open("rb") as file:
            catalog = vars(gettext.GNUTranslations(file))["_catalog"]  # gettext has no public way to list messages.
        translated = [_PLACEHOLDER.sub(_FILLER, text) for key, text in catalog.items() if key]
        messages[path.parts[-3].replace("_", "-")] += [text for text in translated if len(text) >= _SHORTEST_MESSAGE]
    paragraphs = {name: _paragraphs(found) for name, found in sorted(messages.items()) if not name.startswith("en")}
    return {name: found for name, found in paragraphs.items() if len(found) >= _FEWEST_PARAGRAPHS}


def _paragraphs(messages: list[str]) -> list[HonestText]:
    paragraphs = [""]
    for message in dict.fromkeys(messages):
        if len(paragraphs[-1]) >= _PARAGRAPH_LENGTH:
            paragraphs.append("")
        paragraphs[-1] += message.strip() + " "
    return [HonestText(paragraph.strip()) for paragraph in paragraphs]
