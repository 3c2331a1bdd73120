"""irspack's item-to-item models, each tuned on a tenth of the training pairs and then fitted on them all."""

import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from peers.als import read_log, versions_of
from peers.jobs import main

LENGTH = 10
BLOCK = 2048


def _ndcg(model: Any, wanted: Any, counts: Any) -> float:
    """As `walnut evaluate` has it. `counts` has each user's number of test items, known to the model or not."""
    gains = 1 / np.log2(np.arange(LENGTH) + 2)
    total = 0.0
    for first in range(0, wanted.shape[0], BLOCK):
        users = np.arange(first, min(first + BLOCK, wanted.shape[0]))
        scores = model.get_score_remove_seen(users)
        best = np.argpartition(-scores, LENGTH, axis=1)[:, :LENGTH]
        best = np.take_along_axis(best, np.argsort(-np.take_along_axis(scores, best, axis=1), axis=1), axis=1)
        hits = wanted[users[:, None], best].toarray() > 0
        total += np.sum(hits @ gains / np.cumsum(gains)[np.clip(counts[users], 1, LENGTH) - 1])
    return float(total / np.count_nonzero(counts))


def _tuned(train: str, test: str, fit: Callable[..., Any], grid: list[Mapping[str, float]]) -> dict[str, object]:
    """The time is that of the search and the final fit."""
    log = read_log(train)
    start = time.perf_counter()
    held_out = log.matrix.copy()
    held_out.data[np.random.default_rng(0).random(held_out.nnz) >= 0.1] = 0
    held_out.eliminate_zeros()
    rest = log.matrix - held_out
    best = max(grid, key=lambda settings: _ndcg(fit(rest, **settings), held_out, np.diff(held_out.indptr)))
    model = fit(log.matrix, **best)
    seconds = time.perf_counter() - start

    pairs = pd.read_csv(test, usecols=["user", "item"]).drop_duplicates()
    users, items = log.users.get_indexer(pairs["user"]), log.items.get_indexer(pairs["item"])
    known = (users >= 0) & (items >= 0)
    wanted = scipy.sparse.csr_matrix((np.ones(known.sum()), (users[known], items[known])), log.matrix.shape)
    ndcg = _ndcg(model, wanted, np.bincount(users[users >= 0], minlength=len(log.users)))
    return {"seconds": seconds, "ndcg": ndcg, "settings": best, "versions": versions_of("irspack")}


def ease(train: str, test: str, threads: int) -> dict[str, object]:
    from irspack import DenseSLIMRecommender
    from threadpoolctl import threadpool_limits

    with threadpool_limits(threads):
        grid: list[Mapping[str, float]] = [{"reg": reg} for reg in (30, 100, 300, 1000)]
        return _tuned(train, test, lambda matrix, reg: DenseSLIMRecommender(matrix, reg).learn(), grid)


def rp3beta(train: str, test: str, threads: int) -> dict[str, object]:
    from irspack import RP3betaRecommender

    def fit(matrix: Any, **settings: float) -> Any:
        return RP3betaRecommender(matrix, n_threads=threads, **settings).learn()

    return _tuned(train, test, fit, [{"beta": beta, "top_k": k} for beta in (0.15, 0.3, 0.5) for k in (100, 500)])


if __name__ == "__main__":
    main(ease, rp3beta)
