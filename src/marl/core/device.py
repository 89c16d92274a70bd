"""Torch's process-wide state: the device, threads and random generators."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import torch

from marl.core.errors import UserError
from marl.core.spaces import Array


def choose_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise UserError("device: 'cuda' needs a GPU, and torch finds none. Use device=cpu.")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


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
    with torch.random.fork_rng(gpus), torch_threads(threads):
        torch.manual_seed(seed)
        # The moments of dead units decay into denormal numbers, on which a CPU is very slow.
        torch.set_flush_denormal(True)
        try:
            yield
        finally:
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
