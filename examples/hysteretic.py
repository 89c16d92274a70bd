r"""Hysteretic Q-learning, which learns more slowly from bad news.

PYTHONPATH=examples marl train spread env.continuous_actions=false \
    algorithm.name=hysteretic:Hysteretic
"""

import torch

import marl


class Hysteretic(marl.ValueBasedAlgorithm):
    def value_loss(self, values, target):
        return torch.where(target > values, 1.0, 0.1) * (values - target).square()
