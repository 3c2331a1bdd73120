"""Learning from features: the scores of cold items and users on public data, and what they cost."""

import csv
import io
import math
import shlex
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import mean, median

from harness.arena import Arena, skip
from harness.processes import Outcome
from harness.rows import Row

from suites.blend import DATA

LENGTH = 20
MOST_BYTES = 4e9

# For each set, the metric of its cold items or users and the goal for that.
COLD_GOALS = {
    "citeulike-heater": ("recall", 0.39),
    "beauty": ("ndcg", 0.122),
    "movietweetings-time": ("ndcg", 0.145),
    "lastfm-heater": ("recall", 0.150),
}


def _folder(name: str) -> Path | None:
    if (folder := DATA / "features" / name).exists():
        return folder
    skip(name, f"there is no {folder}; set WALNUT_DATA to the folder of the public sets")
    return None


def _pairs(log: Path) -> dict[str, set[str]]:
    items = defaultdict(set)
    with log.open(newline="") as file:
        for row in csv.DictReader(file):
            items[row["user"]].add(row["item"])
    return items


def _train(arena: Arena, folder: Path, *flags: str) -> Outcome:
    has_items = (folder / "items.csv").exists()
    table = ("--items", folder / "items.csv") if has_items else ("--users", folder / "users.csv")
    wanted = ("--item-features", "auto") if has_items and "--item-features" not in flags else ()
    return arena.walnut(
        "train", folder / "train.csv", "-o", arena.folder / "features.walnut", *table, *wanted, *flags, "--json"
    )


def _score(arena: Arena, folder: Path, test: str, metric: str) -> float:
    """That of the latest model, which ranks the test's own items if they are cold, and else the training's."""
    items = set().union(*_pairs(folder / (test if test == "test-cold.csv" else "train.csv")).values())
    truth = {user: wanted & items for user, wanted in _pairs(folder / test).items() if wanted & items}
    (only := arena.folder / "only.txt").write_text("".join(f"{item}\n" for item in items))
    lists = arena.walnut("recommend", arena.folder / "features.walnut", "-n", LENGTH, "--user", *truth, only_file=only)
    hits = defaultdict(list)
    for row in csv.DictReader(io.StringIO(lists.output)):
        if row["item"] in truth[row["user"]]:
            hits[row["user"]].append(int(row["rank"]))
    if metric == "recall":
        return mean(len(hits[user]) / len(wanted) for user, wanted in truth.items())
    gains = [1 / math.log2(rank + 1) for rank in range(1, LENGTH + 1)]
    return mean(
        sum(gains[rank - 1] for rank in hits[user]) / sum(gains[: len(wanted)]) for user, wanted in truth.items()
    )


def cold(arena: Arena) -> Iterator[Row]:
    """Cold items and users on the public sets, what features do to warm items, and the blend beside WALS."""
    for name, (metric, goal) in COLD_GOALS.items():
        if not (folder := _folder(name)):
            continue
        tests = {next(folder.glob("test-cold*.csv")).name: metric}
        if has_warm := (folder / "test-warm.csv").exists():
            tests["test-warm.csv"] = "ndcg"
        scores = {}
        for kind in "wals", "blend":
            _train(arena, folder, "--model", kind)
            scores[kind] = [_score(arena, folder, *test) for test in tests.items()]
        yield Row(f"cold {metric}@{LENGTH}, {name}", "score", scores["wals"][0], goal, "the goal", 1)
        yield Row(f"blend, cold, {name}", "score", scores["blend"][0], scores["wals"][0], "WALS with features", 1)
        if has_warm:
            _train(arena, folder, "--item-features", "none")
            without, target = _score(arena, folder, "test-warm.csv", "ndcg"), 1.08 if name == "beauty" else 0.98
            yield Row(f"warm ndcg@{LENGTH}, {name}", "score", scores["wals"][1], without, "WALS without them", target)
            yield Row(f"blend, warm, {name}", "score", scores["blend"][1], scores["wals"][1], "WALS with features", 1)


def lightfm(arena: Arena) -> Iterator[Row]:
    """WALS with features against LightFM with features, for the cold items of CiteULike."""
    if not (folder := _folder("citeulike-heater")):
        return
    if not arena.lightfm():
        return skip("LightFM", "there is no micromamba to install it with; give --lightfm a Python that has it")
    flags = shlex.split(_train(arena, folder).json["flags"])
    outcomes = arena.in_turns(
        {
            "tuned": partial(_train, arena, folder),
            "fit": partial(_train, arena, folder, *flags),
            "lightfm": partial(arena.peer, "lightfm", "cold", folder=folder, threads=arena.threads),
        }
    )
    theirs = {key: median(outcome.json[key] for outcome in outcomes["lightfm"]) for key in ("recall", "seconds")}
    recall = _score(arena, folder, "test-cold.csv", "recall")
    yield Row(f"cold recall@{LENGTH}, citeulike-heater", "score", recall, theirs["recall"], "LightFM", 1)
    for job, name in ("features, one fit", "fit"), ("features, tuning and fit", "tuned"):
        seconds = median(outcome.seconds for outcome in outcomes[name])
        yield Row(job, "seconds", seconds, theirs["seconds"], "LightFM, one fit", 5)


def catalogue(arena: Arena) -> Iterator[Row]:
    """A tuned training on ten million events and a million items, with their titles as features and without."""
    log, items = arena.folder / "catalogued.csv", arena.folder / "catalogue.csv"
    sizes = {"users": arena.scaled(500_000), "items": arena.scaled(1_000_000), "events": arena.scaled(10_000_000)}
    arena.walnut("sample", "-o", log, catalogue=items, **sizes)
    train = partial(arena.walnut, "train", log, "-o", arena.folder / "features.walnut")
    outcomes = arena.in_turns({"with": partial(train, items=items, item_features="title"), "without": train})
    ours, plain = (median(outcome.seconds for outcome in turns) for turns in outcomes.values())
    yield Row("features, a million titles", "seconds", ours, 3 * plain, "3 x without them", 1)
    peak = median(outcome.peak_bytes for outcome in outcomes["with"])
    yield Row("features' memory, a million titles", "bytes", peak, MOST_BYTES, "the goal", 1)
