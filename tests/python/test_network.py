"""Networks made of walnut.ops, against NumPy."""

import warnings

import numpy as np
import pytest
import walnut
from numpy.testing import assert_allclose, assert_array_equal
from walnut import LodArray, ops


@pytest.mark.parametrize("seed", range(40))
def test_broadcasting_and_its_gradient_follow_numpy(seed):
    random = np.random.default_rng(seed)
    full = random.choice([1, 2, 3, 7], size=4) * [1, 1, 1, 1 if seed % 8 else 1999]
    x, y = (random.normal(size=np.where(random.random(4) < 0.6, full, 1)[random.integers(5) :]) for _ in "xy")
    for function, want in (ops.add, x + y), (ops.subtract, x - y), (ops.multiply, x * y):
        assert_array_equal(function(x, y), want, strict=True)

    graph = walnut.Graph()
    value = graph.input("x", "float64")
    got = graph.run(graph.gradients(value * graph.constant(y), [value])[0].values, {value: x})
    want = np.zeros(x.size)
    positions, terms = np.broadcast_arrays(np.arange(x.size).reshape(x.shape), y)
    np.add.at(want, positions.ravel(), terms.ravel())
    assert_allclose(got, want.reshape(x.shape), atol=1e-9, strict=True)


@pytest.mark.parametrize("flip_a", [False, True])
@pytest.mark.parametrize("flip_b", [False, True])
@pytest.mark.parametrize("entries", [5, 20_000])
def test_the_gradient_of_masked_matmul_is_that_of_the_dense_product(flip_a, flip_b, entries):
    random = np.random.default_rng(entries)
    a, b = (random.normal(size=size).astype(np.float32) for size in [(70, 37), (37, 50)])
    mask = random.integers([70, 50], size=(entries, 2))
    slopes = random.normal(size=entries).astype(np.float32)
    dense = np.zeros((70, 50))
    np.add.at(dense, tuple(mask.T), slopes)
    da, db = ops.masked_matmul_grad(a.T if flip_a else a, b.T if flip_b else b, mask, flip_a, flip_b, slopes)
    assert_allclose(da.T if flip_a else da, dense @ b.T, atol=1e-4)
    assert_allclose(db.T if flip_b else db, a.T @ dense, atol=1e-4)


def test_a_ranker_learns_from_lists_and_keeps_its_order_in_int8():
    random = np.random.default_rng(0)

    def lists(count):
        rows = random.normal(size=(count, 10, 2)).astype(np.float32)
        best = np.abs(rows[..., 0]).argmax(axis=1)  # No linear score can find this row.
        return LodArray(rows.reshape(-1, 2), [list(range(0, 10 * count + 1, 10))]), best

    graph = walnut.Graph()
    features, wanted = graph.input("features", "float32", [None, 2]), graph.input("wanted", "float32", [None, 1])
    w1, w2 = (graph.variable(f"w{size[0]}", random.normal(size=size).astype(np.float32)) for size in [(2, 16), (16, 1)])
    loss = ops.list_softmax_cross_entropy(ops.fc(ops.fc(features, w1, activation_type="relu"), w2), wanted)[0]
    step = graph.adam(graph.gradients(loss), learning_rate=0.05)
    for _ in range(150):
        rows, best = lists(32)
        graph.run(feeds={features: rows, wanted: np.eye(10, dtype=np.float32)[best].reshape(-1, 1)}, targets=step)

    rows, best = lists(300)
    hidden = ops.fc_int8(rows, *walnut.quantize_weights(graph.run(w1)), activation_type="relu")
    scores = ops.reshape(ops.fc_int8(hidden, *walnut.quantize_weights(graph.run(w2))), shape=[-1, 10])
    assert np.mean(ops.top_k(scores, k=1)[1].ravel() == best) > 0.9


@pytest.mark.parametrize(("side", "noun"), [("row", "row"), ("col", "column")])
def test_wals_warns_when_a_batch_erases_the_one_before(side, noun):
    first, second = ([[0, 0], [1, 1]], [1.0, 2.0]), ([[2, 2]], [3.0])
    model = walnut.WalsModel(3, 3, 2, regularization=0.1)
    update = getattr(model, f"update_{side}_factors")
    with warnings.catch_warnings(action="error"):
        update(first)
        update(first)
        update(second, [2])
    with pytest.warns(walnut.WalnutWarning, match=f"set 2 {noun}s to zero.* {side}s=") as caught:
        update(second)
    assert caught[0].filename == __file__
    assert getattr(model, f"{side}_factors").any(axis=1).tolist() == [False, False, True]
