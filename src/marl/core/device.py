"""Torch's process-wide state: the device, threads and random generators."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np
import torch

from marl.core.errors import GpuFullError, UserError, notice
from marl.core.memory import shortfall
from marl.core.seeds import GPU_SEEDED
from marl.core.spaces import Array
from marl.core.team import team

# Multiply-adds in an update. One core takes about as long over these as a GPU needs just to launch
# an update's operations: an estimate, 5 ms, that has not been measured on a GPU.
GPU_PAYS_FROM = 4e8
CPU = torch.device("cpu")


def choose_device(name: str, work: float = 0) -> torch.device:
    """`work` is about how many multiply-adds an update takes, by which `auto` decides."""
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return CPU
    if name == "auto" and work < GPU_PAYS_FROM:
        notice("device=auto takes the CPU, as networks this small are too little work for a GPU.")
        return CPU
    if not (problem := _gpu_problem()):
        return torch.device("cuda")
    if name == "cuda":
        raise UserError(f"device: 'cuda' needs a GPU, and {problem}. Use device=cpu.")
    notice(f"device=auto takes the CPU, as {problem}.")
    return CPU


def _gpu_problem() -> str | None:
    """Torch also counts a GPU that is busy, or that its build has no kernels for."""
    if not torch.cuda.is_available():
        return "torch finds none"
    try:
        torch.ones(1, device="cuda").add_(1).item()
    except (RuntimeError, AssertionError) as error:
        return f"torch cannot use the GPU here ({str(error).splitlines()[0]})"
    return None


def require_gpu_memory(needed: int, what: str) -> None:
    torch.cuda.empty_cache()  # or what an earlier run in this process freed would count as taken
    if needed > (free := torch.cuda.mem_get_info()[0]):
        raise GpuFullError(f"{shortfall(needed, what, free)} free on the GPU.")


def fall_back(reason: str) -> torch.device:
    """For `auto`, once a run has failed to fit on the GPU."""
    notice(f"device=auto takes the CPU, as the GPU is too full: {reason.splitlines()[0]}")
    torch.cuda.empty_cache()
    return CPU


@contextmanager
def torch_threads(threads: int) -> Iterator[None]:
    usual = torch.get_num_threads()
    if threads != usual:
        torch.set_num_threads(threads)
    try:
        yield
    finally:
        if threads != usual:
            torch.set_num_threads(usual)


@contextmanager
def seeded_torch(seed: int, threads: int, device: torch.device) -> Iterator[None]:
    """Torch as a run needs it. The caller's generators and threads come back afterwards."""
    gpus = [torch.cuda.current_device()] if device.type == "cuda" else []
    # Torch's own threads stall whenever one of them loses its core, so only plain torch gets them.
    with torch.random.fork_rng(gpus), torch_threads(1):
        torch.default_generator.manual_seed(seed)  # `torch.manual_seed` also seeds every GPU
        if gpus:
            torch.cuda.manual_seed_all(seed)
        outer = GPU_SEEDED.set(bool(gpus) or GPU_SEEDED.get())
        np.finfo(np.float32), np.finfo(np.float64)  # which NumPy 1 measures once, with denormals
        # The moments of dead units decay into denormal numbers, on which a CPU is very slow.
        torch.set_flush_denormal(True)
        try:
            with team(threads):
                yield
        finally:
            GPU_SEEDED.reset(outer)
            torch.set_flush_denormal(False)


def keep_freed_memory() -> None:
    """Have glibc reuse the blocks that an update frees, which it does once it has freed a larger.

    Otherwise activations go back to the system, and come again a page fault at a time.
    """
    torch.empty(30 << 20, dtype=torch.uint8)


def generator_states(device: torch.device) -> dict[str, Array]:
    states = {"cpu": torch.get_rng_state().numpy()}
    if device.type == "cuda":
        states["cuda"] = torch.cuda.get_rng_state().numpy()
    return states


def load_generator_states(states: Mapping[str, Array], device: torch.device) -> None:
    torch.set_rng_state(torch.tensor(states["cpu"]))
    if device.type == "cuda" and "cuda" in states:
        torch.cuda.set_rng_state(torch.tensor(states["cuda"]))
