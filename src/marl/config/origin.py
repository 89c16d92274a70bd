"""What a config and its overrides say of a run's task, and of the method laid over it."""

from functools import reduce
from typing import NamedTuple

from marl.config.layers import Layer, dotted, merge
from marl.config.load import Chain


class Origin(NamedTuple):
    task: str  # the name of the config that names the environment
    method: Layer  # by dotted key: what later configs and the overrides set


def origin_of(chain: Chain, overrides: Layer) -> Origin:
    """Configs up to the last that names an environment are the task's, with their tuning."""
    naming = [i for i, (_, x) in enumerate(chain) if dotted(x).keys() & {"env.name", "env.id"}]
    last = max(naming, default=0)
    later = [layer for _, layer in chain[last + 1 :]]
    return Origin(chain[last][0], dotted(reduce(merge, [*later, overrides])))
