"""A3C (Mnih et al., 2016), with a validity loss, action pruning and imitation.

Workers step the shared parameters without locks. Tensors are [row, ...], a row for each decision.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from marl.algorithms.a3c.settings import A3cSettings
from marl.algorithms.a3c.trajectory import Decision, Trajectory
from marl.algorithms.algorithm import ActorCritic
from marl.core.batch import Moment
from marl.core.errors import RunError, UserError
from marl.core.spaces import Array
from marl.networks.heads import mask_invalid

GOOD_VALID_RATE = 0.9


class A3c(ActorCritic):
    Settings = A3cSettings
    settings: A3cSettings

    def build(self, worlds: int, device: torch.device) -> None:
        super().build(worlds, device)
        if not self.group.discrete:
            raise UserError("algorithm.name: A3C needs discrete actions, and these are continuous.")
        self.episodes = nn.Buffer(torch.tensor(0))  # played in finished rounds
        # The probability that an invalid choice gives way to a valid action.
        self.pruning = nn.Buffer(torch.tensor(1.0, dtype=torch.float64))

    @torch.no_grad()
    def logits(self, observations: Array, agents: Sequence[int]) -> Array:
        logits: Array = self._own_rows(
            self.policy.output(self._moment(observations)), agents
        ).numpy()
        if not np.isfinite(logits).all():
            raise RunError("The actor gave NaN or infinity.")
        return logits

    def choose(
        self, logits: Array, valid: Array, generator: np.random.Generator
    ) -> tuple[int, float]:
        """One agent's action, and its value weight. Only an unpruned mistake is invalid."""
        drawn = logits + generator.gumbel(size=len(logits))  # its argmax is a sample
        sound = valid[likeliest := int(logits.argmax())]
        if not sound and generator.random() >= float(self.pruning):
            action = int(drawn.argmax())
        elif self.settings.sample:
            action = int(np.where(valid, drawn, -np.inf).argmax())
        else:
            action = likeliest if sound else int(generator.choice(np.flatnonzero(valid)))
        return action, float(sound)

    def override_rate(self, episode: int) -> float:
        return math.exp(-self.settings.override_decay * episode)

    def update(self, trajectories: Sequence[Trajectory], step: int) -> dict[str, float]:
        """Learn from the complete decisions, which then leave their trajectories."""
        settings = self.settings
        if not (trajectories := [x for x in trajectories if x.complete]):
            return {}
        with torch.no_grad():
            latest = self._values([x.decisions[-1] for x in trajectories]).tolist()
        pairs, unit = zip(trajectories, latest, strict=True), float(self.scaled(torch.ones(())))
        returns = torch.tensor(
            [y for x, value in pairs for y in x.returns(settings.gamma, value, unit)]
        )
        decisions = [decision for x in trajectories for decision in x.take_complete()]
        actions = torch.tensor([x.action for x in decisions])
        valid = torch.from_numpy(np.stack([x.valid_actions for x in decisions]))
        value_weights = torch.tensor([x.value_weight for x in decisions])

        advantages = returns - self._values(decisions)
        logits = self._logits(decisions)
        taken = functional.one_hot(actions, self.group.action_size).bool()
        # The policy is judged among the valid actions, so a forced stop teaches it no preference.
        log_shares = mask_invalid(logits, valid | taken).log_softmax(-1)
        likelihood = log_shares[taken]
        # An override counts as far as the policy would have agreed, which keeps logits bounded.
        overridden = torch.tensor([x.overridden for x in decisions])
        credit = (advantages * torch.where(overridden, likelihood.exp(), 1)).detach()
        losses = {
            "value": value_weights * advantages.square(),
            "policy": -credit * likelihood,
            "entropy": (log_shares.exp() * log_shares).sum(-1),
            "validity": functional.binary_cross_entropy_with_logits(
                logits, valid.float(), reduction="none"
            ).sum(-1),
        }
        if decisions[0].label is None:
            total = losses["value"] + losses["policy"] + settings.entropy_bonus * losses["entropy"]
        else:  # DAgger (Ross et al., 2011). The critic gets ready for what follows.
            labels = torch.tensor([x.label for x in decisions])
            losses["imitation"] = functional.cross_entropy(logits, labels, reduction="none")
            total = losses["value"] + settings.imitation * losses["imitation"]
        if self.group.masks_actions:
            total = total + settings.validity * losses["validity"]
        # Sums, so that a decision counts the same in a short batch as in a long one.
        scales = dict.fromkeys([self.actor_optimizer, self.critic_optimizer], float(len(total)))
        self.decay_rates(step)
        self.minimize(total, torch.ones(()), scales)
        self._observe(decisions)
        return {name: loss.mean().item() for name, loss in losses.items()}

    def imitate(self, trajectories: Sequence[Trajectory], step: int) -> dict[str, float]:
        """The same for a demonstration, whose actions are the expert's."""
        if not (decisions := [decision for x in trajectories for decision in x.take_complete()]):
            return {}
        logits = self._logits(decisions)
        labels = torch.tensor([x.action for x in decisions])
        losses = functional.cross_entropy(logits, labels, reduction="none")
        scales = {self.actor_optimizer: self.settings.imitation * len(losses)}
        self.decay_rates(step)
        loss = self.minimize(losses, torch.ones(()), scales)
        self._observe(decisions)
        return {"imitation": loss.item()}

    def end_round(self, valid_rate: float) -> None:
        self.episodes.add_(self.settings.round)
        if valid_rate > GOOD_VALID_RATE:
            self.pruning.sub_(self.settings.pruning_step).round_(decimals=6).clamp_(min=0)

    def statistics(self, step: int) -> dict[str, float]:
        return {
            "episodes": int(self.episodes),
            "pruning": float(self.pruning),
            "override_rate": self.override_rate(int(self.episodes)),
            "weight_norm": float(self.actor_optimizer.flat.norm()),
            "gradient_norm": self.actor_optimizer.gradient_norm(),
        }

    def _logits(self, decisions: Sequence[Decision]) -> Tensor:
        logits = self.policy.output(self._seen(decisions))
        return self._own_rows(logits, [x.agent for x in decisions])

    def _values(self, decisions: Sequence[Decision]) -> Tensor:
        values = self.critic(self.critic.features(self._seen(decisions)))[0]
        return self._own_rows(values, [x.agent for x in decisions])

    def _seen(self, decisions: Sequence[Decision]) -> Moment:
        return self._moment(np.stack([x.observation for x in decisions]))

    def _moment(self, observations: Array) -> Moment:
        """The agents share one network, so their rows pass through it as one agent's.

        With `agent_id` they pass as every agent's, and `_own_rows` then picks among the results.
        """
        observation = self.policy.normalizer(torch.from_numpy(observations)[None])
        if self.settings.agent_id:
            observation = observation.expand(self.group.size, -1, -1)
        unused = torch.empty(0)
        return Moment(observation, unused, unused, unused)

    def _own_rows(self, results: Tensor, agents: Sequence[int]) -> Tensor:
        return results[list(agents), range(len(agents))] if self.settings.agent_id else results[0]

    def _observe(self, decisions: Sequence[Decision]) -> None:
        observations = torch.from_numpy(np.stack([x.observation for x in decisions]))
        self.policy.observe(observations[None], torch.ones(1, len(decisions)))
