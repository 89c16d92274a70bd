"""The example, against a mock vehicle that speaks MAVLink on a loopback port of its own."""

import cmath
import json
import math
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from pilots import Boat, script_file

EXAMPLE = Path(__file__).parents[2] / "examples/mavlink_bridge.py"
NORTH, EAST = 111_054, 84_135  # metres in a degree, at 41°
BOOT, TARGET = 1.75e9 - 100, 300 + 200j


def report(link, boat):
    """The autopilot's clock, the modem's range and the position, for one step."""
    milliseconds = round(1000 * (boat.time - BOOT))
    lat, lon = 41 + boat.place.imag / NORTH, 2 + boat.place.real / EAST
    course = round(100 * (90 - math.degrees(boat.heading))) % 36_000
    link.mav.system_time_send(round(boat.time * 1e6), milliseconds)
    link.mav.named_value_float_send(milliseconds, b"RANGE", boat.range(TARGET))
    place = round(lat * 1e7), round(lon * 1e7), 0, 0
    link.mav.global_position_int_send(milliseconds, *place, 0, 0, 0, course)


def metres(lat, lon):
    return complex((lon - 2) * EAST, (lat - 41) * NORTH)


@pytest.mark.slow
def test_a_mock_vehicle_is_steered_round_its_target(tmp_path):
    from pymavlink import mavutil

    boat, policy = Boat(), script_file(tmp_path)
    with closing(mavutil.mavlink_connection("udpin:127.0.0.1:0", source_system=1)) as link:
        address = f"udpout:127.0.0.1:{link.port.getsockname()[1]}"
        command = [sys.executable, EXAMPLE, address, policy]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as bridge:
            try:
                assert link.recv_match(type="HEARTBEAT", blocking=True, timeout=60)
                for _ in range(80):
                    report(link, boat)
                    wanted = "SET_POSITION_TARGET_GLOBAL_INT"
                    goal = link.recv_match(type=wanted, blocking=True, timeout=300)
                    waypoint = metres(goal.lat_int / 1e7, goal.lon_int / 1e7)
                    boat.steer(cmath.phase(waypoint - boat.place))
                    (estimate,) = json.loads(bridge.stdout.readline())["targets"]
            finally:
                bridge.terminate()  # its pilot ends when its input does
    assert abs(metres(estimate["lat"], estimate["lon"]) - TARGET) < 10
    assert 50 < abs(boat.place - TARGET) < 350
