"""Messages name options as the command line spells them. A caller from Python reads its own arguments instead."""

from collections.abc import Callable
from functools import wraps
from inspect import get_annotations, signature
from typing import Any, TypeVar, cast, get_args

from chla import settings
from chla.errors import ChlaError

Function = TypeVar("Function", bound=Callable[..., Any])


def python_names(function: Callable[..., Any]) -> dict[str, str]:
    """What each option is to a function's caller: --max-depth may be sheet.max_depth, and --lakes is `lakes`."""
    # A setting that the function does not take goes by the class that declares it.
    classes = [kind for name, kind in sorted(vars(settings).items()) if name.endswith("Settings")]
    names = {field: f"{kind.__name__}.{field}" for kind in classes for field in get_annotations(kind)}
    parameters = signature(function).parameters
    for argument, parameter in parameters.items():
        for kind in get_args(parameter.annotation):
            names |= {field: f"{argument}.{field}" for field in getattr(kind, "model_fields", ())}
    names |= {argument: f"`{argument}`" for argument in parameters}
    return {"--" + name.replace("_", "-"): spelt for name, spelt in names.items()}


def naming_arguments(function: Function) -> Function:
    """A public function whose errors name its arguments. Where one calls another, the outer has the last word."""

    @wraps(function)
    def public(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except ChlaError as error:
            error.option_names = python_names(function)
            raise

    return cast(Function, public)
