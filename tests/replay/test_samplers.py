import pytest
import torch

from marl.replay.compiled_sampler import CompiledPrioritizedSampler
from marl.replay.samplers import PrioritizedSampler, SumTree, UniformSampler
from marl.replay.settings import ReplaySettings

CPU = torch.device("cpu")


def prioritized(size, live, **settings):
    sampler = PrioritizedSampler(
        size, CPU, ReplaySettings(prioritized=True, **{"beta_steps": 10**6} | settings)
    )
    sampler.set_live(live)
    return sampler


def test_frequencies_match_the_priorities_to_the_power_alpha():
    torch.manual_seed(0)
    sampler, errors = prioritized(2000, range(40)), torch.linspace(0, 8, 40)
    sampler.report(torch.arange(40), errors)
    counts = sampler.draw(200_000, step=0)[0].bincount(minlength=40)
    expected = (errors + 0.01) ** 0.7
    torch.testing.assert_close(counts / 200_000, expected / expected.sum(), atol=0.0015, rtol=0)


@pytest.mark.parametrize(("step", "beta"), [(0, 0.4), (50, 0.7), (100, 1), (500, 1)])
def test_importance_weights_anneal(step, beta):
    sampler = prioritized(2, range(2), alpha=1, epsilon=1, beta_steps=100)
    sampler.report(torch.arange(2), torch.tensor([0.0, 3.0]))
    items, weights = sampler.draw(200, step)
    torch.testing.assert_close(weights, torch.tensor([1, 0.25**beta])[items])


def test_new_items_get_the_largest_priority_so_far():
    sampler = prioritized(4, range(2), alpha=1, epsilon=1)
    sampler.report(torch.arange(2), torch.tensor([8.0, 1.0]))
    sampler.report(torch.arange(1), torch.tensor([0.0]))
    sampler.set_live(range(1, 3))
    assert sampler.tree.leaves[:4].tolist() == [0, 2, 9, 0]


@pytest.mark.parametrize("sampler", [UniformSampler(10, CPU), prioritized(10, range(0))])
def test_only_live_items_are_drawn_as_the_range_wraps(sampler):
    for live in (range(4), range(2, 12), range(11, 14), range(25, 31)):
        sampler.set_live(live)
        assert set(sampler.draw(500, 0)[0].tolist()) == set(live)


@pytest.mark.parametrize("fraction", [0.0, 1 - 2**-53])
def test_boundary_draws_stay_on_filled_leaves_after_millions_of_updates(fraction, monkeypatch):
    torch.manual_seed(0)
    tree, filled = SumTree(100_000, CPU), torch.arange(37, 5037)
    for _ in range(400):
        tree.set(filled, 10 ** (16 * torch.rand(5000, dtype=torch.float64) - 8))
    tree.set(filled, torch.full((5000,), 1e-8, dtype=torch.float64))
    monkeypatch.setattr(torch, "rand", lambda *shape, **kind: torch.full(shape, fraction, **kind))
    assert tree.draw(1).item() == (5036 if fraction else 37)


def test_an_item_drawn_twice_keeps_its_last_priority():
    sampler = CompiledPrioritizedSampler(
        4, torch.device("cpu"), ReplaySettings(beta_steps=1, alpha=1, epsilon=1)
    )
    sampler.report(torch.tensor([2, 0, 2]), torch.tensor([5.0, 6.0, 7.0]))
    assert sampler.tree.leaves[:4].tolist() == [7, 0, 8, 0]


@pytest.mark.parametrize("size", [20, 1000, 50_000])
def test_the_compiled_sampler_draws_what_the_plain_one_does(size):
    def history(kind):
        torch.manual_seed(0)
        sampler, drawn = kind(size, torch.device("cpu"), ReplaySettings(beta_steps=30)), []
        for step in range(1, 30):
            sampler.set_live(range(max(0, step * size // 9 - size + 3), step * size // 9))
            items, weights = sampler.draw(50, step)
            errors = (items % 17).float() ** 2
            sampler.report(items, errors.masked_fill(items % 11 == 0, torch.nan))
            drawn.append((items, weights))
        return drawn, sampler.tree.nodes, sampler.largest

    torch.testing.assert_close(history(CompiledPrioritizedSampler), history(PrioritizedSampler))
