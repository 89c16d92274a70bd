"""The example, against a mock vehicle that speaks MAVLink on a loopback port of its own."""

import cmath
import json
import math
import runpy
import subprocess
import sys
from contextlib import closing
from itertools import islice
from pathlib import Path

import pytest
from pilots import Boat, script_file

EXAMPLE = Path(__file__).parents[2] / "examples/mavlink_bridge.py"
NORTH, EAST = 111_054, 84_135  # metres in a degree, at 41°
BOOT, TARGET = 1.75e9 - 100, 300 + 200j
AUTOPILOT, MODEM, OTHER_BOAT, STATION = (7, 1), (7, 25), (8, 1), (255, 190)

mavutil = pytest.importorskip("pymavlink.mavutil")
mavlink = mavutil.mavlink


def heartbeat(sender):
    kind = (6, 8) if sender == STATION else (11, 3)  # a ground station, or ArduPilot on a boat
    return sender, mavlink.MAVLink_heartbeat_message(*kind, 0, 0, 4, 3)


def report(boat, sender=AUTOPILOT, boot=BOOT):
    """The autopilot's clock and position."""
    milliseconds = round(1000 * (boat.time - boot))
    place = round((41 + boat.place.imag / NORTH) * 1e7), round((2 + boat.place.real / EAST) * 1e7)
    course = round(100 * (90 - math.degrees(boat.heading))) % 36_000
    fix = mavlink.MAVLink_global_position_int_message(milliseconds, *place, *[0] * 5, course)
    clock = mavlink.MAVLink_system_time_message(round(boat.time * 1e6), milliseconds)
    return [(sender, clock), (sender, fix)]


def ping(slant, sender=MODEM):
    """The modem has been on for days longer than the autopilot."""
    return sender, mavlink.MAVLink_named_value_float_message(400_000_000, b"RANGE", slant)


def packed(sender, message):
    return message.pack(mavlink.MAVLink(None, *sender))


def metres(lat, lon):
    return complex((lon - 2) * EAST, (lat - 41) * NORTH)


class Wire(mavutil.mavfile):
    """A link with a clock of its own, which plays (sender, message) ten times a second."""

    def __init__(self, traffic):
        super().__init__(None, "wire", source_system=7, source_component=191)
        self.traffic, self.now, self.sent = iter(traffic), 0.0, []

    def recv_match(self, **_):
        self.now += 0.1
        message = self.mav.parse_char(packed(*next(self.traffic)))
        self.post_message(message)
        return message

    def write(self, data):
        self.sent.append((self.now, mavlink.MAVLink(None).parse_char(data)))


def example(name, wire):
    function = runpy.run_path(str(EXAMPLE))[name]
    function.__globals__["monotonic"] = lambda: wire.now
    return function


def test_the_autopilot_is_told_from_a_station_and_never_guessed_between_boats():
    def find(senders, system=None):
        wire = Wire(map(heartbeat, senders * 50))
        return example("find_autopilot", wire)(wire, system)[0]

    assert find([STATION, AUTOPILOT]) == AUTOPILOT
    assert find([OTHER_BOAT, AUTOPILOT], system=7) == AUTOPILOT
    with pytest.raises(SystemExit, match=r"\[7, 8\].*--system"):
        find([OTHER_BOAT, STATION, AUTOPILOT])


def test_it_beats_once_a_second_whatever_it_hears_and_asks_for_what_is_missing():
    wire = Wire([heartbeat(AUTOPILOT), heartbeat(STATION), report(Boat())[0]] * 40)
    list(islice(example("listen", wire)(wire, AUTOPILOT), 95))
    beats = [time for time, message in wire.sent if message.get_type() == "HEARTBEAT"]
    assert beats == pytest.approx(range(10), abs=0.11)
    asked = {(x.target_system, x.command, x.param1) for _, x in wire.sent if hasattr(x, "command")}
    assert asked == {(7, 511, 33)}  # the interval of GLOBAL_POSITION_INT


def test_lines_keep_the_policys_step_and_true_time_through_a_reboot():
    boat, traffic = Boat(), []
    for second in range(40):
        boat.time = 1.75e9 + second
        clock, fix = report(boat, boot=BOOT if second < 25 else 1.75e9 + 24)
        traffic += [fix, clock] + [ping(400)] * (second == 13) + [ping(5, (8, 25))]
    wire = Wire(traffic)
    heard = (wire.recv_match() for _ in traffic)
    lines = list(example("lines", wire)(heard, AUTOPILOT, 10))
    assert [line["time"] - 1.75e9 for line in lines] == pytest.approx([1, 11, 21, 31], abs=1e-3)
    assert [line.get("range") for line in lines] == [None, None, 400, None]
    assert 13 < lines[2]["range_time"] - 1.75e9 < 14


@pytest.mark.slow
def test_a_mock_vehicle_is_steered_round_its_target_beside_another(tmp_path):
    boat, policy = Boat(), script_file(tmp_path)
    with closing(mavutil.mavlink_connection("udpin:127.0.0.1:0")) as link:
        address = f"udpout:127.0.0.1:{link.port.getsockname()[1]}"
        command = [sys.executable, EXAMPLE, address, policy, "--system", "7"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as bridge:
            try:
                assert link.recv_match(type="HEARTBEAT", blocking=True, timeout=300)
                for _ in range(80):
                    other = Boat(boat.place + 5000)
                    other.time = boat.time
                    traffic = [
                        heartbeat(OTHER_BOAT),
                        heartbeat(AUTOPILOT),
                        ping(boat.range(TARGET)),
                    ]
                    for sent in traffic + report(other, OTHER_BOAT) + report(boat):
                        link.write(packed(*sent))
                    wanted = "SET_POSITION_TARGET_GLOBAL_INT"
                    goal = link.recv_match(type=wanted, blocking=True, timeout=60)
                    assert (goal.target_system, goal.target_component) == AUTOPILOT
                    waypoint = metres(goal.lat_int / 1e7, goal.lon_int / 1e7)
                    boat.steer(cmath.phase(waypoint - boat.place))
                    (estimate,) = json.loads(bridge.stdout.readline())["targets"]
            finally:
                bridge.terminate()  # its pilot ends when its input does
    assert set(link.last_seq) == {(7, 191)}  # all who spoke
    assert abs(metres(estimate["lat"], estimate["lon"]) - TARGET) < 10
    assert 50 < abs(boat.place - TARGET) < 350
