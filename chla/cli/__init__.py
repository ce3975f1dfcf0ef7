"""The command line: parse, call one workflow, print. Libraries load only when a command runs."""

import atexit
import gc

import click

from chla.cli import commands
from chla.cli.options import Command
from chla.version import __version__

#: The help's sections, each with its commands in the order of use.
_SECTIONS = {
    "Everyday commands": "fetch inspect map match calibrate validate series trends page composite run",
    "For tables, catalogues and research": "predict catalogue explore simulate benchmark train-global",
}


class _Group(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(self.commands, key=" ".join(_SECTIONS.values()).split().index)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in _SECTIONS.items():
            own = [name for name in self.list_commands(ctx) if name in names.split()]
            with formatter.section(title):
                formatter.write_dl([(name, self.commands[name].get_short_help_str(90)) for name in own])


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="chla")
def main() -> None:
    """Chlorophyll-a maps with honest uncertainty, from Sentinel-3 OLCI scenes and water samples."""
    atexit.register(gc.freeze)  # Collecting torch's objects on the way out would take a second.


for _value in vars(commands).values():
    if isinstance(_value, Command):
        main.add_command(_value)
