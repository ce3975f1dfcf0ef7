"""A table of spectra to the same table with estimates."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from chla.bands import bands_in
from chla.errors import ChlaError
from chla.files import ESTIMATES
from chla.flags import count_values, tally
from chla.model.model import Model
from chla.model.notes import band_notes, model_notes, processors_of, resolve_model
from chla.outcome import Outcome, counted, counts_in_words
from chla.parallel import rare_collections
from chla.settings import LayerSettings, SourceSettings, TableSettings
from chla.spectra import Spectra, lake_names, positions, read_spectra
from chla.tables.writing import write_table


@rare_collections()  # Each row read is a list, and collecting among them would double the time of reading.
def predict_table(
    table: str | Path,
    out: str | Path,
    model: Model | str | Path | None = None,
    source: SourceSettings | None = None,
    settings: LayerSettings | None = None,
    device: str = "auto",
    sheet: TableSettings | None = None,
) -> Outcome:
    """Write every row and column of a table of spectra to the CSV `out`, in order, with the layers and `flag` added.

    Args:
        model: By default, the bundled global model.
        source: Where the spectra came from. By default, from a satellite.
        sheet: How to read the table.
    """
    table, out, settings = Path(table), Path(out), settings or LayerSettings()
    ESTIMATES.check(out, table, model)
    model, spectra = resolve_model(model, device), read_spectra(table, sheet)
    spectra = replace(spectra, table=spectra.table.with_empty_rows())
    cells, bands = spectra.table.cells, bands_in(spectra.input_names, "Rrs")
    if cells.empty:
        raise ChlaError(f"{table}: has a header but no spectra. Add a row for each.")
    # An empty row names no processor, and should not be reported as another one's.
    is_empty = cells.index.isin(spectra.table.empty_lines)
    processors = processors_of(spectra, source or SourceSettings()).mask(is_empty).ffill()
    names = processors.unique()
    for name in names:
        model.check_inputs(spectra.input_names, table, name)
    results = _estimates(model, spectra, processors, settings)
    renamed = _making_way(cells.columns, results.columns)
    write_table(pd.concat([cells.rename(columns=renamed), results], axis=1), out, ESTIMATES)
    messages = [
        *spectra.table.notes,
        *model_notes(model, set(names), settings),
        *band_notes(model, {table: bands}),
        *(f"The table's own column {old} is now {new}." for old, new in renamed.items()),
        f"{counted(len(cells), 'row')} ({counts_in_words(tally(count_values(results['flag'].to_numpy())))}): {out}",
    ]
    return Outcome([out], messages)


def _estimates(model: Model, spectra: Spectra, processors: pd.Series, settings: LayerSettings) -> pd.DataFrame:
    """The layers and flag of every row, each by its own processor and, where the model knows it, its lake."""
    places = {}
    if model.card.lakes or model.card.region_cells:
        longitude, latitude = positions(spectra.table)
        places = {"longitude": longitude, "latitude": latitude, "lake": lake_names(spectra.table)}
    rrs, parts = spectra.inputs(spectra.input_names), []
    for name, rows in processors.groupby(processors).indices.items():
        where = {key: values[rows] for key, values in places.items()}
        part = model.predict_spectra(rrs.iloc[rows], str(name), settings, **where)
        parts.append(part.set_axis(processors.index[rows]))
    return pd.concat(parts).sort_index()


def _making_way(own: pd.Index, results: pd.Index) -> dict[str, str]:
    """New names for the user's columns that share a result's, so that they are kept whole."""
    renamed = {name: name for name in own if name in results}
    for name in renamed:
        while renamed[name] in own:
            renamed[name] += "_input"
    return renamed
