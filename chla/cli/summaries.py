"""The commands that summarise maps."""

from typing import Any

import click

import chla
from chla.cli import shared
from chla.cli.options import Command
from chla.cli.shared import PATH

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
