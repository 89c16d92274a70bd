"""Algorithms as a user would write them."""

import random

import torch

import marl
from marl.algorithms.off_policy.masac import Masac


class Averaged(marl.OffPolicyAlgorithm):
    twins = 2

    def choose_next(self, moment):
        return self.choose(moment)

    def next_value(self, values, choice):
        return values.mean(0)

    def actor_loss(self, values, choice, batch):
        return -values.mean(0)


class Counting(Averaged):
    calls = 0

    def actor_loss(self, values, choice, batch):
        self.calls += 1
        return -values.mean(0)


class Replayed(Averaged):
    replayed = True


class Heir(Replayed):
    pass


class Unchanged(Masac):
    pass


class Penalized(Averaged):
    replayed = True

    def actor_loss(self, values, choice, batch):
        seen = batch.now.observation.detach().requires_grad_()
        output = self.policy.output(batch.now._replace(observation=seen))
        (slope,) = torch.autograd.grad(values.sum(), choice.action, create_graph=True)
        (bend,) = torch.autograd.grad(output.sum(), seen, create_graph=True, materialize_grads=True)
        return -values.mean(0) + 1000 * (slope.square().sum(-1) + bend.square().sum(-1))


class Hooked(Averaged):
    replayed = True

    def build(self, worlds, device):
        super().build(worlds, device)
        self.policy.layers[0].register_forward_hook(lambda layer, inputs, output: -output)

    def actor_loss(self, values, choice, batch):
        choice.action.register_hook(lambda gradient: gradient.sign())
        values -= (choice.action + torch.randn_like(choice.action)).sum(-1)
        return -values.mean(0)


class Scheduled(Averaged):
    """It reads the step only as it acts, which is allowed."""

    replayed = True

    def explore(self, output, valid, step):
        self.step = step
        return output.tanh() * (-1 if step > 120 else 1)


class Leaking(Scheduled):
    replayed = True

    def explore(self, output, valid, step):
        self.late = step > 145
        return super().explore(output, valid, step)

    def next_value(self, values, choice):
        return values.amin(0) if self.late else values.mean(0)


class ReplayedCounting(Counting):
    replayed = True


class Gambling(Averaged):
    replayed = True

    def next_value(self, values, choice):
        return values.amin(0) if random.random() < 1e-6 else values.mean(0)


def flat(*values):
    for value in values:
        if isinstance(value, tuple):
            flat(*value)
        elif torch.is_tensor(value):
            value.view(-1)


def viewing(base, *methods):
    """A subclass whose methods flatten each of their arguments, and their result, with `view`."""

    def wrapped(name):
        def method(self, *arguments):
            flat(*arguments, result := getattr(base, name)(self, *arguments))
            return result

        return method

    return type("Viewing", (base,), {"replayed": True} | {x: wrapped(x) for x in methods})


class Policy(marl.OnPolicyAlgorithm):
    def actor_loss(self, log_ratio, advantage, entropy):
        return -log_ratio * advantage


class Mixer(torch.nn.Module):
    def forward(self, values, state):
        flat(values, state)
        return values.sum(0)


class Mixing(marl.ValueBasedAlgorithm):
    def make_mixer(self, agents, state_size):
        return Mixer()


OffPolicyViews = viewing(Averaged, "explore", "choose", "next_value", "critic_loss", "actor_loss")
OnPolicyViews = viewing(Policy, "explore", "advantages", "critic_loss", "actor_loss")
ValueViews = viewing(marl.ValueBasedAlgorithm, "explore", "next_value", "value_loss")
MixerViews = viewing(Mixing, "explore", "next_value", "value_loss")
