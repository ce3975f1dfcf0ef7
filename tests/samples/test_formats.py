"""One sheet, saved in many ways, and the formats that have rules of their own."""

import io
import zipfile
from datetime import date, datetime, time

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from numpy.testing import assert_allclose

import chla
from chla import ChlaError, SheetSettings

CLEAN = "site,time,lat,lon,chla\n007,2021-04-03T09:30:00Z,47.5,8.25,12.5\nB,2021-04-25T14:00:00Z,-38.1,176.3,0.8\n"
ROWS = CLEAN.partition("\n")[2]


def assert_clean(samples):
    assert samples["site"].tolist() == ["007", "B"]
    assert samples["time"].tolist() == [pd.Timestamp("2021-04-03 09:30Z"), pd.Timestamp("2021-04-25 14:00Z")]
    assert_allclose(samples[["lat", "lon", "chla"]], [[47.5, 8.25, 12.5], [-38.1, 176.3, 0.8]], rtol=1e-9)
    assert_allclose(samples.get_coordinates(), samples[["lon", "lat"]])
    assert not samples["date_only"].any()


TEXTS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "padded with NUL": CLEAN.replace("007", "007\0\0"),
    "accountants' minus": CLEAN.replace("-38.1", "(38.1)"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "decimal commas": "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
    "title and gaps": "Lake survey, 2021\nDate:,2022-01-01,Site:,all\n\n" + CLEAN.replace("\n", "\n,,,,\n\n"),
    "tabs": ("Station,DateTime,LATITUDE, Longitude ,Chl-a (µg/L)\n" + ROWS).replace(",", "\t"),
    "row of units": "site,time,lat,lon,Chlorophyll a\n,UTC,degrees_north,degrees_east,mg/L\n"
    + ROWS.replace("12.5", "0.0125").replace("0.8", "0.0008"),
    "unit in the title": "Chlorophyll results (mg/L)\n" + CLEAN.replace("12.5", "0.0125").replace("0.8", "8e-4"),
    "day first": "site,Date,Time (UTC),lat,lon,chla_mg_l\n"
    "007,03/04/2021,9:30,47.5,8.25,0.0125\nB,25/04/2021,1400,-38.1,176.3,0.0008\n",
    "month first": "site,Date,Time (UTC),lat,lon,chla\n"
    "007,4/3/21,9:30 AM,47.5,8.25,12.5\nB,4/25/21,2:00 PM,-38.1,176.3,0.8\n",
    "spelt out": "site,time,lat,lon,chla\n"
    "007,3 April 2021 11:30 UTC+2,47.5,8.25,12.5\nB,2021/4/26 02:00+12:00,-38.1,176.3,.8\n",
    "German": "Messstelle;Datum;Uhrzeit (MESZ);Breite;Länge;Chlorophyll-a [µg/l]\n"
    "007;3. April 2021;11.30;47,5;8,25;12,5\nB;25.04.2021;16.00 Uhr;-38,1;176,3;0,8\n",
    "parts": "site,year,month,day,hour_utc,minute,lat,lon,chla\n"
    "007,2021,4,3,9,30,47.5,8.25,12.5\nB,2021,Apr,25,14,0,-38.1,176.3,0.8\n",
    "minutes and seconds": CLEAN.replace("47.5,8.25", "47°30'N,E 008 15.0").replace(
        "-38.1,176.3", "38°6\u20320″S,176 18 E"
    ),
    "long": "Site,Analysis date,Sample date,Lat,Long,Parameter,Result,Units\n"
    + "".join(
        f"{site},2022-01-01,{visit},{name},{value},{unit}\n"
        for site, visit, chla in [
            ("007", "2021-04-03T09:30Z,47.5,8.25", "0.0125"),
            ("B", "2021-04-25T14:00Z,-38.1,176.3", "0.0008"),
        ]
        for name, value, unit in [
            ("Pheophytin a", 3, "ug/L"),
            ("Chlorophyll b", 2, "ug/L"),
            ("Chloride", '"1,234"', "mg/L"),
            ("Chlorophyll a", chla, "mg/L"),
        ]
    ),
    "web page": "<html><table>"
    + "".join(f"<tr><td>{line.replace(',', '&nbsp;</td><td>')}</td></tr>" for line in CLEAN.split())
    + "</table>",
}


@pytest.mark.parametrize("way", TEXTS)
def test_text_saved_in_any_way_gives_the_same_samples(read, way):
    assert_clean(read(TEXTS[way], name="s.xls" if way in ("tabs", "web page") else "s.csv"))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_is_asked_for_by_name(read, encoding):
    with pytest.raises(ChlaError, match=r"settings\.encoding"):
        read(TEXTS["German"].encode(encoding))
    assert_clean(read(TEXTS["German"].encode(encoding), encoding=encoding))


def test_what_is_no_table_is_not_taken_for_text(read, tmp_path):
    with pytest.raises(ChlaError, match="is a folder"):
        chla.read_samples(tmp_path)
    with pytest.raises(ChlaError, match="not a table"):
        read(b"\x89HDF\r\n", name="scene.nc")


def test_a_web_page_with_spanning_headings_keeps_its_text(read):
    head = "".join(f"<TH rowspan=2>{name}</TH>" for name in ("site", "time", "lat", "lon"))
    head = f"<thead><tr>{head}<th colspan='2'>Chlorophyll<br>a<tr><th>Surface<th>Bottom</thead>"
    rows = "".join("<tr><td>" + line.replace(",", "<td>").replace(".", ",") + "<td>1" for line in ROWS.split())

    assert_clean(read(f'<?xml version="1.0" encoding="UTF-8"?><html><table>{head}{rows}</table>', name="s.xls"))
    with pytest.raises(ChlaError, match="over the limit"):
        read("<table><tr><td colspan=99999999>date", name="s.xls")


def test_a_workbook_with_notes_merged_headings_and_a_worksheet_of_sites(workbook):
    path = workbook(
        notes=[["Sampled monthly"]],
        sites=[["Site", "Latitude", "Longitude", "Depth (m)"], ["007", 47.5, 8.25, 40], ["b ", -38.1, 176.3, 60]],
        data=[
            ["Survey"],
            ["Site", "Date", "Time (UTC)", "Chlorophyll a", None],
            [None, None, None, "Bottom", "Surface"],
            ["007", date(2021, 4, 3), time(9, 30), 1, 12.5],
            ["B", datetime(2021, 4, 25), time(14), 2, "0,8"],
        ],
        merge=["A2:A3", "D2:E2"],
    )

    assert_clean(chla.read_samples(path))


def test_worksheets_with_the_same_columns_are_read_together(workbook):
    header, *rows = (line.split(",") for line in CLEAN.split())
    path = workbook(early=[header, rows[0]], late=[header, rows[1], ["C", "soon", 1, 1, 1]])

    samples = chla.read_samples(path)

    assert_clean(samples)
    assert samples.attrs["left_out"] == {"3 of late": "no readable date"}
    assert chla.read_samples(path, SheetSettings(worksheet="late"))["site"].tolist() == ["B"]
    with pytest.raises(ChlaError, match=r'settings.worksheet one of: "early", "late"'):
        chla.read_samples(path, SheetSettings(worksheet="never"))


def test_worksheets_keep_what_their_titles_and_names_say(workbook):
    def rows(title, day, value):
        return [[title], ["date", "lat", "lon", "chl"], [date(2021, 4, day), 47, 8, value]]

    first = rows("Chlorophyll in April (mg/L)", 1, 0.6)
    path = workbook(a=first, b=rows("Chlorophyll, later (mg/L)", 2, "0,002"), Bottom=rows("Units: mg/L", 1, 0.001))

    assert chla.read_samples(path)["chla"].tolist() == [600, 2]
    with pytest.raises(ChlaError, match="different units"):
        chla.read_samples(workbook(a=first, b=rows("Chlorophyll (ug/L)", 2, 2)))


def test_numbers_that_a_workbook_left_as_text_follow_their_column(workbook):
    rows = [[date(2021, 4, day), 47.5, 8.5, value] for day, value in enumerate(["5,493", "15,4", 2.125], 1)]

    samples = chla.read_samples(workbook(a=[["date", "lat", "lon", "chla"], *rows]))

    assert samples["chla"].tolist() == [5.493, 15.4, 2.125]


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "geojson"])
def test_a_layer_of_points_in_any_crs(tmp_path, suffix):
    layer = geopandas.GeoDataFrame(
        {"site": ["007", "B"], "datetime": ["2021-04-03T09:30Z", "2021-04-25T14:00Z"], "Chlorophyl": [12.5, 0.8]},
        geometry=geopandas.points_from_xy([8.25, 176.3], [47.5, -38.1]),
        crs=4326,
    )
    layer.to_crs(3857).to_file(tmp_path / f"s.{suffix}")

    assert_clean(chla.read_samples(tmp_path / f"s.{suffix}"))
    assert "Sample sheet: 2 usable" in str(chla.inspect(tmp_path / f"s.{suffix}"))


def test_parquet_with_typed_times(tmp_path):
    frame = pd.read_csv(io.StringIO(CLEAN), dtype={"site": "category"}, parse_dates=["time"])
    frame.assign(notes=[["calm"], None], depth=None).to_parquet(tmp_path / "s.parquet")

    assert_clean(chla.read_samples(tmp_path / "s.parquet"))


def test_a_frame_that_has_a_title_for_its_header_reads_as_its_workbook(workbook):
    header = ["Lab No.", "Date", "Lat", "Long", "Chl-a"]
    rows = [["L-7", "25/04/2021", 47.5, 8.25, 0.012], ["L-8", "03/05/2021", 47.5, 8.25, "<0.002"]]
    path = workbook(a=[["Chlorophyll in mg/L"], [], header, *rows])

    samples = chla.read_samples(pd.read_excel(path, engine="openpyxl"))

    assert samples[["sample_id", "chla"]].to_dict("index") == {
        2: {"sample_id": "L-7", "chla": 12},
        3: {"sample_id": "L-8", "chla": 2},
    }
    assert samples.reset_index(drop=True).equals(chla.read_samples(path))


def test_geoparquet_with_blank_categories_and_a_float32_code(tmp_path):
    columns = {"date": "2021-04-25", "chla": np.float32([0.1, 2.3, 999.9]), "lake": pd.Categorical(["A", None, "A"])}
    points = geopandas.points_from_xy([8, 9, 10], [47, 47, 47])
    geopandas.GeoDataFrame(columns, geometry=points, crs=4326).to_crs(3857).to_parquet(tmp_path / "s.parquet")

    samples = chla.read_samples(tmp_path / "s.parquet")

    assert samples[["lake", "chla"]].values.tolist() == [["A", 0.1], ["", 2.3]]
    assert samples["lon"].tolist() == pytest.approx([8, 9])
    assert "missing-value code" in samples.attrs["left_out"][3]


@pytest.mark.parametrize(
    ("reader", "shape"), [(chla.read_samples, shapely.Point(8, 47)), (chla.read_lakes, shapely.box(8, 47, 8.1, 47.1))]
)
def test_a_geojson_feature_of_a_wrong_type_is_not_passed_over(tmp_path, reader, shape):
    text = geopandas.GeoDataFrame({"date": "2021-04-25", "chla": [1, 2]}, geometry=[shape] * 2).to_json()
    (tmp_path / "f.geojson").write_text(text.replace('"Feature"', '"Featur"', 1))

    with pytest.raises(chla.ChlaError, match="only 1 of its 2 features"):
        reader(tmp_path / "f.geojson")


def test_seabass_takes_codes_position_and_utc_from_its_header(read):
    header = [
        *("begin_header", "north_latitude=42.1[DEG]", "south_latitude=42.10[DEG]", "east_longitude=-72.4[DEG]"),
        *("west_longitude=-72.4[DEG]", "missing=-9999", "below_detection_limit=-8888", "delimiter=comma"),
        *("fields=date,time,depth,Tot_Chl_a,Tot_Chl_b,chl_sd", "units=yyyymmdd,hh:mm:ss,m,mg/m^3,mg/m^3,mg/m^3"),
        "end_header",
    ]
    rows = ["0,2.355", "50,0.5", "1,-9999.0", "2,-8888"]
    text = "".join(f"/{line}\n" for line in header) + "".join(f"20010314,16:01:30,{row},7,8\n" for row in rows)

    samples = read(text, name="s.txt", detection_limit=0.01)

    assert samples[["lat", "lon", "chla", "chla_below_limit"]].values.tolist() == [
        [42.1, -72.4, 2.355, False],
        [42.1, -72.4, 0.01, True],
    ]
    assert set(samples["time"]) == {pd.Timestamp("2001-03-14 16:01:30Z")}


PORTAL_HEADERS = {
    "WQX 2": "ActivityIdentifier,ActivityTypeCode,ActivityStartDate,ActivityStartTime/Time,"
    "ActivityStartTime/TimeZoneCode,ActivityDepthHeightMeasure/MeasureValue,ActivityDepthHeightMeasure/MeasureUnitCode,"
    "MonitoringLocationIdentifier,ResultDetectionConditionText,CharacteristicName,ResultMeasureValue,"
    "ResultMeasure/MeasureUnitCode,ResultStatusIdentifier,DetectionQuantitationLimitMeasure/MeasureValue,"
    "DetectionQuantitationLimitMeasure/MeasureUnitCode,AnalysisStartDate",
    "WQX 3": "Activity_ActivityIdentifier,Activity_TypeCode,Activity_StartDate,Activity_StartTime,"
    "Activity_StartTimeZone,Activity_DepthHeightMeasure,Activity_DepthHeightMeasureUnit,Location_Identifier,"
    "Result_ResultDetectionCondition,Result_Characteristic,Result_Measure,Result_MeasureUnit,"
    "Result_MeasureStatusIdentifier,DetectionLimit_MeasureA,DetectionLimit_MeasureUnitA,LastChangeDate",
}
PORTAL_ROWS = """
a,Sample-Routine,2020-07-01,10:00:00,CDT,3,ft,X-1,,"Chlorophyll a, uncorrected for pheophytin",14,ug/l,Final,,,
a,Sample-Routine,2020-07-01,10:00:00,CDT,3,ft,X-1,,"Chlorophyll a, corrected for pheophytin",11,ug/l,Final,1,ug/l,
a,Sample-Routine,2020-07-01,10:00:00,CDT,3,ft,X-1,,Pheophytin a,3,ug/l,Final,,,
b,Sample-Routine,2020-07-01,10:10:00,CDT,20,ft,X-1,,Chlorophyll a,5,ug/l,Final,,,
c,Quality Control Sample-Field Blank,2020-07-02,10:00:00,CDT,,,X-1,,Chlorophyll a,0.2,ug/l,Final,,,
d,Sample-Routine,2020-07-03,,,,,X-1,Not Detected,Chlorophyll a,,,Final,0.0015,mg/l,
e,Sample-Routine,2020-07-04,,,,,X-1,,Chlorophyll a,40,mg/m2,Final,,,
f,Sample-Routine,2020-07-05,,,,,X-1,,Chlorophyll a,9,mg/m3,Rejected,,,
g,Sample-Routine,2020-07-06,,,,,X-1,,Chlorophyll a (probe relative fluorescence),2,RFU,Final,,,
h,Sample-Integrated Vertical Profile,2020-07-07,,,6,m,X-1,,Chlorophyll a,0.02,mg/l,Final,,,
i,Sample-Routine,2020-07-08,,,,,X-1,Not Detected,Chlorophyll a,0.25,ug/l,Final,0.0005,mg/l,
"""


@pytest.mark.parametrize("version", PORTAL_HEADERS)
def test_a_water_quality_portal_export_and_its_stations(tmp_path, version):
    with zipfile.ZipFile(tmp_path / "result.zip", "w") as archive:
        archive.writestr("result.csv", PORTAL_HEADERS[version] + PORTAL_ROWS)
    (tmp_path / "station.csv").write_text(
        "MonitoringLocationIdentifier,MonitoringLocationName,LatitudeMeasure,LongitudeMeasure,"
        "HorizontalCoordinateReferenceSystemDatumName\nX-1,Mendota,43.1,-89.4,NAD83\n"
    )
    with pytest.raises(ChlaError, match=r"settings\.sites"):
        chla.read_samples(tmp_path / "result.zip")

    samples = chla.read_samples(tmp_path / "result.zip", SheetSettings(sites=tmp_path / "station.csv"))

    assert samples[["sample_id", "chla", "chla_below_limit"]].values.tolist() == [
        ["a", 11, False],
        ["d", 1.5, True],
        ["h", 20, False],
        ["i", 0.5, True],
    ]
    assert samples.loc[0, ["time", "lat", "lon"]].tolist() == [pd.Timestamp("2020-07-01 15:00Z"), 43.1, -89.4]
    words = {2: "preferred", 4: "other", 5: "deeper", 6: "blank", 8: "unit", 9: "rejected", 10: "other"}
    assert samples.attrs["left_out"].keys() == words.keys()
    assert all(word in samples.attrs["left_out"][line] for line, word in words.items())


def test_any_column_can_be_named(read):
    text = "Wo,Wann,Nord,Ost,Grün,depth\n" + ROWS.replace("\n", ",30\n")
    columns = ("site=wo", "date=Wann", "lat=Nord", "lon=Ost", "chla=Grün", "depth=")

    assert_clean(read(text, column=columns))
    with pytest.raises(ChlaError, match=r'no column "Blau".*"Grün"'):
        read(text, column=(*columns[:4], "chla=Blau"))


def test_inspect_says_how_each_column_was_read_and_what_was_left_out(tmp_path, cli):
    (tmp_path / "s.csv").write_text("Date,Lat,Long,Depth,Chl a,TP\n2021-04-03,47,8,0.5,3,9\n2021-04-03,47,8,12,1,9\n")

    output = cli("inspect", tmp_path / "s.csv")

    for line in ('"Long": longitude', '"Chl a": chlorophyll-a', 'Other columns: "TP"', "--max-depth, 2 m (line 3)"):
        assert line in output


def test_a_dataframe_keeps_its_index_and_its_numbers():
    frame = pd.DataFrame(
        {"CHLA": [1 / 3, 2, None], "lon": 8, "lat": 47.5, "site": [7, 8, 9], "notes": [[], None, {}]},
        index=pd.DatetimeIndex(["2021-04-03 09:30", "2021-04-03 09:30", "2021-04-05 10:00"], tz="CET", name="time"),
    )

    samples = chla.read_samples(frame)

    assert samples.index.equals(frame.index[:2]) and samples["chla"].tolist() == [1 / 3, 2]
    assert samples[["site", "time"]].values.tolist() == [[site, pd.Timestamp("2021-04-03 07:30Z")] for site in "78"]
    assert samples.attrs["left_out"] == {frame.index[2]: "no chlorophyll value"}
    assert frame["notes"].iloc[0] == []
    with pytest.raises(ChlaError, match=r'^samples, row a, column "date".*settings.date_order'):
        chla.read_samples(frame.set_axis(list("abc")).assign(date="01/02/2021"))


def test_samples_in_any_crs_are_read_again_as_they_are(read):
    samples = read(CLEAN + "C,2021-05-01,47,8,<2\n").set_axis([30, 10, 20])

    again = chla.read_samples(samples.drop(columns=["lat", "lon"]).to_crs(3857))

    pd.testing.assert_frame_equal(again.drop(columns="geometry"), samples.drop(columns="geometry"))


@pytest.mark.parametrize(
    "text",
    [
        "date,lat,lon,chla\n2020-05-01,47,8,3\n\ndate,lat,lon,TP,chla\n2021-05-01,47,8,40,4\n",
        "date,lat,lon,chla,TP\n2020-05-01,47,8,3,30\nDate,Lat,Lon,TP,Chla\n2021-05-01,47,8,40,4\n",
        "Lat: 47\nLon: 8\ndate,chla\n2020-05-01,3\n\nLat: 46\nLon: 9\ndate,chla\n2020-05-02,4\n",
    ],
    ids=["a new column", "another order", "another title"],
)
def test_tables_pasted_one_under_another_are_refused_if_they_differ(read, text):
    with pytest.raises(ChlaError, match="starts another table"):
        read(text)


def test_a_header_may_be_repeated(read):
    assert_clean(read(CLEAN.replace("\nB", "\nSITE,TIME,LAT,LON,CHLA\nB")))


def test_a_decimal_comma_is_not_lost_in_a_blank_last_column(read):
    with pytest.raises(ChlaError, match="line 2: has 6 cells"):
        read("date,lat,lon,chla,comment\n2021-04-03,47,8,12,5,\n2021-04-04,47,8,3,\n")


def test_a_worksheet_whose_chlorophyll_is_not_found_is_named(workbook):
    sheets = {name: [["date", "lat", "lon", name], ["2021-04-03", 47, 8, 3]] for name in ("chla", "CHA")}

    assert '"CHA"' in chla.read_samples(workbook(**sheets)).attrs["notes"][0]


@pytest.mark.parametrize(
    "changed",
    [
        pd.DataFrame,
        lambda layer: layer.rename(columns={"geometry": "shape"}),
        lambda layer: layer.astype({"chla": pd.SparseDtype(float)}),
        lambda layer: layer.astype({"site": "category", "chla": "Float32"}).set_index(["site", "time"]),
        lambda layer: layer.assign(time=layer["time"].dt.tz_convert("Pacific/Auckland")),
        lambda layer: pd.concat({2021: layer.rename_axis("key")}, names=["key"]),
    ],
    ids=["merged", "renamed", "sparse", "indexed", "local", "stacked"],
)
def test_frames_as_notebooks_leave_them(read, changed):
    layer = read(CLEAN)[["site", "time", "chla", "geometry"]].to_crs(3857)

    assert_clean(chla.read_samples(changed(layer)))


def test_rows_that_share_a_label_each_keep_their_reason():
    frame = pd.DataFrame({"date": "2021-04-03", "lat": [47, None, 47], "lon": 8, "chla": [None, 2, 3]}, [0, 0, 1])

    assert chla.read_samples(frame).attrs["left_out"] == {0: "no chlorophyll value; no position"}
