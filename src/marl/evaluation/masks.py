"""Watching which sub-policies CoachReg's agents choose, and which their coach would."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from marl.core.spaces import Array
from marl.deploy.actor import Actor
from marl.envs.contract import Environment
from marl.evaluation.drivers import PolicyDriver
from marl.networks.masks import Coach, choose_mask
from marl.networks.stored import load_arrays


class MaskDriver(PolicyDriver):
    """The coach is only watched: it has no say in any action."""

    def __init__(
        self, env: Environment, group: str, actor: Actor, saved: Mapping[str, Any]
    ) -> None:
        super().__init__(env, group, actor)
        own, architecture = env.groups[group], actor.policy.architecture
        self.coach = None
        if (own.size, own.observation_size) == (len(saved["agents"]), saved["observation_size"]):
            with torch.random.fork_rng(devices=[]):
                self.coach = Coach(own.size * own.observation_size, architecture)
            load_arrays(self.coach, saved["coach"])
        self.masks: dict[str, Array] = {}
        self.counts = MaskCounts(env.worlds, own.size, architecture.masks)

    @torch.no_grad()
    def act(self) -> Array:
        policy = self.actor.policy
        observation = torch.from_numpy(self.env.views[self.group].observation).transpose(0, 1)
        memory = torch.from_numpy(self.actor.memory)
        features, _ = policy.encoder.step(observation, memory, policy.normalizer)
        logits = {"mask": policy.masked.logits(features).transpose(0, 1)}
        if self.coach:
            logits["coach_mask"] = self.coach(policy.normalizer(observation))[0]
        self.masks = {
            name: choose_mask(x, sample=False).bool().numpy() for name, x in logits.items()
        }
        self.counts.add(self.masks["mask"])
        return super().act()

    def restart(self, which: Array) -> None:
        super().restart(which)
        self.counts.clear(which)

    def notes(self) -> dict[str, Array]:
        return self.masks

    def metrics(self) -> dict[str, Array]:
        return self.counts.metrics()


class MaskCounts:
    """How often, in each world's episode, each agent has used each mask and pairs have agreed."""

    def __init__(self, worlds: int, agents: int, masks: int) -> None:
        self.uses = np.zeros((worlds, agents, masks))
        self.agreements = np.zeros(worlds)

    def add(self, masks: Array) -> None:
        """One step's one-hot masks, [world, agent, mask]."""
        self.uses += masks
        users = masks.sum(1)
        self.agreements += (users * (users - 1)).sum(1)

    def clear(self, which: Array) -> None:
        self.uses[which] = self.agreements[which] = 0

    def metrics(self) -> dict[str, Array]:
        """The entropy in bits of an agent's use of masks, and the share of pairs that agree."""
        agents, steps = self.uses.shape[1], self.uses[:, 0].sum(1)
        shares = self.uses / steps[:, None, None]
        metrics = {"mask_entropy": (shares * np.log2(1 / shares.clip(1e-12))).sum(2).mean(1)}
        if agents > 1:
            metrics["mask_agreement"] = self.agreements / (steps * agents * (agents - 1))
        return metrics
