"""Algorithms as a user would write them."""

import marl
from marl.algorithms.off_policy.masac import Masac


class Averaged(marl.OffPolicyAlgorithm):
    twins = 2
    calls = 0

    def choose_next(self, moment):
        return self.choose(moment)

    def next_value(self, values, choice):
        return values.mean(0)

    def actor_loss(self, values, choice, batch):
        self.calls += 1
        return -values.mean(0)


class Replayed(Averaged):
    replayed = True


class Unchanged(Masac):
    pass
