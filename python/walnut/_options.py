"""Keyword arguments, spelled as the command's flags would be. The library's one table parses and checks them."""

import datetime
import inspect
import textwrap
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

from walnut import _arrays, _ids, _native, _sources
from walnut._errors import Error
from walnut._native import Job, Option, OptionType

Function = TypeVar("Function", bound=Callable[..., Any])


def spelled(job: Job, keywords: Mapping[str, Any], model: _native.Model | None = None) -> dict[str, Any]:
    """None stands for an option that is left out. `model` is the one whose columns `where` names, if it exists yet."""
    options = {}
    for name, value in keywords.items():
        if name == "tune":
            name, value = "no_tune", None if value is None else not _switch(value, name)
        option = _native.find_option(job, name)
        if value is not None:
            options[name] = _spell(option, value, model)
    return options


def documented(job: Job, *, trains: bool = True) -> Callable[[Function], Function]:
    """Ends a function's docstring with the help for the job's options."""

    def describe(option: Option) -> str:
        name = "tune=False" if option.name == "no_tune" else option.name
        choices = f" ({option.value})" if option.type is OptionType.TEXT and "|" in option.value else ""
        return textwrap.fill(f"{name}{choices}: {option.help}", 100, initial_indent=" " * 4, subsequent_indent=" " * 8)

    def decorate(function: Function) -> Function:
        options = [option for option in _native.options_of(job) if trains or not option.is_for_training]
        lines = [inspect.cleandoc(function.__doc__ or ""), "", "Options:", *map(describe, options)]
        function.__doc__ = "\n".join(lines)
        return function

    return decorate


def _joint(name: str, key: str, model: _native.Model | None) -> str:
    """What stands between a key and its value. A key of `where` may bring its own operator, as in {"price<": 20}."""
    if name == "where" and key.rstrip().endswith(("<", ">", "<=", ">=", "!=")):
        columns = model.attribute_columns() if model else []
        return "=" if key.lower() in map(str.lower, columns) else ""
    return ":" if name == "boost" else "="


def _spell(option: Option, value: Any, model: _native.Model | None) -> Any:
    name = option.name
    match option.type:
        case OptionType.SWITCH:
            return ["true" if _switch(value, name) else "false"]
        case OptionType.IDS:
            return _ids.texts(value, name)
        case OptionType.PAIRS if isinstance(value, Mapping):
            texts = {str(key): "|".join(map(str, one)) if _ids.is_many(one) else one for key, one in value.items()}
            return [f"{key}{_joint(name, key, model)}{text}" for key, text in texts.items()]
        case OptionType.PAIRS if _ids.is_many(value):
            return [str(pair) for pair in value]
        case OptionType.TABLE:
            return _sources.table_source(value, name)
        case OptionType.MODEL if isinstance(getattr(value, "_native", None), _native.Model):
            return value._native
        case OptionType.MODEL | OptionType.PATH:
            return [_arrays.path(value, name)]
        case OptionType.DURATION if isinstance(value, datetime.timedelta | np.timedelta64):
            return [f"{value / np.timedelta64(1, 's')}s"]
        case OptionType.TIME if isinstance(value, datetime.date):
            return [value.isoformat()]
        case OptionType.TEXT if name in ("model", "hide_events", "item_features", "user_features") and _ids.is_many(
            value
        ):
            return [",".join(map(str, value))]
        case OptionType.TEXT if isinstance(value, bool) and "auto|none" in option.value:
            return ["auto" if value else "none"]
        case OptionType.TEXT if isinstance(value, bool) and "yes|no" in option.value:
            return ["yes" if value else "no"]
    return [str(value)]


def _switch(value: Any, name: str) -> bool:
    if not isinstance(value, int | np.bool_):
        raise Error(f"expected {name} to be True or False, got {value!r}")
    return bool(value)
