"""The search for the best items."""

import csv
import random
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

from harness.arena import Arena
from harness.rows import Row
from harness.serving import ask, catalogue_log, recall, require_agreement, trained_model


def _one_query(arena: Arena, catalogue: str, target: float, threads: int, model: Path, folder: Path) -> Iterator[Row]:
    known = (folder / "user_ids.txt").read_text().splitlines()
    users = random.Random(0).sample(known, min(100, len(known)))

    def walnut() -> Any:
        with arena.walnut_server(model, threads) as address:
            lists, seconds = ask(address, users, "&include_seen=true")
        return {"lists": lists, "seconds": seconds}

    def faiss() -> Any:
        return arena.peer("serving", "flat_index", folder=folder, users=users, threads=threads).json

    results = arena.in_turns({"walnut": walnut, "faiss": faiss})
    ours, theirs = (median(result["seconds"] for result in turns) for turns in results.values())
    job = f"one query, 1M items, {catalogue}, {threads} of {arena.threads} threads"
    yield Row(job, "seconds", ours, theirs, "faiss", target)
    found = recall(results["walnut"][0]["lists"], results["faiss"][0]["lists"])
    yield Row("its recall@10", "score", found, 1, "faiss's exact list", 0.999)


def _all_users(arena: Arena) -> Iterator[Row]:
    log = arena.sample()
    model, folder = trained_model(arena, log, epochs=4)
    outcomes = arena.in_turns(
        {
            "walnut": lambda: arena.walnut("recommend", model, "--all", format="csv"),
            "implicit": lambda: arena.peer("serving", "all_users", log=log, folder=folder, threads=arena.threads),
        }
    )
    theirs: dict[str, list[str]] = outcomes["implicit"][0].json["lists"]
    ours: dict[str, list[str]] = {user: [] for user in theirs}
    for row in csv.DictReader(outcomes["walnut"][0].output.splitlines()):
        ours.get(row["user"], []).append(row["item"])
    require_agreement(list(ours.values()), list(theirs.values()))
    seconds = median(one.seconds for one in outcomes["walnut"])
    other = median(one.json["seconds"] for one in outcomes["implicit"])
    yield Row("recommend --all", "seconds", seconds, other, "implicit", 3)


def retrieval(arena: Arena) -> Iterator[Row]:
    """One query on a million items against faiss, and every user's list against implicit."""
    with_tail = trained_model(arena, arena.sample(users=500_000, items=1_000_000), epochs=None)
    yield from _one_query(arena, "long tail", 25, 1, *with_tail)
    without_tail = trained_model(arena, catalogue_log(arena, max(1000, arena.scaled(1_000_000))), epochs=3)
    for threads in sorted({1, arena.threads}):
        yield from _one_query(arena, "no tail", 3, threads, *without_tail)
    yield from _all_users(arena)
