"""Keeping score of episodes as the worlds step."""

from collections.abc import Iterator, Mapping

import numpy as np

from marl.core.errors import blaming
from marl.core.spaces import Array, any_of
from marl.envs.contract import Environment
from marl.envs.finite import check_views
from marl.evaluation.drivers import Driver

AGENT = "agent_return/"  # the prefix of one agent's return
Returns = dict[str, float]  # by group


class Tally:
    """The returns and lengths of the episodes under way."""

    def __init__(self, env: Environment) -> None:
        self.env = env
        self.returns = {name: np.zeros(view.reward.shape) for name, view in env.views.items()}
        self.played = {name: np.zeros_like(view.active) for name, view in env.views.items()}
        self.lengths = np.zeros(env.worlds)

    def step(self, actions: Mapping[str, Array]) -> dict[str, Array]:
        """Step the worlds, and give the metrics of the episodes that ended, in order."""
        env = self.env
        for name, view in env.views.items():
            self.played[name] |= view.active
        with blaming("The environment"):
            env.step(actions)
        self.lengths += 1
        check_views(env)
        for name, view in env.views.items():
            self.returns[name] += view.reward
        if not any_of(env.done):
            return {}
        (ended,) = env.done.nonzero()
        returns = {name: self.returns_of(name, ended) for name in self.returns}
        metrics = {"return": mean_return(np.concatenate(list(returns.values()), 1))}
        if len(returns) > 1:
            metrics |= {f"return/{name}": mean_return(values) for name, values in returns.items()}
        for name, values in returns.items():
            metrics |= {f"{AGENT}{x}": values[:, i] for i, x in enumerate(env.groups[name].agents)}
        metrics["length"] = self.lengths[ended]
        metrics |= {name: values[ended].astype(float) for name, values in env.metrics.items()}
        for values in self.state().values():
            values[ended] = 0
        return metrics

    def state(self) -> dict[str, Array]:
        returns = {f"returns/{name}": x for name, x in self.returns.items()}
        played = {f"played/{name}": x for name, x in self.played.items()}
        return {"lengths": self.lengths, **returns, **played}

    def returns_of(self, group: str, worlds: Array) -> Array:
        """NaN for an agent that has neither acted nor been paid: it was not in the episode."""
        returns = self.returns[group][worlds]
        return np.where(self.played[group][worlds] | (returns != 0), returns, np.nan)


def watch(env: Environment, drivers: Mapping[str, Driver], seed: Array) -> Iterator[Returns]:
    """A lone world's episode. At its start and after each step, each group's return so far."""
    with blaming("The environment"):
        env.reset(seed)
    for driver in drivers.values():
        driver.restart(np.ones(1, np.bool_))
    tally = Tally(env)
    yield dict.fromkeys(env.groups, 0.0)
    while not (ended := tally.step({group: x.act() for group, x in drivers.items()})):
        returns = {x: mean_return(tally.returns_of(x, np.array([0]))) for x in env.groups}
        yield {group: np.nan_to_num(x[0]) for group, x in returns.items()}
    yield {x: np.nan_to_num(ended.get(f"return/{x}", ended["return"])[0]) for x in env.groups}


def mean_return(returns: Array) -> Array:
    """From [episode, agent], over the agents that were in each episode. NaN if none was."""
    counts = (present := np.isfinite(returns)).sum(1)
    return np.asarray(np.where(present, returns, 0).sum(1) / np.where(counts, counts, np.nan))
