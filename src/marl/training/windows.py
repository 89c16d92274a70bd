"""Training metrics, averaged over the latest episodes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from marl.core.spaces import Array
from marl.evaluation.episodes import AGENT


class Windows:
    """The latest training episodes' values of each metric."""

    def __init__(self, size: int, sizes: Mapping[str, int]) -> None:
        self.size = size
        self.sizes = sizes
        self.values: dict[str, Array] = {}
        self.pending: dict[str, list[Array]] = {}  # joined only when read, as windows can be long

    def extend(self, metrics: Mapping[str, Array]) -> None:
        for name, values in metrics.items():
            self.pending.setdefault(name, []).append(values)

    def state(self) -> dict[str, Any]:
        for name, parts in self.pending.items():
            size = self.sizes.get("return" if "return/" in name else name, self.size)
            values = np.concatenate([self.values.get(name, []), *parts])
            self.values[name] = values[~np.isnan(values)][-size:]
        self.pending.clear()
        return self.values

    def figures(self) -> dict[str, float]:
        figures = {}
        for name, values in self.state().items():
            if len(values):
                figures[name] = float(values.mean())
                if name.startswith(AGENT):
                    figures[f"{name}/std"] = float(values.std())
        return figures
