"""The scores of `walnut evaluate`, against trec_eval on the lists of `walnut recommend` and against known figures."""

import csv
import random
from collections import Counter, defaultdict
from statistics import fmean

import pytest
import pytrec_eval

HEADER = ("user", "item")


def by_user(pairs):
    items = defaultdict(list)
    for user, item in pairs:
        items[user].append(item)
    return items


def trec_eval(lists, wanted, k):
    measures = {
        "recall": f"recall.{k}",
        "precision": f"P.{k}",
        "ndcg": f"ndcg_cut.{k}",
        "map": f"map_cut.{k}",
        "mrr": "recip_rank",
        "hit_rate": f"success.{k}",
    }
    judgements = {user: dict.fromkeys(items, 1) for user, items in wanted.items() if items}
    run = {user: {item: float(k - rank) for rank, item in enumerate(lists[user])} for user in judgements}
    users = pytrec_eval.RelevanceEvaluator(judgements, set(measures.values())).evaluate(run).values()
    means = {key: fmean(user[name.replace(".", "_")] for user in users) for key, name in measures.items()}
    return means | {"users": len(users)}


def assert_agrees(scores, reference):
    assert reference["ndcg"] > 0
    assert {key: scores[key] for key in reference} == pytest.approx(reference, abs=1e-6)


@pytest.fixture(scope="module")
def shop(walnut, tmp_path_factory):
    """A sample cut at a date, so that its test part has new users, new items and repeats."""
    folder = tmp_path_factory.mktemp("shop")
    walnut("sample", "-o", folder / "log.csv", "--users", 600, "--items", 2000, "--events", 20_000)
    rows = sorted(csv.DictReader((folder / "log.csv").read_text().splitlines()), key=lambda row: int(row["time"]))
    pairs = [(row["user"], row["item"]) for row in rows]
    train, test = pairs[:14_000], pairs[14_000:]
    train_log = walnut.write(folder / "train.csv", HEADER, *train)
    walnut("train", train_log, "-o", folder / "model", "--no-tune", "--factors", 16)
    return folder / "model", walnut.write(folder / "test.csv", HEADER, *test), by_user(train), by_user(test)


@pytest.mark.parametrize("k", [1, 10, 50])
@pytest.mark.parametrize("flags", [[], ["--include-seen"]], ids=["unseen", "seen"])
def test_metrics_agree_with_trec_eval(walnut, shop, k, flags):
    model, test_log, seen, wanted = shop
    scores = walnut.json("evaluate", model, "--test", test_log, "-k", k, *flags)
    assert scores["unknown_users"] and scores["unknown_item_pairs"] and scores["repeated_pairs"]

    rows = walnut.rows("recommend", model, "-n", k, *flags, "--user", *wanted)
    lists = by_user((row["user"], row["item"]) for row in rows)
    assert_agrees(scores, trec_eval(lists, wanted, k))
    if flags:
        for key, part in [("new_items", set.difference), ("repeated_items", set.intersection)]:
            some = {user: part(set(items), seen[user]) for user, items in wanted.items()}
            assert_agrees(scores[key], trec_eval(lists, some, k))

    users = Counter(item for items in seen.values() for item in set(items))
    assert scores["coverage"] == pytest.approx(len(set().union(*lists.values())) / len(users))
    chart = sorted(users, key=lambda item: (-users[item], item))
    hidden = {user: set() if flags else set(seen[user]) for user in wanted}
    popular = {user: [item for item in chart if item not in hidden[user]][:k] for user in wanted}
    assert_agrees(scores["popularity"], trec_eval(popular, wanted, k))


@pytest.mark.parametrize(
    ("name", "metric", "k", "expected"),
    [("citeulike-a", "recall", 50, 0.0040), ("epinions", "ndcg", 10, 0.0448), ("gowalla", "recall", 20, 0.0416)],
)
def test_popularity_has_its_known_score(walnut, public_data, name, metric, k, expected):
    folder = public_data / name
    walnut("train", folder / "train.csv", "-o", "model", "--model", "popular")
    scores = walnut.json("evaluate", "model", "--test", folder / "test.csv", "-k", k)
    assert scores[metric] == pytest.approx(expected, abs=5e-5)
    assert scores["popularity"][metric] == scores[metric]


def test_a_tuned_model_is_warned_of_on_noise_and_not_on_tastes(walnut):
    draw = random.Random(1).randrange
    noise = walnut.write("noise.csv", HEADER, *[(draw(800), draw(500)) for _ in range(20_000)])
    assert any("does not beat popularity" in warning for warning in walnut.json("evaluate", noise)["warnings"])
    walnut("sample", "-o", "tastes.csv", "--events", 30_000)
    assert walnut.json("evaluate", "tastes.csv")["warnings"] == []
