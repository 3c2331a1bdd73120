"""`--model blend`: its scores on public data, and what they cost."""

import csv
import os
import random
import shutil
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

from harness.arena import Arena, skip
from harness.processes import ROOT, Outcome, run
from harness.rows import Row

from suites.serving import under_load

DATA = Path(os.environ.get("WALNUT_DATA", ROOT.parent / "shared/data"))
RETAIL = "online-retail-year.csv.gz"
MOST_ANSWER_SECONDS = 0.0005


class Goal(NamedTuple):
    metric: str
    k: int
    score: float
    against: str = "the goal"
    test: str = "test.csv"
    flags: tuple[str, ...] = ()


GOALS = {
    "gowalla": [Goal("recall", 20, 0.197)],
    "epinions": [Goal("ndcg", 10, 0.180)],
    "beauty": [Goal("hit_rate", 10, 0.107)],
    "tafeng": [Goal("recall", 10, 0.163, flags=("--include-seen",))],
    RETAIL: [Goal("ndcg", 10, 0.165, test="test-new.csv"), Goal("ndcg", 10, 0.39, flags=("--include-seen",))],
    "citeulike-a": [Goal("recall", 50, 0.099, "the best published")],
}


def public_split(arena: Arena, name: str) -> Path | None:
    """The folder that has a public set's training and test files."""
    if not (DATA / name).exists():
        skip(name, f"there is no {DATA / name}; set WALNUT_DATA to the folder of the public sets")
        return None
    if name != RETAIL:
        return DATA / name
    run([sys.executable, ROOT / "bench/online_retail.py", DATA / name, arena.folder / "retail"])
    return arena.folder / "retail"


def _train(arena: Arena, log: Path, kind: str = "blend") -> Outcome:
    return arena.walnut("train", log, "-o", arena.folder / f"{kind}.walnut", model=kind)


def _score(arena: Arena, folder: Path, goal: Goal) -> float:
    """That of the blend that was trained last."""
    test = ("--test", folder / goal.test, "-k", goal.k, *goal.flags)
    return float(arena.walnut("evaluate", arena.folder / "blend.walnut", *test, "--json").json[goal.metric])


def quality(arena: Arena) -> Iterator[Row]:
    """The blend with no other flag, on the public sets."""
    for name, goals in GOALS.items():
        if folder := public_split(arena, name):
            _train(arena, folder / "train.csv")
            for goal in goals:
                job = f"blend, {goal.metric}@{goal.k}, {folder.name}{', repeats' if goal.flags else ''}"
                yield Row(job, "score", _score(arena, folder, goal), goal.score, goal.against, 1)


def rivals(arena: Arena) -> Iterator[Row]:
    """The blend's score and time on Epinions, against irspack's tuned EASE and RP3beta."""
    if not (folder := public_split(arena, "epinions")):
        return
    files = {"train": folder / "train.csv", "test": folder / "test.csv", "threads": arena.threads}
    peers = {f"irspack's {name}": name.lower() for name in ("EASE", "RP3beta")}
    outcomes = arena.in_turns(
        {"walnut": partial(_train, arena, folder / "train.csv")}
        | {name: partial(arena.peer, "item_models", job, **files) for name, job in peers.items()}
    )
    seconds = median(outcome.seconds for outcome in outcomes["walnut"])
    score = _score(arena, folder, GOALS["epinions"][0])
    for name in peers:
        yield Row("blend, ndcg@10, epinions", "score", score, outcomes[name][0].json["ndcg"], name, 1)
        theirs = median(outcome.json["seconds"] for outcome in outcomes[name])
        yield Row("blend, tune and fit, epinions", "seconds", seconds, theirs, name)


def _time_and_memory(job: str, ours: list[Outcome], others: list[Outcome], against: str, times: int) -> Iterator[Row]:
    """A ratio of 1 is `times` as much as the others take."""
    seconds = [median(outcome.seconds for outcome in side) for side in (ours, others)]
    peaks = [median(outcome.peak_bytes for outcome in side) for side in (ours, others)]
    yield Row(f"blend, {job}", "seconds", seconds[0], times * seconds[1], f"{times} x {against}", 1)
    yield Row(f"blend's memory, {job}", "bytes", peaks[0], times * peaks[1], f"{times} x {against}", 1)


def _against_wals(arena: Arena, name: str, log: Path) -> Iterator[Row]:
    outcomes = arena.in_turns({kind: partial(_train, arena, log, kind) for kind in ("blend", "wals")})
    yield from _time_and_memory(f"training, {name}", outcomes["blend"], outcomes["wals"], "tuned WALS", 3)


def _answers(arena: Arena, log: Path) -> Iterator[Row]:
    """Those of the blend that was trained last, whose own factors implicit gets."""
    if not shutil.which("wrk"):
        return skip("the blend's answers", "wrk is not installed")
    model, folder = arena.folder / "blend.walnut", arena.folder / "blend.factors"
    arena.walnut("export", model, "-o", folder)
    # A short run asks only for the first users, and Gowalla's file starts with the longest histories.
    users, asked = (folder / "user_ids.txt").read_text().splitlines(), arena.folder / "asked"
    random.Random(0).shuffle(users)
    asked.mkdir(exist_ok=True)
    (asked / "user_ids.txt").write_text("".join(f"{user}\n" for user in users))
    peer = {"log": shutil.copy(log, arena.folder / "served.csv"), "folder": folder, "workers": arena.threads}
    results = arena.in_turns(
        {
            "alone": lambda: under_load(arena.walnut_server(model, 1), asked, connections=1),
            "walnut": lambda: under_load(arena.walnut_server(model, arena.threads), asked),
            "fastapi": lambda: under_load(arena.peer_server("serving", "web", **peer), asked),
        }
    )
    alone, ours, theirs = (median(result["interval"] for result in turns) for turns in results.values())
    yield Row("blend, one answer over HTTP", "seconds", alone, MOST_ANSWER_SECONDS, "the goal", 1)
    yield Row("blend, 1 / requests a second", "seconds", ours, theirs, "FastAPI with implicit", 1)


def blend(arena: Arena) -> Iterator[Row]:
    """The blend's training against tuned WALS's, and its answers on Gowalla against FastAPI with implicit."""
    if folder := public_split(arena, "gowalla"):
        yield from _against_wals(arena, "gowalla", folder / "train.csv")
        yield from _answers(arena, folder / "train.csv")
    yield from _against_wals(arena, "the sample", arena.sample())


def _with_extremes(log: Path) -> Path:
    """A copy of a sample, with an item that everyone has and a user who has everything."""
    copy = Path(shutil.copy(log, log.with_suffix(".extremes.csv")))
    users, items = set(), set()
    with log.open() as source, copy.open("a") as file:
        for row in csv.DictReader(source):
            if row["user"] not in users:
                users.add(row["user"])
                file.write(f"{row['user']},everywhere,{row['time']}\n")
            if row["item"] not in items:
                items.add(row["item"])
                file.write(f"everything,{row['item']},{row['time']}\n")
    return copy


def growth(arena: Arena) -> Iterator[Row]:
    """The blend at ten times the events, users and items, with an item that all have and a user who has all."""
    logs = {"large": arena.sample(), "small": arena.sample(13_668, 2_011, 1_000_000)}
    outcomes = arena.in_turns({size: partial(_train, arena, _with_extremes(log)) for size, log in logs.items()})
    yield from _time_and_memory("ten times the size", outcomes["large"], outcomes["small"], "the small run", 10)
