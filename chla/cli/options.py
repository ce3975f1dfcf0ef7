"""Options made from settings classes, so that each default, limit and help text is written once."""

import io
import sys
from collections import defaultdict
from functools import cached_property
from inspect import get_annotations
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Literal, get_args, get_origin

import click

from chla.cli.shared import PATH
from chla.errors import ChlaError, IncompleteError
from chla.parallel import rare_collections

_INTERRUPTED = 130  # What a shell reports after Ctrl-C.


class Command(click.Command):
    """A command that prints its callback's result, and a `ChlaError` as one sentence.

    Args:
        settings: Callback argument -> 'module:Class' of a pydantic model. Its fields become options.
    """

    def __init__(self, *args: Any, settings: dict[str, str] | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._settings = settings or {}

    @cached_property
    def _classes(self) -> dict[str, Any]:
        return {argument: resolve_name(name) for argument, name in self._settings.items()}

    @cached_property
    def _headings(self) -> dict[click.Parameter, str]:
        """The options of the settings, each with its heading in the help."""
        # A name that two classes share is one option, as the first describes it.
        owners: dict[str, Any] = {}
        for model in self._classes.values():
            owners |= {name: model for name in model.model_fields if name not in owners}
        return {_option(name, model.model_fields[name]): _heading(model, name) for name, model in owners.items()}

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        *own, help_option = super().get_params(ctx)
        return [*own, *self._headings, help_option]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections = defaultdict(list)
        for option in self.get_params(ctx):
            if isinstance(option, click.Option) and (record := option.get_help_record(ctx)):
                sections[self._headings.get(option) or "Options"].append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)

    def invoke(self, ctx: click.Context) -> None:
        settings = {argument: _validated(model, ctx) for argument, model in self._classes.items()}
        for option in self._headings:
            del ctx.params[str(option.name)]
        ctx.params |= settings
        if isinstance(sys.stdout, io.TextIOWrapper):  # On Windows, a pipe cannot take every lake's name.
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            with rare_collections():
                click.echo(super().invoke(ctx))
        except ChlaError as error:
            # A command that was to write files, and wrote none, has only its failures to tell.
            if isinstance(error, IncompleteError) and (
                error.outcome.files if "out" in ctx.params else error.outcome.messages
            ):
                click.echo(error.outcome)
            error.option_names = {}
            raise click.ClickException(str(error)) from error
        except KeyboardInterrupt:
            click.echo("\nInterrupted. Files that were finished are kept.", err=True)
            ctx.exit(_INTERRUPTED)


def _option(name: str, field: Any) -> click.Option:
    kinds = _leaves(field.annotation)
    choices = [choice for kind in kinds if get_origin(kind) is Literal for choice in get_args(kind)]
    several = get_origin(field.annotation) is tuple
    return click.Option(
        [_flag(name)],
        type=click.Choice(choices, case_sensitive=False) if choices else PATH if kinds[0] is Path else kinds[0],
        is_flag=kinds[0] is bool,
        multiple=several,
        default=field.default,
        show_default=field.default != (),
        help=field.description + " May be repeated." * several,
    )


def _heading(model: Any, name: str) -> str:
    """That of the class which first declares the field."""
    declaring = next(base for base in reversed(model.__mro__) if name in get_annotations(base))
    return getattr(declaring, "heading", "")


def _leaves(annotation: Any) -> list[Any]:
    """The plain types and literals inside optionals, tuples and `Annotated`."""
    if get_origin(annotation) in (None, Literal):
        return [annotation]
    return [leaf for part in get_args(annotation) for leaf in _leaves(part)]


def _validated(model: Any, ctx: click.Context) -> Any:
    """Settings from their options."""
    from pydantic import ValidationError

    try:
        return model(**{name: ctx.params[name] for name in model.model_fields})
    except ValidationError as error:
        problem = error.errors()[0]
        hint = [_flag(str(problem["loc"][0]))] if problem["loc"] else None
        raise click.BadParameter(problem["msg"].removeprefix("Value error, ") + ".", ctx, param_hint=hint) from error


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
