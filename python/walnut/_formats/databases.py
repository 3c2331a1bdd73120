"""SQLite and DuckDB files, which are opened read-only, and the choice of rows that all databases share."""

import contextlib
import itertools
import uuid
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from walnut import _ids
from walnut._errors import Error
from walnut._formats.opened import BATCH_ROWS, Opened, Source, Stream, choose_part

# DuckDB and PostgreSQL both answer this. Each row has a table's schema, its name, and whether it needs no prefix.
LIST_TABLES = """
    SELECT table_schema::text, table_name::text, table_schema = current_schema() FROM information_schema.tables
    WHERE table_schema NOT IN ('pg_catalog', 'information_schema') ORDER BY 1, 2
"""
_LIST_SQLITE_TABLES = """
    SELECT 'main', name, 1 FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*' ORDER BY 2
"""


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def choose_query(source: Source, list_tables: Callable[[], Sequence[Any]]) -> str:
    """Returns the query that was given, or else one for the table that the source names, or for its only table."""
    if source.query and source.part:
        raise Error(f"give either --query or the table #{source.part}, and not both")
    if source.query:
        return source.query
    tables = {name if is_near else f"{schema}.{name}": (schema, name) for schema, name, is_near in list_tables()}
    chosen = choose_part(source, list(tables), "table", ", or select a log's rows with --query")
    return "SELECT * FROM " + ".".join(map(identifier, tables[chosen]))


@contextlib.contextmanager
def blaming_the_query(source: Source, kind: type[Exception]) -> Iterator[None]:
    try:
        yield
    except kind as error:
        raise Error(f"cannot query {source.location}: {error}") from None


def returns_no_rows(source: Source) -> Error:
    return Error(f"--query must select rows from {source.location}, as SELECT does")


def open_duckdb(source: Source) -> Opened:
    def stream() -> Stream:
        import duckdb
        import pyarrow

        with (
            blaming_the_query(source, duckdb.Error),
            duckdb.connect(str(Path(source.location).absolute()), read_only=True) as connection,
        ):
            connection.execute("SET enable_progress_bar = false")  # It would go to standard output.
            rows = connection.sql(choose_query(source, lambda: connection.execute(LIST_TABLES).fetchall()))
            if rows is None:
                raise returns_no_rows(source)
            with pyarrow.RecordBatchReader.from_stream(rows) as reader:
                yield reader.schema
                yield from reader

    return Opened(source, "DuckDB", stream())


def open_sqlite(source: Source) -> Opened:
    """Holds the whole result in Arrow's form, since a column's type is known only when its last cell has been seen."""
    import sqlite3

    import pyarrow

    address = Path(source.location).absolute().as_uri() + "?mode=ro"
    with blaming_the_query(source, sqlite3.Error), contextlib.closing(sqlite3.connect(address, uri=True)) as connection:
        cursor = connection.execute(choose_query(source, lambda: connection.execute(_LIST_SQLITE_TABLES).fetchall()))
        if cursor.description is None:
            raise returns_no_rows(source)
        names = [column[0] for column in cursor.description]
        chunks: list[list[Any]] = [[] for _ in names]
        while rows := cursor.fetchmany(BATCH_ROWS):
            for column, cells in zip(chunks, zip(*rows, strict=True), strict=True):
                column.append(_chunk_of(cells))
    table = pyarrow.table([_joined(column) for column in chunks], names=names)
    return Opened(source, "SQLite", itertools.chain([table.schema], table.to_batches()))


def _chunk_of(cells: Sequence[Any]) -> Any:
    import pyarrow

    kinds = set(map(type, cells)) - {type(None)}
    return pyarrow.array(cells) if len(kinds) <= 1 and bytes not in kinds else _as_texts(cells)


def _as_texts(cells: Sequence[Any]) -> Any:
    """Any cell of SQLite may hold any type. A mixture is read as its text would be in a file."""
    import pyarrow

    def spell(cell: Any) -> str | bytes | None:
        if isinstance(cell, bytes):
            return str(uuid.UUID(bytes=cell)) if len(cell) == 16 else cell
        return None if cell is None else _ids.text(cell, "a cell")

    return pyarrow.array(map(spell, cells), pyarrow.binary())


def _joined(chunks: list[Any]) -> Any:
    import pyarrow

    kinds = {chunk.type for chunk in chunks} - {pyarrow.null()}
    if len(kinds) > 1:
        return pyarrow.chunked_array([_as_texts(chunk.to_pylist()) for chunk in chunks])
    kind = kinds.pop() if kinds else pyarrow.null()
    return pyarrow.chunked_array([one if one.type == kind else pyarrow.nulls(len(one), kind) for one in chunks], kind)
