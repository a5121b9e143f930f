"""Loads models and tokenizers, and says in one line why when it cannot."""

import re
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from transformers import AutoTokenizer
from transformers.utils import logging

from untamper.errors import UntamperError

PRECISIONS = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}

# transformers changes process-wide settings while it loads, so two threads must not load at once.
LOADING = threading.RLock()

_SURROGATE = re.compile("[\ud800-\udfff]")
_UNSET_LENGTH = 10**9  # Tokenizers with no stated limit report about 1e30.


def find_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if not re.fullmatch(r"cpu|cuda(:\d)?", name):
        raise UntamperError(f"unknown device {name!r}; choose from auto, cpu, cuda, cuda:N")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise UntamperError(f"there is no device {name!r}: torch sees {torch.cuda.device_count()} GPUs")
    return device


def find_dtype(precision: str) -> torch.dtype:
    if precision not in PRECISIONS:
        raise UntamperError(f"unknown precision {precision!r}; choose from {', '.join(PRECISIONS)}")
    return PRECISIONS[precision]


def load_tokenizer(name: str) -> Any:
    """A tokenizer that reads `<|endoftext|>` in a user's text as those characters, not as a command."""
    with _loading(name):
        tokenizer = AutoTokenizer.from_pretrained(name, split_special_tokens=True, trust_remote_code=False)
    if not tokenizer.is_fast or len(tokenizer) <= len(tokenizer.all_special_ids):
        raise UntamperError(f"cannot load the model {name!r}: it has no tokenizer that reports offsets")
    return tokenizer


def load_model(auto_class: Any, name: str, role: str, dtype: torch.dtype, device: torch.device) -> Any:
    """On a CPU the weights stay in fp32, and `cpu.speed_up` narrows only the matrix products."""
    with _loading(name):
        model, report = auto_class.from_pretrained(
            name,
            dtype=torch.float32 if device.type == "cpu" else dtype,
            output_loading_info=True,
            trust_remote_code=False,
        )
        if report["missing_keys"]:  # transformers would fill them at random.
            raise UntamperError(f"{name!r} is not {role}: it has no weights for {min(report['missing_keys'])}")
        return model.to(device).eval().requires_grad_(False)


def tokenize(tokenizer: Any, texts: Sequence[str], **options: bool) -> Any:
    # Lone surrogates are legal in Python and JSON but not in the tokenizer. One stand-in each keeps offsets true.
    readable = [_SURROGATE.sub("\ufffd", text) for text in texts]
    return tokenizer(readable, verbose=False, return_attention_mask=False, return_token_type_ids=False, **options)


def longest_input(config: Any, tokenizer: Any, reserved: int = 0) -> int:
    """How many tokens the model can read at once, given that `reserved` of its positions hold none."""
    config = config.get_text_config()
    rope = getattr(config, "rope_parameters", None) or {}
    if rope.get("rope_type") == "longrope":  # Past this length it would rescale every text in the batch.
        return rope["original_max_position_embeddings"]
    positions = getattr(config, "max_position_embeddings", None) or 0
    if positions > 0:
        return positions - reserved
    return tokenizer.model_max_length if tokenizer.model_max_length < _UNSET_LENGTH else 2048


@contextmanager
def _loading(name: str) -> Iterator[None]:
    if name.startswith((".", "/", "~")) and not Path(name).is_dir():
        raise UntamperError(f"cannot load the model {name!r}: there is no such folder")
    with LOADING:
        verbosity, hook = logging.get_verbosity(), logging.set_tqdm_hook(_hidden_bar)
        logging.set_verbosity_error()
        try:
            yield
        except UntamperError:
            raise
        except Exception as error:  # The hub, safetensors and tokenizers share no narrower base class.
            cause = str(error).strip().partition("\n")[0] or type(error).__name__
            raise UntamperError(f"cannot load the model {name!r}: {cause}") from error
        finally:
            logging.set_verbosity(verbosity)
            logging.set_tqdm_hook(hook)


def _hidden_bar(make: Callable[..., Any], args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    return make(*args, **{**options, "disable": True})
