"""pandas, implicit and irspack, as their users would call them, and the loss of anyone's factors."""

import pickle
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse

from peers.jobs import main, timed


class Log(NamedTuple):
    matrix: Any  # CSR, with a 1 for each pair.
    users: Any  # The id of each row.
    items: Any


def read_log(log: str) -> Log:
    frame = pd.read_csv(log, engine="pyarrow", usecols=["user", "item"])
    rows, users = pd.factorize(frame.pop("user"))
    columns, items = pd.factorize(frame.pop("item"))
    matrix = scipy.sparse.csr_matrix((np.ones(len(rows), np.float32), (rows, columns)))
    matrix.data[:] = 1
    return Log(matrix, users, items)


def stored_log(log: str) -> Log:
    """The same, for a job whose reading is not measured. It is kept beside the log, which must be the arena's own."""
    store = Path(log).with_suffix(".pickle")
    if not store.exists():
        store.write_bytes(pickle.dumps(tuple(read_log(log))))
    return Log(*pickle.loads(store.read_bytes()))


def _export(out: str, log: Log, user_factors: Any, item_factors: Any) -> None:
    """In the form of `walnut export`."""
    Path(out).mkdir(exist_ok=True)
    for side, ids, factors in (("user", log.users, user_factors), ("item", log.items, item_factors)):
        np.save(Path(out) / f"{side}_factors.npy", factors)
        (Path(out) / f"{side}_ids.txt").write_text("".join(f"{one}\n" for one in ids))


def versions_of(*packages: str) -> dict[str, str]:
    return {package: version(package) for package in packages}


def implicit_default(log: str, threads: int) -> dict[str, object]:
    from implicit.cpu.als import AlternatingLeastSquares

    matrix = read_log(log).matrix
    model = AlternatingLeastSquares(num_threads=threads, random_state=0)
    return {"seconds": timed(lambda: model.fit(matrix, show_progress=False)), "versions": versions_of("implicit")}


def implicit_epochs(
    log: str, out: str, factors: int, epochs: int, solver: str, threads: int, confidence: float, ridge: float
) -> dict[str, object]:
    from implicit.cpu.als import AlternatingLeastSquares

    events = read_log(log)
    events.matrix.data[:] = confidence
    model = AlternatingLeastSquares(
        factors, ridge, iterations=epochs, use_cg=solver == "cg", num_threads=threads, random_state=0
    )
    seconds: list[float] = []
    model.fit(events.matrix, show_progress=False, callback=lambda _epoch, elapsed, _loss: seconds.append(elapsed))
    _export(out, events, model.user_factors, model.item_factors)
    return {"epoch_seconds": seconds, "versions": versions_of("implicit")}


def irspack_epochs(
    log: str, out: str, factors: int, epochs: int, solver: str, threads: int, confidence: float, ridge: float
) -> dict[str, object]:
    from irspack import IALSRecommender

    events = stored_log(log)
    added = confidence - 1  # irspack adds an entry's value, 1, to alpha0, so its objective is divided by this.
    model = IALSRecommender(
        events.matrix,
        n_components=factors,
        alpha0=1 / added,
        reg=ridge / added,
        nu=0,
        loss_type="ORIGINAL",
        solver_type="CG" if solver == "cg" else "CHOLESKY",
        n_threads=threads,
    )
    model.start_learning()
    seconds = [timed(model.run_epoch) for _ in range(epochs)]
    _export(out, events, model.get_user_embedding(), model.get_item_embedding())
    return {"epoch_seconds": seconds, "versions": versions_of("irspack")}


def factors_of(folder: Path, side: str, ids: Any) -> Any:
    rows = {one: row for row, one in enumerate((folder / f"{side}_ids.txt").read_text().splitlines())}
    return np.load(folder / f"{side}_factors.npy")[[rows[str(one)] for one in ids]]


def losses(log: str, folders: list[str], confidence: float, ridge: float) -> dict[str, float]:
    """The objective for each observed pair, summed in float64, of the factors in each exported folder."""
    events = stored_log(log)
    pairs = events.matrix.tocoo()

    def loss(folder: Path) -> float:
        users, items = factors_of(folder, "user", events.users), factors_of(folder, "item", events.items)
        left, right = (wide.T @ wide for wide in (side.astype(np.float64) for side in (users, items)))
        total = np.sum(left * right) + ridge * (np.trace(left) + np.trace(right))
        for start in range(0, pairs.nnz, 512):
            part = slice(start, start + 512)
            rows, columns = users.take(pairs.row[part], axis=0), items.take(pairs.col[part], axis=0)
            scores = np.einsum("ij,ij->i", rows, columns).astype(np.float64)
            total += np.sum(confidence * (1 - scores) ** 2 - scores**2)
        return float(total / pairs.nnz)

    return {Path(folder).name: loss(Path(folder)) for folder in folders}


if __name__ == "__main__":
    main(implicit_default, implicit_epochs, irspack_epochs, losses)
