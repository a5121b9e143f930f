"""The secret behind a watermark: where it comes from, and the random numbers that it stands for."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import shake_256
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from untamper.errors import UntamperError
from untamper.files.reading import read_text

KEY_VARIABLE = "UNTAMPER_WATERMARK_KEY"
FILE_VARIABLE = "UNTAMPER_WATERMARK_KEY_FILE"


class Key:
    """Any text. It prints as `Key(hidden)`, and JSON encoders refuse it."""

    def __init__(self, secret: str) -> None:
        self.secret = secret.strip()
        if not self.secret:
            raise UntamperError("the watermark's key is empty")

    def __repr__(self) -> str:
        return "Key(hidden)"

    @classmethod
    def throwaway(cls) -> "Key":
        """A whole number, so that it also serves where transformers' scheme is wanted."""
        return cls(str(secrets.randbits(63)))

    @classmethod
    def strong(cls) -> "Key":
        return cls(secrets.token_hex(32))

    def numbers(self, purpose: str, count: int) -> NDArray[np.uint32]:
        """Uniform, the same on every machine, and with a start that does not depend on `count`."""
        stream = shake_256(f"{purpose}\0{self.secret}".encode(errors="surrogateescape"))
        return np.frombuffer(stream.digest(4 * count), "<u4")

    def save(self, path: Path) -> None:
        """To a new file that only its owner can read. An existing key is never replaced."""
        with open(path, "x", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(f"{self.secret}\n")


def find_key(file: Path | None = None) -> Key | None:
    """The key in this file, or else the one that the environment holds or names."""
    if file is None and os.environ.get(KEY_VARIABLE):
        return Key(os.environ[KEY_VARIABLE])
    name = file or os.environ.get(FILE_VARIABLE)
    try:
        return Key(read_text(Path(name))) if name else None
    except OSError as error:  # The name is left out, since it may be the key itself, given by mistake.
        raise UntamperError(f"cannot read the watermark's key file: {error.strerror}") from None


@contextmanager
def key_in_environment(key: Key) -> Iterator[None]:
    """Lets detectors that are made by name find this key."""
    before = os.environ.get(KEY_VARIABLE)
    os.environ[KEY_VARIABLE] = key.secret
    try:
        yield
    finally:
        if before is None:
            del os.environ[KEY_VARIABLE]
        else:
            os.environ[KEY_VARIABLE] = before
