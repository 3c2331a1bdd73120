import math
import threading
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from walnut import _arrays, _errors, _native
from walnut._arrays import Array
from walnut._errors import Error

_ROWS, _COLS = False, True


class SparseEntries(NamedTuple):
    """Observed cells, in any order."""

    indices: ArrayLike  # [nnz, 2]: (row, column), whichever side is being solved.
    values: ArrayLike  # [nnz]
    weights: ArrayLike | None = None  # [nnz], in place of the product of the row and column weights.


class _SparseMatrix(Protocol):
    def tocoo(self) -> Any: ...


Observed: TypeAlias = SparseEntries | tuple[ArrayLike, ArrayLike] | _SparseMatrix


class Projection(NamedTuple):
    ids: Array  # In order of their first appearance among the entries.
    factors: Array


class WalsLoss(NamedTuple):
    total: float
    error: float  # The weighted squared error over all cells, with the value 0 where unobserved.
    penalty: float
    weighted_rmse: float
    total_weight: float  # Of all cells.


def _entries(given: Any, rows: float, cols: float) -> tuple[Array, Array, Array | None]:
    """A matrix may be smaller than `rows` by `cols`, as it is when SciPy infers its shape."""
    if hasattr(given, "tocoo"):
        if given.ndim != 2 or given.shape[0] > rows or given.shape[1] > cols:
            raise Error(f"entries has the shape {list(given.shape)}, which does not fit the model; is it transposed?")
        matrix = given.tocoo()
        given = np.column_stack([matrix.row, matrix.col]), matrix.data
    if not isinstance(given, tuple) or len(given) not in (2, 3):
        raise Error(f"expected entries to be a SciPy matrix or (indices, values), got {type(given).__name__}")
    indices, values, weights = SparseEntries(*given)
    return (
        _arrays.converted(indices, "indices", "int64"),
        _arrays.converted(values, "values", "float32"),
        None if weights is None else _arrays.converted(weights, "weights", "float32"),
    )


def _listed(given: ArrayLike, name: str, dtype: str) -> list[Any]:
    return list(_arrays.converted(given, name, dtype).ravel().tolist())


class WalsModel:
    """Weighted alternating least squares on a plain sparse matrix, as TensorFlow 1's WALSModel had it.

    A cell weighs `unobserved_weight`, and an observed one its row's weight times its column's on top of that. Each of
    those is one number for all or one for each; with both None, every cell weighs the same. The factors start standard
    normal. Methods take the observed cells as a SciPy matrix, as (indices, values) or as SparseEntries.
    """

    def __init__(
        self,
        rows: int,
        cols: int,
        factors: int,
        *,
        unobserved_weight: float = 0.1,
        regularization: float = 0,
        row_weights: ArrayLike | None = 1,
        col_weights: ArrayLike | None = 1,
        seed: int = 0,
    ) -> None:
        self._arguments = (
            _arrays.integer(rows, "rows"),
            _arrays.integer(cols, "cols"),
            _arrays.integer(factors, "factors"),
            _arrays.number(unobserved_weight, "unobserved_weight"),
            _arrays.number(regularization, "regularization"),
            [] if row_weights is None else _listed(row_weights, "row_weights", "float32"),
            [] if col_weights is None else _listed(col_weights, "col_weights", "float32"),
            _arrays.integer(seed, "seed") % 2**64,
        )
        self._native = _native.WalsModel(*self._arguments)
        self._lock = threading.RLock()

    @property
    def row_factors(self) -> Array:
        """A read-only [rows, factors] array, which later updates leave as it is. Assigning copies."""
        return self._factors(_ROWS)

    @row_factors.setter
    def row_factors(self, factors: ArrayLike) -> None:
        self._set_factors(_ROWS, factors, "row_factors")

    @property
    def col_factors(self) -> Array:
        """The same, [cols, factors]."""
        return self._factors(_COLS)

    @col_factors.setter
    def col_factors(self, factors: ArrayLike) -> None:
        self._set_factors(_COLS, factors, "col_factors")

    def fit(self, entries: Observed, sweeps: int, solver: Literal["exact", "cg"] = "exact") -> list[float]:
        """Updates the rows and then the columns, `sweeps` times, and returns the loss after each time.

        The entries must be distinct. "cg" is several times faster, and leaves both sides in a rotated basis.
        """
        if solver not in ("exact", "cg"):
            raise Error(f'expected solver to be "exact" or "cg", got {solver!r}')
        with self._lock:
            return self._native.fit(
                _entries(entries, *self._shape), _arrays.integer(sweeps, "sweeps", bits=32), solver == "exact"
            )

    def update_row_factors(self, entries: Observed, rows: ArrayLike | None = None) -> None:
        """Solves every row exactly, or a batch of `rows` that holds all the entries. An empty row becomes zero.

        Without `rows`, it warns if it erases rows that an earlier call without `rows` solved.
        """
        self._update(_ROWS, entries, rows, "rows")

    def update_col_factors(self, entries: Observed, cols: ArrayLike | None = None) -> None:
        """The same for columns."""
        self._update(_COLS, entries, cols, "cols")

    def project_row_factors(self, entries: Observed, weights: ArrayLike = ()) -> Projection:
        """Solves for new rows and stores nothing. `weights` stands for their row weights, and is 1 by default."""
        return self._project(_ROWS, entries, weights)

    def project_col_factors(self, entries: Observed, weights: ArrayLike = ()) -> Projection:
        """The same for columns."""
        return self._project(_COLS, entries, weights)

    def loss(self, entries: Observed, *, rows: ArrayLike | None = None, cols: ArrayLike | None = None) -> WalsLoss:
        """The loss on distinct entries, or its estimate from a batch of `rows` or of `cols` that holds them all."""
        if rows is not None and cols is not None:
            raise Error("expected a batch of rows or one of cols, got both")
        side, batch, name = (_ROWS, rows, "rows") if cols is None else (_COLS, cols, "cols")
        ids = None if batch is None else _listed(batch, name, "int64")
        with self._lock:
            return WalsLoss(*self._native.loss(side, _entries(entries, *self._shape), ids))

    def __getstate__(self) -> tuple[Any, Array, Array]:
        with self._lock:
            return self._arguments, self.row_factors, self.col_factors

    def __setstate__(self, state: tuple[Any, Array, Array]) -> None:
        self._arguments = state[0]
        self._native = _native.WalsModel(*self._arguments)
        self._lock = threading.RLock()
        self.row_factors, self.col_factors = state[1:]

    @property
    def _shape(self) -> tuple[int, int]:
        return self._arguments[:2]

    def _factors(self, side: bool) -> Array:
        with self._lock:
            factors = self._native.factors(side)
        factors.flags.writeable = False
        return factors

    def _set_factors(self, side: bool, factors: ArrayLike, name: str) -> None:
        with self._lock:
            self._native.set_factors(side, _arrays.converted(factors, name, "float32"))

    def _update(self, side: bool, entries: Observed, batch: ArrayLike | None, name: str) -> None:
        with self._lock:
            self._native.update(
                side, _entries(entries, *self._shape), None if batch is None else _listed(batch, name, "int64")
            )
            erased = self._native.erased_by_last_update
        if erased:
            kind = "column" if side == _COLS else "row"
            message = (
                f"this update set {erased:,} {kind}{'s' * (erased > 1)} to zero that an earlier one had solved, since "
                f"it solves every {kind}; to update only a batch, list the batch's {kind}s in {name}="
            )
            _errors.warn([message])

    def _project(self, side: bool, entries: Observed, weights: ArrayLike) -> Projection:
        rows, cols = self._shape
        given = _entries(entries, rows, math.inf) if side == _COLS else _entries(entries, math.inf, cols)
        with self._lock:
            return Projection(*self._native.project(side, given, _listed(weights, "weights", "float32")))
