"""Q-learning for one group of agents, alone or as a team whose values a mixer combines.

loss  (Q(o, a) − y)²,  where y = r + γ Q'(o', argmax Q(o', ·)) and ' marks the next step or a target

The Q-networks are the group's policy, so acting, saving and export are as for any actor. A mixer is
its critic: it sees the whole team, and only training needs it.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

import torch
from torch import Tensor, nn

from marl.algorithms.algorithm import Algorithm
from marl.algorithms.context import mean_of_group
from marl.algorithms.off_policy.update import Outcome
from marl.algorithms.settings import AlgorithmSettings, Idle
from marl.algorithms.value_based.settings import ValueBasedSettings
from marl.core.batch import Moment, Transitions
from marl.core.errors import UserError
from marl.networks.architecture import Architecture
from marl.networks.heads import GreedyHead
from marl.networks.optimizer import Adam
from marl.networks.own import as_stack
from marl.networks.pooling import Team


class ValueBasedAlgorithm(Algorithm):
    """As it stands this is independent Q-learning. A subclass adds a mixer, or changes a step."""

    Settings: ClassVar[type[AlgorithmSettings]] = ValueBasedSettings
    settings: ValueBasedSettings
    critic_optimizer: Adam | None  # None unless there is a mixer with parameters

    def make_mixer(self, agents: int, state_size: int) -> nn.Module | None:
        """A module from values, [agent, row], and the state, [row, size], to the team's, [row]."""
        return None

    def explore(self, output: Tensor, valid: Tensor, step: int) -> Tensor:
        """A one-hot action, from the Q-values of each [agent, world, action]."""
        return GreedyHead(self.epsilon).draw(output, valid)

    def next_value(self, values: Tensor, target_values: Tensor, valid: Tensor) -> Tensor:
        """Each agent's worth of the next step, from both networks' [agent, row, action]."""
        chooser = values if self.settings.double_q else target_values
        return (target_values * self.policy.head.best(chooser, valid)).sum(-1)

    def value_loss(self, values: Tensor, target: Tensor) -> Tensor:
        """The loss of each [agent, row], or of each [1, row] with a mixer."""
        if (huber := self.settings.huber) is None:
            return (values - target).square()
        return nn.functional.huber_loss(values, target, "none", huber)

    def architecture(self) -> Architecture:
        return replace(super().architecture(), epsilon=self.settings.final_epsilon)

    def build(self, worlds: int, device: torch.device) -> None:
        self._check_actions()
        self.epsilon = torch.ones((), device=device)
        self.target_policy = self.make_target(self.policy, self.actor_optimizer)
        mixer = self.make_mixer(self.group.size, self.group.observation_size + self.context_size)
        self.mixes = mixer is not None
        self.critic = self.target_critic = as_stack(mixer or nn.Identity()).to(device)
        self.critic_optimizer = None
        if list(self.critic.parameters()):
            self.critic_optimizer = self.make_optimizer(self.critic, self.settings.critic_lr)
            self.target_critic = self.make_target(self.critic, self.critic_optimizer)

    def idle_keys(self) -> Idle:
        yield from super().idle_keys()
        if self.critic_optimizer is None:
            for key in ("privileged", "critic", "critic_lr"):
                yield key, "it learns no critic or mixer"

    def follow_schedules(self, step: int) -> None:
        self.epsilon.fill_(self.epsilon_at(step))

    def epsilon_at(self, step: int) -> float:
        settings = self.settings
        left = max(0.0, 1 - step / settings.epsilon_steps)
        return settings.final_epsilon + left * (settings.epsilon - settings.final_epsilon)

    def statistics(self, step: int) -> dict[str, float]:
        return {"epsilon": self.epsilon_at(step)}

    def values(self, batch: Transitions, context: Sequence[Tensor]) -> Tensor:
        """Of the replayed actions: [agent, row], or [1, row] with a mixer."""
        values = (self.policy.output(batch.now) * batch.action).sum(-1)
        return _mixed(self.critic, values, batch.now, context) if self.mixes else values

    def update(
        self, batch: Transitions, context: Sequence[Tensor], next_context: Sequence[Tensor]
    ) -> Outcome:
        """Take one step on a normalised batch. The contexts are those of a critic."""
        now, after = batch.now, batch.next
        reward, discount, weight = batch.reward, batch.discount, batch.weight
        values = self.values(batch, context)
        with torch.no_grad():
            learned, lagging = self.policy.output(after), self.target_policy.output(after)
            valid = after.valid_actions if self.group.masks_actions else torch.ones_like(lagging)
            ahead = self.next_value(learned, lagging, valid.bool())
        if self.mixes:
            with torch.no_grad():
                ahead = _mixed(self.target_critic, ahead, after, next_context)
            # The team earns its agents' mean reward, for as long as any of them goes on.
            reward = reward.mean(0, keepdim=True)
            discount = (discount * now.active).amax(0, keepdim=True)
            weight = weight.amax(0, keepdim=True)
        target = reward + discount * ahead

        # `minimize` undoes a mean over the agents, which a team's one loss does not have.
        scales = {self.actor_optimizer: 1 / len(self.actor_optimizer.flat) if self.mixes else 1.0}
        if self.critic_optimizer is not None:
            scales[self.critic_optimizer] = 1.0
        loss = self.minimize(self.value_loss(values, target), weight, scales)
        shape = batch.weight.shape
        return Outcome({"value": loss}, values.detach().expand(1, *shape), target.expand(shape))

    def _check_actions(self) -> None:
        if self.group.discrete:
            return
        form = self.group.action_form
        cause = "too many combinations of choices" if form and form.scored else "continuous actions"
        raise UserError(
            f"algorithm.name: {self.settings.name} needs discrete actions, and the agents"
            f" {', '.join(self.group.agents)} have {cause}."
        )


def _mixed(mixer: nn.Module, values: Tensor, moment: Moment, context: Sequence[Tensor]) -> Tensor:
    """The team's value, [1, row]. The state is all that the first agent's critic would see.

    If that is pooled, the team's mean observation takes the place of the agent's own.
    """
    seen = [moment.observation, *context]
    if isinstance(seen[-1], Team):
        seen = [mean_of_group(moment, None), *context[:-1]]
    parts = [part[0] if part.dim() == 3 else part for part in seen]
    team: Tensor = mixer(values * moment.active, torch.cat(parts, -1))
    if team.shape != values.shape[1:]:
        raise UserError(f"The mixer should give {[*values.shape[1:]]} values, not {[*team.shape]}.")
    return team[None]
