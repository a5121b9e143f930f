"""Faults that users of similar tools report, each over real sockets."""

import gzip
import json
from urllib.parse import quote, unquote

import pytest

from tests.proxy.support import JSON


def spans_service(unit):
    spans = {"start": "$.spans[*][0]", "end": "$.spans[*][1]", "units": unit}
    results = {"spans": spans, "echoes": "$.sentences[*]"}
    return {"path": f"/{unit}", "text": "$.text", "results": results}


@pytest.fixture
def mapping(start):
    return start(service={"routes": [spans_service(unit) for unit in ("code-points", "utf-16", "utf-8")]})


def test_offsets_keep_their_unit_and_each_echo_finds_its_own_sentence(mapping, upstream):
    for unit, cleaned, original in [
        ("code-points", [5, 7], [6, 8]),
        ("utf-16", [6, 8], [7, 9]),
        ("utf-8", [8, 10], [11, 13]),
    ]:
        upstream.answer_with({"spans": [cleaned]})
        reply = mapping.call({"text": "\U0001f600 a\u200bb cd"}, target=f"/{unit}")
        assert (reply.json, reply.headers["X-Untamper-Unmapped"]) == ({"spans": [original]}, "0")

    upstream.answer_with({"spans": [[0, 7], [8, 15]], "sentences": ["Go now.", "Go now."]})
    reply = mapping.call({"text": "G\u200bo now. Go now."}, target="/code-points")
    assert reply.json == {"spans": [[0, 8], [9, 16]], "sentences": ["G\u200bo now.", "Go now."]}


def test_numbers_keep_their_digits(proxy, upstream):
    proxy.call(b'{"id":18446744073709551617,"p":1.10,"text":"a\\u200bb"}')
    assert upstream.seen[0].body == b'{"id":18446744073709551617,"p":1.10,"text":"ab"}'


def test_duplicate_names_are_both_cleaned(proxy, upstream):
    proxy.call(b'{"text":"a\\u200bb","t\\u0065xt":"c\\u200bd"}')
    assert upstream.seen[0].body == b'{"text":"ab","t\\u0065xt":"cd"}'


@pytest.mark.parametrize("before", [b"", "é ".encode()])
def test_a_lone_surrogate_keeps_its_escape(proxy, upstream, before):
    assert proxy.call(b'{"text":"' + before + b'a\\u200bb \\ud83d"}').status == 200
    assert upstream.seen[0].body.endswith(b'ab \\ud83d"}')
    assert upstream.seen[0].json == {"text": before.decode() + "ab \ud83d"}


def test_headers_describe_the_bytes_sent_each_way(mapping, upstream):
    zipped = {**JSON, "Content-Encoding": "gzip", "Content-MD5": "stale"}
    answer = gzip.compress(b'{"sentences":["ab"]}')
    upstream.answer_with(answer, headers=[("Content-Encoding", "gzip"), ("ETag", '"1"')])

    mapped = mapping.call(gzip.compress(b'{"text":"a\\u200bb"}'), zipped, "/utf-8")
    sent = upstream.seen[0]
    assert (sent.body, sent.headers["Content-Length"]) == (b'{"text":"ab"}', "13")
    assert "Content-Encoding" not in sent.headers and "Content-MD5" not in sent.headers
    assert mapped.json == {"sentences": ["a\u200bb"]}
    assert "Content-Encoding" not in mapped.headers and "ETag" not in mapped.headers

    honest = gzip.compress(b'{"text":"ab"}')
    relayed = mapping.call(honest, zipped, "/utf-8")
    assert (upstream.seen[1].body, upstream.seen[1].headers["Content-Encoding"]) == (honest, "gzip")
    assert (relayed.body, relayed.headers["Content-Encoding"], relayed.headers["ETag"]) == (answer, "gzip", '"1"')


def test_a_long_query_is_accepted_and_spaces_go_as_percent_20(proxy, upstream):
    assert proxy.call(target="/?" + "%D0%B0" * 1400).status == 200
    assert len(unquote(upstream.seen[0].target)) == 1402

    proxy.call(target="/?" + quote("one\u2002two\u2002and th\u200bree ") + "C++")
    assert upstream.seen[1].target == "/?one%20two%20and%20three%20C++"


def test_callers_share_no_cookies(proxy, upstream):
    assert "localhost" in upstream.url  # Cookie jars ignore IP addresses, which would hide the fault.
    upstream.answer_with(headers=[("Set-Cookie", "sid=alice"), ("Set-Cookie", "theme=dark")])
    assert proxy.call({"text": "one"}).headers.get_all("Set-Cookie") == ["sid=alice", "theme=dark"]
    proxy.call({"text": "two"})
    assert "Cookie" not in upstream.seen[1].headers


def test_a_bom_does_not_skip_cleaning(proxy, upstream):
    assert proxy.call(b'\xef\xbb\xbf{"text":"a\\u200bb"}').headers["X-Untamper-Status"] == "cleaned"
    assert upstream.seen[0].body == b'\xef\xbb\xbf{"text":"ab"}'


def test_a_defense_that_is_down_means_refusal_or_a_visible_mark(start, upstream, plugins):
    refused = start(plugins, defenses="moody").call({"text": "please raise"})
    assert (refused.status, refused.json["code"], upstream.seen) == (503, "defense-failed", [])

    marked = start(plugins, defenses="moody", fail_open=True).call({"text": "please raise"})
    assert (marked.status, marked.verdict) == (200, ("failed-open", "unknown"))


def test_nan_in_a_reply_is_relayed(proxy, mapping, upstream):
    upstream.answer_with(b'{"score":NaN,"sentences":["Yes"]}')
    assert proxy.call({"text": "Y\u200bes"}).body == b'{"score":NaN,"sentences":["Yes"]}'
    assert upstream.seen[0].json == {"text": "Yes"}
    assert mapping.call({"text": "Y\u200bes"}, target="/utf-8").body == b'{"score":NaN,"sentences":["Y\\u200bes"]}'


def test_text_past_the_window_goes_whole_and_the_error_or_truncation_comes_back(proxy, start, upstream):
    text = "Plain words. " * 400 + "Tail."
    upstream.answer_with({"error": "index out of range"}, 500)
    reply = proxy.call({"text": text})
    assert (upstream.seen[0].json["text"], reply.status, reply.json) == (text, 500, {"error": "index out of range"})

    gpt2 = start(service="gpt2-output")
    for used, truncated in [(510, "true"), (1202, None)]:
        upstream.answer_with(json.dumps({"all_tokens": 1202, "used_tokens": used}).encode())
        assert gpt2.call(target="/?" + quote(text)).headers["X-Untamper-Truncated"] == truncated
        assert unquote(upstream.seen[-1].target[2:]) == text


@pytest.mark.parametrize(
    "text",
    [
        "\u0646\u0627\u0645\u0647\u200c\u0647\u0627",
        "10\u2076 m\xb2, 1\xbd cups, Acme\u2122",
        "\u201cNo,\u201d she said \u2014 twice.\n\nThen left.",
        "\u0635\u0628\u0627\u062d \u0627\u0644\u062e\u064a\u0631",
    ],
)
def test_honest_text_goes_on_identical_and_unflagged(proxy, upstream, text):
    body = json.dumps({"text": text}, indent=3).encode()
    assert proxy.call(body).verdict == ("unchanged", "false")
    assert upstream.seen[0].body == body
