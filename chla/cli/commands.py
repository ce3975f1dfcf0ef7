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
