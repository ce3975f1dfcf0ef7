"""A table of spectra to the same table with estimates."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from chla.files import ESTIMATES
from chla.flags import count_values, tally
from chla.model.model import Model, load_model
from chla.model.notes import model_notes
from chla.outcome import Outcome, counted, counts_in_words
from chla.settings import LayerSettings, SourceSettings, TableSettings
from chla.spectra import processors_of, read_spectra
from chla.tables.table import write_table


def predict_table(
    table: str | Path | pd.DataFrame,
    out: str | Path,
    model: Model | str | Path | None = None,
    source: SourceSettings | None = None,
    settings: LayerSettings | None = None,
    device: str = "auto",
    sheet: TableSettings | None = None,
) -> Outcome:
    """Write every row and column of a table of spectra to `out`, in order, with the layers and `flag` added.

    Args:
        out: CSV, or Parquet if it ends in .parquet.
        model: By default, the bundled global model.
        source: Where the spectra came from. By default, from a satellite.
        sheet: How to read the table.
    """
    out = Path(out)
    settings = settings or LayerSettings()
    ESTIMATES.check(out, table, model)
    if not isinstance(model, Model):
        model = load_model(model, device)
    spectra = read_spectra(table, sheet, "table")
    cells = spectra.table.cells
    if cells.empty:
        raise spectra.table.refusal("has a header but no spectra. Add a row for each.")
    processors = processors_of(spectra, source or SourceSettings())
    if spectra.table.empty_lines:  # They keep their places, so that results line up with the file.
        cells = cells.reindex(cells.index.union(spectra.table.empty_lines), fill_value="")
        spectra = replace(spectra, table=replace(spectra.table, cells=cells))
        processors = processors.reindex(cells.index, method="ffill")
    results = model.predict_rows(spectra, processors, settings)
    sources = [(spectra.table.path, processor, spectra.input_names) for processor in processors.unique()]
    messages = [*spectra.table.notes, *model_notes(model, sources, settings)]
    for name in results.columns.intersection(cells.columns):
        new_name = name
        while new_name in cells:
            new_name += "_input"
        cells = cells.rename(columns={name: new_name})
        messages.append(f"The table's own column {name} is now {new_name}.")
    write_table(pd.concat([cells, results], axis=1), out, ESTIMATES)
    flags = counts_in_words(tally(count_values(results["flag"].to_numpy())))
    return Outcome([out], [*messages, f"{counted(len(cells), 'row')} ({flags}): {out}"])
