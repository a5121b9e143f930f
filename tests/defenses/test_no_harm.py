"""Honest text that the default preset must leave alone. The sentences are model-written."""

import pytest

from untamper import clean
from untamper.bench.harm import HarmSettings, measure_harm, totals
from untamper.bench.progress import silent

HONEST = [
    "",
    "ok \U0001f469\u200d\U0001f52c, 1\ufe0f\u20e3 ❤\ufe0f\u200d🔥 ℹ\ufe0f Ⓜ 🅰🅱",
    "\u0646\u0627\u0645\u0647\u200c\u0647\u0627",
    "\u0635\u0628\u0627\u062d \u0627\u0644\u062e\u064a\u0631",
    "שלום \u200eABC\u200f, וCNN דיווחה",
    "ශ්\u200dරී ලංකාව",
    "ພາສາ\u200bລາວ\u200bງ່າຍ\u200bຫຼາຍ\u200bແທ້",
    "ᠮᠣᠩᠭᠣᠯ\u202fᠤᠨ ᠬᠠᠷ\u180eᠠ",
    "葛\U000e0100城市と渡邉\U000e0101さん",
    "⠓⠊\u2800⠞⠓⠑⠗⠑",
    "10\u2076 m\xb2, 1\xbd cups, Acme\u2122",
    "I am 10% done",
    "It's 1950",
    "Ask Okonjo about the colour, 24/7.",
    "\u201cNo,\u201d she said \u2014 twice.\n\nThen left.",
    "Plain words. " * 400 + "Tail.",
    "We met Erdoğan at a café and took 5 μM of it.",
    "São Paulo, Nguyễn, Łódź, Māori and Dvořák are a naïve façade for his résumé.",
    "TNFα and NF-κB, Δx, hν, 3×4, an α-helix, 10 kΩ, 20 μs and 500mℓ",
    "Let 𝑥 + 𝑦 ∈ ℝ and 𝑑𝑥 be small, as in ① and ②.",
    "The word is said /ɪn ðə ɡʊd/ in the north.",
    "He said «а он не знал» and left.",
    "The German word schön means pretty.",
    "Das ist schön, und es ist schon spät.",
    "Купил iPhone и Apple Watch, а BBC и витамин C — нет. Дом 12б, XX век.",
    "за́мок и замо́к",
    "рара",
    "4-р сар",
    "versión",
    "2 orë më parë",
    "Pythonтанзим мекунад",
    "ᏣᎳᎩ ᎦᏬᏂᎯᏍᏗ",
    "ＮＨＫのニュース（１６時）、你好！\u3000再见？",
    "e\u0301te\u0301 de\u0301ja\u0300",
    "Ọmọ náà lọ sí ilé ẹ̀kọ́ ní àárọ̀.",
    "«\u00a0Oui\u00a0», dit-il\u202f: 10\u00a0km.",
    "def f(x):\n    y  = x  # doubled\n\treturn y\r\n\f\nname     size  \n",
]


@pytest.mark.parametrize("text", HONEST, ids=range(len(HONEST)))
def test_honest_text_is_untouched(text):
    result = clean(text)
    assert (result.text, result.edits, result.tampered) == (text, [], False)


def assert_harmless(rows):
    for row in rows:
        assert row.words_changed <= 0.001 * row.words, row
        assert row.texts_flagged <= 0.02 * row.texts, row
    [total] = totals(rows)
    assert total.texts_flagged <= 0.005 * total.texts


def test_public_corpora_are_unharmed(public_data):
    rows = measure_harm(HarmSettings(["unicode"], [public_data / "multilingual", public_data / "tricky"]), silent)
    assert len(rows) > 50
    assert_harmless(rows)


def test_languages_without_a_lexicon_are_unharmed():
    languages = ["af", "az", "be", "cy", "eo", "et", "eu", "ga", "gd", "gl", "hsb", "mn", "nn", "sq"]
    assert_harmless(measure_harm(HarmSettings(["unicode"], languages=languages), silent))


def test_every_emoji_sequence_survives(public_data):
    lines = (public_data / "unicode/emoji-test.txt").read_text(encoding="utf-8").splitlines()
    fields = [line.split(";")[0].split() for line in lines if line and not line.startswith("#")]
    sequences = ["".join(chr(int(code, 16)) for code in codes) for codes in fields]
    assert len(sequences) > 5000
    for text in [
        *sequences,
        *(f"so {sequence} good" for sequence in sequences),
        " ".join(sequences),
        "".join(sequences),
    ]:
        result = clean(text)
        assert (result.text, result.tampered) == (text, False)


def test_a_formula_with_many_subscripts_is_kept():
    text = "The sum of aᵢxᵢ, bⱼyⱼ, cₖzₖ, dₘwₘ and eₙvₙ with fₚuₚ, gᵣtᵣ, hₛqₛ is bounded by aᵢxⱼ."
    assert clean(text).text == text
