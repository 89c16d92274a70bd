import pytest
import torch
from torch.distributions import Normal, TanhTransform, TransformedDistribution
from toys import advance, random_batch, toy_training

from marl.algorithms.on_policy import mappo
from marl.core.errors import UserError
from marl.evaluation.players import Players
from marl.evaluation.score import play_with
from marl.networks.heads import GaussianHead

MAPPO = ["algorithm={name: mappo, rollout: 16, gamma: 0.5, actor_lr: 0.003, critic_lr: 0.01}"]


def test_advantages_stop_at_an_episodes_end_and_at_the_rollouts():
    td_error = torch.tensor([1.0, 2.0, 4.0, 8.0, 16.0]).view(1, 5, 1)
    starts = torch.tensor([False, False, False, True, False]).view(5, 1)
    with toy_training(*MAPPO, "algorithm.gae_lambda=0.5") as state:
        algorithm = state.learner.algorithms["team"]
    zeros, ones = torch.zeros_like(td_error), torch.ones_like(td_error)
    estimates = algorithm.estimate(torch.stack([zeros, ones, td_error, ones, ones]), starts)
    _, advantages, targets, old_values = estimates.flatten(1)
    expected = torch.tensor([1.0 + 1 + 1, 2 + 2, 4, 8 + 8, 16])
    standardised = (expected - expected.mean()) / expected.std(correction=0)
    torch.testing.assert_close(advantages, standardised)
    mean, deviation = algorithm.return_scale()
    torch.testing.assert_close((mean + deviation * targets)[0], 1 + expected)
    torch.testing.assert_close((mean + deviation * old_values)[0], torch.ones(5))


def test_the_objective_clips_only_gains():
    ratio, advantage = torch.tensor([2.0, 2.0, 0.5, 0.5]), torch.tensor([1.0, -1.0, 1.0, -1.0])
    assert mappo.clipped_objective(ratio, advantage, 0.25).tolist() == [1.25, -2, 0.5, -0.75]


def test_likelihood_ratios_equal_torch_distributions():
    torch.manual_seed(0)
    outputs, action = torch.randn(2, 9, 4) / 2, torch.rand(9, 2) - 0.5
    own = GaussianHead().log_likelihood(outputs, action, None)
    peer = TransformedDistribution(
        Normal(outputs[..., :2], outputs[..., 2:].exp()), TanhTransform()
    )
    torch.testing.assert_close(own.diff(dim=0), peer.log_prob(action).sum(-1).diff(dim=0))


@pytest.mark.parametrize("memory", ["history: 3", "core: lstm, sequence: 5", "core: none"])
def test_each_step_is_learned_from_once_an_epoch_and_first_at_a_ratio_of_one(memory, monkeypatch):
    weights, ratios = [], []
    update, objective = mappo.Mappo.update, mappo.clipped_objective
    monkeypatch.setattr(mappo.Mappo, "update", lambda *x: weights.append(x[1].weight) or update(*x))
    monkeypatch.setattr(mappo, "clipped_objective", lambda *x: ratios.append(x[0]) or objective(*x))
    overrides = ["env={ragged: true, length: 9}", f"algorithm={{{memory}, normalize: true}}"]
    with toy_training(
        *MAPPO, *overrides, "algorithm={epochs: 1, minibatches: 2, eager: true}"
    ) as state:
        advance(state, 3 * 128)
    counts = [int((weight > 0).sum()) for weight in weights]
    assert [counts[n] + counts[n + 1] for n in (0, 2, 4)] == [128] * 3
    for weight, ratio in zip(weights[::2], ratios[::2], strict=True):
        torch.testing.assert_close(ratio * weight, weight)


@pytest.mark.parametrize(("terminates", "value"), [(False, 2), (True, 1)])
@pytest.mark.slow
def test_a_time_limit_bootstraps_and_termination_does_not(terminates, value):
    overrides = [f"env={{length: 1, clock_shown: false, terminates: {terminates}}}"]
    with toy_training(*MAPPO, *overrides, "algorithm={rollout: 2, reward_scale: 1}") as state:
        advance(state, 1600)
        algorithm = state.learner.algorithms["team"]
        part = random_batch(state.learner.replay, 8)["team"]
    assert algorithm.appraise(part, [], [])[1].mean().item() == pytest.approx(value, abs=0.1)


@pytest.mark.parametrize(
    ("overrides", "best"),
    [
        (
            [
                "env={task: match, agents: 2, rivals: 1}",
                "algorithm={shared: true, lr_half_life: 2000}",
            ],
            5,
        ),
        (
            [
                "env={task: recall, length: 3, terminates: true}",
                "algorithm={core: gru, core_size: 16, rollout: 64, epochs: 8}",
            ],
            1,
        ),
    ],
)
@pytest.mark.slow
def test_it_learns_continuous_masked_and_remembered_actions(overrides, best):
    with toy_training(*MAPPO, *overrides) as state:
        advance(state, 40 * 128)
        metrics = play_with(Players(state.experiment, state.policies()), 100, 0).metrics
    assert metrics["return"].mean() > 0.9 * best


def test_ippo_is_mappo_with_a_local_critic():
    def learned(settings):
        with toy_training(*MAPPO, "env.agents=2", f"algorithm={{{settings}}}") as state:
            advance(state, 128)
        return state.learner.algorithms["team"].actor_optimizer.flat

    assert torch.equal(learned("name: ippo"), learned("critic: local"))
    assert not torch.equal(learned("name: ippo"), learned("critic: central"))


def test_it_cannot_share_a_run_with_an_off_policy_group():
    overrides = [*MAPPO, "env.rivals=1", "groups.rivals.algorithm.name=masac"]
    with pytest.raises(UserError, match="cannot learn in one run"), toy_training(*overrides):
        pass


def test_a_rollout_too_large_for_memory_is_refused_by_its_own_name(monkeypatch):
    monkeypatch.setattr("marl.core.memory.memory_limit", lambda: 10**7)
    rollout = toy_training("algorithm={name: mappo, rollout: 1e5, minibatches: 1000}")
    with pytest.raises(UserError, match=r"algorithm\.rollout: 800,000 transitions"), rollout:
        pass
