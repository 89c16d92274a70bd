"""Keeping score of episodes as the worlds step."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from marl.envs.base import Environment
from marl.spaces import Array
from marl.training.finite import check_views


class Tally:
    """The returns and lengths of the episodes under way."""

    def __init__(self, env: Environment) -> None:
        self.env = env
        self.returns = {name: np.zeros(view.reward.shape) for name, view in env.views.items()}
        self.lengths = np.zeros(env.worlds)

    def count_step(self) -> dict[str, Array]:
        """Call it after each step. It gives the metrics of the episodes that ended, in order."""
        env = self.env
        self.lengths += 1
        check_views(env)
        for name, view in env.views.items():
            self.returns[name] += view.reward
        if not env.done.any():
            return {}
        returns = {name: values[env.done] for name, values in self.returns.items()}
        metrics = {"return": np.concatenate(list(returns.values()), 1).mean(1)}
        if len(returns) > 1:
            metrics |= {f"return/{name}": values.mean(1) for name, values in returns.items()}
        for name, values in returns.items():
            metrics |= {f"{AGENT}{x}": values[:, i] for i, x in enumerate(env.groups[name].agents)}
        metrics["length"] = self.lengths[env.done]
        metrics |= {name: values[env.done].astype(float) for name, values in env.metrics.items()}
        for values in self.state().values():
            values[env.done] = 0
        return metrics

    def state(self) -> dict[str, Array]:
        return {"lengths": self.lengths, **{f"returns/{k}": v for k, v in self.returns.items()}}


AGENT = "agent_return/"  # the prefix of one agent's return


class Windows:
    """The latest training episodes' values of each metric."""

    def __init__(self, size: int, sizes: Mapping[str, int]) -> None:
        self.size = size
        self.sizes = sizes
        self.values: dict[str, Array] = {}
        self.pending: dict[str, list[Array]] = {}  # joined only when read, as windows can be long

    def extend(self, metrics: Mapping[str, Array]) -> None:
        for name, values in metrics.items():
            self.pending.setdefault(name, []).append(values[~np.isnan(values)])

    def state(self) -> dict[str, Any]:
        for name, parts in self.pending.items():
            size = self.sizes.get("return" if "return/" in name else name, self.size)
            self.values[name] = np.concatenate([self.values.get(name, []), *parts])[-size:]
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
