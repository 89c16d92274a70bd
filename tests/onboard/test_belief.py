"""The belief about an unheard target, and the tide, against what the simulator really does."""

import numpy as np
import pytest

from marl.config.load import load_experiment
from marl.envs.registry import make_environment
from marl.onboard import belief, tide


def world(preset, *keys, worlds=64):
    env = make_environment(load_experiment(preset, keys).env, worlds, "train")
    env.reset(np.arange(worlds, dtype=np.uint64))
    return env


def fly(env, script, steps):
    for _ in range(steps):
        env.step({"vehicles": env.scripted_actions(script, "vehicles")})


def complex_of(records, x="x", y="y"):
    return records[x] + 1j * records[y]


def test_silence_leaves_a_little_more_weight_than_there_are_tags_still_unheard():
    env = world("sea-search", worlds=256)
    for steps in (40, 40, 40):
        fly(env, "search", steps)
        leads = env.minds.leads[:, 0]
        unheard = ~leads["found"]
        assert leads["left"][unheard].mean() - unheard.mean() == pytest.approx(0.1, abs=0.1)
    weights, places = belief.weights(env.minds)[unheard, 0], belief.places(env.minds)
    near = abs(places[unheard, 0] - complex_of(env.truth.targets)[unheard]) < 500
    share = (weights * near).sum(1) / weights.sum(1)
    assert share.mean() > 1.5 * near.mean()  # the weight has moved towards the truth


def test_false_detections_do_not_end_a_search():
    far = "env={min_start_distance: 9000, max_start_distance: 9000, false_rate: 0.01}"
    env = world("sea-search", far, "env.stray_limits=99")
    fly(env, "constant", 400)
    assert (env.minds.estimates["ranges"] > 0).mean() > 0.9
    assert env.minds.leads["found"].mean() < 0.05


def test_a_slow_pinger_is_found():
    env = world("sea", "env.range_every=12", "env.motion=static", "env.max_start_distance=300")
    fly(env, "assign-orbit", 199)
    assert env.minds.leads["found"].mean() > 0.9


def test_the_tide_runs_as_a_sinusoid_and_the_vehicle_foresees_it():
    env, currents, foreseen = world("sea-glider"), [], None
    for step in range(372):
        fly(env, "keeper", 1)
        currents.append(complex_of(env.truth.seas, "current_x", "current_y"))
        if step == 185:
            foreseen = np.array([tide.drift(x, 93 * 120.0) for x in env.minds.waters[:, 0]])
    spectrum = abs(np.fft.fft(currents, axis=0)) / 372
    peaks = spectrum[1] + spectrum[-1]
    assert spectrum[[0, *range(2, 371)]].max() < 1e-9
    assert 0.3 <= peaks.min() < 0.35
    assert 0.65 < peaks.max() <= 0.7
    drifted = 120 * np.sum(currents[186 : 186 + 93], 0)
    assert np.median(abs(foreseen - drifted)) < 0.15 * np.median(abs(drifted))


def test_the_keeper_stays_nearer_in_a_strong_tide_than_a_circle_does():
    def furthest(script):
        env, gaps = world("sea-glider", "env.min_current=0.68"), []
        for _ in range(372):
            fly(env, script, 1)
            gaps.append(abs(complex_of(env.truth.targets) - complex_of(env.truth.vehicles)))
        return np.median(np.max(gaps[150:], 0))

    assert furthest("keeper") < 0.75 * furthest("assign-orbit")


def test_a_field_is_filled_evenly():
    env = world("sea-survey", worlds=256)
    away = abs(complex_of(env.truth.targets) - complex_of(env.truth.vehicles))
    assert away.max() <= 1500
    assert (away < 1500 / 2).mean() == pytest.approx(1 / 4, abs=0.04)


def test_each_targets_error_makes_up_the_mean():
    env = world("sea-survey", "env.episode_steps=30", worlds=8)
    fly(env, "tour", 30)
    each = [env.metrics[f"target_error_m/{target}"] for target in range(4)]
    np.testing.assert_allclose(np.mean(each, 0), env.metrics["error_m"])
    assert np.nanstd(each, 0).max() > 0
