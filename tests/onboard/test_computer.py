import numpy as np
import pytest
from tracking_worlds import preset, step

from marl.onboard.computer import Computer
from marl.onboard.mission import Mission

PAIR = Mission(agents=2, targets=2, estimator="mixture_kalman", message_every=2)
SILENT = (0, 0, 50, np.nan, 0)


@pytest.mark.parametrize("name", ["sea", "sea-fleet", "utracking-fleet"])
def test_separate_computers_see_and_steer_as_the_simulator_does(name):
    env = preset(name)
    fleet = [Computer(env.settings, vehicle) for vehicle in range(env.settings.agents)]
    sent = [None] * len(fleet)
    for count in range(40):
        rudders = env.scripted_actions("planner", "vehicles")
        heard = [[sent[i] for i in np.flatnonzero(row)] for row in env.truth.delivered[0]]
        for index, computer in enumerate(fleet):
            fix = env.fixes[["x", "y", "heading"]][0, index].item()
            pings = env.pings[["x", "y", "depth", "slant", "age"]][0, :, index].tolist()
            computer.update(1.7e9 + 30 * count, *fix, pings, heard[index][::-1] * 2)
            np.testing.assert_array_equal(computer.observation(), env.view.observation[0, index])
            assert computer.script("planner") == rudders[0, index, 0]
            sent[index] = computer.steer(rudders[0, index, 0])
            assert len(sent[index] or b"") <= 64
        step(env, rudders)


def spoken(x=0.0, y=0.0, start=0.0):
    """Vehicle 1's second message, with two ranges to target 1. The second is 30 s late."""
    sender = Computer(PAIR, 1)
    pings = [SILENT, (x + 30, y, 50, 400.0, 0), (x + 35, y, 50, 380.0, 25)]
    messages = []
    for count, ping in enumerate(pings):
        sender.update(start + 30 * count, x + 30 * count, y, 0, [SILENT, ping])
        messages.append(sender.steer(1.0))
    assert messages[1] is None
    return messages[2]


def listen(messages, x=0.0, y=0.0, time=90.0, mission=PAIR):
    receiver = Computer(mission, 0)
    receiver.update(time, x + 500, y, 0, [SILENT] * 2, messages)
    return receiver


@pytest.mark.parametrize(("x", "y", "start"), [(0, 0, 0), (-431_987.6, 4_582_112.3, 1.75e9)])
def test_a_message_gives_the_senders_place_and_its_ranges_where_and_when_taken(x, y, start):
    minds = listen([spoken(x, y, start)], x, y, start + 90).minds
    first, second = minds.pings[["x", "y", "slant", "age", "source"]][0, 1, :2].tolist()
    assert first == pytest.approx((x + 30, y, 400, 60, 1), abs=0.3)
    assert second == pytest.approx((x + 35, y, 380, 55, 1), abs=0.3)
    teammate = minds.vehicles[["x", "y"]][0, 1].item()
    assert teammate == pytest.approx((x + 60 + 30 * np.cos(0.3), y + 30 * np.sin(0.3)), abs=0.5)


def test_no_range_counts_twice():
    message = spoken()
    receiver = listen([message, message])
    receiver.update(120, 530, 0, 0, [SILENT] * 2, [message])
    assert receiver.estimates["ranges"].tolist() == [0, 2]


def test_a_message_that_is_damaged_stale_or_for_another_mission_is_ignored():
    message = spoken()
    flipped = [message[:i] + bytes([x ^ 4]) + message[i + 1 :] for i, x in enumerate(message)]
    cut = [message[:size] for size in range(len(message))]
    other_mission = PAIR.model_copy(update={"range_limit": 2000.0})
    for receiver in (
        listen([*flipped, *cut, message * 5]),
        listen([message], time=5000),
        listen([message], mission=other_mission),
    ):
        assert not receiver.estimates["ranges"].any()
        assert receiver.minds.ages[0, 1] == np.inf


def test_a_vehicle_takes_over_the_nearer_target_when_its_teammate_falls_silent():
    receiver = listen([spoken()])
    assert receiver.target == 0  # which nobody has found
    for time in range(120, 900, 30):
        receiver.update(time, 500, 0, 0, [SILENT] * 2)
    assert receiver.target == 1


def test_copying_the_state_continues_exactly():
    first, second = listen([spoken()]), Computer(PAIR, 0)
    first.update(120, 530, 0, 0, [(530, 0, 50, 200, 0), SILENT])
    first.steer(0.5)
    for name, array in second.state().items():
        array[...] = first.state()[name]
    for computer in (first, second):
        computer.update(150, 560, 5, 0.1, [(560, 5, 50, 190, 0), SILENT], [spoken()])
    np.testing.assert_array_equal(first.observation(), second.observation())
    assert first.steer(0) == second.steer(0) is not None
