"""The command line: parse, call one workflow, print. Libraries load only when a command runs."""

import atexit
import gc
import io
import os
import sys
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from inspect import get_annotations, unwrap
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import click

import chla
from chla.errors import ChlaError, IncompleteError
from chla.parallel import tune_own_process

_INTERRUPTED = 130  # What a shell reports after Ctrl-C.


class _Path(click.Path):
    """Whether a path exists and can be read is for the workflow to say. This refuses only what `Path` would hide."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Path:
        if value == "":  # As an unset shell variable gives. It would stand for the working folder.
            self.fail("the path is empty.", param, ctx)
        if param and param.metavar == "FILE" and (value == "-" or str(value).endswith(("/", os.sep))):
            self.fail("give the name of a file.", param, ctx)
        return Path(value)


PATH = _Path()


class _Command(click.Command):
    """A command that prints its callback's result, and a `ChlaError` as one sentence.

    Args:
        settings: For some of the callback's arguments, the name of a settings class. Its fields become options, so
            that each default, limit and help text is written once.
    """

    def __init__(self, *args: Any, settings: dict[str, str] | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._settings = settings or {}

    @cached_property
    def _headings(self) -> dict[click.Parameter, str]:
        """The options of the settings, each with its heading in the help."""
        headings: dict[click.Parameter, str] = {}
        for kind in (getattr(chla, name) for name in self._settings.values()):
            for name, field in kind.model_fields.items():
                if all(option.name != name for option in headings):  # Two classes may share a name.
                    declared_by = next(base for base in reversed(kind.__mro__) if name in get_annotations(base))
                    headings[_option(name, field)] = declared_by.heading
        return headings

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        *own, help_option = super().get_params(ctx)
        return [*own, *self._headings, help_option]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections = defaultdict(list)
        for option in self.get_params(ctx):
            if isinstance(option, click.Option) and (record := option.get_help_record(ctx)):
                sections[self._headings.get(option, "Options")].append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)

    def invoke(self, ctx: click.Context) -> None:
        values = {option.name: ctx.params.pop(str(option.name)) for option in self._headings}
        for argument, name in self._settings.items():
            ctx.params[argument] = _validated(getattr(chla, name), values, ctx)
        if isinstance(sys.stdout, io.TextIOWrapper):  # On Windows, a pipe cannot take every lake's name.
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            tune_own_process()
            click.echo(super().invoke(ctx))
        except ChlaError as error:
            # A command that was to write files, and wrote none, has only its failures to tell.
            if isinstance(error, IncompleteError) and (error.outcome.files or "out" not in ctx.params):
                click.echo(error.outcome, nl=bool(error.outcome.messages))
            error.option_names = {}
            raise click.ClickException(str(error)) from error
        except KeyboardInterrupt:
            click.echo("\nInterrupted. Files that were finished are kept.", err=True)
            ctx.exit(_INTERRUPTED)


def _option(name: str, field: Any) -> click.Option:
    kinds = _plain_types(field.annotation)
    kind = PATH if kinds[0] is Path else kinds[0]
    choices = [choice for each in kinds if get_origin(each) is Literal for choice in get_args(each)]
    is_repeatable = get_origin(field.annotation) is tuple
    return click.Option(
        ["--" + name.replace("_", "-")],
        type=click.Choice(choices, case_sensitive=False) if choices else kind,
        metavar="NUMBER" if kind is float else None,
        is_flag=kind is bool,
        multiple=is_repeatable,
        default=field.default,
        show_default=field.default != (),
        help=field.description + " May be repeated." * is_repeatable,
    )


def _plain_types(annotation: Any) -> list[Any]:
    """The types and literals inside optionals, tuples and `Annotated`."""
    if get_origin(annotation) in (None, Literal):
        return [annotation]
    return [kind for part in get_args(annotation) for kind in _plain_types(part)]


def _validated(kind: Any, values: dict, ctx: click.Context) -> Any:
    from pydantic import ValidationError

    try:
        return kind(**{name: values[name] for name in kind.model_fields})
    except ValidationError as error:
        problem = error.errors()[0]
        options = ["--" + str(name).replace("_", "-") for name in problem["loc"][:1]]
        cause = problem["msg"].removeprefix("Value error, ")
        raise click.BadParameter(f"{cause}.", ctx, param_hint=options or None) from error


class _Group(click.Group):
    """Lists its commands as they are defined below: in the order of use, and the everyday ones first."""

    command_class = _Command

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rows = [(name, command.get_short_help_str(90)) for name, command in self.commands.items()]
        everyday = list(self.commands).index("predict")
        with formatter.section("Everyday commands"):
            formatter.write_dl(rows[:everyday])
        with formatter.section("For tables, catalogues and research"):
            formatter.write_dl(rows[everyday:])


def _call(function: str, arguments: dict) -> object:
    """Call a public function without its wrapper, so that its messages name options and not Python's arguments."""
    return unwrap(getattr(chla, function))(**arguments)


def _out_file(description: str) -> Callable:
    return click.option("--out", type=PATH, metavar="FILE", required=True, help=description)


def _out_folder(description: str) -> Callable:
    return click.option("--out", type=PATH, metavar="FOLDER", required=True, help=description)


_DEVICE_HELP = "Where to compute: cpu, cuda or cuda:N for an NVIDIA GPU, or auto for a GPU if there is one."
_DATE = click.DateTime(["%Y-%m-%d"])
_scenes = click.argument("scenes", nargs=-1, required=True, type=PATH)
_maps = click.argument("maps", nargs=-1, required=True, type=PATH)
_lake_names = click.option("--lake-names", metavar="COLUMN", help="The column of the outlines that names each lake.")
_model = click.option("--model", type=PATH, help="A model from `chla calibrate`. Default: chla's global model.")
_device = click.option("--device", default="auto", show_default=True, help=_DEVICE_HELP)


def _lakes(command: Callable) -> Callable:
    outlines = click.option("--lakes", type=PATH, help="A file of lake outlines: GeoPackage, shapefile or GeoJSON.")
    return outlines(_lake_names(command))


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(chla.__version__, prog_name="chla")
def main() -> None:
    """Chlorophyll-a maps with honest uncertainty, from Sentinel-3 OLCI scenes and water samples.

    `chla COMMAND --help` explains a command. If some scenes fail, a command does the rest, lists the failures and ends
    with exit status 1.
    """
    atexit.register(gc.freeze)  # Collecting torch's objects on the way out would take a second.


@main.command(settings={"settings": "FetchSettings"})
@click.option("--lake", metavar="NAME", help="A lake to look up in OpenStreetMap, if you have no outlines.")
@_lakes
@click.option("--start", type=_DATE, metavar="DATE", required=True, help="The first day, as 2024-07-25.")
@click.option("--end", type=_DATE, metavar="DATE", help="The last day. Default: today.")
@_out_folder("The folder for the scenes.")
@click.option("--dry-run", is_flag=True, help="Download nothing, and only say how many scenes there are and how large.")
def fetch(**arguments: Any) -> object:
    """Download the satellite's pixels around your lakes.

    It needs a free account with the source. Scenes that are already in the folder are skipped, and the final version
    of a scene replaces the quick (near-real-time) one.
    """
    return _call("fetch", arguments)


@main.command(settings={"settings": "SheetSettings", "reading": "SceneSettings"})
@click.argument("paths", nargs=-1, type=PATH)
@_lake_names
def inspect(paths: tuple, **arguments: Any) -> object:
    """Say what chla understands of a file or folder.

    PATHS are scenes, sample sheets, outlines, models, maps or job files. With none, it describes the global model.
    """
    return _call("inspect", {"paths": paths or None, **arguments})


@main.command("map", settings={"settings": "MapSettings", "reading": "SceneSettings"})
@_scenes
@_model
@_lakes
@_out_folder("The folder for the maps.")
@_device
@click.option("--workers", type=click.IntRange(1), metavar="INTEGER", help="Use this many cores. Default: all.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this dask cluster, whose machines see the same files.")
def map_(**arguments: Any) -> object:
    """Map chlorophyll-a in scenes, or in folders of scenes.

    With --lakes, each lake gets a folder of its own maps. Maps that are up to date are skipped.
    """
    return _call("map_scenes", arguments)


@main.command(settings={"settings": "MatchSettings", "reading": "SceneSettings"})
@click.argument("samples", type=PATH)
@_scenes
@_lakes
@_out_file("The table of pairs (matchups) to write, for `chla calibrate`: NAME.csv or NAME.parquet.")
def match(**arguments: Any) -> object:
    """Pair your water samples with what the satellite saw.

    SAMPLES is your sheet of results. SCENES are scenes, or folders of them. Samples that find no match are listed with
    the reason in NAME.unmatched.csv, beside the output.
    """
    return _call("match", arguments)


@main.command(settings={"settings": "CalibrationSettings", "sheet": "TableSettings", "reading": "SceneSettings"})
@click.argument("table", nargs=-1, type=PATH)
@click.option("--unlabelled", type=PATH, multiple=True, help="Scenes or spectra that have no samples. May be repeated.")
@_lakes
@_out_file("The model to write, as NAME.safetensors.")
@_device
def calibrate(**arguments: Any) -> object:
    """Fit the global model to your own samples.

    Each TABLE holds spectra and chlorophyll-a, as `chla match` writes them. Read NAME.report.html, beside the model, to
    see where it can be trusted. NAME.held_out.csv has each sample's estimate from a fit that left it out. With no
    TABLE, the model is only adapted to the haze and light of the --unlabelled scenes.
    """
    return _call("calibrate", arguments)


@main.command(settings={"settings": "ValidationSettings", "sheet": "TableSettings"})
@click.argument("table", nargs=-1, required=True, type=PATH)
@click.option("--model", type=PATH, multiple=True, help="A model file, or global (the default). Repeat it to compare.")
@_lakes
@_out_file("The page to write, as NAME.html. Its rows go beside it, in NAME.csv.")
@_device
def validate(**arguments: Any) -> object:
    """Check models against new samples.

    Each TABLE holds spectra and chlorophyll-a, as `chla match` writes them. The page says where a model can be trusted,
    whether it has drifted, and which of several is better. Samples that a model was calibrated on do not count.
    """
    return _call("validate", arguments)


@main.command(settings={"settings": "SeriesSettings", "sheet": "SheetSettings"})
@_maps
@_lakes
@click.option("--samples", type=PATH, help="A sample sheet. Each year's row then also gives the mean of its samples.")
@_out_file("The CSV file to write.")
def series(**arguments: Any) -> object:
    """Write a table of each lake's or beach's mean over time.

    MAPS is the --out folder of `chla map`. If they were made with --lakes, you need not give it again. Give --sites
    for points such as beaches and intakes.
    """
    return _call("series", arguments)


@main.command(settings={"sheet": "FileSettings"})
@click.argument("series", type=PATH)
@_out_file("The CSV file to write.")
def trends(**arguments: Any) -> object:
    """Find each lake's trend over the years.

    SERIES is the table that `chla series` wrote. Its sites get their trends too.
    """
    return _call("trends", arguments)


@main.command(settings={"settings": "PageSettings", "sheet": "SheetSettings"})
@_maps
@_lakes
@click.option("--samples", type=PATH, help="A sample sheet, to draw beside the satellite's estimates.")
@_out_folder("The folder for the pages. Open index.html in it.")
def page(**arguments: Any) -> object:
    """Write web pages: what to do this week, each lake, and each year.

    MAPS is the --out folder of `chla map`. The pages need no server and no network. With --sites, each beach gets its
    own advice and pages too. A STAC catalogue of the maps goes with them.
    """
    return _call("make_page", arguments)


@main.command(settings={"settings": "CompositeSettings"})
@_maps
@_out_folder("The folder for the combined maps.")
def composite(**arguments: Any) -> object:
    """Combine the maps of each month, or other period, into one."""
    return _call("composite", arguments)


@main.command()
@click.argument("config", type=PATH)
@click.option("--out", type=PATH, metavar="FOLDER", help="Write here, not where the file says.")
@click.option("--device", help=f"{_DEVICE_HELP} Default: as the file says.")
def run(**arguments: Any) -> object:
    """Do all the steps that a job file describes.

    CONFIG is a TOML file. It can call for fetching, matching, calibrating, maps, series, composites and pages.
    `chla inspect CONFIG` checks the file without running it.
    """
    return _call("run", arguments)


@main.command(settings={"source": "SourceSettings", "settings": "LayerSettings", "sheet": "TableSettings"})
@click.argument("table", type=PATH)
@_model
@_out_file("The table to write: NAME.csv or NAME.parquet.")
@_device
def predict(**arguments: Any) -> object:
    """Estimate chlorophyll-a for a table of spectra.

    TABLE has columns such as Rrs_560, in 1/sr, or rhot_560 for the top of the atmosphere. Its rows and columns are
    kept, and the estimates are added.
    """
    return _call("predict_table", arguments)


@main.command()
@_maps
@_out_folder("The folder for the catalogue.")
def catalogue(**arguments: Any) -> object:
    """List maps and composites in a STAC catalogue, for GIS software."""
    return _call("make_catalogue", arguments)


@main.command(settings={"settings": "LayerSettings", "reading": "SceneSettings"})
@click.argument("scene", type=PATH, required=False)
@_model
@click.option("--matchups", type=PATH, help="A table from `chla match`, to show the samples most like a pixel.")
@click.option("--port", type=click.IntRange(0, 65535), default=5006, show_default=True, help="0 takes any free port.")
@click.option("--browser/--no-browser", default=True, help="Open the page in a browser, or only print its address.")
@_device
def explore(**arguments: Any) -> object:
    """Look at a scene's pixels in a browser.

    Without a scene, train density estimators on simulated data. Only this computer can open the page. Ctrl-C stops.
    """
    _call("explore", arguments)
    return "Stopped."


@main.command(settings={"settings": "SimulationSettings"})
@_out_folder("A new or empty folder.")
def simulate(**arguments: Any) -> object:
    """Make up scenes, samples and outlines to practise on, with the true values."""
    return _call("simulate", arguments)


@main.command(settings={"settings": "BenchmarkSettings", "sheet": "FileSettings"})
@click.argument("table", type=PATH, required=False)
@click.option("--data", type=PATH, help="A folder of NAME.npz files, each with arrays X and y.")
@click.option("--out", type=PATH, metavar="FOLDER", default="benchmark", show_default=True, help="For the results.")
@_device
def benchmark(**arguments: Any) -> object:
    """Compare density estimators on real or simulated data.

    Run it again to resume, or to add methods and seeds: finished work is kept.
    """
    return _call("run_benchmark", arguments)


@main.command("train-global")
@click.argument("field_spectra", type=PATH)
@click.argument("matchups", type=PATH)
@_out_file("The model to write, as NAME.safetensors.")
@click.option("--only", metavar="COLUMN=VALUE", help="Train on these field spectra alone.")
@click.option("--without", metavar="COLUMN=VALUE", multiple=True, help="Leave these spectra out. May be repeated.")
@click.option("--processor", help="The atmospheric correction behind the matchups, if they name none.")
@click.option("--credits", default="", help="Who made the data. It is stored in the model.")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="Starts the random numbers. Default: 0.")
def train_global(**arguments: Any) -> object:
    """Train a global model, such as chla's own.

    It learns from FIELD_SPECTRA and from simulation. The satellite MATCHUPS only set the width of its intervals.
    """
    from chla.workflows import pretraining

    return pretraining.train_global(**arguments)
