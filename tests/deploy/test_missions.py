"""What a Pilot adds to its policy: status, searching, the fence, saved state and warnings."""

import cmath
import math
import pickle
import warnings
from pathlib import Path

import numpy as np
import pytest
from pilots import Boat, script_file

import marl

BOX = [(-500, -500), (500, -500), (500, 500), (-500, 500)]


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    return script_file(tmp_path_factory.mktemp("missions"))


def test_a_command_is_four_values_and_more_by_name(policy):
    command = marl.Pilot(policy).step(0, (10, 20), 1.0, [None], [400])
    rudder, heading, estimate, covariance = command
    assert heading == pytest.approx(1 + 0.3 * rudder)
    assert complex(*command.waypoint) == pytest.approx(10 + 20j + cmath.rect(90, heading))
    np.testing.assert_equal(command.estimates, [estimate])
    assert (covariance.shape, command.status, command.message) == ((2, 2), "tracking", None)
    np.testing.assert_equal(vars(pickle.loads(pickle.dumps(command))), vars(command))


def test_a_late_range_counts_where_it_was_taken(policy):
    pilot, target = marl.Pilot(policy), 150 + 60j

    def place(time):
        return 250 * cmath.exp(1j * time / 250)

    for time in range(0, 3000, 30):
        slant, here = math.hypot(abs(target - place(time - 45)), 50), place(time)
        command = pilot.step(time, (here.real, here.imag), time / 250 + 1.57, 50, slant, time - 45)
    assert abs(complex(*command.estimate) - target) < 6  # the vehicle moves 45 m meanwhile
    with pytest.raises(marl.UserError, match="range_time"):
        pilot.step(3000, (0, 0), 0, 50, 100, range_time=3100)


def test_an_estimator_that_needs_a_depth_keeps_the_last_one(tmp_path):
    pilot = marl.Pilot(script_file(tmp_path, "tracking", overrides=["env.estimator=kalman_bank"]))
    with pytest.raises(marl.UserError, match="kalman_bank needs it"):
        pilot.step(0, (0, 0), 0, None, 400)
    pilot.step(0, (0, 0), 0, 50, 400)
    assert np.isfinite(pilot.step(30, (30, 0), 0, None, 390).estimate).all()


def test_it_goes_to_a_far_drop_position_and_finds_the_target(policy):
    pilot, boat = marl.Pilot(policy, start=(-2500, 1000)), Boat()
    commands = [boat.step(pilot, -2300 + 1100j) for _ in range(160)]
    assert commands[30].status == "searching"
    assert abs(complex(*commands[-1].estimate) - (-2300 + 1100j)) < 10


def test_the_fence_holds_the_boat_and_its_waypoints_while_the_target_leaves(policy):
    pilot, boat, farthest = marl.Pilot(policy, fence=BOX), Boat(current=0.3), 0
    for step in range(200):
        command = boat.step(pilot, (5 + 2j) * step)
        farthest = max(farthest, abs(boat.place.real), abs(boat.place.imag))
        assert abs(command.waypoint).max() < 500
    assert 400 < farthest < 500


def test_a_boat_outside_the_fence_is_brought_in(policy):
    pilot, boat = marl.Pilot(policy, fence=BOX), Boat(1200 + 0j)
    with pytest.warns(UserWarning, match="outside the fence"):
        boat.step(pilot, 1500)
    places = [boat.step(pilot, 1500) and boat.place for _ in range(100)]
    assert abs(np.c_[np.real(places), np.imag(places)][50:]).max() < 500


@pytest.mark.parametrize(
    "options",
    [
        {"fence": BOX[:2]},
        {"fence": [(0, 0), (1, 1), (2, 2)]},
        {"fence": [(0, 0), (1, 0), (np.nan, 1)]},
        {"fence": "box"},
        {"start": (1, 2, 3)},
        {"start": [(1, 2), (3, 4)]},
        {"state": "missing"},
    ],
)
def test_a_bad_option_is_refused_by_name(policy, options):
    with pytest.raises(marl.UserError, match=next(iter(options))):
        marl.Pilot(policy, **options)


@pytest.mark.parametrize("reboot", [0, 35, 110])  # while going to the drop, tracking, and lost
def test_a_reboot_changes_no_command(policy, tmp_path, reboot):
    def fly(reboot):
        pilot, boat, commands = marl.Pilot(policy, start=(950, 0), fence=BOX), Boat(-300 + 0j), []
        for step in range(130):
            if step == reboot:
                pilot.save(tmp_path / "state")
                pilot = marl.Pilot(policy, state=tmp_path / "state")
            commands.append(vars(boat.step(pilot, 800 + 0j if step < 60 else None)))
        return commands

    np.testing.assert_equal(fly(reboot), fly(None))


def test_a_state_from_an_earlier_release_goes_on_with_its_track_fence_and_current():
    """Never write `earlier/` again. Its boat had circled a tag for half an hour."""
    folder, boat = Path(__file__).parent / "earlier", Boat(current=0.3j)
    with np.load(folder / "pilot.state", max_header_size=10**5) as saved:
        boat.time, x, y, boat.heading = saved["state"]["wake"][-1]
    pilot = marl.Pilot(folder / "policy.onnx", state=folder / "pilot.state")
    assert pilot._handling.current == pytest.approx(0.3j, abs=0.03)
    boat.place = complex(x, y)
    boat.steer(boat.heading)
    command = boat.step(pilot)
    assert command.status == "tracking"
    assert command.estimate == pytest.approx((200, 100), abs=5)
    places = [boat.step(pilot, 200 + 100j + 10 * step) and boat.place for step in range(150)]
    assert 800 < max(np.real(places)) < 900


def test_a_damaged_state_or_another_policys_is_refused(policy, tmp_path):
    marl.Pilot(policy).save(state := tmp_path / "state")
    with pytest.raises(marl.UserError, match="another policy"):
        marl.Pilot(script_file(tmp_path, script="constant"), state=state)
    sound = state.read_bytes()
    for damaged in (b"", sound[:-30], sound[:20_000] + b"damage" + sound[20_006:]):
        state.write_bytes(damaged)
        with pytest.raises(marl.UserError, match="damaged"):
            marl.Pilot(policy, state=state)


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        (lambda t, x, y, h, r: (t, x, y, h + 20 * math.pi, r), None),
        (lambda t, x, y, h, r: (t, 2 + x / 84e3, 41 + y / 111e3, h, r), "like degrees"),
        (lambda t, x, y, h, r: (t, x / 1000, y / 1000, h, r), "not km"),
        (lambda t, x, y, h, r: (t, x, y, math.degrees(h), r), "Give radians"),
        (lambda t, x, y, h, r: (t, x, y, (math.pi / 2 - h) % math.tau, r), "compass course"),
        (lambda t, x, y, h, r: (t, x, y, (90 - math.degrees(h)) % 360, r), "not degrees"),
        (lambda t, x, y, h, r: (t, x, y, h, r / 1000), "like km"),
        (lambda t, x, y, h, r: (t, x, y, h, r * 100), "far beyond"),
        (lambda t, x, y, h, r: (t / 30, x, y, h, r), "every 30 seconds"),
    ],
)
def test_a_wrong_unit_is_accepted_with_one_warning(policy, change, warning):
    pilot, boat = marl.Pilot(policy), Boat(current=0.2j)
    with warnings.catch_warnings(record=True, action="always") as said:
        for step in range(30):
            time, (x, y), heading = boat.fix()
            time, x, y, heading, slant = change(time, x, y, heading, boat.range(100j))
            assert abs(pilot.step(time, (x, y), heading, 50, slant).rudder) <= 1
            boat.steer(0.2 * step)
    assert [warning in str(x.message) for x in said] == [True] * bool(warning)
