"""Making and running tracking worlds in tests."""

import numpy as np

from marl.config.load import load_experiment
from marl.envs.tracking.environment import Tracking
from marl.envs.tracking.settings import TrackingSettings


def make(worlds=1, seed=0, purpose="evaluate", **settings):
    env = Tracking(TrackingSettings(**settings), worlds, purpose)
    env.reset(np.random.SeedSequence(seed).generate_state(worlds, np.uint64))
    return env


def step(env, policy="constant"):
    """Take one step with a scripted policy, or with the rudders given."""
    rudders = env.scripted_actions(policy, "vehicles") if isinstance(policy, str) else policy
    shape = (env.worlds, env.settings.agents, 1)
    env.step({"vehicles": np.broadcast_to(rudders, shape).astype(np.float32)})


def episodes(env, policy):
    """The metrics of each world's first episode, with its return and length."""
    results = {name: np.zeros(env.worlds) for name in [*env.metrics, "return", "length"]}
    running = np.ones(env.worlds, bool)
    generator = np.random.default_rng(0)
    while running.any():
        noise = generator.uniform(-1, 1, (env.worlds, env.settings.agents, 1))
        step(env, noise if policy == "random" else policy)
        results["return"] += running * env.view.reward[:, 0]
        results["length"] += running
        for name, values in env.metrics.items():
            results[name][running] = values[running]
        running &= ~env.done
    return results


def place(records, *positions):
    """Put the first world's vehicles or targets at some points."""
    records["x"][0], records["y"][0] = np.transpose(positions)


def preset(name, worlds=1, seed=0, **settings):
    return make(worlds, seed, **load_experiment(name).env.model_dump(exclude={"worlds"}) | settings)
