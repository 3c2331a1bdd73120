"""WALS epochs at fixed settings."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from statistics import fmean, median
from typing import Any

from harness.arena import Arena
from harness.ceilings import Work
from harness.processes import BenchError, Outcome
from harness.rows import Row

EPOCHS = 4
# The one objective that all three tools can express: an observed cell weighs 5 and the others 1, with a ridge of 10.
CONFIDENCE = 5.0
RIDGE = 10.0


def _settings(factors: int, solver: str, epochs: int = EPOCHS) -> dict[str, Any]:
    added = CONFIDENCE - 1  # Walnut adds 1 to the weight of an observed cell, so its objective is divided by this.
    return {
        "factors": factors,
        "epochs": epochs,
        "solver": solver,
        "weighting": "binary",
        "unobserved_weight": 1 / added,
        "regularization": RIDGE / added,
        "frequency_scaling": 0,
    }


def train(arena: Arena, log: Path, factors: int, solver: str = "cg", epochs: int = EPOCHS, ranks: int = 0) -> Outcome:
    command = "train", log, "-o", arena.folder / "model.walnut", "--no-tune", "--json"
    return arena.walnut(*command, ranks=ranks, **_settings(factors, solver, epochs))


def _epoch_seconds(outcomes: list[Outcome]) -> float:
    return median(fmean(outcome.json["epoch_seconds"]) for outcome in outcomes)


def _peak_bytes(outcomes: list[Outcome]) -> float:
    return median(outcome.peak_bytes for outcome in outcomes)


def _epoch_work(trained: Outcome, k: int, solver: str) -> Work:
    """Both halves of an epoch. Conjugate gradients are counted at one step a row, the fewest that they take."""
    entries, rows = 2 * trained.json["pairs"], trained.json["users"] + trained.json["items"]
    if solver == "exact":  # An entry adds to a triangle, and a row factors it.
        return Work(flops=entries * k * (k + 1) + rows * k**3 / 3, l3_bytes=entries * 4 * k)
    # An entry has two dot products and a sum, on bytes; a row has two rotations and its part of the Gramian.
    return Work(int8_ops=entries * 6 * k, flops=rows * 5 * k**2, l3_bytes=entries * k)


def _race(
    arena: Arena, job: str, log: Path, factors: int, targets: Mapping[str, float], solver: str = "cg"
) -> Iterator[Row]:
    """A row for each peer in `targets`."""
    objective = {"confidence": CONFIDENCE, "ridge": RIDGE}
    settings = {"factors": factors, "epochs": EPOCHS, "solver": solver, "threads": arena.threads, **objective}
    contestants = {"walnut": partial(train, arena, log, factors, solver)}
    for peer in targets:
        contestants[peer] = partial(arena.peer, "als", f"{peer}_epochs", log=log, out=arena.folder / peer, **settings)
    outcomes = arena.in_turns(contestants)

    arena.walnut("export", arena.folder / "model.walnut", "-o", arena.folder / "walnut")
    loss = arena.peer("als", "losses", log=log, folders=[arena.folder / name for name in outcomes], **objective).json
    work = [_epoch_work(outcomes["walnut"][0], factors, solver)]
    for peer, target in targets.items():
        if abs(loss["walnut"] / loss[peer] - 1) > (0.01 if solver == "exact" else 0.1):
            raise BenchError(f"the losses are too far apart to come from one objective: {loss}")
        seconds = _epoch_seconds(outcomes["walnut"]), _epoch_seconds(outcomes[peer])
        losses = loss["walnut"], loss[peer]
        yield Row(
            f"{job}, {factors} factors",
            "seconds",
            *seconds,
            peer,
            target,
            losses,
            is_approximate=solver == "cg",
            work=work,
        )
    if "implicit" in targets:
        peaks = _peak_bytes(outcomes["walnut"]), _peak_bytes(outcomes["implicit"])
        yield Row(f"CSV to model, peak memory, {factors} factors", "bytes", *peaks, "pandas with implicit", 2)


def epochs(arena: Arena) -> Iterator[Row]:
    """An epoch on ten million events, the recall that its solver keeps, and the peak memory from CSV to model."""
    log = arena.sample()
    for factors, target in ((64, 5), (128, 10)):
        yield from _race(arena, "epoch", log, factors, {"implicit": 3, "irspack": target})
    ours, exact = (
        arena.walnut("evaluate", log, "--no-tune", "--json", "-k", 20, **_settings(128, solver)).json["recall"]
        for solver in ("cg", "exact")
    )
    yield Row(f"recall@20 after {EPOCHS} epochs, 128 factors", "score", ours, exact, "the exact solver", 0.99)


def large(arena: Arena) -> Iterator[Row]:
    """An epoch at 256 factors, and on a million users with few events each."""
    yield from _race(arena, "epoch", arena.sample(), 256, {"irspack": 4})
    yield from _race(arena, "epoch, 1M x 200k", arena.sample(1_000_000, 200_000, 8_000_000), 64, {"irspack": 4})


def exact(arena: Arena) -> Iterator[Row]:
    """An epoch of the exact solver, against irspack's Cholesky."""
    for factors in (64, 128):
        yield from _race(arena, "exact epoch", arena.sample(), factors, {"irspack": 2}, solver="exact")


def scaling(arena: Arena) -> Iterator[Row]:
    """Walnut alone, at ten times the events, users and items. A ratio of 1 is growth in proportion."""
    logs = {"small": arena.sample(), "large": arena.sample(1_366_770, 201_080, 100_000_000)}
    outcomes = arena.in_turns({size: partial(train, arena, log, 64) for size, log in logs.items()})
    logs["large"].unlink()
    small, large, against = outcomes["small"], outcomes["large"], "10 x the small run"
    yield Row("epoch, ten times the size", "seconds", _epoch_seconds(large), 10 * _epoch_seconds(small), against)
    yield Row("peak memory, ten times the size", "bytes", _peak_bytes(large), 10 * _peak_bytes(small), against)
