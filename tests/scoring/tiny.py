"""Small real architectures with random weights, which need no network."""

import random

import torch
from transformers import AutoConfig, AutoModelForCausalLM

from tests.scoring.reference import assert_figures
from untamper.bench.speed.scorer_random import save_random_model

_SIZES = {
    "vocab_size": 300,
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 128,
    "initializer_range": 0.3,
    "bos_token_id": 0,
    "eos_token_id": 0,
    "pad_token_id": 0,
}


def tiny_model(folder, architecture="gpt2", seed=0, auto_class=AutoModelForCausalLM, **options):
    config = AutoConfig.for_model(architecture, **{**_SIZES, **options})
    return save_random_model(config, folder / f"{architecture}-{seed}", seed, auto_class)


def words(count, seed=0):
    """A text of `count` tokens."""
    generator = random.Random(seed)
    return "".join(" aa" + generator.choice("abcdefghij") + generator.choice("abcdefghij") for _ in range(count))


@torch.inference_mode()
def plain_logits(model, ids, bos=0):
    return model(torch.tensor([[bos, *ids[:-1]]])).logits[0, : len(ids)].float()


def figures_of(stats):
    return stats.logprob, stats.rank, stats.mean, stats.variance


def assert_matches_loop(scorer, texts, name, reference=None):
    models = [AutoModelForCausalLM.from_pretrained(each, dtype=torch.float32) for each in (name, reference) if each]
    for text, stats in zip(texts, scorer.score(texts), strict=True):
        ids = scorer.tokenizer(text, add_special_tokens=False).input_ids
        logits, *others = (plain_logits(model, ids, scorer.tokenizer.bos_token_id) for model in models)
        assert stats.ids.tolist() == ids
        assert_figures(figures_of(stats), logits, torch.tensor(ids, dtype=torch.int64), *others)
