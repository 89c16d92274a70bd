"""Private copies of the global random generators, for environments that seed or draw from them.

Without them, an evaluation that calls `np.random.seed` would rewind the training worlds, and one
that calls `torch.manual_seed` the learner's exploration.
"""

import random
import sys
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from marl.core.seeds import GPU_SEEDED


class Kind(NamedTuple):
    fresh: Callable[[int], Any]  # a state, from a seed
    get: Callable[[], Any]
    set: Callable[[Any], None]
    draw: Callable[[], float]


def loaded_kinds() -> dict[str, Kind]:
    """Torch counts only if something else has imported it, and a GPU only while a run uses it."""
    kinds = {
        "numpy": Kind(
            np.random.MT19937,
            np.random.get_bit_generator,  # type: ignore[attr-defined]
            np.random.set_bit_generator,  # type: ignore[attr-defined]
            np.random.random,
        ),
        "random": Kind(
            lambda seed: random.Random(seed).getstate(),
            random.getstate,
            random.setstate,
            random.random,
        ),
    }
    if torch := sys.modules.get("torch"):
        kinds["torch"] = Kind(
            lambda seed: torch.Generator().manual_seed(seed).get_state(),
            torch.get_rng_state,
            torch.set_rng_state,
            lambda: torch.rand((), dtype=torch.float64).item(),
        )
        if GPU_SEEDED.get():
            cuda = torch.cuda
            kinds["cuda"] = Kind(
                int,  # the seed stands for the state until it is first set
                cuda.get_rng_state,
                lambda x: cuda.manual_seed_all(x) if isinstance(x, int) else cuda.set_rng_state(x),
                lambda: torch.rand((), dtype=torch.float64, device="cuda").item(),
            )
    return kinds


class PrivateGenerators:
    """Within `with`, the named global generators are this object's own."""

    def __init__(self, names: Iterable[str], seed: int | None = None) -> None:
        loaded = loaded_kinds()
        self.kinds = {name: loaded[name] for name in names}
        self.seed(random.SystemRandom().getrandbits(63) if seed is None else seed)

    def seed(self, seed: int) -> None:
        self.states = {name: kind.fresh(seed) for name, kind in self.kinds.items()}

    def swap(self, *_: object) -> None:
        for name, kind in self.kinds.items():
            outer = kind.get()
            kind.set(self.states[name])
            self.states[name] = outer

    __enter__ = __exit__ = swap

    def used_since(self, seed: int) -> set[str]:
        """Those that have been seeded or drawn from since `seed`. One loaded later may have."""
        now, untouched = self._draws(), PrivateGenerators(self.kinds, seed)._draws()
        return {name for name in loaded_kinds() if name not in now or now[name] != untouched[name]}

    def _draws(self) -> dict[str, float]:
        with self:
            return {name: kind.draw() for name, kind in self.kinds.items()}
