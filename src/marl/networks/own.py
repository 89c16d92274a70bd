"""A user's own torch modules, made into stacks like the built-in layers."""

import sys
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.func import functional_call

from marl.core.errors import UserError
from marl.networks.layers import Linear


class Stack(nn.Module):
    """Copies of a plain module, whose tensors are held as [member, value], as `Adam` needs.

    They are stored under the module's own names for them.
    """

    def __init__(self, copies: Sequence[nn.Module]) -> None:
        super().__init__()
        self.members = len(copies)
        self.template = copies[:1]  # in a sequence, so that its own tensors are no part of this
        self.slots: dict[str, tuple[str, torch.Size]] = {}  # for each name: an attribute, a shape
        tensors = [dict(_named_tensors(copy)) for copy in copies]
        attributes: dict[int, str] = {}  # a tensor that has two names is held once
        for name, first in tensors[0].items():
            if id(first) not in attributes:
                attributes[id(first)] = attribute = f"tensor_{len(attributes)}"
                stacked = torch.stack([own[name].detach().flatten() for own in tensors])
                setattr(
                    self, attribute, (nn.Parameter if first.requires_grad else nn.Buffer)(stacked)
                )
            self.slots[name] = attributes[id(first)], first.shape

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        names = {attribute: name for name, (attribute, _) in self.slots.items()}
        for attribute, name in names.items():
            tensor = getattr(self, attribute)
            destination[f"{prefix}own.{name}"] = tensor if keep_vars else tensor.detach()

    def run(self, member: int, *inputs: Tensor) -> Any:
        tensors = {
            name: getattr(self, attribute)[member].view(shape)
            for name, (attribute, shape) in self.slots.items()
        }
        module = self.template[0].train(self.training)
        return functional_call(module, tensors, inputs, tie_weights=False)

    def forward(self, *inputs: Tensor) -> Any:
        return self.run(0, *inputs)


def as_stack(module: nn.Module) -> nn.Module:
    """A stack of one, unless the module is built of stacked layers or holds no tensors."""
    is_stacked = any(isinstance(layer, Linear) for layer in module.modules())
    return module if is_stacked or not module.state_dict() else Stack([module])


class OwnLayers(Stack):
    """What `algorithm.network` names, in the place of a `Perceptron`."""

    def __init__(self, name: str, members: int, sizes: Sequence[int]) -> None:
        inputs, *hidden, outputs = sizes
        network = _imported(name)
        copies = [network(inputs, outputs, tuple(hidden)) for _ in range(members)]
        if not any(x.requires_grad for x in copies[0].parameters()):
            raise UserError(f"The network '{name}' has no parameters to learn.")
        with torch.no_grad():
            shape = [*copies[0].eval()(torch.zeros(2, inputs)).shape]
        if shape != [2, outputs]:
            raise UserError(f"For 2 rows, '{name}' should give {[2, outputs]} values, not {shape}.")
        super().__init__(copies)

    def forward(self, *parts: Tensor, frozen: bool = False) -> Tensor:
        """As `Perceptron.forward`, but `frozen` saves no work."""
        leading = parts[0].shape[:-1]
        x = torch.cat([part.expand(*leading, -1) for part in parts], -1)
        rows = x.contiguous().view(self.members, -1, x.shape[-1])
        y = torch.stack([self.run(member, rows[member]) for member in range(self.members)])
        return y.reshape(*leading, y.shape[-1])


def _named_tensors(module: nn.Module) -> Iterator[tuple[str, Tensor]]:
    """Every place that holds a tensor, once each, even if a layer goes by two names."""
    for prefix, layer in module.named_modules():
        yield from layer.named_parameters(prefix, recurse=False, remove_duplicate=False)
        yield from layer.named_buffers(prefix, recurse=False, remove_duplicate=False)


def _imported(name: str) -> type[nn.Module]:
    """The name may come from a stranger's checkpoint, so this never imports anything itself."""
    module, _, attribute = name.partition(":")
    if module not in sys.modules:
        raise UserError(
            f"The policy uses the network '{name}'. If that is safe, import {module} first."
        )
    network = vars(sys.modules[module]).get(attribute)
    if not (isinstance(network, type) and issubclass(network, nn.Module)):
        raise UserError(f"The network '{name}' should be a subclass of torch.nn.Module.")
    return network
