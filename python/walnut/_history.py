"""What a visitor did, as the extension takes it."""

import datetime
import math
import numbers
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from walnut import _arrays, _ids
from walnut._errors import Error

Time: TypeAlias = datetime.datetime | np.datetime64 | float
Texts: TypeAlias = list[str | bytes]
# Items, values, types, times, and the columns and the values of features.
History: TypeAlias = tuple[Texts, list[float], Texts, list[int], Texts, Texts]

_LATEST_SECOND = 253_402_300_799  # Of the year 9999.


def microseconds(time: Any) -> int:
    if not _ids.is_missing(time):
        if isinstance(time, np.datetime64):
            return int(time.astype("datetime64[us]").astype(np.int64))
        if isinstance(time, datetime.datetime):
            time = time.replace(tzinfo=time.tzinfo or datetime.timezone.utc).timestamp()
        if isinstance(time, numbers.Real) and math.fabs(time) <= _LATEST_SECOND:
            return round(float(time) * 1e6)
    raise Error(f"expected time to be a datetime or seconds since 1970, got {time!r}")


def _columns_and_values(features: Any) -> tuple[Texts, Texts]:
    """A list's values become features of their own, and a missing value is left out."""
    if not hasattr(features, "items"):
        raise Error(f"expected features to map columns to values, such as {{'age': 31}}; got {features!r}")
    pairs = [
        (str(column), str(value))
        for column, cell in features.items()
        for value in (cell if _ids.is_many(cell) else [cell])
        if not _ids.is_missing(value)
    ]
    return [column for column, _ in pairs], [value for _, value in pairs]


def given(user: Any, history: Any, values: ArrayLike | None, types: Any, times: Any, features: Any) -> History | None:
    """None for a question about a user."""
    details = {"values": values, "types": types, "times": times}
    if features is not None and user is not None:
        raise Error("expected a user or a visitor's features, got both")
    if features is not None and history is None:
        history = []
    if history is None:
        for name, detail in details.items():
            if detail is not None:
                raise Error(f"{name} goes with history")
        return None
    if user is not None:
        raise Error("expected a user or a history, got both")
    if isinstance(history, Mapping):
        if values is not None:
            raise Error("expected values in history or beside it, got both")
        values = list(history.values())
    parts: History = (
        _ids.texts(history, "history"),
        [] if values is None else _arrays.converted(values, "values", "float32", rank=1).tolist(),
        [] if types is None else _ids.texts(types, "types", missing=""),
        [] if times is None else [microseconds(time) for time in _arrays.each(times, "times")],
        *_columns_and_values({} if features is None else features),
    )
    for name, count in ("values", len(parts[1])), ("types", len(parts[2])), ("times", len(parts[3])):
        if details[name] is not None and count != len(parts[0]):
            raise Error(f"expected as many {name} as history has items, {len(parts[0])}; got {count}")
    return parts
