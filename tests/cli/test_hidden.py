"""What a user disliked, read or returned is not recommended back."""

from pathlib import Path

import pytest

RATINGS = "user,item,event,rating\nann,a,like,5\nann,c,dislike,1\nbob,a,like,5\nbob,c,like,4\nbob,d,like,4\n"
QUICK = ("--no-tune", "--factors", 2)
RULES = [
    ("--min-value", 4),
    ("--value-column", "none", "--event-weights", "like=1,dislike=-1"),
    ("--hide-events", "Dislike,skip"),
    ("--hide-events", "dislike", "--event-weights", "like=1"),
]


def saved(name, text):
    Path(name).write_text(text)
    return name


@pytest.mark.parametrize("rule", RULES)
def test_a_dislike_is_hidden_after_training_after_an_update_and_in_a_history(walnut, rule):
    summary = walnut.json("train", saved("log.csv", RATINGS), "-o", "m.walnut", *QUICK, *rule)
    assert (summary["pairs"], summary["hidden_pairs"]) == (4, 1)
    assert walnut.items("recommend", "m.walnut", "--user", "ann") == ["d"]

    history = ("recommend", "m.walnut", "--history", "a", "c", "--values", 5, 1, "--types", "like", "dislike")
    assert walnut.lines(*history) == walnut.lines("recommend", "m.walnut", "--history", "a", "--exclude", "c")

    day = saved("day.csv", "user,item,event,rating\nann,d,dislike,1\ncy,a,dislike,2\n")
    assert walnut.json("update", "m.walnut", day, "-o", "n.walnut")["changed"]
    assert walnut.items("recommend", "n.walnut", "--user", "ann") == []
    assert walnut.items("recommend", "n.walnut", "--user", "cy") == ["c", "d"]


def test_a_hidden_kind_needs_no_value_but_needs_its_column(walnut):
    log = saved("log.csv", RATINGS + "ann,d,read,\n")
    summary = walnut.json("train", log, "-o", "m.walnut", *QUICK, "--hide-events", "read,raed")
    assert walnut.items("recommend", "m.walnut", "--user", "ann") == []
    assert 'no row has the event "raed"' in summary["log"]["notes"]
    plain = saved("plain.csv", "user,item\nann,a\n")
    assert "--event-column" in walnut("inspect", plain, "--hide-events", "read", status=1).stderr
    assert "--min-value" in walnut("train", log, "-o", "m.walnut", "--min-value", 9, status=1).stderr


def test_returns_in_overlapping_exports_count_once(walnut):
    header = "user,item,quantity,date\n"
    january = saved("1.csv", header + "ann,a,1,2024-01-01\nbob,b,1,2024-01-01\nann,a,-1,2024-01-31\n")
    february = saved("2.csv", header + "ann,a,-1,2024-01-31\nann,a,1,2024-02-09\n")
    assert walnut.json("train", january, february, "-o", "m.walnut", *QUICK)["pairs"] == 2
    assert walnut.json("train", january, "-o", "m.walnut", *QUICK)["pairs"] == 1
    assert walnut.json("update", "m.walnut", february, "-o", "n.walnut")["model"]["pairs"] == 2

    orders, returns = saved("3.csv", header + "cy,a,1,2024-03-01\n"), saved("4.csv", header + "cy,a,-1,2024-03-01\n")
    assert walnut.json("update", "m.walnut", orders, returns, "-o", "n.walnut")["cancelled_events"] == 2


def test_repeated_flags_collect_their_kinds_and_replace_the_models(walnut):
    log = saved("log.csv", RATINGS + "ann,d,read,5\n")
    flags = ("--hide-events", "read", "--hide-events", "dislike")
    assert walnut.json("train", log, "-o", "m.walnut", *QUICK, *flags)["hidden_pairs"] == 2

    day = saved("day.csv", "user,item,event,rating\ncy,a,read,5\ncy,c,dislike,1\ncy,d,skip,1\n")
    for given, hidden in ((), 2), (("--hide-events", "skip"), 1), (("--hide-events", ""), 0):
        assert walnut.json("update", "m.walnut", day, "-o", "n.walnut", *given)["hidden_events"] == hidden


def test_an_update_adds_users_to_a_model_whose_only_dislikes_were_dropped(walnut):
    log = saved("log.csv", "user,item,rating\nann,a,5\nann,b,5\nbob,b,5\nbob,c,5\ncy,a,1\n")
    assert walnut.json("train", log, "-o", "m.walnut", *QUICK, "--min-value", 4, "--min-user-events", 2)["users"] == 2
    walnut("update", "m.walnut", saved("day.csv", "user,item,rating\ndee,a,5\n"), "-o", "n.walnut")
    assert sorted(walnut.items("recommend", "n.walnut", "--user", "dee")) == ["b", "c"]


def test_an_update_from_a_journal_alone_misses_no_weighted_event(walnut):
    walnut("train", saved("log.csv", RATINGS), "-o", "m.walnut", *QUICK, "--event-weights", "like=1,dislike=-1")
    journal = Path(__file__).parents[1] / "release/stored/blocking.journal"
    assert walnut.json("update", "m.walnut", journal, "-o", "n.walnut")["log"]["notes"] == []
