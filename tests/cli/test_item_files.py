"""Item files as shops and data sets write them."""

import json
from pathlib import Path

import pytest

QUICK = ("--no-tune", "--factors", 4, "--epochs", 1)


def train(walnut, items, ids=("tea", "jam", "rye")):
    """Trains with the item file, on a log in which the user `new` has seen none of the ids."""
    walnut.write("log.csv", ("user", "item"), ("new", "other"), ("old", "other"), *(("old", id) for id in ids))
    Path("items").write_text(items)
    return walnut.json("train", "log.csv", "-o", "m.walnut", "--items", "items", *QUICK)


def titles(walnut, *flags):
    return {line["item"]: line["title"] for line in walnut.lines("recommend", "m.walnut", "--user", "new", *flags)}


def test_the_blank_rows_of_variants_erase_nothing(walnut):
    train(walnut, "Handle,Title,Size,Status\ntea,Tea,S,active\ntea,,L,\njam,Jam,S,active\njam,,,\nrye,Rye,S,draft\n")
    assert titles(walnut, "--where", "Status=active") == {"tea": "Tea", "jam": "Jam"}


def test_a_token_sequence_is_a_list(walnut):
    train(
        walnut,
        "item_id:token\ttitle:token_seq\ttags:token_seq\ntea\tGreen Tea\tHot Gift\njam\tJam\tGift\nrye\tRye\tHot\n",
    )
    assert titles(walnut, "--where", "tags:token_seq=Gift") == {"tea": "Green Tea", "jam": "Jam"}


def test_a_last_column_of_titles_may_hold_commas(walnut):
    train(walnut, "1,1990,Dawn\n2,1991,Rain, Then Sun\n3,1992,Dusk\n4,NULL,A, B,C\n5,1994,Noon\n", ids="124")
    assert titles(walnut) == {"1": "Dawn", "2": "Rain, Then Sun", "4": "A, B,C"}
    Path("items").write_text("id,title,genre\n1,Dawn,Drama\n2,Rain, Then Sun,Drama\n3,Dusk,War\n")
    assert "line 3" in walnut("update", "m.walnut", "--items", "items", "-o", "m.walnut", status=1).stderr


@pytest.mark.parametrize(("logged", "listed"), [(("071", "072"), ("71", "72")), (("71", "100"), ("071", "100"))])
def test_a_warning_tells_of_lost_zeros(walnut, logged, listed):
    facts = train(walnut, "item,name\n" + "".join(f"{id},Thing\n" for id in listed), ids=logged)
    assert ["leading zeros" in warning for warning in facts["warnings"]] == [True]


def test_the_id_is_the_column_with_the_logs_items(walnut):
    rows = [{"main_category": "Food", "title": id.title(), "parent_asin": id} for id in ("tea", "jam", "rye")]
    train(walnut, "\n".join(map(json.dumps, rows)))
    assert titles(walnut) == {"tea": "Tea", "jam": "Jam", "rye": "Rye"}

    Path("items").write_text("item,title,replaces\noat,Oat,rye\n")
    walnut("update", "m.walnut", "--items", "items", "-o", "m.walnut")
    assert titles(walnut)["rye"] == "Rye"


def test_a_key_that_appears_late_counts(walnut):
    rows = [{"item": f"x{number}", "title": "X"} for number in range(2100)]
    rows.append({"item": "jam", "title": "Jam", "offer": {"sale": "yes"}})
    rows.append({"item": "tea", "title": "Tea"} | {f"key{number}": 1 for number in range(70)})
    facts = train(walnut, "\n".join(map(json.dumps, rows)))
    assert titles(walnut, "--where", "offer.sale=yes") == {"jam": "Jam"}
    assert any('"key63"' in note for note in facts["item_table"]["notes"])


def test_a_folder_of_logs_gives_titles_and_prices_and_nothing_of_its_users(walnut):
    Path("days").mkdir()
    header = ("Invoice", "StockCode", "Description", "Quantity", "Price", "Customer ID", "Town")
    bought = [("A", "Tea", 3, "old"), ("A", "Tea", 3, "mid"), ("B", "Jam", 5, "old"), ("B", "Jam", 5, "mid")]
    for name, rows in (("1.csv", bought), ("2.csv", [("A", "damaged", 4, "old"), ("C", "Rye", 2, "new")])):
        lines = [(f"9{user}", item, title, 1, price, user, f"{user}ton") for item, title, price, user in rows]
        walnut.write(f"days/{name}", header, *lines)
    facts = walnut.json("train", "days", "-o", "m.walnut", "--items", "days", *QUICK)
    assert facts["item_table"]["columns"] == ["Description", "Price"]
    assert titles(walnut, "--where", "Price=4") == {"A": "Tea"}


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        (("--items", "absent.csv"), "absent.csv"),
        (("--items", "empty.csv"), "empty.csv is empty"),
        (("--items", "items", "--items-id-column", "isbn"), "isbn"),
        (("--title-column", "name"), "goes with --items"),
    ],
)
def test_a_bad_item_file_fails_before_the_log_is_read(walnut, flags, phrase):
    train(walnut, "item,name\ntea,Tea\n")
    Path("empty.csv").touch()
    status = 1 if "--items" in flags else 2
    for command in ("train", "-o", "n.walnut"), ("evaluate",), ("update", "-o", "n.walnut", "m.walnut"):
        assert phrase in walnut(*command, "no-log.csv", *flags, status=status).stderr
