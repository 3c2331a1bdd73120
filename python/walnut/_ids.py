"""Ids are text inside the library. These spell Python's values as a log would."""

import numbers
from collections.abc import Iterable
from typing import Any, TypeAlias
from uuid import UUID

import numpy as np

from walnut import _arrays
from walnut._errors import Error

Id: TypeAlias = str | int | bytes | float | np.integer[Any] | UUID


def is_missing(value: Any) -> bool:
    """None, NaN, NaT or pandas's NA."""
    if isinstance(value, float | np.floating | np.datetime64):
        return bool(value != value)
    return value is None or value is np.ma.masked or type(value).__name__ in ("NAType", "NaTType")


def is_many(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes) and getattr(value, "ndim", 1) != 0


def as_listable(values: Any, name: str) -> Any:
    """Views a DLPack array as NumPy's. An Arrow array stays as it is, since NumPy would turn its nulls into NaN."""
    return values if hasattr(values, "to_pylist") else _arrays.adopted(values, name)


def listed(values: Any, name: str) -> list[Any]:
    """The elements as Python's own values, which is faster than going through an array or a series one by one."""
    if hasattr(values, "columns"):
        raise Error(f"expected a list or one column for {name}, got a whole {type(values).__name__}")
    dtype = getattr(values, "dtype", None)
    dtype = getattr(getattr(dtype, "categories", None), "dtype", dtype)
    if str(dtype).lower() == "float32":  # As a Python float, 0.1 would gain digits.
        return list(np.asarray(values))
    for method in "to_pylist", "to_list", "tolist":
        if hasattr(values, method):
            return list(getattr(values, method)())
    return list(values)


def text(value: Any, name: str) -> str | bytes:
    if isinstance(value, str | bytes):
        return value
    if hasattr(value, "__dlpack__"):
        value = as_listable(value, name)
    if is_missing(value) or is_many(value):
        raise Error(f"expected an id for {name}, got {type(value).__name__ if is_many(value) else value}")
    if isinstance(value, float | np.floating) and value.is_integer():
        digits = str(int(value))
        return digits if abs(int(value)) < 10**18 else min(digits, str(value), key=len)
    return str(int(value)) if isinstance(value, numbers.Integral) else str(value)


def texts(values: Any, name: str, missing: str | None = None) -> list[str | bytes]:
    """One id stands for a list of one."""
    values = as_listable(values, name)
    each = listed(values, name) if is_many(values) else [values]
    return [missing if missing is not None and is_missing(value) else text(value, name) for value in each]
