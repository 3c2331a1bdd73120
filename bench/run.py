#!/usr/bin/env python3
"""Runs Walnut and its peers on the same data, in turns and with the same threads, and prints how they compare.

Every contestant is a process of its own. This one uses the standard library alone, because a child's peak memory
starts from its parent's.
"""

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path

from harness.arena import Arena
from harness.processes import ROOT, BenchError
from harness.rows import HEADING, Row
from suites import (
    baskets,
    blend,
    cluster,
    drop_in,
    features,
    logs,
    operators,
    retrieval,
    rules,
    sequences,
    serving,
    training,
)

SUITES: dict[str, Callable[[Arena], Iterator[Row]]] = {
    suite.__name__: suite
    for suite in (
        training.epochs,
        training.large,
        training.exact,
        training.scaling,
        cluster.spark,
        cluster.ranks,
        sequences.sequence,
        drop_in.dropin,
        logs.read,
        logs.parquet,
        logs.tuned,
        blend.quality,
        blend.rivals,
        blend.blend,
        blend.growth,
        baskets.carts,
        features.cold,
        features.lightfm,
        features.catalogue,
        serving.serve,
        serving.crowded,
        serving.retraining,
        retrieval.retrieval,
        rules.filters,
        rules.changing,
        operators.tables,
        operators.rnn,
        operators.plain,
        operators.constants,
        operators.fc,
        operators.calls,
        operators.click,
        operators.wals,
    )
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="suites:\n" + "\n".join(f"  {name:10}{suite.__doc__}" for name, suite in SUITES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help="default: all")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), help="default: one for each core")
    add("--repeats", type=int, default=3, help="turns for each contestant, of which the median counts (default: 3)")
    add("--enough-seconds", type=float, default=12, metavar="S", help="after which it takes no more (default: 12)")
    add("--scale", type=float, default=1.0, help="the share of the full sizes to run; the targets are for 1")
    add("--ceiling-seconds", type=float, default=3, metavar="S", help="for each set of ceilings (default: 3)")
    add("--json", type=Path, metavar="FILE", help="also write the results here")
    add("--bin", type=Path, default=ROOT / "build/bin", metavar="FOLDER", help="Walnut's programs (default: build/bin)")
    add("--peers", metavar="PYTHON", help="a Python with bench/requirements.txt (default: one made in .venv-bench)")
    add("--pytorch", metavar="PYTHON", help="a Python with PyTorch (default: one made in .venv-parity)")
    add("--spark", metavar="PYTHON", help="a Python with PySpark (default: one made in .venv-spark)")
    add("--tensorflow1", metavar="PYTHON", help="a Python with TensorFlow 1.14 (default: one made in .venv-tf1)")
    add("--lightfm", metavar="PYTHON", help="a Python with LightFM (default: one made in .venv-lightfm)")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.suites if name not in SUITES]:
        parser.error(f"there is no suite {unknown[0]}; choose from {', '.join(SUITES)}")
    if not all(
        value > 0 for value in (arguments.threads, arguments.repeats, arguments.enough_seconds, arguments.scale)
    ):
        parser.error("--threads, --repeats, --enough-seconds and --scale must be above 0")
    if arguments.json and not arguments.json.parent.is_dir():
        parser.error(f"there is no folder {arguments.json.parent} for --json")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    rows: list[dict[str, object]] = []
    failures: dict[str, str] = {}
    with tempfile.TemporaryDirectory(prefix="walnut-bench-") as folder:
        arena = Arena(arguments, Path(folder))
        conditions, ceilings = arena.conditions(), arena.ceilings()
        print(
            *(f"{name}: {value}" for name, value in conditions.items()), "", ceilings, "", HEADING, sep="\n", flush=True
        )
        conditions["ceilings"] = asdict(ceilings)
        for name in arguments.suites or SUITES:
            try:
                for row in SUITES[name](arena):
                    share = ceilings.share(row.work, row.walnut)
                    print(row.line(share), flush=True)
                    verdict = {"ratio": row.ratio, "met": row.met, "share": share and asdict(share)}
                    rows.append({"suite": name, **asdict(row), **verdict})
            except BenchError as error:  # The other suites are still worth their time.
                print(f"The suite {name} failed: {error}", file=sys.stderr)
                failures[name] = str(error)
            if arguments.json:
                results = {**conditions, "peers": arena.peer_versions, "rows": rows, "failures": failures}
                arguments.json.write_text(json.dumps(results, indent=2) + "\n")
    print("\npeers:", ", ".join(f"{name} {version}" for name, version in arena.peer_versions.items()) or "none")
    return 1 if failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
