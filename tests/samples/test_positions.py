import pytest
from numpy.testing import assert_allclose

from chla import ChlaError


def sheet(header, *rows):
    return "\n".join([f"date;chla;{header}", *(f"2021-04-{day:02d};3;{row}" for day, row in enumerate(rows, 1))])


@pytest.mark.parametrize(
    ("header", "row", "settings", "expected"),
    [
        ("E;N", "2683304;1247926", {"sample_crs": "EPSG:2056"}, (8.5417, 47.3769)),
        ("NZTM Northing;NZTM Easting", "5504853;1625350", {"sample_crs": "2193"}, (173.29965, -40.60675)),
        ("lat;lon", "5504853;1625350", {"sample_crs": "EPSG:2193"}, (173.29965, -40.60675)),
        ("X;Y;EPSG", "2'683'304;1'247'926;2056", {}, (8.5417, 47.3769)),
        ("X;Y", "8.5;47.5", {}, (8.5, 47.5)),
        ("WKT", "POINT (8.5 47.5)", {}, (8.5, 47.5)),
        ("Lat/Long", "47.5, 8.5", {}, (8.5, 47.5)),
        ("lat;lon", "47,125;8,375", {}, (8.375, 47.125)),
        ("Latitude (S);Longitude (°W)", "39.2;72.1", {}, (-72.1, -39.2)),
        ("lat;lon", "43 11.4;086 20.7", {"hemisphere": "NW"}, (-86.345, 43.19)),
        ("lat;lon", "-0 30 0;-0 15 0", {}, (-0.25, -0.5)),
        ("lat_deg;lat_min;lon_deg;lon_min", "43;11.4;-86;20.7", {}, (-86.345, 43.19)),
        ("Lat (deg);Lat (min);Lat (sec);N/S;Lon (deg);Lon (min);E/W", "43;11;24;S;86;20.7;W", {}, (-86.345, -43.19)),
        ("lat;NS;lon;EW", "43.5;S;86.5;W", {}, (-86.5, -43.5)),
        ("Latitud Sur;Longitud Oeste", "39.2;72.1", {}, (-72.1, -39.2)),
        ("lat;lon", "39º12'S;72º06'O", {"hemisphere": "SW"}, (-72.1, -39.2)),
        ("lat;lon", "-16.8;180.1", {}, (-179.9, -16.8)),
        ("Sample lat;Sample lon;Station lat;Station lon", "NA;NA;47.5;8.5", {}, (8.5, 47.5)),
        ("Sample lat;Sample lon;Station lat;Station lon", "0;0;47.5;8.5", {}, (8.5, 47.5)),
        ("site", "buoy", {"position": "-39.28, -72.1"}, (-72.1, -39.28)),
    ],
)
def test_positions(read, header, row, settings, expected):
    assert_allclose(read(sheet(header, row), **settings)[["lon", "lat"]], [expected], atol=2e-5)


@pytest.mark.parametrize(
    ("header", "row", "settings", "message"),
    [
        ("X;N", "1;0.5", {}, "no positions"),
        ("lat;x", "47;8", {}, "no lon column"),
        ("lat;lon", "176.3;-38.1", {}, "swapped"),
        ("lat;lon", "8°30'E;47°30'N", {}, "other axis"),
        ("lat;lon", "43 11.4;086 20.7", {}, "settings.hemisphere"),
        ("lat;lon", "39.2 S;72.1 O", {}, "settings.hemisphere"),
        ("easting;northing", "1625350;5504853", {}, "settings.sample_crs"),
        ("x;y", "5504853;1625350", {"sample_crs": "EPSG:2193"}, "do not fit"),
        ("x;y", "8.5;47.5", {"sample_crs": "EPSG:32632"}, "do not fit"),
        ("x;y", "1625350;5504853", {"sample_crs": "EPSG:1"}, "not a known CRS"),
    ],
)
def test_doubtful_positions_are_refused(read, header, row, settings, message):
    with pytest.raises(ChlaError, match=message):
        read(sheet(header, row), **settings)


def test_sites_are_told_apart_by_lake_and_never_by_guess(read, tmp_path):
    (tmp_path / "sites.csv").write_text(
        "lake,site,lat,lon\nA,Centre,47,8\nB,Centre,46,9\nA,1.1,45,7\nA,Dam,44,6\nA,Dam,44.5,6\n"
    )

    samples = read(sheet("lake;site", "B;centre", "A;Centre ", "A;11", "A;Dam"), sites=tmp_path / "sites.csv")

    assert samples["lat"].tolist() == [46, 47]
    assert "not in the table" in samples.attrs["left_out"][4]
    assert "several positions" in samples.attrs["left_out"][5]


def test_a_row_without_a_position_takes_its_sites_if_that_is_steady(read):
    rows = ["fixed;-17;179.9995", "fixed;-17;-179.9995", "fixed;;", "roving;47;8", "roving;47.1;8", "roving;;"]

    samples = read(sheet("site;lat;lon", *rows))

    assert abs(samples["lon"][2]) == pytest.approx(180)
    assert samples.attrs["left_out"] == {7: "no position"}


@pytest.mark.parametrize(
    ("header", "row", "expected"),
    [
        ("Lat (D M S);Lon (D M S)", "43 06 00;-89 24 00", [-89.4, 43.1]),
        ("Latitude (negative = south);Longitude (- for W)", "47.5;8.25", [8.25, 47.5]),
        ("Latitude - South;Longitude - West", "47.5;8.25", [-8.25, -47.5]),
    ],
)
def test_a_header_that_explains_its_notation_names_no_hemisphere(read, header, row, expected):
    assert_allclose(read(sheet(header, row))[["lon", "lat"]], [expected])


@pytest.mark.parametrize(("header", "codes"), [("Huso", ("30", "29")), ("EPSG", ("25830", "25829"))])
def test_one_crs_does_not_serve_for_several_zones(read, header, codes):
    rows = [f"450000;4500000;{code}" for code in codes]

    with pytest.raises(ChlaError, match="several systems"):
        read(sheet(f"UTM X;UTM Y;{header}", *rows), sample_crs="EPSG:25830")
    assert len(read(sheet(f"UTM X;UTM Y;{header}", rows[0], rows[0]), sample_crs="EPSG:25830")) == 2


def test_x_may_be_the_northing_where_surveyors_write_it_so(read):
    warsaw = sheet("X;Y", "486990;637382")

    for text, crs in ((warsaw, "EPSG:2180"), (sheet("X;Y", "200000;600000"), "EPSG:21781")):
        with pytest.raises(ChlaError, match="X is the northing"):
            read(text, sample_crs=crs)
    stated = read(warsaw, sample_crs="EPSG:2180", column=["easting=Y", "northing=X"])
    assert_allclose(stated[["lon", "lat"]], [[21.01, 52.23]], atol=0.01)
    bern = read(sheet("X;Y", "600000;200000"), sample_crs="EPSG:21781")
    assert_allclose(bern[["lon", "lat"]], [[7.4386, 46.9511]], atol=0.001)
