"""Every way to hand over a log gives the same model, and bad data gets an error that names its place."""

import datetime
import io

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pytest
import scipy.sparse
import walnut
from numpy.testing import assert_array_equal


def lists(model):
    return model.recommend_all(n=5).to_pandas().astype({"user": str, "item": str})


def parquet(frame, path):
    pyarrow.parquet.write_table(pa.table(frame), path.with_suffix(".parquet"))
    return path.with_suffix(".parquet")


def in_tokyo(frame, _):
    return frame.assign(time=pd.to_datetime(frame.time, unit="s", utc=True).dt.tz_convert("Asia/Tokyo"))


FORMS = {
    "pandas": lambda frame, _: frame,
    "pandas objects": lambda frame, _: frame.astype(object),
    "pandas categories": lambda frame, _: frame.astype("category"),
    "pandas nullable": lambda frame, _: frame.convert_dtypes(),
    "pandas on Arrow": lambda frame, _: frame.convert_dtypes(dtype_backend="pyarrow"),
    "pandas index": lambda frame, _: frame.set_index(["user", "item"]),
    "pandas strided": lambda frame, _: frame.loc[frame.index.repeat(2)].iloc[::2],
    "pandas with clutter": lambda frame, _: frame.assign(tags=[[{}, 2]] * len(frame), wait=pd.Timedelta(1), z=1j),
    "pandas with a time zone": in_tokyo,
    "Polars": lambda _, path: pl.read_csv(path),
    "Polars lazy": lambda _, path: pl.scan_csv(path).with_columns(pl.col("item").cast(pl.Categorical)),
    "Arrow": lambda frame, _: pa.concat_tables([pa.table(frame).slice(0, 77), pa.table(frame).slice(77)]),
    "Arrow reader": lambda frame, _: pa.table(frame).to_reader(max_chunksize=1000),
    "DuckDB relation": lambda _, path: duckdb.read_csv(str(path)),
    "DuckDB result": lambda _, path: duckdb.connect().execute("from read_csv(?)", [str(path)]),
    "Parquet": parquet,
    "arrays": lambda frame, _: {name: np.array(column.tolist()) for name, column in frame.items()},
    "lists": lambda frame, _: frame.to_dict("list"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_lists_of_the_csv(form, frame, log_file, quick):
    model = walnut.train(FORMS[form](frame, log_file), **quick, half_life=datetime.timedelta(days=90))
    pd.testing.assert_frame_equal(
        lists(model), lists(walnut.train(log_file, **quick, half_life="90d")), check_exact=True
    )
    assert model.user_ids.dtype == np.int64


def test_the_command_and_python_open_each_others_models(model, log_file, command, tmp_path):
    command("train", log_file, "-o", "theirs", "--no-tune", "--factors", 16, "--epochs", 4)
    pd.testing.assert_frame_equal(lists(walnut.load(tmp_path / "theirs")), lists(model))
    model.save(tmp_path / "ours")
    printed = pd.read_csv(io.StringIO(command("recommend", "ours", "--all", "-n", 5, "--format", "csv")))
    assert printed.item.tolist() == lists(model).item.tolist()


def test_pandas_needs_no_pyarrow(run_python, log_file, model):
    script = """
        import pandas, walnut
        model = walnut.train(pandas.read_csv(sys.argv[1]), tune=False, factors=16, epochs=4)
        print(model.recommend_batch([1]).to_pandas().item.tolist())
    """
    assert run_python(script, log_file, without=["pyarrow"]) == f"{model.recommend(1).ids}\n"


def test_numpy_is_enough(run_python, log_file, frame):
    script = """
        import walnut, walnut.compat.implicit
        print(walnut.train({"user": [1, 1, 2], "item": ["a", "b", "a"]}).recommend(2).ids)
        try:
            walnut.train(sys.argv[1])
        except walnut.Error as error:
            print(error)
    """
    others = ["pandas", "polars", "pyarrow", "scipy", "typing_extensions"]
    output = run_python(script, parquet(frame, log_file), without=others)
    assert output.startswith("['b']") and "pip install 'walnut-rec[formats]'" in output


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table, dict])
@pytest.mark.parametrize(
    "ids", [["007", "7", "é", "9007199254740993", 'a,"b"'], [-5, 0, 7, 2**53 + 1, 2**63 - 1], ["1", "2", "3", "4", "5"]]
)
def test_ids_come_back_as_they_went_in(make, ids, quick, tmp_path):
    walnut.train(make({"user": ids, "item": ids[::-1]}), **quick).save(tmp_path / "model")
    model = walnut.load(tmp_path / "model")
    assert (model.user_ids.tolist(), model.item_ids.tolist()) == (ids, ids[::-1])
    assert sorted(model.recommend(ids[0]).ids) == sorted(ids[:-1])
    assert model.recommend_all().to_polars()["user"].unique(maintain_order=True).to_list() == ids


@pytest.mark.parametrize(
    ("users", "found"),
    [
        (pd.Series([1, None, 2, 2], dtype="Int64"), [1, 2]),
        (pd.Series([1, None, 2, 2], dtype=object), [1, 2]),
        (pd.Series([1, np.nan, 2, 2]), [1, 2]),
        (pd.Series(["a", None, "b", "b"]), ["a", "b"]),
        (pd.Series(["a", pd.NA, 2, "2"]), ["a", "2"]),
        (pd.Series([2**64 - 1, None, 2, 2], dtype="UInt64"), [2**64 - 1, 2]),
    ],
)
def test_null_ids_are_counted_and_mixed_ones_are_text(users, found, quick):
    data = pd.DataFrame({"user": users, "item": list("wxyz")})
    assert walnut.inspect(data)["skipped"] == 1
    assert walnut.train(data, **quick).user_ids.tolist() == found


@pytest.mark.parametrize(("dtype", "ids"), [(pl.Int128, [-(2**100), 7]), (pl.UInt128, [2**128 - 1, 7])])
def test_ids_may_have_128_bits(dtype, ids, quick):
    data = pl.DataFrame({"user": pl.Series(ids, dtype=dtype), "item": ["a", "b"]})
    assert walnut.train(data, **quick).user_ids.tolist() == ids


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_dates_and_times_of_day_are_joined(make):
    moments = [datetime.datetime(2024, 1, 31, 8, 26), datetime.datetime(2024, 1, 31, 20, 0, 5, 250)]
    ids = {"user": [1, 1], "item": ["a", "b"]}
    apart = ids | {"date": [one.date() for one in moments], "time": [one.time() for one in moments]}
    got, want = walnut.inspect(make(apart)), walnut.inspect(make(ids | {"time": moments}))
    assert (got["earliest_time"], got["latest_time"]) == (want["earliest_time"], want["latest_time"])


def test_any_sparse_matrix_gives_one_model(quick):
    matrix = scipy.sparse.random(40, 30, 0.2, "csr", np.float32, random_state=0)
    wide, unsorted = matrix.copy(), matrix[:, ::-1].tocsr()
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    unsorted.indices = 29 - unsorted.indices
    want = walnut.train(matrix, **quick)
    assert want.item_ids.tolist() == list(range(30))
    for other in wide, unsorted, scipy.sparse.csr_array(matrix), matrix.tocoo().astype(np.float64):
        assert_array_equal(walnut.train(other, **quick).item_factors, want.item_factors)


def damaged_matrix():
    matrix = scipy.sparse.csr_matrix(np.eye(3))
    matrix.indices[1] = 99
    return matrix


PAIRS = {"user": ["a", "b", "c"], "item": ["x", "y", "z"]}


@pytest.mark.parametrize(
    ("data", "options", "named"),
    [
        (pd.DataFrame(PAIRS), {"user_column": "customer"}, "customer"),
        (pd.DataFrame({"user": [1]}), {}, "item"),
        (pd.DataFrame(PAIRS | {"rating": [1, np.inf, 2]}), {}, "rating"),
        (pd.DataFrame(PAIRS | {"rating": [1, "abc", 2]}), {}, "rating"),
        (pd.DataFrame(PAIRS | {"when": ["2024-01-01", "soon", "never"]}), {"time_column": "when"}, "when"),
        (pa.table(PAIRS | {"user": [[{"a": 1}]] * 3}), {}, "user"),
        (pd.DataFrame(), {}, "column|row|empty"),
        (pd.DataFrame(PAIRS)[:0], {}, "row"),
        (PAIRS | {"item": ["x"]}, {}, "item"),
        (PAIRS | {"item": np.ones((3, 2))}, {}, "item"),
        (np.ones((3, 2)), {}, "data"),
        (None, {}, "data"),
        (damaged_matrix(), {}, "99"),
        ("absent.csv", {}, "absent.csv"),
        (PAIRS, {"factor": 8}, "did you mean factors"),
        (PAIRS, {"factors": -1}, "^factors"),
        (PAIRS, {"tune": "no"}, "tune"),
        (PAIRS, {"half_life": 14}, "^half_life"),
        (PAIRS, {"output": "absent/model"}, "absent"),
    ],
)
def test_bad_input_is_named(data, options, named):
    with pytest.raises(walnut.Error, match=named):
        walnut.train(data, **options)


def test_a_stream_that_fails_is_an_error(frame):
    def batches():
        yield pa.record_batch(frame)
        raise OSError("the connection dropped")

    class Source:
        def __arrow_c_stream__(self, requested_schema=None):
            return pa.RecordBatchReader.from_batches(pa.record_batch(frame).schema, batches()).__arrow_c_stream__()

    with pytest.raises(walnut.Error, match="the connection dropped"):
        walnut.train(Source())
