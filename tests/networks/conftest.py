from types import SimpleNamespace

import pytest
import torch

from marl.compiler.launch import recording


@pytest.fixture(params=[True, False], ids=["kernels", "plain"])
def either_path(request):
    """Layers run as they do while a tape watches them, or as plain torch."""
    torch.manual_seed(0)
    forgetful = SimpleNamespace(built_in=True, note_launch=lambda *_: None)
    with recording(forgetful if request.param else None):
        yield
