"""Operator, walnut.ops, the graph and the classes over the kernels, against NumPy."""

import gc
import inspect
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse
import walnut
from numpy.testing import assert_allclose, assert_array_equal
from walnut import ops

X = np.arange(12, dtype=np.float32).reshape(3, 4)
W = np.linspace(-1, 1, 8, dtype=np.float32).reshape(4, 2)


def test_every_operator_has_a_typed_function():
    functions = {name.replace("_", ""): getattr(ops, name) for name in ops.__all__}
    for name in ops.names():
        function = functions[name.lower().replace("_", "")]
        assert function.__doc__ and name in ops.describe(name)
        assert all(one.annotation is not one.empty for one in inspect.signature(function).parameters.values())


def test_numbers_pass_without_a_copy_and_keep_their_owner():
    tensors = [np.zeros(3), np.arange(4.0)]
    chosen = ops.ref_by_trainer_id(tensors, [1])
    chosen[0] = 9
    assert tensors[1][0] == 9
    del tensors
    gc.collect()
    assert chosen.tolist() == [9, 1, 2, 3]


def test_a_read_only_array_stays_read_only():
    frozen = np.frombuffer(bytes(16), np.float32)
    assert not ops.ref_by_trainer_id([frozen], [0]).flags.writeable
    for unwritable in frozen, np.zeros(8, np.float32)[::2]:
        with pytest.raises(walnut.Error, match="updates variable in place"):
            ops.assign(unwritable, np.ones(4, np.float32))


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


@pytest.mark.parametrize(
    "layout",
    [np.asfortranarray, lambda x: x[::-1].copy()[::-1], lambda x: x.astype(">f4"), unaligned, np.ndarray.tolist],
)
def test_any_layout_works(layout):
    assert_allclose(ops.fc(layout(X), W), X @ W, atol=1e-5)


@pytest.mark.parametrize(
    "bad",
    [
        W.astype(np.float64),
        W.astype(np.float16),
        W.astype(np.uint8),
        W + 0j,
        [[1], [1, 2]],
        [["a", 1]],
        {},
        W[:3],
        None,
    ],
    ids=repr,
)
def test_a_bad_input_is_named(bad):
    with pytest.raises(walnut.Error, match=r"\bW\b") as raised:
        walnut.Operator("fc")({"Input": X, "W": bad})
    assert raised.value.code == "InvalidArgument"


@pytest.mark.parametrize(
    ("arguments", "code", "named"),
    [
        (["Nothing"], "NotFound", "Nothing"),
        (["fc", {"colour": 1}], "InvalidArgument", "colour"),
        (["fc", {"use_mkldnn": object()}], "InvalidArgument", "use_mkldnn"),
        (["HashTable", {"key_dtype": np.float16, "value_dtype": "int64"}], "InvalidArgument", "float16"),
        (["InitializeTableFromTextFile", {"key_index": 2**70, "value_index": 0}], "InvalidArgument", "key_index"),
    ],
)
def test_a_bad_definition_is_named(arguments, code, named):
    with pytest.raises(walnut.Error, match=named) as raised:
        walnut.Operator(*arguments)
    assert pickle.loads(pickle.dumps(raised.value)).code == code


def test_outputs_are_chosen_and_the_lod_is_handed_on():
    assert ops.fc(walnut.LodArray(X, [[0, 1, 3]]), W).lod == [[0, 1, 3]]
    gradient = np.ones((3, 2), np.float32)
    outputs = walnut.Operator("fc_grad")({"Input": X, "W": W, "Out@GRAD": gradient}, ["W@GRAD"])
    assert list(outputs) == ["W@GRAD"]
    assert_allclose(outputs["W@GRAD"], X.T @ gradient)
    assert ops.fc_grad(X, W, out_grad=gradient)[2] is None


def test_a_private_table_ends_with_its_operator():
    creator = walnut.Operator("MutableHashTableV2", {"key_dtype": "string", "value_dtype": np.int64})
    handle = creator()["table_handle"]
    assert ops.lookup_table_size_v2(handle).shape == ()
    del creator
    with pytest.raises(walnut.Error) as raised:
        ops.lookup_table_size_v2(handle)
    assert raised.value.code == "NotFound"


def test_a_function_keeps_its_private_table_for_the_handle():
    handle = ops.mutable_hash_table_v2(key_dtype="string", value_dtype="string")
    gc.collect()
    ops.lookup_table_insert_v2(handle, ["é", b"a\0"], [b"\xff\0", "b"])
    assert ops.lookup_table_find_v2(handle, ["é".encode(), "a", "a\0"], "?").tolist() == [b"\xff\0", b"?", b"b"]


def test_tables(tmp_path):
    (tmp_path / "words").write_text("oak\nelm\n")
    words = walnut.Table.static(str, np.int64)
    assert not words.initialized
    words.initialize_from_text_file(tmp_path / "words", offset=1)
    assert words.find(np.array([["elm"], ["ash"]]), 0).tolist() == [[2], [0]]

    vectors = walnut.Table.mutable("int32", "float32", [2]).share("vectors")
    vectors.insert([1, 2], [[1, 2], [3, 4]])
    vectors.remove([1])
    assert (len(vectors), 2 in vectors, 1 in vectors) == (1, True, False)
    assert ops.lookup_table_size(["localhost", "vectors"]) == 1
    assert [part.tolist() for part in walnut.Table.shared("vectors").export()] == [[2], [[3, 4]]]
    with pytest.raises(walnut.Error, match="keys"):
        vectors.insert([2**40], [[0, 0]])
    walnut.clear_tables()
    with pytest.raises(walnut.Error, match="vectors"):
        walnut.Table.shared("vectors")

    pairs, copy = (walnut.Table.dense("int64", "bool", empty_key=[0, 0], initial_num_buckets=4) for _ in range(2))
    pairs.insert([[0, 1]], [True])
    copy.import_(*pairs.export())
    assert copy.find([[0, 1], [1, 0]], False).tolist() == [True, False]


def test_gradients_match_their_formulas():
    graph = walnut.Graph()
    rows = graph.input("rows", "int64", [None])
    error = ops.fc(ops.gather(graph.variable("x", X), rows), graph.variable("w", W)) - np.ones((3, 2), np.float32)
    for_x, for_w = graph.gradients(0.5 * ops.sum(error * error))
    got_rows, got_x, got_w = graph.run([for_x.rows, for_x.dense(), for_w.values], {rows: [2, 0, 2]})

    residual = X[[2, 0, 2]] @ W - 1
    want_x = np.zeros_like(X)
    np.add.at(want_x, [2, 0, 2], residual @ W.T)
    assert got_rows.tolist() == [0, 2]
    assert_allclose(got_x, want_x, rtol=1e-5)
    assert_allclose(got_w, X[[2, 0, 2]].T @ residual, rtol=1e-5)


@pytest.mark.parametrize("optimiser", [walnut.Graph.sgd, walnut.Graph.adam])
def test_a_graph_learns_and_restores(optimiser, random, tmp_path):
    x = random.normal(size=(20, 4)).astype(np.float32)
    graph = walnut.Graph()
    w = graph.variable("w", np.zeros_like(W))
    error = ops.fc(x, w) - x @ W
    step = optimiser(graph, graph.gradients(ops.sum(error * error)), 0.02)
    graph.save(tmp_path / "start")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: graph.run(targets=step), range(400)))
    assert_allclose(graph.run(w), W, atol=1e-3)
    graph.restore(tmp_path / "start")
    assert not graph.run(w).any()


def test_a_value_keeps_its_graph_and_stays_out_of_others():
    value = -walnut.Graph().constant(X)
    gc.collect()
    assert (value.dtype, value.shape) == ("float32", (3, 4))
    assert_array_equal(value.graph.run(value), -X)
    with pytest.raises(walnut.Error, match="fetches"):
        walnut.Graph().run(value)


def test_rnn_cell(random):
    wx, wh, bias, x, state = (0.3 * random.normal(size=shape) for shape in [(5, 3), (5, 5), 5, (2, 3), (2, 5)])
    want = np.tanh(bias + x @ wx.T + state @ wh.T)
    assert_allclose(walnut.RnnCell(wx, wh, bias).step(x, state), want, atol=1e-5)
    hybrid = walnut.RnnCell(wx, wh, bias, quantize=True)
    assert 1e-5 < np.abs(hybrid.step(x, state) - want).max() < 0.02
    assert_array_equal(walnut.RnnCell(*map(walnut.quantize_weights, (wx, wh)), bias).step(x), hybrid.step(x))
    with pytest.raises(walnut.Error, match="hidden_state"):
        hybrid.step(x, state.T)


@pytest.mark.parametrize("quantize", [False, True])
def test_a_step_is_the_same_whether_or_not_its_arrays_need_converting(quantize, random):
    shapes = [(5, 3), (5, 5), 5, (5, 4), (2, 3), (2, 5), (2, 4)]
    wx, wh, bias, wa, x, state, aux = (random.normal(size=shape).astype(np.float32) for shape in shapes)
    cell = walnut.RnnCell(wx, wh, bias, aux_input_weights=wa, quantize=quantize)
    before = state.copy()
    want = cell.step(x, state, aux)
    assert_array_equal(state, before)
    for convert in np.ndarray.tolist, np.asfortranarray, lambda a: a.astype(">f4"), lambda a: a.astype(float):
        assert_array_equal(cell.step(x, convert(state), aux), want)
    for name, arguments in [
        ("aux_input", (x, state)),
        ("aux_input", (x, state, aux[:1])),
        ("hidden_state", (x, state.reshape(5, 2), aux)),
        ("input", (x.ravel(), state, aux)),
        ("input", (np.ma.masked_less(x, x.max()), state, aux)),
    ]:
        with pytest.raises(walnut.Error, match=name):
            cell.step(*arguments)


def test_a_function_gives_what_its_operator_does_and_keeps_no_array():
    x, g = X.copy(), X @ W
    references = sys.getrefcount(x)
    attrs = {"activation_type": "relu", "in_num_col_dims": 1}
    assert_array_equal(ops.fc(x, W, **attrs), walnut.Operator("fc", attrs)({"Input": x, "W": W})["Out"])
    x_grad, w_grad, bias_grad = ops.fc_grad(x, W, out_grad=g)
    assert_allclose(x_grad, g @ W.T, rtol=1e-5)
    assert_allclose(w_grad, x.T @ g, rtol=1e-5)
    assert bias_grad is None
    with pytest.raises(walnut.Error, match="in_num_col_dims"):
        ops.fc(x, W, in_num_col_dims=2**70)
    assert sys.getrefcount(x) == references


def test_wals_model(random):
    matrix = scipy.sparse.random(12, 9, 0.4, random_state=1)
    row_weights = random.uniform(1, 2, 12)
    model = walnut.WalsModel(12, 9, 3, unobserved_weight=0.2, regularization=0.1, row_weights=row_weights)
    model.update_row_factors(matrix)

    dense, u, v = matrix.toarray(), model.row_factors, model.col_factors
    weights = 0.2 + (dense != 0) * row_weights[:, None]
    want = [
        np.linalg.solve((v.T * w) @ v + 0.1 * np.eye(3), (v.T * w) @ a) for w, a in zip(weights, dense, strict=True)
    ]
    assert_allclose(u, want, atol=1e-4)
    assert model.loss(matrix).error == pytest.approx((weights * (dense - u @ v.T) ** 2).sum(), rel=1e-4)
    assert model.loss(matrix).total_weight == pytest.approx(weights.sum())
    ids, projected = model.project_row_factors(matrix.tocsr()[[4]], row_weights[4])
    assert ids.tolist() == [0]
    assert_allclose(projected[0], want[4], atol=1e-4)

    copy = pickle.loads(pickle.dumps(model))
    losses = model.fit(matrix, 5)
    assert losses == sorted(losses, reverse=True) == copy.fit(matrix, 5)
    assert not u.flags.writeable
    assert_allclose(u, want, atol=1e-4)
    with pytest.raises(walnut.Error, match="indices"):
        model.fit(([[0.5, 1]], [1]), 1)
