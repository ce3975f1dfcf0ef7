"""Where each row lies, in degrees on WGS 84: by its own coordinates, a table of sites, or its site's other rows."""

import re
from itertools import product

import numpy as np
import pandas as pd
import shapely
from pyproj import CRS
from pyproj.exceptions import ProjError

from chla.geography import WGS84, on_sphere, transformer, wrapped
from chla.outcome import counted
from chla.settings import SheetSettings
from chla.tables.table import Table, each, listed, numbers, says, with_leading_minus
from chla.tables.vocabulary import fits, has_term, meaning, normalised, plain, words

_NO_POSITION = "no position"
_WKT_POINT = r"(?i)^point\s*z?\s*\(\s*(?P<x>\S+)\s+(?P<y>[^\s)]+)"
_LAT_THEN_LON = r"^\(?(?P<y>[^,;]+)[,;](?P<x>[^,;)]+)\)?$"
_NUMBER = r"\d+(?:\.\d+)?"
_ANGLE = (
    rf"^(?P<before>[nsew-]?) ?(?P<degrees>{_NUMBER})"
    rf"(?:(?:[ °*:_-]|deg|d|o)+(?P<minutes>{_NUMBER})(?:[ '\u2019\u2032:m_-]+(?P<seconds>{_NUMBER}))?)?"
    r"[ °'\"\u2019\u201d\u2032]*(?P<after>[nsewo]?)$"
)
_SAME_PLACE_M = 300.0  # A pixel.
_AREA_MARGIN = 5.0  # Degrees. Countries stretch one UTM zone over their whole width.


def has_positions(table: Table) -> bool:
    """Whether a table has headers for coordinates."""
    return bool((table.find_all("lat") and table.find_all("lon")) or table.find_all("position") or _grid_columns(table))


def _grid_columns(table: Table) -> list[str]:
    has_both = table.has("easting") and table.has("northing")
    columns = [str(table.find("easting")), str(table.find("northing"))] if has_both else []
    return [] if list(map(normalised, columns)) == ["x", "n"] else columns  # R's row numbers, and nitrogen.


def read_positions(table: Table, settings: SheetSettings) -> pd.DataFrame:
    """Each row's `lon` and `lat`, and the `reason` where they are NaN."""
    x, y, in_degrees = _coordinates(table, settings)
    is_fill_value = x.isin([-999, -9999]) | y.isin([-99, -999, -9999]) | ((x == 0) & (y == 0))
    given = x.notna() & y.notna() & ~is_fill_value
    if "geometry latitude" in table.uses:
        systems = table.text(None)
    elif settings.sample_crs:
        for column in [] if in_degrees else table.find_all("crs") + table.find_all("utm_zone"):
            if table.text(column)[given].str.extract(r"(?i)^(?:epsg\W*)?(\d+)")[0].nunique() > 1:
                remedy = "Leave that out, and give each row's code in a column named epsg."
                raise table.refusal(f'"{column}" gives several systems, and --sample-crs only one. {remedy}')
        systems = table.text(None) + settings.sample_crs
    else:
        text = table.use(table.find("crs"), "CRS").str.replace(r"(?i)^nad ?27$", "4267", regex=True)
        systems = ("EPSG:" + text.str.extract(r"(?i)(?:^|epsg\D*)(\d{4,5})\b")[0]).fillna("")
    lon = x.where(given)
    lat = y.where(given)
    for name in systems[given].unique():
        rows = given & (systems == name)
        lon[rows], lat[rows] = _to_wgs84(table, name, x[rows].to_numpy(), y[rows].to_numpy(), in_degrees)
    usable = lat.between(-90, 90) & lon.between(-180, 360)
    reason = np.select([~given, ~usable], [_NO_POSITION, "the position is not in degrees, or not in its CRS"], "")
    return pd.DataFrame({"lon": wrapped(lon.where(usable)), "lat": lat.where(usable), "reason": reason})


def positions(table: Table) -> tuple[np.ndarray, np.ndarray]:
    """Longitude and latitude beside spectra, NaN where a row has none. Such tables are long, and need no position."""
    lon = _degrees_in(table, table.find("lon"), "ew")
    lat = _degrees_in(table, table.find("lat"), "ns")
    valid = (np.abs(lon) <= 360) & (np.abs(lat) <= 90) & ((lon != 0) | (lat != 0))
    return np.where(valid, wrapped(lon), np.nan), np.where(valid, lat, np.nan)


def _degrees_in(table: Table, column: str | None, letters: str) -> pd.Series:
    values = numbers(table, column)
    angles = _degrees(table, column or "", table.rows(values.isna()).text(column), letters, "")
    return (-values.abs() if _side(column or "", letters) == letters[1] else values).fillna(angles)


def _coordinates(table: Table, settings: SheetSettings) -> tuple[pd.Series, pd.Series, bool]:
    """x and y as the table has them, and whether they are known to be degrees."""
    lon = table.find("lon")
    lat = table.find("lat")
    has_degrees = lon and lat and table.is_filled(lat) and not table.chosen("easting")
    if not has_degrees and (grid_columns := _grid_columns(table)):
        east, north = grid_columns
        table.uses.update({east: "easting", north: "northing"})
        return numbers(table, east), numbers(table, north), False
    if lon and lat:
        text = _degrees_text(table, lon, lat)
    else:
        point = table.find("position")
        lon = lat = point or ""
        pattern = _LAT_THEN_LON if plain(lat).startswith("lat") else _WKT_POINT
        text = table.use(point, "position").str.extract(pattern).fillna("")
    hemisphere = (settings.hemisphere or "").lower()
    x = _degrees(table, lon, text["x"], "ew", hemisphere[1:])
    y = _degrees(table, lat, text["y"], "ns", hemisphere[:1])
    swapped = y.abs().between(90, 180, inclusive="right") & (y != -99) & (x.abs() <= 90)
    if swapped.sum() > y.notna().sum() / 2 or (swapped.sum() > 1 and not (x.abs() > 90).any()):
        remedy = f'If so, give --column "lat={lon}" --column "lon={lat}".'
        raise table.error(lat, swapped.idxmax(), f"is no latitude, so the columns seem swapped. {remedy}")
    return x, y, bool((y.abs() <= 90).any())


def _degrees_text(table: Table, lon: str, lat: str) -> pd.DataFrame:
    """The text of `x` and `y`. Blank rows take another pair of columns, such as the station's."""
    text = _angle_text(table, lon, "longitude", "ew").to_frame("x")
    text["y"] = _angle_text(table, lat, "latitude", "ns")
    longitudes = {re.sub("lon?g(?:itude?)?|lon", "", plain(other)): other for other in table.find_all("lon")}
    # The Water Quality Portal's standardized positions all have one datum.
    for other_lat in sorted(table.find_all("lat"), key=lambda other: "standardized" not in plain(other)):
        other_lon = longitudes.get(re.sub("lat(?:itude?)?", "", plain(other_lat)))
        if other_lon and other_lat not in table.uses and not re.search("min|sec", plain(other_lat)):
            blank = says("no_angle", text["x"]) & says("no_angle", text["y"])
            if blank.any():
                text.loc[blank, "x"] = table.use(other_lon, "longitude, where a row has no other")
                text.loc[blank, "y"] = table.use(other_lat, "latitude, where a row has no other")
    return text


def _angle_text(table: Table, column: str, axis: str, letters: str) -> pd.Series:
    """A coordinate's text, joined with any minutes, seconds and hemisphere that have columns of their own."""
    text = table.use(column, axis)
    for part, other in product(("min(?:utes?)?", "sec(?:onds?)?"), table.cells.columns.drop(column)):
        if re.fullmatch(f"{axis[:3]}(?:g|g?itude)?(?:dec|decimal)?{part}", "".join(words(other))):
            whole = text.str.fullmatch(r"[-\d ]+")  # Decimal degrees hold their minutes already.
            text = text.mask(whole, (text + " " + table.use(other, f"part of the {axis}")).str.strip())
    for other in table.cells:
        if re.fullmatch(f"(?:{axis[:3]}[a-z]*)?{letters}|{axis[:3]}[a-z]*(?:hem|dir)[a-z]*", normalised(other)):
            side = table.use(other, f"hemisphere of the {axis}").str[:1].str.lower()
            text = text.mask(side.isin(list(letters)) & (text != ""), text + " " + side)
    return text


def _side(header: str, letters: str) -> str:
    """The one of `letters` that a header such as 'Lon (W)' names. 'West is negative' and 'D M S' name none."""
    sides = {meaning("side", word) for word in words(header)} & set(letters)
    return sides.pop() if len(sides) == 1 and not has_term("not_a_side", header) else ""


def _degrees(table: Table, column: str, text: pd.Series, letters: str, stated: str) -> pd.Series:
    """Decimal degrees, or degrees, minutes and seconds. `letters` are those of the positive and negative side."""
    side = stated or _side(column, letters)
    # No angle has thousands, so either mark is a decimal one.
    text = with_leading_minus(text.mask(text.isin(table.settings.missing), "")).str.replace(",", ".")
    values = pd.to_numeric(text, errors="coerce").astype(float)
    angles = each(text[values.isna()], lambda cell: plain(cell[:60].replace("º", "°"))).str.extract(_ANGLE)
    angles = angles.dropna(subset="degrees")
    # O is west in Spanish and French, and east in German.
    sign = (angles["before"] + angles["after"].str.strip("o")).reindex(text.index, fill_value="")
    on_other_axis = sign.str.strip(f"-{letters}") != ""
    if on_other_axis.any():
        raise table.error(column, on_other_axis.idxmax(), "is on the other axis. Swap the columns' headers.")
    unsigned = angles.index[angles["minutes"].notna() | (angles["after"] == "o")]
    if letters == "ew" and len(unsigned) and not side and not any(sign) and not (values < 0).any():
        remedy = "Write E or W after it, or for a sheet of samples give a hemisphere, such as --hemisphere NW."
        raise table.error(column, unsigned[0], f"does not say east or west. {remedy}")
    whole, minutes, seconds = (angles[part].astype(float).fillna(0) for part in ("degrees", "minutes", "seconds"))
    is_possible = (minutes <= 60) & (seconds <= 60) & ((minutes == 0) | (whole % 1 == 0))
    values = values.where(np.isfinite(values), (whole + minutes / 60 + seconds / 3600)[is_possible])
    is_negative = sign.replace("", side).str.contains(f"[-{letters[1]}]")
    return values.mask(is_negative, -values.abs())


def _to_wgs84(table: Table, name: str, x: np.ndarray, y: np.ndarray, in_degrees: bool) -> tuple[np.ndarray, np.ndarray]:
    """From the CRS of a name, or of '' if nothing gives it. NaN outside the CRS's region."""
    example = f"its coordinates, such as easting {x[0]:.10g} and northing {y[0]:.10g},"
    if not name and not in_degrees:
        if (np.abs(y) > 90).any():
            raise table.refusal(f"{example} are not degrees. Name their CRS, such as --sample-crs EPSG:2193.")
        table.notes.append("x and y were taken as longitude and latitude. --sample-crs states their CRS.")
    if name in ("", WGS84):
        return x, y
    try:
        crs = CRS.from_user_input(name)
    except ProjError:
        crs = None
    if crs is None or not (crs.is_geographic or crs.is_projected):
        raise table.refusal(f"'{name}' is not a known CRS. Give a code, such as --sample-crs EPSG:2193.")
    if in_degrees and crs.is_projected:  # It is that of other columns.
        return x, y
    lon, lat = transformer(name, WGS84).transform(x, y)
    inside = np.isfinite(lon)
    remedy = "Check --sample-crs, and say which is which with --column easting=HEADER --column northing=HEADER."
    if area := crs.area_of_use:
        x_is_north = any(axis.abbrev.lower() == "x" and axis.direction == "north" for axis in crs.axis_info)
        is_headed_x = not table.chosen("easting") and normalised(table.find("easting") or "").startswith("x")
        swapped = shapely.Point(transformer(name, WGS84).transform(y[0], x[0]))
        if x_is_north and is_headed_x and swapped.within(shapely.box(*area.bounds)):
            raise table.refusal(f"{example} may be swapped, as X is the northing in {crs.name}. {remedy}")
        width = (area.east - area.west) % 360 or 360
        inside[inside] = (lon[inside] - area.west + 2 * _AREA_MARGIN) % 360 <= width + 4 * _AREA_MARGIN
        inside &= (lat > area.south - _AREA_MARGIN) & (lat < area.north + _AREA_MARGIN)
    if inside.mean() < 0.5 or (crs.is_projected and (np.abs(y) <= 90).all() and (np.abs(x) <= 360).all()):
        raise table.refusal(f"{example} do not fit {crs.name}. {remedy}")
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
        places.update(found.loc[lacking, ["lon", "lat", "reason"]])
        places["lake"] = places["lake"].mask(places["lake"] == "", found["lake"])
    elif settings.position:
        places.loc[lacking, ["lat", "lon", "reason"]] = [*map(float, settings.position.split(",")), ""]
    elif not has_positions(table):
        lacks = "lon column" if table.find("lat") else "lat column" if table.find("lon") else "positions"
        raise table.refusal(
            f"has no {lacks}. Name the columns with --column lat=HEADER --column lon=HEADER, give a table of sites "
            "with --sites, or the position of a single site with --position LAT,LON."
        )
    elif lacking.any():
        keys = _keys(places["lake"]) + "/" + _keys(places["site"])
        found = _centres(places, keys[places["lat"].notna()], keys, share=0.75)
        found = found[lacking & wanted & (places["site"] != "")].dropna()
        if len(found):
            table.notes.append(f"The site's usual position was assumed for {counted(len(found), 'row')} with none.")
            places.update(found.assign(reason=""))
    return places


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
    if site_keys.duplicated().any() and any(lake) and any(places["lake"]):  # Many lakes have a 'Centre'.
        keys = _keys(lake) + "/" + keys
        site_keys = _keys(places["lake"].loc[site_keys.index]) + "/" + site_keys
    found = _centres(places, site_keys, keys, share=1.0)
    found["lake"] = keys.map(dict(zip(site_keys, places["lake"].loc[site_keys.index], strict=True)))
    reasons = ["the site is not in the table of sites", "the table of sites gives the site several positions"]
    found["reason"] = np.select([~keys.isin(site_keys), found["lat"].isna()], reasons, "")
    table.notes.extend([f'Positions are from {sites.source}, where "{theirs}" equals "{own}".', *sites.notes])
    if absent := listed(filter(None, names[~keys.isin(site_keys)].unique())):
        table.notes.append(f"Not in the table of sites: {absent}.")
    return found.fillna({"lake": ""})


def _key_columns(table: Table, sites: Table) -> tuple[str, str]:
    """The pair of columns, one in each table, that shares most names. Lakes serve where there are no sites."""

    def shared_names(pair: tuple[str, str]) -> int:
        return len(set(_keys(table.text(pair[0]))) & set(_keys(sites.text(pair[1]))) - {""})

    pairs: list[tuple[str, str]] = []
    for role in ("site", "lake"):
        chosen = {*map(plain, sites.settings.headers_for(role)), "name", "id", "code"}
        theirs = [column for column in sites.cells if fits(role, column) or plain(column) in chosen]
        pairs = pairs or list(product(table.find_all("site") + table.find_all(role), theirs))
    if not any(map(shared_names, pairs)):
        raise table.refusal(f"shares no site names with {sites.source}. Give both a column named site, spelt alike.")
    return max(pairs, key=shared_names)


def _keys(names: pd.Series) -> pd.Series:
    """Names without letter case, accents, spaces or the stop of an abbreviation. 1.1 and 11 stay apart."""
    return each(names, lambda name: re.sub(r"\s|(?<!\d)\.", "", re.sub(r"(?<=\d)\s+(?=\d)", "_", plain(name))))


def _centres(places: pd.DataFrame, place_keys: pd.Series, keys: pd.Series, share: float) -> pd.DataFrame:
    """For each of `keys`, the median `lon` and `lat` of the places with that key, if `share` of them are near it."""
    known = places.loc[place_keys.index, ["lon", "lat"]].set_axis(place_keys.to_numpy())
    first = known["lon"].groupby(level=0).transform("first")
    middle = known.assign(lon=first + wrapped(known["lon"] - first)).groupby(level=0).transform("median")
    apart = np.linalg.norm(on_sphere(known["lon"], known["lat"]) - on_sphere(middle["lon"], middle["lat"]), axis=-1)
    agree = pd.Series(apart <= _SAME_PLACE_M, index=known.index).groupby(level=0).mean() >= share
    by_key = middle.groupby(level=0).first()[agree]
    centres = by_key.reindex(keys).set_axis(keys.index)
    return centres.assign(lon=wrapped(centres["lon"]))
