"""Tells when a model in a local folder has changed under the same name."""

import os
import re
from hashlib import sha256
from pathlib import Path


def fingerprints(*names: str) -> tuple[str, ...]:
    """One for each folder that the names mention, from the names, sizes and times of its files."""
    parts = dict.fromkeys(
        part for name in names for part in (name, name.partition(":")[2], *re.split("[:+#,=@]", name))
    )
    # Unlike Path.is_dir, this passes over a name that is too long to be a path.
    return tuple(_fingerprint(Path(part)) for part in parts if os.path.isdir(part))  # noqa: PTH112


def _fingerprint(folder: Path) -> str:
    files = sorted((str(path), path.stat()) for path in folder.resolve().iterdir() if path.is_file())
    return sha256(repr([(name, found.st_size, found.st_mtime_ns) for name, found in files]).encode()).hexdigest()
