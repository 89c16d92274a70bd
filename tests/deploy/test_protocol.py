import io
import json
import math
import subprocess
import sys
import warnings

import pandas as pd
import pytest
from pilots import Boat, script_file

import marl
from marl.deploy.protocol import LinePilot

NORTH, EAST = 111_054, 84_135  # metres in a degree, at 41°
FIRST = {"time": 0, "lat": 41, "lon": 2, "course": 90, "depth": 50, "range": 400}
SECOND = FIRST | {"time": 30, "lon": 2.0003, "range": 380}


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    return script_file(tmp_path_factory.mktemp("protocol"))


def open_pilot(policy, vehicle=0, start=None, fence=None, state=None, log=None):
    return LinePilot(policy, vehicle, start, fence, state, log)


def ask(pilot, line):
    return pilot.answer(json.dumps(line).encode())


def degrees(place):
    return {"lat": 41 + place.imag / NORTH, "lon": 2 + place.real / EAST}


def metres(place):
    return complex((place["lon"] - 2) * EAST, (place["lat"] - 41) * NORTH)


def sail(pilot, boat, **more):
    course = 90 - math.degrees(boat.heading)
    answer = ask(pilot, {"time": boat.time, **degrees(boat.place), "course": course, **more})
    boat.steer(math.radians(90 - answer["course"]))
    return answer


def write_fence(path, corners):
    ring = [[place["lon"], place["lat"], 0] for place in map(degrees, [*corners, corners[0]])]
    feature = {"type": "Feature", "geometry": {"type": "Polygon", "coordinates": [ring]}}
    path.write_text(json.dumps({"type": "FeatureCollection", "features": [feature]}), "utf-8-sig")
    return path


def test_metres_are_answered_as_by_a_pilot(policy):
    line = {"time": 0, "x": 5, "y": 6, "heading": 1, "depth": [None], "range": [300]}
    answer, command = (
        ask(open_pilot(policy), line),
        marl.Pilot(policy).step(0, (5, 6), 1, None, 300),
    )
    assert list(answer) == ["heading", "rudder", "waypoint", "status", "targets"]
    assert answer["heading"] == pytest.approx(command.heading, abs=1e-6)
    assert list(answer["waypoint"].values()) == pytest.approx(command.waypoint, abs=1e-3)
    assert list(answer["targets"][0]) == ["x", "y", "depth", "sigma"]
    assert answer["targets"][0]["sigma"] == pytest.approx(command.covariance.trace() ** 0.5, 1e-3)


def test_a_fenced_mission_in_degrees_survives_reboots_and_leaves_a_log(policy, tmp_path, cli):
    fence = write_fence(
        tmp_path / "bay.geojson", [-400 - 500j, 700 - 500j, 700 + 500j, -400 + 500j]
    )
    files = {"fence": fence, "state": tmp_path / "state", "log": tmp_path / "log.csv"}
    steady, boats, target = open_pilot(policy, fence=fence), (Boat(), Boat()), 650 + 100j
    for step in range(90):
        if step % 40 == 0:
            pilot = open_pilot(policy, **files)
        heard = {"depth": 50, "range": boats[0].range(target)} if step % 5 else {}
        answer = sail(pilot, boats[0], **heard)
        assert answer == sail(steady, boats[1], **heard)
        assert (answer["targets"] == [None]) == (step == 0)
        assert boats[0].place.real < 700
        assert answer["fence_holds"] is True
    assert abs(metres(answer["targets"][0]) - target) < 10
    assert abs(metres(answer["waypoint"]) - boats[0].place) < 61

    track = pd.read_csv(io.StringIO(cli("estimate", "log.csv", "--fixed").out))
    assert len(track) == 90
    assert abs(metres(track.iloc[-1]) - target) < 3


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        (b"\n", "not JSON"),
        (b"\xff{", "not JSON"),
        (b"[" * 50_000, "not JSON"),
        (b" " * 250_000, "at most"),
        (b"[1]", "JSON object"),
        (SECOND | {"time": "30"}, "time: should be a valid number"),
        (SECOND | {"time": math.inf}, "time should be a finite"),
        (SECOND | {"course": None}, "course should be a number"),
        (SECOND | {"lat": math.nan}, "lat should be a number"),
        (SECOND | {"lat": 4100}, "decimal degrees"),
        (SECOND | {"range": True}, "range"),
        (SECOND | {"range": [1, 2]}, "one entry for each"),
        (SECOND | {"lat": 10, "depth": -5}, "downwards|km from the first"),
        (SECOND | {"range_time": 99}, "range_time"),
    ],
)
def test_a_line_that_cannot_be_used_changes_nothing(policy, line, complaint):
    def answers(*lines):
        text = [x if isinstance(x, bytes) else json.dumps(x).encode() for x in lines]
        open_pilot(policy).serve(
            io.BytesIO(b"\n".join(x.rstrip(b"\n") for x in text)), out := io.BytesIO()
        )
        return list(map(json.loads, out.getvalue().splitlines()))

    troubled = answers(line, FIRST, line, SECOND)
    assert troubled[1::2] == answers(FIRST, SECOND)
    for answer in troubled[::2]:
        assert any(words in answer["error"] for words in complaint.split("|"))


def test_a_misspelt_key_or_a_full_disk_is_a_warning(policy, tmp_path):
    (folder := tmp_path / "gone").mkdir()
    pilot = open_pilot(policy, log=folder / "log.csv")
    folder.rmdir()
    with pytest.warns(UserWarning, match="Did you mean 'range'|Cannot write") as said:
        assert "course" in ask(pilot, FIRST | {"rnage": 5})
    assert len(said) == 2


@pytest.mark.parametrize("lon", [5, 179.7])  # the second crosses the antimeridian
def test_a_fences_edges_are_straight_in_degrees(policy, tmp_path, lon):
    """On the grid, a chord of the southern edge lies 54 m north of it. So does the northern's."""
    east = math.remainder(lon + 0.72, 360)
    ring = [[lon, 60], [east, 60], [east, 60.2], [lon, 60.2], [lon, 60]]
    (fence := tmp_path / "fence").write_text(json.dumps({"type": "Polygon", "coordinates": [ring]}))
    for edge, inwards in ((60, 1), (60.2, -1)):
        for inside in (3, -3):  # metres
            place = {"lat": edge + inwards * inside / 111_412, "lon": lon + 0.35}
            with warnings.catch_warnings(record=True, action="always") as said:
                ask(open_pilot(policy, fence=fence), FIRST | place)
            assert any("outside the fence" in str(x.message) for x in said) == (inside < 0)


def test_a_receiver_with_no_satellites_yet_does_not_pin_the_grid(policy):
    pilot = open_pilot(policy)
    for time in (-60, -30):
        ask(pilot, FIRST | {"time": time, "lat": 0, "lon": 0})
    assert ask(pilot, FIRST) == ask(open_pilot(policy), FIRST)
    assert "km from the first" in ask(pilot, SECOND | {"lat": 0, "lon": 0})["error"]


def test_another_file_is_never_taken_for_the_log(policy, tmp_path):
    (log := tmp_path / "log.csv").write_text("my,notes\n")
    assert "does not begin" in ask(open_pilot(policy, log=log), FIRST)["error"]
    assert log.read_text() == "my,notes\n"


def test_a_fleet_in_degrees_shares_ranges_though_it_starts_apart(tmp_path):
    policy = script_file(tmp_path, "sea-fleet")
    pilots, boats = [open_pilot(policy, seat) for seat in (0, 1)], [Boat(), Boat(-2000 + 1500j)]
    message = None
    for _ in range(70):
        heard = sail(pilots[1], boats[1], messages=[message, "!", "AAAA"])
        ranges = [None, boats[0].range(200 - 100j), None]
        message = sail(pilots[0], boats[0], depth=50, range=ranges)["message"]
    assert heard["targets"][::2] == [None, None]
    assert abs(metres(heard["targets"][1]) - (200 - 100j)) < 10


@pytest.mark.parametrize(
    ("text", "complaint"),
    [("{", "not GeoJSON"), ('{"type": "Point"}', "one polygon, not 0"), ("[]", "not GeoJSON")],
)
def test_a_bad_fence_is_refused_at_the_start(cli, policy, tmp_path, text, complaint):
    (tmp_path / "bay.geojson").write_text(text)
    assert complaint in cli("pilot", policy, "--fence", "bay.geojson").err


def test_the_command_answers_each_line_at_once_with_no_heavy_package(policy):
    heavy = "torch pandas matplotlib gymnasium scipy"
    code = f"import sys; sys.modules |= dict.fromkeys({heavy.split()}); import marl.cli"
    code += "; marl.cli.main()"
    command = [sys.executable, "-c", code, "pilot", policy, "--start", "41.02,2"]
    with subprocess.Popen(command, stdin=-1, stdout=-1, text=True, bufsize=1) as pilot:
        print(json.dumps(FIRST | {"range": None}), file=pilot.stdin)
        assert json.loads(pilot.stdout.readline())["course"] < 90  # it turns towards the north
    assert pilot.returncode == 0
