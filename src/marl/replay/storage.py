"""Moving values into and out of replay's large tensors, on either device."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from marl.core.slices import DistantArray, row_slices
from marl.core.spaces import Array


def upload(array: Array, device: torch.device) -> Tensor:
    """A GPU reads it from a pinned copy, so the host need not wait for the work that is queued."""
    tensor = torch.from_numpy(array)
    return tensor if device.type == "cpu" else tensor.pin_memory().to(device, non_blocking=True)


class _Upload:
    def __init__(self, tensor: Tensor) -> None:
        self.tensor = tensor

    def __setitem__(self, rows: Any, values: Any) -> None:
        tensor = self.tensor
        rows = upload(rows, tensor.device) if isinstance(rows, np.ndarray) else rows
        tensor[rows] = upload(np.asarray(values, _dtype(tensor), "C"), tensor.device)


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
    return DistantArray(tuple(tensor.shape), _dtype(tensor), lambda a, b: as_array(tensor[a:b]))


def _dtype(tensor: Tensor) -> np.dtype[Any]:
    return np.dtype(str(tensor.dtype).removeprefix("torch."))


def load(tensor: Tensor, saved: Array | DistantArray) -> None:
    """Fill its first rows."""
    for rows in row_slices(len(saved), tensor.itemsize * math.prod(tensor.shape[1:])):
        tensor[rows] = torch.from_numpy(saved[rows])
