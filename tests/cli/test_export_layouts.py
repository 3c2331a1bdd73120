"""Small invented logs in the layouts of public data sets and of shops' exports."""

import json
import random
from datetime import UTC, datetime
from pathlib import Path

import pytest

QUICK = ("--no-tune", "--factors", 4, "--epochs", 1)
BASKETS = [(0, 1, 2, 4), (2, 0, 3), (3, 1), (4, 2, 0, 1), (1, 3)]  # 15 events of 5 users on 5 items.
GOODS = ["Green Tea", "Plum Jam", "Rye Bread", "Goat Cheese", "Wild Honey"]


def events():
    lines = [(user, line, item) for user, basket in enumerate(BASKETS) for line, item in enumerate(basket, 1)]
    for row, (user, line, item) in enumerate(lines):
        time = 1_715_600_000 + row * 50_021
        yield {
            "row": row + 1,
            "u": user + 41,
            "i": item + 731,
            "line": line,
            "name": GOODS[item],
            "t": time,
            "d": datetime.fromtimestamp(time, UTC),
            "stars": row * 3 % 5 + 1,
            "n": row * 37 % 90 + 1,
            "group": 88_200 + item % 2,
            "event": ("view", "cart", "buy")[row % 3],
            "member": f"m{user}" if user == 0 else "",
            "rare_sku": "K-1" if item == 1 else "",
            "paid": "12.5" if row % 3 == 2 else "",
            "part": ("", "Morning", "Evening")[row % 3] or "NA",
        }


def written(layout, name="log"):
    """The layout is a header, if there is one, and then the format of a row."""
    *header, row = layout.split("\n")
    Path(name).write_text("".join(line + "\n" for line in [*header, *(row.format(**event) for event in events())]))
    return name


def columns(facts):
    return "/".join(facts[f"{role}_column"] or "" for role in ("user", "item", "value", "time"))


@pytest.mark.parametrize(
    ("layout", "expected"),
    [
        (
            "Order,Email (Billing),SKU,Item #,Quantity\n9{u},{u}@example.com,K{i},{line},2",
            "Email (Billing)/SKU/Quantity/",
        ),
        ("user,Item #,SKU\n{u},{line}.0,K{i}", "user/SKU//"),
        ("item_id,order_id,customer_id,product_id\n{row},7{u},{u},{i}", "customer_id/product_id//"),
        ("order_id,order_item_id,product_id,price\nf{u},{line},a{i},9.5", "order_id/product_id//"),
        ("order_id,product_id,add_to_cart_order\n{u},{i},{line}", "order_id/product_id//"),
        ("app_id,user_id,product_id\nshop,{u},{i}", "user_id/product_id//"),
        ("account_id,customer_id,sku\n7,{u},{i}", "customer_id/sku//"),
        ("user_id,domain_userid,product_id\nNULL,d{u},{i}", "domain_userid/product_id//"),
        ("user_id,user_pseudo_id,item_id,item_name\n{member},{u}.17,{i},{name}", "user_pseudo_id/item_id//"),
        ("userId,anonymousId,product_id\n{member},a-{u},{i}", "anonymousId/product_id//"),
        ("Name,Email,Lineitem name,Lineitem sku\n#{u},{u}@example.com,{name},{rare_sku}", "Email/Lineitem name//"),
        ("USER_ID,ITEM_ID,EVENT_TYPE,EVENT_VALUE\n{u},{i},{event},{paid}", "USER_ID/ITEM_ID//"),
        ("TRANSACTION_DT,CUSTOMER_ID,PRODUCT_ID\n{d:%m/%d/%Y},{u},{i}", "CUSTOMER_ID/PRODUCT_ID//TRANSACTION_DT"),
        ("Kunde;Artikel;Bestellt am\n{u};{i};{d:%d.%m.%Y}", "Kunde/Artikel//Bestellt am"),
        ("user,item,购买于\n{u},{i},{t}", "user/item//购买于"),
        ("user,item,dia\n{u},{i},{d:%Y%m%d}", "user/item//dia"),
        ("user,item,erschienen\n{u},{i},1{i}-03-01", "user/item//"),
        ("user,item,phone_number\n{u},{i},17156000{u}", "user/item//"),
        ("userid,itemid,rating,Time\n{u},{i},{stars},{part}", "userid/itemid/rating/"),
        ("user_id,item_id,time\n{u},{i},{d:%Y-%m-%d %H}", "user_id/item_id//time"),
        ("lp;sklep;klient;towar;kiedy\n{row};7;{u};{i};{d:%Y-%m-%d}", "klient/towar//kiedy"),
        ("{event},{u},{i},{d:%Y-%m-%d %H:%M:%S} +0000 UTC", "2/3//4"),
        ("{u},{i},{group},{event},{t}", "1/2//5"),
        ("{u},{d:%Y-%m-%dT%H:%M:%S}Z,{i},0", "1/3//2"),
        ("{u},{t},{i}", "1/3//2"),
        ("{row},{u},{i},{stars}", "2/3/4/"),
        ("{u},{name},play,{n}.5,0", "1/2/4/"),
        ("{u},{i},{d:%Y%m%d}", "1/2//3"),
    ],
)
def test_contents_decide_the_columns(walnut, layout, expected):
    facts = walnut.json("inspect", written(layout))
    assert columns(facts) == expected
    assert (facts["events"], facts["users"], facts["items"], facts["warnings"]) == (15, 5, 5, [])

    # One day's rows are too few to judge, so the model has to remember the choice.
    walnut("train", "log", "-o", "m.walnut", *QUICK)
    Path("day").write_text("".join(Path("log").read_text().splitlines(keepends=True)[:3]))
    assert columns(walnut.json("update", "m.walnut", "day", "-o", "n.walnut")["log"]) == expected


@pytest.mark.parametrize(
    ("layout", "phrases"),
    [
        ("B00000{i}X,A{u}Z,{stars},{t}", ["column 2", "comes first", "--user-column"]),
        ("user,Item #,Varenr\n{u},{line},V{i}", ['"Item #"', '"Varenr"', "--item-column"]),
        ("order_id,klient,sku\n{u}{stars},k{u},{i}", ['"klient"', "--user-column"]),
        (
            "customer_id,customer_unique_id,product_id\nc{u}{part:.1},q{u},{i}",
            ['"customer_unique_id"', "--user-column"],
        ),
        ("user,item,ware\n{u},7,{name}", ["only one item", '"ware"', "--item-column"]),
        ("user,item,ware\n{u},x{row},{name}", ["No item has two users", '"ware"', "--item-column"]),
        ("user,item,order_id\n{member},{i},{u}", ["11 of 15 rows", '"user"', '"order_id"', "--user-column"]),
        ("user,item,weight\n{u},{i},{i}", ['"weight"', "--value-column none"]),
    ],
)
def test_a_doubtful_reading_gets_a_warning(walnut, layout, phrases):
    for command in (("inspect",), ("train", "-o", "m.walnut", *QUICK)):
        warnings = " ".join(walnut.json(command[0], written(layout), *command[1:])["warnings"])
        assert all(phrase in warnings for phrase in phrases), warnings


@pytest.mark.parametrize(
    ("layout", "phrases"),
    [
        ("user\titem\tcnt\n{u}\t{i}\t{n}", ['"cnt"', "--value-column"]),
        ("user,item,von,bis\n{u},{i},{d:%Y-%m-%d},{d:%Y-%m-%d}", ['"von", "bis"', "--time-column"]),
        ("user,item,Time\n{u},{i},{part}", ['"Time"', "--time-column"]),
        ("{u},{i},{group},{event}", ["kind of event in column 4", "--event-weights"]),
    ],
)
def test_a_note_names_what_is_not_used(walnut, layout, phrases):
    notes = walnut.json("inspect", written(layout))["notes"]
    assert any(all(phrase in note for phrase in phrases) for note in notes), notes


def test_the_start_of_a_sorted_log_overrules_nothing(walnut):
    rows = [f"{row % 900},{row // 2500},{row * 7 % 400 + 20}\n" for row in range(5000)]
    for header, expected in (("", "1/2/3/"), ("user_id,item_id,offer_id\n", "user_id/item_id//")):
        Path("log").write_text(header + "".join(rows))
        assert columns(walnut.json("inspect", "log")) == expected


@pytest.mark.parametrize(
    ("layout", "expected"),
    [
        ("{user},{session},{item}", "1/3//"),
        ("{user},{stars},{item}", "1/3/2/"),
        ("{user},{category},{item}", "1/3//"),
        ("{user},{item},{category}", "1/2//"),
        ("{user},{popular},{seconds}", "1/2/3/"),
        ("{user},artist-{category},track-{item}", "1/2//"),
        ("{user},{item},{age}", "1/2//"),
        ("{item},{user},{category}", None),
    ],
)
def test_dependence_between_columns_finds_the_ids_or_asks(walnut, layout, expected):
    draw = random.Random(0).randrange
    rows = []
    for row in range(600):
        user, item = row // 12, draw(1 + draw(60))
        ids = {"user": user + 200, "session": row // 3 + 400, "item": item + 700, "popular": item + 1}
        rows.append(
            layout.format(**ids, category=item % 13 + 20, age=user % 17 + 18, stars=draw(1, 6), seconds=draw(9, 900))
        )
    Path("log").write_text("\n".join(rows))
    if expected is None:
        assert "could be column 1" in walnut("inspect", "log", status=1).stderr
    else:
        assert columns(walnut.json("inspect", "log")) == expected


def test_lists_of_impressions_are_refused(walnut):
    log = written("{row}\tU{u}\t{d:%m/%d/%Y %I:%M:%S %p}\tN{u} N{u}1 N9\tN{i}-1 N{n}-0 N8-0")
    assert "--user-column" in walnut("inspect", log, status=1).stderr


@pytest.mark.parametrize("flags", [(), ("--skip-bad-rows",)])
def test_blocks_by_item_are_refused(walnut, flags):
    rows = "".join(f"{user},{user % 5 + 1},2005-03-{user}\n" for user in range(13, 29))
    Path("log").write_text(f"1:\n{rows}2:\n{rows}")
    error = walnut("inspect", "log", *flags, status=1).stderr
    assert "block" in error
    assert "--skip-bad-rows" not in error


def test_skipping_is_advised_only_for_a_few_rows(walnut):
    for bad, is_advised in ((3, True), (30, False)):
        Path("log").write_text("user,item,rating\n" + "a,b,1\n" * 40 + "a,b,good\n" * bad)
        assert ("--skip-bad-rows" in walnut("inspect", "log", status=1).stderr) == is_advised
    assert "--value-column none" in walnut("inspect", "log", "--skip-bad-rows").stderr


def test_sparse_ratings_are_used_where_they_are_needed(walnut):
    written("user,item,rating\n{u},{i},{paid}")
    assert walnut.json("train", "log", "-o", "m.walnut", *QUICK)["events"] == 15
    assert walnut.json("train", "log", "-o", "m.walnut", *QUICK, "--min-value", 1)["events"] == 5
    facts = walnut.json("train", "log", "-o", "m.walnut", *QUICK, "--feedback", "explicit")
    assert facts["events"] == 5
    assert any("All ratings are equal" in warning for warning in facts["warnings"])


def test_training_counts_the_pairs_that_returns_cancel(walnut):
    Path("log").write_text("user,item,rating\n1,a,-1\n1,b,8\n2,a,7\n2,b,-1\n2,c,-1\n")
    result = walnut("train", "log", "-o", "m.walnut", *QUICK)
    assert "cancel 3 pairs" in result.stdout
    assert "not rated" in result.stderr


def records(make):
    baskets = [[event for event in events() if event["u"] == user + 41] for user in range(len(BASKETS))]
    Path("log").write_text("".join(json.dumps(make(basket[0], basket)) + "\n" for basket in baskets))
    return "log"


@pytest.mark.parametrize(
    ("make", "expected", "count"),
    [
        (
            lambda first, rows: {
                "session": first["u"],
                "events": [{"type": "x", "aid": e["i"], "ts": e["t"]} for e in rows],
            },
            "session/events.aid//events.ts",
            15,
        ),
        (
            lambda first, rows: {
                "event_timestamp": first["t"],
                "event_params": [{"key": "page", "value": {"int_value": 1}}],
                "user_pseudo_id": first["u"],
                "items": [{"item_name": e["name"], "item_id": e["i"], "quantity": 2} for e in rows],
            },
            "user_pseudo_id/items.item_id/items.quantity/event_timestamp",
            15,
        ),
        (
            lambda first, rows: {"customer": {"id": first["u"]}, "cart": {"products": [{"id": e["i"]} for e in rows]}},
            "customer.id/cart.products.id//",
            15,
        ),
        (
            lambda first, rows: {
                "user_id": first["u"],
                "asin": first["i"],
                "images": [{"url": e["row"]} for e in rows],
            },
            "user_id/asin//",
            5,
        ),
    ],
)
def test_a_list_of_objects_gives_the_events_that_its_record_lacks(walnut, make, expected, count):
    facts = walnut.json("inspect", records(make))
    assert (columns(facts), facts["events"], facts["users"]) == (expected, count, 5)


def test_two_lists_of_events_need_a_choice(walnut):
    Path("log").write_text('{"user": 1, "seen": [{"sku": "a"}, {"sku": "b"}], "bought": [{"sku": "b"}]}\n{"user": 2}\n')
    assert "--item-column" in walnut("inspect", "log", status=1).stderr
    facts = walnut.json("inspect", "log", "--item-column", "seen.sku")
    assert (facts["events"], facts["skipped"]) == (2, 1)


def test_a_lone_surrogate_matters_only_in_a_field_that_is_used(walnut):
    Path("log").write_text(json.dumps({"user": 1, "item": "😀", "text": "\\ud83d cut \ud83d", "more": "\ude00"}))
    assert walnut.json("inspect", "log")["events"] == 1
    assert "surrogate" in walnut("inspect", "log", "--item-column", "text", status=1).stderr


def test_a_folder_follows_links_and_says_what_it_leaves_out(walnut):
    for folder in ("logs", "elsewhere"):
        Path(folder).mkdir()
    for number, name in enumerate(("logs/license_sales.csv", "elsewhere/may.csv", "logs/_june.csv", "logs/LICENSE")):
        Path(name).write_text(f"user,item\n{number},a\n")
    for link, target in (("linked", "../elsewhere"), ("loop", "."), ("up", "..")):
        Path("logs", link).symlink_to(target)
    facts = walnut.json("inspect", "logs")
    assert facts["files"] == ["logs/license_sales.csv", "logs/linked/may.csv"]
    assert any("_june.csv" in note for note in facts["notes"])
