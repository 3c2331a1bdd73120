"""Parquet and Arrow files, through pyarrow. The library walks a folder, and opens each of its files here."""

import itertools
import os
import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from walnut._errors import Error
from walnut._formats.opened import Opened, Source, Stream

_SAMPLE_ROWS = 2048


def open_parquet(source: Source) -> Opened:
    import pyarrow.parquet

    _require_no_part(source)
    file = _open_file(source)
    whole = pyarrow.parquet.ParquetFile(file, pre_buffer=False, buffer_size=1 << 16)
    schema = whole.schema_arrow
    partitions = {name: value for name, value in _partitions(source.location).items() if name not in schema.names}

    def every_column() -> Stream:
        empty = pyarrow.RecordBatch.from_arrays([pyarrow.nulls(0, one.type) for one in schema], schema=schema)
        yield _with_constants(empty, partitions).schema
        for batch in whole.iter_batches(_SAMPLE_ROWS, use_threads=False):
            yield _with_constants(batch, partitions)

    def some_columns(positions: list[int]) -> Stream:
        names = [[*schema.names, *partitions][position] for position in positions]
        stored = [name for name in names if name not in partitions]
        constants = {name: partitions[name] for name in names[len(stored) :]}
        coded = [name for name in stored if _has_few_strings(whole.metadata, name)]
        narrow = pyarrow.parquet.ParquetFile(file, metadata=whole.metadata, read_dictionary=coded, pre_buffer=False)

        def decode(group: int) -> Any:  # One thread reuses its memory, and several spend their gain on page faults.
            return _with_constants(narrow.read_row_group(group, stored, use_threads=False).select(stored), constants)

        for group, table in enumerate(_map_ahead(decode, whole.num_row_groups)):
            if group == 0:
                yield table.schema
            yield from table.to_batches()

    rows = whole.metadata.num_rows
    has_distinct_names = len(set(schema.names)) == len(schema.names)
    return Opened(
        source,
        "Parquet",
        every_column(),
        notes=_notes_on_lake(source.location),
        bytes_per_row=file.size() / max(rows, 1),
        stream_of=some_columns if has_distinct_names and rows > 0 else None,
    )


def open_arrow(source: Source) -> Opened:
    """Reads both of Arrow's layouts: the file, which Feather is too, and the stream."""
    import pyarrow.ipc

    _require_no_part(source)
    file = _open_file(source)
    is_stream = file.read(6) != b"ARROW1"
    file.seek(0)
    if is_stream:
        batches = reader = pyarrow.ipc.open_stream(file)
    else:
        reader = pyarrow.ipc.open_file(file)
        batches = map(reader.get_batch, range(reader.num_record_batches))
    return Opened(source, "Arrow", itertools.chain([reader.schema], map(_validated, batches)))


def _map_ahead(work: Callable[[int], Any], count: int) -> Iterator[Any]:
    """Yields work(0), work(1) and so on, and works on the next while the caller uses each."""
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(work, 0)
        for number in range(1, count):
            result = future.result()
            future = pool.submit(work, number)
            yield result
        yield future.result()


def _open_file(source: Source) -> Any:
    import pyarrow

    return pyarrow.OSFile(os.fsencode(source.location))


def _require_no_part(source: Source) -> None:
    if source.part:
        raise Error(f"{source.location} holds one table, so leave out the #{source.part}")


def _validated(batch: Any) -> Any:
    """An Arrow file's offsets are used as they are stored, so those of a damaged one would point anywhere."""
    batch.validate(full=True)
    return batch


def _has_few_strings(metadata: Any, name: str) -> bool:
    """Whether the file stores the column as small codes, which are faster to pass on than to expand into strings."""
    group = metadata.row_group(0)
    chunks = map(group.column, range(group.num_columns))
    chunk = next((one for one in chunks if one.path_in_schema == name), None)
    is_coded = chunk is not None and chunk.physical_type == "BYTE_ARRAY" and chunk.has_dictionary_page
    return bool(is_coded and chunk is not None and chunk.total_uncompressed_size < 4 * chunk.num_values)


def _partitions(file: str) -> dict[str, str]:
    """Returns the columns that Spark and Hive keep in the names of the folders, as in day=2024-01-31/part-0.parquet."""
    folders = itertools.takewhile(lambda folder: "=" in folder.name, Path(os.path.abspath(file)).parents)
    pairs = (folder.name.partition("=") for folder in reversed(list(folders)))
    return {unquote(name): unquote(value) for name, _, value in pairs}


def _with_constants(table: Any, constants: dict[str, str]) -> Any:
    import pyarrow

    for name, text in constants.items():
        if text == "__HIVE_DEFAULT_PARTITION__":
            column = pyarrow.nulls(len(table))
        else:
            column = pyarrow.repeat(int(text) if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text) else text, len(table))
        table = table.append_column(name, column)
    return table


def _notes_on_lake(file: str) -> list[str]:
    root = next(folder for folder in Path(os.path.abspath(file)).parents if "=" not in folder.name)
    if not (root / "_delta_log").is_dir():
        return []
    return [f"{root} is a Delta table, whose files may still hold rows that it has deleted or rewritten"]
