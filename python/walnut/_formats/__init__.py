"""The readers that the library calls for what is not text (see native/typed_reader.cc).

Each imports its optional package only when it is used. Messages name options by their flags, as the library's do.
"""

from walnut._formats import columnar, databases, postgres, workbooks
from walnut._formats.opened import Opened, Source, explaining

_READERS = {
    "parquet": columnar.open_parquet,
    "arrow": columnar.open_arrow,
    "workbook": workbooks.open_workbook,
    "sqlite": databases.open_sqlite,
    "duckdb": databases.open_duckdb,
    "postgresql": postgres.open_postgres,
}


def open_table(kind: str, location: str, part: str, query: str) -> Opened:
    source = Source(location, part, query)
    with explaining(source):
        return _READERS[kind](source)
