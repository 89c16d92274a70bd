"""How work on the networks is run: on the compiled kernels, from a recording, or by plain torch."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch

from marl.algorithms.settings import AlgorithmSettings
from marl.core.device import kernel_threads, torch_threads
from marl.networks.cuda_graph import CudaGraph
from marl.networks.kernels.launch import kernels_enabled
from marl.networks.tape import Tape, Work, can_record


class Runner:
    """All the groups of a run share one, as they learn in one update."""

    def __init__(self, settings: Sequence[AlgorithmSettings], device: torch.device) -> None:
        eager = any(own.eager for own in settings)
        self.kernels = device.type == "cpu" and not eager
        self.graphs = device.type == "cuda" and not eager and all(x.cuda_graph for x in settings)

    def prepare(self, work: Work, replayable: bool) -> Work:
        """`work` is `replayable` if nothing but the values of tensors differs between its calls."""
        if not self.kernels:
            return CudaGraph(work) if self.graphs and replayable else partial(_plainly, work)
        return Tape(work) if replayable and can_record() else partial(_on_kernels, work)


def _plainly(work: Work, *inputs: Any) -> Any:
    with torch_threads(kernel_threads()):
        return work(*inputs)


def _on_kernels(work: Work, *inputs: Any) -> Any:
    with kernels_enabled():
        return work(*inputs)
