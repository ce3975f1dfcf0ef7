"""A small EFR product of made-up water, land and cloud. It is written without chla, from the format's description."""

import numpy as np
import pandas as pd
import xarray as xr

from chla.atmosphere import BAND_CONSTANTS

NAME = "S3B_OL_1_EFR____20240725T085825_20240725T090125_20240726T101010_0180_095_321_2160_PS2_O_NT_004.SEN3"
SHAPE = (64, 80)
CHUNKS = (32, 40)
TIE_STEP = 16
LAND = np.s_[:4, :]
POND = np.s_[8:12, 60:65]  # Water that the product calls land.
CLOUD = np.s_[28:33, 36:41]
CLEAR = np.s_[46:, :]
SATURATED = (20, 5)
NO_DETECTOR = (20, 7)
CENTRES = np.array([band.centre_nm for band in BAND_CONSTANTS.values()])
SMILE_NM = np.where(np.arange(SHAPE[1]) < 40, -0.9, 0.9)  # Two cameras.
MASKS = {"saturated@Oa06": 2**15, "invalid": 2**25, "fresh_inland_water": 2**29, "land": 2**31}
MANIFEST = f"""<manifest xmlns:s="urn:sentinel3"><s:startTime>2024-07-25T08:58:25.5Z</s:startTime>
<s:productName>{NAME}</s:productName><s:productType>OL_1_EFR___</s:productType><s:timeliness>NT</s:timeliness>
<s:baselineCollection>004</s:baselineCollection><s:creationTime>20240726T101010</s:creationTime>
<s:imageSize><s:rows>{SHAPE[0]}</s:rows><s:columns>{SHAPE[1]}</s:columns></s:imageSize>
<s:rowsPerTiePoint>1</s:rowsPerTiePoint><s:columnsPerTiePoint>{TIE_STEP}</s:columnsPerTiePoint></manifest>"""


def over_water(nm):
    """Reflectance at the top of a clear sky."""
    return 0.012 + 0.19 * (400 / nm) ** 3.7


def angles(row, column):
    past_nadir = column - 42.3
    return {
        "SZA": 40 + 0.05 * column + 0.02 * row,
        "SAA": (178 + 0.05 * column + 180) % 360 - 180,
        "OZA": 0.1 * np.abs(past_nadir),
        "OAA": np.where(past_nadir < 0, 102.0, -78.0),
    }


def positions(row, column):
    return {"latitude": 46 - 0.0027 * row, "longitude": 20 + 0.0039 * column}


def write_product(folder):
    product = folder / NAME
    product.mkdir()
    (product / "xfdumanifest.xml").write_text(MANIFEST)
    pixels = ("rows", "columns")

    def write(file, dims, attrs=None, **arrays):
        dataset = xr.Dataset({name: a if isinstance(a, tuple) else (dims, a, attrs) for name, a in arrays.items()})
        chunks = {name: {"chunksizes": CHUNKS} for name in dataset if dataset[name].dims == pixels}
        dataset.to_netcdf(product / f"{file}.nc", encoding=chunks)

    row, column = np.indices(SHAPE)
    dry = np.zeros(SHAPE, bool)
    dry[LAND] = dry[4:16, 54:72] = True
    flags = np.where(dry, MASKS["land"], MASKS["land"] + MASKS["fresh_inland_water"]).astype("u4")
    flags[SATURATED] += MASKS["saturated@Oa06"]
    dry[POND] = False
    meanings = {"flag_meanings": " ".join(MASKS), "flag_masks": np.array(list(MASKS.values()), "u4")}
    write("qualityFlags", pixels, meanings, quality_flags=flags)

    wavelength = CENTRES[:, None] + SMILE_NM
    flux = 1900 - 1.8 * (wavelength - 400) + 20 * np.sin(np.arange(SHAPE[1]))
    detector = column.astype("i2")
    detector[NO_DETECTOR] = -1
    tables = {"solar_flux": flux.astype("f4"), "lambda0": wavelength.astype("f4")}
    write("instrument_data", ("bands", "detectors"), **tables, detector_index=(pixels, detector, {"_FillValue": -1}))
    for index, nm in enumerate(wavelength):
        reflectance = over_water(nm) + dry * np.where(nm > 720, 0.35, 0.03)
        reflectance[CLOUD] = 0.6
        radiance = reflectance * flux[index] * np.cos(np.radians(angles(row, column)["SZA"])) / np.pi
        scale = radiance.max() / 65000
        name = f"Oa{index + 1:02d}_radiance"
        write(
            name,
            pixels,
            {"scale_factor": scale, "_FillValue": 65535},
            **{name: (radiance / scale).round().astype("u2")},
        )

    write("geo_coordinates", pixels, **positions(row, column), altitude=np.full(SHAPE, 1000, "i2"))
    ties = np.meshgrid(np.arange(SHAPE[0]), np.arange(0, SHAPE[1] + 1, TIE_STEP), indexing="ij")
    weather = {"sea_level_pressure": 1013.25, "total_ozone": 0.007, "total_columnar_water_vapour": 18.0}
    tie_axes = ("tie_rows", "tie_columns")
    write("tie_geo_coordinates", tie_axes, **positions(*ties))
    write("tie_geometries", tie_axes, **angles(*ties))
    write("tie_meteo", tie_axes, **{name: np.full(ties[0].shape, value) for name, value in weather.items()})
    return product


def snap_subset(product):
    """As SNAP saves it: one file, with each detector's flux and wavelength spread over its pixels."""
    files = {file.stem: xr.load_dataset(file, decode_cf=False) for file in product.glob("*.nc")}
    files["tie_geo_coordinates"] = files["tie_geo_coordinates"].rename(latitude="TP_latitude", longitude="TP_longitude")
    merged = xr.merge(files.values()).rename(rows="y", columns="x").drop_encoding()
    detector = merged["detector_index"].values
    for name in ("solar_flux", "lambda0"):
        for number, table in enumerate(merged[name].values, 1):
            merged[f"{name}_band_{number}"] = ("y", "x"), np.where(detector < 0, np.nan, table[detector])
    for grid in merged.values():
        if "tie_rows" in grid.dims:
            grid.attrs.update(offset_x=0.5, offset_y=0.5, subsampling_x=TIE_STEP, subsampling_y=1)
    return merged.drop_vars(["solar_flux", "lambda0"]).assign_attrs(start_date="25-JUL-2024 08:58:25.5")


def of_pixel_table(path, day):
    """SNAP's export of one scene's pixels, laid out as two equal rows."""
    table = pd.read_csv(path)
    table = table[table.pop("scene").str.contains(f"____2016{day}")]
    dataset = xr.Dataset({name: (("y", "x"), np.tile(table[name], (2, 1))) for name in table})
    return dataset.drop_vars(["row", "column"]).assign_attrs(start_date=f"2016-{day[:2]}-{day[2:]}T07:40")
