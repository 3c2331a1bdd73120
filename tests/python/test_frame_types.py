"""Each column of a frame is read exactly, or is named in an error. None vanishes from the guess."""

import datetime
import decimal
import uuid

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import walnut

LONG = 7_300_000_000_000_000_001
KEYS = [uuid.UUID(int=1), uuid.UUID(int=2**127)]


def users_of(data, **options):
    return walnut.train(data, model="popular", **options).user_ids.tolist()


def log_with(users):
    """A session would stand in for the user if that column vanished."""
    return pa.table({"session_id": ["s"] * len(users), "user": users, "item": ["a"] * len(users)})


def in_pandas(table):
    return table.to_pandas(types_mapper=pd.ArrowDtype)


COLUMNS = {
    "decimal32": (pa.array([-5, 999_999_999], pa.decimal32(9, 0)), [-5, 999_999_999]),
    "decimal64": (pa.array([0, 10**15], pa.decimal64(18, 2)), [0, 10**15]),
    "decimal256": (pa.array([-(10**70), 2**200], pa.decimal256(76, 0)), [-(10**70), 2**200]),
    "hundreds": (pa.array([0, 1200], pa.decimal128(5, -2)), [0, 1200]),
    "runs": (pc.run_end_encode(pa.array(list("xxaabbbc")), run_end_type=pa.int16()).slice(3, 4), ["a", "b"]),
    "runs with nulls": (pc.run_end_encode(pa.array([5, 5, None, 6])), [5, 6]),
    "printable bytes": (pa.array([b"B001", b"B002"], pa.binary(4)), ["B001", "B002"]),
    "other bytes": (pa.array([b"\0\1\xff", b"\0\1\2"], pa.binary(3)), ["0001ff", "000102"]),
    "UUIDs": (pa.array([key.bytes for key in KEYS], pa.uuid()), list(map(str, KEYS))),
    "structs": (pa.array([{"id": 9}, {"id": 1, "age": 30}, None, {"id": 2, "age": 30}]).slice(1), [1, 2]),
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_arrow_types_are_read(kind):
    column, users = COLUMNS[kind]
    assert users_of(log_with(column)) == users


@pytest.mark.parametrize("kind", ["decimal64", "decimal256", "printable bytes", "UUIDs", "structs"])
def test_they_are_read_inside_pandas_too(kind):
    column, users = COLUMNS[kind]
    assert list(map(str, users_of(in_pandas(log_with(column))))) == list(map(str, users))


@pytest.mark.filterwarnings("ignore::walnut.WalnutWarning")
def test_numbers_of_every_length_keep_their_digits(random):
    edges = {10**power + step for power in range(19) for step in (-1, 0, 1)}
    numbers = sorted(edges | {int(one) for one in 2 ** random.uniform(0, 62, 2000) * random.choice([1, 1, -1], 2000)})
    assert users_of(log_with(pa.array(numbers))) == numbers
    fractions = [decimal.Decimal(number).scaleb(-4) for number in numbers]
    assert users_of(log_with(pa.array(fractions, pa.decimal256(40, 4)))) == [f"{one:f}" for one in fractions]


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, dict])
def test_records_become_columns(make):
    assert users_of(make({"user": [{"id": 1, "age": 3}, None, {"id": 2, "age": 3}], "item": list("abc")})) == [1, 2]


@pytest.mark.parametrize(
    "column",
    [
        pa.array([[1], [2]]),
        pa.array([[("a", 1)]] * 2, pa.map_(pa.string(), pa.int8())),
        pa.array([1, 2], "duration[s]"),
    ],
)
def test_a_user_column_that_cannot_hold_ids_is_named(column):
    with pytest.raises(walnut.Error, match=r'"user".*user_column'):
        walnut.inspect(log_with(column))
    assert users_of(log_with(column), user_column="session_id") == ["s"]


@pytest.mark.parametrize(
    "users",
    [
        pd.Series([LONG, LONG + 1, LONG + 2, None]),
        pd.Series([float(LONG), 1, 2, None], dtype=object),
        pd.Series([float(LONG), 1, 2, None], dtype="category"),
        pd.Series([2**24 + 1, 1, 2, 3], dtype=np.float32),
    ],
)
def test_ids_that_floats_may_have_merged_are_refused(users):
    with pytest.raises(walnut.Error, match=r'"user".*floats.*Int64'):
        walnut.train(pd.DataFrame({"user": users, "item": list("abca")}))


def test_other_floats_may_be_large():
    log = pd.DataFrame({"user": [2.0**53 - 1, 1], "item": [1, 2], "time": [1.7e18, 1.71e18]})
    assert users_of(log) == [2**53 - 1, 1]


@pytest.mark.parametrize("kind", ["HUGEINT", "DECIMAL(20, 0)", "UBIGINT"])
def test_a_duckdb_result_keeps_long_ids(kind):
    rows = f"SELECT ({LONG} + n)::{kind} AS user, 'a' AS item FROM range(3) AS t(n) UNION ALL SELECT NULL, 'b'"
    assert users_of(duckdb.connect().execute(rows)) == [LONG, LONG + 1, LONG + 2]


@pytest.mark.parametrize("kind", [pa.timestamp("ns"), pa.timestamp("s", "Asia/Tokyo"), pa.date32()])
def test_times_that_pandas_keeps_in_arrow_are_times(kind):
    seen = pa.array([datetime.datetime(2024, 1, 31), None, datetime.datetime(2024, 2, 2)]).cast(kind)
    summary = walnut.inspect(in_pandas(pa.table({"user": [1, 1, 2], "item": list("abc"), "seen": seen})))
    assert "2024-01-31 to 2024-02-02" in str(summary) and summary["skipped"] == 1


@pytest.mark.parametrize("name", [int, "Film {}".format])
def test_a_pivoted_frame_is_refused_as_a_matrix(name):
    rows = [(user, name(10 + (user + k) % 6), 1 + user * k % 5) for user in range(8) for k in range(3)]
    wide = pd.DataFrame(rows, columns=["user", "item", "rating"]).pivot(index="user", columns="item", values="rating")
    for frame in wide, wide.fillna(0), wide.reset_index(drop=True), pl.from_pandas(wide.reset_index()):
        with pytest.raises(walnut.Error, match=r"matrix.*stack"):
            walnut.train(frame)
    assert walnut.inspect(wide.stack().dropna().rename("rating").to_frame())["events"] == len(rows)


def test_a_log_of_numbers_without_names_is_no_matrix():
    log = pd.DataFrame([[user, 10 + user % 3, 1 + user % 5, 1_700_000_000 + user] for user in (1, 1, 2, 2, 3, 3)])
    assert walnut.inspect(log)["events"] == 6


@pytest.mark.parametrize("other", [{}, {"page_url": ["/a", "/b"]}])
def test_a_list_of_events_is_refused_and_a_list_of_details_is_not(other):
    orders = pa.table({"user_id": [1, 2], **other, "lines": [[{"sku": "a"}], [{"sku": "a"}, {"sku": "b"}]]})
    with pytest.raises(walnut.Error, match=r'"lines".*explode'):
        users_of(orders)
    assert users_of(orders.append_column("item_id", [["a", "b"]])) == [1, 2]
