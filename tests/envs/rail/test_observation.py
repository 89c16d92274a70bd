"""Features and valid actions on hand-built track, against hand arithmetic."""

import pytest
from railways import EAST, NORTH, WEST, double_junction, passing_loop

from marl.envs.rail.claims import Claims
from marl.envs.rail.observation import look_ahead
from marl.envs.rail.routes import Routes
from marl.envs.rail.track import FORWARD, LEFT, STOP

ABSENT = [0, -1, 0, 0, 0, 0, 0, 0]
FORK, APPROACH = ((2, 3), EAST), ((2, 2), EAST)


def outlook(pose, traffic, track=passing_loop, target=(2, 9), claimed=()):
    claims = Claims(track())
    for first in claimed:
        claims.add(first, (0, 0))
    return look_ahead(pose, Routes(track(), target), {pose[0]: pose[1], **traffic}, claims, 4)


def test_a_junction_is_a_fork_from_one_side_only():
    track = passing_loop()
    assert track.junctions == {(2, 3), (2, 6)}
    assert track.forks == {FORK, ((2, 6), WEST)}
    assert track.exits[FORK] == {LEFT: ((1, 3), NORTH), FORWARD: ((2, 4), EAST)}
    assert track.exits[(1, 3), NORTH] == {FORWARD: ((1, 4), EAST)}  # a bend counts as forward


def test_an_empty_fork():
    # The loop is 8 cells to the target and meets a junction at its 5th; the line, 6 and 3rd.
    left, forward = [1, 9 / 9, 0, 0, 0, 0, 0, 5 / 8], [1, 7 / 9, 0, 0, 0, 0, 0, 3 / 6]
    expected = [*left, *forward, *ABSENT, 1, 0, 1, 1, 1, 0]
    assert outlook(FORK, {}).features(1) == pytest.approx(expected)


def test_an_approach_describes_the_junction_ahead():
    seen = outlook(APPROACH, {(2, 4): WEST, (2, 8): WEST, (2, 9): WEST})  # the target is left out
    left, forward = [1, 1, 1, 0, 1, 1 / 4, 0, 1 / 8], [1, 8 / 10, 1, 1, 1 / 2, 2 / 4, 0, 1 / 6]
    assert seen.features(-1) == pytest.approx([*left, *forward, *ABSENT, -1, 0, -1, 1, 1, 0])
    assert seen.features(0)[24:] == [0, 1, -1, 0, 0, 0]


def test_conflicts_beyond_the_first_fork_do_not_contest_a_branch():
    traffic = {(2, 5): NORTH, (2, 2): EAST, (2, 1): WEST}
    seen = outlook(((2, 8), WEST), {(2, 3): EAST}, double_junction, target=(2, 1))
    assert seen.branches[FORWARD] == pytest.approx([1, 1, 0, 0, 0, 1 / 4, 0, 3 / 7])
    # A train that stands crosswise on the fork counts on both scores.
    seen = outlook(((2, 8), WEST), traffic, double_junction, target=(2, 1))
    assert seen.branches[FORWARD] == pytest.approx([1, 1, 1, 0, 1, 2 / 4, 2, 3 / 7])


def test_a_spur_that_misses_the_target_is_unreachable():
    seen = outlook(((2, 4), EAST), {}, double_junction)
    assert list(seen.branches[LEFT]) == [0, -1, 0, 0, 0, 0, 0, -1]
    assert seen.valid_actions() == [FORWARD]


@pytest.mark.parametrize(
    ("pose", "traffic", "valid"),
    [
        (FORK, {}, [LEFT, FORWARD]),
        (FORK, {(2, 5): EAST}, [LEFT, FORWARD]),  # following is safe
        (FORK, {(2, 4): EAST}, [LEFT]),  # but not into an occupied cell
        (FORK, {(2, 5): WEST}, [LEFT]),
        (FORK, {(2, 8): WEST}, [LEFT]),  # the first of two fallbacks
        (FORK, {(2, 8): WEST, (1, 4): WEST}, [FORWARD]),
        (FORK, {(2, 4): WEST, (1, 4): WEST}, [STOP]),
        (APPROACH, {(2, 8): WEST}, [FORWARD, STOP]),
        (APPROACH, {(2, 4): WEST, (1, 4): WEST}, [STOP]),
        (((2, 5), EAST), {(2, 8): WEST}, [STOP]),  # a lone exit is never a fallback
    ],
)
def test_valid_actions(pose, traffic, valid):
    assert outlook(pose, traffic).valid_actions() == valid


@pytest.mark.parametrize(("target", "columns"), [((2, 1), [10, 9, 8, 7]), ((2, 9), [10, 9])])
def test_a_claim_runs_to_the_next_decision_or_the_target(target, columns):
    claims = Claims(passing_loop())
    claims.add(((2, 10), WEST), target)
    assert claims.headings == {(2, column): {WEST} for column in columns}


def test_a_claim_closes_a_branch_to_oncoming_trains_only():
    facing = {(2, 6): WEST}  # which leaves both branches as fallbacks
    assert outlook(FORK, facing).valid_actions() == [LEFT]
    assert outlook(FORK, facing, claimed=[((1, 6), NORTH)]).valid_actions() == [FORWARD]
    assert outlook(FORK, {}, claimed=[((2, 4), EAST)]).valid_actions() == [LEFT, FORWARD]
