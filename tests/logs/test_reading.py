import numpy as np
import pytest

from marl.core.errors import UserError
from marl.logs import table

CLEAN = "time,x,y,range,depth\n0,1200.5,-3,400.25,20\n30,1230,0,,20\n60,1260,4.5,380,21\n"
HEADER, *ROWS = CLEAN.split()
DEGREES = ["lat,lon", "41,2", "41.001,2", "41.001,2.001"]
VALUES = [[0, 1200.5, -3, 400.25, 20], [30, 1230, 0, np.nan, 20], [60, 1260, 4.5, 380, 21]]


def values(log):
    return log.rows[HEADER.split(",")]


def timed(times, header="time"):
    rows = (f"{time},{row.partition(',')[2]}" for time, row in zip(times, ROWS, strict=True))
    return "\n".join([HEADER.replace("time", header), *rows])


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
        CLEAN.replace("1200.5", '"1,200.5"').replace("-3", "−3"),
        CLEAN.replace("time,x,y,range,depth", "Time (s),X [m],y_m,RANGE,Depth (metres)"),
        "Survey 4,,,,\n,,,,\n" + CLEAN + ",,,,\n\n",
        CLEAN.replace(",,20", ",-1,"),
        CLEAN.replace(",,20", ",N/A,20"),
        CLEAN.replace("\n", ",note\n"),
        CLEAN.replace("0\n", "0,\n"),
        "\nDive 3\n# logged by the modem\n" + CLEAN,
        "# time, x, y, range, depth\n" + CLEAN.replace("\n60", "\n# a pause\n60"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        'Dive 3, the "north bay;;;;\n' + CLEAN.replace(",", ";").replace(".", ","),
        "# " + CLEAN,
        "\n".join([HEADER, "s,m,,mm,[m]", *ROWS])
        .replace("400.25", "400250")
        .replace("380", "38e4"),
        "\n".join([HEADER + ",depth_min,depth_ft", *(row + ",1,66" for row in ROWS)]),
        CLEAN.replace(",", ";").replace(".", ",").replace("\n30;", "\n000030.00;"),
        "# time x y range depth\n" + "\n".join(ROWS),
        "# time,x,y,range,depth\n" + "\n".join(ROWS).replace(",,", ",nan,").replace(",", " "),
        CLEAN.replace(",,", ",nan,").replace(",", "   ").replace("range", "range (m)"),
        "\n".join([HEADER, ROWS[2], ROWS[0], ROWS[1]]),
        "\n".join([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
        "\n".join(["#," + HEADER, *(f"#{n},{row}" for n, row in enumerate(ROWS))]),
        "\n".join(f"{line},{place}" for line, place in zip([HEADER, *ROWS], DEGREES, strict=True)),
    ],
)
def test_spreadsheet_forms_give_the_same_numbers(read, text):
    np.testing.assert_array_equal(values(read(text)), VALUES)


@pytest.mark.parametrize("columns", ["range=Slant, x=east,time=t", "t,east,y,slant"])
def test_own_headings_and_a_depth_from_the_flag(read, columns):
    log = read(CLEAN.replace("time,x,y,range", "t,East,y,slant"), columns=columns, depth=7.0)
    np.testing.assert_array_equal(values(log), np.c_[np.array(VALUES)[:, :4], [7] * 3])


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (CLEAN.replace("380", "38o"), "row 4: range should be a number of metres, not '38o'"),
        (CLEAN.replace("\n60,", "\n\n12:01,"), "row 5: time should be a number of seconds"),
        (CLEAN.replace("380", "inf"), "row 4: range"),
        (timed(["1/6/2025 9:00", "1/6/2025 9:01", "3/6/2025 9:00"]), "row 4: .* day or its month"),
        (timed(["2025-06-01T10:00", "2025-06-01T10:61", "2025-06-01T11:00"]), "row 3: time should"),
        ("time,lat,lon,range\n0,41,2,9\n1,41,2,9\n2,4122.8,2,9\n", "row 4: lat should be degrees"),
        ("time,lat,lon,range\n0,41,2,9\n1,5,0,9\n2,41.1,2,9\n", "row 3: .* km from the rest"),
        ("time,lat,range\n0,41,400\n", "no column 'lon'"),
        ("time,x,y,travel_time\n0,0,0,400\n", "travel_time should be seconds"),
        ("time,x,y,range,target\n0,0,0,9,a\n1,5,0,9,\n2,9,0,9,b\n", "row 3: .* but no target"),
        (CLEAN.replace("\n30,", "\n,"), "row 3: time is blank"),
        (CLEAN.replace("1260", ""), "row 4: there is a range but no x"),
        (CLEAN.replace(",21", ",-21"), "row 4: depth is negative"),
        (CLEAN.replace("range", "range (yd)"), r"no column 'range' in row 1, .* range \(yd\)"),
        (CLEAN.replace("depth", "x"), "2 columns named 'x'"),
        (CLEAN.replace("380", "380,5"), "row 4 has more cells"),
        (CLEAN.replace("380", "380,5,5"), "line 4"),
        ("time;x;y;range;depth\n0;1,200;0;400;20\n", "row 2: the comma in x '1,200' may mark"),
        ("time,x,y,range,depth\n0,2.18,41.38,400,20\n30,2.19,41.38,390,20\n", "not degrees"),
        ("time,x,y,range,depth\n", "no row has a range"),
        ("", "empty"),
        (CLEAN.encode("utf-16"), "CSV UTF-8"),
    ],
)
def test_a_fault_is_named_with_its_row(read, text, complaint):
    with pytest.raises(UserError, match=complaint):
        read(text)


def test_an_oversized_log_is_refused(read, monkeypatch):
    monkeypatch.setattr(table, "MOST_BYTES", 10)
    with pytest.raises(UserError, match="at most"):
        read(CLEAN)


@pytest.mark.parametrize(
    "text",
    [
        timed(["2025-06-01T10:00:00Z", "2025-06-01T12:00:30+02:00", "2025-06-01T10:01:00.000Z"]),
        timed(["2025-06-01 23:59:30", "2025-06-02 00:00:00", "2025-06-02 00:00:30"]),
        timed(["20250601T100000", "20250601T100030", "20250601T100100"]),
        timed(["01/06/2025 23:59:30", "02/06/2025 00:00:00", "02/06/2025 00:00:30"]),
        timed(["6/1/25 11:59:30 PM", "6/2/25 12:00:00 AM", "6/2/25 12:00:30 AM"]),
        timed(["12.06.2025 23:59:30", "13.06.2025 00:00:00", "13.06.2025 00:00:30"]),
        timed(["1 Jun 2025 10:00:00", "1 Jun 2025 10:00:30", "1 Jun 2025 10:01:00"]),
        timed(["23:59:30", "00:00:00", "00:00:30"]),
        timed(["9:59:30", "10:00:00", "10:00:30"], "Time (UTC)"),
        timed(["2025-06-01,23:59:30", "2025-06-02,0:00:00", "2025-06-02,0:00:30"], "date,time"),
        timed([45809.5 + seconds / 86400 for seconds in (0, 30, 60)]),
    ],
)
def test_clock_times_give_the_same_intervals(read, text):
    assert read(text).rows["time"].diff().tolist()[1:] == [30, 30]


def test_degrees_become_metres_from_the_first_range(read):
    text = "time,Latitude (deg),Longitude (deg),range\n0,0,0,\n1,45,179.995,9\n2,45.01,-179.995,9\n"
    log = read(text)
    assert log.grid == (45, 179.995)
    # At 45°, a degree is 78,847 m of longitude and 111,132 m of latitude.
    np.testing.assert_allclose(
        log.rows[["x", "y"]], [[np.nan] * 2, [0, 0], [788.3, 1111.4]], atol=0.1
    )


def test_travel_times_become_ranges(read):
    text = "time,x,y,range,TT\n0,0,0,7,1.25\n30,30,0,7,0\n60,60,0,7,0.45\n"
    log = read(text, columns="travel_time=TT", sound_speed=1480, turnaround=0.25)
    np.testing.assert_allclose(log.rows["range"], [740, np.nan, 148])


def test_a_blank_depth_repeats_the_same_targets_last(read):
    text = "time,x,y,range,depth,target\n0,0,0,99,20,a\n1,5,0,99,,b\n2,9,0,99,,a\n3,9,0,99,40,b\n"
    np.testing.assert_array_equal(read(text).rows["depth"], [20, np.nan, 20, 40])


@pytest.mark.parametrize("name", ["NA", "N/A", "None", "null", "nan"])
def test_a_word_for_no_value_may_name_a_target(read, name):
    text = f"time,x,y,range,target\n0,0,0,99,NB\n1,5,0,98,{name}\n2,9,0,NA,{name}\n3,9,4,97,NB\n"
    assert read(text).rows["target"].tolist() == ["NB", name, name, "NB"]
    assert set(read(text.replace("98", "")).rows["target"]) == {"NB"}
