"""The drop-in for implicit against implicit itself, on Gowalla."""

from collections.abc import Iterator
from functools import partial
from statistics import median

from harness.arena import Arena, skip
from harness.rows import Row

from suites.blend import DATA

K = 20
# At the default alpha every confidence is 1, so the equations of all rows have the same matrix: the easy case.
ALPHAS = {"alpha 10": 10, "defaults": 1}


def dropin(arena: Arena) -> Iterator[Row]:
    """The fit of walnut.compat.implicit and its recall, with confidence weights and without, against implicit's."""
    train, test = DATA / "gowalla/train.csv", DATA / "gowalla/test.csv"
    if not train.exists():
        skip("dropin", f"there is no {train}; set WALNUT_DATA to the folder of the public sets")
        return
    for name, alpha in ALPHAS.items():
        job = {"train": train, "test": test, "alpha": alpha, "k": K, "threads": arena.threads}
        sides = arena.in_turns(
            {
                "walnut": partial(arena.as_peer, "drop_in", "fit", library="walnut.compat.implicit", **job),
                "implicit": partial(arena.peer, "drop_in", "fit", library="implicit.als", **job),
            }
        ).values()
        ours, theirs = (median(outcome.json["seconds"] for outcome in side) for side in sides)
        yield Row(f"drop-in fit, {name}", "seconds", ours, theirs, "implicit")
        ours, theirs = (side[0].json["recall"] for side in sides)
        yield Row(f"drop-in recall@{K}, {name}", "score", ours, theirs, "implicit", 0.99)
