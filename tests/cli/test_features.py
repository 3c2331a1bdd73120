"""Features from the shell and over HTTP: training on a catalogue, cold items and users, and their evaluation."""

import csv
import math
import random
import shlex
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

QUICK = ("--no-tune", "--factors", 16)


def read(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def genre(item):
    return item.split("-")[0]


@pytest.fixture(scope="module")
def shop(walnut, tmp_path_factory):
    """A folder with events.csv, items.csv and users.csv, which has each user's favourite genre and two new users."""
    folder = tmp_path_factory.mktemp("shop")
    sizes = "--users", 800, "--items", 600, "--events", 16000
    walnut("sample", "-o", folder / "events.csv", "--catalogue", folder / "items.csv", *sizes)
    genres = defaultdict(Counter)
    for event in read(folder / "events.csv"):
        genres[event["user"]][genre(event["item"])] += 1
    rows = [(counts.most_common(1)[0][0], user) for user, counts in genres.items()]
    walnut.write(folder / "users.csv", ("favourite", "user_id"), *rows, ("jazz", "ann"), ("folk", "bob"))
    return folder


@pytest.fixture(scope="module", params=["wals", "blend"])
def described(request, walnut, shop):
    tables = "--items", shop / "items.csv", "--users", shop / "users.csv"
    flags = ("--item-features", "auto") if request.param == "wals" else ("--model", "blend")
    walnut("train", shop / "events.csv", "-o", shop / request.param, *tables, *flags, *QUICK)
    return shop / request.param


def test_lists_mark_cold_items_and_greet_new_users(walnut, shop, described):
    warm = {event["item"] for event in read(shop / "events.csv")}
    lines = walnut.lines("recommend", described, "--user", "ann", "-n", 1000)
    assert len(lines) == 630 and {line["source"] for line in lines} == {"features"}
    assert all(line["cold"] == (line["item"] not in warm) for line in lines)
    assert {genre(line["item"]) for line in lines[:3]} == {"jazz"}

    visitor = walnut.lines("recommend", described, "--features", "favourite=jazz", "-n", 1000)
    assert [(line["item"], line["score"]) for line in visitor] == [(line["item"], line["score"]) for line in lines]
    new = walnut.rows("recommend", described, "--user", "bob", "--only-cold", "-n", 3)
    assert [(genre(row["item"]), row["cold"]) for row in new] == 3 * [("folk", "true")]
    assert genre(walnut.lines("similar", described, "--item", new[0]["item"])[0]["similar"]) == "folk"
    assert "exactly one of" in walnut("recommend", described, "--user", 1, "--features", "a=b", status=2).stderr


def test_a_summary_gives_the_table_of_users_as_it_gives_that_of_items(walnut, shop, described):
    flags = "--users", shop / "users.csv", "-o", "updated"
    table = walnut.json("update", described, *flags)["user_table"]
    assert (table["rows"], table["described"], table["columns"]) == (802, 802, ["favourite"])
    assert "802 rows, for 802 of the model's 802 users" in walnut("update", described, *flags).stdout
    assert walnut.json("update", described, "--items", shop / "items.csv", "-o", "updated")["user_table"] is None


def test_exports_have_the_cold_rows_and_mark_them(walnut, described):
    walnut("export", described, "-o", "out")
    ids = np.array(Path("out/item_ids.txt").read_text().split())
    cold = set(ids[np.load("out/cold_items.npy")])
    assert cold == set(walnut.items("recommend", described, "--user", 1, "--only-cold", "-n", 99))
    assert np.abs(np.load("out/item_factors.npy")[np.load("out/cold_items.npy")]).sum(axis=1).min() > 0

    walnut("export", described, "--format", "onnx", "-o", "model.onnx")
    feeds = {"users": np.array(["ann"], object), "n": np.array([630])}
    items, marks = onnxruntime.InferenceSession("model.onnx").run(["items", "cold"], feeds)
    assert list(items[0, :5]) == walnut.items("recommend", described, "--user", "ann", "-n", 5)
    assert set(items[marks == 1]) == cold


def test_the_printed_flags_and_settings_from_both_repeat_a_training(walnut, shop, described):
    tables = "--items", shop / "items.csv", "--users", shop / "users.csv"
    for flags in shlex.split(walnut.json("inspect", described)["flags"]), ("--settings-from", described):
        walnut("train", shop / "events.csv", "-o", "again", *tables, *flags)
        assert Path("again").read_bytes() == described.read_bytes()
    lost = walnut("train", shop / "events.csv", "-o", "again", "--settings-from", described)
    assert "has item features, and this one has none" in lost.stderr


def test_the_server_knows_features_and_an_erasure_removes_them(walnut, shop, described, serve):
    server = serve(described, "--state", "state")
    stored = server.get("/v1/recommend", user="ann")
    assert stored["source"] == "features"
    assert server.post("/v1/recommend", {"features": ["favourite=jazz"]}) == stored
    assert server.get("/v1/recommend", user="never met", features="favourite=jazz") == stored
    assert server.get("/v1/recommend", user=1, features="favourite=jazz") == server.get("/v1/recommend", user=1)
    new = server.get("/v1/recommend", user="ann", only_cold="true")["items"][0]
    assert new["cold"] is True and server.get("/v1/items", q=new["item"])["items"][0]["cold"] is True

    server.post("/v1/events", {"user": "ann", "item": "folk-1"})
    refined = server.get("/v1/recommend", user="ann", n=30)
    assert refined["source"] == "fold-in" and "jazz" in {genre(entry["item"]) for entry in refined["items"]}
    assert refined == server.post("/v1/recommend", {"features": ["favourite=jazz"], "history": ["folk-1"], "n": 30})
    best = refined["items"][0]
    assert server.get("/v1/explain", user="ann", item=best["item"])["score"] == pytest.approx(best["score"], abs=1e-3)

    server.call("DELETE", "/v1/users/bob")
    assert server.get("/v1/recommend", user="bob")["source"] == "fallback"
    server.kill()
    walnut("update", described, "state", "--users", shop / "users.csv", "-o", "updated")
    walnut("train", shop / "events.csv", "state", "--users", shop / "users.csv", "-o", "trained", *QUICK)
    for model in "updated", "trained":
        assert walnut.lines("recommend", model, "--user", "bob")[0]["source"] == "fallback"


def test_the_summary_says_how_each_column_was_taken_and_noise_is_dropped(walnut, shop):
    draw = random.Random(0)
    rows = [("item", "category", "noise", "url", "sku", "currency", "story")]
    for number, row in enumerate(read(shop / "items.csv")):
        noise = " ".join(f"w{draw.randrange(300)}" for _ in range(8))
        story = "long story " * 100_000 if number < 2 else ""
        category = "" if number % 10 == 0 else row["category"]
        rows.append((row["item"], category, noise, f"https://x.example/{number}", f"A{number}", "EUR", story))
    flags = "--items", walnut.write("odd.csv", *rows), "--item-features", "auto"
    summary = walnut.json("train", shop / "events.csv", "-o", "model", *flags)
    verdicts = {column["name"]: column["left_out"] or column["type"] for column in summary["item_features"]}
    del verdicts["story"]
    assert verdicts == {
        "category": "category",
        "noise": "the model does better without it",
        "url": "URLs",
        "sku": "ids",
        "currency": "a constant",
    }
    assert summary["item_features"][0]["worth"] > 0.1
    assert "are longer than the 300 words" in summary["item_feature_notes"][1]


def test_a_table_that_matches_no_item_gives_a_model_without_cold_items(walnut, shop):
    table = walnut.write("other.csv", ("item", "genre"), *((f"film-{n}", "drama") for n in range(50)))
    summary = walnut.json("train", shop / "events.csv", "-o", "m", "--items", table, "--item-features", "auto", *QUICK)
    assert (summary["items"], summary["cold_items"]) == (600, 0)
    assert "describes none of the log's 600 items" in summary["warnings"][0]


def test_what_the_filters_remove_does_not_come_back_as_new(walnut, shop):
    tables = "--items", shop / "items.csv", "--users", shop / "users.csv"
    filters = "--min-item-events", 8, "--min-user-events", 10, "--item-features", "auto"
    summary = walnut.json("train", shop / "events.csv", "-o", "model", *tables, *filters, *QUICK)
    assert (summary["cold_items"], summary["cold_users"]) == (30, 2) and summary["items"] < 600
    dearer = [("item", "category", "price"), *((row["item"], row["category"], 20) for row in read(shop / "items.csv"))]
    assert walnut.json("update", "model", "--items", walnut.write("dearer.csv", *dearer), "-o", "m")["new_items"] == 0

    ratings = [(user, f"jazz-{n}", 1 if n == 3 else 5) for user in range(9) for n in range(1, 9) if (user + n) % 3]
    walnut.write("ratings.csv", ("user", "item", "rating"), *ratings)
    walnut("train", "ratings.csv", "-o", "model", *tables[:2], *filters[4:], "--min-value", 4, *QUICK)
    assert "jazz-3" not in walnut.items("recommend", "model", "--user", "stranger", "-n", 999)


def test_an_update_matches_columns_in_any_case_and_warns_of_the_wrong_table(walnut, shop, described):
    walnut.write("new.csv", ("Item", "Title", "Category", "Price"), ("fresh", "Velvet Harbour Nights", "jazz", 9.99))
    assert walnut.json("update", described, "--items", "new.csv", "-o", "model")["described_items"] == 1
    nearest = walnut.lines("similar", "model", "--item", "fresh")[0]
    assert genre(nearest["similar"]) == "jazz" and nearest["title"]

    assert walnut.json("update", described, "--items", shop / "users.csv", "-o", "model")["new_items"] == 0
    walnut.write("other.csv", ("item", "category"), *((f"X{number}", "jazz") for number in range(500)))
    assert "None of the table's 500 items" in walnut("update", described, "--items", "other.csv", "-o", "model").stderr


def test_evaluate_scores_cold_items_apart_as_their_lists_would(walnut, shop):
    events = read(shop / "events.csv")
    is_cold = {event["item"]: int(event["item"].split("-")[1]) % 5 == 0 for event in events}
    is_test = [is_cold[event["item"]] or row % 10 == 0 for row, event in enumerate(events)]
    for name, wanted in ("train.csv", False), ("test.csv", True):
        part = (event.values() for event, mark in zip(events, is_test, strict=True) if mark == wanted)
        walnut.write(name, events[0], *part)
    walnut("train", "train.csv", "-o", "model", "--items", shop / "items.csv", "--item-features", "auto", *QUICK)
    scores = walnut.json("evaluate", "model", "--test", "test.csv", "--report", "report.html")

    cold = set(walnut.items("recommend", "model", "--user", 1, "--only-cold", "-n", 999))
    truth, lists = defaultdict(set), defaultdict(set)
    for event in read("test.csv"):
        truth[event["user"]].add(event["item"])
    for line in walnut.lines("recommend", "model", "--user", *truth, "--only-cold"):
        lists[line["user"]].add(line["item"])
    recalls = [len(lists[user] & items) / len(items & cold) for user, items in truth.items() if items & cold]
    assert scores["cold_items"]["recall"] == pytest.approx(np.mean(recalls))
    assert scores["cold_items"]["pairs"] + scores["warm_items"]["pairs"] == scores["pairs"]
    assert scores["cold_items"]["content_neighbours"]["recall"] > 2 * 10 / len(cold)
    assert "cold items alone" in Path("report.html").read_text()

    walnut("export", "model", "-o", "out")
    factors = np.load("out/item_factors.npy").astype(float)
    units = dict(
        zip(
            Path("out/item_ids.txt").read_text().split(),
            factors / np.linalg.norm(factors, axis=1)[:, None],
            strict=True,
        )
    )
    pairs = {(event["user"], event["item"]) for event in read("train.csv")}
    users, counts = len({user for user, _ in pairs}), Counter(item for _, item in pairs)
    listed = np.reshape(walnut.items("recommend", "model", "--user", *truth), (-1, 10))
    assert scores["novelty"] == pytest.approx(np.mean([math.log2((users + 1) / (counts[i] + 1)) for i in listed.flat]))
    cosines = [units[a] @ units[b] for items in listed for a in items for b in items if a != b]
    assert scores["diversity"] == pytest.approx(1 - np.mean(cosines), abs=1e-4)


@pytest.mark.parametrize("flags", [("--model", "sequence"), ("--feedback", "explicit"), ("--model", "neighbours")])
def test_a_kind_without_features_says_so(walnut, shop, flags):
    features = "--items", shop / "items.csv", "--item-features", "auto"
    refusal = walnut("train", shop / "events.csv", "-o", "model", *features, *flags, status=2).stderr
    assert f"with {' '.join(flags)} the model learns no features" in refusal
