import csv
import runpy
import shutil
import subprocess
import sys

import pandas as pd
import pytest
import rasterio

import chla
from benchmarks.coverage import cells_with_truth, summary
from chla.workflows.job import read_config


def test_quickstart_intervals_hold_the_true_field(quickstart, simulated):
    scores = summary(cells_with_truth(quickstart / "maps", simulated / "truth"))

    assert 0.85 <= scores["coverage"] <= 0.95 and scores["MdSA"] < 0.35


def test_the_pipelines_repeat_the_quickstart_exactly(quickstart, simulated, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["pipeline"])

    for name in ("regional_calibration", "scene_to_map"):
        runpy.run_path(str(simulated.parent / "pipelines" / f"{name}.py"))

    for name in ("matchups.csv", "model.safetensors", "model.report.html"):
        assert (tmp_path / "output/regional_calibration" / name).read_bytes() == (quickstart / name).read_bytes()
    assert len(list((tmp_path / "output/scene_to_map/maps").glob("*.nc"))) == 12


def test_a_config_with_a_model_only_maps(cli, simulated, scene_path, model_path, tmp_path):
    shutil.copy(model_path, tmp_path / "m.safetensors")
    job = f"scenes = '{scene_path}'\nmodel = 'm.safetensors'\nout = 'o'\n[map]\nthreshold = 7.5\ncrs = 3035\n"
    (tmp_path / "job.toml").write_text(job)

    cli("run", tmp_path / "job.toml")

    with rasterio.open(next((tmp_path / "o/maps").glob("*.tif"))) as raster:
        assert raster.descriptions[3] == "p_above_7_5" and raster.crs.to_epsg() == 3035
    assert read_config(simulated.parent / "configs/scene_to_map.toml").map.format == ("geotiff", "netcdf")


def test_predict_keeps_every_row_and_column_in_order(cli, quickstart, model_path, tmp_path):
    table = pd.read_csv(quickstart / "matchups.csv", dtype=str, keep_default_na=False).head(4)
    table = table.assign(site=["007", "NA", "a,b", "1e3"], processor=["simulated", "", "simulated", "simulated"])
    table.loc[2, table.columns.str.startswith("Rrs_")] = ""
    table.to_csv(tmp_path / "t.csv", index=False)

    cli("predict", tmp_path / "t.csv", "--model", model_path, "--out", tmp_path / "p.csv", "--threshold", 50)

    with (tmp_path / "p.csv").open() as file:
        result = pd.DataFrame(csv.DictReader(file))
    assert result.iloc[:, : table.shape[1]].to_dict() == table.to_dict()
    assert [int(flag) & ~38 for flag in result["flag"]] == [0, chla.Flag.OTHER_PROCESSOR, chla.Flag.NO_REFLECTANCE, 0]
    assert (result["p_above_50"] == "").tolist() == [False, False, True, False]


def test_a_config_with_no_model_and_no_samples_maps_with_the_global_one(cli, scene_path, tmp_path):
    (tmp_path / "job.toml").write_text(f"scenes = '{scene_path}'\nout = 'o'")

    assert "This is the global model" in cli("run", tmp_path / "job.toml")
    with rasterio.open(next((tmp_path / "o/maps").glob("*.tif"))) as raster:
        assert raster.tags()["model"] == chla.load_model().fingerprint


def test_inspect_describes_each_kind_of_file(cli, simulated, scene_path, quickstart, model_path):
    output = cli(
        "inspect",
        scene_path,
        simulated / "samples.csv",
        simulated / "lakes.geojson",
        quickstart / "matchups.csv",
        model_path,
    )

    for expected in (
        "collection 003",
        "120 x 140",
        "CLOUD*",
        "240 usable",
        "Simulated Lake E",
        "from Rrs_709",
        "held-out dates",
    ):
        assert expected in output


def test_inspect_knows_maps_the_global_model_and_a_model_of_any_name(cli, quickstart, model_path, model, tmp_path):
    output = cli("inspect", quickstart / "maps/Simulated_Lake_A", shutil.copy(model_path, tmp_path / "mine"))

    assert "12 map files, from 2024-05-08 to 2024-09-30" in output
    assert '"Simulated Lake A"' in output and model.fingerprint in output
    assert chla.load_model().fingerprint in cli("inspect")
    assert "It holds no training spectra" in cli("inspect", quickstart / "model.safetensors")


def test_an_all_cloud_scene_is_a_result(cli, model_path, tmp_path):
    small = "--scenes 1 --rows 40 --columns 40 --lakes 1 --cloud 1 --zipped"
    cli("simulate", "--out", tmp_path / "s", *small.split())

    output = cli("map", tmp_path / "s", "--model", model_path, "--out", tmp_path / "m", "--format", "netcdf")

    assert "no clear pixel" in output and len(list((tmp_path / "m").glob("*.nc"))) == 1


def cut_off_zip(product):
    archive = product.with_suffix(".zip")
    shutil.make_archive(archive.with_suffix(""), "zip", product.parent, product.name)
    archive.write_bytes(archive.read_bytes()[:50_000])
    return archive


def missing_band(product):
    (product / "Oa08_reflectance.nc").unlink()
    return product


def cut_off_band(product):
    band = product / "Oa11_reflectance.nc"
    band.write_bytes(band.read_bytes()[:9000])
    return product


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (cut_off_zip, "zip is cut off"),
        (missing_band, "lacks the band at 665 nm (Oa08)"),
        (cut_off_band, "Oa11_reflectance.nc: cannot be read"),
        (lambda product: product / "absent", "no such file"),
    ],
)
def test_a_bad_scene_gets_one_line_and_no_output(cli, scene_copy, model_path, tmp_path, spoil, message):
    output = cli("map", spoil(scene_copy), "--model", model_path, "--out", tmp_path / "out", status=1)

    assert message in output and len(output.splitlines()) == 1 and not (tmp_path / "out").exists()


def test_no_matchups_gives_the_reasons_and_no_output(cli, scene_path, tmp_path):
    (tmp_path / "s.csv").write_text("date,lat,lon,chla\n2020-01-01,46,20,3\n2024-07-25,20,46,3\n")

    output = cli("match", tmp_path / "s.csv", scene_path, "--out", tmp_path / "m.csv", status=1)

    assert "1 no scene within 24 h" in output and "1 outside every scene" in output
    assert [path.name for path in tmp_path.iterdir()] == ["s.csv"]


def test_a_job_with_too_few_matchups_writes_nothing(cli, simulated, scene_path, tmp_path):
    pd.read_csv(simulated / "samples.csv").query("time.str.startswith('2024-07-25')").head(4).to_csv(tmp_path / "s.csv")
    (tmp_path / "job.toml").write_text(f"scenes = '{scene_path}'\nsamples = 's.csv'\nout = 'o'")

    assert "5 are needed" in cli("run", tmp_path / "job.toml", status=1) and not (tmp_path / "o").exists()


def test_a_blank_spectrum_keeps_its_place(model, tmp_path):
    table = pd.DataFrame([[0.003] * 13, [None] * 13, [0.004] * 13], columns=[f"Rrs_{nm}" for nm in model.card.bands])
    table.to_csv(tmp_path / "t.csv", index=False)

    chla.predict_table(tmp_path / "t.csv", tmp_path / "p.csv", model)

    assert pd.read_csv(tmp_path / "p.csv")["chla_median"].isna().tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "scenes = 's'\nout = 'o'\nmodel = 'm'\n[map]\ntreshold = 5",
            "'map.treshold' is unknown. Did you mean 'threshold'",
        ),
        ("scnes = 's'\nout = 'o'\nmodel = 'm'", "Did you mean 'scenes'"),
        ("scenes = 's'\nout = 'o'\n[map]\nmodel = 'm'", "above the first section"),
        ("scenes = 's'\nout = 'o'\nmodel = 'm'\ntable = 't'", "at most one of samples, table and model"),
        ("scenes = 's'\nout = 'o'\nmodel = 'm'\n[map]\ninterval = 90", "map.interval"),
        ("scenes = s", "not valid TOML"),
    ],
)
def test_a_bad_config_is_explained(cli, tmp_path, text, message):
    (tmp_path / "job.toml").write_text(text)

    assert message in cli("run", tmp_path / "job.toml", status=1)


def test_options_are_checked_like_config_keys(cli, scene_path, model_path, tmp_path):
    command = ("map", scene_path, "--model", model_path, "--out", tmp_path)

    assert "'--threshold': Input should be greater than 0" in cli(*command, "--threshold", -1, status=2)
    assert "not projected" in cli(*command, "--crs", "EPSG:4326", status=1)


def test_help_imports_no_heavy_library():
    log = subprocess.run([sys.executable, "-X", "importtime", "-m", "chla", "--help"], capture_output=True, text=True)

    assert "calibrate" in log.stdout and "torch" not in log.stderr and "numpy" not in log.stderr
