"""The world against numbers recorded from RLforUTracking's simulator."""

import json
from pathlib import Path

import numpy as np
import pytest
from tracking_worlds import episodes, make, place, step

from marl.core.plane import points
from marl.envs.tracking import sensors, world

TRACES = json.loads((Path(__file__).parent / "traces.json").read_text())["episodes"]


def replay(trace, monkeypatch):
    """Yield each record with a world that had the same start, actions, noise and losses."""
    first = trace["records"][0]
    agents, targets = np.shape(first["range"])
    quiet = {"range_jitter": 0, "range_loss": 0, "range_limit": 900}
    env = make(
        agents=agents, targets=targets, estimator="least_squares", observation="classic", **quiet
    )
    sense = sensors.sense

    def start(*_):
        current = 1000 * trace["current_speed"] * np.exp(1j * trace["current_angle"])
        env.truth.seas["current_x"], env.truth.seas["current_y"] = current.real, current.imag
        place(env.truth.vehicles, *1000 * np.array(first["agent_pos"]))
        env.truth.vehicles["heading"] = first["heading"]
        place(env.truth.targets, *1000 * np.array(first["target_pos"]))
        velocity = 1000 * np.exp(1j * np.array(trace["target_direction"])) * trace["target_speed"]
        env.truth.targets["vx"], env.truth.targets["vy"] = velocity.real, velocity.imag
        env.truth.targets["depth"] = trace["target_depth_m"]

    def take_recorded_ranges(*arguments):
        sense(*arguments)
        slants = env.minds.pings["slant"][0].T
        slants += 1000 * np.array(record["range_noise"])
        slants[np.array(record["range"]) < 0] = np.nan

    monkeypatch.setattr(world, "start", start)
    monkeypatch.setattr(sensors, "sense", take_recorded_ranges)
    for record in trace["records"]:
        if record is first:
            env.restart(np.ones(1, bool))
        else:
            step(env, np.array(record["action"])[:, None])
        yield env, record


@pytest.mark.parametrize("name", TRACES)
def test_motion_ranges_and_endings_match(name, monkeypatch):
    for env, record in replay(TRACES[name], monkeypatch):
        arrived = np.isfinite(env.minds.pings["slant"][0].T)
        ranges = np.where(arrived, env.minds.contacts["range"][0].T / 1000, -1)
        np.testing.assert_allclose(
            points(env.truth.vehicles)[0] / 1000, record["agent_pos"], atol=1e-7
        )
        np.testing.assert_allclose(
            points(env.truth.targets)[0] / 1000, record["target_pos"], atol=1e-9
        )
        np.testing.assert_allclose(
            np.exp(1j * (env.truth.vehicles["heading"] - record["heading"])), 1, atol=1e-6
        )
        np.testing.assert_allclose(ranges, record["range"], atol=1e-6)
        assert env.view.terminated.all() == record.get("done", False)


@pytest.mark.parametrize("name", [name for name in TRACES if name != "ends_in_collision"])
def test_well_conditioned_estimates_and_observations_match(name, monkeypatch):
    compared = 0
    for env, record in replay(TRACES[name], monkeypatch):
        if all(0 < condition < 1e6 for condition in record["condition"]):
            estimates = points(env.minds.estimates)[0] / 1000
            np.testing.assert_allclose(estimates, record["estimate"], atol=1e-5)
            np.testing.assert_allclose(env.view.observation[0, -1, :-2], record["obs"], atol=1e-5)
            compared += 1
    assert compared >= 30


@pytest.mark.parametrize("name", [name for name in TRACES if name != "two_agents_two_targets"])
def test_one_vehicle_earns_the_same_reward(name, monkeypatch):
    for env, record in replay(TRACES[name], monkeypatch):
        if "reward" in record:
            assert env.view.reward[0, 0] == pytest.approx(record["reward"], abs=1e-6)


# From 400 episodes there: mean and standard error, then two shares.
@pytest.mark.parametrize(
    ("policy", "score", "length", "collision", "out_of_world"),
    [
        ("random", (-94.6, 1.5), (109, 2), 0.013, 0.907),
        ("constant", (-2.0, 1.6), (193, 2), 0.052, 0.013),
        ("orbit", (79.6, 4.2), (182, 3), 0.13, 0.003),
    ],
)
def test_scripted_policies_score_the_same(policy, score, length, collision, out_of_world):
    results = episodes(make(4000, estimator="least_squares"), policy)
    expected = {"return": score, "length": length}
    for name, share in (("collision", collision), ("out_of_world", out_of_world)):
        expected[name] = share, np.sqrt(share * (1 - share) / 400)
    for name, (mean, error) in expected.items():
        assert results[name].mean() == pytest.approx(mean, abs=2.5 * error), name
