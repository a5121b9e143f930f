"""The key of a study that was given none."""

from hashlib import sha256
from pathlib import Path

from untamper.files.cache import cache_folder
from untamper.watermarks import Key, find_key


def throwaway_key(out: Path) -> Key:
    """One for each results folder, so that a run can resume. It is in the user's cache, never in that folder."""
    path = cache_folder() / "throwaway-keys" / sha256(bytes(out.resolve())).hexdigest()[:32]
    if path.exists() and (key := find_key(path)):
        return key
    path.parent.mkdir(parents=True, exist_ok=True)
    (key := Key.throwaway()).save(path)
    return key
