"""What the stand-in holds, and what it has counted."""

from collections import Counter
from contextlib import contextmanager
from weakref import WeakSet

import torch
from torch import Tensor

from stand_in_gpu.cuda_only import ON_CPU


def tensors_in(value):
    if isinstance(value, Tensor):
        return [value]
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return [tensor for part in value for tensor in tensors_in(part)]
    return []


def storage_of(tensor):
    with torch._C.DisableTorchFunction():
        return tensor.untyped_storage()


class Card:
    def __init__(self, memory):
        self.limited, self.memory = memory is not None, 2**40 if memory is None else memory
        self.storages = WeakSet()  # not tensors, so that every view is where its base is
        self.generator = torch.Generator()
        self.capture = None  # the graph that is being captured
        self.allocates = False  # whether a tensor that is made from no other belongs here
        self.launches = Counter()  # by operation. A graph's replay is one, named "graph"
        self.waits = Counter()  # each time that the host waits for the GPU, by cause
        self.arriving = []  # downloads that the host has not waited for: each a place and values
        self.largest_copy = 0  # in bytes, either way between the host and the GPU

    def holds(self, tensor):
        return storage_of(tensor) in self.storages

    def take(self, tensor):
        self.storages.add(storage_of(tensor))
        if self.limited and self.free() < 0:
            self.storages.remove(storage_of(tensor))
            raise torch.OutOfMemoryError("CUDA out of memory.")

    def free(self):
        return self.memory - sum(storage.nbytes() for storage in self.storages)

    def wait(self, cause):
        self.forbid_in_capture(cause)
        self.waits[cause] += 1
        while self.arriving:
            with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
                Tensor.copy_(*self.arriving.pop())

    def forbid_in_capture(self, what):
        if self.capture:
            raise RuntimeError(f"CUDA error: {what} is not permitted when stream is capturing")

    def idle_generator(self):
        self.forbid_in_capture("reading or setting the generator's state")
        return self.generator

    @contextmanager
    def allocating(self, here):
        usual, self.allocates = self.allocates, here
        try:
            yield
        finally:
            self.allocates = usual

    def run(self, operation, arguments, named):
        """One that draws is lent the GPU's generator in place of the CPU's."""
        if torch.Tag.nondeterministic_seeded not in operation.tags:
            return ON_CPU.get(operation.overloadpacket, operation)(*arguments, **named)
        if named.get("generator") is not None:
            raise RuntimeError("Expected a 'cuda' device type for generator but found 'cpu'")
        hosts = torch.get_rng_state()
        torch.set_rng_state(self.generator.get_state())
        try:
            return operation(*arguments, **named)
        finally:
            self.generator.set_state(torch.get_rng_state())
            torch.set_rng_state(hosts)
