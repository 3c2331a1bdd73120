"""Random sequences of lookup operators, in Walnut and in TensorFlow.

They stay clear of the calls that TensorFlow is known to get wrong, which docs/tables.md lists.
"""

import itertools

import numpy as np
import pytest
import tensorflow as tf
import walnut

NAMES = (f"table{number}" for number in itertools.count())
PAIRS = [("int64", "float32"), ("int64", "int64"), ("string", "int64"), ("string", "float32"), ("int32", "float64")]


def draw(random, dtype, shape):
    """From few enough values that keys repeat. None is negative, which leaves room for reserved keys."""
    numbers = random.integers(0, 60, shape)
    if dtype == "string":
        return np.array(["é\0k".encode() * (n % 3) + str(n).encode() for n in numbers.flat], object).reshape(shape)
    return np.asarray(numbers / 7 if "float" in dtype else numbers, dtype)


class Twins:
    """One table in each library, given the same calls."""

    def __init__(self, creator, attrs, **inputs):
        attrs = attrs | {"shared_name": next(NAMES)}
        self.ours = walnut.Operator(creator, attrs)(inputs)["table_handle"]
        if "empty_key" in inputs:
            del attrs["key_dtype"]  # TensorFlow's function infers it.
        self.theirs = getattr(tf.raw_ops, creator)(**attrs, **inputs)

    def call(self, op, attrs=None, **inputs):
        """Both results, each a list of arrays or the name of an error."""
        attrs = attrs or {}
        try:
            ours = list(walnut.Operator(op, attrs)({"table_handle": self.ours, **inputs}).values())
        except walnut.Error as error:
            ours = error.code
        try:
            result = getattr(tf.raw_ops, op)(table_handle=self.theirs, **inputs, **attrs)
            theirs = [np.array(x.numpy(), x.dtype.as_numpy_dtype) for x in tf.nest.flatten(result) if x is not None]
        except tf.errors.OpError as error:
            theirs = type(error).__name__.removesuffix("Error")
        return ours, theirs

    def check(self, op, attrs=None, **inputs):
        ours, theirs = (
            result if isinstance(result, str) else [(x.dtype, x.shape, x.tolist()) for x in result]
            for result in self.call(op, attrs, **inputs)
        )
        assert ours == theirs, (op, inputs)

    def check_export(self, key_dtype, value_dtype, reserved=()):
        ours, theirs = (
            (
                keys.shape,
                sorted(row for row in zip(keys.tolist(), values.tolist(), strict=True) if row[0] not in reserved),
            )
            for keys, values in self.call("LookupTableExportV2", {"Tkeys": key_dtype, "Tvalues": value_dtype})
        )
        assert ours == theirs


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("key", "value"), PAIRS)
@pytest.mark.parametrize("value_shape", [[], [3]])
def test_mutable(seed, key, value, value_shape):
    random = np.random.default_rng(seed)
    attrs = {"key_dtype": key, "value_dtype": value} | ({"value_shape": value_shape} if value_shape else {})
    twins = Twins("MutableHashTableOfTensorsV2" if value_shape else "MutableHashTableV2", attrs)
    for _ in range(60):
        batch = random.integers(0, 6, random.integers(0, 3)).tolist()
        keys, values = draw(random, key, batch), draw(random, value, batch + value_shape)
        match random.integers(10):
            case 0:
                twins.check(
                    "LookupTableImportV2", keys=keys.reshape(-1), values=values.reshape([keys.size, *value_shape])
                )
            case 1:
                twins.check("LookupTableInsertV2", keys=keys, values=draw(random, value, [7, *batch]))
            case 2 | 3:
                twins.check("LookupTableRemoveV2", keys=keys)
            case _:
                twins.check("LookupTableInsertV2", keys=keys, values=values)
        twins.check("LookupTableFindV2", keys=draw(random, key, [4, 5]), default_value=draw(random, value, value_shape))
        twins.check("LookupTableSizeV2")
    twins.check_export(key, value)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("key", "value"), PAIRS)
def test_dense(seed, key, value):
    random = np.random.default_rng(seed)
    empty, deleted = (np.array(str(n).encode(), object) if key == "string" else np.array(n, key) for n in (-1, -2))
    attrs = {"value_dtype": value, "value_shape": [2], "initial_num_buckets": 4, "max_load_factor": 0.6}
    twins = Twins("MutableDenseHashTableV2", attrs | {"key_dtype": key}, empty_key=empty, deleted_key=deleted)
    reserved = [[empty.item()], [deleted.item()]]
    for count in random.integers(1, 12, 10):
        twins.check("LookupTableInsertV2", keys=draw(random, key, [count]), values=draw(random, value, [count, 2]))
        twins.check_export(key, value, reserved)  # Its shape shows the growth.
    twins.check("LookupTableRemoveV2", keys=draw(random, key, [20]))
    for keys in draw(random, key, [100]), empty.reshape(1):
        twins.check("LookupTableFindV2", keys=keys, default_value=draw(random, value, [2]))
    twins.check("LookupTableSizeV2")


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("key", "value"), PAIRS)
def test_static(seed, key, value):
    random = np.random.default_rng(seed)
    twins = Twins("HashTableV2", {"key_dtype": key, "value_dtype": value})
    find = {"keys": draw(random, key, [50]), "default_value": draw(random, value, [])}
    twins.check("LookupTableFindV2", **find)
    twins.check("InitializeTableV2", keys=draw(random, key, [9]), values=draw(random, value, [9]))  # A repeat fails.
    twins.check("LookupTableFindV2", **find)
    twins.check("LookupTableInsertV2", keys=draw(random, key, [2]), values=draw(random, value, [2]))


@pytest.mark.parametrize("vocab_size", [-1, 10, 1000])
@pytest.mark.parametrize(
    ("key", "key_index", "value", "value_index"),
    [("string", -2, "int64", -1), ("int64", -1, "string", 0), ("string", 0, "float32", 2), ("int64", 1, "string", 3)],
)
def test_text_file(key, key_index, value, value_index, vocab_size, tmp_path):
    random = np.random.default_rng(0)
    (tmp_path / "lines").write_text("".join(f"é{n},{n},{random.normal():.9g}\r\n" for n in random.permutation(40)))
    twins = Twins("HashTableV2", {"key_dtype": key, "value_dtype": value})
    attrs = {"key_index": key_index, "value_index": value_index, "vocab_size": vocab_size, "delimiter": ","}
    twins.check("InitializeTableFromTextFileV2", attrs, filename=str(tmp_path / "lines"))
    twins.check("LookupTableSizeV2")
    if vocab_size != 1000 and value_index != 3:
        twins.check_export(key, value)


@pytest.mark.parametrize("dtype", ["string", "int64", "int32"])
@pytest.mark.parametrize("buckets", [1, 7, 10**6 + 3])
def test_buckets_for_unknown_keys(dtype, buckets):
    random = np.random.default_rng(0)
    if dtype == "string":  # The hash takes a different path for each range of lengths.
        keys = np.array([random.bytes(length) for length in range(600)], object)
    else:
        keys = np.unique(random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, 600) >> random.integers(0, 30, 600))
    known, ids = keys[::10], np.arange(len(keys[::10]))
    theirs = tf.lookup.StaticVocabularyTable(tf.lookup.KeyValueTensorInitializer(known, ids), buckets)
    ours = walnut.Table.static(dtype, "int64")
    ours.initialize(known.tolist(), ids)
    assert ours.find_ids(keys.tolist(), buckets).tolist() == theirs.lookup(tf.constant(keys)).numpy().tolist()
