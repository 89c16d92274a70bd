"""A module's tensors as plain arrays, which is how checkpoints hold them.

They go under their names in `state_dict`, and Adam's moments lie in the order of `parameters`. So
to rename an attribute that holds one, or to reorder layers, add a step to `marl.runs.migrations`.
"""

from collections.abc import Mapping

import torch
from torch import nn

from marl.core.errors import RunError
from marl.core.spaces import Array


def arrays_of(module: nn.Module) -> dict[str, Array]:
    return {name: x.cpu().numpy() for name, x in module.state_dict().items()}


def load_arrays(module: nn.Module, arrays: Mapping[str, Array]) -> None:
    """A tensor that `arrays` lacks is newer than the checkpoint, and keeps its first value."""
    tensors = module.state_dict()
    for name, array in arrays.items():
        if name not in tensors or tensors[name].shape != array.shape:
            raise RunError(f"The checkpoint's '{name}', of shape {array.shape}, fits no network.")
        tensors[name].copy_(torch.tensor(array))
