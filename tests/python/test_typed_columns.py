"""Numbers and categories skip the text that other cells pass through, and must give the same log as their CSV."""

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
import walnut
from numpy.testing import assert_array_equal

ROWS = 30_000
GROUP = 1_100  # The reader takes a dozen groups at once, and remembers ids only from the ones before.


def columns(seed, is_odd):
    random = np.random.default_rng(seed)

    def some(values, odd):
        return np.where(is_odd & (random.random(ROWS) < 0.001), odd, values)

    def with_nulls(values):
        return pa.array(values, mask=some(np.zeros(ROWS, bool), True))

    users = random.integers(0, 900, ROWS)
    names = np.array([f"sku-{number}" for number in range(300)])
    return {
        "user": with_nulls(some(np.sort(users) if seed % 2 else users, random.choice([-5, 2**62], ROWS))),
        "item": with_nulls(some(random.choice(names, ROWS), "NA")),
        "rating": with_nulls(some(random.integers(1, 50, ROWS) / 10, -0.0).astype([np.float32, float][seed % 2])),
        "time": with_nulls(some(random.integers(1_600_000_000, 1_700_000_000, ROWS), -7)),
        "event": with_nulls(random.choice(["view", " view", "buy"], ROWS)),
    }


def assert_same(data, other, **options):
    ours, theirs = (walnut.train(one, tune=False, factors=2, epochs=1, **options) for one in (data, other))
    for name in "user_ids", "item_ids":
        assert_array_equal(getattr(ours, name).astype(str), getattr(theirs, name).astype(str))
    assert_array_equal(ours.item_factors, theirs.item_factors)
    ours, theirs = walnut.inspect(data), walnut.inspect(other)
    for key in "events", "skipped", "pairs", "earliest_time", "latest_time":
        assert ours[key] == theirs[key]


@pytest.mark.parametrize(("seed", "is_odd"), [(0, False), (1, False), (2, True), (3, True)])
def test_parquet_gives_the_log_of_its_csv(seed, is_odd):
    table = pa.table(columns(seed, is_odd))
    pyarrow.csv.write_csv(table, "log.csv")
    if seed < 2:
        table = table.set_column(3, "time", table["time"].cast(pa.timestamp("s")).cast(pa.timestamp("ns")))
    pq.write_table(table, "log.parquet", row_group_size=GROUP)
    assert_same("log.parquet", "log.csv", weighting="linear", half_life="300d")


def test_each_batch_has_a_dictionary_of_its_own():
    table = pa.table(columns(4, False)).select(["user", "item"])
    pyarrow.csv.write_csv(table, "log.csv")
    batches = [
        pa.record_batch({name: one[name].dictionary_encode() for name in one.schema.names})
        for one in table.to_batches(GROUP)
    ]
    assert_same(pa.Table.from_batches([batches[0].slice(0, 7), batches[0].slice(7), *batches[1:]]), "log.csv")


def test_an_error_names_the_row():
    ratings = np.ones(ROWS)
    ratings[20_000] = np.inf
    pq.write_table(pa.table({**columns(5, False), "rating": ratings}), "log.parquet", row_group_size=GROUP)
    with pytest.raises(walnut.Error, match="row 20001"):
        walnut.inspect("log.parquet")
