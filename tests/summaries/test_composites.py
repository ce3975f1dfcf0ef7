from dataclasses import replace

import numpy as np
import pytest
import rasterio
import xarray as xr
from compliance_checker.runner import CheckSuite, ComplianceChecker
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import chla
from chla import ChlaError, Flag


def composite(archive, **settings):
    return chla.composite(archive.maps, archive.root / "out", chla.CompositeSettings(**settings))


def layers(path):
    with rasterio.open(path) as raster:
        return dict(zip(raster.descriptions, raster.read(), strict=True))


def cell(path, row=5, column=5):
    return {name: float(layer[row, column]) for name, layer in layers(path).items()}


def test_a_month_combines_distributions_and_counts_each_overpass_once(archive, patch, cli):
    archive.add("2024-07-01", 4, patch(2, Flag.CLOUD))
    archive.add("2024-07-01", 4, patch(2, Flag.CLOUD), suffix=".nc")
    archive.add("2024-07-31", 36, patch(3, Flag.CLOUD))
    archive.add("2024-08-01", 8)

    cli("composite", archive.maps, "--period", "month", "--out", archive.root / "out")

    july, august = (archive.root / f"out/Lake/Lake_month_2024-0{month}.tif" for month in (7, 8))
    both, one, neither = (cell(july, row) for row in (5, 3, 1))
    of_water = np.sqrt(0.5**2 - 0.2**2)
    z = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.72], [0.72, 1]], 100_000)
    # No map shows the middle third of July.
    unmapped = np.exp(np.random.default_rng(1).normal(0, np.log(3) / 3, len(z)))
    means = (np.exp(of_water * z) * [4, 36]).mean(1) * unmapped
    bounds = [both[f"chla_{name}"] for name in ("lower", "median", "upper")]
    assert_allclose(bounds, np.quantile(means, [0.05, 0.5, 0.95]), rtol=0.015)
    assert both["p_above_24"] == pytest.approx((means > 24).mean(), abs=0.01)
    assert both["frequency_above_12"] == pytest.approx(stats.lognorm(0.5, scale=[4, 36]).sf(12).mean(), abs=0.001)
    assert (both["chla_peak"], both["trophic_class"], both["bloom_frequency"]) == (36, 3, 0)
    assert [(c["observations"], c["overpasses"]) for c in (both, one, neither)] == [(2, 2), (1, 2), (0, 2)]
    assert one["spread_above"] > 0.53 and np.isnan(neither["chla_median"]) and neither["flag"] == Flag.CLOUD
    one_day = stats.lognorm(np.hypot(of_water, 0.4 * 2 / 3), scale=8)
    assert cell(august)["chla_upper"] == pytest.approx(one_day.ppf(0.95), rel=0.001)
    assert np.isnan(cell(august)["trophic_class"]) and cell(august)["share_of_period"] == pytest.approx(1 / 3)
    assert cell(august, 0, 0)["flag"] == Flag.OUTSIDE_LAKE and july.with_suffix(".qml").exists()


def test_scum_masked_as_cloud_counts_and_a_clouded_month_keeps_its_counts(archive):
    archive.add("2024-07-01", 2)
    archive.add("2024-07-02", 2, Flag.CLOUD | Flag.POSSIBLE_SURFACE_BLOOM)
    archive.add("2024-08-01", 2, Flag.CLOUD)

    july, august = (cell(path) for path in composite(archive).files[::2])

    assert july["bloom_frequency"] == 0.5 and july["p_above_12"] > 0.75 and july["flag"] == Flag.POSSIBLE_SURFACE_BLOOM
    assert (august["observations"], august["overpasses"]) == (0, 1) and np.isnan(august["bloom_frequency"])


def test_a_sampled_lakes_interval_narrows_further_than_a_new_ones(archive):
    archive.outlines("New", "Sampled")
    for month in range(1, 13):
        archive.add(f"2024-{month:02}-01", 10)
        archive.add(f"2024-{month:02}-01", 10, lake=1, sampled_dates="30")

    new, sampled = (cell(path)["spread_above"] for path in composite(archive, period="year").files[::2])

    assert 0.5 * 0.2**0.5 < sampled < 0.35 and 0.36 < new < 0.45


def test_a_shore_cell_is_no_surer_over_a_year_than_on_one_day(archive, patch):
    for month in range(1, 13):
        archive.add(f"2024-{month:02}-01", 10, patch(1, Flag.NEAR_SHORE), sampled_dates="30")

    path = composite(archive, period="year").files[0]

    shore, offshore = cell(path, 1), cell(path)
    assert (shore["chla_median"], shore["spread_above"]) == (10, 0.5) and offshore["spread_above"] < 0.35
    assert np.isnan([shore["trophic_class"], shore["p_eutrophic"]]).all() and offshore["trophic_class"] == 3


def test_a_sunny_month_counts_no_more_than_a_cloudy_one(archive):
    for day in range(1, 6):
        archive.add(f"2024-06-0{day}", 2, Flag.CLOUD * (day > 1), spread=0.01)
        archive.add(f"2024-07-0{day}", 20, spread=0.01)
    archive.add("2024-09-30", 5, spread=0.01)
    archive.add("2024-10-01", 5, Flag.CLOUD)
    archive.add("2024-10-02", 15, spread=0.01)

    summer = cell(composite(archive, period="season").files[0])

    assert summer["chla_median"] == archive.series(period="season")["chla_median"][0] == 11
    assert (summer["observations"], summer["overpasses"]) == (6, 10)
    assert archive.series(period="week")["chla_median"].iloc[-1] == 10  # A week is not divided at the month's end.


def test_whole_scenes_of_different_extents_stack_across_tiles(archive):
    archive.outlines(*"ABCDEFGHIJKLMNOPQRSTUVWXYZa")
    archive.add("2024-07-01", 5, whole=(12, 14))
    archive.add("2024-07-02", 50, whole=(14, 12), lake=26)

    (path, _) = composite(archive).files

    median = layers(path)["chla_median"]
    assert path.name == "EPSG32634_300m_month_2024-07.tif" and median.shape == (14, 532)
    assert (median[1:11, 1:11] == 5).all() and (median[1:11, 521:531] == 50).all() and np.isfinite(median).sum() == 200
    assert [cell(path, 5, column)["flag"] for column in (13, 200)] == [Flag.LAND, Flag.OUTSIDE_SWATH]


def test_netcdf_composites_have_local_bounds_and_follow_cf(archive):
    archive = replace(archive, crs="EPSG:32760", north=5_700_000).outlines("Taupō/..")
    archive.add("2024-06-30T21:30", 4)

    tif, nc, _ = composite(archive, format=["geotiff", "netcdf"], timezone="Pacific/Auckland").files

    data = xr.load_dataset(nc)
    assert nc.parent.parent == archive.root / "out" and nc.name.endswith("month_2024-07.nc")
    assert_array_equal(data[data["time"].bounds][0], np.array(["2024-06-30T12", "2024-07-31T12"], "datetime64[ns]"))
    for name, layer in layers(tif).items():
        assert_array_equal(data[name][0], layer)
    CheckSuite.load_all_available_checkers()
    assert ComplianceChecker.run_checker(str(nc), ["cf:1.11"], 0, "lenient", output_filename=str(nc) + ".txt")[0]


def test_a_rerun_redoes_only_what_changed_and_never_reads_its_own_composites(archive):
    archive.add("2024-07-01", 4)
    archive.add("2024-08-01", 4)
    out = archive.maps / "composites"
    assert len(chla.composite(archive.maps, out).files) == 4 and not chla.composite(archive.maps, out).files

    archive.add("2024-08-02", 4)
    (august, _) = chla.composite(archive.maps, out).files

    assert cell(august)["observations"] == 2 and len(archive.series()) == 3
    assert len(chla.composite(archive.maps, out, chla.CompositeSettings(trophic="oecd")).files) == 4


@pytest.mark.parametrize("suffix", [".tif", ".png"])
def test_a_users_file_is_not_replaced(archive, suffix):
    archive.add("2024-07-01", 4)
    (mine := archive.root / f"out/Lake/Lake_month_2024-07{suffix}").parent.mkdir(parents=True)
    mine.write_text("mine")

    with pytest.raises(ChlaError, match=mine.name):
        composite(archive)
    assert mine.read_text() == "mine"


def test_a_copy_clipped_in_a_gis_neither_crops_a_lake_nor_counts_twice(archive):
    with rasterio.open(archive.add("2024-07-01", 4)) as whole:
        corner = {"width": 3, "height": 3}
        with rasterio.open(archive.maps / "clip.tif", "w", **whole.profile | corner) as clip:
            clip.write(whole.read()[:, :3, :3])
            clip.update_tags(**whole.tags())
            clip.descriptions = whole.descriptions

    assert_array_equal(layers(composite(archive).files[0])["observations"][1:11, 1:11], np.ones((10, 10)))


def test_two_lakes_of_one_name_are_not_mixed(archive):
    archive.outlines("Mud Lake", "Mud Lake")
    archive.add("2024-07-01", 4)
    archive.add("2024-07-02", 40, lake=1)

    with pytest.raises(ChlaError, match="shows another 'Mud Lake'"):
        composite(archive)


def test_a_lakes_netcdf_maps_open_as_one_cube(archive, patch):
    paths = [archive.add(f"2024-07-0{day}", day, patch(day, Flag.CLOUD), suffix=".nc") for day in (3, 1, 2)]

    ours = chla.open_maps(archive.maps)

    with xr.open_mfdataset(paths, data_vars="minimal", compat="no_conflicts") as plain:
        assert plain["chla_median"].mean(["y", "x"]).values.tolist() == [1, 2, 3]
        for name in "time", "x", "y", "chla_median", "p_above_12", "flag":
            assert_array_equal(ours[name], plain[name])
    assert ours["chla_median"].chunks and ours["chla_median"].units == "mg m-3" and ours["flag"].dtype == np.uint32
    archive.outlines("Lake", "Other").add("2024-07-01", 1, lake=1)
    with pytest.raises(ChlaError, match='"Lake", "Other"'):
        chla.open_maps(archive.maps)
