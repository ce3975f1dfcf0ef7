"""Reading a sample sheet."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from chla.errors import ChlaError
from chla.geography import WGS84
from chla.samples.chlorophyll import Chlorophyll, chlorophyll
from chla.samples.positions import NO_POSITION, has_positions, read_positions
from chla.samples.sites import from_other_rows, from_sites
from chla.samples.times import sampling_times
from chla.samples.worksheets import samples_and_sites
from chla.settings import SheetSettings
from chla.tables import roles
from chla.tables.table import Table, left_out_notes

if TYPE_CHECKING:
    import geopandas

# mg m^-3. The clearest lakes have about 0.2, and all but scum is under this in mg/L.
_LEAST_MEDIAN, _LEAST_MAXIMUM = 0.1, 0.5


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
            reasons = " ".join(left_out_notes(self.rows["reason"]))
            raise ChlaError(
                f"{self.table.source}: has no usable sample. {reasons} `chla inspect` shows how it is read."
            )


def read_samples(path: str | Path, settings: SheetSettings | None = None) -> "geopandas.GeoDataFrame":
    """Read water samples from text, a workbook, SeaBASS or a layer of points.

    Returns:
        The usable samples: sample_id, lake, site, time (UTC; local noon where `date_only`), lat, lon, depth (m),
        chla (mg m^-3; the detection limit where `chla_below_limit`), replicates and geometry. `attrs["left_out"]`
        gives the reason for each other line of the file, and `attrs["notes"]` what had to be assumed.
    """
    import geopandas  # Slow to import, and matching does not need it.

    sheet = read_sheet(Path(path), settings or SheetSettings())
    sheet.require_samples()
    rows = sheet.usable.reset_index(drop=True)
    samples = geopandas.GeoDataFrame(rows, geometry=geopandas.points_from_xy(rows["lon"], rows["lat"]), crs=WGS84)
    samples.attrs = {"left_out": sheet.rows["reason"][sheet.rows["reason"] != ""].to_dict(), "notes": sheet.notes}
    return samples


def read_sheet(path: Path, settings: SheetSettings) -> Sheet:
    """Read water samples, keeping unusable rows with their reasons."""
    table, sites = samples_and_sites(path, settings)
    if table.cells.empty:
        raise ChlaError(f"{table.source}: has a header but no samples. Add a row for each sample.")
    chla = chlorophyll(table, beside_spectra=False)
    _check_unit(table, chla)
    places = _places(table, sites, settings, chla.reason == "")
    times = sampling_times(table, places["lon"], places["lat"], settings)
    reason = chla.reason
    for later in (places["reason"], times["reason"]):
        reason = reason.mask(reason == "", later)
    names = table.use(table.find(roles.SAMPLE_ID), "sample identifier")
    rows = pd.DataFrame(
        {
            "sample_id": names.mask(names == "", "sample " + pd.Series(np.arange(1, len(names) + 1), names.index, str)),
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
    rows = without_lesser_methods(rows, chla.kind)
    if chla.depth.notna().any() and (unknown := ((rows["reason"] == "") & chla.depth.isna()).sum()):
        table.notes.append(f"{unknown:,} rows give no depth, and were taken as near-surface.")
    return Sheet(rows if settings.keep_replicates else averaged(rows), table)


def _check_unit(table: Table, chla: Chlorophyll) -> None:
    assumed = chla.values[~chla.unit_stated].dropna()
    if len(assumed) and assumed.median() < _LEAST_MEDIAN and assumed.max() < _LEAST_MAXIMUM:
        raise ChlaError(
            f"{table.source}: gives no unit for chlorophyll, and its values (median {assumed.median():g}) look like "
            "mg/L. Give --chla-unit mg/L or --chla-unit ug/L."
        )
    if len(assumed) and "chla" not in table.uses:
        table.notes.append("Chlorophyll has no unit, and was taken as ug/L (mg m^-3). --chla-unit states it.")


def _places(table: Table, sites: Table | None, settings: SheetSettings, wanted: pd.Series) -> pd.DataFrame:
    """Each row's lake, site, lon and lat, and the reason for no position. A row's own position comes first."""
    places = read_positions(table, settings).assign(
        lake=table.use(table.find(roles.LAKE), "lake"), site=table.use(table.find(roles.SITE), "site")
    )
    lacking = places["reason"] == NO_POSITION
    if sites and lacking.any():
        found = from_sites(table, sites, settings)
        places.loc[lacking, ["lon", "lat", "reason"]] = found.loc[lacking, ["lon", "lat", "reason"]]
        return places.assign(lake=places["lake"].mask(places["lake"] == "", found["lake"]))
    if settings.position:
        places.loc[lacking, ["lat", "lon", "reason"]] = [*map(float, settings.position.split(",")), ""]
    elif not has_positions(table):
        lacks = (
            "lon column" if table.find(roles.LATITUDE) else "lat column" if table.find(roles.LONGITUDE) else "positions"
        )
        raise ChlaError(
            f"{table.source}: has no {lacks}. Name the columns with --column lat=HEADER --column lon=HEADER, give a "
            "table of sites with --sites, or the position of a single site with --position LAT,LON."
        )
    return from_other_rows(table, places, wanted)


AVERAGED = "averaged with an earlier replicate"
_VISIT = ["site", "time", "date_only", "lat", "lon", "depth"]


def without_lesser_methods(rows: pd.DataFrame, kind: pd.Series) -> pd.DataFrame:
    """Leave out results for water that a preferred `Kind` of measurement also covers."""
    usable = rows[rows["reason"] == ""]
    kind = kind[usable.index]
    lesser = kind.index[kind > kind.groupby([usable[name] for name in _VISIT], dropna=False).transform("min")]
    reason = "the same water has a result by a preferred method"
    return rows.assign(reason=rows["reason"].mask(rows.index.isin(lesser), reason))


def averaged(rows: pd.DataFrame) -> pd.DataFrame:
    """Put the mean of replicates in the first of their rows. Limits are never averaged with measured values."""
    groups = rows[rows["reason"] == ""].groupby([*_VISIT, "chla_below_limit"], dropna=False, sort=False)["chla"]
    later = (groups.cumcount() > 0).reindex(rows.index, fill_value=False)
    return rows.assign(
        chla=groups.transform("mean").reindex(rows.index).mask(later).fillna(rows["chla"]),
        replicates=groups.transform("size").reindex(rows.index, fill_value=1),
        reason=rows["reason"].mask(later, AVERAGED),
    )
