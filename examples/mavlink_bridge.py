"""Join `marl pilot` to a MAVLink autopilot that is in its guided mode.

    python examples/mavlink_bridge.py CONNECTION POLICY.onnx [--system N] [options of marl pilot]

CONNECTION is pymavlink's, such as /dev/ttyACM0. --system is the vehicle's id, which is needed if
the link carries several. The modem's driver, a component of that system, is taken to publish each
slant range at once, in metres, as a NAMED_VALUE_FLOAT called RANGE. This never arms the vehicle or
sets its mode.
"""

import argparse
import json
import subprocess
import sys
from itertools import chain
from time import monotonic

from pymavlink import mavutil

import marl

HEARTBEAT_SECONDS = 1.0
LISTEN_SECONDS = 2.5  # long enough to hear every vehicle on the link
PLACE_ONLY = 0b1101_1111_1000  # ignore a setpoint's velocity, acceleration and yaw
NO_HEADING = 65535
mavlink = mavutil.mavlink
COMPUTER = mavlink.MAV_COMP_ID_ONBOARD_COMPUTER
NEEDED = {"SYSTEM_TIME": 1.0, "GLOBAL_POSITION_INT": 0.25}  # seconds between them, if we must ask


def find_autopilot(link, system):
    """Its (system, component), and the messages that came since it was first heard."""
    found, early, until = {}, [], float("inf")
    while monotonic() < until:
        message = link.recv_match(blocking=True, timeout=HEARTBEAT_SECONDS)
        if not message:
            if not link.mav_count:  # a UDP server sends nothing until it has heard from us
                beat(link)
            continue
        beating = message.get_type() == "HEARTBEAT" and link.probably_vehicle_heartbeat(message)
        if beating and system in (None, message.get_srcSystem()):
            found.setdefault(message.get_srcSystem(), message.get_srcComponent())
            until = min(until, monotonic() + (0 if system else LISTEN_SECONDS))
        if found:
            early.append(message)
    if len(found) > 1:
        sys.exit(f"Vehicles {sorted(found)} are on this link. Choose one with --system.")
    return found.popitem(), early


def beat(link):
    kind = mavlink.MAV_TYPE_ONBOARD_CONTROLLER, mavlink.MAV_AUTOPILOT_INVALID
    link.mav.heartbeat_send(*kind, 0, 0, mavlink.MAV_STATE_ACTIVE)


def listen(link, autopilot):
    """Each message that comes. The heartbeat is sent from here, so it stops if the pilot hangs."""
    due, seen, beats = monotonic(), set(), 0
    while True:
        if monotonic() >= due:
            beat(link)
            due, beats = (
                max(due + HEARTBEAT_SECONDS, monotonic() + HEARTBEAT_SECONDS / 2),
                beats + 1,
            )
            if beats % 5 == 0:  # an autopilot may stream only what it is asked for
                for kind in NEEDED.keys() - seen:
                    request = getattr(mavlink, f"MAVLINK_MSG_ID_{kind}"), 1e6 * NEEDED[kind]
                    command = mavlink.MAV_CMD_SET_MESSAGE_INTERVAL
                    link.mav.command_long_send(*autopilot, command, 0, *request, *[0] * 5)
                seen.clear()
        if message := link.recv_match(blocking=True, timeout=0.05):
            if sender(message) == autopilot:
                seen.add(message.get_type())
            yield message


def sender(message):
    return message.get_srcSystem(), message.get_srcComponent()


def lines(messages, autopilot, step_seconds):
    """A line for `marl pilot` at each step, from the autopilot's fixes and the modem's ranges."""
    boot_time, uptime, last, heard, arrival = None, 0.0, None, {}, None
    for message in messages:
        kind = message.get_type()
        if kind == "NAMED_VALUE_FLOAT" and message.name == "RANGE":
            if message.get_srcSystem() == autopilot[0]:
                # Its time_boot_ms counts from the modem's own boot, so its arrival dates it.
                heard, arrival = {"range": message.value}, monotonic()
        elif kind in NEEDED and sender(message) == autopilot:
            before, uptime = uptime, message.time_boot_ms / 1e3
            if uptime < before - 1:  # it has rebooted
                boot_time = None
            if kind == "SYSTEM_TIME":
                # The satellites' clock, unlike the autopilot's own, runs on through a reboot.
                if message.time_unix_usec:
                    boot_time = message.time_unix_usec / 1e6 - uptime
            elif boot_time is not None:
                time = boot_time + uptime
                if heard:
                    heard.setdefault("range_time", time - (monotonic() - arrival))
                due = last is None or abs(time - last) >= step_seconds - 0.1
                if due and message.hdg != NO_HEADING and (message.lat or message.lon):
                    place = {"lat": message.lat / 1e7, "lon": message.lon / 1e7}
                    yield {"time": time, **place, "course": message.hdg / 100, **heard}
                    last, heard = time, {}


def ask(pilot, line):
    print(json.dumps(line), file=pilot.stdin, flush=True)
    return pilot.stdout.readline() or sys.exit("marl pilot has stopped.")


def bridge(link, pilot, system, step_seconds):
    print("Listening for the autopilot.", file=sys.stderr)
    autopilot, early = find_autopilot(link, system)
    link.source_system = link.mav.srcSystem = autopilot[0]
    for line in lines(chain(early, listen(link, autopilot)), autopilot, step_seconds):
        answer = ask(pilot, line)
        print(answer, end="", flush=True)
        if waypoint := json.loads(answer).get("waypoint"):
            target = *autopilot, mavlink.MAV_FRAME_GLOBAL_RELATIVE_ALT
            place = round(waypoint["lat"] * 1e7), round(waypoint["lon"] * 1e7), 0
            link.mav.set_position_target_global_int_send(0, *target, PLACE_ONLY, *place, *[0] * 8)


def main():
    parser = argparse.ArgumentParser(usage=__doc__, allow_abbrev=False)
    parser.add_argument("connection")
    parser.add_argument("policy")
    parser.add_argument("--system", type=int)
    given, options = parser.parse_known_args()
    command = [sys.executable, "-m", "marl", "pilot", given.policy, *options]
    try:
        step_seconds = marl.Pilot(given.policy).step_seconds
    except marl.UserError as error:
        sys.exit(str(error))
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as pilot:
        ask(pilot, {})  # its refusal shows that it is ready, so no fix goes stale waiting for it
        # Never 255, the ground station's id: its heartbeats are what a failsafe listens for.
        ids = {"source_system": given.system or 1, "source_component": COMPUTER}
        bridge(
            mavutil.mavlink_connection(given.connection, **ids), pilot, given.system, step_seconds
        )


if __name__ == "__main__":
    main()
