"""Logs that are easy to misread, and small daily files that must be read as the training log was."""

from pathlib import Path

import pytest

QUICK = ("--no-tune", "--factors", 8, "--epochs", 3)


def saved(name, text):
    Path(name).write_text(text)
    return name


@pytest.mark.parametrize(
    ("training", "daily", "flags"),
    [
        ("user,item,date\n1,a,13/01/2024\n", "user,item,date\n1,b,01/02/2024\n", ("--date-order", "day-first")),
        ("user,item,date\n1,a,01/13/2024\n", "user,item,date\n1,b,02/01/2024\n", ("--date-order", "month-first")),
        ("user\titem\tqty\n1\ta\t0,5\n", "user\titem\tqty\n1\tb\t1.250\n", ("--decimal-mark", "comma")),
        ("user,session,item\n,s,a\n", "user,session,item\nann,s,b\n", ("--user-column", "session")),
        ("user,session,item\nann,s,a\n", "user,session,item\n,t,b\n,t,c\nann,u,b\n", ("--user-column", "user")),
        ("user,item,rating\n1,a,\n", "user,item,rating\n1,b,5\n", ("--value-column", "none")),
        ("user,item,rating,qty\n1,a,,2\n", "user,item,rating,qty\n1,b,5,3\n", ("--value-column", "qty")),
        (
            "user,item,time,date\n1,a,,2024-01-01\n",
            "user,item,time,date\n1,b,2030-01-01,2024-01-02\n",
            ("--time-column", "date"),
        ),
    ],
)
def test_an_update_reads_as_the_training_did(walnut, training, daily, flags):
    for model, given in (("found.walnut", ()), ("told.walnut", flags)):
        walnut("train", saved("all.csv", training), "-o", model, *QUICK, *given)
        assert walnut.json("update", model, saved("day.csv", daily), "-o", model)["changed"]
    assert Path("found.walnut").read_bytes() == Path("told.walnut").read_bytes()


@pytest.mark.parametrize(
    ("daily", "flag", "mend"),
    [("1;b;1;01/14/2024", "--date-order", "month-first"), ("1;b;1.5;14/01/2024", "--decimal-mark", "point")],
)
def test_a_file_of_another_convention_needs_its_flag(walnut, daily, flag, mend):
    header = "user;item;qty;date\n"
    walnut("train", saved("all.csv", header + "1;a;0,5;13/01/2024\n"), "-o", "m.walnut", *QUICK)
    update = ("update", "m.walnut", saved("day.csv", header + daily), "-o", "m.walnut")
    error = walnut(*update, status=1).stderr
    assert "day.csv, line 2" in error
    assert flag in error
    assert walnut.json(*update, flag, mend)["new_items"] == 1


def test_a_later_file_may_name_its_columns_otherwise(walnut):
    walnut("train", saved("all.csv", "CustomerID,StockCode,Description\n1,a,A cup\n"), "-o", "m.walnut", *QUICK)
    facts = walnut.json("update", "m.walnut", saved("day.jsonl", '{"item": "b", "user": 1}'), "-o", "m.walnut")
    assert (facts["new_users"], facts["new_items"]) == (0, 1)


@pytest.mark.parametrize(
    ("text", "skipped"),
    [
        (",0,1\n0,11,22\n1,12,23\n2,11,23\n", 0),
        (",0,1,2\n0,11,22,5\n1,12,23,4\n2,11,23,3\n", 0),
        ("| user | item |\n|:---|---:|\n| 11 | 22 |\n| 12 | 23 |\n| 11 | 23 |\n", 1),
        ("user,item\n----,----\n11,22\n12,23\n11,23\n", 1),
        (" user | item \n------+------\n   11 |   22\n   12 |   23\n   11 |   23\n", 1),
        ("user,item,date\n11,22,2024-01-01\n9,9,0000-00-00 00:00:00\n12,23,2024-01-01\n11,23,2024-01-01\n", 1),
        ('user\titem\tnote\n11\t22\t"two\tshort\nlines"\n12\t23\t\n11\t23\t\n', 0),
    ],
)
def test_what_tools_write_round_a_table_is_no_event(walnut, text, skipped):
    assert walnut.json("inspect", saved("log", text))["skipped"] == skipped
    walnut("train", "log", "-o", "m.walnut", *QUICK)
    lists = walnut.rows("recommend", "m.walnut", "--all")
    assert [(row["user"], row["item"]) for row in lists] == [("12", "22")]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("{'user': 1, 'item': 'a'}\n{'user': 2, 'item': 'b'}\n", "json.dumps"),
        ("{u'user': 1, u'item': u'a'}\n", "json.dumps"),
        ('{"data": [[1, 2]]}', "one object for each event"),
        ('user\titem\n1\t"Weird\n2\tb\n3\t12"\n4\tc\n', "line 2: a quote opens"),
        ('1::a::5\n1::"Weird::4\n3::12"::3\n4::c::1\n', "line 2: a quote opens"),
    ],
)
def test_what_would_be_misread_is_refused(walnut, text, words):
    assert words in walnut("inspect", saved("log", text), status=1).stderr


def test_dates_go_before_a_duration_called_time(walnut):
    assert walnut.json("inspect", saved("log", "user,item,time,date\n1,a,35,2024-01-01\n"))["time_column"] == "date"
    assert walnut.json("inspect", saved("log", "user,item,time,born\n1,a,35,1990-01-01\n"))["time_column"] == "time"


def span(walnut, *flags):
    facts = walnut.json("inspect", "log", *flags)
    return facts["earliest_time"], facts["latest_time"]


@pytest.mark.parametrize(
    "text",
    [
        "user,item,date,time\n1,a,2024-01-31,08:26:00\n1,b,2024-01-31,20:00:05\n",
        "time,user,item,date\n8:26 AM,1,a,31/01/2024\n8:00:05 PM,1,b,31/01/2024\n",
        "user,item,OrderDate,ShipTime,OrderTime\n1,a,20240131,01:00,08:26\n1,b,20240131,01:00,20:00:05\n",
        "2024-01-31,08:26,1,a\n2024-01-31,20:00:05,1,b\n",
        "user,item,date,time\n1,a,2024-01-31 08:26,03:45\n1,b,2024-01-31 20:00:05,02:10\n",
    ],
)
def test_a_date_takes_its_time_of_day_from_a_second_column(walnut, text):
    saved("log", "user,item,time\n1,a,2024-01-31 08:26\n1,b,2024-01-31 20:00:05\n")
    joined = span(walnut)
    saved("log", text)
    assert span(walnut) == joined
    assert walnut.json("inspect", "log")["users"] == 1


def test_a_time_of_day_may_be_absent_but_not_wrong(walnut):
    rows = "user,item,date,time\n1,a,2024-01-31,08:26\n1,b,2024-01-31,09:00\n1,c,2024-01-31,"
    assert walnut.json("inspect", saved("log", rows))["events"] == 3
    assert "line 4" in walnut("inspect", saved("log", rows + "25:00"), status=1).stderr


@pytest.mark.parametrize(
    ("dates", "order", "meant"),
    [
        (("24-01-30", "24-01-31"), "year-first", ("2024-01-30", "2024-01-31")),
        (("24-02-01", "25-01-01"), "year-first", ("2024-02-01", "2025-01-01")),
        (("24-01-31", "24-01-31"), "day-first", ("2031-01-24", "2031-01-24")),
        (("98/12/01", "99/01/02"), "year-first", ("1998-12-01", "1999-01-02")),
        (("30-01-24", "31-01-24"), None, ("2024-01-30", "2024-01-31")),
        (("13.01.98", "13.01.99"), None, ("1998-01-13", "1999-01-13")),
    ],
)
def test_a_date_that_may_start_with_a_short_year_is_in_doubt(walnut, dates, order, meant):
    table = "user,item,date\n1,a,{}\n1,b,{}\n"
    saved("log", table.format(*meant))
    expected = span(walnut)
    saved("log", table.format(*dates))
    if order:
        assert "--date-order year-first" in walnut("inspect", "log", status=1).stderr
    flags = ("--date-order", order or "auto")
    assert span(walnut, *flags) == expected
    walnut("train", "log", "-o", "m.walnut", *QUICK, *flags)
    assert walnut.json("update", "m.walnut", saved("day", f"user,item,date\n2,a,{dates[1]}"), "-o", "n")["changed"]
    assert walnut.json("inspect", "n")["latest_time"] == expected[1]


def test_a_model_is_never_read_as_a_log(walnut):
    Path("days").mkdir()
    saved("days/monday.csv", "user,item\n1,a\n")
    for _ in range(2):
        assert walnut.json("train", "days", "-o", "days/m.walnut", *QUICK)["events"] == 1
    assert "is a model" in walnut("train", "days/m.walnut", "-o", "n.walnut", status=1).stderr


def test_copied_files_and_labels_of_zero_get_a_note(walnut):
    saved("a.csv", "user,item,label\n1,a,0\n2,b,1\n")
    saved("b.csv", "item,user,label\nb,2,1\na,1,0\n")
    assert "b.csv has the same events as a.csv" in walnut("inspect", "a.csv", "b.csv").stdout
    assert "--min-value 1" in walnut("inspect", "a.csv").stdout
    assert "note" not in walnut("inspect", "a.csv", "--min-value", 1).stdout


@pytest.mark.parametrize(("row", "flag"), [("{0},{1}\n", "--user-column"), ("{1},{0}\n", "--item-column")])
def test_row_numbers_taken_for_ids_get_a_warning(walnut, row, flag):
    saved("log", "".join(row.format(number, number % 5) for number in range(30)))
    assert flag in walnut("train", "log", "-o", "m.walnut", *QUICK).stderr


def test_an_update_warns_of_swapped_columns_and_stray_dates(walnut):
    def update(row):
        saved("day", "".join(row.format(number % 7, number % 5) for number in range(30)))
        return walnut("update", "m.walnut", "day", "-o", "n.walnut").stderr

    walnut("train", saved("log", "u1,i1,2024-01-01\n"), "-o", "m.walnut", *QUICK, "--half-life", "7d")
    assert update("u{},i{},2024-01-02\n") == ""
    assert "--user-column" in update("i{},u{},2024-01-02\n")
    assert "2042-01-02" in update("u{},i{},2042-01-02\n")


def test_an_update_accounts_for_a_return_without_a_purchase(walnut):
    walnut("train", saved("log", "user,item,qty\n1,a,1\n2,b,1\n"), "-o", "m.walnut", *QUICK)
    update = ("update", "m.walnut", saved("day", "user,item,qty\n1,b,-1\n"), "-o", "n.walnut")
    assert walnut.json(*update)["cancelled_events"] == 1
    assert "1 event cancelled by returns" in walnut(*update).stdout


def test_one_time_of_zero_does_not_hide_a_drift(walnut):
    sample = walnut("sample", "-o", "-", "--users", 500, "--items", 300, "--events", 15000, "--drift", 4).stdout
    header, *rows = sample.splitlines(keepends=True)
    rows.sort(key=lambda row: int(row.split(",")[2]))
    saved("log", header + "1,jazz-1,0\n" + "".join(rows[:13500]))
    half_life = walnut.json("train", "log", "-o", "m.walnut")["settings"]["half_life"]
    assert half_life.endswith("d")
    assert int(half_life[:-1]) < 200


def test_neighbours_under_ratings_are_not_items_with_one_rating(walnut, public_data):
    ratings = public_data / "ml-latest-small/ratings.csv"
    walnut("train", ratings, "-o", "m.walnut", "--feedback", "explicit", "--no-tune")
    raters = [line.split(",")[1] for line in ratings.read_text().splitlines()]
    neighbours = [row["similar"] for row in walnut.rows("similar", "m.walnut", "--item", 260)]
    assert neighbours[:2] == ["1196", "1210"]  # The sequels of Star Wars.
    assert min(map(raters.count, neighbours)) >= 10
