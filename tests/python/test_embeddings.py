"""Tables in a network: the LoD of a find, buckets for unknown keys, and vectors that are trained by raw key."""

import numpy as np
import pytest
import walnut
from walnut import LodArray, ops

KEYS = {"string": ["oak", "", "élm", "ash\0", "fir"], "int64": [7, -1, 2**40, 0, 3], "int32": [7, -1, 2**30, 0, 3]}


def keys_at(dtype, positions):
    return np.array([KEYS[dtype][at] for at in positions], object if dtype == "string" else dtype)


def contents(graph, table, keys):
    return graph.run(ops.embedding_lookup(table, keys))


@pytest.mark.parametrize("keys", [np.array(["a", "b", "c"]), np.array([b"a", b"b", b"c"], object), np.arange(3)])
def test_a_find_keeps_the_lod(keys):
    table = walnut.Table.mutable(keys.dtype, "float32", [2]).share("vectors")
    grouped = LodArray(keys, [[0, 2], [0, 1, 3]])
    assert table.find(grouped, [0, 0]).lod == grouped.lod
    assert ops.lookup_table_find(["", "vectors"], grouped, np.zeros(2, np.float32)).lod == grouped.lod


def test_a_lone_vector_key_has_no_rows_for_a_lod():
    table = walnut.Table.dense("int64", "int64", empty_key=[-1])
    assert table.find(LodArray([5], [[0, 1]]), 9) == 9


def test_unknown_keys_get_tensorflows_buckets():
    """tests/parity compares many more keys."""
    table = walnut.Table.static("string", "int64")
    with pytest.raises(walnut.Error, match="not initialised"):
        table.find_ids(["oak"], 3)
    table.initialize(["oak", "elm"], [0, 1])
    ids = table.find_ids(LodArray(["elm", "Hello", "TensorFlow", "2.x"], [[0, 1, 4]]), num_oov_buckets=3)
    assert (ids.tolist(), ids.lod) == ([1, 2, 4, 4], [[0, 1, 4]])

    numbers, texts = walnut.Table.mutable("int32", "int64"), walnut.Table.mutable("string", "int64")
    assert numbers.find_ids([-5, 12], 10**9).tolist() == texts.find_ids(["-5", "12"], 10**9).tolist()
    for wrong, buckets in (table, 0), (table, 2**63 - 1), (walnut.Table.mutable("string", "int32"), 1):
        with pytest.raises(walnut.Error, match=r"num_oov_buckets|int64 ids"):
            wrong.find_ids(["oak"], buckets)


def test_the_gradient_of_a_table_matches_finite_differences(random):
    graph = walnut.Graph()
    table = graph.embedding_table("t", "string", 3)
    vectors = graph.input("vectors", "float32", [3, 3])
    fill = ops.lookup_table_insert_v2(table, ["a", "b", "c"], vectors)
    left, right = ops.embedding_lookup(table, ["b", "a", "b"]), ops.embedding_lookup(table, ["c", "b", "a"])
    loss = ops.sum(ops.tanh(left) * right)
    (gradient,) = graph.gradients(loss)

    start = random.normal(size=(3, 3)).astype(np.float32)
    keys, got = graph.run([gradient.rows, gradient.values], {vectors: start}, targets=fill)
    assert sorted(keys) == [b"a", b"b", b"c"]
    nudges = 0.01 * np.eye(9, dtype=np.float32).reshape(9, 3, 3)
    above, below = ([graph.run(loss, {vectors: start + x}, targets=fill) for x in side] for side in (nudges, -nudges))
    assert np.allclose(got[np.argsort(keys)].ravel(), np.subtract(above, below) / 0.02, atol=1e-3)


@pytest.mark.parametrize("dtype", KEYS)
@pytest.mark.parametrize("length", [1, 2, 19])
@pytest.mark.parametrize("optimiser", ["sgd", "adam"])
def test_a_table_trains_as_the_rows_of_a_matrix_would(dtype, length, optimiser, random):
    start = random.normal(size=(5, length)).astype(np.float32)
    everything = keys_at(dtype, range(5))
    graph = walnut.Graph()
    table, keys = graph.embedding_table("t", dtype, length), graph.input("keys", dtype, [None])
    graph.run(targets=ops.lookup_table_insert_v2(table, everything, start))
    found = ops.embedding_lookup(table, keys)
    step = getattr(graph, optimiser)(graph.gradients(ops.sum(found * found)), 0.1)

    wanted, mean, square = start.astype(np.float64), np.zeros(start.shape), np.zeros(start.shape)
    for steps in range(1, 9):
        batch = random.integers(0, 5, steps % 5)
        graph.run(feeds={keys: keys_at(dtype, batch)}, targets=step)
        rows, counts = np.unique(batch, return_counts=True)
        change = 2 * counts[:, None] * wanted[rows]
        if optimiser == "adam":
            mean[rows] = 0.9 * mean[rows] + 0.1 * change
            square[rows] = 0.999 * square[rows] + 0.001 * change**2
            change = mean[rows] / (1 - 0.9**steps) / (np.sqrt(square[rows] / (1 - 0.999**steps)) + 1e-8)
        wanted[rows] -= 0.1 * change
    assert np.allclose(contents(graph, table, everything), wanted, atol=1e-4)


class Factorisation:
    """The score of a pair is the product of two vectors, neither of which exists at first."""

    def __init__(self, dense=False):
        self.graph = graph = walnut.Graph()
        self.users, self.items = graph.input("users", "int64", [None]), graph.input("items", "int64", [None])
        self.ratings = graph.input("ratings", "float32", [None, 1])
        self.table = graph.embedding_table("user_vectors", "int64", 4)
        kind = {"key_dtype": "int64", "value_dtype": "float32", "value_shape": [4], "name": "item_vectors"}
        other = (
            ops.mutable_dense_hash_table_v2(-1, initial_num_buckets=4, graph=graph, **kind)
            if dense
            else ops.mutable_hash_table_of_tensors_v2(graph=graph, **kind)
        )
        product = ops.embedding_lookup(self.table, self.users) * ops.embedding_lookup(other, self.items)
        error = ops.fc(product, np.ones((4, 1), np.float32)) - self.ratings
        self.loss = ops.sum(error * error)
        self.step = graph.adam(graph.gradients(self.loss), 0.1)
        self.size = ops.lookup_table_size_v2(self.table)

    def run(self, steps, count=6):
        users, items = np.divmod(np.arange(count * count), count)
        feeds = {self.users: users, self.items: items, self.ratings: np.float32((users + items) % 2 * 2 - 1)[:, None]}
        return [self.graph.run(self.loss, feeds, targets=self.step).item() for _ in range(steps)]


@pytest.mark.parametrize("dense", [False, True])
def test_only_training_adds_keys_and_a_checkpoint_resumes_it_exactly(dense):
    model = Factorisation(dense)
    assert not contents(model.graph, model.table, [1, 2]).any()
    assert model.graph.run(model.size) == 0
    model.run(3, count=4)
    assert model.graph.run(model.size) == 4
    model.graph.save("checkpoint")

    resumed = Factorisation(dense)
    resumed.graph.restore("checkpoint")
    losses = model.run(100)
    assert resumed.run(100) == losses
    assert losses[-1] < 0.01 * losses[0]
    assert model.graph.run(model.size) == 6


def test_a_key_that_was_removed_starts_afresh():
    graph = walnut.Graph()
    table, weight = graph.embedding_table("t", "string", 2), graph.input("weight", "float32", [])
    step = graph.adam(graph.gradients(ops.sum(ops.embedding_lookup(table, ["oak"])) * weight), 1)
    graph.run(feeds={weight: 0}, targets=step)
    fresh = contents(graph, table, ["oak"])
    assert 0 < abs(fresh).min() <= abs(fresh).max() < 0.05

    graph.run(feeds={weight: 5}, targets=step)
    graph.run(targets=ops.lookup_table_remove_v2(table, ["oak"]))
    graph.run(feeds={weight: 0}, targets=step)
    assert np.array_equal(contents(graph, table, ["oak"]), fresh)


def test_a_table_that_the_loss_does_not_use_stays_empty():
    graph = walnut.Graph()
    table = graph.embedding_table("t", "string", 2)
    ops.embedding_lookup(table, ["oak"])
    gradients = graph.gradients(ops.sum(graph.variable("w", np.ones(2))))
    assert [gradient.source for gradient in gradients] == [graph.value("w"), table]
    graph.run(targets=graph.adam(gradients, 0.1))
    assert graph.run(ops.lookup_table_size_v2(table)) == 0
    with pytest.raises(walnut.Error, match="no dense form"):
        gradients[1].dense()


@pytest.fixture(params=[1, 2, 5])
def threads(request):
    walnut.set_threads(request.param)
    yield
    walnut.set_threads(0)


@pytest.mark.parametrize("dtype", ["int32", "string"])
@pytest.mark.usefixtures("threads")
def test_the_rows_of_a_key_are_taken_in_order_on_any_number_of_threads(dtype, random):
    numbers, values = random.zipf(1.3, 6000) % 5000, random.normal(size=(6000, 32)).astype(np.float32)
    keys = numbers.astype("S" if dtype == "string" else dtype)
    wanted = np.zeros((5000, 32), np.float32)
    np.add.at(wanted, numbers, values)
    firsts = np.sort(np.unique(numbers, return_index=True)[1])

    distinct, sums = ops.merge_keys([keys[:4000], keys[:0], keys[4000:]], [values[:4000], values[:0], values[4000:]])
    assert distinct.tolist() == keys[firsts].tolist()
    assert np.array_equal(sums, wanted[numbers[firsts]])

    table = ops.mutable_hash_table_of_tensors_v2(key_dtype=dtype, value_dtype="float32", value_shape=[32])
    ops.table_sgd(table, keys, values, -1, initial_deviation=0)
    assert np.array_equal(ops.embedding_lookup(table, keys), wanted[numbers])


def test_a_table_that_cannot_be_trained_says_how_it_could():
    table = walnut.Table.mutable("string", "float32", [2]).share("mine")
    kind = {"shared_name": "mine", "key_dtype": "string", "value_dtype": "float32"}
    with pytest.raises(walnut.Error, match=r"share\(NAME\)"):
        ops.embedding_lookup(table, ["oak"])

    made_outside, without_shape, graph = walnut.Graph(), walnut.Graph(), walnut.Graph()
    for handle in (
        made_outside.constant(ops.mutable_hash_table_of_tensors_v2(value_shape=[2], **kind)),
        ops.mutable_hash_table_of_tensors_v2(graph=without_shape, **kind),
    ):
        with pytest.raises(walnut.Error, match="shared_name and value_shape"):
            handle.graph.gradients(ops.sum(ops.embedding_lookup(handle, ["oak"])))

    handle = ops.mutable_hash_table_of_tensors_v2(value_shape=[2], graph=graph, **kind)
    with pytest.raises(walnut.Error, match="read it with EmbeddingLookup"):
        graph.gradients(ops.sum(ops.lookup_table_find_v2(handle, ["oak"], np.zeros(2, np.float32))), [handle])


def test_other_tables_are_refused():
    graph = walnut.Graph()
    counts = ops.mutable_hash_table_v2(key_dtype="string", value_dtype="float32", graph=graph)
    found = ops.embedding_lookup(counts, ["oak"])
    with pytest.raises(walnut.Error, match="vectors of float32"):
        graph.run(found)
    with pytest.raises(walnut.Error, match="table of float32 vectors"):
        graph.gradients(ops.sum(found), [counts])
