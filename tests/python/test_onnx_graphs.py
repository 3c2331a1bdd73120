"""Graphs exported to ONNX pass its checker, and give the same results in ONNX Runtime."""

import itertools
import json
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import walnut
from walnut import LodArray, ops

ACTIVATIONS = "none", "relu", "relu_n1_to_1", "relu6", "tanh", "sign_bit", "sigmoid"
LODS = [[0, 0, 3, 3, 4, 7, 7]], [[0, 1]], [[0, 0]], [[0]]


def in_runtime(path, feeds):
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    given = {name: np.asarray(array) for name, array in feeds.items()}
    for name, array in feeds.items():
        for suffix, level in zip((".offsets", ".offsets.1"), reversed(getattr(array, "lod", ())), strict=False):
            given[name + suffix] = np.array(level)
    return session.run(None, {one.name: given[one.name] for one in session.get_inputs()})


def check(build, **feeds):
    """`build` gets an input for each feed, whose first size is unknown."""
    graph = walnut.Graph()
    inputs = {name: graph.input(name, x.dtype, [None, *x.shape[1:]][: x.ndim]) for name, x in feeds.items()}
    outputs = build(**inputs)
    outputs = [outputs] if isinstance(outputs, walnut.Value) else list(outputs)
    graph.export_onnx("graph.onnx", outputs)
    wanted = graph.run(outputs, {inputs[name]: array for name, array in feeds.items()})
    for got, want in zip(in_runtime("graph.onnx", feeds), wanted, strict=True):
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        if want.dtype == object:
            assert [text.encode() for text in got.flat] == list(want.flat)
        else:
            np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-5)


@pytest.fixture
def normal(random):
    return lambda *shape: random.normal(size=shape).astype(np.float32)


def test_arithmetic_and_layers(normal):
    gain, bias = normal(4), normal(4)

    def build(x, y):
        yield from (x, x + y, x - y, x * y, x * 2.5, ops.sum(x), ops.fill_like(x, 3), ops.gather(x, [2, 0, 2]))
        yield from (activate(x * 4) for activate in (ops.relu, ops.relu6, ops.tanh, ops.sigmoid, ops.softmax))
        yield ops.layer_norm(ops.reshape(x, shape=[-1, 4]), gain, bias, epsilon=0.1)

    check(build, x=normal(3, 2, 4), y=normal(2, 1))


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
def test_moving_elements(dtype):
    def build(x):
        yield from (ops.concat([x, x], axis=axis) for axis in (0, 1, -1))
        yield from (ops.transpose(x), ops.transpose(x, perm=[0, 2, 1]))
        yield ops.reshape_like(ops.reshape(x, shape=[4, -1]), x)

    check(build, x=np.arange(24, dtype=dtype).reshape(2, 3, 4))


def test_products_and_top_k(normal):
    def build(a, b, batch, ties):
        for left, right in itertools.product([False, True], repeat=2):
            yield ops.mat_mul(a, b, transpose_a=left, transpose_b=right)
            yield ops.mat_mul(batch, batch, transpose_a=left, transpose_b=right)
            yield ops.masked_matmul(a, b, [[2, 0], [1, 1], [2, 0], [0, 1]], left, right)
        yield from ops.top_k(ties, k=3)

    check(build, a=normal(3, 3), b=normal(3, 3), batch=normal(2, 4, 4), ties=normal(5, 9).round())


@pytest.mark.parametrize("rows", [0, 5])
def test_fc(rows, normal):
    def build(flat, steps, images):
        yield from (ops.fc(flat, 3 * normal(6, 2), normal(1, 2), activation_type=name) for name in ACTIVATIONS)
        yield from (ops.fc(steps, normal(3, 2), normal(2)), ops.fc(steps, normal(6, 2), in_num_col_dims=1))
        yield from (ops.fc(images, normal(4, 1, 2, 3)), ops.fc(images, normal(6, 4)))
        w, scale = walnut.quantize_weights(normal(6, 4))
        yield from (ops.fc_int8(x, w, scale, normal(4), activation_type="tanh") for x in (flat, images))
        yield ops.fc_int8(images, w.reshape(4, 1, 2, 3), scale)

    check(build, flat=normal(rows, 6), steps=normal(rows, 2, 3), images=normal(rows, 1, 2, 3))


@pytest.mark.parametrize("lod", LODS)
def test_pooling(lod, normal):
    def build(x, flat):
        pairs = itertools.product((x, flat), ("sum", "mean", "last"))
        return [ops.sequence_pool(one, pooling=pooling) for one, pooling in pairs]

    check(build, x=LodArray(normal(lod[0][-1], 2, 3), lod), flat=LodArray(normal(lod[0][-1]), lod))


def test_the_lod_follows_the_rows(normal):
    def build(x, shift):
        fixed = x.graph.constant(LodArray(normal(5, 2), [[0, 4, 5]]))
        joined = ops.reshape(ops.concat([normal(5, 1), shift + x]), shape=[-1, 3, 1])
        yield ops.sequence_pool(ops.sequence_pool(joined, pooling="sum"), pooling="mean")
        yield ops.sequence_pool(fixed * x, pooling="sum")

    check(build, x=LodArray(normal(5, 2), [[0, 1, 3], [0, 2, 3, 5]]), shift=normal(2))


def rnn_weights(normal, *, int8):
    weights = {"input_weights": normal(5, 3), "aux_input_weights": normal(5, 2), "recurrent_weights": normal(5, 5) / 3}
    for name in list(weights) if int8 else ():
        weights[name], weights[f"{name}_scale"] = walnut.quantize_weights(weights[name])
    return weights | {"bias": normal(5)}


@pytest.mark.parametrize("int8", [False, True])
def test_an_rnn_step(int8, normal):
    def build(**inputs):
        weights = rnn_weights(normal, int8=int8)
        return [ops.rnn_batch_step(**inputs, **weights, activation=name) for name in ACTIVATIONS]

    awkward = np.float32([[0, 0, 0], [127, 0.5, -2.5], [127, 0.49999997, 1.5]])
    check(build, input=np.vstack([awkward, normal(3, 3)]), aux_input=normal(6, 2), hidden_state=normal(6, 5))


@pytest.mark.parametrize("lod", LODS)
@pytest.mark.parametrize("int8", [False, True])
def test_an_rnn_over_sequences(lod, int8, normal):
    def build(x, aux, other, states):
        with_aux = rnn_weights(normal, int8=int8)
        plain = {name: array for name, array in with_aux.items() if "aux" not in name}
        for reverse in False, True:
            yield ops.rnn_sequence(
                x, aux_input=aux, hidden_state=states, activation="relu6", reverse=reverse, **with_aux
            )
            yield ops.rnn_sequence(x, activation="relu", reverse=reverse, **plain)
        for second, weights in (None, plain), (other, plain), (aux, with_aux):
            both = {side + name: array for side in ("fw_", "bw_") for name, array in weights.items()}
            both["bw_bias"] = normal(5)
            yield from ops.bidirectional_rnn_sequence(
                x, aux_input=second, bw_hidden_state=states, activation="relu", **both
            )

    rows, count = lod[0][-1], len(lod[0]) - 1
    x, other = LodArray(normal(rows, 3), lod), LodArray(normal(rows, 3), lod)
    check(build, x=x, aux=normal(rows, 2), other=other, states=normal(count, 5))


@pytest.mark.parametrize("key_dtype", ["string", "int32", "int64"])
@pytest.mark.parametrize("value_dtype", ["bool", "int32", "int64", "float32", "float64", "string"])
def test_tables(key_dtype, value_dtype):
    def typed(numbers, dtype):
        return np.array(numbers).astype(str).astype(object) if dtype == "string" else np.array(numbers).astype(dtype)

    def build(keys, defaults):
        kind = {"key_dtype": key_dtype, "value_dtype": value_dtype, "graph": keys.graph}
        empty = ops.mutable_hash_table(**kind)
        dense = ops.mutable_dense_hash_table_v2(typed(-1, key_dtype), value_shape=[2], initial_num_buckets=8, **kind)
        keys.graph.run(
            targets=ops.lookup_table_insert_v2(dense, typed([3, 5], key_dtype), typed([[0, 1], [2, 0]], value_dtype))
        )
        yield ops.lookup_table_find(empty, keys, typed(7, value_dtype))
        yield ops.lookup_table_find_v2(dense, keys, typed([7, 0], value_dtype))
        yield ops.lookup_table_find_v2(dense, keys, defaults)
        yield ops.lookup_table_size_v2(dense)

    check(build, keys=typed([5, 4, 3, 0], key_dtype), defaults=typed(np.arange(8).reshape(4, 2), value_dtype))


def test_a_vocabulary_feeds_a_network(normal):
    def build(words):
        table = ops.hash_table_v2(key_dtype="string", value_dtype="int64", graph=words.graph)
        words.graph.run(targets=ops.initialize_table_v2(table, ["oak", "élm"], [1, 0]))
        for ids in ops.vocabulary_lookup(table, words, num_oov_buckets=1), ops.lookup_table_find_v2(table, words, 2):
            yield ids
            yield ops.sequence_pool(ops.gather(normal(3, 4), ids), pooling="sum")

    check(build, words=LodArray(np.array(["élm", "ash", "oak"], object), [[0, 1, 3]]))


def test_what_cannot_be_exported_is_named():
    graph = walnut.Graph()
    x, words = graph.input("x", "float32", [2]), graph.input("words", "string", [None])
    table = ops.hash_table_v2(key_dtype="string", value_dtype="int64", graph=graph)
    for outputs, message in [
        (ops.relu(ops.dropout(x, 1, rate=0.5, name="noise")), 'Dropout "noise": it has no equivalent'),
        (ops.vocabulary_lookup(table, words, num_oov_buckets=2), "VocabularyLookup: the hash"),
        (ops.lookup_table_find_v2(table, words, 0), "not initialised"),
        (ops.relu(graph.input("vague", "float32")), 'rank of the input "vague"'),
        ({"x": ops.relu(x)}, 'are named "x"'),
        ([], "at least one output"),
    ]:
        with pytest.raises(walnut.Error, match=message):
            graph.export_onnx("graph.onnx", outputs)
    assert not Path("graph.onnx").exists()


def test_a_network_on_string_ids_trains_loads_elsewhere_and_runs_in_onnx(normal, random, run_python):
    """The network learns whether a sequence's last word but one is a tree."""

    def batch(count):
        offsets = np.cumsum([0, *random.integers(2, 6, count)])
        text = random.choice(["oak", "elm", "cup", "pot"], offsets[-1]).astype(object)
        return LodArray(text, [offsets]), np.float32(np.isin(text[offsets[1:] - 2], ["oak", "elm"]))[:, None]

    graph = walnut.Graph()
    words, labels = graph.input("words", "string", [None]), graph.input("labels", "float32", [None, 1])
    shapes = {"input_weights": (8, 4), "recurrent_weights": (8, 8), "bias": (8,), "w": (8, 1)}
    weights = {name: graph.variable(name, normal(*shape) / 3) for name, shape in shapes.items()}
    w = weights.pop("w")
    embedded = ops.embedding_lookup(graph.embedding_table("vectors", "string", 4), words)
    states = ops.rnn_sequence(embedded, activation="tanh", **weights)
    logits = ops.fc(ops.sequence_pool(states, pooling="last"), w)
    chance = ops.sigmoid(logits, name="chance")
    step = graph.adam(graph.gradients(ops.sigmoid_cross_entropy(logits, labels)[0]), 0.05)
    for _ in range(120):
        graph.run(feeds=dict(zip((words, labels), batch(32), strict=True)), targets=step)

    text, truth = batch(50)
    text[0] = "never seen"
    wanted = graph.run(chance, {words: text})
    assert np.array_equal(wanted[1:] > 0.5, truth[1:])

    graph.save_whole("tagger.graph")
    Path("case.json").write_text(json.dumps([text.tolist(), text.lod]))
    run_python("""
        import json, numpy, walnut
        graph = walnut.Graph.load("tagger.graph")
        feeds = {graph.value("words"): walnut.LodArray(*json.load(open("case.json")))}
        numpy.save("chance.npy", graph.run(graph.value("chance"), feeds))
        graph.export_onnx("tagger.onnx", graph.value("chance"))
    """)
    assert np.array_equal(np.load("chance.npy"), wanted)
    np.testing.assert_allclose(in_runtime("tagger.onnx", {"words": text})[0], wanted, rtol=0, atol=1e-5)
