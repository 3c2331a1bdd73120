"""Arrays of other libraries, which offer DLPack. tests/parity tries PyTorch's own."""

import numpy as np
import pyarrow as pa
import pytest
import walnut
from walnut import ops


class Foreign:
    """Offers DLPack, and nothing else."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class OnAnotherDevice:
    def __dlpack__(self, **_):
        raise BufferError("it is on a GPU")


def test_an_operator_reads_and_updates_it_in_place():
    array = np.ones(4, np.float32)
    assert np.shares_memory(ops.ref_by_trainer_id([Foreign(array)], [0]), array)
    assert np.shares_memory(walnut.LodArray(Foreign(array), [[0, 4]]), array)
    ops.sgd(Foreign(array), Foreign(np.arange(8, dtype=np.float32)[::2]), learning_rate=0.5)
    assert array.tolist() == [1, 0, -1, -2]


def test_it_keeps_its_dtype():
    graph = walnut.Graph()
    x = graph.input("x", "float32", [2])
    assert graph.run(x * 2, {x: Foreign(np.float32([1, 2]))}).tolist() == [2, 4]
    with pytest.raises(walnut.Error, match="got float64"):
        graph.run(x, {x: Foreign(np.zeros(2))})


def test_it_serves_as_keys_ids_and_columns(quick):
    users, items = np.arange(40) % 7, np.arange(40) % 11
    table = walnut.Table.mutable("int64", "int64")
    table.insert(Foreign(users), Foreign(users))
    assert len(table) == 7
    model = walnut.train({"user": Foreign(users), "item": Foreign(items)}, **quick)
    assert model.recommend(history=Foreign(items[:2])).items == model.recommend(history=[0, 1]).items
    assert model.predict(Foreign(np.array(3)), 4) == model.predict(3, 4)


def test_what_dlpack_cannot_give():
    table = walnut.Table.mutable("string", "int64")
    table.insert(pa.array(["oak", "elm"]), pa.array([1, 2]))
    assert table.find(["elm"], 0).tolist() == [2]
    with pytest.raises(walnut.Error, match=r"x does not make an array: it is on a GPU"):
        ops.relu(OnAnotherDevice())
