import subprocess
import sys

import numpy as np
import pytest

import marl
from marl.deploy.export import export
from marl.evaluation.players import open_players

BRIEF = ["env.worlds=4", "train.steps=400", "train.warmup=200", "eval.episodes=2", "threads=1"]
# Memory, a normaliser and attention, trained as a fleet and flown alone.
NETWORK = ["algorithm.name=mahrsac", "algorithm.normalize=true", "replay.capacity=1000"]
ALONE = ["env.agents=1", "env.targets=1"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pilot")
    marl.train(
        "tracking-fleet",
        BRIEF + NETWORK + ["algorithm.shared=true", "algorithm.attention=8"],
        out=folder / "run",
    )
    alone = open_players(folder / "run", ALONE)
    export(alone.saved, None, alone.experiment.env, folder / "policy.onnx")
    return folder


def test_a_recorded_episode_gives_the_same_rudders_and_estimates(folder):
    marl.evaluate(folder / "run", ALONE, episodes=3, record=folder / "episodes.npz")
    record, pilot = dict(np.load(folder / "episodes.npz")), marl.Pilot(folder / "policy.onnx")
    assert np.isnan(record["scene/slant_range"]).any()
    for episode, length in enumerate(record["length"].astype(int)):
        pilot.reset()
        for time in range(length):
            now = {name[6:]: record[name][episode, time] for name in record if "scene/" in name}
            command = pilot.step(
                1.7e9 + now["seconds"],
                now["vehicle_position"][0],
                now["vehicle_heading"][0],
                now["target_depth"][0],
                now["slant_range"][0, 0],
            )
            rudder = record["action/vehicles"][episode, time].item()
            steered = record["scene/vehicle_heading"][episode, time + 1, 0]
            if command.status == "lost":  # the search then overrules the policy
                assert np.isnan(record["scene/slant_range"][episode, time - 20 : time + 1]).all()
                break
            assert command.rudder == pytest.approx(rudder, abs=1e-5)
            assert np.exp(1j * command.heading) == pytest.approx(np.exp(1j * steered), abs=1e-5)
            if command.estimate is not None:
                np.testing.assert_allclose(command.estimate, now["estimate"][0])
                np.testing.assert_allclose(command.covariance, now["estimate_covariance"][0])
            else:
                assert np.isnan(now["estimate_covariance"]).all()


def test_a_pilot_imports_no_torch(folder):
    code = (
        "import sys, marl; command = marl.Pilot(sys.argv[1]).step(0, (0, 0), 0, 30, 50);"
        "print('torch' in sys.modules, command.estimate is None)"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", code, folder / "policy.onnx"], text=True
    )
    assert printed.split() == ["False", "False"]


@pytest.mark.parametrize(
    ("fix", "complaint"),
    [
        ((0, (30, 0), 0, 20), "time should rise"),
        ((30, (np.nan, 0), 0, 20), "x should be a finite"),
        ((30, (30, 0), 0, -20), "depth counts downwards"),
        ((30, (30, 0), 0, [20, 20]), "one entry for each"),
        ((30, (30, 0), "north", 20), "heading should be a finite"),
        ((30, 30, 0, 20), "position should be"),
    ],
)
def test_a_bad_fix_is_refused_and_changes_nothing(folder, fix, complaint):
    troubled, calm = (marl.Pilot(folder / "policy.onnx") for _ in range(2))
    for pilot in (troubled, calm):
        pilot.step(0, (0, 0), 0, 20, 400)
    with pytest.raises(marl.UserError, match=complaint):
        troubled.step(*fix, 380)
    commands = troubled.step(30, (30, 0), 0, 20, -1), calm.step(30, (30, 0), 0, 20)
    np.testing.assert_equal(*map(vars, commands))


def test_other_files_are_refused(folder):
    with pytest.raises(marl.UserError, match="Cannot load"):
        marl.Pilot(folder / "run/run.json")
    with pytest.raises(marl.UserError, match="agents=N"):
        marl.Pilot(folder / "policy.onnx", vehicle=1)
