"""Each sample's lake, site and position: its own, that in a table of sites, or that of its site's other rows."""

import re
from itertools import product

import numpy as np
import pandas as pd

from chla.errors import ChlaError
from chla.geography import on_sphere, wrapped
from chla.samples.positions import NO_POSITION, has_positions, read_positions
from chla.settings import SheetSettings
from chla.tables import roles
from chla.tables.table import Table, each, listed
from chla.tables.vocabulary import plain

_SAME_PLACE_M = 300.0  # A pixel.


def read_places(table: Table, sites: Table | None, settings: SheetSettings, wanted: pd.Series) -> pd.DataFrame:
    """Each row's `lake`, `site`, `lon` and `lat`, and the `reason` for no position."""
    places = read_positions(table, settings)
    places["lake"] = table.use(table.find(roles.LAKE), "lake")
    places["site"] = table.use(table.find(roles.SITE), "site")
    lacking = places["reason"] == NO_POSITION
    if sites and lacking.any():
        found = _from_sites(table, sites, settings)
        places.loc[lacking, ["lon", "lat", "reason"]] = found.loc[lacking, ["lon", "lat", "reason"]]
        return places.assign(lake=places["lake"].mask(places["lake"] == "", found["lake"]))
    if settings.position:
        places.loc[lacking, ["lat", "lon", "reason"]] = [*map(float, settings.position.split(",")), ""]
    elif not has_positions(table):
        lacks = "positions"
        if table.find(roles.LATITUDE) or table.find(roles.LONGITUDE):
            lacks = "lon column" if table.find(roles.LATITUDE) else "lat column"
        raise ChlaError(
            f"{table.source}: has no {lacks}. Name the columns with --column lat=HEADER --column lon=HEADER, give a "
            "table of sites with --sites, or the position of a single site with --position LAT,LON."
        )
    return _from_other_rows(table, places, wanted)


def _from_sites(table: Table, sites: Table, settings: SheetSettings) -> pd.DataFrame:
    """For each row of `table`, the `lon`, `lat` and `lake` of its site, and the `reason` where there is none."""
    places = read_positions(sites, settings).assign(lake=sites.text(sites.find(roles.LAKE)))
    own, theirs = _key_columns(table, sites)
    names = table.text(own)
    keys = _keys(names)
    site_keys = _keys(sites.text(theirs))
    aliases = _keys(sites.text(sites.find(roles.SITE_ALIASES)).str.split("[,;]").explode())
    site_keys = pd.concat([site_keys, aliases[~aliases.isin(site_keys)]])
    site_keys = site_keys[(site_keys != "") & places["lat"].notna().loc[site_keys.index]]
    lake = table.text(table.find(roles.LAKE))
    if site_keys.duplicated().any() and (lake != "").any() and (places["lake"] != "").any():
        # Many lakes have a 'Centre'.
        keys = _keys(lake) + "/" + keys
        site_keys = _keys(places["lake"].loc[site_keys.index]) + "/" + site_keys
    known = places.loc[site_keys.index].set_axis(site_keys.to_numpy())
    centres = _centres(known, share=1.0).join(known["lake"].groupby(level=0).first())
    found = centres.reindex(keys).set_axis(keys.index)
    reason = np.select(
        [found["lat"].notna(), keys.isin(site_keys)],
        ["", "the table of sites gives the site several positions"],
        "the site is not in the table of sites",
    )
    table.notes.append(f'Positions are from {sites.source}, where "{theirs}" equals "{own}".')
    table.notes.extend(sites.notes)
    absent = names[~keys.isin(site_keys) & (names != "")].unique()
    if len(absent):
        table.notes.append(f"Not in the table of sites: {listed(absent)}.")
    return found.assign(lake=found["lake"].fillna(""), reason=reason)


def _from_other_rows(table: Table, rows: pd.DataFrame, wanted: pd.Series) -> pd.DataFrame:
    """Give the wanted rows without a position that of their site's other rows, where those agree on one."""
    lacking = wanted & (rows["reason"] == NO_POSITION) & (rows["site"] != "")
    if not lacking.any():
        return rows
    keys = _keys(rows["lake"]) + "/" + _keys(rows["site"])
    known = rows["lat"].notna() & keys.isin(keys[lacking])
    centres = _centres(rows[known].set_axis(keys[known].to_numpy()), share=0.75)
    found = centres.reindex(keys).set_axis(rows.index)
    filled = lacking & found["lat"].notna()
    if filled.any():
        table.notes.append(f"{filled.sum():,} rows have no position, and were given that of their site's other rows.")
    rows.loc[filled, ["lon", "lat", "reason"]] = found.assign(reason="").loc[filled, ["lon", "lat", "reason"]]
    return rows


def _key_columns(table: Table, sites: Table) -> tuple[str, str]:
    """The pair of columns, one in each table, that shares most names."""
    own_columns = table.find_all(roles.SITE)
    pairs = list(product(own_columns, _named(sites, roles.SITE)))
    if not pairs:
        pairs = list(product(own_columns + table.find_all(roles.LAKE), _named(sites, roles.LAKE)))
    shared = {
        (own, theirs): len(set(_keys(table.text(own))) & set(_keys(sites.text(theirs))) - {""}) for own, theirs in pairs
    }
    if not any(shared.values()):
        raise ChlaError(
            f"{table.source}: shares no site names with {sites.source}. Give both a column named site, spelt alike."
        )
    return max(shared, key=shared.__getitem__)


def _named(sites: Table, role: roles.Role) -> list[str]:
    chosen = {header.casefold() for header in sites.settings.headers_for(role.name)} | {"name", "id", "code"}
    return [column for column in sites.cells.columns if role.fits(column) or column.casefold() in chosen]


def _keys(names: pd.Series) -> pd.Series:
    """Names without letter case, accents, spaces or the stop of an abbreviation. 1.1 and 11 stay apart."""
    return each(names, lambda name: re.sub(r"\s|(?<!\d)\.", "", re.sub(r"(?<=\d)\s+(?=\d)", "_", plain(name))))


def _centres(places: pd.DataFrame, share: float) -> pd.DataFrame:
    """The median `lon` and `lat` for each label of the index that has `share` of its positions near that."""
    first = places["lon"].groupby(level=0).transform("first")
    unbroken = places[["lon", "lat"]].assign(lon=first + wrapped(places["lon"] - first))
    middle = unbroken.groupby(level=0).transform("median")
    apart = np.linalg.norm(on_sphere(places["lon"], places["lat"]) - on_sphere(middle["lon"], middle["lat"]), axis=-1)
    agree = pd.Series(apart <= _SAME_PLACE_M, index=places.index).groupby(level=0).mean() >= share
    centres = middle.groupby(level=0).first()[agree]
    return centres.assign(lon=wrapped(centres["lon"]))
