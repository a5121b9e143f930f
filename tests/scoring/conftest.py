import os
from importlib.util import find_spec

import pytest
import torch

_TRITON_RUNS = find_spec("triton") and (torch.cuda.is_available() or os.environ.get("TRITON_INTERPRET") == "1")


@pytest.fixture(params=["torch", "triton", "triton-chunked"] if _TRITON_RUNS else ["torch"])
def backend(request):
    """With no GPU, test_kernels.py runs the Triton cases in a process that has the interpreter on."""
    return request.param
