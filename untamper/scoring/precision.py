"""Chooses the arithmetic for work that only ranks."""

import torch


def fastest_precision() -> str:
    """bf16 where the hardware multiplies it natively, and fp32 where it would be emulated."""
    if torch.cuda.is_available():
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp32"
    return "bf16" if torch.cpu._is_avx512_bf16_supported() else "fp32"
