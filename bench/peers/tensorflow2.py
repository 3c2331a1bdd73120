"""TensorFlow 2's tables. Inputs become tensors before the clock starts."""

from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import tensorflow as tf

from peers.jobs import main, read_inputs, typical_seconds, write_outputs


def _result(seconds: list[float]) -> dict[str, object]:
    return {"seconds": seconds, "versions": {"tensorflow": tf.__version__}}


def _mutable_kinds(dtype: Any) -> list[Callable[[], Any]]:
    empty, deleted = ("", "-") if dtype == tf.string else (0, -1)
    common = {"key_dtype": dtype, "value_dtype": tf.int64, "default_value": -1, "experimental_is_anonymous": True}
    return [
        lambda: tf.lookup.experimental.MutableHashTable(**common),
        lambda: tf.lookup.experimental.DenseHashTable(empty_key=empty, deleted_key=deleted, **common),
    ]


def _table_inputs(folder: str) -> list[Any]:
    inputs = read_inputs(folder)
    return [tf.constant(inputs[name]) for name in ("keys", "values", "queries")]


def _write_found(folder: str, table: Any, queries: Any) -> None:
    """Every kind of table is timed, so each must find what the one before it did."""
    found, earlier = table.lookup(queries).numpy(), Path(folder, "values.int64.peer")
    if earlier.exists() and earlier.read_bytes() != found.tobytes():
        raise ValueError("two of TensorFlow's tables found different values")
    write_outputs(folder, values=found)


def _find(folder: str, budget: float) -> float:
    keys, values, queries = _table_inputs(folder)

    def seconds(table: Any) -> float:
        _write_found(folder, table, queries)
        arguments = {"table_handle": table.resource_handle, "keys": queries, "default_value": tf.constant(-1, tf.int64)}
        return typical_seconds(budget, lambda: tf.raw_ops.LookupTableFindV2(**arguments))

    def filled(table: Any) -> Any:
        table.insert(keys, values)
        return table

    initializer = tf.lookup.KeyValueTensorInitializer(keys, values)
    static = seconds(tf.lookup.StaticHashTable(initializer, -1, experimental_is_anonymous=True))
    return min(static, *(seconds(filled(make())) for make in _mutable_kinds(keys.dtype)))


def _insert(folder: str, budget: float) -> float:
    keys, values, queries = _table_inputs(folder)

    def seconds(make: Callable[[], Any]) -> float:
        state = SimpleNamespace()
        typical = typical_seconds(
            budget, lambda: state.table.insert(keys, values), prepare=lambda: setattr(state, "table", make())
        )
        _write_found(folder, state.table, queries)
        return typical

    return min(seconds(make) for make in _mutable_kinds(keys.dtype))


def find(folders: list[str], budget: float, threads: int) -> dict[str, object]:
    tf.config.threading.set_intra_op_parallelism_threads(threads)
    return _result([_find(folder, budget) for folder in folders])


def insert(folders: list[str], budget: float, threads: int) -> dict[str, object]:
    tf.config.threading.set_intra_op_parallelism_threads(threads)
    return _result([_insert(folder, budget) for folder in folders])


if __name__ == "__main__":
    main(find, insert)
