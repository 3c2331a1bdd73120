"""walnut retrain: that it equals a training on all the logs, and what its gate lets through."""

import csv
import random
from collections import Counter
from pathlib import Path

import pytest

HEADER = ("user", "item", "time")
WALS = ("--no-tune", "--factors", 8, "--epochs", 4)


@pytest.fixture(scope="module")
def rows(walnut, tmp_path_factory):
    """A drifting log in order of time."""
    path = tmp_path_factory.mktemp("drift") / "events.csv"
    walnut("sample", "-o", path, "--users", 600, "--items", 400, "--events", 18000, "--drift", 2)
    with open(path) as file:
        return sorted(((user, item, int(time)) for user, item, time in list(csv.reader(file))[1:]), key=lambda r: r[2])


@pytest.fixture(scope="module")
def earlier(rows):
    return rows[:14000]


@pytest.fixture(scope="module")
def later(rows):
    return rows[14000:]


@pytest.fixture(scope="module")
def old(walnut, earlier, tmp_path_factory):
    folder = tmp_path_factory.mktemp("old")
    walnut("train", walnut.write(folder / "earlier.csv", HEADER, *earlier), "-o", folder / "old.walnut", *WALS)
    return folder / "old.walnut"


def same_bytes(a, b):
    return Path(a).read_bytes() == Path(b).read_bytes()


def checks(summary):
    return [objection["check"] for objection in summary["gate"]["objections"]]


@pytest.mark.parametrize(
    "flags",
    [
        WALS,
        (*WALS, "--weighting", "log", "--min-value", 2),
        (*WALS, "--feedback", "explicit"),
        (*WALS, "--model", "blend", "--ranker", "linear"),
        ("--model", "neighbours"),
        ("--model", "popular"),
        ("--model", "sequence", "--factors", 8, "--epochs", 1),
    ],
    ids=["wals", "hidden", "ratings", "blend", "neighbours", "popular", "sequence"],
)
def test_it_equals_a_training_on_both_logs(walnut, rows, flags):
    rng = random.Random(0)
    valued = [(*row, rng.randint(1, 5)) for row in rows if int(row[0]) <= 150]
    valued.append(("newcomer", "new-single", valued[-1][2] + 1, 4))
    walnut.write("a.csv", (*HEADER, "rating"), *valued[:-800])
    walnut.write("b.csv", (*HEADER, "rating"), *valued[-800:])
    walnut("train", "a.csv", "-o", "old.walnut", *flags)
    reading = flags[-2:] if "--min-value" in flags else ()
    walnut("train", "a.csv", "b.csv", "-o", "whole.walnut", "--settings-from", "old.walnut", *reading)
    Path("a.csv").unlink()

    summary = walnut.json("retrain", "old.walnut", "b.csv", "-o", "new.walnut")
    assert summary["gate"]["verdict"] == "passed"
    assert same_bytes("new.walnut", "whole.walnut")


def test_returns_and_a_half_life_carry_over(walnut, earlier, later):
    returns = [(user, item, later[-1][2] + 1, -1) for user, item, _ in earlier[::50]]
    walnut.write("a.csv", (*HEADER, "quantity"), *((*row, 1) for row in earlier))
    walnut.write("b.csv", (*HEADER, "quantity"), *((*row, 1) for row in later), *returns)
    flags = (*WALS, "--half-life", "90d", "--weighting", "linear")
    walnut("train", "a.csv", "-o", "old.walnut", *flags)
    whole = walnut.json("train", "a.csv", "b.csv", "-o", "whole.walnut", *flags)
    new = walnut.json("retrain", "old.walnut", "b.csv", "-o", "new.walnut")["model"]
    assert (new["pairs"], new["hidden_pairs"]) == (whole["pairs"], whole["hidden_pairs"])
    assert whole["hidden_pairs"] > 200
    assert new["losses"] == pytest.approx(whole["losses"], rel=1e-4)


def test_features_and_cold_rows_carry_over(walnut, earlier, later):
    items = sorted({item for _, item, _ in earlier + later})
    genres = [(item, item.split("-")[0]) for item in [*items, "jazz-unreleased"]]
    walnut.write("items.csv", ("item", "genre"), *genres)
    walnut.write("users.csv", ("user", "group"), *((user, f"g{user % 5}") for user in range(1, 602)))
    walnut.write("a.csv", HEADER, *earlier)
    walnut.write("b.csv", HEADER, *later)
    flags = (*WALS, "--items", "items.csv", "--item-features", "genre", "--users", "users.csv")
    walnut("train", "a.csv", "-o", "old.walnut", *flags)
    walnut("retrain", "old.walnut", "-o", "same.walnut")
    assert same_bytes("same.walnut", "old.walnut")

    whole = walnut.json("train", "a.csv", "b.csv", "-o", "whole.walnut", *flags)
    new = walnut.json("retrain", "old.walnut", "b.csv", "-o", "new.walnut")["model"]
    assert (new["cold_items"], new["cold_users"]) == (whole["cold_items"], whole["cold_users"]) == (1, 1)
    assert new["losses"] == pytest.approx(whole["losses"], rel=1e-3)

    walnut.write("more.csv", ("item", "genre"), ("rock-unreleased", "rock"))
    walnut("retrain", "new.walnut", "--items", "more.csv", "-o", "new.walnut")
    cold = walnut.items("recommend", "new.walnut", "--user", 1, "--only-cold")
    assert sorted(cold) == ["jazz-unreleased", "rock-unreleased"]


def test_baskets_carry_over_with_those_of_guests(walnut, earlier, later):
    def orders(rows, name):
        guests = [("", item, rows[0][2], f"guest-{name}{n}") for n in range(3) for item in (f"gift-{name}", "jazz-1")]
        return (*HEADER, "order"), *guests, *((*row, f"{name}{row[0]}-{row[2] // 2_000_000}") for row in rows)

    walnut.write("a.csv", *orders(earlier, "a"))
    walnut.write("b.csv", *orders(later, "b"), ("1", "new-single", later[-1][2], "last"))
    flags = ("--model", "neighbours", "--basket-column", "order")
    walnut("train", "a.csv", "-o", "old.walnut", *flags)
    walnut("train", "a.csv", "b.csv", "-o", "whole.walnut", *flags)
    walnut("retrain", "old.walnut", "b.csv", "-o", "new.walnut")
    assert same_bytes("new.walnut", "whole.walnut")


def test_delisted_items_stay_out(walnut, old, earlier):
    kept = sorted({item for _, item, _ in earlier} - {"jazz-1"})
    walnut.write("items.csv", ("item", "title"), *((item, item.upper()) for item in kept))
    walnut("retrain", old, "--items", "items.csv", "--replace-items", "-o", "new.walnut")
    walnut("retrain", "new.walnut", "-o", "new.walnut")
    assert sorted(walnut.items("recommend", "new.walnut", "--user", "nobody", "-n", 1000)) == kept


def test_nothing_counts_twice(walnut, old, earlier, later):
    walnut("retrain", old, walnut.write("b.csv", HEADER, *later), "-o", "new.walnut")
    again = walnut.json("retrain", "new.walnut", old.with_name("earlier.csv"), "b.csv", "-o", "again.walnut")
    assert (again["repeated_files"], again["gate"]["new_events"]) == (2, 0)
    assert same_bytes("again.walnut", "new.walnut")

    walnut.write("overlap.csv", HEADER, *earlier[-3000:], *later)
    overlap = walnut.json("retrain", old, "overlap.csv", "-o", "overlap.walnut")
    assert overlap["gate"]["new_events"] == len(later)
    assert overlap["model"]["losses"] == again["model"]["losses"]


def test_a_journal_is_taken_once_with_its_erasures_blocks_and_item_changes(walnut, serve, old):
    server = serve(old, "--state", "state")
    server.post("/v1/events", {"events": [{"user": "ann", "item": item} for item in ("jazz-2", "new-single")]})
    server.call("DELETE", "/v1/users/1")
    server.post("/v1/block", {"items": ["jazz-1"]})
    server.post("/v1/items", {"items": [{"item": "jazz-3", "attributes": {"price": 4}}]})
    first = walnut.json("retrain", old, "state", "-o", "new.walnut")
    assert [first[key] for key in ("events", "new_users", "new_items", "removed_users")] == [2, 1, 1, 1]

    walnut("retrain", "new.walnut", "state", "-o", "again.walnut")
    assert same_bytes("again.walnut", "new.walnut")
    assert not walnut.json("update", "new.walnut", "state", "-o", "updated.walnut")["changed"]
    assert "jazz-1" not in walnut.items("recommend", "again.walnut", "--user", "ann", "-n", 1000)
    assert walnut.items("recommend", "again.walnut", "--user", "ann", "--where", "price=4") == ["jazz-3"]
    walnut("similar", "again.walnut", "--user", 1, status=1)

    server.post("/v1/events", {"events": [{"user": "ann", "item": "jazz-2"}]})
    assert walnut.json("retrain", "new.walnut", "state", "-o", "new.walnut")["events"] == 1


def poisoned(kind, earlier, later):
    rng = random.Random(1)
    users, items = (sorted({row[column] for row in earlier}) for column in (0, 1))
    rare = [item for item, _ in Counter(item for _, item, _ in earlier).most_common()[-3:]]

    def events(count, who, what):
        return [(rng.choice(who), rng.choice(what), later[-1][2] + n) for n in range(count)]

    shuffled = rng.sample([item for _, item, _ in later], len(later))
    shifted = dict(zip(items, items[150:] + items[:150], strict=True))
    return {
        "bots": later + events(3000, [f"bot{n}" for n in range(2000)], rare),
        "bots alone": events(3000, [f"bot{n}" for n in range(2000)], rare),
        "stolen accounts": later + events(3000, users, rare),
        "crawler": later + events(6000, ["crawler"], items),
        "random": events(4000, users, items),
        "shuffled": [(user, item, time) for (user, _, time), item in zip(later, shuffled, strict=True)],
        "shifted": [(user, shifted.get(item, item), time) for user, item, time in later],
        "renamed": [(user, f"sku-{item}", time) for user, item, time in later],
        "another shop": later[:2000] + [(f"x{user}", f"x{item}", time) for user, item, time in later],
    }[kind]


@pytest.mark.parametrize(
    ("kind", "check"),
    [
        ("bots", "item_flood"),
        ("bots alone", "item_flood"),
        ("stolen accounts", "item_flood"),
        ("crawler", "user_flood"),
        ("random", "coherence"),
        ("shuffled", "coherence"),
        ("shifted", "coherence"),
        ("renamed", "unknown_items"),
        ("another shop", "strangers"),
    ],
)
def test_poison_is_refused(walnut, old, earlier, later, kind, check):
    walnut.write("b.csv", HEADER, *poisoned(kind, earlier, later))
    summary = walnut.json("retrain", old, "b.csv", "-o", "new.walnut", status=3)
    assert check in checks(summary)
    assert (summary["gate"]["verdict"], summary["accepted"], summary["model"]) == ("refused", False, None)
    assert not Path("new.walnut").exists()


def test_a_short_log_of_another_shop_is_refused(walnut, old):
    """Its own users would be the judges, and find the new model far better."""
    films = [(f"viewer-{row % 40}", f"film-{row % 17}") for row in range(300)]
    walnut.write("films.csv", HEADER[:2], *films)
    assert checks(walnut.json("retrain", old, "films.csv", "-o", "new.walnut", status=3)) == ["strangers"]
    walnut.write("few.csv", HEADER[:2], *films[:20])
    assert walnut.json("retrain", old, "few.csv", "-o", "new.walnut")["gate"]["verdict"] == "undecided"


def test_a_refusal_says_why_and_can_be_overridden(walnut, old, earlier, later):
    walnut.write("b.csv", HEADER, *poisoned("crawler", earlier, later))
    Path("m.walnut").write_bytes(old.read_bytes())
    text = " ".join(walnut("retrain", "m.walnut", "b.csv", "-o", "m.walnut", status=3).stdout.split())
    assert "60% of the 10,000 new events belong to only 1 user" in text
    assert '"crawler"' in text
    assert same_bytes("m.walnut", old)

    forced = walnut.json("retrain", "m.walnut", "b.csv", "-o", "m.walnut", "--force")
    assert (forced["accepted"], forced["gate"]["verdict"]) == (True, "refused")
    assert "crawler" not in forced["gate"]["reason"]
    assert walnut.json("inspect", "m.walnut")["events"] == len(earlier) + 10000


def test_a_worse_model_is_refused_though_the_events_pass_the_screens(walnut, earlier, later):
    """A few huge quantities take the factors over under the linear weighting."""
    rng = random.Random(2)
    huge = [(f"bot{n % 100}", rng.choice(later)[1], later[-1][2], 5000) for n in range(1000)]
    walnut.write("a.csv", (*HEADER, "quantity"), *((*row, 1) for row in earlier))
    walnut.write("b.csv", (*HEADER, "quantity"), *((*row, 1) for row in later), *huge)
    walnut("train", "a.csv", "-o", "old.walnut", *WALS, "--weighting", "linear")
    summary = walnut.json("retrain", "old.walnut", "b.csv", "-o", "new.walnut", status=3)
    gate = summary["gate"]
    assert checks(summary) == ["accuracy"]
    assert gate["accuracy"]["lead"]["interval"][1] < 0
    assert not gate["judged_newcomers"]
    assert "newcomers" in [clue["check"] for clue in gate["clues"]]


def test_ratings_are_judged_by_their_error(walnut, earlier, later):
    def rated(rows, rating):
        return (*HEADER, "rating"), *((*row, rating(1 + len(row[1]) % 3 + int(row[0]) % 3)) for row in rows)

    walnut("train", walnut.write("a.csv", *rated(earlier, int)), "-o", "old.walnut", *WALS, "--feedback", "explicit")
    honest = walnut.json("retrain", "old.walnut", walnut.write("b.csv", *rated(later, int)), "-o", "new.walnut")
    assert (honest["gate"]["verdict"], honest["gate"]["accuracy"]["lead"]["metric"]) == ("passed", "rmse")
    walnut.write("reversed.csv", *rated(later, lambda stars: 6 - stars))
    assert "ratings" in checks(walnut.json("retrain", "old.walnut", "reversed.csv", "-o", "new.walnut", status=3))


def test_honest_drift_passes_under_any_seed(walnut, old, later):
    walnut.write("b.csv", HEADER, *later)
    for seed in range(4):
        assert walnut.json("retrain", old, "b.csv", "-o", "new.walnut", "--seed", seed)["gate"]["verdict"] == "passed"


def test_a_sudden_change_of_every_taste_passes(walnut, old, later):
    moved = [(int(user) % 600 + 1, item, time) for user, item, time in later]
    gate = walnut.json("retrain", old, walnut.write("b.csv", HEADER, *moved), "-o", "new.walnut")["gate"]
    assert gate["verdict"] == "passed"


def test_too_few_events_leave_the_gate_undecided(walnut, old, later):
    result = walnut("retrain", old, walnut.write("b.csv", HEADER, *later[:20]), "-o", "new.walnut")
    assert "undecided" in result.stdout
    assert "too few new events" in result.stderr
    assert walnut.json("inspect", "new.walnut")["events"] == 14020
    assert walnut.json("retrain", old, "-o", "same.walnut")["gate"]["verdict"] == "undecided"
    assert same_bytes("same.walnut", old)


def test_retune_searches_all_but_the_half_life(walnut, earlier, later):
    poor = ("--no-tune", "--factors", 1, "--regularization", 50, "--half-life", "200d")
    before = walnut.json("train", walnut.write("a.csv", HEADER, *earlier), "-o", "old.walnut", *poor)["settings"]
    summary = walnut.json("retrain", "old.walnut", walnut.write("b.csv", HEADER, *later), "-o", "m.walnut", "--retune")
    assert summary["model"]["settings"]["half_life"] == before["half_life"]
    assert summary["model"]["settings"]["factors"] > 1
    assert summary["gate"]["accuracy"]["lead"]["verdict"] == "better"


def test_threads_change_nothing(walnut, old, later):
    walnut.write("b.csv", HEADER, *later)
    gates = [walnut.json("retrain", old, "b.csv", "-o", f"{n}.walnut", "--threads", n)["gate"] for n in (1, 3)]
    assert gates[0] == gates[1]
    assert same_bytes("1.walnut", "3.walnut")
