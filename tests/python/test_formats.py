"""Parquet, Arrow files and workbooks, as people have them, wherever a log or a table is taken."""

import datetime
import gzip
import json
import zipfile
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
import walnut
import xlsxwriter
from numpy.testing import assert_array_equal

ORDERS = [["user", "item"], [1, "tea"], [2, "jam"]]


def workbook(name="book.xlsx", hidden=(), corner=(0, 0), **sheets):
    formats = {datetime.datetime: "yyyy-mm-dd hh:mm:ss", datetime.date: "dd/mm/yyyy", datetime.time: "hh:mm"}
    with xlsxwriter.Workbook(name) as book:
        styles = {kind: book.add_format({"num_format": text}) for kind, text in formats.items()}
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for row, cells in enumerate(rows, corner[0]):
                for column, cell in enumerate(cells, corner[1]):
                    sheet.write(row, column, cell, styles.get(type(cell)))
            if title in hidden:
                sheet.hide()
    return name


def parquet(name, **columns):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), name)
    return name


def ids(data, **options):
    model = walnut.train(data, model="popular", **options)
    return model.user_ids.tolist(), model.item_ids.tolist()


def write_stream(frame, name):
    with pa.ipc.new_stream(name, pa.table(frame).schema) as writer:
        writer.write_table(pa.table(frame), 3000)


def write_workbook(frame, name):
    rows = [[cell.to_pydatetime() if isinstance(cell, pd.Timestamp) else cell for cell in row] for row in frame.values]
    workbook(name, corner=(1, 1), Notes=[["Exported on Monday"]], Plays=[["Our plays"], [], list(frame), *rows])


WRITERS = {
    "Parquet": lambda frame, name: pq.write_table(pa.table(frame), name, row_group_size=3000),
    "Parquet without dictionaries": lambda frame, name: pq.write_table(pa.table(frame), name, use_dictionary=False),
    "Feather": lambda frame, name: pyarrow.feather.write_feather(frame, name, chunksize=3000),
    "Arrow stream": write_stream,
    "workbook": write_workbook,
}


@pytest.mark.parametrize("form", WRITERS)
def test_a_file_gives_the_model_of_the_csv_whatever_its_name(form, frame, log_file, command):
    frame.insert(1, "remark", "unused")
    WRITERS[form](frame.assign(time=pd.to_datetime(frame.time, unit="s")), "log.data")
    command("train", "log.data", "-o", "got", "--no-tune", "--factors", 8, "--epochs", 2, "--half-life", "90d")
    got, want = walnut.load("got"), walnut.train(log_file, tune=False, factors=8, epochs=2, half_life="90d")
    assert list(map(str, got.user_ids)) == list(want.user_ids)
    assert_array_equal(got.item_ids, want.item_ids)
    assert_array_equal(got.item_factors, want.item_factors)


def test_the_command_takes_them_wherever_it_takes_a_table(command):
    log = parquet("log.parquet", user=[1, 1, 2, 3], item=["tea", "jam", "tea", "oat"])
    book = workbook(Products=[["item", "title"], ["jam", "Plum jam"], ["oat", "Oats"]], Stock=[["jam"], ["tea"]])
    today = parquet("today.parquet", user=[2, 4], item=["jam", "tea"])
    command("train", log, "--items", f"{book}#Products", "-o", "model", "--model", "popular")
    listed = command("recommend", "model", "--user", 2, "--only-file", f"{book}#Stock", "--format", "csv")
    assert len(listed.splitlines()) == 2 and "Plum jam" in listed
    assert len(command("predict", "model", today, "--format", "csv").splitlines()) == 3
    assert json.loads(command("evaluate", "model", "--test", today, "--json"))["recall"] == 1
    command("update", "model", today, "-o", "model")
    assert walnut.load("model").user_ids.tolist() == [1, 2, 3, 4]
    assert walnut.load("model").recommend(2, only_file=f"{book}#stock", include_seen=True).ids == ["tea", "jam"]


def test_the_files_of_a_folder_join_as_csv_files_do():
    parquet("logs/1.parquet", user=["007"], item=pa.array(["a"], pa.large_string()), rating=[2])
    parquet("logs/2.parquet", extra=[[1]], item=pa.array(["b"]).dictionary_encode(), user=pa.array([8], pa.int8()))
    Path("logs/3.csv").write_text("item,user\nc,9\n")
    parquet("logs/4.parquet", user=pa.array([], pa.int64()), item=pa.array([], pa.string()))
    parquet("logs/5.parquet", user=[{"id": 7, "age": 30}], item=[b"d"])
    Path("logs/_SUCCESS").touch()
    assert ids("logs") == (["007", "8", "9", "7"], list("abcd"))


def test_the_names_of_partition_folders_are_columns():
    parquet("lake/day=2024-01-30/item=7/part-0.parquet", user=[1, 2])
    parquet("lake/day=2024-01-31/item=8/part-0.parquet", user=[1])
    parquet("lake/day=2024-01-31/item=__HIVE_DEFAULT_PARTITION__/part-0.parquet", user=[3])
    Path("lake/_delta_log").mkdir()
    assert ids(["lake/day=2024-01-30", "lake/day=2024-01-31/item=8"]) == ([1, 2], [7, 8])
    summary = walnut.inspect("lake")
    assert summary["skipped"] == 1 and "2024-01-30 to 2024-01-31" in str(summary) and "Delta" in str(summary)


def test_an_error_names_the_file_and_the_row():
    parquet("logs/1.parquet", user=[1], item=[1], rating=[1.0])
    parquet("logs/2.parquet", user=[1] * 3000, item=[1] * 3000, rating=[1.0] * 2999 + [float("inf")])
    with pytest.raises(walnut.Error, match=r"logs/2\.parquet, row 3000"):
        walnut.inspect("logs")


@pytest.mark.parametrize("form", WRITERS)
def test_a_file_that_is_cut_short_is_an_error(form, frame):
    WRITERS[form](frame[:200], "log")
    whole = Path("log").read_bytes()
    Path("log").write_bytes(whole[: len(whole) * 2 // 3])
    with pytest.raises(walnut.Error, match="cannot read log") as failure:
        walnut.inspect("log")
    assert failure.value.code == "DataLoss"


def test_archives_say_what_to_do():
    with zipfile.ZipFile("log.zip", "w") as archive:
        archive.writestr("log.csv", "user,item\n1,2\n")
    Path("log.gz").write_bytes(gzip.compress(Path(parquet("log.parquet", user=[1], item=[2])).read_bytes()))
    for file, named in ("log.zip", "Unpack"), ("log.gz", "plain file"), ("log.parquet#a", "one table"):
        with pytest.raises(walnut.Error, match=named):
            walnut.inspect(file)


def test_the_cells_of_a_sheet_mean_what_they_show():
    day = datetime.date(2024, 2, 1)
    book = workbook(
        Sales=[
            ["Sales report", None, "Printed", day],
            [],
            ["Customer ID", "StockCode", "Quantity", "Date", "Time"],
            [17850, 9780306406157, 1.234, day, datetime.time(8, 26)],
            ["17850", "007", "2", "13/02/2024", "09:00"],
            [12, 'a,"b"\nc', 0.5, day, None],
            ["Total", None, 3.734],
        ]
    )
    assert ids(book) == (["17850", "12"], ["9780306406157", "007", 'a,"b"\nc'])
    assert "2024-02-01 08:26:00 to 2024-02-13 09:00:00" in str(walnut.inspect(book, min_value=1))
    assert walnut.inspect(book, min_value=1.3)["events"] == 1


def test_numbers_too_long_for_a_sheet_are_noted():
    assert "only 15 digits" in str(walnut.inspect(workbook(Log=[["user", "item"], [1234567890123450, 1]])))


def test_sheets_with_one_header_are_one_log():
    later = [["The year 2011"], ["user", "item"], [3, "oat"]]
    book = workbook(hidden=["Old"], Y2010=ORDERS, Y2011=later, Empty=[], Old=[["a", "b"], [1, 2]])
    assert ids(book) == (["1", "2", "3"], ["tea", "jam", "oat"])
    assert walnut.inspect(book)["skipped"] == 0
    assert ids(f"{book}#Y2011") == (["3"], ["oat"])


def test_sheets_that_differ_need_a_choice():
    book = workbook("#1.xlsx", Orders=ORDERS, **{"Top #2": [["item", "user"], ["oat", 5]]})
    with pytest.raises(walnut.Error, match=r'several sheets.*"Orders", "Top #2".*xlsx#Orders'):
        walnut.inspect(book)
    assert ids(f"{book}#Top #2") == (["5"], ["oat"])
    with pytest.raises(walnut.Error, match="no sheet"):
        walnut.inspect(workbook(Empty=[]))


def test_ctrl_c_in_a_reader_is_not_swallowed(monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(pq.ParquetFile, "read_row_group", interrupt)
    with pytest.raises(KeyboardInterrupt):
        walnut.inspect(parquet("log.parquet", user=[1], item=[2]))
