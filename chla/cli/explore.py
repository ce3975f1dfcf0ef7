"""The command that serves the dashboard."""

from typing import Any

import click

import chla
from chla.cli import shared
from chla.cli.options import Command
from chla.cli.shared import PATH, READING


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
