"""TeamReg (Roy et al., 2020): MADDPG actors that predict their teammates and are predictable."""

import torch
from torch import Tensor

from marl.algorithms.off_policy.algorithm import Losses, Score
from marl.algorithms.off_policy.maddpg import Maddpg
from marl.algorithms.off_policy.settings import TeamregSettings
from marl.core.batch import Moment, Transitions
from marl.networks.heads import Choice, divergence, mask_invalid
from marl.networks.layers import Linear


class Teamreg(Maddpg):
    Settings = TeamregSettings
    settings: TeamregSettings
    replayed = True

    def build(self, worlds: int, device: torch.device) -> None:
        super().build(worlds, device)
        settings, group = self.settings, self.group
        members, width, _ = next(self.policy.layers[-1].parameters()).shape
        # Further heads on the actor's last hidden layer: one per teammate, from the next one round.
        with torch.random.fork_rng(devices=[]):  # so that all else is drawn as it is for MADDPG
            self.heads = Linear(members, width, (group.size - 1) * group.action_size, 0.1).to(
                device
            )
        self.heads_optimizer = self.make_optimizer(self.heads, settings.actor_lr)

    def after_actor_step(self, choice: Choice, batch: Transitions, score: Score) -> Losses:
        """One loss, in two steps: for the agents that predict, then for those that they predict."""
        losses, settings = {}, self.settings
        if self.group.size > 1 and settings.predicting:
            predicted, actual = self.outputs(batch.now)
            errors = self.prediction_errors(predicted, actual.detach(), batch.now)
            scales = dict.fromkeys(
                [self.actor_optimizer, self.heads_optimizer], settings.predicting
            )
            losses["prediction"] = self.minimize(errors, batch.weight, scales)
        if self.group.size > 1 and settings.predictable:
            predicted, actual = self.outputs(batch.now)
            errors = self.prediction_errors(predicted.detach(), actual, batch.now)
            scales = {self.actor_optimizer: settings.predictable}
            losses["prediction"] = self.minimize(errors, batch.weight, scales)
        return losses

    def outputs(self, moment: Moment) -> tuple[Tensor, Tensor]:
        """Those of the predicting heads, [agent, row, teammate, action], and of the acting head."""
        hidden = self.policy.layers[:-1](self.policy.encoder(moment.observation, moment.past))
        predicted = self.heads(hidden).unflatten(-1, (-1, self.group.action_size))
        return predicted, self.policy.layers[-1](hidden)

    def prediction_errors(self, predicted: Tensor, actual: Tensor, moment: Moment) -> Tensor:
        """Each [agent, row]'s errors, summed over its teammates and divided by the team's size."""
        agents = self.group.size

        def of_teammates(x: Tensor) -> Tensor:
            return torch.stack([x.roll(-shift, 0) for shift in range(1, agents)], 2)

        if self.group.discrete:
            valid = of_teammates(moment.valid_actions)
            errors = divergence(
                *(mask_invalid(x, valid) for x in (of_teammates(actual), predicted))
            )
        else:
            errors = (predicted.tanh() - of_teammates(actual.tanh())).square().sum(-1)
        return (errors * of_teammates(moment.active)).sum(-1) / agents
