"""Shows a function's `**options` one by one in its signature and its help."""

import inspect
import textwrap
from collections.abc import Callable
from typing import Any, TypeVar

from .._options import DEFAULTS, SPECS

Function = TypeVar("Function", bound=Callable[..., Any])


def takes_options(function: Function) -> Function:
    signature = inspect.signature(function)
    named = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
    options = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
        for name, default in DEFAULTS.items()
    ]
    function.__signature__ = signature.replace(parameters=named + options)  # type: ignore[attr-defined]

    entries = [
        f"{name} : default {DEFAULTS[name]!r}\n"
        + textwrap.indent(textwrap.fill(spec.help, 84), "    ")
        for name, spec in SPECS.items()
    ]
    section = "\n\nOther Parameters\n----------------\n" + "\n".join(entries)
    function.__doc__ = inspect.cleandoc(function.__doc__ or "") + section
    return function
