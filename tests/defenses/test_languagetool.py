import os

import pytest

from tests.defenses.test_grammar import DAMAGED, RESTORED
from tests.proxy.support import FakeUpstream
from untamper import clean
from untamper.defenses.grammar.languagetool import is_public, server_address
from untamper.errors import UntamperError

LANGUAGES = [{"code": "en", "longCode": "en-US"}]


@pytest.fixture
def engine():
    if not os.environ.get("UNTAMPER_TEST_LANGUAGETOOL"):
        pytest.skip("UNTAMPER_TEST_LANGUAGETOOL does not name a LanguageTool server")
    return f"grammar:languagetool:{os.environ['UNTAMPER_TEST_LANGUAGETOOL']}"


def test_the_real_engine_repairs_at_the_right_places_after_emoji_and_surrogates(engine):
    before = "🙂🙂 \ud83d \U0001d42cecod "
    result = clean(before + DAMAGED, engine)
    assert result.text == before + RESTORED
    assert {edit.defense for edit in result.edits} == {"grammar:languagetool"} and not result.tampered


def test_the_real_engine_is_not_let_rewrite_names_or_dialect(engine):
    kept = "Ask Okonjo about the colour, 24/7."
    assert clean(DAMAGED + kept, engine).text == RESTORED + kept


def test_a_failure_is_one_line_without_the_text_and_no_proxy_is_used(monkeypatch):
    with FakeUpstream() as server, FakeUpstream() as bystander:
        for name in ("http_proxy", "all_proxy"):
            monkeypatch.setenv(name, bystander.url)
        monkeypatch.setenv("no_proxy", "none.invalid")
        server.respond = lambda call: call.reply(LANGUAGES if call.command == "GET" else b"cannot check: secret")
        with pytest.raises(UntamperError, match="did not check") as raised:
            clean("secret", f"grammar:languagetool:{server.url}/tool/v2")
        assert "secret" not in str(raised.value) and raised.value.__cause__ is None
        assert len(server.seen) == 2 and bystander.seen == []


@pytest.mark.parametrize("path", ["", "/", "/v2", "/v2/", "/v2/check"])
def test_an_address_is_taken_however_it_ends(path):
    assert server_address(f"http://localhost:8081/tool{path}") == "http://localhost:8081/tool/"


@pytest.mark.parametrize("url", ["localhost:8081", "ftp://localhost", "http://user:key@localhost", "http://["])
def test_a_malformed_address_is_refused(url):
    with pytest.raises(UntamperError, match="must be like"):
        server_address(url)


def test_the_public_service_is_known_by_name():
    assert all(map(is_public, ["languagetool.org", "api.languagetool.org.", "api.languagetoolplus.com"]))
    assert not any(map(is_public, ["localhost", "languagetool.example.org"]))
