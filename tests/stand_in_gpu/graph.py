"""A CUDA graph: the same operations, with the same constants, on the same memory."""

from contextlib import contextmanager

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from stand_in_gpu.card import storage_of, tensors_in


@contextmanager
def unwatched():
    with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch(), torch.no_grad():
        yield


class Graph:
    def __init__(self, card):
        self.card = card
        self.steps = []
        self.originals = {}  # of the storages that the capture writes in

    @contextmanager
    def capturing(self):
        """A capture computes nothing. Here it must, for the shapes, so that is undone after it."""
        card = self.card
        card.wait("capture")
        existing, drawn = set(card.storages), card.generator.get_state()
        card.capture = self
        try:
            yield
        finally:
            card.capture = None
            card.generator.set_state(drawn)
            with unwatched():
                for storage, original in self.originals.items():
                    storage.copy_(original)
                for storage in set(card.storages) - existing:
                    storage.fill_(255)  # NaN, until the first replay
            self.originals.clear()

    def protect(self, tensors):
        for storage in set(map(storage_of, tensors)) - self.originals.keys():
            self.originals[storage] = storage.clone()

    def record(self, *step):
        self.steps.append(tree_map_only(Tensor, self._fixed, step))

    def _fixed(self, tensor):
        """A tensor on the GPU is recorded by its address, and one on the host by its value."""
        return tensor.data if self.card.holds(tensor) else tensor.detach().clone()

    def replay(self):
        self.card.forbid_in_capture("a replay")
        self.card.launches["graph"] += 1
        with unwatched():
            for operation, arguments, named, outputs in self.steps:
                result = self.card.run(operation, arguments, named)
                for output, values in zip(outputs, tensors_in(result), strict=False):
                    output.copy_(values)
