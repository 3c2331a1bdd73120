"""PostgreSQL, through its ADBC driver, which streams a query's rows as Arrow batches."""

from typing import Any

from walnut import _passwords
from walnut._errors import Error
from walnut._formats.databases import LIST_TABLES, blaming_the_query, choose_query, identifier, returns_no_rows
from walnut._formats.opened import Opened, Source, Stream

# The driver passes these types on in a form that means what the server would print.
_PLAIN_TYPES = {"bool", "int2", "int4", "int8", "float4", "float8", "text", "varchar", "uuid", "bytea"}
_PLAIN_TYPES |= {"date", "time", "timestamp", "timestamptz", "_text", "_varchar", "_int2", "_int4", "_int8"}


def open_postgres(source: Source) -> Opened:
    def stream() -> Stream:
        import adbc_driver_postgresql.dbapi as driver
        import pyarrow

        with _connect(driver, source) as connection, connection.cursor() as cursor:

            def list_tables() -> Any:
                cursor.execute(LIST_TABLES)
                return cursor.fetchall()

            with blaming_the_query(source, driver.Error):
                cursor.execute("SET TRANSACTION READ ONLY")
                query = choose_query(source, list_tables).rstrip("; \t\r\n")
                schema = pyarrow.schema(cursor.adbc_execute_schema(query))
                if not schema.names:
                    raise returns_no_rows(source)
                cursor.execute(_with_plain_types(query, schema))
            reader = cursor.fetch_record_batch()
            yield reader.schema
            yield from reader

    return Opened(source, "PostgreSQL", stream())


def _connect(driver: Any, source: Source) -> Any:
    # SQLAlchemy's URLs name a driver, as in postgresql+psycopg2://.
    url = "postgresql:" + _passwords.revealed(source.location).partition(":")[2]
    url = url if url.startswith("postgresql://") else url.replace(":/", "://", 1)
    try:
        return driver.connect(url)
    except driver.Error as error:
        reason = str(error).replace(url, source.location).strip()  # libpq quotes a URL that it cannot parse.
    raise Error(f"cannot connect to {source.location}: {reason}", "Io")  # Out here, it has no context with the URL.


def _with_plain_types(query: str, schema: Any) -> str:
    """Has the server spell the other types. The driver gives money in cents, an inet in binary and a char padded."""
    casts = []
    for field in schema:
        kind = (field.metadata or {}).get(b"POSTGRESQL:type", b"").decode()
        casts.append("" if kind in _PLAIN_TYPES else "::numeric" if kind in ("numeric", "money") else "::text")
    places = [f"c{place}" for place in range(len(casts))]  # The names of a join's columns may repeat.
    columns = (f"{c}{cast} AS {identifier(name)}" for c, cast, name in zip(places, casts, schema.names, strict=True))
    return f"SELECT {', '.join(columns)} FROM ({query}\n) AS given({', '.join(places)})"
