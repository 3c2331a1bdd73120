"""Single operators. peers/cases.py writes the inputs that both sides read, and compares the outputs that they write."""

import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import product
from pathlib import Path
from statistics import geometric_mean, median

from harness.arena import Arena, skip
from harness.ceilings import Work
from harness.flat_maps import flat_maps_library
from harness.processes import ROOT, BenchError, Outcome, run
from harness.rows import Row

Side = Callable[[list[Path]], Outcome]  # Runs the cases in these folders, and prints {"seconds": [one for each]}.


def _budget(arena: Arena) -> float:
    """For how many seconds a side repeats each case."""
    return 0.25 * min(arena.scale, 1)


def _native(arena: Arena, side: str, job: str) -> Side:
    return lambda folders: arena.contestant(side, job, arena.threads, _budget(arena), *folders)


def _python(arena: Arena, module: str, job: str) -> Side:
    return lambda folders: arena.peer(module, job, folders=folders, budget=_budget(arena), threads=arena.threads)


def _race(
    arena: Arena, maker: str, cases: Mapping[str, Mapping[str, object]], ours: Side, theirs: Side, tolerance: float
) -> dict[str, tuple[float, float]]:
    """Both sides' seconds for each case. `maker` is the job of peers/cases.py, and a case is its arguments."""
    root = Path(tempfile.mkdtemp(dir=arena.folder))
    folders = {name: root / name for name in cases}
    arena.peer("cases", "write", maker=maker, cases={str(folders[name]): case for name, case in cases.items()})
    order = list(folders.values())
    sides = arena.in_turns({"walnut": lambda: ours(order), "peer": lambda: theirs(order)}).values()
    for name, difference in arena.peer("cases", "compare", folders=order).json.items():
        if not difference <= tolerance:
            raise BenchError(f"{name}: the two sides' results differ by {difference:.2g}, more than {tolerance}")
    shutil.rmtree(root)
    walnut, peer = ([median(turn.json["seconds"][i] for turn in turns) for i in range(len(order))] for turns in sides)
    return dict(zip(cases, zip(walnut, peer, strict=True), strict=True))


def _mean(job: str, parts: dict[str, tuple[float, float]], against: str, target: float | None, work: list[Work]) -> Row:
    walnut, other = (geometric_mean(side) for side in zip(*parts.values(), strict=True))
    return Row(f"{job}, geometric mean", "seconds", walnut, other, against, target, parts=parts, work=work)


def _products(batch: int, weights: int, threads: int, is_int8: bool = False) -> Work:
    """Every row of a batch meets every weight, and the weights pass once through the cache that holds them."""
    operations, size = 2 * batch * weights, weights * (1 if is_int8 else 4)
    return Work(
        flops=0 if is_int8 else operations,
        int8_ops=operations if is_int8 else 0,
        l2_bytes=size if size > threads * 32 * 2**10 else 0,
        l3_bytes=size if size > threads * 2**20 else 0,
        is_serial=threads == 1,
    )


def tables(arena: Arena) -> Iterator[Row]:
    """Find and insert in batches, and find of one key, against the faster of Abseil's and Boost's flat maps."""
    if not (library := flat_maps_library()):
        skip("tables", "it needs apt-get, to fetch Abseil and Boost 1.81")
        return

    def flat_maps(job: str, **options: object) -> Side:
        options |= {"library": library, "budget": _budget(arena)}
        return lambda folders: arena.peer("flat_maps", job, folders=folders, **options)

    many, few, strings = arena.scaled(10_000_000), arena.scaled(100_000), arena.scaled(1_000_000)
    # An integer costs one cache line. A string costs its slot, and if it is there, its offset, its bytes and its value.
    finds = [
        ("int64", many, Work(misses=many)),
        ("string", strings, Work(misses=strings * (1 + 3 * 0.9))),
        ("int64", few, Work(l3_bytes=64 * few)),
    ]
    inserts = [
        ("int64", many, Work(misses=many, is_serial=True)),
        ("string", strings, Work(misses=strings, is_serial=True)),
    ]
    single_finds = [(dtype, count, replace(work, is_serial=True)) for dtype, count, work in finds]
    for job, peer, target, rows in (
        ("find", flat_maps("find", threads=arena.threads), 1.5, finds),
        ("insert", flat_maps("insert"), 1.5, inserts),
        ("find one", flat_maps("find", threads=1), 0.5, single_finds),
    ):
        cases = {f"table {job}, {count:,} {dtype} keys": {"dtype": dtype, "count": count} for dtype, count, _ in rows}
        times = _race(arena, "table", cases, _native(arena, "walnut", job), peer, 0)
        for (name, seconds), (*_, work) in zip(times.items(), rows, strict=True):
            yield Row(name, "seconds", *seconds, "Abseil or Boost", target, work=[work])


RUNTIMES = "XNNPACK or ONNX Runtime"
RNN_SIZES = [(units, batch) for units in (64, 128, 256, 512, 1024) for batch in (1, 16)]
FC_WIDTH, FC_BATCHES = 512, (1, 4, 16, 64, 256, 1024)


def _rnn_cases(hybrid: bool, aux: bool = False) -> tuple[dict[str, dict[str, object]], list[Work]]:
    cases: dict[str, dict[str, object]] = {
        f"{units} units, batch {batch}": {"units": units, "batch": batch, "hybrid": hybrid, "aux": aux}
        for units, batch in RNN_SIZES
    }
    return cases, [_products(batch, (2 + aux) * units**2, threads=1, is_int8=hybrid) for units, batch in RNN_SIZES]


def rnn(arena: Arena) -> Iterator[Row]:
    """A float and a hybrid step, at 64 to 1,024 units and batches of 1 and 16, against XNNPACK and ONNX Runtime."""
    sides = _native(arena, "walnut", "cell"), _python(arena, "runtimes", "rnn")
    # The peers round the input and the state to int8 with one scale and a zero point, and Walnut with two scales.
    for form, tolerance in (("float", 1e-4), ("hybrid", 6e-2)):
        cases, work = _rnn_cases(hybrid=form == "hybrid")
        parts = _race(arena, "rnn", cases, *sides, tolerance)
        yield _mean(f"{form} RNN step", parts, RUNTIMES, 1.5, work)
        worst = min(parts, key=lambda name: parts[name][1] / parts[name][0])
        yield Row(f"{form} RNN step, worst: {worst}", "seconds", *parts[worst], RUNTIMES, 1)


def plain(arena: Arena) -> Iterator[Row]:
    """The four RnnBatchStep functions, which cannot pack their weights, against Walnut's own RnnCell."""
    sides = _native(arena, "walnut", "plain step"), _native(arena, "baseline", "cell")
    for hybrid, aux in product((False, True), repeat=2):
        cases, work = _rnn_cases(hybrid, aux)
        job = f"{'hybrid' if hybrid else 'float'} RnnBatchStep{' with aux' * aux}"
        yield _mean(job, _race(arena, "rnn", cases, *sides, 0 if hybrid else 1e-4), "RnnCell", None, work)


def constants(arena: Arena) -> Iterator[Row]:
    """fc and fc_int8 in a graph, with constant weights, against XNNPACK and ONNX Runtime."""
    for operator, tolerance in (("fc", 1e-4), ("fc_int8", 3e-2)):
        is_int8 = operator == "fc_int8"
        cases = {f"batch {batch}": {"batch": batch, "width": FC_WIDTH, "int8": is_int8} for batch in FC_BATCHES}
        sides = _native(arena, "walnut", f"constant {operator}"), _python(arena, "runtimes", "fc")
        work = [_products(batch, FC_WIDTH**2, arena.threads, is_int8) for batch in FC_BATCHES]
        yield _mean(f"constant {operator}", _race(arena, "fc", cases, *sides, tolerance), RUNTIMES, 1, work)


def calls(arena: Arena) -> Iterator[Row]:
    """ops.fc and RnnCell.step from Python, on one row of 64, against the same maths in NumPy."""
    command = ROOT / ".venv/bin/python", ROOT / "bench/calls.py", _budget(arena)
    (turns,) = arena.in_turns({"both": lambda: run(command, {"OPENBLAS_NUM_THREADS": "1"}).json}).values()
    for name, job, target in (("fc", "ops.fc from Python", 1 / 3), ("step", "RnnCell.step from Python", 1)):
        if not (difference := turns[0][name]["difference"]) <= 1e-4:
            raise BenchError(f"{job}: the two sides' results differ by {difference:.2g}")
        ours, theirs = (median(turn[name]["seconds"][side] for turn in turns) for side in (0, 1))
        yield Row(job, "seconds", ours, theirs, "NumPy", target)


def fc(arena: Arena) -> Iterator[Row]:
    """fc and fc_grad, 512 wide, at batches of 1 to 1,024, against oneDNN called directly."""
    if not arena.conditions()["onednn"]:
        skip("fc", "this build has no oneDNN; install libdnnl-dev and build again")
        return
    for operator, products in (("fc", 1), ("fc_grad", 2)):
        cases = {
            f"batch {batch}": {"batch": batch, "width": FC_WIDTH, "gradient": operator == "fc_grad"}
            for batch in FC_BATCHES
        }
        sides = _native(arena, "walnut", operator), _native(arena, "onednn", operator)
        work = [_products(batch, products * FC_WIDTH**2, arena.threads) for batch in FC_BATCHES]
        yield _mean(operator, _race(arena, "fc", cases, *sides, 1e-4), "oneDNN", 1, work)


def click(arena: Arena) -> Iterator[Row]:
    """A training step of a click model on string ids, against PyTorch with a sparse embedding."""
    items = arena.scaled(100_000)
    cases = {
        f"click model step, batch {batch}": {"items": items, "batch": batch, "length": 32} for batch in (256, 1024)
    }
    sides = _native(arena, "walnut", "click"), _python(arena, "pytorch", "click")
    # SparseAdam adds its epsilon before the bias correction, so the two sides' losses drift apart a little.
    for name, seconds in _race(arena, "click", cases, *sides, 1e-2).items():
        yield Row(name, "seconds", *seconds, "PyTorch", 3)


def wals(arena: Arena) -> Iterator[Row]:
    """WALSComputePartialLhsAndRhs and MaskedMatmul, against TensorFlow 1.14."""
    if not arena.tensorflow1():
        skip("wals", "it needs TensorFlow 1.14; put micromamba on the PATH, or name a Python with --tensorflow1")
        return
    rows, widths = arena.scaled(4000), (64, 128)
    entries = 73 * rows  # As in the usual cut of MovieLens 20M.
    triangles = [Work(flops=entries * k * (k + 3), memory_bytes=4 * rows * k * k) for k in widths]
    gathers = [Work(flops=2 * entries * k, l3_bytes=4 * entries * k) for k in widths]
    for job, operator, target, works in (
        ("partial_sums", "WALSComputePartialLhsAndRhs", 4, triangles),
        ("partial_sums", "new WALSComputePartialLhsAndRhs", None, triangles),
        ("masked", "MaskedMatmul", 2, gathers),
    ):
        cases = {f"{operator}, {k} factors": {"rows": rows, "entries": entries, "factors": k} for k in widths}
        sides = _native(arena, "walnut", operator), _python(arena, "tensorflow1", job)
        for (name, seconds), work in zip(_race(arena, job, cases, *sides, 1e-4).items(), works, strict=True):
            yield Row(name, "seconds", *seconds, "TensorFlow 1.14", target, work=[work])
