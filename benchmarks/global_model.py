"""The global model's accuracy beside its rivals', on field spectra of unseen sites and on satellite matchups."""

import tempfile
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor

import chla
from chla.arrays import grouped_folds
from chla.atmosphere import Air
from chla.bands import CONDITIONS, TOA_BANDS, rhot_names, rrs_names
from chla.spectra import read_spectra
from chla.training.augment import completed, drawn_waters, with_atmosphere
from chla.training.labels import labels_of
from chla.workflows.pretraining import field_labels, held_out_matchups, train_field_network, training_rows


def scores(log_chla, median, lower=None, upper=None):
    """From ln(chl) throughout. Written apart from chla's own scoring, so that each checks the other."""
    error = median - log_chla
    row = {"rows": len(error), "error %": 100 * np.expm1(np.median(np.abs(error))), "RMSE": np.sqrt(np.mean(error**2))}
    if lower is not None:
        row |= {"cover %": 100 * np.mean((lower <= log_chla) & (log_chla <= upper))}
        row |= {"span": np.exp(np.median(upper - lower))}
    return row


def show(title, log_chla, estimates, subsets):
    for subset, rows in subsets.items():
        table = {name: scores(log_chla[rows], *np.atleast_2d(own)[:, rows]) for name, own in estimates.items()}
        print(f"\n{title}: {subset}\n{pd.DataFrame(table).T.round(2).to_string(na_rep='')}")


def bounds(result):
    return np.log(result[["chla_median", "chla_lower", "chla_upper"]].to_numpy(float).T)


def fitted_index(index, log_chla, new_index):
    """A cubic in the index, held within the range that it was fitted on."""
    low, high = np.quantile(index, [0.005, 0.995])
    return np.polyval(np.polyfit(index.clip(low, high), log_chla, 3), new_index.clip(low, high))


def water_indices(rrs):
    band = dict(zip(rrs_names(), np.maximum(rrs, 1e-5).T, strict=True))
    blue = np.max([band["Rrs_443"], band["Rrs_490"], band["Rrs_510"]], axis=0)
    ndci = (band["Rrs_709"] - band["Rrs_665"]) / (band["Rrs_709"] + band["Rrs_665"])
    return {"NDCI": ndci, "OC4": np.log(blue / band["Rrs_560"])}


def top_indices(table):
    """On Rayleigh-corrected reflectance, without the angles, which the matchups lack."""
    inputs = {name: table[name].to_numpy() for name in rhot_names()}
    r = dict(zip(TOA_BANDS, Air.of(inputs).rayleigh_corrected(inputs, TOA_BANDS), strict=True))

    def height(left, middle, right):
        return 1000 * (r[middle] - r[left] - (r[right] - r[left]) * (middle - left) / (right - left))

    peaks = np.array([681, 709, 754])
    highest = np.argmax([r[peak] for peak in peaks], axis=0)
    mph = np.choose(highest, [height(665, peak, 885) for peak in peaks])
    heights = {"MCI": height(681, 709, 754), "MPH": mph, "CI": -height(665, 681, 709)}
    return {"NDCI": (r[709] - r[665]) / (r[709] + r[665])} | {name: np.arcsinh(h) for name, h in heights.items()}


def shape(rrs):
    brightness = np.nanmean(np.abs(rrs), axis=1, keepdims=True)
    return np.column_stack([np.arcsinh(rrs / brightness), np.log(brightness)])


def field_sites(model, field, water_types):
    """Five folds of sites. Each trains and sizes its networks without the sites that it scores."""
    rows = field.rows
    fold = grouped_folds(rows.lake_groups, 5, np.random.default_rng(1000))
    whole = completed(rows).inputs
    estimates = {"chla --in-situ": np.empty((3, len(rows)))}
    for number in range(5):
        train, test = fold != number, fold == number
        network = train_field_network(rows.take(train), model.card, number)[0]
        unaware = replace(model, networks=replace(model.networks, field=network))
        estimates["chla --in-situ"][:, test] = bounds(unaware.predict_spectra(rows.inputs[test], "in-situ"))
        trees = HistGradientBoostingRegressor(random_state=0).fit(shape(rows.inputs[train]), rows.log_chla[train])
        rivals = {"Gradient boosting": trees.predict(shape(rows.inputs[test]))}
        for name, index in water_indices(whole).items():
            rivals[name] = fitted_index(index[train], rows.log_chla[train], index[test])
        for name, values in rivals.items():
            estimates.setdefault(name, np.empty(len(rows)))[test] = values
    in_lake = water_types == "lake"
    subsets = {"all": slice(None), "lakes": in_lake, "coasts, estuaries and rivers": ~in_lake}
    show("Field spectra of unseen sites", rows.log_chla, estimates, subsets)


def satellite_matchups(model, field, path):
    table = pd.read_csv(path)
    labels = labels_of([read_spectra(path)], chla.SourceSettings(processor="c2rcc"))
    held_out = held_out_matchups(model.networks, labels.rows, labels.inputs, seed=0)
    estimates = {f"chla: {kind}": errors.knots[[2, 0, 4]] for kind, errors in held_out.items()}
    rng = np.random.default_rng(0)
    rrs, log_chla, is_simulated = drawn_waters(completed(field), 100_000, rng)
    rrs, log_chla = rrs[~is_simulated], log_chla[~is_simulated]
    examples = top_indices(pd.DataFrame(with_atmosphere(rrs, rng), columns=[*rhot_names(), *CONDITIONS]))
    for name, index in top_indices(table).items():
        estimates[f"{name}, top of the atmosphere"] = fitted_index(examples[name], log_chla, index)
    ndci = water_indices(table[rrs_names()].to_numpy())["NDCI"]
    estimates["NDCI, Rrs"] = fitted_index(water_indices(rrs)["NDCI"], log_chla, ndci)
    estimates["C2RCC's own"] = np.log(table["c2rcc_chla"].to_numpy())
    is_small = (table["area_km2"] < 1).to_numpy()
    subsets = {"all": slice(None), "lakes under 1 km2": is_small, "larger lakes": ~is_small}
    show("Satellite matchups", np.log(table["chla"].to_numpy()), estimates, subsets)

    gains = {}
    for kind, left_out in {"top of the atmosphere": "Rrs_", "Rrs": "rhot_", "both": "no band"}.items():
        pixels = table.drop(columns=["chla", *table.filter(like=left_out)]).assign(processor="c2rcc")
        with tempfile.TemporaryDirectory() as folder:
            adapted = chla.load_model(chla.calibrate(None, Path(folder, "m.safetensors"), pixels).files[0])
        gains |= {f"{kind}: global": bounds(model.predict_spectra(pixels))[0]}
        gains |= {f"{kind}: adapted": bounds(adapted.predict_spectra(pixels))[0]}
    show("Adapted to the matchups' pixels alone", np.log(table["chla"].to_numpy()), gains, {"all": slice(None)})


@click.command(help=__doc__)
@click.argument("field_spectra", type=Path)
@click.argument("matchups", type=Path)
@click.option("--without", multiple=True, help="As for `chla train-global`.")
def main(field_spectra, matchups, without):
    model = chla.load_model(device="cpu")
    field = field_labels(field_spectra, without=without)
    assert len(training_rows(field)) == len(field.rows), "Every row must be fit to train on."
    satellite_matchups(model, field.rows, matchups)
    water_types = pd.read_csv(field_spectra)["water_type"].to_numpy()[field.matchups["line"] - 2]
    field_sites(model, field, water_types)


if __name__ == "__main__":
    main()
