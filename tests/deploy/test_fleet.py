"""A fleet's episode in the simulator, flown again by separate Pilots."""

import numpy as np
import pytest
from pilots import script_file
from tracking_worlds import preset, step

import marl
from marl.evaluation.players import open_players

BRIEF = ["env.worlds=2", "train.steps=200", "train.warmup=100", "eval.episodes=1", "threads=1"]


def replay(env, policy, act, folder):
    """Messages arrive shuffled, twice and damaged, and each vehicle reboots once."""
    seats = range(env.settings.agents)
    pilots, sent, arrivals = [marl.Pilot(policy, seat) for seat in seats], {}, 0
    for count in range(60):
        rudders, time = act(), 1.7e9 + 30 * count
        heard = [[sent[i] for i in np.flatnonzero(row)] for row in env.truth.delivered[0]]
        for seat in seats:
            if count == 21 + seat:
                pilots[seat].save(folder / "state")
                pilots[seat] = marl.Pilot(policy, seat, state=folder / "state")
            fix, pings = env.fixes[0, seat], env.pings[0, :, seat]
            messages = [*heard[seat][::-1], b"noise", *heard[seat]]
            place, taken = (fix["x"], fix["y"]), time - pings["age"]
            command = pilots[seat].step(
                time, place, fix["heading"], pings["depth"], pings["slant"], taken, messages
            )
            assert command.rudder == pytest.approx(rudders[0, seat, 0], abs=1e-4)
            for own, simulated in zip(command.estimates, env.minds.estimates[seat], strict=True):
                if own is not None or simulated["fixed"]:
                    np.testing.assert_allclose(own, simulated[["x", "y"]].item(), atol=0.01)
            sent[seat], arrivals = command.message, arrivals + len(heard[seat])
        step(env, rudders)
    assert arrivals > 10


def test_an_exported_script_repeats_the_simulators_rudders(tmp_path):
    env, policy = preset("sea-fleet", range_delay=1), script_file(tmp_path, "sea-fleet", "planner")
    replay(env, policy, lambda: env.scripted_actions("planner", "vehicles"), tmp_path)


def test_a_trained_policy_with_memory_repeats_them_in_a_fleet_of_another_size(cli, tmp_path):
    marl.train("sea-fleet", [*BRIEF, "algorithm.name=mahrsac", "replay.capacity=1000"], out="run")
    assert cli("export", "run", "env.agents=3").status == 0
    env = preset("sea-fleet", agents=3)
    drivers = open_players("run", ["env.agents=3"]).drivers(env, seed=0)
    replay(env, "policy.onnx", drivers["vehicles"].act, tmp_path)
