"""PPO with a penalty on the KL divergence in the place of the clip.

PYTHONPATH=examples marl train spread algorithm.name=penalized:Penalized algorithm.critic=local
"""

import marl


class PenalizedSettings(marl.OnPolicySettings):
    penalty: float = 3.0


class Penalized(marl.OnPolicyAlgorithm):
    Settings = PenalizedSettings

    def actor_loss(self, log_ratio, advantage, entropy):
        ratio = log_ratio.clamp(max=1).exp()  # so that one unlikely action cannot swamp the rest
        divergence = ratio - 1 - log_ratio
        bonus = self.settings.entropy_bonus * entropy
        return self.settings.penalty * divergence - ratio * advantage - bonus
