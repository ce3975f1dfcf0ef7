"""Reading a sample sheet: a value, a place and a time for each row, with replicates averaged."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from chla.errors import ChlaError, with_options_renamed
from chla.geography import WGS84
from chla.samples.chlorophyll import Chlorophyll, chlorophyll
from chla.samples.sites import read_places
from chla.samples.times import sampling_times
from chla.samples.worksheets import samples_and_sites
from chla.settings import SheetSettings
from chla.settings.python_names import python_names
from chla.tables import roles
from chla.tables.reading import TableSource
from chla.tables.table import Table, each, left_out_notes

if TYPE_CHECKING:
    import geopandas

AVERAGED = "averaged with an earlier replicate"
_SAME_WATER = ["site", "time", "date_only", "lat", "lon", "depth"]
_LEAST_MEDIAN = 0.1  # mg m^-3. The clearest lakes have about 0.2, and most lakes are under this in mg/L.


@dataclass(frozen=True)
class Sheet:
    """Every row of a sample sheet, indexed by line, and the table that they were read from.

    Columns of `rows`: sample_id, lake, site, time (UTC), date_only, lat, lon, depth (m), chla (mg m^-3),
    chla_below_limit, replicates, and `reason`, which is '' for a usable sample.
    """

    rows: pd.DataFrame
    table: Table

    @property
    def usable(self) -> pd.DataFrame:
        return self.rows[self.rows["reason"] == ""].drop(columns="reason")

    @property
    def notes(self) -> list[str]:
        """A sentence on each thing that had to be assumed."""
        return list(dict.fromkeys(self.table.notes))

    def require_samples(self) -> None:
        """Raise, with the reasons, if no row is usable."""
        if self.usable.empty:
            reasons = " ".join(left_out_notes(self.rows["reason"].set_axis(self.table.index)))
            raise ChlaError(
                f"{self.table.source}: has no usable sample. {reasons} `chla inspect` shows how it is read."
            )


def read_samples(path: TableSource, settings: SheetSettings | None = None) -> "geopandas.GeoDataFrame":
    """Read water samples from text, a workbook, SeaBASS, a layer of points, a DataFrame or a GeoDataFrame.

    Returns:
        The usable samples: sample_id, lake, site, time (UTC; local noon where `date_only`), lat, lon, depth (m),
        chla (mg m^-3; the detection limit where `chla_below_limit`), replicates and geometry. They keep a DataFrame's
        index. `attrs["left_out"]` gives the reason for each other line or row, and `attrs["notes"]` what had to be
        assumed.
    """
    import geopandas  # Slow to import, and matching does not need it.

    sheet = read_sheet(path, settings or SheetSettings())
    sheet.require_samples()
    rows = sheet.rows.set_axis(sheet.table.index)
    is_usable = (rows["reason"] == "").to_numpy()
    usable = rows[is_usable].drop(columns="reason")
    if not isinstance(path, pd.DataFrame):
        usable = usable.reset_index(drop=True)
    points = geopandas.points_from_xy(usable["lon"], usable["lat"])
    samples = geopandas.GeoDataFrame(usable, geometry=points, crs=WGS84)
    in_python_terms = partial(with_options_renamed, names=python_names(read_samples))
    samples.attrs["left_out"] = each(rows["reason"][~is_usable], in_python_terms).to_dict()
    samples.attrs["notes"] = list(map(in_python_terms, sheet.notes))
    return samples


def read_sheet(source: TableSource, settings: SheetSettings) -> Sheet:
    """Read water samples, keeping unusable rows with their reasons."""
    table, sites = samples_and_sites(source, settings)
    if table.cells.empty:
        raise ChlaError(f"{table.source}: has a header but no samples. Add a row for each sample.")
    chla = chlorophyll(table, beside_spectra=False)
    _check_unit(table, chla)
    places = read_places(table, sites, settings, wanted=chla.reason == "")
    times = sampling_times(table, places["lon"], places["lat"], settings)
    reason = chla.reason
    for later in (places["reason"], times["reason"]):
        reason = reason.mask(reason == "", later)
    names = table.use(table.find(roles.SAMPLE_ID), "sample identifier")
    by_number = [f"sample {number}" for number in range(1, len(names) + 1)]
    rows = pd.DataFrame(
        {
            "sample_id": names.mask(names == "", by_number),
            **places[["lake", "site"]],
            **times[["time", "date_only"]],
            **places[["lat", "lon"]],
            "depth": chla.depth,
            "chla": chla.values,
            "chla_below_limit": chla.below_limit,
            "replicates": 1,
            "reason": reason,
        }
    )
    rows = _without_lesser_methods(rows, chla.measurement)
    without_depth = ((rows["reason"] == "") & chla.depth.isna()).sum()
    if without_depth and chla.depth.notna().any():
        table.notes.append(f"{without_depth:,} rows give no depth, and were taken as near-surface.")
    return Sheet(rows if settings.keep_replicates else _averaged(rows), table)


def _check_unit(table: Table, chla: Chlorophyll) -> None:
    assumed = chla.values[~chla.unit_stated].dropna()
    if assumed.empty:
        return
    if assumed.median() < _LEAST_MEDIAN:
        raise ChlaError(
            f"{table.source}: gives no unit for chlorophyll, and its values (median {assumed.median():g}) look like "
            "mg/L. Give --chla-unit mg/L or --chla-unit ug/L."
        )
    if "chla" not in table.uses:
        table.notes.append("Chlorophyll has no unit, and was taken as ug/L (mg m^-3). --chla-unit states it.")


def _without_lesser_methods(rows: pd.DataFrame, measurement: pd.Series) -> pd.DataFrame:
    """Leave out results for water that a preferred `Measurement` also covers."""
    usable = rows.assign(measurement=measurement)[rows["reason"] == ""]
    preferred = usable.groupby(_SAME_WATER, dropna=False)["measurement"].transform("min")
    is_lesser = rows.index.isin(usable.index[usable["measurement"] > preferred])
    return rows.assign(reason=rows["reason"].mask(is_lesser, "the same water has a result by a preferred method"))


def _averaged(rows: pd.DataFrame) -> pd.DataFrame:
    """Put the mean of replicates in the first of their rows. Limits are never averaged with measured values."""
    groups = rows[rows["reason"] == ""].groupby([*_SAME_WATER, "chla_below_limit"], dropna=False, sort=False)["chla"]
    is_later = (groups.cumcount() > 0).reindex(rows.index, fill_value=False)
    means = groups.transform("mean").reindex(rows.index)
    return rows.assign(
        chla=means.mask(is_later).fillna(rows["chla"]),
        replicates=groups.transform("size").reindex(rows.index, fill_value=1),
        reason=rows["reason"].mask(is_later, AVERAGED),
    )
