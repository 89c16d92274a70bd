"""A policy draws its actions if that scores better, wherever it is then used."""

import numpy as np
import onnxruntime
import pytest

import marl
from marl.runs.folder import Run


@pytest.fixture
def train(cli, tmp_path):
    (tmp_path / "c.yaml").write_text(
        "env: {name: 'small_games:Doorway', worlds: 32}\n"
        "algorithm: {name: ippo, shared: true, agent_id: false, rollout: 4}\n"
        "train: {steps: 512}\neval: {episodes: 100, every: 256}\ncheckpoint: {every: 384}"
    )
    return lambda *overrides: marl.train("c.yaml", overrides, out="run")


def score(**options):
    return marl.evaluate("run", episodes=2000, trust=True, **options)["metrics"]["return"]["mean"]


def exported(cli, *flags):
    assert cli("export", "run", "--trust", "--out", f"p{len(flags)}.onnx", *flags).status == 0
    session = onnxruntime.InferenceSession(f"p{len(flags)}.onnx")
    return session.run(None, {"observation": np.zeros((2000, 2, 1), np.float32)})[0]


def apart(actions):
    return (actions[:, 0] != actions[:, 1]).mean()


def test_drawing_is_chosen_stored_and_honoured(train, cli):
    half = pytest.approx(0.5, abs=0.06)
    assert train().best_score > 0.35
    for checkpoint in Run.open("run").checkpoints():
        assert score(checkpoint=checkpoint) == half
    seen = np.zeros((2000, 2, 1))
    first, again = (marl.load_policy("run", worlds=2000, seed=3).act(seen) for _ in range(2))
    np.testing.assert_array_equal(first, again)
    assert apart(first) == half
    assert apart(exported(cli)) == half
    assert marl.evaluate("c.yaml", policies=["run"])["metrics"]["return"]["mean"] > 0.35

    assert score(sample=False) == apart(exported(cli, "--no-sample")) == 0
    assert apart(marl.load_policy("run", worlds=2000, sample=False).act(seen)) == 0


@pytest.mark.parametrize(("override", "best"), [("env.differ=false", 1), ("eval.sample=false", 0)])
def test_the_likeliest_action_stays_where_it_is_better_or_asked_for(train, override, best):
    assert train(override).best_score == score() == best
    assert len(np.unique(marl.load_policy("run", worlds=99).act(np.zeros((99, 2, 1))))) == 1
