"""The drop-in's weightings, splits and metrics against implicit's."""

import inspect

import implicit.evaluation
import implicit.nearest_neighbours
import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from walnut.compat.implicit import AlternatingLeastSquares, evaluation, nearest_neighbours


def plays(seed, dtype=np.float32, values=(1, 1, 2, 40)):
    counts = scipy.sparse.random(1100, 40, 0.1, "csr", random_state=seed)
    counts.data = np.random.default_rng(seed).choice(values, counts.nnz).astype(dtype)
    return counts


def assert_same(got, want):
    assert (type(got), got.dtype, got.nnz) == (type(want), want.dtype, want.nnz)
    assert_allclose(got.toarray(), want.toarray(), rtol=1e-6)


def test_signatures():
    def parameters(function):
        return [(one.name, one.default) for one in inspect.signature(function).parameters.values()]

    for ours, theirs in (evaluation, implicit.evaluation), (nearest_neighbours, implicit.nearest_neighbours):
        for name in ours.__all__:
            assert parameters(getattr(ours, name)) == parameters(getattr(theirs, name)), name


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32])
@pytest.mark.parametrize(("name", "settings"), [("tfidf_weight", ()), ("bm25_weight", ()), ("bm25_weight", (1.2, 0.3))])
def test_weights(name, settings, dtype):
    for counts in plays(0, dtype), plays(1, dtype).T, plays(2, dtype).toarray():
        assert_same(
            *(getattr(one, name)(counts, *settings) for one in (nearest_neighbours, implicit.nearest_neighbours))
        )


@pytest.mark.parametrize("seed", [int, np.random.default_rng])
def test_a_seed_gives_the_same_random_split(seed):
    counts = plays(0, values=(1, 5, 0, -2))
    got, want = (one.train_test_split(counts, 0.7, seed(4)) for one in (evaluation, implicit.evaluation))
    assert_same(got[0], want[0])
    assert_same(got[1], want[1])


@pytest.mark.parametrize("k", [1, 3])
def test_the_same_users_have_entries_left_out(k):
    got, want = (one.leave_k_out_split(plays(0), k, random_state=0) for one in (evaluation, implicit.evaluation))
    for ours, theirs in zip(got, want, strict=True):
        assert_array_equal(ours.getnnz(axis=1), theirs.getnnz(axis=1))


@pytest.mark.parametrize("k", [1, 3, 10, 30])
def test_metrics(k):
    train, test = evaluation.train_test_split(plays(0), 0.5, 0)
    model = AlternatingLeastSquares(4, iterations=2, random_state=0)
    model.fit(train, show_progress=False)
    for name in (name for name in evaluation.__all__ if name.endswith("_at_k")):
        got, want = (getattr(one, name)(model, train, test, k, False) for one in (evaluation, implicit.evaluation))
        assert got == pytest.approx(want, rel=1e-6), name
