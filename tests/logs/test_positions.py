from functools import reduce

import numpy as np
import pandas as pd
import pytest
from range_logs import in_degrees, loops, make_log, misses, turning

from marl.core.errors import UserError
from marl.estimators.settings import FilterSettings
from marl.logs.estimating import estimate_targets

START = pd.Timestamp("2026-06-01T23:50:00Z")
FIXED_AT = np.arange(0, 1801, 30)
PINGED_AT = FIXED_AT[1:-2] + 13


def boat(seconds):
    return 200 * (np.exp(1j * np.asarray(seconds) / 150) - 1)


def stamps(seconds, layout="%Y-%m-%dT%H:%M:%SZ"):
    return (START + pd.to_timedelta(seconds, unit="s")).strftime(layout)


def fixes(seconds=FIXED_AT):
    log = in_degrees(make_log(boat(seconds), 0j), lon=-2.0)
    return log[["time", "lat", "lon"]].assign(time=stamps(seconds))


def modem(seconds=PINGED_AT, **layout):
    return pd.DataFrame({"time": stamps(seconds, **layout), "range": 300.0 + np.sqrt(seconds + 99)})


def gpx(table):
    points = (
        f'<trkpt lat="{x.lat}" lon="{x.lon}"><time>{x.time}</time></trkpt>'
        for x in table.itertuples()
    )
    return (
        '<?xml version="1.0"?>\n<gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1">'
        f"<trk><trkseg>{''.join(points)}</trkseg></trk></gpx>"
    )


def nmea(table, layout="GNRMC,{time},A,{place},2.6,0.0,{date},,,A,V"):
    lines = []
    for x in table.itertuples():
        time = pd.Timestamp(x.time)
        place = f"{x.lat // 1:02.0f}{x.lat % 1 * 60:08.5f},N,{-x.lon // 1:03.0f}"
        place += f"{-x.lon % 1 * 60:08.5f},W"
        body = layout.format(time=f"{time:%H%M%S}.00", date=f"{time:%d%m%y}", place=place)
        lines.append(f"${body}*{reduce(int.__xor__, body.encode()):02X}")
    return "\r\n".join(lines)


def csv(table):
    return table.to_csv(index=False)


def assert_on_course(log, seconds=PINGED_AT):
    """Within 0.1 m, where a chord between the fixes would be 1 m off."""
    heard = log.rows.dropna(subset="range")
    lat, lon = log.grid.to_degrees(heard["x"].to_numpy(), heard["y"].to_numpy())
    np.testing.assert_allclose(np.c_[lat, lon], fixes(seconds)[["lat", "lon"]], atol=1e-6, rtol=0)


GGA = "GPGGA,{time},{place},1,08,0.9,5.4,M,46.9,M,,"
ELSEWHERE = fixes(PINGED_AT[:9]).assign(lat=41.001)
SPOILED = [
    nmea(ELSEWHERE, "GPRMC,{time},V,{place},,,{date},,,N"),
    nmea(ELSEWHERE).replace("2.6", "2.7"),  # the checksums fail
    nmea(ELSEWHERE[:1])[:-9],
    "$GPGSV,1,1,00*79",
]


@pytest.mark.parametrize("layout", ["%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y %H:%M:%S", "%H%M%S"])
@pytest.mark.parametrize(
    "positions",
    [
        csv(fixes()),
        csv(fixes().assign(time=stamps(FIXED_AT, "%H:%M:%S"))),
        csv(fixes().assign(time=START.timestamp() + FIXED_AT)[::-1]),
        gpx(fixes()),
        nmea(fixes()),
        nmea(fixes(), GGA),
        "\n".join([*SPOILED, nmea(fixes()), nmea(fixes(), GGA)]),
    ],
    ids=["csv", "undated", "unix", "gpx", "rmc", "gga", "spoiled"],
)
def test_each_range_gets_its_place_from_another_file(read_table, positions, layout):
    assert_on_course(read_table(modem(layout=layout), positions=positions))


def test_rows_of_positions_and_of_ranges_may_take_turns(read_table):
    assert_on_course(read_table(pd.concat([fixes(), modem()]).sort_values("time")))
    assert_on_course(read_table(pd.concat([fixes(), modem().assign(lat=0, lon=0)])))


def test_each_file_may_have_its_own_headings(read_table):
    positions = csv(fixes().rename(columns={"lat": "phi"}))
    table = modem().rename(columns={"time": "ping", "range": "slant"})
    assert_on_course(
        read_table(table, positions=positions, columns="time=ping,range=slant,lat=phi")
    )


def test_no_place_is_made_up_in_a_gap_or_beyond_the_ends(read_table, capsys):
    log = read_table(modem(), positions=gpx(fixes(np.r_[90:601:30, 900:1501:30])))
    kept = log.rows["time"][log.rows["range"].notna()] - START.timestamp()
    assert kept.tolist() == [*range(103, 600, 30), *range(913, 1500, 30)]
    assert "21 range(s), from row 2, are left out" in capsys.readouterr().err


@pytest.mark.parametrize(("offset", "hint"), [(-7200, "-7200"), (-5000, "SECONDS")])
def test_another_time_zone_is_refused_until_it_is_given(read_table, offset, hint):
    table = modem(PINGED_AT - offset)
    with pytest.raises(UserError, match=f"--clock-offset {hint}"):
        read_table(table, positions=gpx(fixes()))
    assert_on_course(read_table(table, positions=gpx(fixes()), clock_offset=offset))


@pytest.mark.parametrize(
    ("positions", "complaint"),
    [
        (gpx(fixes())[:-30], "GPX cannot be read"),
        (gpx(fixes()[:0]), "no track point"),
        (SPOILED[0], "no RMC, GGA or GLL"),
        ("time,speed\n0,1\n", "no column 'x'"),
    ],
)
def test_a_bad_file_of_positions_is_named(read_table, positions, complaint):
    with pytest.raises(UserError, match=f"positions: .*{complaint}"):
        read_table(modem(), positions=positions)


def test_gpx_cannot_read_another_file(read_table, tmp_path):
    (tmp_path / "time.txt").write_text(stamps(FIXED_AT)[0])
    entity = f'<!DOCTYPE gpx [<!ENTITY t SYSTEM "{(tmp_path / "time.txt").as_uri()}">]>'
    text = gpx(fixes()).replace("\n", entity).replace(stamps(FIXED_AT)[0], "&t;")
    with pytest.raises(UserError, match="GPX cannot be read"):
        read_table(modem(), positions=text)


def estimate(log, method="mixture_kalman"):
    target = estimate_targets(log, method, FilterSettings())[""]
    return target, *misses(target.rows, target.fit.estimates)


@pytest.mark.parametrize("run", [slice(40, 64), slice(110, 150), slice(0, 15)])
def test_the_ranges_of_a_frozen_receiver_are_left_out(read_table, run):
    log = make_log(turning() + loops(), turning())
    log.loc[log.index[run], ["x", "y"]] = log[["x", "y"]].iloc[run.start].to_numpy()
    target, errors, inside = estimate(read_table(log))
    assert target.rows["range"].iloc[run][1:].isna().all()
    assert target.rows["range"].count() == 150 - (run.stop - run.start - 1)
    assert inside[errors.notna()].mean() > 0.85


def test_a_receiver_that_reports_less_often_than_the_modem_is_interpolated(read_table):
    seconds = np.arange(0, 1801, 10)
    held = boat(seconds // 30 * 30)
    rows = read_table(make_log(held, 0j, seconds=10)).rows[3:-3]
    np.testing.assert_allclose(rows["x"] + 1j * rows["y"], boat(seconds)[3:-3], atol=0.1)


@pytest.mark.parametrize(
    "path",
    [
        np.r_[loops()[:60], [loops()[60]] * 40, loops()[61:]],
        np.r_[loops(), [loops()[-1]] * 40],
        np.repeat([300, 300j, -300, -300j], 20),  # only its stations are logged
    ],
)
@pytest.mark.parametrize("method", ["mixture_kalman", "fixed"])
def test_a_boat_that_holds_station_keeps_its_ranges(read_table, path, method):
    target, errors, _ = estimate(read_table(make_log(path, 40 - 25j)), method)
    assert target.rows["range"].count() == len(path)
    assert errors.iloc[-1] < (3 if method == "fixed" or len(path) > 80 else 30)


@pytest.mark.parametrize("start", [125, 133, 140, 147, 152])
def test_a_freeze_is_seen_though_the_ranges_stay_steady(read_table, start):
    seconds = 30 * np.arange(160)
    target = (0.2 + 0.1j) * seconds
    log = make_log(target + 200 * np.exp(1j * seconds / 200), target)
    log.loc[start:, ["x", "y"]] = log.loc[start - 1, ["x", "y"]].to_numpy()
    _, errors, inside = estimate(read_table(log))
    assert errors.iloc[-1] < 30
    assert inside[start:].mean() > 0.85


def test_a_boat_may_hold_station_to_the_end_while_the_target_moves(read_table):
    path = (turning() + loops())[np.minimum(np.arange(150), 100)]
    target, _, inside = estimate(read_table(make_log(path, turning())))
    assert target.rows["range"].count() == 150
    assert inside[100:].mean() > 0.85
