from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from numpy.testing import assert_allclose

import chla
from chla.geography import WGS84, transformer
from chla.lakes import Lake
from chla.model.card import KnownLake
from chla.model.lake_index import LakeIndex
from chla.training.groups import lake_by_cells, lake_by_outline


@pytest.mark.parametrize("outlined", [True, False])
def test_a_lakes_correction_reaches_all_of_it_and_nothing_else(model, simulated, tmp_path, outlined):
    """In lazy results, whole maps, lake maps and tables alike."""
    path, lakes = min((simulated / "scenes").iterdir()), chla.read_lakes(simulated / "lakes.geojson")
    outlines = {lake.name: lake for lake in lakes}
    known = tuple(
        lake_by_outline(lake.name, outlines[lake.name])
        if outlined
        else lake_by_cells(lake.name, *np.array(lake.sites).T)
        for lake in model.card.lakes
    )
    model = replace(model, card=model.card.model_copy(update={"lakes": known}))
    number, scene = [lake.name for lake in known].index(lakes[0].name), chla.open_scene(path)
    posterior = model.region.known_lakes.posterior
    offsets = posterior.lake_offsets.copy()
    offsets[number] += 1
    raised = replace(model.region.known_lakes, posterior=replace(posterior, lake_offsets=offsets))
    models = model, replace(model, region=replace(model.region, known_lakes=raised))

    before, after = (each.predict(scene).compute() for each in models)

    gain, lon, lat = (
        np.log(after["chla_median"] / before["chla_median"]).values,
        scene["longitude"].values,
        scene["latitude"].values,
    )
    usual, inside = before["flag"].values == 0, lakes[0].contains(lon, lat)
    assert np.isclose(gain[usual & inside], 1, atol=1e-3).mean() > 0.97 and not gain[usual & ~inside].any()
    for outlines in (None, simulated / "lakes.geojson"):
        maps = [
            chla.map_scenes(path, tmp_path / f"{n}{bool(outlines)}", each, outlines).files
            for n, each in enumerate(models)
        ]
        raised_cells = 0
        for one, other in zip(*(files[::2] for files in maps), strict=True):
            with rasterio.open(one) as first, rasterio.open(other) as second:
                raised_cells += (np.log(second.read(1) / first.read(1)) > 0.99).sum()
        assert raised_cells == pytest.approx((gain > 0.99).sum(), rel=0.2)
    row, column = np.argwhere(usual & inside & (gain > 0))[0]
    spectrum = {f"Rrs_{band}": float(scene["Rrs"].sel(band=band)[row, column]) for band in model.card.bands}
    places = [
        {"lake": lakes[0].name.upper()},
        dict(zip(("lon", "lat"), known[number].sites[0], strict=True)),
        {"lake": "Other"},
    ]
    pd.DataFrame(places).assign(**spectrum, processor="simulated").to_csv(tmp_path / "t.csv", index=False)
    medians = [
        pd.read_csv(chla.predict_table(tmp_path / "t.csv", tmp_path / "p.csv", each).files[0])["chla_median"]
        for each in models
    ]
    assert_allclose(np.log(medians[1] / medians[0]), [1, 1, 0], atol=1e-3)


def test_a_name_counts_only_where_the_position_allows():
    index = LakeIndex(
        (
            KnownLake(name="Long", sites=[(10, 50)]),
            KnownLake(name="Long", sites=[(20, 50)]),
            KnownLake(name="Round", sites=[(30, 50)]),
            KnownLake(name="Unplaced"),
        )
    )
    rows = {
        ("Long", 20.1): 1,
        ("Long", np.nan): -1,
        ("Round", np.nan): 2,
        ("Round", 40): -1,
        ("", 30.005): 2,
        ("", 30.1): -1,
        ("Pond", 30.005): -1,
        ("Unplaced", 5): 3,
    }
    names, longitudes = zip(*rows, strict=True)

    assert index.of_rows(names, np.array(longitudes), np.full(len(rows), 50.0)).tolist() == list(rows.values())


def test_an_outline_across_180_degrees_keeps_its_island():
    centre = shapely.Point(transformer(WGS84, "EPSG:32760").transform(180, -17))
    lake = Lake("Ring", centre.buffer(10_000).difference(centre.buffer(2000)), "EPSG:32760")

    index = LakeIndex((lake_by_outline("Ring", lake),))

    assert index.at(np.array([179.95, -179.95, 180, 0, -179.8]), np.full(5, -17.0)).tolist() == [0, 0, -1, -1, -1]
    assert index.of_outline(lake) == 0


def test_far_from_its_samples_a_model_gives_the_global_estimates_and_a_flag(bundled, region, calibrated, scene_path):
    """The simulated lakes are in Europe."""
    table = region(60, shift=1.0).assign(lat=-38.0, lon=179.9, lake="Home")
    model = calibrated(table)
    scene = chla.open_scene(scene_path)
    spectra = table.filter(like="Rrs_").head(4)

    ours, theirs = (each.predict(scene).compute() for each in (model, bundled))
    rows = model.predict_spectra(spectra, "simulated", lake="Home", longitude=[-179.9, np.nan, 160, 3], latitude=-38)

    clear = theirs["flag"].values < 128
    assert_allclose(ours["chla_upper"], theirs["chla_upper"], rtol=1e-5)
    assert ((ours["flag"].values & chla.Flag.FAR_FROM_SAMPLES.value > 0) == clear).all()
    shifts = np.log(rows["chla_median"] / bundled.predict_spectra(spectra)["chla_median"])
    assert_allclose(shifts, [1, 1, 0, 0], atol=0.3)
    assert (rows["flag"] & chla.Flag.FAR_FROM_SAMPLES.value > 0).tolist() == [False, False, True, True]


def test_a_lake_mapped_by_its_outline_far_from_the_samples_is_flagged_too(simulated):
    lake = chla.read_lakes(simulated / "lakes.geojson")[0]

    assert LakeIndex((), ((176, -38),)).of_outline(lake) == -2 and LakeIndex((), ((22, 47),)).of_outline(lake) == -1
