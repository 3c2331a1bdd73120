"""walnut together and --basket-column from end to end."""

import csv
import random
from collections import defaultdict

import pytest

HEADER = ("order", "user", "item", "time")
NEIGHBOURS = ("--model", "neighbours")
KINDS = {"neighbours": NEIGHBOURS, "blend": ("--model", "blend", "--no-tune", "--factors", 4, "--epochs", 2)}


def random_orders(count, items=30, seed=0):
    """Every third order is a guest's, and two share each time. Only guests buy the item "gift"."""
    draw = random.Random(seed)
    rows = []
    for order in range(count):
        user = "" if order % 3 == 0 else f"u{draw.randrange(20)}"
        basket = {f"i{int(items * draw.random() ** 2)}" for _ in range(draw.randint(1, 6))}
        if order % 15 == 0:
            basket.add("gift")
        rows += [(order, user, item, 1_700_000_000 + order // 2 * 3600) for item in sorted(basket)]
    return rows


def plain_scores(rows, cart):
    """The formula of docs/together.md, for baskets with distinct times or fewer than 500 of an item."""
    items, times = defaultdict(set), {}
    for order, _, item, time in rows:
        items[order].add(item)
        times[order] = time
    orders = sorted((order for order in items if 2 <= len(items[order]) <= 2000), key=times.get, reverse=True)
    age = {order: sum(times[other] > times[order] for other in orders) / len(orders) for order in orders}
    weight = {order: len(items[order]) ** -0.75 / (1 + 4 * age[order]) for order in orders}
    votes = defaultdict(float)
    for own in set(cart):
        latest = [order for order in orders if own in items[order]][:500]
        total = sum(weight[order] for order in latest)
        for order in latest:
            for item in items[order] - set(cart):
                votes[item] += weight[order] / total**0.5
    return {item: vote / sum(weight[o] for o in orders if item in items[o]) ** 0.25 for item, vote in votes.items()}


def train(walnut, rows, *flags):
    log = walnut.write("orders.csv", HEADER, *rows)
    return walnut.json("train", log, "-o", "model", "--basket-column", "order", *(flags or NEIGHBOURS))


def scores(walnut, *cart, flags=("-n", 1000)):
    return {line["item"]: line["score"] for line in walnut.lines("together", "model", "--item", *cart, *flags)}


def bought(found):
    return {item: score for item, score in found.items() if score > 0}


@pytest.mark.parametrize("kind", KINDS)
def test_scores_follow_the_formula_and_the_rest_of_the_catalogue_follows_them(walnut, kind):
    rows = random_orders(90)
    summary = train(walnut, rows, *KINDS[kind])
    assert summary["log"]["guest_events"] == sum(not row[1] for row in rows)
    info = walnut.json("inspect", "model")
    assert (info["baskets"], info["users"]) == (90, len({row[1] for row in rows} - {""}))
    for cart in (["i0"], ["gift"], ["i20", "i3", "i20"], ["i1", "i2", "i5", "gift"]):
        found = scores(walnut, *cart)
        assert bought(found) == pytest.approx(plain_scores(rows, cart), rel=1e-4)
        assert set(found) == {row[2] for row in rows} - set(cart)
        assert list(found.values()) == sorted(found.values(), reverse=True)


def test_only_an_items_latest_baskets_vote_and_no_huge_one(walnut):
    rows = [(n, f"u{n % 7}", item, n) for n in range(520) for item in ("tea", "old" if n < 20 else f"i{n % 9}")]
    rows += [("stock", "u0", item, 600) for item in ("tea", *(f"s{n}" for n in range(2000)))]
    train(walnut, rows)
    expected = plain_scores(rows, ["tea"])
    assert bought(scores(walnut, "tea")) == pytest.approx(expected, rel=1e-4)
    assert "old" not in expected and "s1" not in expected


def test_an_update_an_erasure_and_a_retraining_answer_as_one_training_would(walnut):
    rows = random_orders(90)
    train(walnut, rows[:150], *KINDS["blend"])
    later = walnut.write("later.csv", HEADER, *rows[100:])
    assert walnut.json("update", "model", later, "-o", "model")["new_baskets"] == 89 - rows[149][0]
    assert bought(scores(walnut, "i1")) == pytest.approx(plain_scores(rows, ["i1"]), rel=1e-4)
    walnut("forget", "model", "--user", "u3", "-o", "model")
    rest = [row for row in rows if row[1] != "u3"]
    assert bought(scores(walnut, "i1")) == pytest.approx(plain_scores(rest, ["i1"]), rel=1e-4)
    walnut("retrain", "model", "-o", "model", "--force")
    assert bought(scores(walnut, "gift")) == pytest.approx(plain_scores(rest, ["gift"]), rel=1e-4)


def test_filters_and_rules_apply_and_pages_continue(walnut):
    rows = random_orders(40)
    shelf = {row[2]: f"s{len(row[2]) + int(row[2][-1] in '02468')}" for row in rows}
    train(walnut, rows, *NEIGHBOURS, "--items", walnut.write("items.csv", ("item", "shelf"), *shelf.items()))
    plain = list(scores(walnut, "i11"))

    def listed(*flags):
        return list(scores(walnut, "i11", flags=flags))

    assert listed("-n", 7) + listed("-n", 100, "--offset", 7) == plain
    assert listed("--where", "same:shelf", "-n", 100) == [item for item in plain if shelf[item] == shelf["i11"]]
    assert listed("--max-per", "shelf=1") == sorted(
        {shelf[item]: item for item in plain[::-1]}.values(), key=plain.index
    )
    assert listed("--pin", "i11", plain[-1], "--exclude", plain[0], "-n", 2) == [plain[-1], plain[1]]


def test_a_cart_without_a_known_item_gets_the_fallback(walnut):
    train(walnut, random_orders(40))
    assert walnut.items("together", "model", "--item", "nothing") == walnut.items("recommend", "model", "--user", "new")
    assert walnut.lines("together", "model", "--item", "nothing")[0]["source"] == "fallback"
    assert '"nothing"' in walnut("together", "model", "--item", "i0", "nothing").stderr
    assert scores(walnut, "i0", "nothing") == scores(walnut, "i0")
    assert "at most 1000" in walnut("together", "model", "--item", *range(1001), status=1).stderr


def test_a_log_without_baskets_gives_similar_items_and_says_so(walnut):
    log = walnut.write("pairs.csv", ("user", "item"), *(row[1:3] for row in random_orders(90) if row[1]))
    assert "no baskets" in walnut("train", log, "-o", "model", *NEIGHBOURS).stdout
    answer = walnut("together", "model", "--item", "i4", "-n", 5)
    assert "no baskets" in answer.stderr
    similar = [line["similar"] for line in walnut.lines("similar", "model", "--item", "i4", "-n", 5)]
    assert [row["item"] for row in csv.DictReader(answer.stdout.splitlines())] == similar


def test_orders_without_customers_are_their_own_users(walnut):
    log = walnut.write("orders.csv", ("bill", "product"), *((row[0], row[2]) for row in random_orders(40)))
    summary = walnut.json("train", log, "-o", "model", *NEIGHBOURS, "--basket-column", "bill")
    assert (summary["log"]["user_column"], summary["log"]["users"]) == ("bill", 40)
    later = walnut.write("later.csv", ("bill", "product"), (40, "i1"), (40, "i2"))
    assert walnut.json("update", "model", later, "-o", "model")["new_users"] == 1
    guests = walnut.write("guests.csv", HEADER, *(row for row in random_orders(40) if not row[1]))
    flags = ("--basket-column", "order", "--user-column", "user")
    assert "no row has a user" in walnut("train", guests, "-o", "model", *KINDS["blend"], *flags, status=1).stderr


def test_an_update_names_the_column_that_its_log_lacks(walnut):
    rows = random_orders(40)
    train(walnut, rows[:50])
    update = ("update", "model", "later.csv", "-o", "model")
    walnut.write("later.csv", ("order", "item", "time"), *((row[0], *row[2:]) for row in rows[50:]))
    assert "--user-column" in walnut(*update, status=1).stderr
    walnut.write("later.csv", HEADER[1:], *(row[1:] for row in rows[50:]))
    assert "--basket-column none" in walnut(*update, status=1).stderr
    assert walnut.json(*update, "--basket-column", "none")["new_baskets"] > 0


def test_other_kinds_refuse_and_say_what_to_train(walnut, model):
    log = walnut.write("orders.csv", HEADER, *random_orders(40))
    refusals = [
        walnut("together", model, "--item", "jazz-1", status=1),
        walnut("train", log, "-o", "model", "--basket-column", "order", status=2),
        walnut("update", model, log, "-o", "model", "--basket-column", "order", status=2),
    ]
    assert all("--model blend or --model neighbours" in refusal.stderr for refusal in refusals)


def test_a_test_log_needs_no_baskets_and_a_split_keeps_them(walnut):
    rows = random_orders(90)
    train(walnut, rows[:200])
    test = walnut.write("test.csv", HEADER[1:], *(row[1:] for row in rows[200:]))
    assert walnut.json("evaluate", "model", "--test", test)["users"] > 0
    whole = walnut.write("whole.csv", HEADER, *rows)
    assert walnut.json("evaluate", whole, *NEIGHBOURS, "--basket-column", "order")["training"]["baskets"] in range(
        60, 80
    )
