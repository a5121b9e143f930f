import numpy as np
import pytest
import torch
from transformers import AutoModelForSequenceClassification

from tests.scoring.tiny import tiny_model, words
from untamper.errors import UntamperError
from untamper.scoring import Classifier


def tiny_classifier(folder, architecture, **options):
    name = tiny_model(folder, architecture, auto_class=AutoModelForSequenceClassification, **options)
    return Classifier(name), AutoModelForSequenceClassification.from_pretrained(name)


@torch.inference_mode()
def plain(classifier, model, text):
    logits = model(torch.tensor([classifier.tokenizer(text).input_ids])).logits[0]
    return (logits.softmax(0) if len(logits) > 1 else logits.sigmoid()).numpy()


@pytest.mark.parametrize(
    ("architecture", "options"),
    [("roberta", {}), ("bert", {"num_labels": 1}), ("gpt2", {"num_labels": 3}), ("llama", {"pad_token_id": None})],
)
def test_batches_match_texts_alone(tmp_path, architecture, options):
    classifier, model = tiny_classifier(tmp_path, architecture, **options)
    lengths = [30, 1, 100, 33, 95]
    texts = [words(length, seed=length) for length in lengths]
    empty, *results = classifier.classify(["", *texts])
    assert [result.tokens for result in (empty, *results)] == [0, *lengths]
    for text, result in zip(texts, results, strict=True):
        np.testing.assert_allclose(result.probabilities, plain(classifier, model, text), atol=1e-4)


def test_a_long_text_gets_the_mean_of_full_windows(tmp_path):
    classifier, model = tiny_classifier(tmp_path, "roberta")
    text, characters = words(267), 5
    windows = [text[start * characters : (start + 127) * characters] for start in (0, 70, 140)]
    expected = np.mean([plain(classifier, model, window) for window in windows], axis=0)
    np.testing.assert_allclose(classifier.classify([text])[0].probabilities, expected, atol=1e-4)


def test_a_model_with_no_trained_head_is_refused(tmp_path):
    with pytest.raises(UntamperError, match="not a text classifier"):
        Classifier(tiny_model(tmp_path))
