"""Seeds for worlds. Each purpose has its own stream, so no two ever share an episode."""

from contextvars import ContextVar
from typing import Literal, TypeAlias, get_args

import numpy as np

from marl.core.spaces import Array

Stream: TypeAlias = Literal["train", "select", "evaluate", "act"]
# Whether a run draws from the GPU's generator. Merely reading that would start CUDA.
GPU_SEEDED = ContextVar("GPU_SEEDED", default=False)


def stream_seeds(seed: int, stream: Stream, count: int) -> Array:
    """`count` uint64s. Asking for more only adds to the end."""
    sequence = np.random.SeedSequence(seed, spawn_key=[get_args(Stream).index(stream)])
    return sequence.generate_state(count, np.uint64)


def action_generator(seed: int) -> np.random.Generator:
    return np.random.default_rng(stream_seeds(seed, "act", 1))


def episode_seed(seed: int, stream: Stream, episode: int) -> Array:
    """One uint64 for a numbered episode, whichever process plays it."""
    sequence = np.random.SeedSequence(seed, spawn_key=[get_args(Stream).index(stream), episode])
    return sequence.generate_state(1, np.uint64)
