"""Moving values into and out of replay's large tensors, on either device."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from marl.core.slices import DistantArray, row_slices
from marl.core.spaces import Array


class _Upload:
    def __init__(self, tensor: Tensor) -> None:
        self.tensor = tensor

    def __setitem__(self, rows: Any, values: Any) -> None:
        if not isinstance(values, float):  # which needs no copy from the host
            values = torch.as_tensor(values, dtype=self.tensor.dtype).to(self.tensor.device)
        self.tensor[rows] = values


def writable(tensor: Tensor) -> Array | _Upload:
    """What to assign arrays to. On a CPU that is NumPy's view, at a fraction of torch's cost."""
    return tensor.numpy() if tensor.is_cpu else _Upload(tensor)


def as_array(tensor: Tensor) -> Array:
    """On a CPU, a view."""
    return (tensor if tensor.is_cpu else tensor.cpu()).numpy()


def for_saving(tensor: Tensor) -> Array | DistantArray:
    """No copy is made, so save it before the tensor changes."""
    if tensor.is_cpu:
        return tensor.numpy()
    dtype = np.dtype(str(tensor.dtype).removeprefix("torch."))
    return DistantArray(tuple(tensor.shape), dtype, lambda a, b: tensor[a:b].cpu().numpy())


def load(tensor: Tensor, saved: Array | DistantArray) -> None:
    """Fill its first rows."""
    for rows in row_slices(len(saved), tensor.itemsize * math.prod(tensor.shape[1:])):
        tensor[rows] = torch.from_numpy(saved[rows])
