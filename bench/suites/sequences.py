"""The next-item model's training."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import fmean, median
from typing import Any

from harness.arena import Arena, skip
from harness.processes import ROOT
from harness.rows import Row

SETTINGS: dict[str, Any] = {"factors": 64, "dropout": 0.5, "batch_size": 2048, "history_length": 50}
NEGATIVES = 4096  # What training chooses for this log.
PEER_SECONDS = 20  # After this long, the rest of a peer's epoch is taken to go at the same pace.


def sequence(arena: Arena) -> Iterator[Row]:
    """An epoch of the next-item model on Amazon Beauty against PyTorch, with the same softmax on both sides."""
    log = Path(os.environ.get("WALNUT_DATA", ROOT.parent / "shared/data")) / "beauty/train.csv"
    if not log.exists():
        skip("sequence", f"there is no {log}; set WALNUT_DATA to the folder that holds beauty/")
        return
    train = ("train", log, "-o", arena.folder / "model.walnut", "--json")
    for softmax, negatives in {"sampled": NEGATIVES, "full": 0}.items():
        sample = {"negatives": negatives} if negatives else {}
        conditions = {
            "log": log,
            "negatives": negatives,
            "threads": arena.threads,
            "budget": PEER_SECONDS * arena.scale,
        }
        peer = partial(arena.peer, "pytorch", "epoch", **conditions, **SETTINGS)
        outcomes = arena.in_turns(
            {
                "walnut": partial(
                    arena.walnut, *train, model="sequence", epochs=2, softmax=softmax, **sample, **SETTINGS
                ),
                "PyTorch, padded": partial(peer, padded=True),
                "PyTorch, no padding": partial(peer, padded=False),
            }
        )
        ours = median(fmean(outcome.json["epoch_seconds"]) for outcome in outcomes.pop("walnut"))
        for name, theirs in outcomes.items():
            seconds = median(outcome.json["seconds"] for outcome in theirs)
            yield Row(f"next-item epoch, {softmax} softmax", "seconds", ours, seconds, name, 3)
