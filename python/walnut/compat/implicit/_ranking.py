"""The questions that implicit asks of two factor matrices."""

import warnings
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from walnut import _native
from walnut._arrays import Array
from walnut.compat.implicit._matrices import NONE, floats, is_csr_matrix, pattern


def _norms(factors: Array) -> Any:
    """Never zero, so that a cosine is never NaN."""
    norms = np.linalg.norm(factors, axis=-1)
    return np.where(norms == 0, norms.dtype.type(1e-10), norms)


def _index(ids: Any) -> Any:
    """NumPy would take a tuple for an index on each axis, and an empty one for every row."""
    return list(ids) if isinstance(ids, tuple) else ids


def _subset(ids: Any, filtered: Any, count: int, name: str) -> Array:
    if filtered is not None and len(filtered):
        raise ValueError(f"Can't set both {name} and filter_{name} in one call")
    subset = np.array(ids)
    if subset.dtype.kind not in "iu" or subset.size == 0 or not 0 <= subset.min() <= subset.max() < count:
        raise IndexError(f"expected {name} to hold one id or more, each from 0 to {count - 1}")
    return subset


class FactorRanking(ABC):
    num_threads: int

    def __init__(self) -> None:
        self.user_factors = None
        self.item_factors = None

    @property
    def user_factors(self) -> Any:
        """[users, factors], or None before a fit. It may be assigned."""
        return self._user_factors

    @user_factors.setter
    def user_factors(self, factors: Any) -> None:
        self._user_factors = factors
        self._user_norms: Array | None = None
        self._XtX: Array | None = None

    @property
    def item_factors(self) -> Any:
        """[items, factors], or None before a fit. It may be assigned."""
        return self._item_factors

    @item_factors.setter
    def item_factors(self, factors: Any) -> None:
        self._item_factors = factors
        self._item_norms: Array | None = None
        self._YtY: Array | None = None

    @property
    def user_norms(self) -> Array:
        if self._user_norms is None:
            self._user_norms = _norms(self.user_factors)
        return self._user_norms

    @property
    def item_norms(self) -> Array:
        if self._item_norms is None:
            self._item_norms = _norms(self.item_factors)
        return self._item_norms

    @abstractmethod
    def recalculate_user(self, userid: Any, user_items: Any) -> Array: ...

    @abstractmethod
    def recalculate_item(self, itemid: Any, item_users: Any) -> Array: ...

    def recommend(
        self,
        userid: Any,
        user_items: Any,
        N: int = 10,
        filter_already_liked_items: bool = True,
        filter_items: Any = None,
        recalculate_user: bool = False,
        items: Any = None,
    ) -> tuple[Array, Array]:
        """The ids and scores of the N best items: two vectors for one user, or two matrices for an array of users.

        `user_items` has a row for each of those users. `items` are the only ones to rank, and `filter_items` those to
        leave out. If too few remain, filtered items follow at the lowest score, and then item 0 at the score 0.
        """
        if filter_already_liked_items or recalculate_user:
            if not is_csr_matrix(user_items):
                raise ValueError(f"user_items needs to be a CSR sparse matrix, got {type(user_items).__name__}")
            self._check_rows(userid, user_items, "user")
        queries = self.recalculate_user(userid, user_items) if recalculate_user else self.user_factors[_index(userid)]
        seen = user_items if filter_already_liked_items else None
        if items is None:
            return self._best(queries, self.item_factors, N, filter_items, seen=seen)
        items = np.sort(_subset(items, filter_items, len(self.item_factors), "items"))
        if seen is not None:
            seen = seen[:, items[items < seen.shape[1]]]
            seen.eliminate_zeros()
        places, scores = self._best(queries, self.item_factors[items], min(N, len(items)), None, seen=seen)
        return items[places], scores

    def similar_items(
        self,
        itemid: Any,
        N: int = 10,
        recalculate_item: bool = False,
        item_users: Any = None,
        filter_items: Any = None,
        items: Any = None,
    ) -> tuple[Array, Array]:
        """The ids and cosines of the N nearest items, of which the first is the item itself."""
        queries = self.recalculate_item(itemid, item_users) if recalculate_item else self.item_factors[_index(itemid)]
        return self._nearest(queries, self.item_factors, self.item_norms, N, filter_items, items, "items")

    def similar_users(
        self, userid: Any, N: int = 10, filter_users: Any = None, users: Any = None
    ) -> tuple[Array, Array]:
        """The same for users."""
        queries = self.user_factors[_index(userid)]
        return self._nearest(queries, self.user_factors, self.user_norms, N, filter_users, users, "users")

    def recommend_all(
        self,
        user_items: Any,
        N: int = 10,
        recalculate_user: bool = False,
        filter_already_liked_items: bool = True,
        filter_items: Any = None,
        users_items_offset: int = 0,
    ) -> Array:
        """Deprecated: the ids that `recommend` gives for every row, the first being user `users_items_offset`."""
        warnings.warn("recommend_all is deprecated; pass an array of users to recommend", DeprecationWarning, 2)
        users = users_items_offset + np.arange(user_items.shape[0])
        return self.recommend(users, user_items, N, filter_already_liked_items, filter_items, recalculate_user)[0]

    def rank_items(
        self, userid: Any, user_items: Any, selected_items: Any, recalculate_user: bool = False
    ) -> tuple[Array, Array]:
        """Deprecated: `recommend` with `items`, and with liked items left in."""
        warnings.warn("rank_items is deprecated; pass items to recommend", DeprecationWarning, 2)
        return self.recommend(
            userid,
            user_items,
            filter_already_liked_items=False,
            recalculate_user=recalculate_user,
            items=selected_items,
        )

    @staticmethod
    def _check_rows(ids: Any, matrix: Any, side: str) -> None:
        if matrix.shape[0] != (count := 1 if np.ndim(ids) == 0 else len(ids)):
            raise ValueError(f"the matrix must contain 1 row for every {side} given: {count}, not {matrix.shape[0]}")

    def _nearest(
        self, queries: Array, factors: Array, norms: Array, count: int, filtered: Any, only: Any, name: str
    ) -> tuple[Array, Array]:
        if only is not None:
            only = _subset(only, filtered, len(factors), name)
            factors, norms = factors[only], norms[only]
        places, scores = self._best(queries, factors, count, filtered, scales=floats(1 / norms))
        with np.errstate(over="ignore"):  # The padding's score may pass the lowest float.
            scores /= _norms(queries)[..., np.newaxis]
        return places if only is None else only[places], scores

    def _best(
        self, queries: Array, factors: Array, count: int, filtered: Any, *, seen: Any = None, scales: Array = NONE
    ) -> tuple[Array, Array]:
        if count < 0:
            raise ValueError(f"expected N to be 0 or more, got {count}")
        allowed = np.ones(0 if filtered is None else len(factors), np.uint8)
        if filtered is not None:
            allowed[_index(filtered)] = 0
        excluded = None if seen is None else pattern(seen, len(factors))
        batch = floats(np.atleast_2d(queries))
        ids, scores = _native.top_k(batch, floats(factors), scales, allowed, excluded, int(count), self.num_threads)
        if queries.dtype == np.float64:
            scores = np.where(scores == np.finfo(np.float32).min, np.finfo(np.float64).min, scores.astype(np.float64))
        return (ids[0], scores[0]) if queries.ndim == 1 else (ids, scores)
