"""Event weights, stray values and times, and logs whose shape could make the reading slow."""

import json
import random
from collections import Counter
from datetime import date, timedelta
from pathlib import Path

import pytest

QUICK = ("--no-tune", "--factors", 4, "--epochs", 2)
HEADER = ("user", "item", "rating", "date")
WEIGHTS = ("--event-weights", "view=1,buy=50")


def ordinary_rows(count=600):
    draw = random.Random(0).randrange
    return [(f"u{draw(40)}", f"i{draw(60)}", 1 + draw(5), date(2015, 1, 1) + timedelta(draw(90))) for _ in range(count)]


def lists(walnut, model):
    return walnut.rows("recommend", model, "--all", "-n", 3)


@pytest.fixture
def typed(walnut):
    rows = [(user, item, "buy" if rating == 5 else "view") for user, item, rating, _ in ordinary_rows()]
    return walnut.write("typed.csv", ("user", "item", "event"), *rows)


def test_event_weights_count_unless_binary_is_asked_for(walnut, typed):
    def train(*flags):
        summary = walnut("train", typed, "-o", "m.walnut", *QUICK, *flags).stdout
        return " ".join(summary.split()), lists(walnut, "m.walnut")

    plain_summary, plain = train()
    weighted_summary, weighted = train(*WEIGHTS)
    binary_summary, binary = train(*WEIGHTS, "--weighting", "binary")
    assert "--weighting binary" in plain_summary
    assert "--weighting log" in weighted_summary
    assert plain == binary != weighted
    assert "do nothing under --weighting binary" in binary_summary


def test_event_weights_count_after_tuning_and_with_earlier_settings(walnut, typed):
    walnut("train", typed, "-o", "earlier.walnut", *QUICK)
    for flags in (("--settings-from", "earlier.walnut"), ("--factors", 4, "--epochs", 2)):
        assert walnut.json("train", typed, "-o", "m.walnut", *WEIGHTS, *flags)["settings"]["weighting"] != "binary"
    assert "--weighting log" in " ".join(walnut("evaluate", typed, *QUICK, *WEIGHTS).stdout.split())
    update = walnut("update", "earlier.walnut", typed, *WEIGHTS, "-o", "m.walnut")
    assert "do nothing under --weighting binary" in " ".join(update.stdout.split())


STRAYS = pytest.mark.parametrize(
    ("stray", "flags"),
    [
        (("u1", "i2", 1_000_000, "2015-02-01"), ("--feedback", "explicit")),
        (("u1", "i2", -500, "2015-02-01"), ("--feedback", "explicit")),
        (("u1", "i2", 1e30, "2015-02-01"), ("--weighting", "linear")),
        (("u1", "i2", 3, "9015-02-01"), ("--half-life", "30d")),
        (("u1", "i2", 3, "2019-02-01"), ("--half-life", "30d")),
    ],
)


@STRAYS
def test_a_training_leaves_out_a_stray_event_and_names_its_row(walnut, stray, flags):
    rows = ordinary_rows()
    clean = walnut("train", walnut.write("clean.csv", HEADER, *rows), "-o", "clean.walnut", *QUICK, *flags)
    assert "stray" not in clean.stderr
    log = walnut.write("log.csv", HEADER, *rows[:500], (), stray, *rows[500:])
    for words in (("train", log, "-o", "m.walnut"), ("evaluate", log)):
        assert 'log.csv, line 503 (user "u1", item "i2")' in " ".join(walnut(*words, *QUICK, *flags).stderr.split())
    assert lists(walnut, "m.walnut") == lists(walnut, "clean.walnut")


@STRAYS
def test_an_update_leaves_out_a_stray_event_and_names_its_row(walnut, stray, flags):
    rows = ordinary_rows()
    walnut("train", walnut.write("log.csv", HEADER, *rows), "-o", "m.walnut", *QUICK, *flags)
    day = [(user, item, rating, "2015-04-02") for user, item, rating, _ in rows[:30]]
    walnut("update", "m.walnut", walnut.write("clean.csv", HEADER, *day), "-o", "clean.walnut")
    update = walnut("update", "m.walnut", walnut.write("day.csv", HEADER, stray, *day), "-o", "n.walnut")
    assert "day.csv, line 2 " in " ".join(update.stderr.split())
    assert lists(walnut, "n.walnut") == lists(walnut, "clean.walnut")


def test_a_user_whose_only_event_is_stray_gets_the_fallback(walnut):
    log = walnut.write("log.csv", HEADER, *ordinary_rows(), ("odd", "i2", 1e30, "2015-02-01"))
    walnut("train", log, "-o", "m.walnut", *QUICK, "--weighting", "linear")
    assert walnut.items("recommend", "m.walnut", "--user", "odd") == walnut.items(
        "recommend", "m.walnut", "--user", "x"
    )


def test_a_heavy_tail_and_a_large_event_weight_are_not_stray(walnut):
    draw = random.Random(1)
    plays = [(user, item, int(draw.paretovariate(0.7))) for user, item, _, _ in ordinary_rows()]
    log = walnut.write("plays.csv", ("user", "item", "plays"), *plays)
    assert walnut.json("train", log, "-o", "m.walnut", *QUICK, "--value-column", "plays")["events"] == 600
    views = [(user, item, "view") for user, item, _ in plays]
    log = walnut.write("views.csv", ("user", "item", "event"), *views, ("u1", "i1", "buy"))
    assert walnut.json("train", log, "-o", "m.walnut", *QUICK, "--event-weights", "view=1,buy=1e6")["events"] == 601


@pytest.mark.parametrize("seed", range(3))
def test_rare_ids_are_dropped_along_a_long_chain(walnut, seed):
    draw = random.Random(seed).randrange
    events = [(f"u{draw(150)}", f"i{draw(150)}") for _ in range(300)]
    events += [(f"c{link}", f"d{link + step}") for link in range(100) for step in (0, 1)] + [("c99", events[0][1])]
    log = walnut.write("chain.csv", ("user", "item"), *events)
    while True:
        users, items = (Counter(column) for column in zip(*events, strict=True))
        kept = [(user, item) for user, item in events if users[user] >= 2 and items[item] >= 2]
        if kept == events:
            break
        events = kept
    read = walnut.json("train", log, "-o", "m.walnut", *QUICK, "--min-user-events", 2, "--min-item-events", 2)
    assert (read["events"], read["users"], read["items"]) == (len(events), len(users), len(items))


@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_a_wide_item_table_keeps_each_cell_in_its_column(walnut, form):
    rows = [{"item": item, **{f"c{i}": f"{item}{i}" for i in range(2000)}} for item in "abc"]
    if form == "csv":
        walnut.write("items.csv", rows[0], *(row.values() for row in rows))
    else:
        rows[1] = dict(reversed(rows[1].items()))
        Path("items.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    model = walnut.fit([(1, "a"), (1, "b"), (2, "b"), (2, "c")], "--items", f"items.{form}")
    for item, column in (("a", 0), ("b", 777), ("c", 1999)):
        where = ("--where", f"c{column}={item}{column}")
        assert walnut.items("recommend", model, "--user", 1, "--include-seen", *where) == [item]
