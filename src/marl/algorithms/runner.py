"""The two ways to run work on the networks: from a recording, or by plain torch.

A recording is a tape of compiled kernels on a CPU, and a CUDA graph on a GPU. It skips the work's
Python, so every algorithm and network in the run must allow that by setting `replayed`.
"""

from collections.abc import Collection
from functools import partial
from typing import Any

import torch

from marl.algorithms.algorithm import Algorithm
from marl.compiler.cuda_graph import CudaGraph
from marl.compiler.tape import Tape, Work, can_record
from marl.core.device import torch_threads
from marl.core.registry import import_object
from marl.core.team import current
from marl.networks.attributes import SteadyAttributes


class Runner:
    """All the groups of a run share one, as they learn in one update."""

    def __init__(self, algorithms: Collection[Algorithm], device: torch.device) -> None:
        self.on_cpu = device.type == "cpu"
        settings = [algorithm.settings for algorithm in algorithms]
        classes = {algorithm.settings.name: type(algorithm) for algorithm in algorithms}
        networks = [x for own in settings for x in (own.network, own.critic_network) if x]
        classes |= {name: import_object(name) for name in networks}
        self.built_in = not networks and all(algorithm.built_in for algorithm in algorithms)
        # Not inherited: a class cannot answer for the code that a subclass adds.
        unwilling = [name for name, kind in classes.items() if not vars(kind).get("replayed")]
        obstacle = None
        if any(own.eager for own in settings):
            obstacle = "algorithm.eager is set"
        elif not self.on_cpu and not all(own.cuda_graph for own in settings):
            obstacle = "algorithm.cuda_graph is not set"
        elif unwilling:
            obstacle = f"{unwilling[0]} does not set `replayed`"
        elif self.on_cpu and not can_record():
            obstacle = f"torch {torch.__version__} cannot be recorded"
        self.records = obstacle is None
        fast = "recorded kernels" if self.on_cpu else "CUDA graphs"
        self.path = fast if self.records else f"plain torch, as {obstacle}"

    def prepare(self, work: Work) -> Work:
        """Nothing but the arguments and the values of tensors may differ between its calls."""
        if not self.records:
            return plain(work)
        record = partial(Tape, built_in=self.built_in) if self.on_cpu else CudaGraph
        return record(work) if self.built_in else SteadyAttributes(work, record)


def plain(work: Work) -> Work:
    return partial(_plainly, work)


def _plainly(work: Work, *inputs: Any) -> Any:
    with torch_threads(current.team.fixed_size):
        return work(*inputs)
