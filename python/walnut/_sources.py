"""From the data that users hold to the sources that the extension reads (see native/sources.h)."""

import importlib.util
import os
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np

from walnut import _arrays, _columns
from walnut._arrays import PathLike
from walnut._errors import Error

__all__ = ["Data", "PathLike", "log_source", "table_source"]


class _ArrowStream(Protocol):
    @property
    def __arrow_c_stream__(self) -> Callable[..., object]: ...


class _DuckDbResult(Protocol):
    def fetchnumpy(self) -> Any: ...


class _SparseMatrix(Protocol):
    def tocsr(self) -> Any: ...


Data: TypeAlias = PathLike | Sequence[PathLike] | _ArrowStream | _DuckDbResult | _SparseMatrix | Mapping[str, Any]


def log_source(data: Any, name: str) -> Any:
    return _matrix(data, name) if hasattr(data, "tocsr") else _source(data, name)


def table_source(data: Any, name: str) -> Any:
    """For items or pairs, which come from one file or one frame."""
    if _is_a(data, "pyarrow", "RecordBatchReader"):  # A job may read its items twice.
        data = data.read_all()
    source = _source(data, name)
    if isinstance(source, list) and len(source) != 1:
        raise Error(f"expected one file or a frame for {name}, got {len(source)} files")
    return source


def is_path(value: object) -> bool:
    return isinstance(value, str | bytes | os.PathLike)


def _is_a(value: object, module: str, kind: str) -> bool:
    """Imports nothing: whoever holds such a value has done that."""
    return isinstance(value, getattr(sys.modules.get(module), kind, ()))


def _source(data: Any, name: str) -> Any:
    if is_path(data) or (isinstance(data, list | tuple) and data and all(map(is_path, data))):
        return [_arrays.path(one, name) for one in ([data] if is_path(data) else data)]
    if _is_a(data, "pandas", "DataFrame"):
        return lambda: _columns.of_pandas(data)
    if _is_a(data, "polars", "LazyFrame"):
        data = data.collect()
    elif hasattr(data, "fetchnumpy") and not hasattr(data, "__arrow_c_stream__"):
        data = _duckdb_rows(data)
    if hasattr(data, "__arrow_c_stream__"):
        return data.__arrow_c_stream__
    if isinstance(data, np.ndarray) and data.dtype.names:
        data = {column: data[column] for column in data.dtype.names}
    if isinstance(data, Mapping):
        columns = _columns.of_mapping(data)
        return lambda: columns
    raise Error(
        f"expected {name} to be a path, a pandas or Polars frame, an Arrow table, a DuckDB result, a dict of columns "
        f"or, for a log, a SciPy matrix; got {type(data).__name__}"
    )


def _duckdb_rows(result: Any) -> Any:
    """Prefers Arrow, because NumPy has no type for DuckDB's decimals and 128-bit integers but floats."""
    if not importlib.util.find_spec("pyarrow"):
        return result.fetchnumpy()
    with warnings.catch_warnings():  # DuckDB advises its users to call con.sql instead.
        warnings.simplefilter("ignore")
        reader = result.to_arrow_reader() if hasattr(result, "to_arrow_reader") else result.fetch_record_batch()
    return reader.read_all()


def _matrix(matrix: Any, name: str) -> tuple[Any, ...]:
    if matrix.ndim != 2:
        raise Error(f"expected {name} to be a matrix of users by items, got the shape {list(matrix.shape)}")
    csr = matrix.tocsr()
    index = "int32" if csr.indptr.dtype == csr.indices.dtype == np.int32 else "int64"
    return (
        *map(int, csr.shape),
        _arrays.converted(csr.indptr, f"{name}.indptr", index),
        _arrays.converted(csr.indices, f"{name}.indices", index),
        _arrays.converted(csr.data, f"{name}.data", "float32"),
    )
