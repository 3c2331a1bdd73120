"""SQLite, DuckDB and a real PostgreSQL server give the model of the CSV, and a password goes nowhere."""

import contextlib
import os
import sqlite3
import subprocess
import sys
import traceback
import uuid
from pathlib import Path
from urllib.parse import quote

import adbc_driver_postgresql.dbapi as adbc
import duckdb
import pandas as pd
import pyarrow as pa
import pytest
import walnut
from numpy.testing import assert_array_equal
from postgres_server import PASSWORD, running_postgres
from walnut import _passwords

BARE = Path(__file__).resolve().parents[2] / "build/bin/walnut"


@pytest.fixture(scope="module")
def port():
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("PG")]:  # They could redirect a connection.
            patch.delenv(name)
        with running_postgres() as port:
            yield port


@pytest.fixture(scope="module")
def url(port, log_file):
    """A shop with NUMERIC ids and times with a zone. The password is written as people write it, unencoded."""
    with adbc.connect(f"postgresql://walnut:{quote(PASSWORD, safe='')}@127.0.0.1:{port}/postgres") as connection:
        with connection.cursor() as cursor:
            cursor.adbc_ingest("raw", pa.table(pd.read_csv(log_file)))
            cursor.execute('CREATE TABLE events AS SELECT "user"::numeric, item, to_timestamp(time) AS time FROM raw')
            cursor.execute("CREATE SCHEMA shop")
            cursor.execute("CREATE VIEW shop.songs AS SELECT DISTINCT item, upper(item) AS title FROM raw")
            cursor.execute("CREATE TYPE kind AS ENUM ('view', 'buy')")
        connection.commit()
    return f"postgresql://walnut:{PASSWORD}@127.0.0.1:{port}/postgres"


def sqlite_file(script, *tables):
    with contextlib.closing(sqlite3.connect("shop.db")) as connection:
        connection.executescript(script)
        for name, frame in tables:
            frame.to_sql(name, connection, index=False)
    return "shop.db"


@pytest.fixture(params=["sqlite", "duckdb", "postgresql"])
def database(request, frame):
    """Has the table `events`, and others."""
    if request.param == "postgresql":
        return request.getfixturevalue("url")
    dated = frame.assign(time=pd.to_datetime(frame.time, unit="s", utc=True))
    if request.param == "sqlite":
        return sqlite_file("CREATE TABLE raw (a)", ("events", dated))
    with duckdb.connect("shop.duckdb") as connection:
        connection.register("dated", dated)
        connection.execute('CREATE TABLE events AS SELECT "user"::hugeint AS "user", item, time FROM dated')
        connection.execute("CREATE TABLE raw (a int)")
    return "shop.duckdb"


def test_a_database_gives_the_model_of_the_csv(database, log_file, command):
    flags = "--no-tune", "--factors", 8, "--epochs", 2, "--half-life", "90d"
    command("train", database, "--query", "SELECT * FROM events;", "-o", "got", *flags)
    want = walnut.train(log_file, tune=False, factors=8, epochs=2, half_life="90d")
    for got in walnut.load("got"), walnut.train(f"{database}#EVENTS", settings_from=want):
        assert list(map(str, got.user_ids)) == list(want.user_ids)
        assert_array_equal(got.item_ids, want.item_ids)
        assert_array_equal(got.item_factors, want.item_factors)


@pytest.mark.filterwarnings("ignore::walnut.WalnutWarning")
def test_every_job_takes_a_query_and_none_remembers_it(database, log_file):
    def rows(condition):
        return {"query": f'SELECT * FROM events WHERE "user" {condition} -- A comment.'}

    model = walnut.train(database, **rows("> 10"), model="popular")
    assert len(model.user_ids) == 290 and b"SELECT" not in model._native.to_bytes()
    assert len(model.update(database, **rows("<= 3")).user_ids) == 293
    assert len(model.update(log_file).user_ids) == 300
    assert len(model.predict_pairs(database, **rows("= 11"))) == walnut.inspect(database, **rows("= 11"))["events"]
    assert model.evaluate(database, **rows("> 200"), include_seen=True)["ndcg"] > 0


def test_mistakes_are_named_and_nothing_is_written(database):
    for source, query, named in [
        (database, None, 'several tables.*"events".*query'),
        (f"{database}#absent", None, 'no table "absent".*"events"'),
        (f"{database}#events", "SELECT 1", "not both"),
        (database, "SELECT * FROM absent", "cannot query.*absent"),
        (database, "SELECT * FROM events WHERE 1 = 0", "no rows"),
        (database, "DELETE FROM events", "read.?only|must select"),
        (database, "DELETE FROM events RETURNING *", "cannot"),
    ]:
        with pytest.raises(walnut.Error, match=f"(?s){named}"):
            walnut.inspect(source, query=query)
    assert walnut.inspect(f"{database}#events")["events"] == 8000


def test_a_query_without_a_database_is_not_ignored(log_file, frame):
    for data in log_file, frame:
        with pytest.raises(walnut.Error, match="query goes with a database"):
            walnut.inspect(data, query="SELECT 1")


def test_sqlite_columns_may_change_type_at_any_row(monkeypatch):
    monkeypatch.setattr("walnut._formats.databases.BATCH_ROWS", 2)
    key = uuid.UUID(int=7)
    file = sqlite_file(f"""
        CREATE TABLE log (user, item, rating, time);
        INSERT INTO log VALUES (NULL, 1, 1, 0), (NULL, 1, 1, 0),
            (9007199254740993, 1, 2, '2024-01-31'), (7, 2, 3, '2024-02-01 08:26:00'),
            (7.0, '007', 4.5, '2024-02-02'), ('ann', x'{key.hex}', '5', '2024-02-03');
    """)
    model = walnut.train(file, model="popular")
    assert list(model.user_ids) == ["9007199254740993", "7", "ann"]
    assert list(model.item_ids) == ["1", "2", "007", str(key)]
    assert walnut.inspect(file, min_value=4.5)["events"] == 2


def test_an_output_never_replaces_the_database(frame, log_file):
    file = sqlite_file("", ("events", frame))
    for options in {"data": f"{file}#events"}, {"data": log_file, "items": f"{file}#events"}:
        with pytest.raises(walnut.Error, match="is an input"):
            walnut.train(**options, output=file)


@pytest.mark.parametrize(
    ("expression", "spelled"),
    [
        ("12345678901234567890123.00::numeric", "12345678901234567890123"),
        (f"'{uuid.UUID(int=7)}'::uuid", str(uuid.UUID(int=7))),
        ("'ab'::char(5)", "ab"),
        ("'buy'::kind", "buy"),
        ("'127.0.0.1'::inet", "127.0.0.1/32"),
    ],
)
def test_postgres_types_are_read_as_the_server_prints_them(url, expression, spelled):
    query = f"SELECT {expression} AS user_id, 1 AS item_id, 1.5::money AS value, 1 AS id, row(2, 3) AS id"
    assert list(map(str, walnut.train(url, query=query, model="popular").user_ids)) == [spelled]
    assert [walnut.inspect(url, query=query, min_value=least)["events"] for least in (1.5, 1.6)] == [1, 0]


def test_a_numeric_has_a_decimal_point_whatever_the_other_columns_suggest(url):
    query = "SELECT 1 AS user, 1 AS item, '1,5' AS size, unnest(array[1.234, 2.345]) AS quantity"
    assert walnut.inspect(url, query=query, min_value=2)["events"] == 1


def test_a_query_that_fails_midway_is_not_a_shorter_log(url):
    with pytest.raises(walnut.Error, match="division by zero"):
        walnut.inspect(url, query="SELECT n AS user, 1 / (9000 - n) AS item FROM generate_series(1, 9000) AS n")


def test_each_way_to_give_the_password_works(url, port, monkeypatch):
    place = f"127.0.0.1:{port}/postgres"
    encoded = quote(PASSWORD, safe="")
    sources = [f"postgres://walnut:{encoded}@{place}", f"postgresql+psycopg2://walnut:{PASSWORD}@{place}", Path(url)]
    for source in *sources, f"postgresql://{place}?password={encoded}&user=walnut":
        assert walnut.inspect(source, query="TABLE events")["events"] == 8000
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    assert walnut.inspect(f"postgresql://walnut@{place}#events")["events"] == 8000


def test_the_password_is_never_printed_or_stored(url, port):
    package = Path(sys.executable).with_name("walnut")
    train = "train", f"{url}#events", f"--items={url}#shop.songs", "--no-tune", "--factors=4", "--epochs=1"
    calls = [
        (package, *train, "-o", "model", "--report", "report.html", "--json"),
        (package, "inspect", f"{url}#events", f"{url}#events"),
        (package, "inspect", url.replace("s3cr", "s3cr-wrong")),
        (package, "inspect", url.replace("@127", "@[127")),
        (package, "recommend", url, url),
        (BARE, "inspect", url),
        (BARE, "inspect", f"host=127.0.0.1 port={port} password={PASSWORD}"),
        (BARE, "inspect", url.replace("postgresql", "https")),
        (BARE, url),
    ]
    runs = [subprocess.run(call, capture_output=True, text=True) for call in calls]
    assert [run.returncode for run in runs] == [0, 0, 1, 1, 2, 1, 1, 1, 2], [run.stderr for run in runs]
    said = [run.stdout + run.stderr for run in runs]
    assert "password authentication failed" in said[2] and "walnut-rec[formats]" in said[5]
    assert walnut.load("model").recommend(1)[0].title.isupper()

    wrong = url.replace("@127", "@[127")
    with pytest.raises(walnut.Error) as failure:
        walnut.train(wrong)
    said += traceback.format_exception(failure.value)
    said += [Path(file).read_text(errors="replace") for file in ("model", "report.html")]
    assert [text[:300] for text in said if "s3cr" in text or "w#rd" in text] == []


@pytest.mark.parametrize(
    "pattern",
    ["postgresql://ann:{}@127.0.0.1:5/shop?sslmode=require", "postgresql://127.0.0.1/shop?password={}&user=ann@home"],
)
def test_any_password_is_hidden_whole(pattern, random):
    for _ in range(300):
        password = "".join(random.choice(list("Aa7@:/?#&%' "), random.integers(1, 9)))
        assert _passwords.hidden(pattern.format(password)) == pattern.format("***"), password


@pytest.mark.parametrize("path", ["postgresql://127.0.0.1:5/shop?user=ann@home", "a:b@c.csv", "password=1/log.csv"])
def test_a_path_without_a_password_stays(path):
    assert _passwords.hidden(path) == path
