"""Keeping score of episodes as the worlds step."""

import numpy as np

from marl.core.spaces import Array
from marl.envs.contract import Environment
from marl.envs.finite import check_views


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
