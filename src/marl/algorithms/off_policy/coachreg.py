"""CoachReg (Roy et al., 2020): MADDPG actors that learn to switch sub-policies together.

A coach that sees every observation proposes one mask for all. It is needed only in training.
"""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from marl.algorithms.off_policy.algorithm import Losses, Score
from marl.algorithms.off_policy.maddpg import Maddpg
from marl.algorithms.off_policy.settings import CoachregSettings
from marl.core.batch import Moment, Transitions
from marl.networks.architecture import Architecture
from marl.networks.heads import Choice, divergence
from marl.networks.masks import Coach, choose_mask
from marl.networks.stored import arrays_of


class Coachreg(Maddpg):
    Settings = CoachregSettings
    settings: CoachregSettings
    replayed = True

    def build(self, worlds: int, device: torch.device) -> None:
        super().build(worlds, device)
        settings, group = self.settings, self.group
        self.coach = Coach(group.size * group.observation_size, self.architecture()).to(device)
        self.coach_optimizer = self.make_optimizer(self.coach, settings.actor_lr)

    def architecture(self) -> Architecture:
        return replace(super().architecture(), masks=self.settings.masks)

    def after_actor_step(self, choice: Choice, batch: Transitions, score: Score) -> Losses:
        settings, actor, coach = self.settings, self.actor_optimizer, self.coach_optimizer
        scales = {actor: settings.follow_coach, coach: settings.follow_agents}
        agreement = self.minimize(self.disagreement(batch.now), batch.weight, scales)
        scales = {actor: settings.coached_value, coach: 1}
        values = score(self.coached_actions(batch.now))[0]
        return {
            "agreement": agreement,
            "coached": self.minimize(-values, batch.weight, scales),
        }

    def disagreement(self, moment: Moment) -> Tensor:
        """KL(the coach's choice of mask ‖ each agent's), [agent, row]."""
        features = self.policy.encoder(moment.observation, moment.past)
        return divergence(self.coach(moment.observation), self.policy.masked.logits(features))

    def coached_actions(self, moment: Moment) -> Tensor:
        """What the agents do when they all use one mask, sampled from the coach."""
        mask = choose_mask(self.coach(moment.observation), sample=True)
        features = self.policy.encoder(moment.observation, moment.past)
        output = self.policy.layers[1:](self.policy.masked(features, mask))
        return self.policy.head.sample(output, moment.valid_actions).action

    def saved_policy(self) -> dict[str, Any]:
        """The coach goes along, so that recordings can set its masks beside the agents'."""
        return super().saved_policy() | {"coach": arrays_of(self.coach)}
