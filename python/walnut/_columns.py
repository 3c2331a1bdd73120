"""Columns of pandas or NumPy in Arrow's layout, so that reading them takes no other package."""

import itertools
import numbers
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from walnut import _ids
from walnut._arrays import Array
from walnut._errors import Error
from walnut._results import id_array

_FORMATS = {
    **{np.dtype(f"i{size}"): letter for size, letter in zip((1, 2, 4, 8), "csil", strict=True)},
    **{np.dtype(f"u{size}"): letter for size, letter in zip((1, 2, 4, 8), "CSIL", strict=True)},
    np.dtype(np.float32): "f",
    np.dtype(np.float64): "g",
}
_MOST_KEYS = 100  # Dicts with more keys between them are maps, not records.


class Column(NamedTuple):
    """What the extension's ColumnStream reads."""

    name: str
    format: str
    length: int
    null_count: int
    validity: Array | None
    values: Array
    texts: Sequence[str | bytes]


def of_pandas(frame: Any) -> list[Column]:
    """The named levels of the index count as columns."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    named = [*((name, frame.index.get_level_values(name).to_series()) for name in levels), *frame.items()]
    return [column for name, series in named for column in _flattened(str(name), series, _of_series)]


def of_mapping(columns: Mapping[Any, Any]) -> list[Column]:
    made = [column for name, values in columns.items() for column in _flattened(str(name), values, _of_sequence)]
    for column in made:
        if column.length != made[0].length:
            raise Error(f"column {column.name!r} has {column.length} rows, and {made[0].name!r} has {made[0].length}")
    return made


def _flattened(name: str, values: Any, convert: Callable[[str, Any], Column]) -> list[Column]:
    """A column of dicts becomes a column for each key, such as `user.id`, as the objects of a JSON file do."""
    may_hold_dicts = isinstance(values, list | tuple) or getattr(getattr(values, "dtype", None), "kind", "") in (
        "O",
        "V",
    )
    cells = values if may_hold_dicts and _ids.is_many(values) else ()
    if not isinstance(next(itertools.filterfalse(_ids.is_missing, cells), None), Mapping):
        return [convert(name, values)]
    records: list[Any] = [{} if _ids.is_missing(cell) else cell for cell in values]
    if not all(isinstance(record, Mapping) for record in records):
        return [convert(name, values)]
    keys = dict.fromkeys(key for record in records for key in record)
    if not 0 < len(keys) <= _MOST_KEYS:
        return [convert(name, values)]
    fields = ((f"{name}.{key}", [record.get(key) for record in records]) for key in keys)
    return [column for field, inner in fields for column in _flattened(field, inner, _of_sequence)]


def _of_series(name: str, series: Any) -> Column:
    dtype = series.dtype
    if dtype.kind == "M" and hasattr(dtype, "pyarrow_dtype"):  # Arrow keeps times in UTC, whatever their zone.
        return _of_array(name, series.array.__arrow_array__().to_numpy())
    if dtype.kind == "M" and hasattr(dtype, "unit"):  # With a time zone.
        return _of_array(name, series.dt.tz_convert(None).to_numpy())
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return _of_array(name, series.to_numpy())
    if dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype"):  # Nullable.
        return _of_array(name, series.to_numpy(dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0)), series.isna())
    try:
        codes, distinct = series.factorize()
    except (TypeError, NotImplementedError):  # Cells that hold lists.
        return _of_objects(name, series.tolist())
    return _of_codes(
        name, codes, [one if isinstance(one, str) else _hashable(one) for one in _ids.listed(distinct, name)]
    )


def _of_sequence(name: str, values: Any) -> Column:
    values = _ids.as_listable(values, f"column {name!r}")
    if not _ids.is_many(values) or getattr(values, "ndim", 1) != 1:
        raise Error(f"expected column {name!r} to be a list or a one-dimensional array")
    if isinstance(values, np.ndarray):
        return _of_array(name, np.asarray(values), np.ma.getmaskarray(values))
    return _of_objects(name, _ids.listed(values, f"column {name!r}"))


def _of_array(name: str, values: Array, missing: Any = False) -> Column:
    missing = np.broadcast_to(missing, values.shape)
    kind = values.dtype.kind
    if kind == "M":
        times = values.astype("datetime64[us]")
        return _column(name, "tsu:", times.view(np.int64), missing | np.isnat(times))
    if kind not in "biuf":
        return _of_objects(name, np.where(missing, np.array(None), values.astype(object)).tolist())
    dtype = values.dtype.newbyteorder("=")
    if dtype not in _FORMATS:
        dtype = np.dtype(np.int8 if kind == "b" else np.float64)
    return _column(name, _FORMATS[dtype], values.astype(dtype, copy=False), missing | (values != values))


def _of_objects(name: str, cells: list[Any]) -> Column:
    code_of: dict[Any, int] = {}
    codes = [-1 if _ids.is_missing(cell) else code_of.setdefault(_hashable(cell), len(code_of)) for cell in cells]
    return _of_codes(name, np.array(codes, np.int32), list(code_of))


def _hashable(cell: Any) -> Any:
    if isinstance(cell, Mapping):  # Its keys alone would make all such cells equal.
        return str(cell)
    if _ids.is_many(cell):
        return "|".join(map(str, cell))
    return cell if isinstance(cell, Hashable) else str(cell)


def _of_codes(name: str, codes: Array, distinct: list[Any]) -> Column:
    """Integers stay integers. Any other objects, a mixture included, are read as their text would be in a file."""
    missing = codes < 0
    codes = np.maximum(codes, 0)
    if (integers := id_array(distinct)).dtype.kind in "iu":
        return _of_array(name, integers[codes], missing)
    if all(isinstance(one, float | numbers.Integral) for one in distinct) and _has_rounded_ids(distinct):
        return _of_array(name, np.array(distinct, np.float64)[codes], missing)
    texts = [one if isinstance(one, str | bytes) else _ids.text(one, name) for one in distinct]
    return _column(name, "U", codes.astype(np.int32), missing, texts or [""])


def _has_rounded_ids(cells: list[Any]) -> bool:
    """Such a column stays one of floats, so that the library refuses it if it is asked for ids."""
    return any(isinstance(cell, float) and abs(cell) >= 2**53 for cell in cells)


def _column(name: str, arrow_format: str, values: Array, missing: Array, texts: Sequence[str | bytes] = ()) -> Column:
    nulls = int(np.count_nonzero(missing))
    validity = np.packbits(~missing, bitorder="little") if nulls else None
    return Column(name, arrow_format, len(values), nulls, validity, np.require(values, requirements=["C", "A"]), texts)
