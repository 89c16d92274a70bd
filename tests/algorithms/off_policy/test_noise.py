import pytest
import torch
from toys import toy_training

from marl.algorithms.off_policy.noise import Noise
from marl.algorithms.off_policy.settings import NoiseSettings
from marl.core.errors import UserError


def test_gaussian_noise_is_independent_across_worlds_with_each_agents_own_deviation():
    torch.manual_seed(0)
    noise = Noise(NoiseSettings(sigma=(0.1, 0.4), mu=(0, 1)), agents=2, worlds=20_000, size=1)
    first, second = noise.draw()[..., 0], noise.draw()[..., 0]
    assert first.std(1).tolist() == pytest.approx([0.1, 0.4], rel=0.02)
    assert first.mean(1).tolist() == pytest.approx([0, 1], abs=0.01)
    assert (torch.cat([first, second]).corrcoef() - torch.eye(4)).abs().max() < 0.03


def test_ou_noise_follows_its_recurrence_and_restarts_with_its_world():
    settings = NoiseSettings(kind="ou", sigma=0, theta=2, dt=0.25, mu=1, x0=-3)
    noise = Noise(settings, agents=1, worlds=2, size=1)
    assert [noise.draw().flatten().tolist() for _ in range(2)] == [[-1, -1], [0, 0]]
    noise.restart(torch.tensor([False, True]))
    assert noise.draw().flatten().tolist() == [0.5, -1]


def test_ou_shocks_grow_with_the_root_of_the_time_step():
    torch.manual_seed(0)
    noise = Noise(NoiseSettings(kind="ou", sigma=0.3, dt=0.01), agents=1, worlds=20_000, size=1)
    assert noise.draw().std().item() == pytest.approx(0.03, rel=0.02)


@pytest.mark.parametrize(
    ("decay", "scales"),
    [("constant", [2, 2, 2, 2]), ("linear", [2, 1.5, 1, 1]), ("geometric", [2, 1.7071, 1.5, 1.25])],
)
def test_the_scale_decays(decay, scales):
    noise = Noise(NoiseSettings(scale=2, final_scale=1, decay=decay, decay_steps=100), 1, 1, 1)
    assert [noise.scale(step) for step in (0, 50, 100, 200)] == pytest.approx(scales, abs=1e-4)


def test_a_list_must_have_a_value_for_each_agent():
    with pytest.raises(UserError, match=r"noise\.theta: 2 values, 3 agents"):
        Noise(NoiseSettings(theta=(1, 2)), 3, 1, 1)


@pytest.mark.parametrize("noise", ["dt: 30", "theta: [0.1, 2.5]"])
def test_ou_noise_that_would_diverge_is_refused_where_it_is_used(noise):
    overrides = ["algorithm.name=maddpg", "env.agents=2", f"algorithm.noise={{kind: ou, {noise}}}"]
    with pytest.raises(UserError, match=r"noise\.dt: theta × dt is"), toy_training(*overrides):
        pass
    with toy_training(*overrides, "env.discrete=true") as state:
        state.advance()
