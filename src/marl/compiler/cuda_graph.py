"""Repeating torch work on a GPU as one launch. It is called like a tape, under the same rules."""

from collections import Counter
from collections.abc import Hashable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from marl.compiler.tape import KEPT_RECORDINGS, Work

WARM_UP_CALLS = 3  # real ones, in which the libraries allocate what they cannot during a capture


class _Capture(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: list[Any]
    outputs: Any


class CudaGraph:
    def __init__(self, work: Work) -> None:
        self.work = work
        self.calls = Counter[Hashable]()
        self.captures: dict[Hashable, _Capture] = {}

    def __call__(self, *inputs: Any) -> Any:
        key = tuple(x.shape if isinstance(x, Tensor) else x for x in inputs)
        self.calls[key] += 1
        if key not in self.captures:
            if len(self.captures) == KEPT_RECORDINGS:
                return self.work(*inputs)
            if self.calls[key] <= WARM_UP_CALLS:
                return self._warm_up(inputs)
            self.captures[key] = self._capture(inputs)
        capture = self.captures[key]
        for own, given in zip(capture.inputs, inputs, strict=True):
            if isinstance(own, Tensor):
                own.copy_(given)
        capture.graph.replay()
        return capture.outputs

    def _warm_up(self, inputs: tuple[Any, ...]) -> Any:
        """Torch asks for this to be on a stream other than the usual one."""
        usual, side = torch.cuda.current_stream(), torch.cuda.Stream()
        side.wait_stream(usual)
        with torch.cuda.stream(side):
            outputs = self.work(*inputs)
        usual.wait_stream(side)
        return outputs

    def _capture(self, inputs: tuple[Any, ...]) -> _Capture:
        """Capturing computes nothing, so the work is still to be done afterwards."""
        graph = torch.cuda.CUDAGraph()
        own = [x.clone() if isinstance(x, Tensor) else x for x in inputs]
        with torch.cuda.graph(graph):
            return _Capture(graph, own, self.work(*own))
