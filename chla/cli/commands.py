"""The commands for jobs, tables, models and simulated data."""

from typing import Any

import click

import chla
from chla.cli import shared
from chla.cli.options import Command
from chla.cli.shared import DEVICE_HELP, PATH, READING, SHEET


@click.command(cls=Command)
@click.argument("config", type=PATH)
@click.option("--out", type=PATH, metavar="FOLDER", help="Write here, not where the file says.")
@click.option("--device", help=f"{DEVICE_HELP} Default: as the file says.")
def run(**arguments: Any) -> object:
    """Run a whole job from a TOML file.

    It fetches, matches, calibrates, maps, and writes series, composites and pages, as far as CONFIG calls for.
    `chla inspect CONFIG` checks the file without running it.
    """
    return chla.run(**arguments)


@click.command(cls=Command, settings={"settings": "chla.settings:FetchSettings"})
@click.option("--lake", metavar="NAME", help="A lake to look up in OpenStreetMap, in place of --lakes.")
@shared.lakes
@shared.lake_names
@click.option("--start", type=click.DateTime(["%Y-%m-%d"]), metavar="DATE", required=True, help="As 2024-07-25.")
@click.option("--end", type=click.DateTime(["%Y-%m-%d"]), metavar="DATE", help="The last day. Default: today.")
@shared.out_folder("The folder for the scenes.")
@click.option("--dry-run", is_flag=True, help="Only give the number and size of the products.")
def fetch(**arguments: Any) -> object:
    """Download the pixels around lakes, as small scenes.

    It needs a free account with the source. Scenes that are in the folder are skipped, and a final product replaces
    a near-real-time one. A product that fails is listed at the end, and the exit status is 1.
    """
    return chla.fetch(**arguments)


@click.command(cls=Command, settings={"settings": "chla.settings:SheetSettings", **READING})
@click.argument("paths", nargs=-1, type=PATH)
@shared.lake_names
def inspect(paths: tuple, **arguments: Any) -> object:
    """Say what is understood of a file or folder.

    PATHS are scenes, tables, outlines, models, maps or config files. With none, describe the bundled global model.
    """
    return chla.inspect(paths or None, **arguments)


@click.command(cls=Command, settings={"settings": "chla.settings:MatchSettings", **READING})
@click.argument("samples", type=PATH)
@shared.scenes
@shared.lakes
@shared.lake_names
@shared.out_file("The CSV of matchups to write, for `chla calibrate`.")
def match(**arguments: Any) -> object:
    """Pair a table of water samples with the pixels around them.

    SCENES are products, or folders of them. Samples without a match are listed with their reasons beside the output,
    in NAME.unmatched.csv. A scene that fails is listed at the end, and the exit status is 1.
    """
    return chla.match(**arguments)


@click.command(cls=Command, settings={"settings": "chla.settings:CalibrationSettings", **SHEET, **READING})
@click.argument("table", nargs=-1, type=PATH)
@click.option(
    "--unlabelled",
    type=PATH,
    multiple=True,
    help="A scene, a folder of scenes, or a table of spectra. May be repeated.",
)
@shared.lakes
@shared.lake_names
@shared.out_file("The .safetensors model to write.")
@shared.device
def calibrate(**arguments: Any) -> object:
    """Calibrate the global model on your own samples.

    Each TABLE holds spectra and chlorophyll-a, as `chla match` writes them. Beside the model go NAME.report.html, which
    says where it can be trusted, and NAME.held_out.csv. With no TABLE, the model is only adapted to the skies of the
    --unlabelled scenes. A scene that fails is listed at the end, and the exit status is 1.
    """
    return chla.calibrate(**arguments)


@click.command(cls=Command, settings={"settings": "chla.settings:ValidationSettings", **SHEET})
@click.argument("table", nargs=-1, required=True, type=PATH)
@click.option(
    "--model",
    type=PATH,
    multiple=True,
    help="A model from `chla calibrate`, or the word global. Repeat it to compare models. Default: global.",
)
@shared.lakes
@shared.lake_names
@shared.out_file("The .html page to write. The rows go beside it, in NAME.csv.")
@shared.device
def validate(**arguments: Any) -> object:
    """Check models against new samples.

    Each TABLE holds spectra and chlorophyll-a, as `chla match` writes them. The page says where a model can be trusted,
    whether it has drifted, and which of several is better. Rows that a model was trained on are not scored.
    """
    return chla.validate(**arguments)


@click.command(
    cls=Command,
    settings={"source": "chla.settings:SourceSettings", "settings": "chla.settings:LayerSettings", **SHEET},
)
@click.argument("table", type=PATH)
@shared.model
@shared.out_file("The CSV to write.")
@shared.device
def predict(**arguments: Any) -> object:
    """Estimate chlorophyll-a for a table of spectra.

    TABLE has columns such as Rrs_560, in 1/sr. Its rows and columns are kept, and the estimates are added.
    """
    return chla.predict_table(**arguments)


@click.command("train-global", cls=Command)
@click.argument("field_spectra", type=PATH)
@click.argument("matchups", type=PATH)
@shared.out_file("The .safetensors model to write.")
@click.option("--only", metavar="COLUMN=VALUE", help="Train on these field spectra alone.")
@click.option(
    "--without", metavar="COLUMN=VALUE", multiple=True, help="Leave these field spectra out. May be repeated."
)
@click.option("--processor", help="Atmospheric correction behind matchups that name none.")
@click.option("--credits", default="", help="Who made the data, for the model's card.")
@click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    show_default=True,
    help="The same seed and input give the same model.",
)
def train_global(**arguments: Any) -> object:
    """Train a global model, such as the bundled one.

    It learns from FIELD_SPECTRA and from simulation. The satellite MATCHUPS only size its intervals.
    """
    from chla.workflows import pretraining

    return pretraining.train_global(**arguments)


@click.command(cls=Command, settings={"settings": "chla.settings:SimulationSettings"})
@shared.out_folder("A new or empty folder.")
def simulate(**arguments: Any) -> object:
    """Write simulated scenes, samples, outlines and their truth."""
    return chla.simulate(**arguments)


@click.command("map", cls=Command, settings={"settings": "chla.settings:MapSettings", **READING})
@shared.scenes
@shared.model
@shared.lakes
@shared.lake_names
@shared.out_folder("The folder for the maps.")
@shared.device
@click.option("--workers", type=click.IntRange(1), metavar="INTEGER", help="Use this many cores. Default: all.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this dask cluster, whose workers see the same paths.")
def map_(**arguments: Any) -> object:
    """Map scenes, or folders of scenes.

    With --lakes, each lake gets a folder of its own maps. Maps that are up to date are skipped.
    A scene that fails is listed at the end, and the exit status is 1.
    """
    return chla.map_scenes(**arguments)


maps = click.argument("maps", nargs=-1, required=True, type=PATH)


@click.command(
    cls=Command, settings={"settings": "chla.settings:SeriesSettings", "sheet": "chla.settings:SheetSettings"}
)
@maps
@shared.lakes
@shared.lake_names
@click.option("--samples", type=PATH, help="A sample sheet, whose own mean each year's row then gives.")
@shared.out_file("The CSV to write.")
def series(**arguments: Any) -> object:
    """Summarise each lake or site in each overpass, or period.

    --sites names points such as beaches and intakes. Maps that were made with outlines need no --lakes.
    """
    return chla.series(**arguments)


@click.command(cls=Command, settings={"sheet": "chla.settings:FileSettings"})
@click.argument("series", type=PATH)
@shared.out_file("The CSV to write.")
def trends(**arguments: Any) -> object:
    """Find each lake's and site's trend over the years of a series."""
    return chla.trends(**arguments)


@click.command(cls=Command, settings={"settings": "chla.settings:CompositeSettings"})
@maps
@shared.out_folder("The folder for the composites.")
def composite(**arguments: Any) -> object:
    """Combine the maps of each period into one."""
    return chla.composite(**arguments)


@click.command(cls=Command, settings={"settings": "chla.settings:PageSettings", "sheet": "chla.settings:SheetSettings"})
@maps
@shared.lakes
@shared.lake_names
@click.option("--samples", type=PATH, help="A sample sheet, to draw over the series.")
@shared.out_folder("The folder for the pages.")
def page(**arguments: Any) -> object:
    """Write this week's list of actions, pages for each lake and year, and a STAC catalogue.

    They need no server and no network. With --sites, each site gets an action and pages too.
    """
    return chla.make_page(**arguments)


@click.command(cls=Command)
@maps
@shared.out_folder("The folder for the catalogue.")
def catalogue(**arguments: Any) -> object:
    """List maps and composites in a STAC catalogue."""
    return chla.make_catalogue(**arguments)


@click.command(cls=Command, settings={"settings": "chla.settings:LayerSettings", **READING})
@click.argument("scene", type=PATH, required=False)
@shared.model
@click.option("--matchups", type=PATH, help="A table from `chla match`, whose similar samples are shown for a pixel.")
@click.option("--port", type=click.IntRange(0, 65535), default=5006, show_default=True, help="0 takes any free one.")
@click.option("--browser/--no-browser", default=True, help="Open the page in a browser, or only print its address.")
@shared.device
def explore(**arguments: Any) -> object:
    """Explore a scene's pixels in a browser.

    Without a scene, train density estimators on simulated data. Only this computer can open the page. Ctrl-C stops.
    """
    chla.explore(**arguments)
    return "Stopped."


@click.command(
    cls=Command, settings={"settings": "chla.settings:BenchmarkSettings", "sheet": "chla.settings:FileSettings"}
)
@click.argument("table", type=PATH, required=False)
@click.option("--data", type=PATH, help="A folder of NAME.npz files, each with arrays X and y.")
@click.option(
    "--out", type=PATH, metavar="FOLDER", default="benchmark", show_default=True, help="The folder for the results."
)
@shared.device
def benchmark(**arguments: Any) -> object:
    """Compare density estimators on real or simulated data.

    Run it again to resume, or to add methods and seeds: finished work is kept.
    """
    return chla.run_benchmark(**arguments)
