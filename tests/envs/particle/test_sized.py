from contextlib import closing

import numpy as np
import pytest

from marl.config.load import load_experiment
from marl.core.seeds import action_generator
from marl.envs.particle import sized
from marl.envs.particle.bodies import Agents, build
from marl.envs.registry import make_environment
from marl.evaluation.drivers import RandomDriver
from marl.particle import kernel


def states(config, worlds):
    with closing(make_environment(load_experiment(config).env, worlds, "train")) as env:
        env.reset(np.arange(worlds, dtype=np.uint64))
        drivers = {name: RandomDriver(env, name, action_generator(0)) for name in env.groups}
        for _ in range(40):
            env.step({name: driver.act() for name, driver in drivers.items()})
            env.restart(env.done)
        return env.state(), {name: view.state() for name, view in env.views.items()}


@pytest.mark.parametrize("config", ["spread", "tag"])
def test_kernels_for_a_number_of_bodies_give_the_same_bits(config, monkeypatch):
    general = states(config, 75)
    monkeypatch.setattr(sized, "MANY_WORLDS", 75)
    np.testing.assert_equal(states(config, 75), general)


@kernel
def weighted(bodies, weights):
    return bodies["index"][:, : weights.shape[1]] * weights


def test_a_kernel_takes_any_shapes_and_strides_and_returns_its_result(monkeypatch):
    monkeypatch.setattr(sized, "MOST_VERSIONS", 2)
    bodies = build([Agents("agent", 6)], sized.MANY_WORLDS, 0)[:, ::2]
    for count in (2, 3, 1, 2):
        weights = np.random.default_rng(count).random((len(bodies), count))
        np.testing.assert_equal(weighted(bodies, weights), weights * [0, 2, 4][:count])
    assert len(weighted.versions) == 2
