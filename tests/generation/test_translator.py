import io
import json

import pytest
import torch
from transformers import M2M100Config, M2M100ForConditionalGeneration

from tests.small_watermarks import T5, news
from untamper.errors import UntamperError
from untamper.generation import Generator, Rewriter, Translator, rewriter
from untamper.generation.languages import guess_language
from untamper.generation.sentences import split_sentences


def test_a_translation_keeps_every_sentence_and_does_not_depend_on_its_batch():
    translator, text = Translator(T5), "The house is very small and old. The water is cold in winter."
    together = translator.translate(["", text, "I like it."], "en", "de")
    assert together[:2] == ["", *translator.translate([text], "en", "de")]
    assert "Haus" in together[1] and "Wasser" in together[1]


def test_each_output_keeps_to_its_own_lengths():
    model = Rewriter(T5)
    short, long = model.count_tokens(
        model.rewrite(["translate English to German: Yes, it is."] * 2, lengths=[(0, 2), (12, 14)])
    )
    assert short <= 2 and 11 <= long <= 14


def test_m2m100_is_told_both_languages_by_its_tokens(tmp_path, monkeypatch):
    sentencepiece = pytest.importorskip("sentencepiece")
    from transformers import M2M100Tokenizer

    pieces = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(news(9)), model_writer=pieces, vocab_size=150, minloglevel=2
    )
    (tmp_path / "pieces").write_bytes(pieces.getvalue())
    letters = ["<s>", "<pad>", "</s>", "<unk>", "▁", *"abcdefghijklmnopqrstuvwxyz"]
    (tmp_path / "letters").write_text(json.dumps({letter: number for number, letter in enumerate(letters)}))
    tokenizer = M2M100Tokenizer(str(tmp_path / "letters"), str(tmp_path / "pieces"))
    tokenizer.save_pretrained(tmp_path / "model")
    torch.manual_seed(0)
    sizes = {
        f"{side}_{part}": size for side in ("encoder", "decoder") for part, size in (("layers", 1), ("ffn_dim", 8))
    }
    M2M100ForConditionalGeneration(M2M100Config(vocab_size=140, d_model=16, **sizes)).save_pretrained(
        tmp_path / "model"
    )
    calls, sample = [], rewriter.sample
    monkeypatch.setattr(rewriter, "sample", lambda *a, **k: calls.append((a[1], sample(*a, **k))) or calls[-1][1])
    [text] = Translator(str(tmp_path / "model")).translate(["the water"], "sw", "am")
    [([read], [written])] = calls
    assert (read[0], written[1]) == (tokenizer.get_lang_id("sw"), tokenizer.get_lang_id("am"))
    assert not text.startswith("__am__")


def test_sentences_lose_no_words():
    text = "Mr. J. Smith arrived in town today. Yes. He left again at noon!\n" + "and on " * 100
    parts = split_sentences(text)
    assert parts[:2] == ["Mr. J. Smith arrived in town today.", "Yes. He left again at noon!"]
    assert " ".join(parts).split() == text.split() and max(map(len, parts)) <= 340
    assert len(split_sentences("水" * 30 + "。" + "火" * 30 + "。")) == 2


def test_languages_are_told_apart(public_data):
    among = ["en", "am", "zh", "hi", "es", "sw", "de", "fr"]
    records = map(json.loads, (public_data / "multilingual" / "ntrex.jsonl").read_text().splitlines())
    pairs = [(r["lang"][:2], r["text"][:200]) for r in records if r["lang"].partition("-")[0] in among]
    assert sum(guess_language(text, among) == language for language, text in pairs) > 0.97 * len(pairs) > 500


def test_a_prompt_that_cannot_fit_is_refused():
    with pytest.raises(UntamperError, match="exceed the 1024"):
        Generator("distilbert/distilgpt2").generate(["Hello"], [], 1024)
