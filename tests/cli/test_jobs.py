"""Training, evaluating and keeping a model current."""

import gzip
import random
import re
from pathlib import Path

import numpy as np
import pytest

QUICK = ("--no-tune", "--factors", 8, "--epochs", 3)


def same_bytes(*files):
    return len({Path(file).read_bytes() for file in files}) == 1


@pytest.fixture
def halves(log):
    """Writes early.csv and late.csv, the first four fifths of the log's time and the rest."""
    header, *rows = log.read_text().splitlines(keepends=True)
    rows.sort(key=lambda row: int(row.split(",")[2]))
    Path("early.csv").write_text(header + "".join(rows[:12000]))
    Path("late.csv").write_text(header + "".join(rows[12000:]))


def test_a_sample_is_fixed_by_its_seed(walnut):
    first, again, other = (walnut("sample", "-o", "-", "--events", 500, "--seed", seed).stdout for seed in (1, 1, 2))
    assert first.startswith("user,item,time\n")
    assert first.count("\n") == 501
    assert first == again != other


def test_inspect_counts_what_is_used_and_skipped(walnut):
    rows = [("u", "a", 1), ("u", "a", 2), ("NA", "b", 1), ("v", "b", 1)]
    walnut.write("log.csv", ("Customer ID", "StockCode", "Quantity"), *rows)
    facts = walnut.json("inspect", "log.csv")
    assert [facts[key] for key in ("events", "skipped", "users", "items", "pairs")] == [3, 1, 2, 2, 2]
    assert (facts["user_column"], facts["value_column"], facts["time_column"]) == ("Customer ID", "Quantity", None)
    assert walnut.json("inspect", "log.csv", "--value-column", "none")["value_column"] is None
    for call in (("inspect",), ("train", "-o", "m.walnut")):
        text = walnut(*call, "log.csv").stdout
        assert "StockCode" in text
        assert "line 4" in text


def test_inspect_describes_a_model(walnut, model):
    facts = walnut.json("inspect", model)
    assert (facts["users"], facts["items"], facts["events"], facts["title_column"]) == (600, 400, 15000, "title")
    assert facts["settings"]["factors"] == 16
    assert facts["flags"] in walnut("inspect", model).stdout


def test_the_printed_flags_repeat_a_tuned_model(walnut, log):
    summary = walnut.json("train", log, "-o", "tuned.walnut", "--effort", "quick", "--seed", 3)
    assert summary["tuning"]["trials"]
    assert len(summary["epoch_seconds"]) == summary["settings"]["epochs"]
    assert not summary["warnings"]
    assert summary["flags"] in walnut("train", log, "-o", "again.walnut", *summary["flags"].split()).stdout
    walnut("train", log, "-o", "from.walnut", "--settings-from", "tuned.walnut")
    assert same_bytes("tuned.walnut", "again.walnut", "from.walnut")


def test_a_model_is_the_same_on_any_threads_and_from_any_source(walnut, log):
    Path("log.gz").write_bytes(gzip.compress(log.read_bytes()))
    walnut("train", log, "-o", "1", "--threads", 1, *QUICK)
    walnut("train", "log.gz", "-o", "2", "--threads", 2, *QUICK)
    walnut("train", "-", "-o", "8", "--threads", 8, *QUICK, input=log.read_bytes())
    assert same_bytes("1", "2", "8")


def test_noise_gets_a_warning(walnut):
    pick = random.Random(0).randrange
    walnut.write("noise.csv", ("user", "item"), *((pick(1000), pick(200)) for _ in range(20000)))
    assert "does not beat" in walnut("train", "noise.csv", "-o", "m.walnut").stderr
    assert "does not beat" in walnut("evaluate", "noise.csv", *QUICK).stderr


def test_an_item_table_is_matched_by_the_right_column(walnut):
    walnut.write("log.csv", ("user", "code"), ("u", "a"), ("v", "b"))
    walnut.write("items.csv", ("item_id", "code", "title", "label"), (1, "a", "A", "Ay"), (2, "b", "B", "Bee"))
    call = ("train", "log.csv", "-o", "m.walnut", "--items", "items.csv")
    assert "--items-id-column" in walnut(*call, "--items-id-column", "item_id").stderr
    for flags, title in (
        ((), "B"),
        (("--item-column", "code"), "B"),
        (("--items-id-column", 2, "--title-column", "label"), "Bee"),
    ):
        walnut(*call, *flags)
        assert walnut.lines("recommend", "m.walnut", "--user", "u")[0]["title"] == title


def test_a_split_scores_as_training_and_testing_by_hand_do(walnut, log, halves):
    walnut("train", "early.csv", "-o", "m.walnut", *QUICK)
    by_hand = walnut.json("evaluate", "m.walnut", "--test", "late.csv", "-k", 5)
    earliest_time = walnut.json("inspect", "late.csv")["earliest_time"]
    split = walnut.json("evaluate", "early.csv", "late.csv", "--test-from", earliest_time, "-k", 5, *QUICK)
    for key in ("recall", "precision", "ndcg", "map", "mrr", "hit_rate", "coverage"):
        assert split[key] == by_hand[key] > 0
        assert split["popularity"][key] == by_hand["popularity"][key]
    text = walnut("evaluate", "m.walnut", "--test", "late.csv", "-k", 5).stdout
    assert re.search(rf"Recall@5 +{by_hand['recall']:.4f} .* {by_hand['popularity']['recall']:.4f}", text)
    assert "recent popularity" in text
    assert "are repeats" in text
    assert "New items" in walnut("evaluate", log, "--split", "random", "--include-seen", *QUICK).stdout


def test_a_worse_model_has_status_3(walnut, halves):
    walnut("train", "early.csv", "-o", "good.walnut", "--effort", "quick")
    walnut("train", "early.csv", "-o", "poor.walnut", "--model", "popular")
    test = ("--test", "late.csv")
    assert walnut.json("evaluate", "poor.walnut", *test, "--against", "good.walnut", status=3)["against"]["overlap"] < 1
    assert (
        "better than the earlier model" in walnut("evaluate", "good.walnut", *test, "--against", "poor.walnut").stdout
    )
    assert walnut.json("evaluate", "good.walnut", *test, "--against", "good.walnut")["against"]["overlap"] == 1


def test_explicit_feedback_is_scored_by_rmse(walnut):
    rows = [(user, item, 1 + 4 * ((user + item) % 2)) for user in range(40) for item in range(30)]
    walnut.write("ratings.csv", ("user", "item", "rating"), *rows)
    call = ("evaluate", "ratings.csv", "--feedback", "explicit", "--no-tune")
    scores = walnut.json(*call)
    assert scores["rmse"] < scores["biases"]["rmse"] / 2
    assert re.search(rf"RMSE +{scores['rmse']:.4f}", walnut(*call).stdout)


@pytest.mark.parametrize(
    "kind, idle",
    [
        (("--model", "wals"), None),
        (("--model", "popular"), "--factors, --regularization, --solver."),
        (("--feedback", "explicit"), ": --solver."),
        (("--model", "popular,wals"), None),
        (("--model", "sequence,popular"), ": --regularization, --solver."),
    ],
)
def test_settings_that_do_nothing_get_a_warning(walnut, kind, idle):
    rows = [(user, (user + step) % 9, 1 + step) for user in range(20) for step in range(4)]
    log = walnut.write("log.csv", ("user", "item", "rating"), *rows)
    flags = (*kind, "--no-tune", "--factors", 4, "--regularization", 1, "--solver", "exact")
    for command in [("evaluate",)] if "," in kind[1] else [("evaluate",), ("train", "-o", "model")]:
        warnings = [text for text in walnut.json(*command, log, *flags)["warnings"] if "do nothing" in text]
        assert [text.endswith(idle) for text in warnings] == ([True] if idle else [])


def test_singular_rating_systems_lose_no_rank(walnut):
    """Ratings of rank 3 with more factors than that, and nothing to make the solution unique."""
    draw = np.random.default_rng(0).normal
    ratings = draw(size=(40, 3)) @ draw(size=(3, 30))
    walnut.write("ratings.csv", ("user", "item", "rating"), *((*at, one) for at, one in np.ndenumerate(ratings)))
    for seed in range(8):
        flags = ("--feedback", "explicit", "--no-tune", "--factors", 16, "--regularization", 0, "--seed", seed)
        walnut("train", "ratings.csv", "-o", "m.walnut", *flags)
        scores = [float(row["score"]) for row in walnut.rows("predict", "m.walnut", "ratings.csv")]
        assert scores == pytest.approx(ratings.ravel(), abs=0.01)


def test_a_real_shop_is_shown_recent_popularity(walnut, public_data):
    scores = walnut.json("evaluate", public_data / "online-retail", *QUICK)
    assert scores["recent_popularity"]["precision"] > 0


def test_the_report_of_a_training_has_held_out_scores_and_leaves_the_model_alone(walnut, log):
    walnut("train", log, "-o", "plain.walnut", *QUICK)
    walnut("train", log, "-o", "m.walnut", "--report", "m.html", *QUICK)
    assert same_bytes("plain.walnut", "m.walnut")
    page = Path("m.html").read_text()
    assert "a second one" in page
    assert f"{walnut.json('evaluate', log, *QUICK)['ndcg']:.4f}" in page


def test_a_report_names_users_only_if_asked_and_needs_no_scores(walnut):
    pairs = [("alice@example.com", "a")]
    walnut.fit(pairs, "--report", "m.html")
    assert "alice" not in Path("m.html").read_text()
    walnut.fit(pairs, "--report", "m.html", "--report-users")
    assert "alice" in Path("m.html").read_text()


def test_update_reads_as_the_training_did_and_counts_nothing_twice(walnut):
    header = ("from", "to", "action")
    walnut.write("old.csv", header, ("u", "a", "buy"), ("v", "a", "buy"), ("v", "b", "buy"))
    walnut.write("new.csv", header, ("w", "a", "buy"), ("x", "a", "view"))
    flags = ("--user-column", "from", "--item-column", "to", "--event-column", "action", "--event-weights", "buy=5")
    walnut("train", "old.csv", "-o", "m.walnut", *flags)
    first = walnut.json("update", "m.walnut", "new.csv", "-o", "m.walnut")
    assert (first["changed"], first["new_users"], first["log"]["skipped"]) == (True, 1, 1)
    assert [(line["item"], line["source"]) for line in walnut.lines("recommend", "m.walnut", "--user", "w")] == [
        ("b", "model")
    ]
    assert "already applied" in walnut("update", "m.walnut", "new.csv", "-o", "again.walnut").stdout
    assert same_bytes("m.walnut", "again.walnut")

    walnut.write("items.csv", ("item", "title"), ("b", "Bee"))
    walnut("update", "m.walnut", "--items", "items.csv", "-o", "m.walnut")
    assert walnut.lines("recommend", "m.walnut", "--user", "w")[0]["title"] == "Bee"


def test_a_forgotten_id_leaves_the_file(walnut):
    model = walnut.fit([("alice@example.com", "a"), ("bob", "a"), ("bob", "withdrawn")])
    call = ("forget", model, "--user", "alice@example.com", "--item", "withdrawn", "-o", model)
    assert "1 user removed" in walnut(*call).stdout
    assert not re.search(b"alice|withdrawn", Path(model).read_bytes())
    assert "alice" in walnut(*call).stderr


def test_movielens_with_no_flags(walnut, public_data):
    ratings = public_data / "ml-latest-small/ratings.csv"
    walnut("train", ratings, "-o", "m.walnut")
    seen = {tuple(line.split(",")[:2]) for line in ratings.read_text().splitlines()}
    pairs = {(row["user"], row["item"]) for row in walnut.rows("recommend", "m.walnut", "--all")}
    assert len(pairs) == 6100
    assert len({user for user, _ in pairs}) == 610
    assert not pairs & seen


@pytest.mark.parametrize(
    ("name", "weight", "k", "recall"), [("gowalla", 0.01, 20, 0.160), ("citeulike-a", 0.003, 50, 0.100)]
)
def test_recall_at_fixed_settings(walnut, public_data, name, weight, k, recall):
    flags = ("--factors", 128, "--epochs", 16, "--regularization", 0.003, "--unobserved-weight", weight)
    walnut("train", public_data / name / "train.csv", "-o", "m.walnut", *flags)
    assert walnut.json("evaluate", "m.walnut", "--test", public_data / name / "test.csv", "-k", k)["recall"] >= recall
