import pytest

from untamper.bench.progress import silent
from untamper.bench.report import EditedText, Table, render
from untamper.bench.work import open_work
from untamper.text.edits import Edit

CALLS = []


def scaled(factor, batch):
    if "stop" in CALLS and 5 in batch:
        raise KeyboardInterrupt
    CALLS.extend(batch)
    return [factor * number for number in batch]


def test_a_stopped_run_resumes_and_a_changed_setting_starts_afresh(tmp_path):
    def run(factor):
        with open_work(tmp_path, silent) as work:
            return work.map("Scaling", scaled, [factor], [1, 2, 2, 3, 4, 5], 2)

    CALLS[:] = ["stop"]
    with pytest.raises(KeyboardInterrupt):
        run(10)
    CALLS.clear()
    assert run(10) == [10, 20, 20, 30, 40, 50] and CALLS == [5]
    assert run(2) == [2, 4, 4, 6, 8, 10] and CALLS == [5, 1, 2, 3, 4, 5]


def test_a_report_keeps_users_text_as_text():
    tag = "<script>alert(1)</script>"
    page = render(tag, [Table(tag, [tag], [[[tag]]]), EditedText(tag, tag, [Edit(0, 1, tag)])])
    assert "<script" not in page and page.count("&lt;script") == 7
