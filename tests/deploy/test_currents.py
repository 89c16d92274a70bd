"""A glider of 0.5 m/s, fenced in, in currents that nearly match it or beat it."""

import cmath
import math

import pytest
from pilots import Boat, script_file
from sea_trials import fenced, square

import marl


@pytest.fixture(scope="module")
def glider(tmp_path_factory):
    folder = tmp_path_factory.mktemp("currents")
    return script_file(folder, script="assign-orbit", overrides=["env.vehicle_speed=0.5"])


@pytest.mark.parametrize("current", [{"steady": 0.45, "hours": 3}, {"tide": 0.45, "hours": 6}])
def test_a_current_that_it_can_stem_is_held_with_no_warning(glider, current):
    for seed in range(3):
        run = fenced(glider, seed, 1000, **current)
        assert run.nearest > 15
        assert run.warnings == []


def test_it_makes_room_for_a_tide_that_will_outrun_it(glider):
    for seed in range(4):
        run = fenced(glider, seed, 1000, tide=0.6, hours=6)
        assert run.left is None
        assert all("cannot be held" in text for _, text in run.warnings)


def test_it_says_within_minutes_that_it_is_being_swept_out(glider):
    for seed in range(4):
        [(step, text)] = fenced(glider, seed, 5000, steady=0.6, hours=0.5).warnings
        assert step < 20
        assert "cannot be held" in text


def test_it_says_at_once_that_it_is_too_close_to_turn(tmp_path):
    pilot = marl.Pilot(script_file(tmp_path), fence=square(500))
    with pytest.warns(UserWarning, match="cannot be held"):
        assert not Boat(470 + 0j).step(pilot).fence_holds
    pilot.reset()
    assert Boat(300 + 0j).step(pilot).fence_holds


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("current", [0.45, 0.5, 1.0])
def test_no_current_makes_sound_headings_look_wrong(glider, current):
    pilot, place = marl.Pilot(glider), 0j
    for count in range(150):
        heading = min(0.1 * count, 3 * math.pi)  # round and round, and then stemming it
        place += 30 * (cmath.rect(0.5, heading) + current)
        assert abs(pilot.step(30 * count, (place.real, place.imag), heading, 50).rudder) <= 1
