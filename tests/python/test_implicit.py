"""The drop-in class against NumPy. tests/parity compares it with implicit itself."""

import io
import logging
import pickle

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from walnut.compat.implicit import AlternatingLeastSquares, ModelFitError, ParameterWarning

LOWEST = np.finfo(np.float32).min


@pytest.fixture
def likes(random):
    """With dislikes, confidences below one, and a user and an item that have nothing."""
    dense = random.choice([0, 0, 0, 0, 0, 0.25, 1, 3, -2], size=(30, 20)).astype(np.float32)
    dense[-1] = dense[:, -1] = 0
    return scipy.sparse.csr_matrix(dense)


@pytest.fixture
def fitted(likes):
    model = AlternatingLeastSquares(factors=6, regularization=0.1, alpha=2, random_state=0)
    model.fit(likes)
    return model


def weights_and_targets(likes, alpha):
    dense = alpha * likes.toarray().astype(np.float64)
    return np.where(dense == 0, 1, np.abs(dense)), dense > 0


def solved(likes, fixed, alpha=2, regularization=0.1):
    ridge = regularization * np.eye(fixed.shape[1])
    rows = zip(*weights_and_targets(likes, alpha), strict=True)
    return np.array([np.linalg.solve((fixed.T * c) @ fixed + ridge, (fixed.T * c) @ p) for c, p in rows])


@pytest.mark.parametrize("use_cg", [True, False])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_fit_minimises_the_objective(likes, use_cg, dtype, caplog):
    model = AlternatingLeastSquares(6, 0.1, 2, dtype, use_cg=use_cg, iterations=30, calculate_training_loss=True)
    calls = []
    with caplog.at_level(logging.INFO, "implicit"):
        model.fit(likes, show_progress=False, callback=lambda *arguments: calls.append(arguments))

    u, v = model.user_factors, model.item_factors
    weights, targets = weights_and_targets(likes, 2)
    objective = (weights * (targets - u @ v.T) ** 2).sum() + 0.1 * ((u**2).sum() + (v**2).sum())
    loss = (objective + weights[likes.toarray() < 0].sum()) / weights.sum()
    assert [call[0] for call in calls] == list(range(30))
    assert calls[-1][2] == pytest.approx(loss, rel=1e-3)
    assert "Final training loss" in caplog.text
    assert u.dtype == v.dtype == model.recommend(0, likes[0])[1].dtype == dtype
    assert_allclose(u @ v.T, u @ solved(likes.T, u).T, atol=0.03 if use_cg else 1e-3)


def test_plain_likes_are_solved_exactly(likes):
    plain = (likes > 0).astype(np.float32)
    model = AlternatingLeastSquares(6, 0.1, iterations=2, random_state=0)
    model.fit(plain)
    assert_allclose(model.item_factors, solved(plain.T, model.user_factors, alpha=1), atol=1e-4)


@pytest.mark.parametrize("use_cg", [True, False])
@pytest.mark.parametrize("dense", [np.eye(10), np.ones((6, 4)), np.ones((1, 1)), np.zeros((3, 2)), np.zeros((0, 2))])
def test_rank_deficient_data_without_regularization(dense, use_cg):
    matrix = scipy.sparse.csr_matrix(dense)
    model = AlternatingLeastSquares(15, regularization=0, use_cg=use_cg, iterations=50, random_state=0)
    model.fit(matrix)
    assert_allclose(model.user_factors @ model.item_factors.T, dense, atol=0.02)
    if len(dense):
        assert model.explain(0, matrix, 0)[0] == pytest.approx(dense[0, 0], abs=0.02)


@pytest.mark.parametrize("factors", [10, 11, 15, 100])
def test_singular_systems_lose_no_rank_from_any_start(factors):
    for seed in range(10):
        model = AlternatingLeastSquares(factors, regularization=0, use_cg=False, iterations=30, random_state=seed)
        model.fit(scipy.sparse.identity(10, format="csr"))
        assert_allclose(model.user_factors @ model.item_factors.T, np.eye(10), atol=0.02)


def test_a_cell_stored_twice_is_summed():
    twice = scipy.sparse.csr_matrix((np.float32([1, 3, 2, 1]), [1, 0, 1, 2], [0, 3, 4]), shape=(2, 3))
    results = []
    for matrix in twice, scipy.sparse.csr_matrix(twice.toarray()):
        model = AlternatingLeastSquares(2, random_state=0)
        model.fit(matrix)
        results.append([*model.user_factors, *model.recalculate_user([0, 1], matrix)])
    assert_array_equal(*results)
    assert twice.nnz == 4


@pytest.mark.parametrize("ids", [(), (1,), (1, 2)])
def test_a_tuple_of_ids_is_a_list(fitted, likes, ids):
    for call in (
        lambda ids: fitted.recommend(0, likes[0], filter_items=ids),
        lambda ids: fitted.recommend(ids, likes[list(ids)]),
        lambda ids: fitted.similar_items(ids, filter_items=ids),
        lambda ids: fitted.similar_users(ids, filter_users=ids),
    ):
        assert_array_equal(call(ids), call(list(ids)))


def test_the_same_model_from_any_form_on_any_threads(likes):
    def factors(matrix, threads=0):
        model = AlternatingLeastSquares(4, num_threads=threads, random_state=3)
        model.fit(matrix)
        return model.item_factors

    wide = likes.astype(np.float64)
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    assert_array_equal(factors(wide, threads=1), factors(likes, threads=3))
    with pytest.warns(ParameterWarning) as caught:
        assert_array_equal(factors(likes.tocoo()), factors(likes))
    assert caught[0].filename == __file__


def test_fitting_again_takes_new_users_and_items(fitted, likes):
    fitted.fit(scipy.sparse.block_diag([likes, np.ones((2, 3))], "csr"))
    assert fitted.user_factors.shape == (32, 6)
    assert fitted.user_factors[31] @ fitted.item_factors[22] > 0.1


def test_recommend(fitted, likes):
    scores = fitted.user_factors @ fitted.item_factors.T
    scores[likes.nonzero()] = scores[:, 3] = -np.inf
    ids, got = fitted.recommend(np.arange(29), likes[:29], N=3, filter_items=[3])
    assert ids.dtype == np.int32
    assert_array_equal(ids, np.argsort(-scores[:29])[:, :3])
    assert_allclose(got, np.take_along_axis(scores[:29], ids, 1), atol=1e-6)
    assert_array_equal(fitted.recommend(5, likes[5], 3, filter_items=[3])[0], ids[5])


def test_assigned_factors_and_padding():
    model = AlternatingLeastSquares(factors=1)
    model.user_factors, model.item_factors = np.ones((1, 1), np.float32), np.float32([[3], [1], [2], [4]])
    liked = scipy.sparse.csr_matrix(([1, 1], [3, 0], [0, 2]), shape=(1, 4))
    assert [part.tolist() for part in model.recommend(0, liked, N=5)] == [[2, 1, 3, 0, 0], [2, 1, LOWEST, LOWEST, 0]]
    assert [part.tolist() for part in model.recommend(0, liked, items=[3, 1])] == [[1, 3], [1, LOWEST]]
    assert model.YtY.tolist() == [[30]]
    model.item_factors = model.item_factors[::-2]
    assert (model.YtY.tolist(), model.item_norms.tolist()) == ([[17]], [4, 1])


def test_similar(fitted, likes):
    for similar, factors in (fitted.similar_items, fitted.item_factors), (fitted.similar_users, fitted.user_factors):
        unit = factors[:-1] / np.linalg.norm(factors[:-1], axis=1, keepdims=True)
        ids, scores = similar([2, 4], N=3)
        assert_array_equal(ids, np.argsort(-unit[[2, 4]] @ unit.T)[:, :3])
        assert_allclose(scores[:, 0], 1, rtol=1e-5)
        assert not similar(len(factors) - 1)[1].any()
    assert set(fitted.similar_items(2, N=2, items=[7, 5])[0]) == {5, 7}
    assert fitted.similar_items(0, recalculate_item=True, item_users=likes.T.tocsr()[6])[0][0] == 6


def test_fold_in_and_explain(fitted, likes):
    want = solved(likes, fitted.item_factors)
    assert_allclose(fitted.recalculate_user(range(30), likes), want, atol=1e-4)
    score, parts, weights = fitted.explain(1, likes, 4, N=100)
    assert score == pytest.approx(want[1] @ fitted.item_factors[4], abs=1e-4)
    assert score == pytest.approx(sum(part for _, part in parts))
    assert fitted.explain(1, likes, 4, weights, N=2)[1] == sorted(parts, key=lambda part: -part[1])[:2]

    fitted.partial_fit_users([31, 0], likes[[1, 2]])
    assert_allclose(fitted.user_factors[[31, 30, 0]], [want[1], np.zeros(6), want[2]], atol=1e-4)
    fans = scipy.sparse.csr_matrix(np.eye(1, 32))
    fitted.partial_fit_items([20], fans)
    assert_allclose(fitted.item_factors[20:], solved(fans, fitted.user_factors), atol=1e-4)


def test_saving(fitted, tmp_path):
    fitted.save(str(tmp_path / "model"))
    fitted.save(buffer := io.BytesIO())
    buffer.seek(0)
    for copy in (
        *map(AlternatingLeastSquares.load, (str(tmp_path / "model"), buffer)),
        pickle.loads(pickle.dumps(fitted)),
    ):
        assert (copy.alpha, copy.factors, copy.dtype, copy.random_state) == (2, 6, np.float32, 0)
        assert_array_equal(copy.similar_items(1), fitted.similar_items(1))


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda model, likes: model.fit(likes * np.nan), ModelFitError),
        (lambda model, likes: model.fit(likes * 1e37), ModelFitError),
        (lambda model, likes: model.recommend(0, likes), ValueError),
        (lambda model, likes: model.recommend(0, likes[0].tocoo()), ValueError),
        (lambda model, likes: model.recommend(30, likes[0]), IndexError),
        (lambda model, likes: model.recommend(0, likes[0], items=[20]), IndexError),
        (lambda model, likes: model.recommend(0, likes[0], items=[1], filter_items=[2]), ValueError),
        (lambda model, likes: model.recalculate_user(0, scipy.sparse.csr_matrix(np.ones((1, 21)))), IndexError),
        (lambda model, likes: model.partial_fit_items([1, 2], likes.T.tocsr()[:1]), ValueError),
        (lambda model, likes: AlternatingLeastSquares(regularization=-1).fit(likes), ValueError),
        (lambda model, likes: model.to_gpu(), ValueError),
    ],
)
def test_errors(fitted, likes, call, error):
    with pytest.raises(error):
        call(fitted, likes)
