"""implicit's ALS: the objective of Hu, Koren and Volinsky, on Walnut's solver."""

from __future__ import annotations

import logging
import numbers
import time
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from walnut import _native
from walnut._arrays import Array
from walnut._errors import Error
from walnut._runtime import reporting
from walnut.compat.implicit._classes import ModelFitError
from walnut.compat.implicit._matrices import as_csr, confidences, floats, generator, observations
from walnut.compat.implicit._ranking import FactorRanking

__all__ = ["AlternatingLeastSquares"]

Callback = Callable[[int, float, float | None], object]
Self = TypeVar("Self", bound="AlternatingLeastSquares")

_log = logging.getLogger("implicit")
_NO_GPU = "Walnut runs on the CPU alone"
_SAVED = (
    *("user_factors", "item_factors", "factors", "regularization", "alpha", "iterations"),
    *("use_native", "use_cg", "cg_steps", "calculate_training_loss", "num_threads"),
)


class AlternatingLeastSquares(FactorRanking):
    """Factorises a matrix of users by items whose entries, times `alpha`, are confidences. A negative one is a dislike.

    The arguments are those of implicit. `use_cg=False` solves each row exactly, `num_threads=0` takes every core, and
    `use_native` changes nothing. The arithmetic is float32, whichever `dtype` the factors are stored in.
    """

    def __init__(
        self,
        factors: int = 100,
        regularization: float = 0.01,
        alpha: float = 1.0,
        dtype: DTypeLike = np.float32,
        use_native: bool = True,
        use_cg: bool = True,
        use_gpu: bool = False,
        iterations: int = 15,
        calculate_training_loss: bool = False,
        num_threads: int = 0,
        random_state: int | np.random.Generator | np.random.RandomState | None = None,
    ) -> None:
        if use_gpu:
            raise ValueError(_NO_GPU)
        super().__init__()
        self.factors = factors
        self.regularization = regularization
        self.alpha = alpha
        self.dtype: np.dtype[Any] = np.dtype(dtype)
        self.use_native = use_native
        self.use_cg = use_cg
        self.iterations = iterations
        self.calculate_training_loss = calculate_training_loss
        self.num_threads = num_threads
        self.random_state = random_state
        self.fit_callback: Callback | None = None
        self.cg_steps = 3  # Only saved and loaded: each row takes as many steps as it needs.

    def fit(self, user_items: Any, show_progress: bool = True, callback: Callback | None = None) -> None:
        """Sets user_factors and item_factors, starting from those that the model has.

        After each iteration, `callback` gets its number, its seconds, and the loss if calculate_training_loss is set.
        """
        if self.regularization < 0:
            raise ValueError(f"expected regularization to be 0 or more, got {self.regularization}")
        matrix = as_csr(user_items)
        users, items = matrix.shape
        confidence = confidences(matrix, self.alpha)
        if not np.isfinite(confidence).all():
            raise ModelFitError("NaN encountered in factors: user_items, times alpha, must be finite")
        total_weight = np.abs(confidence).sum(dtype=np.float64) + (users * items - matrix.nnz)
        dislikes = -confidence[confidence < 0].sum(dtype=np.float64)  # implicit's loss has this constant in it.
        by_user = observations(matrix, self.alpha, items)
        by_item = by_user.transposed()
        self._start(users, items)

        callback = callback or self.fit_callback
        loss = None
        with reporting(None if show_progress else False) as report:
            for iteration in range(self.iterations):
                started = time.perf_counter()
                total_loss = self._run_epoch(by_user, by_item)
                if self.calculate_training_loss:
                    loss = float((total_loss + dislikes) / max(total_weight, np.finfo(float).tiny))
                    if not show_progress:
                        _log.info("loss %.4f", loss)
                if report:
                    report("fitting" if loss is None else f"fitting, loss {loss:.4f}", iteration + 1, self.iterations)
                if callback:
                    callback(iteration, time.perf_counter() - started, loss)
        if loss is not None:
            _log.info("Final training loss %.4f", loss)

    def recalculate_user(self, userid: Any, user_items: Any) -> Array:
        """The exact factors for one user or an array of them, from a row of `user_items` each. Stores nothing."""
        return self._fold_in(userid, as_csr(user_items), self.item_factors, self.YtY, "user")

    def recalculate_item(self, itemid: Any, item_users: Any) -> Array:
        """The same for items, from their rows of the transposed matrix."""
        return self._fold_in(itemid, as_csr(item_users), self.user_factors, self.XtX, "item")

    def partial_fit_users(self, userids: Any, user_items: Any) -> None:
        """Stores what recalculate_user gives. New ids lengthen user_factors, with zeros in any gap."""
        self.user_factors = _with_rows(self.user_factors, userids, self.recalculate_user(userids, user_items))

    def partial_fit_items(self, itemids: Any, item_users: Any) -> None:
        """The same for items."""
        self.item_factors = _with_rows(self.item_factors, itemids, self.recalculate_item(itemids, item_users))

    def explain(
        self, userid: int, user_items: Any, itemid: int, user_weights: Any = None, N: int = 10
    ) -> tuple[float, list[tuple[int, float]], Any]:
        """The score of an item, the N liked items that add most to it with their parts, and `user_weights`.

        `user_items` is the whole matrix. `user_weights` is the user's system as scipy.linalg.cho_factor gives it, and
        passing it back saves that work for the next item.
        """
        from scipy.linalg import cho_factor, cho_solve

        row = as_csr(user_items)[[userid]]
        confidence = confidences(row, self.alpha).astype(np.float64)
        vectors = self.item_factors[row.indices].astype(np.float64)
        if user_weights is None:  # The caller gets SciPy's float64 factor back, so SciPy solves this one system.
            system = self.YtY + (vectors.T * (np.abs(confidence) - 1)) @ vectors
            # Without regularisation, the rounding of the Gramian could make a singular system indefinite.
            ridge = self.regularization or 1e-6 * system.diagonal().max() or 1.0
            user_weights = cho_factor(system + ridge * np.eye(len(system)))
        solution = cho_solve(user_weights, self.item_factors[itemid])
        parts = _native.contributions(floats(solution), floats(vectors), floats(confidence)).astype(np.float64)
        liked = sorted(zip(parts[confidence >= 0], row.indices[confidence >= 0], strict=True), reverse=True)
        return sum((part for part, _ in liked), 0.0), [(item, part) for part, item in liked[:N]], user_weights

    @property
    def YtY(self) -> Array:
        """The Gramian of the item factors."""
        if self._YtY is None:
            self._YtY = self._gramian(self.item_factors)
        return self._YtY

    @property
    def XtX(self) -> Array:
        """The Gramian of the user factors."""
        if self._XtX is None:
            self._XtX = self._gramian(self.user_factors)
        return self._XtX

    @property
    def solver(self) -> Callable[..., None]:
        """solver(Cui, X, Y, regularization, num_threads=0) sets each row of X to its exact solution, given Y."""
        return _least_squares

    def to_gpu(self) -> NoReturn:
        """Raises ValueError, as implicit does where it has no GPU."""
        raise ValueError(_NO_GPU)

    def save(self, fileobj_or_path: Any) -> None:
        """Writes an .npz file that implicit loads too."""
        fields: dict[str, Any] = {name: getattr(self, name) for name in _SAVED} | {"dtype": self.dtype.name}
        if isinstance(self.random_state, numbers.Integral):  # A generator would need pickle.
            fields["random_state"] = self.random_state
        np.savez(fileobj_or_path, **{name: value for name, value in fields.items() if value is not None})

    @classmethod
    def load(cls: type[Self], fileobj_or_path: Any) -> Self:
        """Reads what this class or implicit saved."""
        if isinstance(fileobj_or_path, str):
            fileobj_or_path = fileobj_or_path.removesuffix(".npz") + ".npz"
        model = cls()
        with np.load(fileobj_or_path, allow_pickle=False) as fields:
            for name, value in fields.items():
                setattr(model, name, value.item() if value.ndim == 0 else value)
        model.dtype = np.dtype(model.dtype)
        return model

    def _start(self, users: int, items: int) -> None:
        """Rows that the model lacks get the random values that implicit draws from the same seed."""
        random = generator(self.random_state)
        widths = {np.shape(kept)[1] for kept in (self.user_factors, self.item_factors) if kept is not None}
        if len(widths) > 1:
            raise ValueError(f"user_factors and item_factors differ in their number of columns: {sorted(widths)}")
        width = widths.pop() if widths else self.factors

        def resized(kept: Array | None, rows: int) -> Array:
            if kept is not None and len(kept) >= rows:
                return np.require(kept if len(kept) == rows else kept[:rows], self.dtype, ["C", "A", "W", "E"])
            fresh: Array = random.random((rows, width), dtype=self.dtype)
            fresh *= 0.01
            if kept is not None:
                fresh[: len(kept)] = kept
            return fresh

        self.user_factors, self.item_factors = resized(self.user_factors, users), resized(self.item_factors, items)

    def _run_epoch(self, by_user: _native.Sparse, by_item: _native.Sparse) -> float:
        stored = self.user_factors, self.item_factors
        users, items = map(floats, stored)
        if users.size == 0 or items.size == 0:
            return 0
        try:
            return _native.run_epoch(
                by_user, by_item, users, items, self.regularization, not self.use_cg, self.num_threads
            )
        except Error as error:
            if "overflowed" not in str(error):
                raise
            raise ModelFitError("NaN encountered in factors: lower alpha, or raise regularization") from None
        finally:
            stored[0][...], stored[1][...] = users, items  # Copies nothing if they are float32.
            self.user_factors, self.item_factors = stored

    def _gramian(self, factors: Array) -> Array:
        return _native.gramian(floats(factors), self.num_threads).astype(factors.dtype, copy=False)

    def _fold_in(self, ids: Any, matrix: Any, fixed: Array, gramian: Array, side: str) -> Array:
        self._check_rows(ids, matrix, side)
        rows = observations(matrix, self.alpha, len(fixed))
        solved = _native.solve(rows, floats(fixed), floats(gramian), self.regularization, self.num_threads)
        return (solved[0] if np.ndim(ids) == 0 else solved).astype(self.dtype, copy=False)


def _least_squares(Cui: Any, X: Array, Y: Array, regularization: float, num_threads: int = 0) -> None:
    fixed = floats(Y)
    gramian = _native.gramian(fixed, num_threads)
    X[...] = _native.solve(observations(Cui, 1, len(Y)), fixed, gramian, regularization, num_threads)


def _with_rows(factors: Array, ids: Any, rows: Array) -> Array:
    missing = int(np.max(ids)) + 1 - len(factors)
    if missing > 0:
        factors = np.pad(factors, [(0, missing), (0, 0)])
    factors[np.asarray(ids)] = rows
    return factors
