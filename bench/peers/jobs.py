"""What the peers' jobs share. It must run on Python 3.7, the last that TensorFlow 1.14 has."""

from __future__ import annotations

import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np


def main(*jobs: Callable[..., object]) -> None:
    """Runs the job that the command line names, and prints its result."""
    job = {job.__name__: job for job in jobs}[sys.argv[1]]
    print(json.dumps(job(**json.loads(sys.argv[2]))))


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def typical_seconds(budget: float, work: Callable[[], object], prepare: Callable[[], object] = lambda: None) -> float:
    """The median call, after one to warm up. native/main.cc does the same."""
    prepare()
    work()
    seconds: list[float] = []
    total = 0.0
    while not seconds or total < budget:
        prepare()
        seconds.append(timed(work))
        total += seconds[-1]
    return statistics.median(seconds)


def read_inputs(folder: str) -> dict[str, Any]:
    return {file.stem: np.load(file) for file in Path(folder).glob("*.npy")}


def write_outputs(folder: str, **outputs: Any) -> None:
    for name, array in outputs.items():
        array.tofile(str(Path(folder) / f"{name}.{array.dtype}.peer"))
