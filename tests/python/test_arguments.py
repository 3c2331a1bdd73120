"""An argument is understood, or refused by its name. None is misread or ignored."""

import copy
import dataclasses
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
import walnut
from numpy.testing import assert_array_equal
from walnut import Graph, LodArray, Operator, Table, WalsModel, ops

X = np.ones((2, 2), np.float32)
WIDE, TALL = scipy.sparse.eye(2, 3), scipy.sparse.eye(3, 2)
CUT = "\ud83d"  # Half of a surrogate pair.


def wals():
    return WalsModel(2, 3, 2, regularization=1)


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("type", lambda: Operator(3)),
        ("type", lambda: Operator(CUT)),
        ("type", lambda: Graph().apply(None)),
        ("type", lambda: ops.describe(3)),
        ("attrs", lambda: Operator("fc", [1])),
        ("attrs", lambda: Operator("fc", {1: 2})),
        ("name", lambda: Operator("fc", name=b"x")),
        ("inputs", lambda: Operator("fc")(X)),
        ("inputs", lambda: Graph().apply("fc", X)),
        ("outputs", lambda: Operator("fc")({"Input": X, "W": X}, "Out")),
        ("output", lambda: Graph().apply("fc", {"Input": X, "W": X})[0]),
        ("name", lambda: Graph().input(3, "float32")),
        ("name", lambda: Graph().variable(None, X)),
        ("name", lambda: Graph().constant(X, 3)),
        ("fetches", lambda: Graph().run(3)),
        ("feeds", lambda: Graph().run([], X)),
        ("targets", lambda: Graph().run(targets=None)),
        ("gradients", lambda: Graph().sgd(None, 1)),
        ("beta2", lambda: Graph().adam([], 1, beta2="0.9")),
        ("lod", lambda: LodArray(X, [0, 2])),
        ("activation", lambda: walnut.RnnCell(X, X, X[0], None)),
        ("name", lambda: Table.shared(3)),
        ("container", lambda: walnut.clear_tables(3)),
        ("one key", lambda: [] in Table.mutable("int64", "int64")),
        ("empty_key", lambda: Table.dense(int, int, empty_key=ops.hash_table_v2(key_dtype=int, value_dtype=int))),
        ("rows", lambda: wals().update_row_factors(WIDE, [True, False])),
        ("entries", lambda: wals().fit(TALL, 1)),
        ("entries", lambda: wals().update_col_factors(TALL)),
        ("entries", lambda: wals().loss(TALL)),
        ("entries", lambda: wals().project_col_factors(TALL)),
        ("entries", lambda: wals().project_row_factors(scipy.sparse.eye(1, 4))),
    ],
)
def test_the_runtime_names_a_bad_argument(name, call):
    with pytest.raises(walnut.Error, match=name):
        call()


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("users", lambda model: model.recommend_batch(pd.DataFrame({"user": [1]}))),
        ("exclude", lambda model: model.recommend(1, exclude=pl.DataFrame({"item": ["a"]}))),
        ("values", lambda model: model.recommend(history=["a"], values=[])),
        ("values", lambda model: model.recommend(history={"a": 1}, values=[1])),
        ("values", lambda model: model.explain(1, model.item_ids[0], values=[1])),
        ("progress", lambda model: model.recommend_all(progress="yes")),
        ("misspelt", lambda model: model.recommend(1, misspelt=None)),
        ("misspelt", lambda model: walnut.inspect(model, misspelt=1)),
        ('"a --factors b"', lambda model: model.similar("a --factors b")),
    ],
)
def test_a_model_names_a_bad_argument(model, name, call):
    with pytest.raises(walnut.Error, match=name):
        call(model)


@pytest.mark.parametrize("users", [np.float32([0.1, 2.7]), np.float64([0.1, 1e18, 2**62]), np.uint64([2**64 - 1, 1])])
@pytest.mark.parametrize("dtype", [None, "category"])
def test_the_ids_of_a_column_find_its_users(users, dtype, quick):
    frame = pd.DataFrame({"user": pd.Series(users, dtype=dtype), "item": np.arange(len(users))})
    model = walnut.train(frame, **quick)
    assert (model.user_ids.dtype == np.uint64) == (users.dtype == np.uint64)
    assert {model.recommend(user).source for user in users} == {"model"}
    assert {ranking.source for ranking in model.recommend_batch(users)} == {"model"}


def test_no_cell_of_an_unused_column_is_an_obstacle():
    unhashable = dataclasses.make_dataclass("Note", [])()
    for cell in CUT, unhashable, {"a": 1}:
        columns = {"user": [1, 2], "item": [3, 4], "note": pd.Series([cell, "x"], dtype=object)}
        assert walnut.inspect(columns)["events"] == walnut.inspect(pd.DataFrame(columns))["events"] == 2


def test_a_history_may_be_a_dict_of_values(frame, quick):
    model = walnut.train(frame, weighting="linear", **quick)
    items = model.item_ids[:2]
    by_dict = model.recommend(history={items[0]: 1, items[1]: 50})
    assert by_dict == model.recommend(history=items, values=[1, 50]) != model.recommend(history=items)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda array: pickle.loads(pickle.dumps(array))])
def test_a_copy_keeps_its_lod(duplicate):
    twin = duplicate(LodArray(X, [[0, 1, 2]]))
    assert twin.lod == [[0, 1, 2]] and not np.shares_memory(twin, X)
    assert_array_equal(twin, X)


def test_a_numpy_scalar_is_a_factor_of_any_dtype():
    graph = Graph()
    w = graph.variable("w", X)
    graph.run(targets=graph.sgd(graph.gradients(w * np.sqrt(4) * np.int64(3)), np.sqrt(0.25)))
    assert_array_equal(graph.run(w), -2 * X)


def test_a_failed_optimiser_adds_no_variables():
    graph = Graph()
    w, x = graph.variable("w", X), graph.input("x", "float32", X.shape)
    with pytest.raises(walnut.Error, match="variable"):
        graph.adam(graph.gradients(w * x, [w, x]), 0.1)
    assert len(graph.variables) == 1


@pytest.mark.parametrize(("cols", "unobserved_weight"), [(7, 0.1), (20, 0)])
def test_a_system_with_fewer_terms_than_factors_is_always_singular(cols, unobserved_weight):
    for seed in range(50):
        model = WalsModel(1, cols, 8, unobserved_weight=unobserved_weight, seed=seed)
        with pytest.raises(walnut.Error, match="singular"):
            model.update_row_factors(scipy.sparse.coo_matrix(np.ones((1, 7))))


@pytest.mark.parametrize("solver", ["exact", "cg"])
def test_an_overflow_names_no_option_that_the_caller_lacks(solver):
    with pytest.raises(walnut.Error, match="overflowed") as caught:
        wals().fit(WIDE * 1e38, 1, solver)
    assert "--" not in str(caught.value) and "=" not in str(caught.value)
