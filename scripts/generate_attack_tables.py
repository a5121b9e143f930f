"""Writes untamper/attacks/confusables.json from ICU's copy of the UTS #39 confusables. Needs the [icu] extra."""

import json
import string
import sys
from collections import defaultdict
from pathlib import Path

import icu

TABLE = Path(__file__).parent.parent / "untamper" / "attacks" / "confusables.json"
TARGETS = string.ascii_letters + string.digits + string.punctuation


def confusables(targets: str) -> dict[str, str]:
    """For each target, every character outside ASCII that has the same skeleton."""
    checker = icu.SpoofChecker()
    by_skeleton: dict[str, str] = defaultdict(str)
    for code_point in range(0x80, sys.maxunicode + 1):
        if not 0xD800 <= code_point <= 0xDFFF:
            by_skeleton[checker.getSkeleton(0, chr(code_point))] += chr(code_point)
    return {target: found for target in targets if (found := by_skeleton[checker.getSkeleton(0, target)])}


if __name__ == "__main__":
    found = confusables(TARGETS + " ")
    spaces = found.pop(" ")
    table = {"unicode_version": icu.UNICODE_VERSION, "confusables": found, "spaces": spaces}
    TABLE.write_text(json.dumps(table, indent=1) + "\n", encoding="ascii")
