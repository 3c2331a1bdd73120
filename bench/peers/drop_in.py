"""One script for implicit and for Walnut's drop-in, which differ only in the import."""

import importlib
from importlib.metadata import version
from typing import Any

import numpy as np
import scipy.sparse

from peers.jobs import main, timed


def _matrices(*logs: str) -> list[Any]:
    """Each log has a header, and then rows of two numbers: the user and the item."""
    parts = [np.loadtxt(log, np.int64, delimiter=",", skiprows=1).T for log in logs]
    shape = np.hstack(parts).max(axis=1) + 1
    return [scipy.sparse.csr_matrix((np.ones(part.shape[1], np.float32), part), shape) for part in parts]


def _recall(model: Any, train: Any, test: Any, k: int) -> float:
    users = np.flatnonzero(test.getnnz(axis=1))
    items, _ = model.recommend(users, train[users], N=k)
    hits = np.asarray(test[np.repeat(users, k), items.ravel()] != 0).reshape(-1, k).sum(axis=1)
    return float(np.mean(hits / test.getnnz(axis=1)[users]))


def fit(library: str, train: str, test: str, alpha: float, k: int, threads: int) -> dict[str, object]:
    known, held_out = _matrices(train, test)
    model = importlib.import_module(library).AlternatingLeastSquares(alpha=alpha, num_threads=threads, random_state=0)
    seconds = timed(lambda: model.fit(known, show_progress=False))
    versions = {"implicit": version("implicit")} if library.startswith("implicit") else {}
    return {"seconds": seconds, "recall": _recall(model, known, held_out, k), "versions": versions}


if __name__ == "__main__":
    main(fit)
