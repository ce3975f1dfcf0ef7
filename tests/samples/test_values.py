"""Which results are chlorophyll-a of near-surface water, and how much."""

import pandas as pd
import pytest

import chla
from chla import ChlaError
from chla.samples.chlorophyll import measurement_named
from chla.samples.results import CODES
from chla.tables.vocabulary import concentration_unit


def sheet(header, *rows):
    """Each row on a day of its own."""
    lines = [f"2021-04-{day:02d},47.5,8.5,{row}" for day, row in enumerate(rows, 1)]
    return "\n".join([f"date,lat,lon,{header}", *lines])


def results(samples):
    return [
        f"{'<' * below}{value:g}" for value, below in zip(samples["chla"], samples["chla_below_limit"], strict=True)
    ]


def test_names_of_chlorophyll_a_and_of_other_things():
    same = "chla|CHL|Chl.a|ChlA_ugL|chlor_a|CHLX_RESULT|Chlorophylle a|Clorofila-a|Klorofyll a|Tot_Chl_a|Chl-a (mg m-3)"
    others = (
        "Chloride|Chlorine|Chlorpyrifos|Chloroform|Chl b|chlb|Chlorophyll c2|Pheophytin a|Chlorophyll a + pheophytin|"
        "Chlorophyll/Pheophytin ratio|chla_sd|Chla flag|TSI(Chl)|log_chla|chla_median|c2rcc_chla|Benthic chlorophyll a|"
        "Chl a <20 um|Chl max depth|Chlorophyll (RFU)|Chlorophyll a+b|Chlorophyll \u03b1/β|Chl (ln)|logChla|chl_oc4me"
    )

    assert [name for name in same.split("|") if measurement_named(name) is None] == []
    assert [name for name in others.split("|") if measurement_named(name) is not None] == []


@pytest.mark.parametrize(
    ("factor", "units"),
    [
        (1, "ug/L|µg/l|μg L⁻¹|UG/L|ug_l|mcg/L|mg/m3|mg/m^3|mg.m-3|mg m⁻³|mg Chl-a/m3|ppb|ng/mL|micrograms per liter"),
        (1000, "mg/L|mg l-1|g/m3|g/m³|ppm|ug/mL|milligrams per litre"),
        (0.001, "ng/L|ug/m3"),
        (1, "мкг/л|мг/м³|мкг/дм3"),
        (1000, "мг/л|мг/дм³"),
        (None, "mg/m2|ug/cm2|RFU|mg/kg|?g/L|g/L|umol/L|%"),
    ],
)
def test_units(factor, units):
    assert {concentration_unit(unit) for unit in units.split("|")} == {factor}


@pytest.mark.parametrize(
    ("header", "rows", "settings", "expected"),
    [
        ("chla", ["<0.5", "< 1", "≤2", "ND (<0.3)", "3", "0.004 mg/L"], {}, "<0.5 <1 <2 <0.3 3 4"),
        ("chla", ["ND", "0", "BDL", "-0.02", "-999", "NA", "3"], {"detection_limit": 0.2}, "<0.2 <0.2 <0.2 <0.2 3"),
        ("chla,chla_flag", ["1,<", "2,", "0.5,U", "300,>", "4,rejected"], {}, "<1 2 <0.5"),
        ("chla,flag", ["1,Present Above Quantification Limit", "2,J;R", "3,less than 5", "4,below"], {}, "<3 <4"),
        ("Parameter,Q,Result,Jednostka", ["Chl a,<,0.002,mg/L", "Chl a,,0.6,mg/L", "pH,x,7,-"], {}, "<2 600"),
        ("TP_Q,TP,CHLA_Q,CHLA,chla (unit)", ["<,1,,0.6,mg/L", ",2,<,0.001,mg/L"], {}, "600 <1"),
        ("TP_Q,chla,TP", ["<,2,1"], {}, "2"),
        ("VZ,TP,VZ,chla", ["<,1,,2", ",1,<,3"], {}, "2 <3"),
        ("TP,Q,chla,Q", ["1,<,2,", "1,,3,<"], {}, "2 <3"),
        ("chla_cen,chla", ["TRUE,1", "FALSE,2"], {}, "<1 2"),
        ("chla,chla_below_limit", ["1,True", "2,False"], {}, "<1 2"),
        ("chla (mg/L),Detection limit (ug/L)", ["ND,150", "<0.002,1", "0.003,1"], {}, "<150 <2 3"),
        ("chla,MDL,MDL unit", ["ND,0.15,mg/L", "2,0.001,mg/L"], {}, "<150 2"),
        ("chla", ["999", "9999.9", "77", "-9", "5"], {"missing": "77"}, "5"),
        ("chla", ["0.002", "0.03"], {"chla_unit": "mg/L"}, "2 30"),
        ("chla,unit", ["4.5,mg/L", "0.7,mg/L", "9,mg/m2"], {"chla_unit": "ug/L"}, "4.5 0.7"),
        ("chla,unit", ["4.5,mg/L", "0.7,mg/L"], {"chla_unit": "mg/L"}, "4500 700"),
        ("chla,unit", ["4.5,ug/L", "0.007,"], {"chla_unit": "mg/L"}, "4.5 7"),
        ("chla,unit", ["4,ug/L", "0.003,mg/L", "0.005,mg/L", "6,mg/L"], {}, "4 3 5"),
        ("chla,unit", ["0.003,mg/L", "0.004,"], {}, "3 4"),
        ("chla,unit", ["0.003,mg/L", "0.004,", "5,ug/L"], {}, "3 5"),
        ("Indicator,Value (Agency),Symbol,Value,Units", ["CHLA,<1,<,1,mg/m3", "TP,4,,4,mg/m3"], {}, "<1"),
        ("TP,unit,flag,chla", ["0.02,mg/L,<,5"], {}, "5"),
        ("TP,Unit,Chl,Unit", ["20,ug/L,0.005,mg/L"], {}, "5"),
        ("Chl a uncorrected,Chl a corrected,Pheophytin,Chl probe", ["7,5,2,9"], {}, "5"),
        ("Chl rep 1,Chl rep 2", ["4,6", ",8"], {}, "5 8"),
        ("Chl 10m,Chl 0.5m,Chl 2m", ["1,2,3", "1,,3", "1,,"], {}, "2 3"),
        ("chl_bottom,chl_surface", ["1,2"], {}, "2"),
        ("chla_0.5,chla_5.0,chla_10.0", ["4,9,20", "5,10,21", ",11,22"], {}, "4 5"),
        ("Chl 10 (ug/L),Chl 2 (ug/L),Chl 1 (ug/L)", ["9,4,2", "9,4,"], {}, "2 4"),
        ("chl_1,chl_2,chl_3", ["1,2,6"], {"column": ("chla=chl_1", "chla=chl_2", "chla=chl_3")}, "3"),
        ("Tchl,Tot_Chl_a,MV_Chl_a", ["15,12,11"], {}, "12"),
        ("Temp,F_Temp,ChlFluor,F_ChlFluor", ["9,<-3>,7,<0> ", "9,<0>,8,<4> (CND)", "9,<0>,410,<-3> [STS]"], {}, "7 8"),
        ("chla,flag", ["1,XQ", "2,L", "3,1", "4,J", "5,0", "6,U;XQ", "7,BRL", "8,OK"], {}, "4 5 <7 8"),
        ("chla,chla_qc", ["1,XQ", "2,1", "3,4", "4,H"], {"accept_code": ("1", "h")}, "2 4"),
        ("chla,QC_chla", ["1,bad", "2,good"], {}, "2"),
        ("chla,Remark", ["1,Calm and sunny", "2,XQ", "3,Bottle contaminated"], {}, "1"),
        ("chla,Statistic", ["1,Mean", "2,Standard Deviation", "3,Maximum", "4,", "5,Annual mean"], {}, "1 4"),
        (
            "chla,Sample fraction",
            ["1,Total", "2,Dissolved", "3,>20 um", "4,Filtered"],
            {"accept_code": "filtered"},
            "1 4",
        ),
        ("chla", ["5*", "6 J", "7"], {}, "7"),
        ("Parameter,Value", ['"Chlorophyll a, pheophytin correction unspecified",4.5', "Calcium,40"], {}, "4.5"),
        ("Parameter,Value", ["Chl a (probe),1", '"Chl a (probe), Xanthophyte",2', "Chl a (probe) X2,3"], {}, "1"),
        ("chla_5p0m,chla_0p5m,chla_1_5m", ["9,4,6"], {}, "4"),
        ("chl.0.5,chl.5,chl_z1,chl_-10", ["4,9,6,20", ",9,6,20"], {}, "4 6"),
        ("chla_z10,chla_z1", ["9,4"], {}, "4"),
        ("chla_1.0,chla_2.0", ["4,6"], {}, "4"),
        ("Chl (15'),Chl (3')", ["9,4"], {}, "4"),
        ("Chl a 10 to 20 m,Chl a 0 to 10 m", ["9,4"], {}, "4"),
        ("chla_rep1_0.5m,chla_rep2_0.5m,chla_rep1_5m", ["4,6,20"], {}, "5"),
        ("chla_hypo,chla_meta,chla_epi", ["9,6,4"], {}, "4"),
        ("Parameter,Value", ["Chl a (0.5 m),4", "Chl a (10 m),9", "Chl a bottom,8", "chla_5.0,7"], {}, "4"),
        ("Parameter,Value", ["Chl a (ug/L),4", "Chl a (mg/m2),90"], {}, "4"),
        ("Parameter,Value", ["Chl a without pheophytin correction,4", "Pheophytin corrected for chl a,9"], {}, "4"),
        ("Chl a un-corrected,Chl a (unkorrigiert),Chl a (korrigiert)", ["9,8,4"], {}, "4"),
        ("Chl_a,Tot_Chl_a,chl_20umfilt", ["3,4,1"], {}, "4"),
        ("Depth,UOM,Parameter,Result,Units", ["3,ft,Chl a,0.004,mg/L", "3,m,Chl a,9,ug/L"], {}, "4"),
        ("chla,unit", ["4,ug/L x 10", "5,ug/L"], {}, "5"),
        ("chla,chla_qartod", ["4,1", "9,4"], {}, "4"),
        ("Depth,QV:SEADATANET,Chl,QV:SEADATANET,TP,QV:SEADATANET", ["1,1,4,1,1,4", "1,1,1,6,1,1"], {}, "4 <1"),
        ("Chla_ugL,Flag_Chla_ugL", ["4,0", "9,2"], {}, "4"),
        ("Chl a RMK,Chl a,Chl a comment", ["K,1,", ",4,calm", ",9,rejected"], {}, "<1 4"),
        ("chla,Valid,Grade", ["4,Y,Good", "9,N,Good", "8,Y,Unusable"], {}, "4"),
        ("chla,Comments", ["4,suspected bloom", "1,below detection limit", "9,result rejected"], {}, "4"),
        ("chla,TP,Flag", ["4,1,", "9,1,R"], {}, "4"),
        ("TP,Sign,chla", ["1,<,2", "1,,3"], {}, "3"),
        ("TP,Sign,chla", ["1,<,2", "1,,3"], {"column": "qualifier=Sign"}, "<2 3"),
        ("TP,<,chla", ["1,<,2", "1,,3"], {}, "<2 3"),
        ("Analyte,Result,ResQualCode,Lab Flag 2,RL", ["Chl a,4,=,,1", "Chl a,-88,ND,,1", "Chl a,9,=,R,1"], {}, "4 <1"),
        ("Parameter,Mätvärde,Kvalitetsflagga", ["Chl a,4,", "Chl a,9,B", "Chl a,8,S"], {}, "4"),
        ("Parametre,RsAna,LbQualAna", ["Chl a,4,Correcte", "Chl a,9,Incorrecte"], {}, "4"),
        ("Parameter,Value,ResultTimeBasisText", ["Chl a,4,", "Chl a,9,Seasonal"], {}, "4"),
        ("chla,Outlier,Use", ["4,FALSE,Y", "9,TRUE,Y", "8,FALSE,N"], {}, "4"),
        ("chla,<LOD", ["4,no", "1,yes"], {}, "4 <1"),
        ("chla,flag", ["4,0.0", "9,1.0"], {}, "4"),
        ("chla,Notes", ["4,<5% cloud", "5,>2 m waves", "6,<b>calm</b>", "7,B"], {}, "4 5 6 7"),
        ("Parameter,Raw value,Value,Depth flag", ["Chl a,4,4,<", "Chl a,<1,0.5,"], {}, "4"),
        ("Parameter,Value,Unit", ["Chl a,4,ug/L/h", "Chl a,1,log ug/L", "Chl a,5,ug/L"], {}, "5"),
        ("Chl a 120in,Chl a 6in", ["9,4"], {}, "4"),
        ("code,value", ["70953,4", "00010,21"], {"column": "parameter=code", "parameter": "70953"}, "4"),
    ],
)
def test_values_units_and_limits(read, header, rows, settings, expected):
    assert results(read(sheet(header, *rows), **settings)) == expected.split()


@pytest.mark.parametrize(
    ("header", "rows", "message"),
    [
        ("chla", ['"1,234"', '"12,500"'], "decimals or thousands"),
        ("chl_1,chl_2,chl_3", ["1,2,3"], "replicates or depths"),
        ("chl_2019,chl_2020", ["1,2"], "several chlorophyll columns"),
        ("chla,unit", ["4.5,mg/L", "0.7,mg/L"], "no usable sample.*too high for its unit"),
        ("chla_depth_10", ["2"], "no usable sample.*deeper"),
        ("Chl a (nM)", ["2"], "not a known concentration"),
        ("Chl a (10^-3 mg/L)", ["0.4"], "not a known concentration"),
        ("chla,Pressure (dbar)", ["2,1", "3,20"], "Pressure.*settings.column depth="),
        ("Chl a (2 fathoms)", ["2"], "no usable sample.*deeper"),
        ("chla,Depth (m above bottom)", ["2,0.5"], "height over the bed"),
        ("chla_10", ["2"], "no usable sample.*deeper"),
        ("Chl (cells/mL)", ["2"], "no chlorophyll-a"),
        ("Chl (NTU)", ["2"], "not a known concentration"),
        ("chla", ["0.002", "0.03", "0.011", "0.6"], "look like mg/L"),
        ("chla,flag", ["2,XQ"], 'unknown code ."XQ".; settings.accept_code'),
        ("chla,Niskin depth", ["2,1", "3,20"], "Niskin depth.*settings.column depth="),
        ("Parameter,Hodnota", ["Chlorophyll a,2"], 'names chlorophyll.*"Hodnota"'),
        ("Parameter,Value", ["Chl a (Lorenzen),2", "Chl a (Welschmeyer),3"], "settings.parameter"),
        ("chloride", ["2"], "no chlorophyll"),
        ("chla (mg/m2)", ["2"], "unit"),
        ("chla (?g/L)", ["2"], "settings.chla_unit"),
        ("chla", ["0.002", "0.03", "0.011"], "look like mg/L"),
        ("chla (ug/L),units", ["2,mg/L"], "another unit"),
        ("Chl lab,Chl HPLC", ["2,3"], "settings.column chla="),
        ("parameter,value", ["Chlorophyll b,2"], "settings.parameter"),
        ("Chl (ug/L)", ["2", "Chl (mg/L)", "0.003"], "line 3.*another table"),
        ("chla,depth", ["2,5"], "no usable sample.*settings.max_depth"),
    ],
)
def test_what_would_be_a_guess_is_refused(read, header, rows, message):
    with pytest.raises(ChlaError, match=message):
        read(sheet(header, *rows))


@pytest.mark.parametrize(
    ("header", "kept", "left_out"),
    [
        (
            "Depth (m)",
            ["0", "2", "-0.5", "0-10", "0 \u2013 5 m", "surface", "integrated", "", "-9999"],
            ["2.5", "-8", "5-10", "-99"],
        ),
        (
            "Depth",
            ["50 cm", "1m", "6'", "--", "-99"],
            ["99", "bottom", "scum", "10 ft", "B-1", "7'", "5/10", "1 m off bed"],
        ),
        ("depth_ft", ["6", "1E-1"], ["7", "44326"]),
        ("Depth", ["0.5 m below surface", "0 fathoms", "900 mm", "0-9F"], ["1 fathom", "1X", "1 m asl", "999"]),
        ("Depth", ["Surface (0.5 m)", "1 m (surface)", "subsurface"], ["5 yd below surface", "12 m sub-surface"]),
        ("Depth (fathoms)", ["0", "1 m"], ["1"]),
        ("Depth,Depth units", ["6,F", "70,I", "1,NA"], ["1,yd"]),
        ("Top depth", ["1"], ["1 yd"]),
        ("Layer,Depth", ["Surface,", "X,1"], ["X,", "Bottom,"]),
        ("Layer", ["points_2021"], []),
        ("Water depth,Thermocline depth", ["30,8"], []),
        ("Activity type", ["Quality Control Sample-Field Replicate"], ["Sample-Positive Control", "Lab control"]),
        ("Depth,Depth units", ["6,feet"], ["6,m"]),
        ("Site depth,Secchi depth,Sample depth", ["30,5,1"], ["30,1,29"]),
        ("Depth,Sample type", ["8,Integrated tube", "0,Grab"], ["0,Scum", "1,Bottom", "0,Field blank", "8,Grab"]),
        ("Upper depth,Lower depth", ["0,10"], ["10,20"]),
        ("Position", ["Middle", "Deep hole"], ["Mid-depth", "Bottom"]),
        ("Sample depth below surface (m)", ["1"], ["12"]),
        ("Notes", ["scum near the shore", "no scum sample"], ["Scum sample", "bottom grab"]),
        ("Layer", ["S", "Epilimnion"], ["B", "Hypolimnion"]),
        ("Layer", ["T", "E", "Epilimnion composite"], ["B", "H", "Hypolimnion composite"]),
        ("Sample ID", ["A1", "Blankenburg"], ["Field Blank", "BLANK-2", "A1-bottom"]),
        ("Horizon", ["Surface"], ["Bottom", "Field blank"]),
        ("Sample depth code", [""], ["B"]),
        ("Sample type", ["N"], ["FB", "EB"]),
        ("Depth,Unit", ["3,ft"], ["3,m"]),
        ("ActivityDepth,ResultDepthHeightMeasure", ["0,1"], ["0,12"]),
        ("BEMONSTERINGSHOOGTE,REFERENTIEVLAK", ["-100,WATSGL"], ["-900,WATSGL", "100,BODEM"]),
        ("Site", ["Centre-Surface", "Foggy Bottom"], ["Centre-Bottom", "Dam (bottom)"]),
    ],
)
def test_only_near_surface_and_integrated_samples_are_kept(read, header, kept, left_out):
    samples = read(sheet(f"chla,{header}", *(f"1,{row}" for row in kept), *(f"2,{row}" for row in left_out)))

    assert samples["chla"].tolist() == [1] * len(kept)


def test_replicates_of_one_depth_are_averaged(read):
    rows = ["0.5,4", "0.5,6", "1.5,9", "8,50", "0.5,<1"]
    text = "date,lat,lon,depth,chla\n" + "".join(f"2021-04-03,47,8,{row}\n" for row in rows)

    samples = read(text)

    assert (results(samples), samples["replicates"].tolist()) == (["5", "9", "<1"], [2, 1, 1])
    assert results(read(text, keep_replicates=True, max_depth=10)) == ["4", "6", "9", "50", "<1"]


@pytest.mark.parametrize("header", ["Water depth", "PRES", "Sügavus (m)"])
def test_a_profile_under_an_unknown_header_is_not_averaged(read, header):
    text = f"date,lat,lon,chla,{header}\n2021-04-03,47,8,4,0.5\n2021-04-03,47,8,9,10\n"

    with pytest.raises(ChlaError, match="own depth"):
        read(text)
    assert results(read(text, column=f"depth={header}")) == ["4"]


LONG = "site,date,lat,lon,sample_id,Parameter,Value,Unit\n"


def long_sheet(*rows):
    """Rows are a day of April, a sample, a parameter, its value and its unit."""
    return LONG + "".join(f"A,2021-04-0{day},47,8,{rest}\n" for day, rest in (row.split(",", 1) for row in rows))


@pytest.mark.parametrize("name", ["Depth", "Sample depth", "Tiefe", "Upper depth"])
def test_a_depth_in_a_row_of_its_own_is_its_samples(read, name):
    text = long_sheet(
        *(f"1,a,{name},0.5,m", "1,a,Chlorophyll a,4,ug/L", "1,b,Chlorophyll a,9,ug/L", f"1,b,{name},12,m"),
        *(f"2,field,{name},3,ft", "2,lab,Chlorophyll a,5,ug/L", "2,lab,Secchi depth,6,m"),
        *(f"3,,{name},20,m", "3,,Chlorophyll a,8,ug/L", "4,,Chlorophyll a,7,ug/L", "4,,Water depth,30,m"),
    )

    samples = read(text)

    assert results(samples) == ["4", "5", "7"]
    assert samples["depth"].tolist() == pytest.approx([0.5, 0.9144, float("nan")], nan_ok=True)
    assert "deeper" in samples.attrs["left_out"][4]
    assert results(read(text, column="depth=")) == ["6.5", "5", "8", "7"]


def test_a_sample_never_takes_the_depth_of_another(read):
    text = long_sheet("1,a,Depth,12,m", "1,a,Chl a,9,ug/L", "1,b,Chl a,4,ug/L", "2,c,DEPTH,7,m", "2,c,Chl a,8,ug/L")

    samples = read(text)

    assert results(samples) == ["4"] and samples["depth"].isna().all()


@pytest.mark.parametrize(
    ("name", "message"),
    [("Depth", 'several rows of "Depth".*sample_id'), ("Niskin depth", "Niskin depth.*own depth")],
)
def test_rows_of_depth_that_cannot_be_paired_are_not_guessed(read, name, message):
    text = long_sheet(f"1,,{name},0.5,m", "1,,Chlorophyll a,4,ug/L", f"1,,{name},12,m", "1,,Chlorophyll a,9,ug/L")

    with pytest.raises(ChlaError, match=message):
        read(text)


@pytest.mark.parametrize(
    "header",
    ["Height above bed", "Height (m above bottom)", "HeightAboveSeabed_m", "Distance from bottom", "m off bed"],
)
def test_a_height_over_the_bed_is_not_near_surface_water_without_a_depth(read, header):
    with pytest.raises(ChlaError, match=r"height over the bed.*settings.column depth="):
        read(sheet(f"chla,{header}", "9,0.5"))
    with pytest.raises(ChlaError, match="height over the bed"):
        read(long_sheet(f"1,a,{header},0.5,m", "1,a,Chlorophyll a,9,ug/L"))
    assert results(read(sheet(f"chla,{header},Depth", "4,20,1", "9,0.5,", "8,1,20", "5,,"))) == ["4", "5"]
    assert results(read(sheet(f"chla,{header}", "9,0.5"), column="depth=")) == ["9"]


def test_the_height_of_another_measurement_is_not_the_samples(read):
    assert results(read(sheet("chla,Oxygen 1 m above bottom,Wave height", "4,8,0.3"))) == ["4"]


def test_each_unusable_row_has_its_reason(read):
    rows = ["2021-04-03,47,8,ND", "2021-04-03,47,8,-999", "April,47,8,2", "2021-04-03,,8,2", "2021-04-03,5200000,8,2"]

    samples = read("\n".join(["date,lat,lon,chla", *rows, "2021-04-03,0,0,2", "2021-04-03,47,8,2"]))

    assert len(samples) == 1
    for line, word in enumerate(
        ["settings.detection_limit", "negative", "date", "no position", "degrees", "no position"], 2
    ):
        assert word in samples.attrs["left_out"][line]


def test_unit_letters_are_inches_feet_and_metres(read):
    samples = read(sheet("chla,Sample Depth", "1,6I", "1,0.5F", "1,3F", "1,1M", '1,"12"""', "1,20F"))

    assert samples["depth"].tolist() == pytest.approx([0.1524, 0.1524, 0.9144, 1, 0.3048])


def test_only_lower_limits_bound_a_non_detect(read):
    limits = ",".join(
        f"DetectionLimit_{part}{letter}" for letter in "AB" for part in ("Type", "Measure", "MeasureUnit")
    )
    rows = [
        "Upper Quantitation Limit,400,ug/L,Method Detection Level,0.0005,mg/L",
        ",,,Method Detection Level,0.7,ug/L",
        "Water Quality Standard or Criteria,40,ug/L,,,",
    ]
    header = f"Result_Characteristic,Result_Measure,Result_ResultDetectionCondition,{limits}"

    assert results(read(sheet(header, *(f"Chlorophyll a,,Not Detected,{row}" for row in rows)))) == ["<0.5", "<0.7"]


#: By domain table: its header in a download, what becomes of a 3 in each class that is kept, and the exceptions.
DOMAINS = {
    "MeasureQualifierCode": ("MeasureQualifierCode", {"Pass": "3", "Non-Detect": "<3"}, {"LT": "<3"}),
    "ResultDetectionCondition": ("ResultDetectionConditionText", {"Non-Detect": "<3"}, {"Not Reported": None}),
    "ActivityType": (
        "ActivityTypeCode",
        dict.fromkeys(["Non_QC", "QC_duplicate", "QC_replicate", "Not Reviewed"], "3"),
        {},
    ),
}


@pytest.mark.parametrize("domain", DOMAINS)
def test_every_code_is_read_as_the_epa_classes_it(real_data, domain):
    header, by_class, by_description = DOMAINS[domain]
    table = pd.read_csv(real_data / "wqp" / f"WQX{domain}Ref.csv", keep_default_na=False)
    classes = dict(zip(table.iloc[:, 2], table.iloc[:, -1], strict=True))
    frame = pd.DataFrame({header: list(classes), "date": "2021-04-03", "lat": 47, "lon": 8}, index=list(classes))

    samples = chla.read_samples(frame.assign(parameter="Chl a", value=3), chla.SheetSettings(keep_replicates=True))

    expected = {code: by_class.get(name) for code, name in classes.items()} | by_description
    assert dict(zip(samples.index, results(samples), strict=True)) == {k: v for k, v in expected.items() if v}


def test_the_lower_limits_are_the_epas(real_data):
    table = pd.read_csv(real_data / "wqp" / "WQXDetectionQuantitationLimitTypeRef.csv")

    lower = table.loc[table["TADA.Limit_Type"] == "Non-Detect", "Name"].str.lower()
    assert set(lower) == set(CODES["wqx"]["limit_types"]["lower"])


def test_a_column_of_value_types_leaves_out_a_maximum(tmp_path):
    rows = [f"2021-07-2{day},46,20,{day},{kind}" for day, kind in enumerate(["Actual", "Maximum", "Mean"], 1)]
    (tmp_path / "s.csv").write_text("\n".join(["date,lat,lon,chla (ug/L),Value Type", *rows]))

    assert chla.read_samples(tmp_path / "s.csv")["chla"].tolist() == [1, 3]


@pytest.mark.parametrize(("yes", "no"), [("WAHR", "FALSCH"), ("WAAR", "ONWAAR"), ("TOSI", "EPÄTOSI"), ("1", "0")])
def test_true_and_false_in_a_spreadsheets_own_language(read, yes, no):
    samples = read(sheet("chla,chla_below_limit", f"2,{yes}", f"3,{no}"))

    assert samples["chla_below_limit"].tolist() == [True, False]


def test_a_flag_may_be_headed_with_its_sign(read):
    assert read(sheet("Chl a,Chl a <LOQ", "2,yes", "3,no"))["chla_below_limit"].tolist() == [True, False]


def test_a_limit_keeps_its_own_unit_under_datastreams_headers(read):
    limit = "ResultDetectionQuantitationLimit"
    header = f"CharacteristicName,ResultValue,ResultUnit,ResultDetectionCondition,{limit}Measure,{limit}Unit"

    assert read(sheet(header, "Chlorophyll a,,ug/L,Not Detected,0.001,mg/L"))["chla"].tolist() == [1]


def test_a_depth_that_a_spreadsheet_made_a_date_is_no_range(read):
    assert read(sheet("chla,depth", "2,2026-02-10", "3,0-10"))["chla"].tolist() == [3]
