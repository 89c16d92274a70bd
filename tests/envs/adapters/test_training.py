"""Outside environments train to their known best, and the policy acts in their own spaces."""

import signal
import subprocess
import sys
import time

import foreign_envs
import numpy as np
import pytest
from processes import workers

import marl

pytestmark = pytest.mark.slow


def train(tmp_path, name, *overrides):
    (config := tmp_path / "odd.yaml").write_text(f"""
env: {{name: pettingzoo, id: "foreign_envs:{name}", worlds: 8}}
algorithm: {{name: mappo, hidden: [32], rollout: 16, gamma: 0.5, actor_lr: 0.01}}
train: {{steps: 2000}}
eval: {{every: 1000, episodes: 16}}
checkpoint: {{gif: false}}
log: {{progress: false}}""")
    return marl.train(config, overrides, out=tmp_path / "run")


@pytest.mark.parametrize(
    "name",
    [
        "NumberedAgents",
        "PairedIds",
        "MaskAfterReset",
        "MaskOfNone",
        "RewardInAnArray",
        "FromFive",
        "TwoChoices",
        "Switches",
    ],
)
def test_it_earns_all_four_rewards_in_the_trainer_and_outside_it(name, tmp_path):
    result = train(tmp_path, name)
    assert result.best_score == 4
    actor, env = marl.load_policy(result.path), getattr(foreign_envs, name)()
    seen, _ = env.reset(seed=1)
    mask = [True, False] + [True] * 18 if name == "Switches" else None
    while env.agents:
        actions = actor.act([list(seen.values())], mask)[0]
        seen, rewards, *_ = env.step(dict(zip(env.agents, actions, strict=True)))
        assert list(rewards.values()) == [1, 1]


@pytest.mark.parametrize(
    ("name", "algorithm"),
    [("Switches", "maddpg"), ("Switches", "masac"), ("TwoChoices", "qmix")],
)
def test_learners_from_replay_choose_several_numbers(name, algorithm, tmp_path):
    (config := tmp_path / "several.yaml").write_text(f"""
env: {{name: pettingzoo, id: "foreign_envs:{name}", worlds: 8}}
algorithm: {{name: {algorithm}, gamma: 0.5, batch_size: 64}}
train: {{steps: 8000, warmup: 1000, steps_per_update: 8}}
eval: {{every: 2000, episodes: 16}}""")
    assert marl.train(config, out=tmp_path / "run").best_score > 3.5  # chance earns 2 at most


@pytest.mark.parametrize(
    "algorithm",
    [
        ["algorithm.gamma=0.95", "train.steps=6000"],
        [
            "algorithm={name: masac, gamma: 0.95, batch_size: 64, critic: local}",
            "train={steps: 6000, warmup: 500, steps_per_update: 8}",
        ],
    ],
    ids=["mappo", "masac"],
)
def test_the_first_player_finds_the_winning_moves_of_nim(algorithm, tmp_path):
    result = train(tmp_path, "Nim", "groups.player_1.policy=random", *algorithm)
    actor = marl.load_policy(result.path, checkpoint="last", worlds=3)
    assert actor.act(np.eye(8)[[7, 5, 4], None]).ravel().tolist() == [1, 2, 1]


def test_a_signal_stops_the_evaluation_of_an_endless_episode(tmp_path):
    (tmp_path / "cliff.yaml").write_text("""
env: {name: gymnasium, id: CliffWalking-v1, episode_steps: 1000000000, worlds: 2, workers: 1}
algorithm: {name: mappo, hidden: [4], gamma: 0.9}
replay: {capacity: 100}  # with nothing to work out, no worker starts for random play
train: {warmup: 0}
eval: {every: 2, episodes: 200}""")
    command = [sys.executable, "-m", "marl", "train", "cliff.yaml", "--out", "run"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as trainer:
        try:
            while len(workers(trainer.pid)) < 2:  # one evaluates
                assert trainer.poll() is None
                time.sleep(0.1)
            trainer.terminate()
            _, notices = trainer.communicate(timeout=60)  # the workers hold this pipe too
        finally:
            trainer.kill()
    assert trainer.returncode == 128 + signal.SIGTERM
    assert "saved at step 2" in notices
    assert "Traceback" not in notices
