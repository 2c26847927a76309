"""Shows each function's options as its keywords."""

import inspect
import re
import textwrap
from collections.abc import Callable
from typing import Any, TypeVar, get_args

import xarray as xr

from chaoskit.options.declaration import options_of

Function = TypeVar("Function", bound=Callable[..., Any])

_RETURNS = """\
Returns:
    A Dataset whose `attrs` hold the summary and the settings. Nothing is written unless `out`
    names a store. Bad input raises `InputError`, and warnings are issued as `ChaoskitWarning`."""


def spelt_out(function: Function) -> Function:
    """Lists the group behind `**options` in the signature and the docstring, for `help`."""
    signature = inspect.signature(function)
    *parameters, options = signature.parameters.values()
    (group,) = get_args(options.annotation)
    lines = [inspect.getdoc(function) or "", "", "Keyword Args:"]
    for name, option in options_of(group).items():
        hint = get_args(group.__annotations__[name])[0]
        hint = getattr(hint, "__forward_arg__", hint)
        parameters.append(
            inspect.Parameter(name, options.KEYWORD_ONLY, default=option.default, annotation=hint)
        )
        text = re.sub(r"--([\w-]+)", lambda m: f"`{m[1].replace('-', '_')}`", option.description)
        lines += textwrap.wrap(f"    {name}: {text}", 96, subsequent_indent=" " * 8)
    lines += ["", _RETURNS] if signature.return_annotation is xr.Dataset else []
    function.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    function.__doc__ = "\n".join(lines)
    return function
