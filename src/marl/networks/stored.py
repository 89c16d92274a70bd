"""The names under which a module's tensors are stored in checkpoints.

A module lists its parts in `stored`, so an attribute can be renamed without touching a stored run.
To rename a stored name itself, add a migration to `marl.runs.migrations`.
"""

from collections.abc import Mapping
from typing import TypeAlias

import torch
from torch import Tensor, nn

from marl.core.errors import RunError
from marl.core.spaces import Array

Parts: TypeAlias = dict[str, nn.Module | Tensor]


class StoredModule(nn.Module):
    def stored(self) -> Parts:
        """The parts to save, by their stored names. Adam's moments follow this order too."""
        return {}


def stored_tensors(module: nn.Module) -> dict[str, Tensor]:
    """Every live tensor to save, by its dotted name.

    A part that `stored` leaves out, as in a user's own module, goes under its attribute's name.
    """
    parts = module.stored() if isinstance(module, StoredModule) else {}
    listed = {id(part) for part in parts.values()}
    for attribute in dict.fromkeys(key.partition(".")[0] for key in module.state_dict()):
        if id(part := getattr(module, attribute)) not in listed:
            parts[attribute] = part
    tensors = {}
    for name, part in parts.items():
        if isinstance(part, Tensor):
            tensors[name] = part
        else:
            tensors |= {f"{name}.{key}": x for key, x in stored_tensors(part).items()}
    return tensors


def arrays_of(module: nn.Module) -> dict[str, Array]:
    return {name: x.detach().cpu().numpy() for name, x in stored_tensors(module).items()}


@torch.no_grad()
def load_arrays(module: nn.Module, arrays: Mapping[str, Array]) -> None:
    """A tensor that `arrays` lacks is newer than the checkpoint, and keeps its first value."""
    tensors = stored_tensors(module)
    for name, array in arrays.items():
        if name not in tensors or tensors[name].shape != array.shape:
            raise RunError(f"The checkpoint's '{name}', of shape {array.shape}, fits no network.")
        tensors[name].copy_(torch.tensor(array))
