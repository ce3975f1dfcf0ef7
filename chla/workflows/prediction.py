"""A table of spectra to the same table with estimates."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from chla.errors import ChlaError
from chla.files import ESTIMATES
from chla.flags import count_values, tally
from chla.model.model import Model, resolve_model
from chla.model.notes import model_notes
from chla.outcome import Outcome, counted, counts_in_words
from chla.settings import LayerSettings, SourceSettings, TableSettings
from chla.spectra import processors_of, read_spectra
from chla.tables.writing import write_table


def predict_table(
    table: str | Path | pd.DataFrame,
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
    out = Path(out)
    settings = settings or LayerSettings()
    ESTIMATES.check(out, table, model)
    model = resolve_model(model, device)
    spectra = read_spectra(table, sheet, "table")
    cells = spectra.table.cells
    if spectra.table.empty_lines:  # They keep their places, so that results line up with the file.
        cells = cells.reindex(cells.index.union(spectra.table.empty_lines), fill_value="")
        spectra = replace(spectra, table=replace(spectra.table, cells=cells))
    if cells.empty:
        raise ChlaError(f"{spectra.table.source}: has a header but no spectra. Add a row for each.")
    # An empty row names no processor, and should not be reported as another one's.
    is_empty = cells.index.isin(spectra.table.empty_lines)
    processors = processors_of(spectra, source or SourceSettings()).mask(is_empty).ffill().bfill()
    results = model.predict_rows(spectra, processors, settings)
    renamed = _making_way(cells.columns, results.columns)
    write_table(pd.concat([cells.rename(columns=renamed), results], axis=1), out, ESTIMATES)
    messages = [
        *spectra.table.notes,
        *model_notes(
            model, [(spectra.table.path, each, spectra.input_names) for each in processors.unique()], settings
        ),
        *(f"The table's own column {old} is now {new}." for old, new in renamed.items()),
        f"{counted(len(cells), 'row')} ({counts_in_words(tally(count_values(results['flag'].to_numpy())))}): {out}",
    ]
    return Outcome([out], messages)


def _making_way(own: pd.Index, results: pd.Index) -> dict[str, str]:
    """New names for the user's columns that share a result's, so that they are kept whole."""
    renamed = {name: name for name in own if name in results}
    for name in renamed:
        while renamed[name] in own:
            renamed[name] += "_input"
    return renamed
