"""The jobs of the suite `parquet`, which run in the package's environment.

Usage: formats.py convert CSV PARQUET
       formats.py read LOG THREADS
"""

import json
import sys
import time

import pyarrow
import pyarrow.csv
import pyarrow.parquet
import walnut


def convert(csv: str, parquet: str) -> None:
    """Writes Parquet with pyarrow's defaults, as pandas does."""
    pyarrow.parquet.write_table(pyarrow.csv.read_csv(csv), parquet)


def read(log: str, threads: str) -> None:
    pyarrow.set_cpu_count(int(threads))
    start = time.perf_counter()
    summary = walnut.inspect(log, threads=int(threads))
    seconds = time.perf_counter() - start
    print(
        json.dumps({"seconds": seconds, "found": [summary[key] for key in ("users", "items", "pairs", "latest_time")]})
    )


if __name__ == "__main__":
    (convert if sys.argv[1] == "convert" else read)(*sys.argv[2:])
