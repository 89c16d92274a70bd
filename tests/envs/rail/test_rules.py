"""Signals, departures, blame and the expert, on hand-built track."""

import pytest
from railways import EAST, NORTH, SOUTH, WEST, double_junction, lay, passing_loop

from marl.envs.rail.blame import Blame
from marl.envs.rail.departures import Departures
from marl.envs.rail.expert import plan
from marl.envs.rail.observation import ABSENT, Branch, Outlook
from marl.envs.rail.routes import Routes
from marl.envs.rail.signals import Signals
from marl.envs.rail.track import FORWARD, LEFT, STOP, Journey

FROM_NORTH, FROM_WEST = ((1, 4), SOUTH), ((2, 3), EAST)
FROM_EAST, FROM_SOUTH = ((2, 6), WEST), ((3, 5), NORTH)


def test_adjacent_junctions_form_one_cluster():
    (cluster,) = double_junction().clusters
    assert cluster.cells == {(2, 4), (2, 5)}
    assert cluster.entries == (FROM_NORTH, FROM_WEST, FROM_EAST, FROM_SOUTH)
    assert len(passing_loop().clusters) == 2


def test_the_green_goes_round_the_occupied_entries():
    signals, poses = Signals(double_junction(), 3), [FROM_WEST, FROM_EAST, ((2, 9), WEST)]
    reds = [signals.red(poses, time) for time in range(4)]
    assert reds == [{FROM_EAST}, {FROM_EAST}, {FROM_WEST}, {FROM_EAST}]


def test_a_train_inside_keeps_the_signal_red_for_ten_steps():
    signals, poses = Signals(double_junction(), 2), [((2, 4), EAST), FROM_EAST]
    assert [bool(signals.red(poses, time)) for time in range(5, 18)] == [True] * 11 + [False] * 2


def test_a_train_that_faces_trains_at_every_exit_is_disregarded():
    poses = [((2, 4), EAST), FROM_EAST, FROM_NORTH]
    assert Signals(double_junction(), 3).red(poses, 0) == {FROM_EAST}
    assert Signals(double_junction(), 4).red([*poses, ((2, 5), EAST)], 0) == set(poses[1:])


def journeys(*rows):
    return [Journey(((row, 5), EAST), (0, 0)) for row in rows]


def released(departures, time=0, traffic=(), arrived=(), **features):
    """Train 0 sees the features on its way forward."""
    ahead = [Branch(**features), *[ABSENT] * 9]
    outlooks = {x: Outlook([ABSENT, ahead[x], ABSENT], [], False) for x in departures.held}
    departures.release(time, dict.fromkeys(traffic, EAST), set(arrived), outlooks)
    return departures.pending


def test_the_largest_groups_leave_first_and_one_train_at_a_time():
    # U is 24 // 12 = 2, so the group of two does not yet exceed it, and one more group is taken.
    assert released(Departures(journeys(1, 2, 3, 3), 24, False)) == {2, 0}
    assert released(Departures(journeys(1, 2, 3, 4), 24, False)) == {0, 1, 2}


@pytest.mark.parametrize(
    "obstacle", [{"traffic": [(1, 5)]}, {"traffic": [(1, 4)]}, {"contested": 1}]
)
def test_a_train_is_held_while_its_way_is_not_clear(obstacle):
    assert released(Departures(journeys(1, 2), 24, False), **obstacle) == {1}


def test_a_large_group_keeps_the_others_waiting_until_it_has_arrived():
    departures = Departures(journeys(1, 1, 1, 2), 24, False)
    departures.held = {3}
    assert released(departures, arrived=[0, 1]) == set()
    assert released(departures, arrived=[0, 1, 2]) == {3}


def test_caution_releases_fewer_and_none_towards_a_distant_conflict():
    four = journeys(1, 2, 3, 4)
    assert released(Departures(four, 24, False), conflicts=0.25) == {0, 1, 2}
    assert released(Departures(four, 24, True), conflicts=0.25) == {1}


def test_a_start_serves_one_release_at_a_time():
    same_start = [Journey(((1, 5), EAST), (0, 0)), Journey(((1, 5), WEST), (9, 9))]
    assert released(Departures(same_start, 24, False)) == {0}


def test_a_full_railway_lets_one_train_go_after_a_long_wait():
    departures, crowd = Departures(journeys(1, 2, 3, 4), 24, False), [(9, 1), (9, 2), (9, 3)]
    assert released(departures, 47, crowd) == set()
    assert released(departures, 8 * 24 // 4, crowd) == {0}


@pytest.mark.parametrize(("forced", "blamed"), [(80, False), (79, False), (78, True)])
def test_eighty_stops_are_blamed_unless_they_were_forced(forced, blamed):
    blame, poses = Blame(passing_loop(), 1), [((2, 2), EAST)]
    valid = [[STOP]] * forced + [[FORWARD, STOP]] * (80 - forced)
    verdicts = [blame.judge(time, [STOP], [x], poses, poses) for time, x in enumerate(valid, 1)]
    assert verdicts == [{}] * 79 + [{0: blamed}]


@pytest.mark.parametrize("chose", [(True, False), (False, True), (True, True), (False, False)])
def test_a_collision_is_blamed_on_whoever_chose_last(chose):
    blame, poses = Blame(passing_loop(), 2), [((2, 4), EAST), ((2, 5), WEST)]
    valid = [[LEFT, FORWARD] if x else [FORWARD] for x in chose]
    assert blame.judge(1, [FORWARD] * 2, valid, [((2, 3), EAST), ((2, 6), WEST)], poses) == {}
    assert blame.judge(2, [FORWARD] * 2, [[FORWARD]] * 2, poses, poses) == dict(enumerate(chose))


def test_running_into_a_stuck_train_or_an_empty_cell_is_always_blamed():
    blame, poses = Blame(passing_loop(), 3), [((2, 4), EAST), ((2, 5), WEST), ((2, 8), EAST)]
    blame.stuck.add(1)
    assert blame.judge(1, [FORWARD] * 3, [[FORWARD]] * 3, poses, poses) == {0: True, 2: True}


def plans(track, *trips):
    trips = [Journey(*trip) for trip in trips]
    return plan(trips, [Routes(track, trip.target) for trip in trips])


def test_the_expert_sends_the_longer_trip_round_the_loop():
    east, west = plans(passing_loop(), (((2, 2), EAST), (2, 10)), (((2, 8), WEST), (2, 1)))
    assert west == [STOP] + [FORWARD] * 8
    assert east == [STOP, FORWARD, FORWARD, LEFT] + [FORWARD] * 8


def test_on_a_single_line_the_expert_waits_until_it_is_clear():
    line = lay([(2, column) for column in range(12)])
    east, west = plans(line, (((2, 2), EAST), (2, 5)), (((2, 5), WEST), (2, 1)))
    # The first enters at step 2 and arrives at step 5, on the cell where the second starts.
    assert (east, west) == ([STOP] + [FORWARD] * 4, [STOP] * 5 + [FORWARD] * 5)
