"""Join `marl pilot` to a MAVLink autopilot that is in its guided mode.

    python examples/mavlink_bridge.py CONNECTION POLICY.onnx [options of marl pilot]

CONNECTION is pymavlink's, such as /dev/ttyACM0. The modem's driver is taken to publish each slant
range, in metres, as a NAMED_VALUE_FLOAT called RANGE. This never arms the vehicle or sets its mode.
"""

import json
import subprocess
import sys

from pymavlink import mavutil

STEP_SECONDS = 30  # the policy's env.step_seconds
PLACE_ONLY = 0b1101_1111_1000  # ignore a setpoint's velocity, acceleration and yaw
NO_HEADING = 65535
mavlink = mavutil.mavlink


def bridge(link, pilot):
    boot_time, due, heard = None, 0.0, {}
    while True:
        message = link.recv_match(blocking=True, timeout=1)
        kind = message and message.get_type()
        if kind in (None, "HEARTBEAT"):
            link.mav.heartbeat_send(mavlink.MAV_TYPE_ONBOARD_CONTROLLER, 8, 0, 0, 0)
        elif kind == "SYSTEM_TIME" and message.time_unix_usec:
            # The satellites' clock, unlike the autopilot's own, runs on through a reboot.
            boot_time = message.time_unix_usec / 1e6 - message.time_boot_ms / 1e3
        elif boot_time and kind == "NAMED_VALUE_FLOAT" and message.name == "RANGE":
            heard = {"range": message.value, "range_time": boot_time + message.time_boot_ms / 1e3}
        elif boot_time and kind == "GLOBAL_POSITION_INT":
            time = boot_time + message.time_boot_ms / 1e3
            if time >= due and message.hdg != NO_HEADING and (message.lat or message.lon):
                place = {"lat": message.lat / 1e7, "lon": message.lon / 1e7}
                line = {"time": time, **place, "course": message.hdg / 100, **heard}
                print(json.dumps(line), file=pilot.stdin, flush=True)
                obey(link, pilot.stdout.readline() or sys.exit("marl pilot has stopped."))
                due, heard = time + STEP_SECONDS - 0.1, {}


def obey(link, answer):
    print(answer, end="", flush=True)
    if waypoint := json.loads(answer).get("waypoint"):
        target = link.target_system, link.target_component, mavlink.MAV_FRAME_GLOBAL_RELATIVE_ALT
        place = round(waypoint["lat"] * 1e7), round(waypoint["lon"] * 1e7), 0
        link.mav.set_position_target_global_int_send(0, *target, PLACE_ONLY, *place, *[0] * 8)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    command = [sys.executable, "-m", "marl", "pilot", *sys.argv[2:]]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as pilot:
        bridge(mavutil.mavlink_connection(sys.argv[1]), pilot)
