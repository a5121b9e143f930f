import json
import subprocess
import sys

import pytest

from untamper.text.edits import Edit, apply_edits

TEXT = "The council met on Tuesday.\r\nIt agreed to mend the bridge before the floods.\n"


def attack(*arguments):
    command = [sys.executable, "-c", "from untamper.cli import untamper; untamper()", "attack", *arguments]
    return subprocess.run(command, input=TEXT.encode(), capture_output=True)


def test_several_attacks_make_a_chain_whose_edits_replay():
    options = "--attack", "articles", "--attack", "homoglyph", "--rate", "1"
    record = json.loads(attack(*options, "--json").stdout)
    assert apply_edits(TEXT, [Edit(**edit) for edit in record["edits"]]) == record["text"]
    assert len(record["text"].split()) == 11 and not any(word.isascii() for word in record["text"].split())
    assert attack(*options).stdout.decode() == record["text"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--attack", "nope"], "unknown attack"),
        (["--attack", "span", "--rate", "5"], "from 0 to 1"),
        (["--attack", "adaptive:nope"], "unknown defense"),
        (["--attack-model", "t5"], "ROLE=MODEL"),
        (["--attack-model", "filler=t5"], "unknown role"),
    ],
)
def test_bad_input_gets_one_line(arguments, message):
    done = attack(*arguments)
    assert done.returncode == 1 and message in done.stderr.decode() and len(done.stderr.splitlines()) == 1
