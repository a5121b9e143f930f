from collections import Counter
from random import Random

import pytest
import torch

from untamper.generation import Generator
from untamper.generation.sampling import SeededSampler


def test_a_continuation_depends_on_its_seed_and_not_on_its_batch():
    generator = Generator("openai-community/gpt2")
    prompts = ["The river rose overnight and", "Hello", "Hello"]
    together = generator.generate(prompts, [Random(0), Random(1), Random(2)], 8, top_p=0.96)
    assert generator.generate(["Hello"], [Random(1)], 8, top_p=0.96) == [together[1]]
    assert together[1] != together[2]
    assert generator.first_tokens("naïve 🙂 words go here", 2) == "naïve"


def test_the_sampler_draws_from_the_nucleus_in_proportion():
    scores = torch.tensor([[0.1, 0.6, 0.05, 0.25]]).log().expand(4000, -1)
    drawn = Counter(SeededSampler([Random(0)] * 4000, top_p=0.8)(None, scores).argmax(1).tolist())
    assert set(drawn) == {1, 3}
    assert drawn[1] / 4000 == pytest.approx(0.6 / 0.85, abs=0.02)
