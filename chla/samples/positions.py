"""Where each row lies, in degrees on WGS 84: by its own coordinates, a table of sites, or its site's other rows."""

import re
from itertools import product

import numpy as np
import pandas as pd
from pyproj import CRS
from pyproj.exceptions import ProjError

from chla.errors import ChlaError
from chla.geography import WGS84, on_sphere, transformer, wrapped
from chla.settings import SheetSettings
from chla.tables.table import Table, each, listed, numbers, says, with_leading_minus
from chla.tables.vocabulary import fits, meaning, normalised, plain, words

_NO_POSITION = "no position"
_WKT_POINT = r"(?i)^point\s*z?\s*\(\s*(?P<x>\S+)\s+(?P<y>[^\s)]+)"
_LAT_THEN_LON = r"^\(?(?P<y>[^,;]+)[,;](?P<x>[^,;)]+)\)?$"
_NUMBER = r"\d+(?:[.,]\d+)?"
_ANGLE = re.compile(
    rf"(?P<before>[nsew-]?) ?(?P<degrees>{_NUMBER})"
    rf"(?:(?:[ °*:_-]|deg|d|o)+(?P<minutes>{_NUMBER})(?:[ '\u2019\u2032:m_-]+(?P<seconds>{_NUMBER}))?)?"
    r"[ °'\"\u2019\u201d\u2032]*(?P<after>[nsewo]?)"
)
_SAME_PLACE_M = 300.0  # A pixel.
_AREA_MARGIN = 5.0  # Degrees. Countries stretch one UTM zone over their whole width.


def has_positions(table: Table) -> bool:
    """Whether a table has headers for coordinates."""
    in_degrees = table.find_all("lat") and table.find_all("lon")
    return bool(in_degrees or table.find_all("position") or _grid_columns(table))


def _grid_columns(table: Table) -> tuple[str, str] | None:
    if not (table.has("easting") and table.has("northing")):
        return None
    east = str(table.find("easting"))
    north = str(table.find("northing"))
    # R heads its row numbers X, and N is then nitrogen.
    return None if (normalised(east), normalised(north)) == ("x", "n") else (east, north)


def read_positions(table: Table, settings: SheetSettings) -> pd.DataFrame:
    """Each row's `lon` and `lat`, and the `reason` where they are NaN."""
    x, y, in_degrees = _coordinates(table, settings)
    is_fill_value = x.isin([-999, -9999]) | y.isin([-99, -999, -9999]) | ((x == 0) & (y == 0))
    given = x.notna() & y.notna() & ~is_fill_value
    systems = _systems_of(table, settings, in_degrees)
    lon = x.where(given)
    lat = y.where(given)
    for name in systems[given].unique():
        rows = given & (systems == name)
        lon[rows], lat[rows] = _to_wgs84(table, name, x[rows].to_numpy(), y[rows].to_numpy())
    usable = lat.between(-90, 90) & lon.between(-180, 360)
    reason = np.select([~given, ~usable], [_NO_POSITION, "the position is not in degrees, or not in its CRS"], "")
    return pd.DataFrame({"lon": wrapped(lon.where(usable)), "lat": lat.where(usable), "reason": reason})


def _coordinates(table: Table, settings: SheetSettings) -> tuple[pd.Series, pd.Series, bool]:
    """x and y as the table has them, and whether they are known to be degrees."""
    lon = table.find("lon")
    lat = table.find("lat")
    has_degrees = lon and lat and table.is_filled(lat) and not table.chosen("easting")
    grid_columns = None if has_degrees else _grid_columns(table)
    if grid_columns:
        east, north = grid_columns
        table.uses.update({east: "easting", north: "northing"})
        return numbers(table, east), numbers(table, north), False
    if lon and lat:
        x_text, y_text = _degrees_text(table, lon, lat)
    elif point := table.find("position"):
        lon = lat = point
        pattern = _LAT_THEN_LON if plain(point).startswith("lat") else _WKT_POINT
        parts = table.use(point, "position").str.extract(pattern).fillna("")
        x_text = parts["x"]
        y_text = parts["y"]
    else:
        nowhere = pd.Series(np.nan, index=table.cells.index)
        return nowhere, nowhere, True
    hemisphere = (settings.hemisphere or "").lower()
    x = _degrees(table, lon, x_text, "ew", hemisphere[1:])
    y = _degrees(table, lat, y_text, "ns", hemisphere[:1])
    swapped = y.abs().between(90, 180, inclusive="right") & (y != -99) & (x.abs() <= 90)
    if swapped.sum() > y.notna().sum() / 2 or (swapped.sum() > 1 and not (x.abs() > 90).any()):
        remedy = f'If so, give --column "lat={lon}" --column "lon={lat}".'
        raise table.error(lat, swapped.idxmax(), f"is no latitude, so the columns seem swapped. {remedy}")
    return x, y, bool((y.abs() <= 90).any())


def _degrees_text(table: Table, lon: str, lat: str) -> tuple[pd.Series, pd.Series]:
    """The text of both coordinates. Blank rows take another pair of columns, such as the station's."""
    x_text = _angle_text(table, lon, "longitude", "ew")
    y_text = _angle_text(table, lat, "latitude", "ns")
    longitudes = {re.sub("lon?g(?:itude?)?|lon", "", plain(other)): other for other in table.find_all("lon")}
    # The Water Quality Portal's standardized positions all have one datum.
    for other_lat in sorted(table.find_all("lat"), key=lambda other: "standardized" not in plain(other)):
        other_lon = longitudes.get(re.sub("lat(?:itude?)?", "", plain(other_lat)))
        is_part = other_lat in table.uses or re.search("min|sec", plain(other_lat))
        blank = says("no_angle", x_text) & says("no_angle", y_text)
        if other_lon and not is_part and blank.any():
            x_text = x_text.mask(blank, table.use(other_lon, "longitude, where a row has no other"))
            y_text = y_text.mask(blank, table.use(other_lat, "latitude, where a row has no other"))
    return x_text, y_text


def _angle_text(table: Table, column: str, axis: str, letters: str) -> pd.Series:
    """A coordinate's text, joined with any minutes, seconds and hemisphere that have columns of their own."""
    text = table.use(column, axis)
    for part in ("min(?:utes?)?", "sec(?:onds?)?"):
        for other in table.cells.columns:
            name = "".join(words(other))
            if other != column and re.fullmatch(f"{axis[:3]}(?:g|g?itude)?(?:dec|decimal)?{part}", name):
                whole = text.str.fullmatch(r"[-\d ]+")  # Decimal degrees hold their minutes already.
                text = text.mask(whole, (text + " " + table.use(other, f"part of the {axis}")).str.strip())
    for other in table.cells.columns:
        if re.fullmatch(f"(?:{axis[:3]}[a-z]*)?{letters}|{axis[:3]}[a-z]*(?:hem|dir)[a-z]*", normalised(other)):
            side = table.use(other, f"hemisphere of the {axis}").str[:1].str.lower()
            text = text.mask(side.isin(list(letters)) & (text != ""), text + " " + side)
    return text


def _degrees(table: Table, column: str, text: pd.Series, letters: str, stated: str) -> pd.Series:
    """Decimal degrees, or degrees, minutes and seconds. `letters` are those of the positive and negative side."""
    in_header = {meaning("side", word) for word in words(column)} & set(letters)
    side = stated or (in_header.pop() if len(in_header) == 1 else "")
    # No angle has thousands, so either mark is a decimal one.
    values = pd.to_numeric(with_leading_minus(text).str.replace(",", "."), errors="coerce").astype(float)
    values = values.where(np.isfinite(values) & ~text.isin(table.settings.missing))
    matches = {cell: _ANGLE.fullmatch(plain(cell[:60].replace("º", "°"))) for cell in text[values.isna()].unique()}
    angles = {cell: match for cell, match in matches.items() if match and cell not in table.settings.missing}
    # O is west in Spanish and French, and east in German.
    signs = {cell: match["before"] + match["after"].strip("o") for cell, match in angles.items()}
    for cell, sign in signs.items():
        if set(sign) - {*letters, "-"}:
            raise table.error(column, (text == cell).idxmax(), "is on the other axis. Swap the columns' headers.")
    unsigned = [cell for cell, match in angles.items() if match["minutes"] or match["after"] == "o"]
    if letters == "ew" and unsigned and not side and not any(signs.values()) and not (values < 0).any():
        line = (text == unsigned[0]).idxmax()
        raise table.error(column, line, "does not say east or west. Give the hemisphere, such as --hemisphere NW.")
    values = values.fillna(text.map({cell: _angle(match) for cell, match in angles.items()}).astype(float))
    sign = each(text, lambda cell: signs.get(cell, ""))
    negative = sign.str.contains(f"[-{letters[1]}]") | ((sign == "") & (side == letters[1]))
    return values.mask(negative, -values.abs())


def _angle(match: re.Match[str]) -> float:
    parts = match.group("degrees", "minutes", "seconds")
    whole, minutes, seconds = (float((part or "0").replace(",", ".")) for part in parts)
    is_impossible = max(minutes, seconds) > 60 or (minutes and whole % 1)
    return np.nan if is_impossible else whole + minutes / 60 + seconds / 3600


def _systems_of(table: Table, settings: SheetSettings, in_degrees: bool) -> pd.Series:
    """The name of each row's CRS, or '' if nothing gives it."""
    if "geometry latitude" in table.uses:
        return table.text(None) + WGS84
    if settings.sample_crs:
        names = table.text(None) + settings.sample_crs
    else:
        text = table.use(table.find("crs"), "CRS").str.replace(r"(?i)^nad ?27$", "4267", regex=True)
        names = ("EPSG:" + text.str.extract(r"(?i)(?:^|epsg\D*)(\d{4,5})\b")[0]).fillna("")
    if in_degrees:  # A projected CRS is then that of other columns.
        return names.map({name: name if name and _crs(table, name).is_geographic else WGS84 for name in names.unique()})
    return names


def _crs(table: Table, name: str) -> CRS:
    try:
        crs = CRS.from_user_input(name)
    except ProjError:
        crs = None
    if crs is None or not (crs.is_geographic or crs.is_projected):
        raise ChlaError(f"{table.source}: '{name}' is not a known CRS. Give a code, such as --sample-crs EPSG:2193.")
    return crs


def _to_wgs84(table: Table, name: str, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if not name:
        if (np.abs(y) > 90).any():
            raise ChlaError(
                f"{table.source}: its coordinates, such as {x[0]:.10g}, {y[0]:.10g}, are not degrees. "
                "Name their CRS, such as --sample-crs EPSG:2193."
            )
        table.notes.append("x and y were taken as longitude and latitude. --sample-crs states their CRS.")
    if name in ("", WGS84):
        return x, y
    crs = _crs(table, name)
    lon, lat = transformer(name, WGS84).transform(x, y)
    inside = np.isfinite(lon)
    area = crs.area_of_use
    if area:
        width = (area.east - area.west) % 360 or 360
        inside[inside] = (lon[inside] - area.west + 2 * _AREA_MARGIN) % 360 <= width + 4 * _AREA_MARGIN
        inside &= (lat > area.south - _AREA_MARGIN) & (lat < area.north + _AREA_MARGIN)
    if inside.mean() < 0.5 or (crs.is_projected and (np.abs(y) <= 90).all() and (np.abs(x) <= 360).all()):
        raise ChlaError(
            f"{table.source}: its coordinates, such as easting {x[0]:.10g} and northing {y[0]:.10g}, do not fit "
            f"{crs.name}. Check --sample-crs, or swap them with --column easting=HEADER --column northing=HEADER."
        )
    table.notes.append(f"Coordinates were converted from {crs.name}.")
    return np.where(inside, lon, np.nan), np.where(inside, lat, np.nan)


def read_places(table: Table, sites: Table | None, settings: SheetSettings, wanted: pd.Series) -> pd.DataFrame:
    """Each row's `lake`, `site`, `lon` and `lat`, and the `reason` for no position."""
    places = read_positions(table, settings)
    places["lake"] = table.use(table.find("lake"), "lake")
    places["site"] = table.use(table.find("site"), "site")
    lacking = places["reason"] == _NO_POSITION
    if sites and lacking.any():
        found = _from_sites(table, sites, settings)
        places.loc[lacking, ["lon", "lat", "reason"]] = found.loc[lacking, ["lon", "lat", "reason"]]
        return places.assign(lake=places["lake"].mask(places["lake"] == "", found["lake"]))
    if settings.position:
        places.loc[lacking, ["lat", "lon", "reason"]] = [*map(float, settings.position.split(",")), ""]
    elif not has_positions(table):
        lacks = "positions"
        if table.find("lat") or table.find("lon"):
            lacks = "lon column" if table.find("lat") else "lat column"
        raise ChlaError(
            f"{table.source}: has no {lacks}. Name the columns with --column lat=HEADER --column lon=HEADER, give a "
            "table of sites with --sites, or the position of a single site with --position LAT,LON."
        )
    return _from_other_rows(table, places, wanted)


def _from_sites(table: Table, sites: Table, settings: SheetSettings) -> pd.DataFrame:
    """For each row of `table`, the `lon`, `lat` and `lake` of its site, and the `reason` where there is none."""
    places = read_positions(sites, settings).assign(lake=sites.text(sites.find("lake")))
    own, theirs = _key_columns(table, sites)
    names = table.text(own)
    keys = _keys(names)
    site_keys = _keys(sites.text(theirs))
    aliases = _keys(sites.text(sites.find("aliases")).str.split("[,;]").explode())
    site_keys = pd.concat([site_keys, aliases[~aliases.isin(site_keys)]])
    site_keys = site_keys[(site_keys != "") & places["lat"].notna().loc[site_keys.index]]
    lake = table.text(table.find("lake"))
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
    lacking = wanted & (rows["reason"] == _NO_POSITION) & (rows["site"] != "")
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
    own_columns = table.find_all("site")
    pairs = list(product(own_columns, _named(sites, "site")))
    if not pairs:
        pairs = list(product(own_columns + table.find_all("lake"), _named(sites, "lake")))
    shared = {
        (own, theirs): len(set(_keys(table.text(own))) & set(_keys(sites.text(theirs))) - {""}) for own, theirs in pairs
    }
    if not any(shared.values()):
        raise ChlaError(
            f"{table.source}: shares no site names with {sites.source}. Give both a column named site, spelt alike."
        )
    return max(shared, key=shared.__getitem__)


def _named(sites: Table, role: str) -> list[str]:
    chosen = {header.casefold() for header in sites.settings.headers_for(role)} | {"name", "id", "code"}
    return [column for column in sites.cells.columns if fits(role, column) or column.casefold() in chosen]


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
