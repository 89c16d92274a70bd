"""Tiny tasks that prove learning in seconds."""

import numpy as np
import pytest
import torch
from toys import ALGORITHMS, CPU, RAW, advance, random_batch, toy_training

import marl
from marl.evaluation.players import Players
from marl.evaluation.score import play_with
from marl.runs.folder import Run
from marl.training.choice import open_trainer

QUICK = ["algorithm.actor_lr=0.003", "algorithm.critic_lr=0.01", "algorithm.tau=0.2"]
QUICK += ["algorithm.hidden=[32, 32]"]
QUICK += ["algorithm.batch_size=64", "algorithm.gamma=0.5", "train.steps_per_update=8"]
GPU = pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))


def score(*overrides, updates=200, device=CPU):
    with toy_training(*QUICK, *overrides, device=device) as state:
        advance(state, 160 + 8 * updates)
        return play_with(Players(state.experiment, state.policies()), 200, 0).metrics


@pytest.mark.parametrize("name", ALGORITHMS)
@pytest.mark.parametrize(("terminates", "value"), [(False, 2), (True, 1)])
def test_a_time_limit_bootstraps_and_termination_does_not(name, terminates, value):
    """Every episode is one step with reward 1, and 1 / (1 − γ) is 2."""
    overrides = [f"algorithm.name={name}", "env.length=1", f"env.terminates={terminates}"]
    overrides += ["env.clock_shown=false", "algorithm.n_step=1", RAW]
    if "sac" in name:
        overrides += ["algorithm.temperature=1e-6"]
    if name == "mahrsac":
        overrides += ["algorithm.sequence=2", "algorithm.burn_in=0", "env.length=3"]
    with toy_training(*QUICK, *overrides) as state:
        advance(state, 1600)
        algorithm, part = (
            state.learner.algorithms["team"],
            random_batch(state.learner.replay, 64)["team"],
        )
        values = algorithm.critic(algorithm.critic.features(part.now), part.action)
    ending = (part.weight > 0) & ((part.discount == 0) == terminates)
    assert values[:, ending].mean().item() == pytest.approx(value, abs=0.1)


@pytest.mark.parametrize("name", ["masac", "mappo", "qmix", "a3c"])
@pytest.mark.parametrize(("world", "value"), [("Toy", 2), ("Clocked", 1)])
def test_every_learner_ends_its_values_at_the_limit_of_a_world_that_shows_its_clock(
    name, world, value, toy, tmp_path
):
    """Every episode is one step with reward 1, and 1 / (1 − γ) is 2."""
    length = 2 if (name, world) == ("a3c", "Toy") else 1  # it bootstraps from its last decision
    task = f"env={{name: 'toys:{world}', length: {length}, clock_shown: false, discrete: true}}"
    own = {
        "masac": "tau: 0.2",
        "qmix": "tau: 0.2",
        "mappo": "rollout: 4, epochs: 1",
        "a3c": "workers: 1, round: 400",
    }
    learner = f"algorithm={{name: {name}, gamma: 0.5, critic_lr: 0.01, {own[name]}}}"
    steps = 400 if name == "a3c" else 3200
    overrides = [
        task,
        learner,
        RAW,
        f"train.steps={steps}",
        "eval.every=1e6",
        "checkpoint.every=1e6",
    ]
    run = marl.train(toy, overrides, out=tmp_path / "run").path
    experiment = Run(run).experiment(trust=True)
    with open_trainer(experiment, Run(run).read("last")) as trainer:
        algorithm = trainer.learner.algorithms["team"]
        if name == "a3c":
            learned = algorithm.critic(torch.tensor([[[[0.0, 1.0]]]])).item()
        elif name == "mappo":
            learned = algorithm.last_returns[0].item()
        else:
            learned = trainer.learner.predict("team", random_batch(trainer.learner.replay, 64))
            learned = learned.mean().item()
    assert learned == pytest.approx(value, abs=0.15)


@pytest.mark.parametrize("name", ALGORITHMS)
@pytest.mark.parametrize("device", ["cpu", GPU])
@pytest.mark.slow
def test_unlike_groups_learn_continuous_and_masked_discrete_actions_together(name, device):
    overrides = [f"algorithm.name={name}", "env.task=match", "env.agents=2", "env.rivals=1"]
    metrics = score(*overrides, "env.length=8", device=torch.device(device))
    assert metrics["return/team"].mean() > 0.8 * 8  # ignoring the cue gives half at best
    assert metrics["return/rivals"].mean() == 8


@pytest.mark.parametrize(
    "overrides",
    [
        ["replay.prioritized=true", "algorithm.n_step=2", "algorithm.huber=1"],
        ["algorithm.shared=true", "algorithm.normalize=true", "algorithm.layer_norm=true"],
        ["algorithm.privileged=true", "groups.team.algorithm={name: maddpg, critic: local}"],
    ],
)
def test_options_still_learn(overrides):
    assert score("env.task=match", "env.agents=2", *overrides)["return"].mean() > 0.9 * 5


@pytest.mark.parametrize(
    ("overrides", "recalls"),
    [
        (["algorithm.name=masac"], False),
        (["algorithm.name=mahrsac", "algorithm.core_size=16"], True),
        (["algorithm.name=mahrsac", "algorithm.core_size=16", "algorithm.core=gru"], True),
        (["algorithm.name=masac", "algorithm.history=4"], True),
    ],
)
@pytest.mark.slow
def test_only_a_policy_with_memory_recalls_a_cue(overrides, recalls):
    metrics = score(
        "env.task=recall", "env.length=4", "env.terminates=true", *overrides, updates=400
    )
    mean = np.mean([metrics["return"][metrics["cue"] == cue].mean() for cue in (-1, 1)])
    assert mean > 0.9 if recalls else mean <= 0.5 + 1e-6  # 0.5 is the best without the cue


@pytest.mark.parametrize("overrides", [["algorithm.history=3"], ["algorithm.name=mahrsac"]])
def test_replay_gives_networks_the_same_past_that_they_had_when_acting(overrides):
    overrides += ["env.length=20", "env.ragged=true", "env.agents=2", "train.warmup=1e6", RAW]
    with toy_training(*overrides) as state:
        learner, outputs = state.learner, []
        policy = learner.policies["team"]
        for _ in range(45):
            observation = torch.tensor(state.env.views["team"].observation).transpose(0, 1)
            outputs.append(policy.step(observation, learner.memories["team"])[0])
            state.advance()
        items, weights = learner.replay.draw(400, 0)
        batch = learner.replay.batch(items, weights)
    part, rows = batch["team"], items
    if sequences := learner.replay.sequences:
        rows = (sequences.first_rows[items][:, None] + 8 * part.now.past.times).flatten()
    counted = part.weight[0] > 0
    expected = torch.cat(outputs, 1)[:, rows[counted]]
    torch.testing.assert_close(policy.output(part.now)[:, counted], expected)


def test_stored_rows_hold_the_true_next_observation_and_legal_actions_and_never_change():
    overrides = ["algorithm.name=maddpg", "algorithm.noise.sigma=5", "env.ragged=true"]
    with toy_training(*overrides, "train.warmup=0") as state:
        ring = state.learner.replay.ring
        advance(state, 80)
        early = ring.table[:80].clone()
        advance(state, 400)
    rows = ring.read(torch.arange(400))
    assert torch.equal(rows["team/next_observation"][..., 0], rows["team/observation"][..., 0] + 1)
    assert torch.equal(ring.table[:80], early)
    assert rows["team/action"].abs().max() == 1
    assert len(rows["age"].view(50, 8).unique(dim=1).T) == 8  # no two worlds end together always


def test_the_learner_floors_and_scales_rewards_but_reported_returns_are_whole():
    with toy_training("algorithm.reward_floor=3", "algorithm.reward_scale=0.5") as state:
        advance(state, 80)
    assert state.learner.replay.ring.read(torch.arange(80))["team/reward"].unique().tolist() == [
        1.5
    ]
    assert state.windows.figures()["return"] == 5
