"""What a model answers, and the forms in which it is printed."""

import csv
import json
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

AWKWARD_IDS = ["007", "7", "é", "9007199254740993", 'a,"b"', "[x,y]", "{}", "%%", "++x++", "-5", "train", "two\nlines"]


def test_all_gives_each_user_ten_unseen_items_best_first(walnut, log, model):
    seen, lists = defaultdict(set), defaultdict(list)
    with open(log) as file:
        for row in csv.DictReader(file):
            seen[row["user"]].add(row["item"])
    rows = walnut.rows("recommend", model, "--all")
    assert list(rows[0]) == ["user", "rank", "item", "score", "source", "title"]
    for row in rows:
        lists[row["user"]].append(row)
    assert lists.keys() == seen.keys()
    for user, own in lists.items():
        assert [int(row["rank"]) for row in own] == list(range(1, 11))
        assert own == sorted(own, key=lambda row: -float(row["score"]))
        assert not seen[user] & {row["item"] for row in own}
    assert walnut.rows("recommend", model, "--user", 17) == lists["17"]


def test_all_is_the_same_when_it_takes_several_blocks(walnut, model):
    call = ("recommend", model, "-n", 400, "--include-seen")
    _, *rows = walnut(*call, "--all").stdout.splitlines()
    assert len(rows) == 600 * 400
    assert rows[-400:] == walnut(*call, "--user", rows[-1].split(",")[0]).stdout.splitlines()[1:]


def test_the_three_forms_agree(walnut, model):
    call = ("recommend", model, "--user", 1)
    rows, lines = walnut.rows(*call), walnut.lines(*call)
    assert lines == [row | {"rank": int(row["rank"]), "score": float(row["score"])} for row in rows]
    assert walnut(*call).stdout == walnut(*call, "--format", "csv").stdout
    header, first, *_ = walnut(*call, "--format", "table").stdout.splitlines()
    item = rows[0]["item"]
    assert header.split() == ["user", "rank", "item", "score", "title"]
    assert first.split() == ["1", "1", item, f"{lines[0]['score']:.4f}", "Song", item]


def test_ids_come_back_byte_for_byte_and_can_be_asked_for(walnut):
    model = walnut.fit([(name, name) for name in AWKWARD_IDS] + [("other", "z")])
    assert sorted(walnut.items("recommend", model, "--user", "other", "-n", 99)) == sorted(AWKWARD_IDS)
    rows = walnut.rows("recommend", model, "--user", *AWKWARD_IDS, "-n", 1, "--raw")
    assert [(row["user"], row["source"]) for row in rows] == [(name, "model") for name in AWKWARD_IDS]
    assert walnut.items("recommend", model, "--user", "other", "--only=[x,y]") == ["[x,y]"]


def test_either_spelling_of_a_whole_number_finds_the_user(walnut):
    model = walnut.fit([("17850.0", "a"), ("13047.0", "b")])
    lines = walnut.lines("recommend", model, "--user", "17850", "17850.0")
    assert [(line["user"], line["item"], line["source"]) for line in lines] == [("17850", "b", "model")] * 2


def test_a_formula_stays_text_in_csv(walnut):
    call = ("recommend", walnut.fit([("u", "a"), ("v", "=1+1")]), "--user", "u")
    guarded, raw = walnut(*call), walnut(*call, "--raw")
    assert ",'=1+1," in guarded.stdout
    assert "--raw" in guarded.stderr
    assert "jsonl" in guarded.stderr
    assert ",=1+1," in raw.stdout
    assert not raw.stderr
    assert walnut.items(*call) == ["=1+1"]


def test_a_title_that_is_a_formula_stays_text_too(walnut):
    items = walnut.write("items.csv", ("item", "title"), ("b", "=1+1"))
    call = ("recommend", walnut.fit([("u", "a"), ("v", "b")], "--items", items), "--user", "u")
    assert walnut.rows(*call)[0]["title"] == "'=1+1"
    assert walnut.rows(*call, "--raw")[0]["title"] == walnut.lines(*call)[0]["title"] == "=1+1"


def test_a_moved_model_needs_none_of_the_files_that_it_came_from(walnut):
    items = walnut.write("items.csv", ("item", "title"), ("b", "Bee"), ("c", "Sea"))
    model = walnut.fit([("u", "a"), ("v", "a"), ("v", "b"), ("w", "c")], "--items", items)
    before = walnut.lines("recommend", model, "--user", "u", "stranger")
    assert before[0]["title"] == "Bee"
    Path("elsewhere").mkdir()
    Path(model).rename("elsewhere/moved")
    for path in Path().glob("*.csv"):
        path.unlink()
    assert walnut.lines("recommend", "elsewhere/moved", "--user", "u", "stranger") == before


def test_lists_have_no_padding_and_filters_come_before_the_cut(walnut):
    model = walnut.fit([("u", "a"), ("u", "b"), ("v", "c"), ("w", "c")])
    for asker in (("--user", "u"), ("--history", "a", "b")):
        assert walnut.items("recommend", model, *asker, "-n", 3) == ["c"]
    assert walnut.items("recommend", model, "--user", "v", "-n", 1, "--only", "a", "b", "--exclude", "b") == ["a"]
    Path("stock.txt").write_text("a\nb\n")
    Path("gone.txt").write_text("a\n")
    Path("empty.txt").touch()
    call = ("recommend", model, "--user", "v")
    assert walnut.items(*call, "--only-file", "stock.txt", "--exclude-file", "gone.txt") == ["b"]
    assert walnut.items(*call, "--only-file", "empty.txt") == []


def test_where_filters_recommendations_and_neighbours(walnut, model):
    recommended = walnut.items("recommend", model, "--user", 1, "--where", "genre=jazz")
    neighbours = walnut.lines("similar", model, "--item", "rock-1", "--where", "genre=jazz")
    assert len(recommended) == len(neighbours) == 10
    assert {item.split("-")[0] for item in recommended + [line["similar"] for line in neighbours]} == {"jazz"}
    assert "genre" in walnut("recommend", model, "--user", 1, "--where", "colour=red", status=1).stderr


def test_unknown_ids_are_reported(walnut, model):
    stranger = walnut("recommend", model, "--user", "nobody", "--format", "table")
    assert stranger.stdout.count("fallback") == 10
    assert '"nobody"' in stranger.stderr
    visitor = walnut("recommend", model, "--history", "jazz-1", "polka-1")
    assert visitor.stdout == walnut("recommend", model, "--history", "jazz-1").stdout
    assert '"polka-1"' in visitor.stderr
    assert "polka-1" in walnut("similar", model, "--item", "polka-1", status=1).stderr
    assert "polka-1" in walnut("explain", model, "--user", 1, "--item", "polka-1", status=1).stderr


def test_predict_keeps_the_order_and_leaves_unknown_pairs_empty(walnut, model):
    best = walnut.rows("recommend", model, "--user", 1)[0]
    walnut.write("ask.csv", ("user", "item"), ("nobody", "jazz-1"), ("1", best["item"]), ("1", "polka-1"))
    rows = walnut.rows("predict", model, "ask.csv")
    assert list(rows[0])[:3] == ["user", "item", "score"]
    assert [row["score"] for row in rows] == ["", best["score"], ""]
    piped = walnut("predict", model, "-", "--format", "jsonl", input=Path("ask.csv").read_bytes())
    assert json.loads(piped.stdout.splitlines()[0])["score"] is None
    assert "2 pairs" in piped.stderr


BY_NAME = ("--user-column", "left", "--item-column", "right")
BY_POSITION = ("--user-column", 2, "--item-column", 1)


@pytest.mark.parametrize(
    "trained, pairs, asked",
    [
        (BY_NAME, "right,left\n2,1\n", ()),
        (BY_NAME, "user,item\n1,2\n", ()),
        (BY_NAME, "1,2\n", ()),
        (BY_NAME, "left,right\n2,1\n", ("--user-column", "right", "--item-column", "left")),
        (BY_NAME, "right,left,who\n2,2,1\n", ("--user-column", "who")),
        (BY_POSITION, "2,1\n", ()),
        (BY_POSITION, "right,left\n2,1\n", ()),
        (BY_POSITION, "user,item\n1,2\n", ()),
    ],
)
def test_predict_reads_pairs_by_the_columns_of_the_training_where_they_fit(walnut, trained, pairs, asked):
    log = walnut.write("log.csv", ("right", "left"), (1, 1), (2, 1), (1, 2))
    walnut("train", log, "-o", "model", "--model", "popular", *trained)
    Path("pairs.csv").write_text(pairs)
    (row,) = walnut.rows("predict", "model", "pairs.csv", *asked)
    assert (row["user"], row["item"]) == ("1", "2")


def test_scores_and_neighbours_follow_from_the_export(walnut, model):
    written = walnut("export", model, "-o", "out").stdout.split()
    assert sorted(map(Path, written)) == sorted(Path("out").iterdir())
    users, items = (Path(f"out/{side}_ids.txt").read_text().splitlines() for side in ("user", "item"))
    u, v = np.load("out/user_factors.npy"), np.load("out/item_factors.npy")
    for line in walnut.lines("recommend", model, "--user", 5):
        assert line["score"] == pytest.approx(u[users.index("5")] @ v[items.index(line["item"])], abs=1e-5)

    for flag, ids, factors in (("--item", items, v), ("--user", users, u)):
        unit = factors / np.linalg.norm(factors, axis=1, keepdims=True)
        nearest = np.argsort(-unit @ unit[3])[1:6]
        assert [line["similar"] for line in walnut.lines("similar", model, flag, ids[3], "-n", 5)] == [
            ids[row] for row in nearest
        ]
    table = walnut.lines("similar", model, "--all", "-n", 5)
    assert len(table) == 5 * len(items)
    assert table[15:20] == walnut.lines("similar", model, "--item", items[3], "-n", 5)


def test_an_explanation_adds_up_to_the_fold_in_score(walnut, model):
    history = ("--history", *(f"jazz-{rank}" for rank in range(1, 15)))
    best = walnut.lines("recommend", model, *history)[0]
    call = ("explain", model, *history, "--item", best["item"])
    parts = walnut.lines(*call)
    assert sorted(part["item"] for part in parts) == sorted(history[1:])
    assert sum(part["contribution"] for part in parts) == pytest.approx(best["score"], abs=1e-4)
    table = walnut(*call, "--format", "table").stdout
    assert f"Song {best['item']}" in table
    assert "(4 others)" in table
