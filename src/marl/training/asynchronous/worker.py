"""A worker: it plays the episodes that it is given, and learns as it goes."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from multiprocessing.connection import Connection

import numpy as np
import torch

from marl.algorithms.on_policy.a3c import A3c
from marl.algorithms.on_policy.trajectory import Decision, Trajectory
from marl.core.device import seeded_torch
from marl.core.errors import blaming
from marl.core.seeds import episode_seed
from marl.core.spaces import Array
from marl.envs.contract import Environment, newly_masked
from marl.envs.finite import check_views
from marl.envs.registry import make_environment
from marl.envs.settings import EnvSettings
from marl.evaluation.episodes import Tally


@dataclass
class Report:
    steps: int = 0
    metrics: dict[str, Array] = field(default_factory=dict)  # a demonstration has none
    losses: list[dict[str, float]] = field(default_factory=list)  # for each update
    masked: set[str] = field(default_factory=set)  # as `Trainer.masked`
    # By kind: the policy's decisions, and those in which its likeliest action was valid.
    decisions: Counter[str] = field(default_factory=Counter)
    valid: Counter[str] = field(default_factory=Counter)

    def valid_rates(self) -> dict[str, Array]:
        rates = {f"valid_rate/{kind}": self.valid[kind] / n for kind, n in self.decisions.items()}
        if rates:
            rates["valid_rate"] = self.valid.total() / self.decisions.total()
        return {name: np.array([rate]) for name, rate in rates.items()}


class Player:
    """One episode, in which all that is random follows from the run's seed and its number."""

    def __init__(
        self,
        algorithm: A3c,
        env: Environment,
        seed: int,
        episode: int,
        finite_horizon: bool = False,
    ) -> None:
        self.finite_horizon = finite_horizon
        self.algorithm, self.settings, self.env = algorithm, algorithm.settings, env
        ((self.group, self.view),) = env.views.items()
        self.generator = np.random.default_rng(episode_seed(seed, "act", episode))
        self.override_rate = algorithm.override_rate(episode)
        drawn = self.generator.random() < self.settings.demonstrations
        self.expert = self.settings.expert if drawn or episode < self.settings.priming else None
        labelled = episode < self.settings.priming + self.settings.dagger
        self.teacher = self.settings.expert if labelled else None
        self.trajectories = [Trajectory() for _ in algorithm.group.agents]
        self.habits: dict[tuple[int, bytes, bytes], int] = {}  # the action for each situation
        self.report = Report()
        with blaming("The environment"):
            env.reset(episode_seed(seed, "train", episode))
        check_views(env)

    def play(self, step: int) -> Report:
        """`step` is the run's, for the learning rate."""
        env, report, tally = self.env, self.report, Tally(self.env)
        learn = self.algorithm.imitate if self.expert else self.algorithm.update
        while True:
            actions = self._demonstrate(self.expert) if self.expert else self._act()
            report.masked |= newly_masked(env)
            acted = self.view.active[0].tolist()
            metrics = tally.step({self.group: actions[None]})
            report.steps += 1
            self._take_rewards(acted)
            due = env.done[0] or report.steps % self.settings.rollout == 0
            # An agent that has left may yet be paid, so its last decisions wait for the end.
            ready = [x for x in self.trajectories if env.done[0] or not x.terminated]
            if due and (losses := learn(ready, step)):
                report.losses.append(losses)
            if env.done[0]:
                report.metrics = {} if self.expert else metrics | report.valid_rates()
                return report

    def _demonstrate(self, expert: str) -> Array:
        actions: Array = self.env.scripted_actions(expert, self.group)[0]
        for _, agent in self._deciding():
            self._record(agent, int(actions[agent]))
        return actions

    def _act(self) -> Array:
        valid = self._valid_actions()
        actions: Array = valid.argmax(-1)  # the only one, for an agent with nothing to decide
        deciding = []
        for kind, agent in self._deciding():
            if (earlier := self.habits.get(self._situation(agent))) is None:
                deciding.append((kind, agent))
            else:
                actions[agent] = earlier
        if not deciding:
            return actions
        agents = [agent for _, agent in deciding]
        outputs = self.algorithm.logits(self.view.observation[0, agents], agents)
        labels = self.env.scripted_actions(self.teacher, self.group)[0] if self.teacher else None
        for (kind, agent), logits in zip(deciding, outputs, strict=True):
            self.report.decisions[kind] += 1
            self.report.valid[kind] += bool(valid[agent, logits.argmax()])
            action, value_weight = self.algorithm.choose(logits, valid[agent], self.generator)
            decision = self._record(agent, action)
            decision.value_weight = value_weight
            decision.label = None if labels is None else int(labels[agent])
            if self.generator.random() < self.override_rate:
                decision.action, decision.overridden = self._override(kind, agent), True
                decision.value_weight *= kind not in self.settings.guidance
            actions[agent] = decision.action
            if self.settings.consistent:
                self.habits[self._situation(agent)] = decision.action
        return actions

    def _situation(self, agent: int) -> tuple[int, bytes, bytes]:
        view = self.view
        return agent, view.observation[0, agent].tobytes(), view.valid_actions[0, agent].tobytes()

    def _override(self, kind: str, agent: int) -> int:
        guide, share = self.settings.guide, self.settings.guidance.get(kind, 0)
        if guide and self.generator.random() < share:
            return int(self.env.scripted_actions(guide, self.group)[0, agent])
        return int(self.generator.choice(np.flatnonzero(self._valid_actions()[agent])))

    def _deciding(self) -> Iterator[tuple[str, int]]:
        for kind, mask in self.env.decisions(self.group).items():
            yield from ((kind, agent) for agent in mask[0].nonzero()[0].tolist())

    def _valid_actions(self) -> Array:
        group = self.algorithm.group
        if group.masks_actions:
            return np.asarray(self.view.valid_actions[0])
        return np.ones((group.size, group.action_size), np.bool_)

    def _record(self, agent: int, action: int) -> Decision:
        observation, valid = self.view.observation[0, agent], self._valid_actions()[agent]
        decision = Decision(observation.copy(), valid.copy(), action, agent)
        self.trajectories[agent].decisions.append(decision)
        return decision

    def _take_rewards(self, acted: list[bool]) -> None:
        """An agent that was cut off earlier shows as terminated, and must still bootstrap."""
        rewards = self.algorithm.take_rewards(self.view.reward.astype(float), self.env.done)
        ends = (self.view.terminated[0] | (self.finite_horizon and self.env.done[0])).tolist()
        for agent, (trajectory, reward) in enumerate(
            zip(self.trajectories, rewards[0].tolist(), strict=True)
        ):
            trajectory.earn(reward)
            if acted[agent]:
                trajectory.terminated = ends[agent]
                if ends[agent] and trajectory.decisions:
                    trajectory.decisions[-1].final = True


def serve(
    pipe: Connection, algorithm: A3c, settings: EnvSettings, seed: int, finite_horizon: bool
) -> None:
    """The algorithm's tensors lie in shared memory, so each update reaches every worker."""
    if scale := algorithm.reward_scale:
        scale.returns = scale.returns.clone()  # but for these, which follow this worker's episodes
    with (
        seeded_torch(seed, 1, torch.device("cpu")),
        closing(make_environment(settings, 1, "train")) as env,
    ):
        pipe.send("ready")
        while True:
            episode, step = pipe.recv()
            pipe.send(Player(algorithm, env, seed, episode, finite_horizon).play(step))
