"""Short cuts for making and stepping outside environments."""

from contextlib import closing

import numpy as np

from marl.envs.registry import ENVIRONMENTS, make_environment

COUNTER = ("gymnasium", "foreign_envs:Counter-v0")
RELAY = ("pettingzoo", "foreign_envs:Relay")


def settings(name, id, **keys):
    """Keys that are not settings are the environment's options."""
    model = ENVIRONMENTS.settings(name)
    options = {key: keys.pop(key) for key in list(keys) if key not in model.model_fields}
    return model(name=name, id=id, options=options, **keys)


def start(*names, worlds=5, purpose="train", **keys):
    env = make_environment(settings(*names, **keys), worlds, purpose)
    env.reset(np.arange(worlds, dtype=np.uint64))
    return closing(env)


def zeros(env):
    return {
        name: np.zeros_like([[group.action_space.sample()] * group.size] * env.worlds)
        for name, group in env.groups.items()
    }
