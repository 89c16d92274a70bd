"""One episode of a worker: it acts for a world's agents, and learns as it goes."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from marl.algorithms.a3c.algorithm import A3c
from marl.algorithms.a3c.trajectory import Decision, Trajectory
from marl.core.seeds import episode_seed
from marl.core.spaces import Array, View


class Player:
    """Each step is `act`, then `observe`. Its draws follow from the seed and the episode."""

    def __init__(
        self,
        algorithm: A3c,
        view: View,
        decisions: Callable[[], Mapping[str, Array]],  # by kind: who decides now, [world, agent]
        script: Callable[[str], Array],  # what a scripted policy would do now, [world, agent]
        seed: int,
        episode: int,
    ) -> None:
        self.algorithm, self.settings = algorithm, algorithm.settings
        self.view, self.decisions, self.script = view, decisions, script
        self.generator = np.random.default_rng(episode_seed(seed, "act", episode))
        self.override_rate = algorithm.override_rate(episode)
        drawn = self.generator.random() < self.settings.demonstrations
        self.expert = self.settings.expert if drawn or episode < self.settings.priming else None
        labelled = episode < self.settings.priming + self.settings.dagger
        self.teacher = self.settings.expert if labelled else None
        self.trajectories = [Trajectory() for _ in algorithm.group.agents]
        self.habits: dict[tuple[int, bytes, bytes], int] = {}  # the action for each situation
        self.steps = 0
        self.losses: list[dict[str, float]] = []  # for each update
        # By kind: the policy's decisions, and those in which its likeliest action was valid.
        self.decided, self.valid = Counter[str](), Counter[str]()

    def act(self) -> Array:
        self.acted = self.view.active[0].tolist()
        return self._demonstrate(self.expert) if self.expert else self._decide()

    def observe(self, done: Array, finite_horizon: bool, step: int) -> None:
        """`step` is the run's, for the learning rate."""
        self.steps += 1
        self._take_rewards(done, finite_horizon)
        if done[0] or self.steps % self.settings.rollout == 0:
            learn = self.algorithm.imitate if self.expert else self.algorithm.update
            # An agent that has left may yet be paid, so its last decisions wait for the end.
            if losses := learn([x for x in self.trajectories if done[0] or not x.terminated], step):
                self.losses.append(losses)

    def valid_rates(self) -> dict[str, Array]:
        rates = {f"valid_rate/{kind}": self.valid[kind] / n for kind, n in self.decided.items()}
        if rates:
            rates["valid_rate"] = self.valid.total() / self.decided.total()
        return {name: np.array([rate]) for name, rate in rates.items()}

    def _demonstrate(self, expert: str) -> Array:
        actions: Array = self.script(expert)[0]
        for _, agent in self._deciding():
            self._record(agent, int(actions[agent]))
        return actions

    def _decide(self) -> Array:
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
        labels = self.script(self.teacher)[0] if self.teacher else None
        for (kind, agent), logits in zip(deciding, outputs, strict=True):
            self.decided[kind] += 1
            self.valid[kind] += bool(valid[agent, logits.argmax()])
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
            return int(self.script(guide)[0, agent])
        return int(self.generator.choice(np.flatnonzero(self._valid_actions()[agent])))

    def _deciding(self) -> Iterator[tuple[str, int]]:
        for kind, mask in self.decisions().items():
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

    def _take_rewards(self, done: Array, finite_horizon: bool) -> None:
        """An agent that was cut off earlier shows as terminated, and must still bootstrap."""
        rewards = self.algorithm.take_rewards(self.view.reward.astype(float), done)
        ends = (self.view.terminated[0] | (finite_horizon and done[0])).tolist()
        for agent, (trajectory, reward) in enumerate(
            zip(self.trajectories, rewards[0].tolist(), strict=True)
        ):
            trajectory.earn(reward)
            if self.acted[agent]:
                trajectory.terminated = ends[agent]
                if ends[agent] and trajectory.decisions:
                    trajectory.decisions[-1].final = True
