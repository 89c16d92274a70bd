"""An off-policy algorithm that averages two critics, where MATD3 leans to the lesser.

PYTHONPATH=examples marl train spread algorithm.name=averaged:Averaged algorithm.deviation=0.2
"""

import torch

import marl


class AveragedSettings(marl.OffPolicySettings):
    deviation: float = 0.3


class Averaged(marl.OffPolicyAlgorithm):
    Settings = AveragedSettings
    twins = 2

    def explore(self, output, valid, step):
        if self.group.discrete:
            return super().explore(output, valid, step)
        return (output.tanh() + self.settings.deviation * torch.randn_like(output)).clamp(-1, 1)

    def choose_next(self, moment):
        return self.choose(moment)

    def next_value(self, values, choice):
        return values.mean(0)

    def actor_loss(self, values, choice, batch):
        return -values.mean(0)
