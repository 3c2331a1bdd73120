"""A graph's own file, its pickle, and the lists of its parts."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pytest
import walnut
from walnut import LodArray, ops


@pytest.fixture
def graph():
    """Has every kind of node and of attribute, and some odd names."""
    graph = walnut.Graph()
    words, _ = graph.input("words", "string", [None]), graph.input("any/é%", "int8")
    table = graph.embedding_table("t", "string", 2)
    pooled = ops.sequence_pool(ops.embedding_lookup(table, words), pooling="mean")
    fixed = ops.sequence_pool(graph.constant(LodArray(np.float32([[1], [2], [4]]), [[0, 1, 3]])), pooling="sum")
    y = ops.fc(ops.concat([pooled, fixed, pooled]), graph.variable("w", np.ones((5, 3), np.float32)), name="y")
    ops.top_k(y, k=2, name="top")
    pairs = ops.mutable_dense_hash_table_v2(
        ["", ""], key_dtype="string", value_dtype="bool", initial_num_buckets=4, graph=graph
    )
    graph.run(targets=ops.lookup_table_insert_v2(pairs, [["a", "b"]], [True]))
    ops.lookup_table_find_v2(pairs, [["a", "b"], ["b", "a"]], False, name="found")
    graph.adam(graph.gradients(ops.sum(y * y)), 0.1, beta1=0.8)
    train(graph)
    return graph


def train(graph):
    step = [node for node in graph.nodes if node.type.endswith("Adam")]
    fetches = map(graph.value, ("y", "top:indices", "found"))
    feeds = {graph.value("words"): LodArray(["oak", "elm", "oak"], [[0, 2, 3]])}
    return [array.tolist() for array in graph.run(fetches, feeds, targets=step)]


def through_a_file(graph):
    graph.save_whole("graph")
    return walnut.Graph.load("graph")


@pytest.mark.parametrize("duplicate", [through_a_file, lambda graph: pickle.loads(pickle.dumps(graph)), copy.deepcopy])
def test_a_copy_goes_on_training_as_the_original_does(graph, duplicate):
    other = duplicate(graph)
    assert other.to_dot() == graph.to_dot()
    assert [node.attrs for node in other.nodes] == [node.attrs for node in graph.nodes]
    assert [train(other) for _ in range(3)] == [train(graph) for _ in range(3)]


@pytest.mark.parametrize("sharing", [{"shared_name": "t"}, {"use_node_name_sharing": True}])
@pytest.mark.parametrize("dtype", ["int64", "string"])
def test_loading_never_overwrites_a_shared_table(sharing, dtype, random):
    keys = random.permutation(1000).astype(str if dtype == "string" else dtype)
    graph = walnut.Graph()
    graph.run(ops.mutable_hash_table_v2(key_dtype=dtype, value_dtype=dtype, name="t", graph=graph, **sharing))
    table = walnut.Table.shared("t")
    table.insert(keys, keys)
    graph.save_whole("graph")
    saved = table.find(keys, keys[0]).tolist()

    table.import_(keys[::-1], keys[::-1])  # The same entries in another order are no conflict.
    walnut.Graph.load("graph")
    table.insert(keys[:2], keys[1::-1])
    with pytest.raises(walnut.Error, match="would overwrite the shared table") as raised:
        walnut.Graph.load("graph")
    assert raised.value.code == "FailedPrecondition"
    assert table.find(keys[:2], keys[0]).tolist() == saved[1::-1]

    walnut.clear_tables()
    walnut.Graph.load("graph")
    assert walnut.Table.shared("t").find(keys, keys[0]).tolist() == saved


def test_values_and_nodes_are_pickled_with_their_graph(graph):
    other, y, top = pickle.loads(pickle.dumps((graph, graph.value("y"), graph.node("top"))))
    assert top.inputs == {"x": y}
    assert y == other.value("y") != graph.value("y")


def test_the_parts_are_listed(graph):
    assert [(value.name, value.shape) for value in graph.inputs] == [("words", (-1,)), ("any/é%", None)]
    assert [node.type for node in graph.nodes[:3]] == ["MutableHashTableOfTensorsV2", "EmbeddingLookup", "SequencePool"]
    assert [value.name for value in graph.node("top").outputs] == ["top:values", "top:indices"]
    concat = graph.node("Concat")
    assert (len(concat.inputs["values"]), concat.attrs) == (3, {"axis": -1})
    assert graph.apply(concat.type, concat.inputs, concat.attrs)["output"].shape == concat["output"].shape
    for find, name in (graph.value, "top"), (graph.node, "words"):
        with pytest.raises(walnut.Error, match=name) as raised:
            find(name)
        assert raised.value.code == "NotFound"


def test_checkpoints_and_whole_graphs_are_told_apart(graph):
    graph.save("checkpoint")
    graph.save_whole("graph")
    with pytest.raises(walnut.Error, match="is a checkpoint"):
        walnut.Graph.load("checkpoint")
    with pytest.raises(walnut.Error, match="no variable or table"):
        walnut.Graph().restore("checkpoint")
    first = train(graph)
    graph.restore("graph")
    assert train(graph) == first


def test_a_damaged_file_is_refused(graph, random):
    graph.save_whole("graph")
    sound = Path("graph").read_bytes()
    for at in random.integers(0, len(sound), 40):
        for damaged in sound[:at], sound[:at] + bytes([sound[at] ^ 0x80]) + sound[at + 1 :]:
            Path("damaged").write_bytes(damaged)
            with pytest.raises(walnut.Error) as raised:
                walnut.Graph.load("damaged")
            assert raised.value.code == "DataLoss"


def test_what_a_file_cannot_hold_is_refused():
    with_handle, computed = walnut.Graph(), walnut.Graph()
    with_handle.constant(ops.hash_table_v2(key_dtype="int64", value_dtype="int64"))
    ops.mutable_dense_hash_table_v2(computed.variable("key", -1), key_dtype="int64", value_dtype="int64")
    for graph, reason in (with_handle, "handles"), (computed, "must be constants"):
        with pytest.raises(walnut.Error, match=reason):
            graph.save_whole("graph")
    assert not Path("graph").exists()
