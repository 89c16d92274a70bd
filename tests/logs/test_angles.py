import pytest

from marl.core.errors import UserError


def two_rows(headings, cells):
    """The second row is a little way from the first. `cells` has {} for the digit that differs."""
    return f"time;{headings};range\n0;{cells.format(0)};90\n300;{cells.format(9)};95\n"


@pytest.mark.parametrize(
    ("headings", "cells"),
    [
        ("lat;lon", "-41.205{};-121.51"),
        ("lat;ns;lon;ew", "41.205{};S;121.51;W"),
        ("lat;dir;lon;dir", "41,205{};south;121,51;West"),
        ("lat;;lon;", "-41.205{};S;-121.51;W"),
        ("lon_hemi;lat_hemi;lat;lon", "W;S;41.205{};121.51"),
        ("lat;lon;hemisphere", "41.205{};121.51;SW"),
        ("lat;lat_S;lon;lon_W", "41.205{};S;121.51;W"),
        ("Latitude (°S);Longitude (deg W)", "41.205{};121.51"),
        ("lat;lon", "41.205{}°S;121.51° W"),
        ("lat;ns;lon;ew", "4.1205{}E+01;S;1.2151E+02;W"),
        ("lat;lon", "S41.205{};W 121.51"),
        ("lat;lon", "41 12.3{} S;121 30.6 W"),
        ("lat;lon", "-41 12,3{};-121 30,6"),
        ("lat;lon", "41°12.3{}'S;121°30.6'W"),
        ("lat;lon", "41-12.3{}S;121-30.6W"),
        ("lat;lon", "41°12'18.{}\"S;121°30'36\"W"),
        ("lat;lon", "41° 12\u2032 18.{}\u2033 S;121° 30\u2032 36\u2033 W"),
        ("lat;lon", "-41:12:18.{};-121:30:36"),
        ("lat;ns;lon;ew", "4112.3{};S;12130.6;W"),
        ("lat;lon", "4112.3{}S;12130.6W"),
        ("lat;lon", "-4112,3{};-12130,6"),
        ("lat;lon", "411218.{}S;1213036.0W"),
        ("lat_deg;lat_min;ns;lon_deg;lon_min;ew", "41;12.3{};S;121;30.6;W"),
        ("lat_deg;lat_min;lat_sec;lon_deg;lon_min;lon_sec", "-41;12;18.{};-121;30;36"),
    ],
)
def test_every_form_gives_the_same_place(read, headings, cells):
    assert read(two_rows(headings, cells)).grid == pytest.approx((-41.205, -121.51))


@pytest.mark.parametrize(
    ("headings", "cells", "place"),
    [
        ("lat;lon", "-0 30.{};-0 06.0", (-0.5, -0.1)),
        ("lat;ns;lon;ew", "0030.{};N;00106.0;W", (0.5, -1.1)),
        ("lat;ns;lon;ew", "30.{};N;906.0;E", (0.5, 9.1)),
        ("lat;lon;range2;wind", "41.0{};2.5;7;W", (41, 2.5)),
    ],
)
def test_small_angles_and_other_columns_of_letters(read, headings, cells, place):
    assert read(two_rows(headings, cells)).grid == pytest.approx(place)


@pytest.mark.parametrize(
    "cells",
    ["41 72.{} N;2 10 E", "41.{} E;2 N", "-41.{} N;2 E", "4172.{};210.0", "41205000{};21000000"],
)
def test_an_impossible_angle_is_refused(read, cells):
    with pytest.raises(UserError, match="row 2: lat should be degrees"):
        read(two_rows("lat;lon", cells))
