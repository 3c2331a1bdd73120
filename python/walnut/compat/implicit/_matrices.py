"""SciPy matrices and NumPy factors, as the solver and the search take them."""

import time
from typing import Any

import numpy as np

from walnut import _errors, _native
from walnut._arrays import Array
from walnut.compat.implicit._classes import ParameterWarning

Seed = int | np.random.Generator | np.random.RandomState | None

NONE = np.empty(0, np.float32)


def is_csr_matrix(matrix: Any) -> bool:
    from scipy.sparse import csr_matrix

    return isinstance(matrix, csr_matrix)


def as_csr(matrix: Any) -> Any:
    """With each cell stored once. The caller's matrix stays as it is."""
    csr = matrix if is_csr_matrix(matrix) else _converted(matrix)
    if not csr.has_canonical_format:
        csr = csr.copy()
        csr.sum_duplicates()
    return csr


def _converted(matrix: Any) -> Any:
    started = time.perf_counter()
    csr = matrix.tocsr()
    seconds = time.perf_counter() - started
    # Users filter this warning by how it starts.
    message = f"Method expects CSR input, and was passed {type(matrix).__name__}; converting it took {seconds:.3f} s"
    _errors.warn([message], ParameterWarning)
    return csr


def generator(seed: Seed) -> np.random.Generator:
    """Draws the numbers that implicit draws from the same seed."""
    return np.random.default_rng(seed.randint(2**31) if isinstance(seed, np.random.RandomState) else seed)


def floats(array: Any) -> Array:
    return np.require(array, np.float32, ["C", "A", "E"])


def pattern(csr: Any, width: int, weights: Array = NONE, values: Array = NONE) -> _native.Sparse:
    columns = csr.indices[: csr.nnz]
    if len(columns) and not 0 <= columns.min() <= columns.max() < width:
        raise IndexError(f"the matrix has an entry in column {columns.max()}, and the model has only {width} of them")
    return _native.sparse(csr.indptr.astype(np.int64), np.ascontiguousarray(columns, np.int32), weights, values, width)


def confidences(csr: Any, alpha: float) -> Array:
    return floats(csr.data[: csr.nnz]) * np.float32(alpha)


def observations(csr: Any, alpha: float, width: int) -> _native.Sparse:
    """A cell of confidence c weighs |c| in all, where an empty one weighs 1. Its target is 1 if c > 0, and else 0."""
    confidence = confidences(csr, alpha)
    liked = confidence > 0
    return pattern(csr, width, np.abs(confidence) - np.float32(1), NONE if liked.all() else floats(liked))
