"""Clocks that jump, long pauses, and numbers that are absurd."""

import json
import math
import random
import statistics

import pytest
from pilots import Boat, script_file
from sea_trials import JUMPS, jump

import marl
from marl.deploy.protocol import LinePilot
from marl.estimators.registry import ESTIMATORS


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    return script_file(tmp_path_factory.mktemp("clock"), script="assign-orbit")


def circled(policy, tag=200 + 100j, **options):
    pilot, boat = marl.Pilot(policy, **options), Boat()
    for _ in range(40):
        boat.step(pilot, tag)
    return pilot, boat


@pytest.mark.parametrize("name", JUMPS)
def test_it_tracks_honestly_after_a_jump(policy, name):
    pilot = marl.Pilot(policy)
    runs = [jump(pilot, seed, *JUMPS[name], steps=90) for seed in range(6)]
    assert statistics.fmean(score[1] for run in runs for score in run[:20] if score) > 0.9
    assert max(run[-1][0] for run in runs) < 25


@pytest.mark.parametrize("seconds", [-1.7e9, 86_400, 1.7e9])
def test_after_a_jump_it_claims_nothing_and_waits_where_it_last_heard_the_tag(policy, seconds):
    pilot, boat = circled(policy, tag := 700 + 0j, start=(-5000, 0))
    while abs(boat.place - tag) > 300:
        boat.steer(0)
    boat.step(pilot, tag)
    taken, boat.time = boat.time, boat.time + seconds
    command = pilot.step(*boat.fix(), 50, 123.0, range_time=taken)  # by the old clock
    assert (command.status, command.estimate) == ("lost", None)
    boat.steer(command.heading)
    assert max(boat.step(pilot) and abs(boat.place - tag) for _ in range(100)) < 900
    assert boat.step(pilot, tag).status == "tracking"


def test_a_state_left_from_another_day_gives_way_to_a_new_start(policy, tmp_path):
    pilot, boat = circled(policy, start=(200, 100))
    pilot.save(tmp_path / "state")
    pilot = marl.Pilot(policy, start=(3000, 0), state=tmp_path / "state")
    boat.time += 86_400
    assert {boat.step(pilot).status for _ in range(120)} == {"searching"}
    assert abs(boat.place - 3000) < 500


@pytest.mark.parametrize("sailing", [True, False])
def test_a_true_pause_keeps_the_track(policy, sailing):
    pilot, boat = circled(policy)
    if sailing:
        for _ in range(10):
            boat.steer(boat.heading)
    else:
        boat.time, boat.place = boat.time + 300, pilot._wake.last.place
    assert boat.step(pilot).estimate == pytest.approx((200, 100), abs=15)


def test_a_late_line_is_refused_and_is_no_jump(policy):
    pilot, boat = circled(policy)
    late = boat.fix()
    boat.steer(boat.heading)
    boat.step(pilot)
    with pytest.raises(marl.UserError, match="time should rise"):
        pilot.step(*late, 50)
    assert boat.step(pilot).estimate == pytest.approx((200, 100), abs=5)


def test_ranges_dated_by_another_clock_are_not_dropped_in_silence(policy):
    pilot = marl.Pilot(policy)
    for time in (0, 30):
        pilot.step(1.75e9 + time, (time, 0), 0, 50, 400 + time, range_time=time)
    with pytest.warns(UserWarning, match="same clock"):
        pilot.step(1.75e9 + 60, (60, 0), 0, 50, 460, range_time=60)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_no_answer_holds_nan_or_infinity(tmp_path, estimator):
    policy = script_file(tmp_path, "tracking", overrides=[f"env.estimator={estimator}"])
    pilot, chance, time, steered = LinePilot(policy, 0, *[None] * 4), random.Random(0), 0.0, 0

    def either(usual, *absurd):
        return chance.choice(absurd) if chance.random() < 0.05 else usual

    for count in range(1500):
        time = either(time + 30, time + 1e-9, time + 3599, time + 1e9, time - 500, -9e14, 1e-300)
        line = {
            "time": time,
            "x": either(100 * math.cos(count / 4), 9e14, -1e9),
            "y": either(100 * math.sin(count / 4), 1e6),
            "heading": either(count / 4 + 1.57, 9e14),
            "depth": either(50, 0, 9e5, 1e-300),
            "range": either(200 + chance.random(), 0, 1e-300, 9e5, 9e14, math.inf, None),
        }
        answer = pilot.answer(json.dumps(line).encode())
        json.dumps(answer, allow_nan=False)
        steered += "rudder" in answer
    assert steered > 1400
