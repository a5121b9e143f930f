from random import Random

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM, GPT2Config, MT5Config, T5Config

from untamper.generation import sampling
from untamper.generation.sampling import sample

T5_SHAPE = {"vocab_size": 24, "d_model": 32, "d_kv": 8, "d_ff": 48, "num_layers": 2, "num_heads": 3}
T5_SHAPE |= {"decoder_start_token_id": 0, "initializer_factor": 2.0}
CONFIGS = {
    "gpt2": GPT2Config(
        vocab_size=24, n_embd=32, n_layer=2, n_head=4, bos_token_id=1, eos_token_id=1, initializer_range=0.2
    ),
    "t5": T5Config(**T5_SHAPE),
    "flan-t5": T5Config(**T5_SHAPE, feed_forward_proj="gated-gelu", tie_word_embeddings=False),
    "mt5": MT5Config(**T5_SHAPE),
}


@pytest.mark.parametrize("name", CONFIGS)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"min_new_tokens": 40, "no_repeat_ngram_size": 3},
        {"steer": lambda ids, logits: logits + (torch.arange(24) == ids[:, -1:] + 1)},
        {"is_done": lambda ids, *_, **__: ids[:, -1] == torch.tensor([5, 6, 7, 8])},
    ],
)
def test_the_fast_decoders_write_what_generate_writes(name, options, monkeypatch):
    torch.manual_seed(0)
    auto = AutoModelForCausalLM if name == "gpt2" else AutoModelForSeq2SeqLM
    model = auto.from_config(CONFIGS[name]).eval()
    rows = [torch.randint(2, 24, (length,)).tolist() for length in (1, 70, 33, 5)]

    def write():
        return sample(model, rows, [Random(seed) for seed in range(4)], 3.0, 0.95, max_new_tokens=45, **options)

    with monkeypatch.context() as patch:
        patch.setattr(model, "generate", None)
        fast = write()
    monkeypatch.setattr(sampling, "start_decoder", lambda *_: None)
    assert fast == write()
    assert len({token for row in fast for token in row[-45:]}) > 4
