"""The helpers beside the drop-in's model, against values worked out from their definitions."""

from math import log, log2, sqrt

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from walnut.compat import implicit

PLAYS = scipy.sparse.random(30, 20, density=0.3, format="csr", random_state=0)


def test_a_script_runs_with_only_its_import_changed(tmp_path):
    weighted = implicit.nearest_neighbours.bm25_weight(PLAYS).tocsr()
    train, test = implicit.evaluation.train_test_split(weighted, random_state=0)
    model = implicit.als.AlternatingLeastSquares(factors=4, num_threads=1, use_gpu=implicit.gpu.HAS_CUDA)
    model.fit(train)
    model.save(str(tmp_path / "model"))
    loaded = implicit.cpu.als.AlternatingLeastSquares.load(str(tmp_path / "model"))
    assert implicit.evaluation.ndcg_at_k(loaded, train, test) == implicit.evaluation.ndcg_at_k(model, train, test) > 0


def test_weights():
    counts = scipy.sparse.coo_matrix([[4, 0], [1, 3], [0, 0], [0, 0]])
    tfidf = implicit.nearest_neighbours.tfidf_weight(counts).toarray()
    assert_allclose(tfidf[:2], [[2 * log(4 / 3), 0], [log(4 / 3), sqrt(3) * log(2)]])
    bm25 = implicit.nearest_neighbours.bm25_weight(counts, K1=2, B=0.5).toarray()
    assert_allclose(bm25[:2], [[12 / 7 * log(4 / 3), 0], [3 / 4 * log(4 / 3), 9 / 6 * log(2)]])
    assert counts.data.tolist() == [4, 1, 3]


def test_metrics():
    class Fixed:
        def recommend(self, users, liked, N):
            return np.tile([0, 1, 2], (len(users), 1)), None

    test = scipy.sparse.csr_matrix([[1, 0, 1, 0, 0, 0], [0] * 6, [0, 1, 0, 1, 1, 1]])
    second = 1 / log2(3)
    assert implicit.evaluation.ranking_metrics_at_k(Fixed(), test * 0, test, K=3) == pytest.approx(
        {
            "precision": 3 / 5,
            "map": ((1 + 2 / 3) / 2 + 1 / 2 / 3) / 2,
            "ndcg": (1.5 / (1 + second) + second / (1.5 + second)) / 2,
            "auc": (7 / 8 + 1 / 8) / 2,
        }
    )


def test_splits_lose_nothing():
    train, test = implicit.evaluation.train_test_split(PLAYS, 0.7, random_state=1)
    assert (train + test != PLAYS).nnz == 0 and train.nnz + test.nnz == PLAYS.nnz
    train, test = implicit.evaluation.leave_k_out_split(PLAYS, K=3, random_state=1)
    assert (train + test != PLAYS).nnz == 0
    assert_array_equal(test.getnnz(axis=1), 3 * (PLAYS.getnnz(axis=1) > 4))
    _, test = implicit.evaluation.leave_k_out_split(scipy.sparse.csr_matrix(np.ones((10, 4))), train_only_size=0.3)
    assert test.nnz == 7


@pytest.mark.parametrize(
    "line",
    [
        "implicit.bpr",
        "implicit.gpu.Matrix",
        "implicit.nearest_neighbours.BM25Recommender",
        "from walnut.compat.implicit import lmf",
        "from walnut.compat.implicit.datasets.lastfm import get_lastfm",
        "from walnut.compat.implicit.nearest_neighbours import CosineRecommender",
        "import walnut.compat.implicit.cpu.bpr",
    ],
)
def test_anything_else_says_to_keep_implicit(line):
    with pytest.raises(ImportError if "import" in line else AttributeError, match=r"no implicit\.\w+.*Keep implicit"):
        exec(line)
