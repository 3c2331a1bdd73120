"""Whole commands, from a log on disk. Walnut's time includes its start; a peer's leaves out Python and its imports."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

from harness.arena import Arena, skip
from harness.ceilings import Work
from harness.processes import ROOT, BenchError, Outcome, run
from harness.rows import Row

# The metric, the length of the lists, and the score that tuning is to reach.
PUBLIC_SETS = {"citeulike-a": ("recall", 50, 0.105), "epinions": ("ndcg", 10, 0.152), "gowalla": ("recall", 20, 0.172)}
READERS = "pandas", "Polars", "DuckDB"


def _seconds(ours: list[Outcome], theirs: list[Outcome]) -> tuple[float, float]:
    return median(outcome.seconds for outcome in ours), median(outcome.json["seconds"] for outcome in theirs)


def _peak(outcomes: list[Outcome]) -> float:
    return median(outcome.peak_bytes for outcome in outcomes)


def read(arena: Arena) -> Iterator[Row]:
    """The users and items of ten million CSV rows to a sparse matrix, against pandas, Polars and DuckDB."""
    log = arena.sample()
    sides = {"walnut": partial(arena.walnut, "inspect", log, "--json", time_column="none")}
    sides |= {name: partial(arena.peer, "readers", name.lower(), log=log, threads=arena.threads) for name in READERS}
    outcomes = arena.in_turns(sides)
    ours = outcomes.pop("walnut")
    for name, theirs in outcomes.items():
        for count in ("users", "items", "pairs"):
            if ours[0].json[count] != theirs[0].json[count]:
                raise BenchError(f"Walnut read {ours[0].json[count]} {count}, and {name} {theirs[0].json[count]}")
    seconds = {name: _seconds(ours, theirs) for name, theirs in outcomes.items()}
    fastest = min(seconds, key=lambda name: seconds[name][1])
    work = Work(memory_bytes=log.stat().st_size + 8 * ours[0].json["pairs"])  # The text in, and the matrix out.
    yield Row("CSV to matrix", "seconds", *seconds[fastest], fastest, 3, work=[work])
    peaks = {name: _peak(theirs) for name, theirs in outcomes.items()}
    leanest = min(peaks, key=lambda name: peaks[name])
    yield Row("CSV to matrix, peak memory", "bytes", _peak(ours), peaks[leanest], leanest, 2)


def parquet(arena: Arena) -> Iterator[Row]:
    """Ten million rows with times from Parquet, against the same rows from CSV, both through the Python package."""
    script = ROOT / ".venv/bin/python", ROOT / "bench/formats.py"
    csv = arena.sample()
    logs = csv.with_suffix(".parquet"), csv
    run([*script, "convert", csv, logs[0]])
    ours, theirs = arena.in_turns(
        {log.name: partial(run, [*script, "read", log, arena.threads]) for log in logs}
    ).values()
    if ours[0].json["found"] != theirs[0].json["found"]:
        raise BenchError(f"Parquet gave {ours[0].json['found']}, and CSV {theirs[0].json['found']}")
    our_seconds, their_seconds = (median(outcome.json["seconds"] for outcome in side) for side in (ours, theirs))
    yield Row("Parquet to matrix", "seconds", our_seconds, their_seconds, "Walnut on CSV", 1)


def _tune(arena: Arena, name: str, log: Path, model: Path, target: float) -> Row:
    ours, theirs = arena.in_turns(
        {
            "walnut": lambda: arena.walnut("train", log, "-o", model),
            "implicit": lambda: arena.peer("als", "implicit_default", log=log, threads=arena.threads),
        }
    ).values()
    return Row(f"read, tune and fit, {name}", "seconds", *_seconds(ours, theirs), "implicit's default fit", target)


def tuned(arena: Arena) -> Iterator[Row]:
    """`walnut train` with no flags: its time against one fit by implicit, and its scores on the public sets."""
    model = arena.folder / "tuned.walnut"
    data = Path(os.environ.get("WALNUT_DATA", ROOT.parent / "shared/data"))
    for name, (metric, k, goal) in PUBLIC_SETS.items():
        train, test = data / name / "train.csv", data / name / "test.csv"
        if not train.exists():
            skip(name, f"there is no {train}; set WALNUT_DATA to the folder of the public sets")
            continue
        yield _tune(arena, name, train, model, 1 / 5)
        scores = arena.walnut("evaluate", model, "--test", test, "-k", k, "--json").json
        yield Row(f"{metric}@{k}, {name}", "score", scores[metric], goal, "the goal", 1)
    yield _tune(arena, "the sample", arena.sample(), model, 1)
