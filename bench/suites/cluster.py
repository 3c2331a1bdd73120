"""walnut-cluster, with its ranks on this machine."""

from collections.abc import Iterator
from statistics import fmean

from harness.arena import Arena, skip
from harness.processes import BenchError
from harness.rows import Row

from suites.training import CONFIDENCE, RIDGE, train


def _has_mpi(arena: Arena, suite: str) -> bool:
    if not arena.has_cluster():
        skip(suite, "this build has no walnut-cluster; install libopenmpi-dev and build again")
    return arena.has_cluster()


def spark(arena: Arena) -> Iterator[Row]:
    """An epoch with a rank on each core, against Spark's implicit ALS in local mode."""
    if not _has_mpi(arena, "spark"):
        return
    log, folders = arena.sample(), [arena.folder / "walnut", arena.folder / "spark"]
    objective = {"confidence": CONFIDENCE, "ridge": RIDGE}
    ours = train(arena, log, 64, ranks=arena.threads)
    theirs = arena.peer("spark", "epochs", log=log, out=folders[1], factors=64, threads=arena.threads, **objective)
    arena.walnut("export", arena.folder / "model.walnut", "-o", folders[0])
    loss = arena.peer("als", "losses", log=log, folders=folders, **objective).json
    if abs(loss["walnut"] / loss["spark"] - 1) > 0.1:
        raise BenchError(f"the losses are too far apart to come from one objective: {loss}")
    seconds = fmean(ours.json["epoch_seconds"]), fmean(theirs.json["epoch_seconds"])
    losses = loss["walnut"], loss["spark"]
    yield Row(
        f"epoch on {arena.threads} ranks, 64 factors", "seconds", *seconds, "Spark", 20, losses, is_approximate=True
    )


def ranks(arena: Arena) -> Iterator[Row]:
    """The largest of four ranks against one process, on 50 million events, 5 million users and 200,000 items."""
    if not _has_mpi(arena, "ranks"):
        return
    log = arena.sample(5_000_000, 200_000, 50_000_000)
    alone, spread = train(arena, log, 64, epochs=1), train(arena, log, 64, epochs=1, ranks=4)
    log.unlink()
    losses = [outcome.json["losses"][-1] / outcome.json["pairs"] for outcome in (spread, alone)]
    if not 0.99 < losses[0] / losses[1] < 1.01:
        raise BenchError(f"four ranks and one process end at different losses: {losses}")
    peak = max(spread.json["cluster"]["peak_bytes"])
    yield Row("peak memory of one of four ranks", "bytes", peak, alone.peak_bytes, "one process", 2.5)
