"""implicit's splits and ranking metrics, for any model with its `recommend`.

The metrics follow implicit's definitions, so that a script's numbers stay comparable. Its precision is not the usual
one: it divides all hits by the most that the lists could have had.
"""

from typing import Any

import numpy as np

from walnut._arrays import Array
from walnut._runtime import reporting
from walnut.compat.implicit._matrices import Seed, generator

__all__ = [
    "AUC_at_k",
    "leave_k_out_split",
    "mean_average_precision_at_k",
    "ndcg_at_k",
    "precision_at_k",
    "ranking_metrics_at_k",
    "train_test_split",
]

_USERS_PER_BATCH = 1000


def train_test_split(ratings: Any, train_percentage: float = 0.8, random_state: Seed = None) -> tuple[Any, Any]:
    """Puts each entry in the training matrix with this probability. The test matrix keeps only positive entries."""
    entries = ratings.tocoo()
    is_for_training = generator(random_state).random(entries.nnz) < train_percentage
    test = _subset(entries, ~is_for_training)
    test.data[test.data < 0] = 0
    test.eliminate_zeros()
    return _subset(entries, is_for_training), test


def leave_k_out_split(
    ratings: Any, K: int = 1, train_only_size: float = 0.0, random_state: Seed = None
) -> tuple[Any, Any]:
    """Holds out K random entries of each user with more than K + 1, but spares a share `train_only_size` of users."""
    if K < 1:
        raise ValueError(f"expected K to be 1 or more, got {K}")
    if not 0 <= train_only_size < 1:
        raise ValueError(f"expected train_only_size to be at least 0 and below 1, got {train_only_size}")
    entries, random = ratings.tocoo(), generator(random_state)
    counts = np.bincount(entries.row, minlength=entries.shape[0])
    is_tested = counts > K + 1
    if train_only_size > 0 and entries.nnz > 0:
        users = np.flatnonzero(counts)
        is_tested[random.choice(users, max(1, int(train_only_size * len(users))), replace=False)] = False

    shuffled = np.lexsort((random.random(entries.nnz), entries.row))
    place_in_row = np.empty(entries.nnz, np.int64)
    place_in_row[shuffled] = np.arange(entries.nnz) - np.repeat(np.cumsum(counts) - counts, counts)
    is_held_out = is_tested[entries.row] & (place_in_row < K)
    return _subset(entries, ~is_held_out), _subset(entries, is_held_out)


def ranking_metrics_at_k(
    model: Any,
    train_user_items: Any,
    test_user_items: Any,
    K: int = 10,
    show_progress: bool = True,
    num_threads: int = 1,
) -> dict[str, float]:
    """Returns "precision", "map", "ndcg" and "auc" over the users who have test entries.

    `num_threads` changes nothing, since the model has its own.
    """
    from scipy.sparse import csr_matrix

    train, test = csr_matrix(train_user_items), csr_matrix(test_user_items, copy=True)
    test.sum_duplicates()
    users = np.flatnonzero(np.diff(test.indptr)).astype(np.int32)
    if len(users) == 0:
        raise ZeroDivisionError("test_user_items has no entries to score")
    hits = []
    with reporting(None if show_progress else False) as report:
        for start in range(0, len(users), _USERS_PER_BATCH):
            batch = users[start : start + _USERS_PER_BATCH]
            hits.append(_hits(model.recommend(batch, train[batch], N=K)[0], test[batch]))
            if report:
                report("scoring", start + len(batch), len(users))
    return _metrics(np.concatenate(hits), np.diff(test.indptr)[users], test.shape[1])


def precision_at_k(
    model: Any,
    train_user_items: Any,
    test_user_items: Any,
    K: int = 10,
    show_progress: bool = True,
    num_threads: int = 1,
) -> float:
    return ranking_metrics_at_k(model, train_user_items, test_user_items, K, show_progress, num_threads)["precision"]


def mean_average_precision_at_k(
    model: Any,
    train_user_items: Any,
    test_user_items: Any,
    K: int = 10,
    show_progress: bool = True,
    num_threads: int = 1,
) -> float:
    return ranking_metrics_at_k(model, train_user_items, test_user_items, K, show_progress, num_threads)["map"]


def ndcg_at_k(
    model: Any,
    train_user_items: Any,
    test_user_items: Any,
    K: int = 10,
    show_progress: bool = True,
    num_threads: int = 1,
) -> float:
    return ranking_metrics_at_k(model, train_user_items, test_user_items, K, show_progress, num_threads)["ndcg"]


def AUC_at_k(
    model: Any,
    train_user_items: Any,
    test_user_items: Any,
    K: int = 10,
    show_progress: bool = True,
    num_threads: int = 1,
) -> float:
    return ranking_metrics_at_k(model, train_user_items, test_user_items, K, show_progress, num_threads)["auc"]


def _subset(entries: Any, keep: Array) -> Any:
    from scipy.sparse import csr_matrix

    return csr_matrix((entries.data[keep], (entries.row[keep], entries.col[keep])), entries.shape, entries.dtype)


def _hits(lists: Array, test: Any) -> Array:
    """Returns [users, K], which says whether each listed item is stored in the user's row of `test`."""
    width = max(test.shape[1], int(lists.max(initial=0)) + 1)
    starts = width * np.arange(len(lists), dtype=np.int64)
    return np.isin(starts[:, np.newaxis] + lists, np.repeat(starts, np.diff(test.indptr)) + test.indices)


def _metrics(hits: Array, relevant: Array, items: int) -> dict[str, float]:
    """`relevant` has the number of each user's test items."""
    ranks = np.arange(1, hits.shape[1] + 1)
    possible = np.minimum(relevant, len(ranks))
    hits_so_far = hits.cumsum(axis=1)
    found = hits_so_far[:, -1]
    gains = 1 / np.log2(ranks + 1)

    # The ROC curve follows the list, and from its end runs straight to (1, 1).
    irrelevant = items - relevant.astype(np.float64)
    area = (hits_so_far * ~hits).sum(axis=1) + (found + relevant) / 2 * (irrelevant - (len(ranks) - found))
    return {
        "precision": float(found.sum() / possible.sum()),
        "map": float(np.mean((hits * hits_so_far / ranks).sum(axis=1) / possible)),
        "ndcg": float(np.mean(hits @ gains / gains.cumsum()[possible - 1])),
        "auc": float(np.mean(area / (relevant * irrelevant))),
    }
