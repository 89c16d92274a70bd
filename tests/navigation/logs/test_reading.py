import numpy as np
import pytest

from marl.core.errors import UserError
from marl.navigation.logs import reading

CLEAN = "time,x,y,range,depth\n0,1200.5,-3,400.25,20\n30,1230,0,,20\n60,1260,4.5,380,21\n"
VALUES = [[0, 1200.5, -3, 400.25, 20], [30, 1230, 0, np.nan, 20], [60, 1260, 4.5, 380, 21]]


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        path = tmp_path / "log.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return reading.read_log(path, **options)

    return read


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
    ],
)
def test_spreadsheet_forms_give_the_same_numbers(read, text):
    np.testing.assert_array_equal(read(text), VALUES)


@pytest.mark.parametrize("columns", ["range=Slant, x=east,time=t", "t,east,y,slant"])
def test_own_headings_and_a_depth_from_the_flag(read, columns):
    log = read(CLEAN.replace("time,x,y,range", "t,East,y,slant"), columns=columns, depth=7.0)
    np.testing.assert_array_equal(log, np.c_[np.array(VALUES)[:, :4], [7] * 3])


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (CLEAN.replace("380", "38o"), "row 4: range should be a number of metres, not '38o'"),
        (CLEAN.replace("\n60,", "\n\n12:01,"), "row 5: time should be a number of seconds"),
        (CLEAN.replace("380", "inf"), "row 4: range"),
        (CLEAN.replace("\n60,", "\n20,"), "row 4: time goes backwards"),
        (CLEAN.replace("\n30,", "\n,"), "row 3: time is blank"),
        (CLEAN.replace("1260", ""), "row 4: there is a range but no x"),
        (CLEAN.replace(",21", ",-21"), "row 4: depth is negative"),
        (CLEAN.replace("depth", "z"), "--depth"),
        (CLEAN.replace("range", "range (km)"), r"no column 'range' in row 1, .* range \(km\)"),
        (CLEAN.replace("depth", "x"), "2 columns named 'x'"),
        (CLEAN.replace("380", "380,5"), "line 4"),
        ("time;x;y;range;depth\n0;1,200;0;400;20\n", "row 2: the comma in x '1,200' may mark"),
        ("time,x,y,range,depth\n0,2.18,41.38,400,20\n30,2.19,41.38,390,20\n", "not degrees"),
        ("time,x,y,range,depth\n", "no row has a range"),
        ("", "not a table"),
        (CLEAN.encode("utf-16"), "CSV UTF-8"),
    ],
)
def test_a_fault_is_named_with_its_row(read, text, complaint):
    with pytest.raises(UserError, match=complaint):
        read(text)


def test_an_oversized_log_is_refused(read, monkeypatch):
    monkeypatch.setattr(reading, "MOST_BYTES", 10)
    with pytest.raises(UserError, match="at most"):
        read(CLEAN)
