"""A tag falls silent in the plain sea."""

import statistics

import pytest
from pilots import Boat, script_file
from sea_trials import HOUR, silence, square, step, tracked
from tracking_worlds import preset

import marl
from marl.evaluation.players import open_players


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    return script_file(tmp_path_factory.mktemp("search"), script="assign-orbit")


def test_a_tag_that_swims_on_through_an_hour_of_silence_is_tracked_again(policy):
    pilot, found = marl.Pilot(policy), 0
    for seed in range(10):
        sea = tracked(pilot, seed, speed=(0.4, 0.5))
        statuses = [step(pilot, sea, silent=True).status for _ in range(HOUR)]
        assert (statuses[10], statuses[40]) == ("tracking", "lost")
        for _ in range(2 * HOUR):
            truth, command = sea.target, step(pilot, sea)
        found += command.status == "tracking" and abs(complex(*command.estimate) - truth) < 30
    assert found >= 9


def test_a_tag_that_stopped_or_doubled_back_is_still_found(policy):
    pilot, after_two_hours = marl.Pilot(policy), 0
    for seed in range(6):
        run = silence(pilot, seed, 8 * HOUR)
        for fate in ("Stops at once", "Stops halfway", "Turns back halfway"):
            assert run.found(fate, HOUR)
        after_two_hours += run.found("Stops at once", 2 * HOUR, within=2 * HOUR)
        assert min(abs(x - run.tag) for x in run.track[5 * HOUR :]) < 900  # it keeps coming back
    assert after_two_hours >= 5  # the boat may be far off on a chase when the tag speaks


def test_the_search_stays_round_a_still_dead_tag(policy):
    pilot = marl.Pilot(policy)
    for seed in range(4):
        run = silence(pilot, seed, 6 * HOUR, motion="still")
        assert max(abs(place - run.tag) for place in run.track) < 1000


def test_a_course_that_leads_far_beyond_the_fence_is_not_chased(policy):
    pilot, boat = marl.Pilot(policy, fence=square(1000)), Boat(-900 + 0j)
    for count in range(60):
        boat.step(pilot, tag := -700 + 15 * count)
    gaps = [boat.step(pilot) and abs(boat.place - tag) for _ in range(3 * HOUR)]
    assert statistics.median(gaps[HOUR:]) < 600


def test_searching_boats_keep_clear_of_each_other(tmp_path):
    """They are sent to two drops, on courses that cross."""
    policy = script_file(tmp_path, "sea-fleet", "assign-orbit", ["env.targets=1", "env.agents=2"])
    boats, drops = [Boat(-900 + 0j), Boat(-900j)], [(9000, 0), (0, 9000)]
    boats[1].heading = 1.57
    pilots, sent = [marl.Pilot(policy, seat, start=drops[seat]) for seat in (0, 1)], []
    for _ in range(60):
        pairs = zip(pilots, boats, strict=True)
        commands = [pilot.step(*boat.fix(), 50, messages=sent) for pilot, boat in pairs]
        sent = [command.message for command in commands if command.message]
        for boat, command in zip(boats, commands, strict=True):
            boat.steer(command.heading)
        assert abs(boats[0].place - boats[1].place) > 80
    assert boats[0].place.real > 200


@pytest.mark.parametrize(("name", "script"), [("sea-search", ""), ("sea-glider", "constant")])
def test_a_pilot_flies_the_search_that_was_scored(name, script, cli):
    """A script that is blind to the belief is overruled in a long silence, here and there alike."""
    marl.train(name, ["env.worlds=2", "train.steps=2", "eval.episodes=1"], out="run")
    cli("export", "run", *(["--policy", script] if script else []))
    env = preset(name, dropout_rate=0.5, dropout_steps=40, stray_limits=99, max_current=0.3)
    players = open_players("run", policies=[script] if script else [])
    act, overruled = players.drivers(env, seed=0)["vehicles"].act, 0
    pilot = marl.Pilot("policy.onnx", start=env.fixes[0, 0][["x", "y"]].item())
    for count in range(300):
        fix, ping, time = env.fixes[0, 0], env.pings[0, 0, 0], count * pilot.step_seconds
        here = time, (fix["x"], fix["y"]), fix["heading"]
        command = pilot.step(*here, ping["depth"], ping["slant"], time - ping["age"])
        env.step({"vehicles": (wanted := act())})
        assert command.rudder == pytest.approx(env.minds.logbooks["rudder"].item(), abs=1e-4)
        overruled += abs(command.rudder - wanted.item()) > 1e-3
    assert overruled < 250
    assert overruled > 0 or not script
