import numpy as np
import pandas as pd
import pytest
from range_logs import loops, make_log

from marl.core.errors import UserError

LOG = make_log(loops(), 40 - 25j)
T = LOG["time"]
JITTERED = T + np.random.default_rng(0).uniform(0, 25, len(T)).round(1)
UNIX = 1_780_354_800  # 2026-06-01T23:00:00Z


def written(seconds, layout, start=UNIX):
    return pd.to_datetime(start + seconds, unit="s").dt.strftime(layout)


def elapsed(log):
    times = log.rows["time"].sort_index().to_numpy()
    return times - times[0]


@pytest.mark.parametrize(
    "times",
    [
        (84_000 + T) % 86_400,
        (603_000 + T) % 604_800,  # the GPS week
        (603_000 + T) % 604_800 * 1000,
        (84_000 + T) % 86_400 * 1000,
        (84_000 + T) % 86_400 / 86_400,  # a spreadsheet's time of day
        T * 1000,
        (2**32 - 2e6 + 1000 * T) % 2**32,
        *((UNIX + T).astype(int) * 1000**power for power in range(4)),
        T % 2400,  # a restart
        T % 3000 + 500,
        T.where(T < 2000, T + 600),  # it is set right
        T.where(T < 2000, T - 100),
        T.where(T < 900, T + UNIX),  # from uptime to Unix time
        written(T.where(T < 900, T + UNIX), "%Y-%m-%dT%H:%M:%SZ", start=0),
        written(T.where(T < 1500, T - 3600), "%Y-%m-%d %H:%M:%S"),  # summer time ends
        written(T.where(T < 1500, T + 3600), "%Y-%m-%d %H:%M:%S"),
        written(T, "%H%M%S.00"),
        written(T, "%H%M%S").astype(int),  # a spreadsheet has dropped the zeros
        written(T, "%H%M%S", start=0).astype(int),
        written(T, "%H%M%S", start=37_200),
        written(T, "%H:%M:%S"),
        written(T, "%I:%M:%S %p"),
        written(T, "%I:%M:%S", start=12 * 3600),
        written(T, "%M:%S.0"),
        written(T, "%Y%m%d%H%M%S"),
        written(T, "%m/%d/%Y %H:%M"),  # a spreadsheet has cut off the seconds
    ],
)
def test_every_clock_gives_the_time_that_passed(read_table, times):
    np.testing.assert_allclose(elapsed(read_table(LOG.assign(time=times))), T, atol=0.01)


@pytest.mark.parametrize("times", [(84_000 + T) % 86_400, written(T, "%H%M%S"), T, 15 * T])
def test_rows_may_be_in_any_order(read_table, times):
    log = LOG.assign(time=times)
    swapped, late = pd.concat([log[80:], log[:80]]), pd.concat([log.drop(50), log[50:51]])
    for table in log.sample(frac=1, random_state=0), log[::-1], swapped, late:
        np.testing.assert_allclose(read_table(table).rows["x"], LOG["x"])


@pytest.mark.parametrize(
    "times",
    [
        T * 5 / 3,  # 0, 50, 100 are all like hhmmss
        T * 120,  # a buoy that pings each hour
        JITTERED,
        T.where(T < 2000, T + 80_000),  # nearly a day later
    ],
)
def test_plain_seconds_are_left_alone(read_table, times):
    path = np.where(T < 2000, loops(), -loops())
    log = read_table(LOG.assign(time=times, x=path.real, y=path.imag))
    np.testing.assert_allclose(log.rows["time"], times)


def test_uneven_nmea_times_are_a_clock(read_table):
    log = read_table(LOG.assign(time=written(JITTERED, "%H%M%S.%f", start=37_200)))
    np.testing.assert_allclose(elapsed(log), JITTERED - JITTERED[0], atol=0.01)


def test_the_logs_of_two_vehicles_or_targets_may_follow_each_other(read_table):
    other = make_log(500 - loops(), 40 - 25j)
    np.testing.assert_array_equal(read_table(pd.concat([LOG, other])).rows["time"], T.repeat(2))
    log = LOG.assign(time=(84_000 + T) % 86_400)
    rows = read_table(pd.concat([log.assign(target="a"), log.assign(target="b")])).rows
    np.testing.assert_array_equal(rows["time"], 84_000 + T.repeat(2))


@pytest.mark.parametrize(("time", "date"), [("%H%M%S", "%d%m%y"), ("%H:%M:%S", "%Y-%m-%d")])
def test_a_date_column_counts_whole_days(read_table, time, date):
    seconds = T.where(T < 4000, T + 86_400 * 14)
    log = LOG.assign(time=written(seconds, time), date=written(seconds, date))
    log.loc[T >= 4000, "x"] += 500
    np.testing.assert_allclose(read_table(log).rows["time"], UNIX + seconds)
    stuck = LOG.assign(time=written(T, time), date=written(0 * T, date))
    np.testing.assert_allclose(read_table(stuck).rows["time"], UNIX + T)


@pytest.mark.parametrize(
    ("times", "complaint", "form", "seconds"),
    [
        (T / 60, "--time-format minutes", "minutes", T),
        (101_000 + 100 * T[:30] / 30, "--time-format hhmmss", "hhmmss", 2 * T[:30]),
        (101_000 + 100 * T[:30] / 30, "--time-format seconds", "seconds", T[:30] / 0.3),
        (
            written(T.where(T < 900, T + 2 * 86_400), "%d/%m/%Y %H:%M:%S"),
            "--time-format '%d/%m",
            "%d/%m/%Y %H:%M:%S",
            None,
        ),
    ],
)
def test_an_ambiguous_time_names_the_flag_that_settles_it(
    read_table, times, complaint, form, seconds
):
    log = LOG[: len(times)].assign(time=times)
    if seconds is None:
        seconds = T.where(T < 900, T + 2 * 86_400)
        log.loc[T >= 900, "x"] += 500
    with pytest.raises(UserError, match=complaint):
        read_table(log)
    np.testing.assert_allclose(elapsed(read_table(log, time_format=form)), seconds)


def test_a_restart_after_an_unknown_break_is_refused(read_table):
    log = LOG.assign(time=T.where(T < 3000, T - 3600)).drop(range(100, 120))
    with pytest.raises(UserError, match=r"row 102: the time jumps back .* --time-format seconds"):
        read_table(log)
    assert read_table(log, time_format="seconds").rows["time"].max() == 2970


def test_a_headings_unit_is_applied(read_table):
    log = LOG.assign(time=T / 60, range=LOG["range"] / 1000, depth=-80 / 0.3048)
    headings = {"time": "Time (min)", "range": "range_km", "depth": "depth [ft]"}
    rows = read_table(log.rename(columns=headings)).rows
    np.testing.assert_allclose(rows[list(headings)], LOG[list(headings)])
