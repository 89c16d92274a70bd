"""MAPPO (Yu et al., 2022): PPO with a central value function. With a local one it is IPPO.

actor  −min(ρ A, clip(ρ, 1 − clip, 1 + clip) A) − entropy_bonus × the entropy,
       for the advantage A and the probability ratio ρ, which is capped at `RATIO_LIMIT`
"""

import math

import torch
from torch import Tensor

from marl.algorithms.on_policy.algorithm import OnPolicyAlgorithm
from marl.algorithms.on_policy.settings import MappoSettings

# PPO's clip leaves a bad action's growing ratio unbounded, and one such row can wreck the policy.
RATIO_LIMIT = 3.0


class Mappo(OnPolicyAlgorithm):
    Settings = MappoSettings
    settings: MappoSettings
    replayed = True

    def actor_loss(self, log_ratio: Tensor, advantage: Tensor, entropy: Tensor) -> Tensor:
        ratio = log_ratio.clamp(max=math.log(RATIO_LIMIT)).exp()
        gain = clipped_objective(ratio, advantage, self.settings.clip)
        return -gain - self.settings.entropy_bonus * entropy


def clipped_objective(ratio: Tensor, advantage: Tensor, clip: float) -> Tensor:
    return torch.minimum(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage)
