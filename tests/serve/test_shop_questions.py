"""The same question gets the same answer from the shell, Python and HTTP."""

import csv
import io
import json
import math

import numpy as np
import pytest
import walnut

RULES = {"where": ["price<15", "category!=jazz"], "max_per": ["category=5"], "boost": ["price>=12:3"], "offset": 2}


@pytest.fixture(scope="module")
def shop(command, tmp_path_factory):
    """A blend, whose catalogue has a column with an awkward name."""
    folder = tmp_path_factory.mktemp("shop")
    log, items = folder / "events.csv", folder / "items.csv"
    command("sample", "-o", log, "--catalogue", items, "--users", 300, "--items", 200, "--events", 6000)
    header, *rows = csv.reader(items.read_text().splitlines())
    with open(items, "w") as file:
        csv.writer(file).writerows([[*header, '=a"b', "score"], *([*row, "=1+1", "high"] for row in rows)])
    command("train", log, "-o", folder / "m.walnut", "--items", items, "--model", "blend", "--no-tune", "--factors", 8)
    return folder / "m.walnut"


def flags(options):
    listed = {name: value if isinstance(value, list) else [value] for name, value in options.items()}
    return [f"--{name.replace('_', '-')}={one}" for name, values in listed.items() for one in values]


@pytest.fixture
def shell(command, shop):
    def ask(name, *words):
        return [json.loads(line) for line in command(name, shop, *words, "--format", "jsonl").splitlines()]

    return ask


def test_rules_and_attributes_are_the_same_on_every_route(shell, shop, serve):
    model, server = walnut.load(shop), serve(shop)
    pin = model.recommend("7", where=RULES["where"], n=30).ids[-3:]
    options = RULES | {"pin": pin, "show": ["price", "category"]}
    ranking = model.recommend("7", **options)
    assert len(ranking) == 10
    assert ranking.ids[0] == pin[2]
    assert ranking.to_dict()["rank"][0] == 3
    expected = list(zip(ranking.ids, ranking.attributes["price"], ranking.attributes["category"], strict=True))
    assert all(float(price) < 15 and category != "jazz" for _, price, category in expected)

    rows = shell("recommend", "--user", 7, *flags(options))
    assert [(row["item"], row["price"], row["category"]) for row in rows] == expected
    assert [row["rank"] for row in rows] == list(range(3, 13))
    frame = model.recommend_batch(["7"], **options).to_pandas()
    assert list(zip(frame["item"], frame["price"], frame["category"], strict=True)) == expected
    for answer in (
        server.get("/v1/recommend", user=7, **options),
        server.post("/v1/recommend", {"user": 7} | options),
        server.post("/v1/recommend/batch", {"users": [7]} | options)["lists"][0],
    ):
        assert [(one["item"], *one["attributes"].values()) for one in answer["items"]] == expected

    server.post("/v1/block", {"items": pin})
    assert not {one["item"] for one in server.get("/v1/recommend", user=7, pin=pin)["items"]} & set(pin)


def test_each_item_of_similar_all_is_compared_with_itself(shell, shop, serve):
    model = walnut.load(shop)
    category = dict(zip(model.item_ids, model.item_attributes["category"], strict=True))
    rows = shell("similar", "--all", "-n", 3, "--where", "other:category")
    assert len(rows) > len(category)
    assert all(category[row["item"]] != category[row["similar"]] for row in rows)
    answer = serve(shop).get("/v1/similar", item="jazz-1", where="other:category", n=3)
    assert [one["item"] for one in answer["items"]] == [row["similar"] for row in rows if row["item"] == "jazz-1"]


def test_attributes_stay_text(command, shell, shop, serve):
    header, row = csv.reader(io.StringIO(command("recommend", shop, "--user", 7, "-n", 1, "--show", '=a"b,score')))
    assert (header[-2:], row[-2:]) == (["'=a\"b", "attribute_score"], ["'=1+1", "high"])
    assert shell("recommend", "--user", 7, "--show", '=a"b')[0]['=a"b'] == "=1+1"
    assert serve(shop).get("/v1/items", show='=a"b')["items"][0]["attributes"] == {'=a"b': "=1+1"}
    assert walnut.load(shop).recommend("7", show="score").to_dict()["attribute_score"][0] == "high"


def test_rank_returns_every_item_with_the_unknown_ones_last(shell, shop, serve):
    model, server = walnut.load(shop), serve(shop)
    known = [*model.item_ids[:6], model.seen_items("7")[0]]
    given = ["zebra", *known, "aardvark"]
    expected = [*sorted(known, key=lambda item: -model.predict("7", item)), "zebra", "aardvark"]
    with pytest.warns(walnut.WalnutWarning, match="zebra"):
        ranking = model.rank("7", given)
    assert ranking.ids == expected
    assert math.isnan(ranking[-1].score)
    assert [row["item"] for row in shell("rank", "--user", 7, "--item", *given)] == expected

    server.post("/v1/block", {"items": known[:1]})
    answer = server.post("/v1/rank", {"user": 7, "items": given})
    assert [one["item"] for one in answer["items"]] == expected
    assert (answer["items"][-1]["score"], answer["unknown"]) == (None, ["zebra", "aardvark"])
    for visitor in {"user": "stranger"}, {"history": known[:2]}:
        by_list = model.recommend(**visitor, only=known, include_seen=True)
        assert model.rank(**visitor, items=dict.fromkeys(known)).ids == by_list.ids


def test_an_audience_leaves_out_owners_and_erased_users(shell, shop, serve):
    model, server = walnut.load(shop), serve(shop)
    owners = {user for user in model.user_ids if "jazz-1" in model.seen_items(user)}
    everyone = model.audience("jazz-1", n=1000, include_seen=True).ids
    assert sorted(everyone) == sorted(model.user_ids)
    expected = [user for user in everyone if user not in owners]
    assert 20 < len(expected) < len(everyone)
    assert model.audience("jazz-1", offset=5).ids == expected[5:15]
    assert [row["user"] for row in shell("audience", "--item", "jazz-1", "--exclude", expected[0])] == expected[1:11]

    server.post("/v1/events", {"user": expected[0], "item": "jazz-1"})
    server.call("DELETE", f"/v1/users/{expected[1]}")
    for answer in server.get("/v1/audience", item="jazz-1"), server.post("/v1/audience", {"item": "jazz-1"}):
        assert [one["user"] for one in answer["users"]] == expected[2:12]
    assert [one["user"] for one in server.get("/v1/audience", item="jazz-1", n=100_000)["users"]] == expected[2:]
    server.get("/v1/audience", item="jazz-1", n=100_001, status=400)
    named = [expected[1], "stranger", expected[2]]
    for field in "only", "exclude":
        assert server.get("/v1/audience", item="jazz-1", **{field: named})["unknown"] == named[:2]
    server.get("/v1/audience", item="absent", status=404)


def test_a_history_and_only_seen_follow_live_events(shell, shop, serve):
    model, server = walnut.load(shop), serve(shop)
    with open(shop.with_name("events.csv")) as file:
        latest = {
            row["item"]: np.datetime64(int(row["time"]), "s") for row in csv.DictReader(file) if row["user"] == "7"
        }
    history = model.history("7")
    assert dict(zip(history.ids, history.to_dict()["time"], strict=True)) == latest
    assert [latest[item] for item in history.ids] == sorted(latest.values(), reverse=True)
    assert [row["item"] for row in shell("history", "--user", 7)] == history.ids
    assert sorted(row["item"] for row in shell("recommend", "--user", 7, "--only-seen", "-n", 999)) == sorted(latest)

    bought, returned = model.recommend("7").ids[0], history.ids[0]
    server.post("/v1/events", {"events": [{"user": 7, "item": bought}, {"user": 7, "item": returned, "value": -99}]})
    shown = server.get("/v1/history", user=7, n=999)
    assert [one["item"] for one in shown["items"]] == [bought, *history.ids[1:], returned]
    assert (shown["count"], shown["items"][-1]["hidden"]) == (len(latest) + 1, True)
    own = server.get("/v1/recommend", user=7, only_seen="true", n=999)["items"]
    assert {one["item"] for one in own} == {bought, *history.ids[1:]}
    assert server.get("/v1/recommend", user="stranger", only_seen="true")["items"] == []
    server.call("DELETE", "/v1/users/7")
    server.get("/v1/history", user=7, status=404)


@pytest.mark.parametrize(
    ("rule", "status", "named"),
    [
        ({"max_per": "category=0"}, 400, '"category=0"'),
        ({"max_per": "colour=2"}, 404, '"colour"'),
        ({"show": "colour"}, 404, '"colour"'),
        ({"where": "category<3"}, 400, "holds text"),
        ({"boost": "price<3"}, 400, "CONDITION:PLACES"),
        ({"offset": 10_001}, 400, "0 to 10000"),
        ({"offset": ""}, 400, "0 to 10000"),
    ],
)
def test_the_server_names_a_bad_rule(shop, serve, rule, status, named):
    assert named in serve(shop).get("/v1/recommend", user=7, status=status, **rule)["error"]["message"]


def test_evaluate_shows_what_rules_cost(command, shop):
    log, items = shop.with_name("events.csv"), shop.with_name("items.csv")
    words = "evaluate", log, "--items", items, "--no-tune", "--factors", 8
    rules = "--max-per", "category=1", "--where", "price<15"
    plain = json.loads(command(*words, "--json"))
    ruled = json.loads(command(*words, "--json", *rules))
    assert ruled["without_rules"]["ndcg"] == plain["ndcg"]
    assert ruled["without_rules"]["lead"]["verdict"] == "worse"
    assert ruled["popularity"] == plain["popularity"]
    assert "worse than the model without them" in command(*words, *rules, "--report", "report.html")
    assert f"without the rules is {plain['ndcg']:.4f}" in ruled["warnings"][0]


def test_the_page_looks_up_a_user_applies_rules_and_tries_a_cart(shop, serve, browser, until):
    def texts(selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(one => one.firstChild?.textContent ?? '')"
        return browser.execute_script(script, selector)

    def shows(panel, answer):
        until(lambda: texts(f"#{panel} .name") == [one["title"] for one in answer["items"]])

    def enter(field, text):
        browser.find_element("id", field).send_keys(text + "\t")

    def click(selector):
        browser.execute_script("document.querySelector(arguments[0]).click()", selector)

    server = serve(shop)
    browser.get(server.url)
    enter("user", "7")
    shows("seen", server.get("/v1/history", user=7))
    shows("recommended", server.get("/v1/recommend", user=7))

    rules = {"where": ["price<15", "category!=jazz"], "max_per": ["category=6"], "show": ['=a"b']}
    for field, lines in rules.items():
        enter(field, "\n".join(lines))
    first_page = server.get("/v1/recommend", user=7, **rules)
    shows("recommended", first_page)
    until(lambda: all('=a"b: =1+1' in detail for detail in texts("#recommended small")))
    click("#recommended .cart")
    shows("together", server.post("/v1/together", {"items": [first_page["items"][0]["item"]]} | rules))
    click("#next")
    shows("recommended", server.get("/v1/recommend", user=7, offset=10, **rules))
    click("#only_seen")
    shows("recommended", server.get("/v1/recommend", user=7, only_seen="true", **rules))

    enter("boost", "<img src=x>=1:2")
    until(lambda: "<img" in texts("#recommended-note")[0])
    assert texts("img") == []
