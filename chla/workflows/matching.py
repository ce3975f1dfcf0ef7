"""Samples and scenes to a table of matchups. Each sample keeps the passing scene that is nearest in time."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from scipy.spatial import KDTree

from chla.bands import CONDITIONS, MIN_BANDS, bands_in, rhot_names, rrs_names
from chla.errors import ChlaError, IncompleteError
from chla.files import MATCHUPS, UNMATCHED, unmatched_beside
from chla.geography import on_sphere
from chla.lakes import Lake, Outlines, lake_numbers, read_lakes
from chla.outcome import Outcome, counted
from chla.samples.chlorophyll import OTHER_PARAMETER
from chla.samples.protocol import OUTSIDE, REASONS, match_scene
from chla.samples.sheet import read_sheet
from chla.scenes.find import Product, Scenes, find_products
from chla.scenes.scene import PROCESSOR_CHLA
from chla.scenes.search import existing
from chla.settings import MatchSettings, SceneSettings
from chla.tables.reading import TableSource
from chla.tables.table import as_text, listed, write_table

_SAMPLE_COLUMNS = ["sample_id", "lake", "site", "time", "lat", "lon", "depth", "chla", "chla_below_limit", "replicates"]
_INPUTS = [*rrs_names(), *rhot_names(), *CONDITIONS]
_OF_SCENE = ["processor", "simulated", PROCESSOR_CHLA, "scene", "scene_time", "hours_apart"]
_MEASURED = ["valid_pixels", "cv", "shore_distance"]
_PROTOCOL = {"max_hours", "window", "min_valid", "max_cv", "min_shore_distance"}
_HALF_PIXEL_M = 150
_HALF_SWATH_M = 900_000.0  # From a frame's centre to its corner.


def match(
    samples: TableSource,
    scenes: Scenes,
    out: str | Path,
    lakes: Outlines | None = None,
    settings: MatchSettings | None = None,
    reading: SceneSettings | None = None,
    at_least: int = 1,
    lake_names: str | None = None,
) -> Outcome:
    """Write matchups to `out` (CSV or .parquet), and each other sample, with its reason, to `<out>.unmatched.csv`.

    If `samples` is a DataFrame or GeoDataFrame, both files start with its index, in a column named `index`.
    With fewer than `at_least` matchups nothing is written, and the error gives the reasons.

    Raises:
        IncompleteError: If some scenes failed, once the others are matched.
    """
    out = Path(out)
    unmatched_path = unmatched_beside(out)
    settings = settings or MatchSettings()
    MATCHUPS.check(out, samples, settings.sites, lakes)
    UNMATCHED.check(unmatched_path, samples, settings.sites, lakes)
    scenes = existing(scenes)
    sheet = read_sheet(samples, settings)
    sheet.require_samples()
    outlines = read_lakes(lakes, lake_names) if lakes is not None else []
    label = "index" if isinstance(samples, pd.DataFrame) else "line"
    index = sheet.table.index.to_flat_index()
    rows = sheet.rows.set_axis(index if index.dtype.kind in "fiu" else index.map(as_text)).reset_index(names=label)
    rows = _in_lakes(rows[rows["reason"] != OTHER_PARAMETER], outlines)
    usable = rows.loc[rows["reason"] == "", ["time", "date_only", "lon", "lat", "lake_number"]]
    tested = {}

    def visit(product: Product, scene: xr.Dataset) -> None:  # While it is open, so that none is opened twice.
        tested[product] = _against_scene(usable, product, scene, outlines, settings)

    products, notes, failures = find_products(scenes, reading, visit=visit)
    if not products:
        raise IncompleteError(failures, Outcome())
    rows = _with_best_scenes(rows, [tested[product] for product in products], settings)
    matched = rows[rows["reason"] == ""]
    unmatched = rows[rows["reason"] != ""]
    losses = "; ".join(f"{count} {reason}" for reason, count in unmatched["reason"].value_counts().items())
    advice = _shore_advice(unmatched) + _misplacement_advice(sheet.usable, products)
    if len(matched) < at_least:
        found = "no sample matches a scene"
        if len(matched):
            found = f"scenes match only {counted(len(matched), 'sample')}, and {at_least} are needed"
        problem = f"{found} (unmatched: {losses or 'none'})."
        span = f"The scenes run from {products[0].time.astype('M8[D]')} to {products[-1].time.astype('M8[D]')}."
        remedy = "Check dates and positions, add samples or clear scenes, or loosen the limit that took most samples."
        too_few = " ".join([f"{sheet.table.path}:", problem, span, *advice, remedy])
        raise IncompleteError([*failures, too_few], Outcome()) if failures else ChlaError(too_few)
    write_table(unmatched[[label, *_SAMPLE_COLUMNS, "reason", "detail"]], unmatched_path, UNMATCHED)
    write_table(_as_written(matched, settings), out, MATCHUPS)
    total = counted(len(sheet.usable), "usable sample")
    summary = [f"Matched {len(matched):,} of {total} against {counted(len(products), 'scene')}: {out}"]
    if losses:
        summary.append(f"Unmatched: {losses}. Each is listed in {unmatched_path}")
    return Outcome([out, unmatched_path], [*sheet.notes, *notes, *summary, *advice]).unless(failures)


def _in_lakes(rows: pd.DataFrame, lakes: Sequence[Lake]) -> pd.DataFrame:
    """With each row's `lake_number`, or -1, and its outline's name where the sheet gives none."""
    rows = rows.assign(lake_number=lake_numbers(rows["lon"].to_numpy(), rows["lat"].to_numpy(), lakes))
    if lakes:
        is_usable = rows["reason"] == ""
        names = np.array([*(lake.name for lake in lakes), ""], object)[rows["lake_number"]]
        rows["lake"] = rows["lake"].mask(is_usable & (rows["lake"] == ""), names)
        rows.loc[is_usable & (rows["lake_number"] < 0), "reason"] = "outside every lake outline"
    return rows


def _against_scene(
    samples: pd.DataFrame, product: Product, scene: xr.Dataset, lakes: Sequence[Lake], settings: MatchSettings
) -> pd.DataFrame | None:
    """A row for each sample that is near a scene in time, if any is."""
    names = [name for name in _INPUTS if name in product.inputs]
    bands = bands_in(names, "Rrs") or bands_in(names, "rhot")
    if len(bands) < MIN_BANDS:
        problem = f"has {len(bands)} of OLCI's bands from 400 to 779 nm, and an estimate needs {MIN_BANDS}."
        raise ChlaError(f"{product.path}: {problem} Export it again with more of them.")
    hours = (product.time - samples["time"].to_numpy("M8[us]")) / np.timedelta64(1, "h")
    # A bare date stands at local noon, and is whole local days from an overpass.
    hours = np.where(samples["date_only"], 24 * np.round(hours / 24).astype(int), hours)
    in_time = np.abs(hours) <= settings.max_hours
    if not in_time.any():
        return None
    names += [PROCESSOR_CHLA] if PROCESSOR_CHLA in scene else []
    results = match_scene(scene, names, samples[in_time], lakes, settings)
    source = {"processor": product.attrs["processor"], "simulated": product.is_simulated or None}
    source |= {"scene": product.attrs["product"], "scene_time": pd.Timestamp(product.time, tz="UTC")}
    return results.reindex(samples.index[in_time]).assign(**source, hours_apart=hours[in_time])


def _with_best_scenes(rows: pd.DataFrame, tested: list[pd.DataFrame | None], settings: MatchSettings) -> pd.DataFrame:
    """Join to each row its result that passed most tests, the nearest in time of equals."""
    columns = [*_INPUTS, *_OF_SCENE, *_MEASURED, "reason", "detail", "lost_to_shore"]
    results = pd.concat([pd.DataFrame(), *tested]).reindex(columns=columns)
    results["reason"] = results["reason"].astype(REASONS).fillna(OUTSIDE)
    ranked = results.iloc[np.lexsort([results["hours_apart"].abs(), -results["reason"].cat.codes])]
    best = ranked[~ranked.index.duplicated()].reindex(rows.index)
    reason = best.pop("reason").astype(object)
    reason[reason.isna()] = f"no scene within {settings.max_hours:g} h"
    clear_near_shore = results["shore_distance"].where(results["lost_to_shore"].eq(True)).groupby(level=0).max()
    reason = rows["reason"].mask(rows["reason"] == "", reason)
    return rows.join(best).assign(reason=reason, clear_near_shore=clear_near_shore)


def _as_written(matched: pd.DataFrame, settings: MatchSettings) -> pd.DataFrame:
    matched = matched.filter(["index", *_SAMPLE_COLUMNS, *_INPUTS, *_OF_SCENE, *_MEASURED])
    matched = matched.astype(dict.fromkeys(_INPUTS, np.float32) | {"cv": float})
    matched = matched.replace({"shore_distance": np.inf}, np.nan)
    matched = matched.round({"hours_apart": 2, "cv": 3, "shore_distance": 0})
    matched[PROCESSOR_CHLA] = [float(f"{value:.4g}") for value in matched[PROCESSOR_CHLA]]
    blank = [name for name in (*_INPUTS, PROCESSOR_CHLA, "simulated") if matched[name].isna().all()]
    return matched.drop(columns=blank).assign(**settings.model_dump(include=_PROTOCOL))


def _shore_advice(unmatched: pd.DataFrame) -> list[str]:
    """What would keep the samples whose own pixel is clear but near the shore, as most in a small lake are."""
    lost = unmatched.dropna(subset="clear_near_shore")
    if lost.empty:
        return []
    kept = (lost["clear_near_shore"] >= _HALF_PIXEL_M).sum()
    remedy = f"{_HALF_PIXEL_M} would recover {kept:,}" if kept else "0 would recover them"
    remedy += f", and a distance of 0 would recover all {len(lost):,}" if 0 < kept < len(lost) else ""
    names = listed(filter(None, lost["lake"].unique()), 3)
    where = f" (in {names})" if names else ""
    return [
        f"The shore cost {counted(len(lost), 'sample')} whose own pixel is clear{where}. "
        f"--window 1 --min-shore-distance {remedy}. Their spectra would then hold light from the land. "
        "Samples from a lake's middle match best."
    ]


def _misplacement_advice(samples: pd.DataFrame, products: Sequence[Product]) -> list[str]:
    """A sentence if samples lie far from every scene, but a common slip explains it."""
    centres = KDTree(on_sphere(*np.transpose([product.centre for product in products])))

    def is_near(lon: pd.Series, lat: pd.Series) -> pd.Series:
        return (centres.query(on_sphere(lon, lat))[0] < _HALF_SWATH_M) & (lat.abs() <= 90)

    far = samples[~is_near(samples["lon"], samples["lat"])]
    slips = {
        "latitude and longitude were swapped": is_near(far["lat"], far["lon"]).sum(),
        "their longitudes had the other sign (--hemisphere)": is_near(-far["lon"], far["lat"]).sum(),
        "their latitudes had the other sign (--hemisphere)": is_near(far["lon"], -far["lat"]).sum(),
        "both coordinates had the other sign (--hemisphere)": is_near(-far["lon"], -far["lat"]).sum(),
    }
    slip = max(slips, key=slips.__getitem__)
    if slips[slip] <= len(far) / 2:
        return []
    return [f"{slips[slip]:,} samples lie far from every scene, but would lie near one if {slip}."]
