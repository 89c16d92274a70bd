"""Torch's Python calls, where devices are named: a tensor's `device`, `to` and `device=`."""

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from stand_in_gpu.card import tensors_in

GPU = torch.device("cuda", 0)
ANSWERS = {Tensor.device.__get__: GPU, Tensor.is_cuda.__get__: True, Tensor.is_cpu.__get__: False}
FROM_PYTHON = (torch.tensor, torch.as_tensor, torch.asarray, Tensor.new_tensor)


def is_gpu(device):
    return torch.device(device).type == "cuda"


class Placement(TorchFunctionMode):
    def __init__(self, card):
        super().__init__()
        self.card = card

    def __torch_function__(self, function, types, arguments=(), named=None):
        card, named = self.card, dict(named or {})
        if function in ANSWERS and card.holds(arguments[0]):
            return ANSWERS[function]
        if function in (Tensor.numpy, Tensor.__array__) and card.holds(arguments[0]):
            raise TypeError("can't convert cuda:0 device type tensor to numpy")
        if function is Tensor.tolist:
            return self.moved(arguments[0], False).tolist()
        if function in (Tensor.cpu, Tensor.cuda):
            return self.moved(arguments[0], function is Tensor.cuda)
        if function is Tensor.to:
            return self.to(*arguments, **named)
        if function is Tensor.pin_memory:
            return arguments[0].clone()
        named.pop("pin_memory", None)  # it is as any other memory of the host's

        on_gpu = any(map(card.holds, tensors_in((arguments, named))))
        if named.get("device") is None and function not in FROM_PYTHON:
            with card.allocating(on_gpu):  # what torch makes inside goes beside the arguments
                return function(*arguments, **named)
        on_gpu = on_gpu if named.get("device") is None else is_gpu(named["device"])
        named["device"] = "cpu"
        with card.allocating(on_gpu and function not in FROM_PYTHON):
            made = function(*arguments, **named)
        if function in FROM_PYTHON:
            return self.moved(made, on_gpu)
        return made if card.holds(made) == on_gpu else self.like(made, on_gpu, fill=True)

    def to(self, tensor, *arguments, copy=False, **named):
        device, dtype, non_blocking, _ = torch._C._nn._parse_to(*arguments, **named)
        if others := tensors_in(arguments):
            on_gpu = self.card.holds(others[0])
        else:
            on_gpu = self.card.holds(tensor) if device is None else is_gpu(device)
        return self.moved(tensor, on_gpu, non_blocking).to(dtype or tensor.dtype, copy=copy)

    def moved(self, tensor, on_gpu, non_blocking=False):
        if self.card.holds(tensor) == on_gpu:
            return tensor
        return self.like(tensor, on_gpu).copy_(tensor, non_blocking)

    def like(self, tensor, on_gpu, fill=False):
        """`fill` is for such as `zeros_like(x, device=...)`, where nothing really crosses over."""
        with torch._C._DisableTorchDispatch():
            made = tensor.clone() if fill else torch.empty_like(tensor)
        if on_gpu:
            self.card.take(made)
        return made
