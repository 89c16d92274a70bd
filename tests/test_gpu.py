"""The CUDA path, on a real GPU if there is one (`scripts/check-gpu`), or else on the stand-in."""

from contextlib import closing

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box
from toys import advance, toy_training

import marl
from marl.algorithms.registry import ALGORITHMS
from marl.compiler.cuda_graph import WARM_UP_CALLS, CudaGraph
from marl.config.experiment import as_named
from marl.core.device import seeded_torch
from marl.core.spaces import View
from marl.envs.registry import ENVIRONMENTS, make_environment
from marl.replay.buffer import BatchLayout, Replay
from marl.replay.settings import ReplaySettings
from marl.runs.folder import Run
from marl.training.selection import score_policies

GPU = torch.device("cuda")
PLAIN, GRAPHS = "algorithm.eager=true", "algorithm.cuda_graph=true"
# Replay wraps round, and there is time for each kind of update to be captured and replayed.
SHORT = ["train={steps: 256, warmup: 64}", "replay.capacity=160", "log.every=64"]
SHORT += ["env={agents: 2, task: match, ragged: true}", "eval.every=128", "checkpoint.every=128"]
RIVALS, MASKED, RANKED = "env.rivals=1", "env.discrete=true", "replay.prioritized=true"
ROLLOUT = "algorithm={rollout: 4, epochs: 1, minibatches: 2}"
CASES = {  # between them, they have every algorithm and every kind of network
    "maddpg": [RIVALS, "algorithm.noise={kind: ou, decay: linear, decay_steps: 200}"],
    "matd3": [RANKED, "algorithm={history: 2, cloning: 0.1, gradient_clip: 1, huber: 1}"],
    "masac": [RIVALS, "algorithm={privileged: true, critic: pooled, wander_steps: 200}"],
    "mahrsac": [RANKED, "algorithm={sequence: 2, burn_in: 1}"],
    "teamreg": ["algorithm={shared: false, lr_half_life: 100}"],
    "coachreg": [MASKED, "algorithm.shared=false"],
    "mappo": [RIVALS, ROLLOUT, "algorithm.attention=8"],
    "ippo": [MASKED, ROLLOUT, "algorithm={core: gru, sequence: 2}"],
    "iql": [MASKED, "algorithm={network: 'own_networks:Mixed', epsilon_steps: 200}"],
    "vdn": [MASKED, RANKED, "algorithm={shared: true, agent_id: true, target_every: 2}"],
    "qmix": [MASKED, "algorithm={core: gru, sequence: 2, burn_in: 1}"],
}


@pytest.fixture(autouse=True)
def tolerance(request):
    """A real GPU may add in any order. The stand-in must repeat itself bit for bit."""
    if torch.cuda.is_available():
        return 1e-3
    request.getfixturevalue("stand_in")
    return 0


def case(name, *more):
    return [f"algorithm.name={name}", *SHORT, *CASES[name], "device=cuda", *more]


def learned(result):
    return Run.open(result.path).read("last")


def assert_alike(found, expected, tolerance):
    assert found["learner"]["updates"] == expected["learner"]["updates"] >= 12
    for group, arrays in expected["learner"]["groups"].items():
        for key, array in arrays.items():
            actual = found["learner"]["groups"][group][key]
            np.testing.assert_allclose(actual, array, tolerance, tolerance, err_msg=key)


def assert_same_layers(found, expected):
    """The normaliser moves with every step."""
    layers = [key for key in expected if key.endswith(("weight", "bias"))]
    assert layers
    np.testing.assert_equal([found[key] for key in layers], [expected[key] for key in layers])


def test_every_algorithm_that_can_use_a_gpu_has_a_case():
    assert set(CASES) == {x for x in ALGORITHMS.entries if not ALGORITHMS.settings(x).asynchronous}


@pytest.mark.parametrize("name", CASES)
def test_graphs_and_a_resume_change_nothing_that_is_learned(name, toy, tmp_path, tolerance):
    plain = marl.train(toy, case(name, PLAIN), out=tmp_path / "plain")
    begun = marl.train(toy, case(name, GRAPHS, "train.steps=224"), out=tmp_path / "graphs")
    resumed = marl.resume(begun.path, ["train.steps=256"], trust=True)
    assert_alike(learned(resumed), learned(plain), tolerance)


def test_a_run_moves_between_devices(toy, tmp_path):
    first = case("mahrsac", "device=cpu", PLAIN, "train.steps=96")
    run = marl.train(toy, first, out=tmp_path / "run")
    for device, steps in (("cuda", 104), ("cpu", 136), ("cuda", 144)):
        old = learned(run)
        run = marl.resume(run.path, [f"train.steps={steps}", f"device={device}"], trust=True)
        new = learned(run)
        assert new["learner"]["updates"] == (steps - 64) // 16
        for part, kept in (("ring", "table"), ("sequences", "memories")):
            before, after = (x["experience"]["learner"]["replay"][part][kept] for x in (old, new))
            before, after = (x["team"] if kept == "memories" else x for x in (before, after))
            np.testing.assert_array_equal(after[: len(before)], before)
        if new["learner"]["updates"] == old["learner"]["updates"]:
            assert_same_layers(*(x["policies"]["team"]["weights"] for x in (new, old)))


def test_a_gpus_policy_is_evaluated_and_started_from(toy, tmp_path):
    run = marl.train(toy, ["device=cuda", "train.steps=176"], out=tmp_path / "run")
    assert marl.evaluate(run.path, trust=True)["metrics"]["return"]["mean"] == 5
    fresh = ["device=cuda", "train.steps=8", "seed=2"]
    adopted = marl.train(toy, fresh, init=run.path, out=tmp_path / "next")
    old, new = (learned(x)["policies"]["team"]["weights"] for x in (run, adopted))
    assert_same_layers(new, old)


@pytest.mark.parametrize("purpose", ["train", "evaluate"])
@pytest.mark.parametrize(
    "env",
    [
        {"name": "toys:Seeding"},
        {"name": "pettingzoo", "id": "foreign_envs:GlobalGenerator", "options": {"kind": "torch"}},
    ],
)
def test_no_environment_rewinds_the_gpus_generator(env, purpose):
    settings = as_named(ENVIRONMENTS, env)
    with seeded_torch(1, 1, GPU):
        expected = torch.rand(3, device=GPU).tolist()
    with seeded_torch(1, 1, GPU), closing(make_environment(settings, 2, purpose)) as worlds:
        worlds.reset(np.arange(2, dtype=np.uint64))
        worlds.restart(np.ones(2, np.bool_))
        assert torch.rand(3, device=GPU).tolist() == expected


def test_scoring_and_logging_leave_the_gpus_generator_alone():
    with toy_training(
        *case("masac", "env.name=toys:Seeding", "eval.sample=true"), device=GPU
    ) as state:
        advance(state, 96)
        before = torch.cuda.get_rng_state()
        score_policies(state)
        assert state.learner.statistics(state.step)["updates"] == 2
        assert torch.equal(torch.cuda.get_rng_state(), before)


def test_a_run_gives_back_the_callers_generators():
    torch.manual_seed(7)
    before = torch.cuda.get_rng_state()
    for device in (torch.device("cpu"), GPU):
        with seeded_torch(1, 1, device):
            torch.rand(3, device=device)
        assert torch.equal(torch.cuda.get_rng_state(), before)


def test_each_call_of_a_graph_does_its_work_once_on_the_new_input():
    total, calls = torch.zeros((), device=GPU), []

    def work(x):
        calls.append(x)
        return total.add_(x) * 2

    graph = CudaGraph(work)
    results = [graph(torch.tensor(float(x), device=GPU)).item() for x in range(8)]
    assert results == [x * (x + 1) for x in range(8)]
    assert len(calls) == WARM_UP_CALLS + 1  # the last of these was the capture


def test_a_late_reward_reaches_the_step_that_earned_it():
    """Agent b leaves at once, and is paid 8 two steps later."""
    group = marl.Group(("a", "b"), 1, Box(-1, 1, (1,)))
    settings = ReplaySettings(capacity=3, prioritized=False, finite_horizon=False)
    replay, view = Replay(settings, {"g": BatchLayout(group, 0.5)}, 1, GPU), View(group, 1)
    for step in range(3):
        view.active[0] = True, step == 0
        replay.record_action({"g": view}, {"g": np.zeros((1, 2, 1))}, {})
        view.terminated[0, 1], view.reward[0, 1] = True, 8 * (step == 2)
        replay.record_outcome({"g": view}, {"g": view.reward}, np.array([step == 2]))
    assert replay.ring.column("g/reward", torch.arange(3, device=GPU))[1].tolist() == [2, 0, 0]
