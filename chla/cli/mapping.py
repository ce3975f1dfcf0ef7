"""The command that makes maps."""

from typing import Any

import click

import chla
from chla.cli import shared
from chla.cli.options import Command
from chla.cli.shared import READING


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
