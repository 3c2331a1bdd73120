"""Times the `fit` of walnut.compat.implicit beside implicit's own, and scores both.

After `make parity`: PYTHONPATH=python .venv-parity/bin/python bench/drop_in.py FOLDER [--alpha A]

FOLDER has train.csv and test.csv, each a header and then rows of two numbers: the user and the item.
"""

import argparse
import time
from pathlib import Path
from typing import Any

import implicit.als
import numpy as np
import scipy.sparse
import threadpoolctl
import walnut.compat.implicit

K = 20


def read_matrices(folder: Path) -> list[Any]:
    parts = [np.loadtxt(folder / name, np.int64, delimiter=",", skiprows=1).T for name in ("train.csv", "test.csv")]
    shape = np.hstack(parts).max(axis=1) + 1
    return [scipy.sparse.csr_matrix((np.ones(part.shape[1], np.float32), part), shape) for part in parts]


def recall(model: Any, train: Any, test: Any) -> float:
    users = np.flatnonzero(test.getnnz(axis=1))
    items, _ = model.recommend(users, train[users], N=K)
    hits = np.asarray(test[np.repeat(users, K), items.ravel()] != 0).reshape(-1, K).sum(axis=1)
    return float(np.mean(hits / test.getnnz(axis=1)[users]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--alpha", type=float, default=1.0, help="default: 1, as in implicit")
    arguments = parser.parse_args()
    threadpoolctl.threadpool_limits(1, "blas")  # As implicit asks.
    train, test = read_matrices(arguments.folder)
    for name, library in ("walnut", walnut.compat.implicit), ("implicit", implicit.als):
        model = library.AlternatingLeastSquares(alpha=arguments.alpha, random_state=0)
        started = time.perf_counter()
        model.fit(train, show_progress=False)
        seconds = time.perf_counter() - started
        print(f"{name:9} fit {seconds:6.2f} s   recall@{K} {recall(model, train, test):.4f}", flush=True)


if __name__ == "__main__":
    main()
