"""A log's users and items to a sparse matrix, by pandas, Polars and DuckDB, each helped by Arrow and NumPy.

Polars and DuckDB are imported only by their own jobs, so that they add nothing to the others' peak memory.
"""

import os
import time
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd  # Arrow would import it on the clock of any job.
import pyarrow
import pyarrow.compute
import pyarrow.csv
import scipy.sparse

from peers.jobs import main


def _numbered(ids: Any) -> Any:
    """Numbers the distinct ids of an Arrow column from 0. Arrow does it faster than these libraries' own ways."""
    return pyarrow.compute.dictionary_encode(ids).combine_chunks().indices.to_numpy()


def _matrix(rows: Any, columns: Any) -> Any:
    """CSR with a 1 for each pair. NumPy sorts the pairs as integer keys faster than SciPy converts them from COO."""
    height, width = int(rows.max()) + 1, int(columns.max()) + 1
    keys = rows.astype(np.uint32 if height * width < 2**32 else np.uint64)
    keys *= width
    keys += columns.view(np.uint32)
    keys.sort()
    is_first = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=is_first[1:])
    keys = keys[is_first]
    offsets = np.searchsorted(keys, np.arange(height + 1, dtype=keys.dtype) * width)
    keys %= width
    return scipy.sparse.csr_matrix((np.ones(len(keys), np.float32), keys.astype(np.int32), offsets), (height, width))


def _result(matrix: Any, start: float, library: str) -> dict[str, object]:
    seconds = time.perf_counter() - start
    counts = {"users": matrix.shape[0], "items": matrix.shape[1], "pairs": matrix.nnz}
    versions = {package: version(package) for package in (library, "pyarrow", "numpy", "scipy")}
    return {"seconds": seconds, **counts, "versions": versions}


def pandas(log: str, threads: int) -> dict[str, object]:
    pyarrow.set_cpu_count(threads)
    start = time.perf_counter()
    frame = pd.read_csv(log, engine="pyarrow", usecols=["user", "item"], dtype_backend="pyarrow")
    rows, columns = (_numbered(frame.pop(name).array.__arrow_array__()) for name in ("user", "item"))
    return _result(_matrix(rows, columns), start, "pandas")


def polars(log: str, threads: int) -> dict[str, object]:
    os.environ["POLARS_MAX_THREADS"] = str(threads)  # Polars reads it when it is imported.
    import polars as pl

    start = time.perf_counter()
    items = pl.col("item").cast(pl.Categorical).to_physical()
    frame = pl.scan_csv(log).select("user", items).collect(engine="streaming")
    rows = _numbered(pyarrow.chunked_array(frame.drop_in_place("user")))
    return _result(_matrix(rows, frame.drop_in_place("item").to_numpy()), start, "polars")


def duckdb(log: str, threads: int) -> dict[str, object]:
    import duckdb as db

    connection = db.connect(config={"threads": threads, "preserve_insertion_order": False})
    start = time.perf_counter()
    table = connection.read_csv(log).select("user", "item").to_arrow_table()
    rows, columns = _numbered(table["user"]), _numbered(table["item"])
    del table
    return _result(_matrix(rows, columns), start, "duckdb")


if __name__ == "__main__":
    main(pandas, polars, duckdb)
