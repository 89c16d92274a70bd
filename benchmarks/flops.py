"""The matrix arithmetic that an update needs, whichever way it is carried out."""

from itertools import pairwise

from benchmarks.work import HIDDEN


def update_flops(algorithm: str, batch: int, agents: int, observation: int, action: int) -> int:
    """Of MADDPG or MASAC. A gradient that nothing uses is not counted."""
    twins, outputs = {"maddpg": (1, action), "masac": (2, 2 * action)}[algorithm]
    # Multiply-adds for one row: through all of a network, and through all but its first layer.
    actor_rest, critic_rest = _weights(*HIDDEN, outputs), _weights(*HIDDEN, 1)
    actor = observation * HIDDEN[0] + actor_rest
    critic = agents * (observation + action) * HIDDEN[0] + critic_rest

    target = actor + twins * critic
    fit_critic = twins * (2 * critic + critic_rest)  # forward, weights' gradient, inputs' gradient
    action_gradient = twins * (critic + critic_rest + action * HIDDEN[0])
    fit_actor = 2 * actor + actor_rest
    return 2 * batch * agents * (target + fit_critic + action_gradient + fit_actor)


def _weights(*sizes: int) -> int:
    return sum(inputs * outputs for inputs, outputs in pairwise(sizes))
