"""Moving values into and out of replay's large tensors, on either device."""

import math

import numpy as np
import torch
from torch import Tensor

from marl.core.slices import DistantArray, row_slices
from marl.core.spaces import Array


def write(tensor: Tensor, rows: slice | Array, values: Array) -> None:
    """On a CPU it goes through NumPy, whose calls cost a fraction of torch's."""
    if tensor.is_cpu:
        tensor.numpy()[rows] = values
    else:
        tensor[rows] = torch.from_numpy(values).to(tensor.device)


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
