import json
import subprocess
import sys

import pytest


def untamper(*arguments, stdin=b""):
    return subprocess.run([sys.executable, "-m", "untamper", *map(str, arguments)], input=stdin, capture_output=True)


def test_text_goes_to_stdout_and_named_changes_to_stderr():
    run = untamper("clean", stdin="A pа\u200bper.\r\n".encode())
    assert run.stdout == b"A paper.\r\n"
    assert all(
        part in run.stderr.decode() for part in ("CYRILLIC SMALL LETTER A", "ZERO WIDTH SPACE", "Tampered with.")
    )


def test_json_goes_to_the_named_file(tmp_path):
    (tmp_path / "in.txt").write_text("A pаper.", encoding="utf-8-sig")
    untamper("clean", tmp_path / "in.txt", "--json", "--out", tmp_path / "out.json")
    result = json.loads((tmp_path / "out.json").read_text())
    assert result["edits"] == [{"start": 3, "end": 4, "replacement": "a", "defense": "skeleton"}]
    assert (result["text"], result["tampered"]) == ("A paper.", True)


def test_the_report_passes_no_escape_code_or_markup_from_the_text():
    hidden = "".join(chr(0xE0100 + byte - 16) for byte in b"\x1b[2J")
    report = untamper("clean", stdin=f"[bold]pаper\x1b[31m{hidden}".encode()).stderr.decode()
    assert "\x1b" not in report
    assert "[bold]" in report


@pytest.mark.parametrize(
    ("arguments", "stdin", "cause"),
    [
        (["missing.txt"], b"", "missing.txt: No such file"),
        (["--defenses", "nope"], b"", "unknown defense 'nope'"),
        ([], "café".encode("latin-1"), "not UTF-8"),
    ],
)
def test_bad_input_gets_one_line(arguments, stdin, cause):
    run = untamper("clean", *arguments, stdin=stdin)
    [line] = run.stderr.decode().splitlines()
    assert run.returncode == 1
    assert cause in line


def test_bench_harm_counts_by_language(tmp_path):
    records = [{"lang": "ru", "text": "Это просто текст"}, {"lang": "en", "text": "A pаper cup"}]
    (tmp_path / "texts.jsonl").write_text("\n".join(map(json.dumps, records)))
    assert untamper("bench", "harm", "--data", tmp_path / "texts.jsonl", "--out", tmp_path).returncode == 0
    rows = json.loads((tmp_path / "results.json").read_text())["rows"]
    found = {(row["language"], row["defense"]): (row["words_changed"], row["texts_flagged"]) for row in rows}
    assert (found["ru", "unicode"], found["ru", "skeleton-raw"], found["en", "unicode"]) == ((0, 0), (3, 0), (1, 1))


def test_bench_speed_times_every_cleaning_case(tmp_path):
    assert untamper("bench", "speed", "--part", "cleaning", "--limit", 1, "--out", tmp_path).returncode == 0
    rows = json.loads((tmp_path / "results.json").read_text())["rows"]
    assert {"Russian", "French", "English, 5% twins"} <= {row["case"] for row in rows if row["contender"] == "untamper"}
