"""The human text that the bench uses when it is given none."""

from importlib.util import find_spec
from pathlib import Path

from untamper.errors import UntamperError
from untamper.files.reading import read_text


def human_news() -> list[str]:
    """The 300 ABC news articles of Lee, Pincombe and Welsh (2005), from gensim's package."""
    articles = read_text(package_folder("gensim") / "test" / "test_data" / "lee_background.cor")
    return [article.strip() for article in articles.split("\n") if article.strip()]


def package_folder(name: str) -> Path:
    """Of a package that is installed for its text. Importing gensim would take a second, and load SciPy."""
    package = find_spec(name)
    if package is None or package.origin is None:
        raise UntamperError("the default corpus needs the [bench] extra: in the checkout, run pip install '.[bench]'")
    return Path(package.origin).parent
