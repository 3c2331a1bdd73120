"""LightFM with item features, on a set whose test items have no events."""

import time
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from peers.als import versions_of
from peers.jobs import main

LENGTH = 20
MOST_EPOCHS = 200
EPOCHS_BETWEEN_CHECKS = 4
PENALTY = 3e-4  # The best of 1e-5, 1e-4, 3e-4 and 1e-3 on the validation file.


def _features(items: Any) -> Any:
    """TF-IDF of the words and pairs of words in all the columns, in rows of length 1."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    texts = items.drop(columns="item").astype(str).agg(" ".join, axis=1)
    return TfidfVectorizer(min_df=2, sublinear_tf=True, ngram_range=(1, 2), dtype=np.float32).fit_transform(texts)


def _cold_recall(model: Any, features: Any, wanted: Any) -> float:
    """Ranks the items that `wanted` has, for its users."""
    users, items = (np.unique(rows) for rows in wanted.nonzero())
    biases, vectors = model.get_item_representations(features[items])
    scores = model.user_embeddings[users] @ vectors.T + biases
    truth = wanted[users][:, items].toarray() > 0
    hits = np.take_along_axis(truth, np.argpartition(-scores, LENGTH, axis=1)[:, :LENGTH], axis=1)
    return float(np.mean(hits.sum(axis=1) / truth.sum(axis=1)))


def cold(folder: str, threads: int) -> dict[str, object]:
    """One fit with the WARP loss, stopped by the validation file. The time is that of the epochs up to the best."""
    from lightfm import LightFM

    items = pd.read_csv(f"{folder}/items.csv")
    logs = [pd.read_csv(f"{folder}/{name}.csv") for name in ("train", "valid-cold", "test-cold")]
    users, ids = pd.Index(pd.concat(logs)["user"].unique()), pd.Index(items["item"])
    train, valid, test = (
        scipy.sparse.csr_matrix(
            (np.ones(len(log), np.float32), (users.get_indexer(log["user"]), ids.get_indexer(log["item"]))),
            (len(users), len(ids)),
        )
        for log in logs
    )
    features = _features(items)
    warm = np.unique(train.indices)  # A cold item must not be drawn as a negative.
    model = LightFM(128, loss="warp", max_sampled=30, item_alpha=PENALTY, user_alpha=PENALTY, random_state=0)

    seconds, best, result = 0.0, -1.0, {}
    for epochs in range(EPOCHS_BETWEEN_CHECKS, MOST_EPOCHS + 1, EPOCHS_BETWEEN_CHECKS):
        start = time.perf_counter()
        model.fit_partial(
            train[:, warm].tocoo(), item_features=features[warm], epochs=EPOCHS_BETWEEN_CHECKS, num_threads=threads
        )
        seconds += time.perf_counter() - start
        if (recall := _cold_recall(model, features, valid)) <= best:
            break
        best, result = recall, {"seconds": seconds, "epochs": epochs, "recall": _cold_recall(model, features, test)}
    return {**result, "versions": versions_of("lightfm")}


if __name__ == "__main__":
    main(cold)
