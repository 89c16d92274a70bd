"""Bookings against a plain loop, and dispatched trains on the real Flatland."""

import numpy as np
import pytest
from railways import EAST, passing_loop
from run_contents import outcome

import marl
from marl.envs.rail.bookings import NEVER, OFF_MAP, book, crowding, least_wait, load_of, meeting
from marl.envs.rail.routes import Routes
from marl.envs.rail.settings import DispatchSettings
from marl.envs.rail.track import FORWARD, LEFT, RIGHT, STOP
from marl.envs.registry import make_environment

rail = pytest.mark.rail
CELLS = 12


def along_a_line(start, end, held=False):
    step, heading = (1, 1) if end > start else (-1, 3)
    return np.array([OFF_MAP] * held + [4 * x + heading for x in range(start, end + step, step)])


def cells_by_step(way, wait):
    return [None if pose == OFF_MAP else pose // 4 for pose in [way[0]] * wait + [*way]]


def test_meetings_are_those_that_a_plain_loop_finds():
    generator, found = np.random.default_rng(0), set()
    for _ in range(500):
        ends = generator.choice(CELLS, 4, replace=False).reshape(2, 2)
        ways = [along_a_line(*pair, held=generator.random() < 0.5) for pair in ends]
        waits = generator.integers(4, size=2).tolist()
        own, other = map(cells_by_step, ways, waits)
        expected = NEVER
        for step in range(min(len(own), len(other)) - 1, 0, -1):
            swap = (own[step - 1], own[step]) == (other[step], other[step - 1])
            enters_behind = other[step - 1] is None and other[step] == own[step - 1] is not None
            swap |= enters_behind and ways[0][-1] % 4 != ways[1][-1] % 4
            if own[step] is not None and (own[step] == other[step] or swap):
                expected = step
        table = np.zeros((30, 4 * CELLS), np.int16)
        book(table, ways[1], waits[1], 1)
        assert meeting(table, ways[0], waits[0]) == expected
        found.add(expected)
        book(table, ways[1], waits[1], -1)
        assert not table.any()
    assert {1, 2, 3, NEVER} <= found


def test_a_held_train_must_let_an_oncoming_one_pass_its_start():
    table, eastward = np.zeros((30, 4 * CELLS), np.int16), along_a_line(2, 9, held=True)
    book(table, westward := along_a_line(8, 0), 0, 1)  # in cell 2 at step 6
    assert least_wait(table, eastward, 0, 20) == 6
    assert least_wait(table, eastward, 0, 5) == NEVER
    assert crowding(load_of([westward], 4 * CELLS), eastward) == (0, 6 / 8)


@pytest.mark.parametrize(
    ("side", "slack", "takes_loop"),
    [(LEFT, 2, True), (LEFT, 1, False), (RIGHT, 9, False), (FORWARD, 9, False)],
)
def test_a_way_keeps_to_its_side_if_the_slack_allows(side, slack, takes_loop):
    poses = Routes(passing_loop(), (2, 9)).keeping(side, ((2, 1), EAST), slack)
    assert (poses[0][0], poses[-1][0], len(poses)) == ((2, 1), (2, 9), 9 + 2 * takes_loop)
    assert ((1, 4) in dict(poses)) == takes_loop


def start(purpose, seed, **settings):
    env = make_environment(DispatchSettings(name="rail_dispatch", **settings), 1, purpose)
    env.reset(np.array([seed], np.uint64))
    return env


@rail
@pytest.mark.parametrize("policy", ["planner", "first-clear"])
def test_flatland_runs_clear_ways_as_they_were_announced(policy):
    for seed in range(4):
        env = start("evaluate", seed, maps="benchmark", agents=20)
        while not env.done[0]:
            assert not env.decisions("trains")["meeting"].any()
            env.step({"trains": env.scripted_actions(policy, "trains")})
        assert env.metrics["arrived"][0] == 1


@rail
def test_nothing_but_the_policy_keeps_trains_apart_or_sets_them_off():
    for action, meets in ((FORWARD, True), (STOP, False)):
        env, meetings = start("evaluate", 0, maps="benchmark", agents=20, episode_steps=150), 0
        while not env.done[0]:
            env.step({"trains": np.full((1, 20), action)})
            meetings += env.decisions("trains")["meeting"].sum()
        assert (meetings > 0) == meets
        assert env.metrics["arrived"][0] < (0.9 if meets else 0.01)


@rail
def test_the_planner_takes_over_from_any_state_with_valid_actions():
    env, generator = start("evaluate", 1, agents=12, episode_steps=120), np.random.default_rng(0)
    valid = env.views["trains"].valid_actions
    while not env.done[0]:
        assert valid[0, range(12), env.scripted_actions("planner", "trains")[0]].all()
        env.step({"trains": (valid * generator.uniform(1, 2, valid.shape)).argmax(-1)})


@rail
def test_only_training_draws_its_fleet():
    settings = {"agents": 3, "training_fleets": (2, 5), "tracks": 1}
    env, fleets = start("train", 0, **settings), set()
    for seed in range(12):
        env.reset(np.array([seed], np.uint64))
        fleets.add(int(env.views["trains"].active.sum()))
    assert fleets == {2, 5}
    assert start("evaluate", 0, **settings).views["trains"].active.tolist() == [[True] * 3]


@rail
def test_the_preset_resumes_exactly_and_drives_any_fleet(tmp_path):
    brief = ["env={tracks: 2, episode_steps: 30, training_fleets: [3, 10]}", "eval.episodes=1"]
    brief += ["algorithm={round: 2, priming: 2, dagger: 4}"]
    whole = marl.train("rail-dispatch", [*brief, "train.steps=230"], out=tmp_path / "whole").path
    parts = tmp_path / "parts"
    marl.train("rail-dispatch", [*brief, "train.steps=230", "train.minutes=1e-9"], out=parts)
    marl.resume(parts, ["train.minutes=null"])
    assert outcome(parts) == outcome(whole)
    result = marl.evaluate(whole, ["env.maps=benchmark", "env.agents=20"], episodes=2)
    assert result["metrics"]["steps"]["mean"] == 30
