"""Times small calls into Walnut's Python package beside the same maths in NumPy, in the package's environment.

Usage: calls.py BUDGET
"""

import json
import sys
from collections.abc import Callable
from statistics import median
from timeit import timeit
from typing import Any

import numpy as np
import walnut
from walnut import ops

WIDTH = 64
CALLS = 200  # For each reading of the clock.


def race(budget: float, ours: Callable[[], Any], theirs: Callable[[], Any]) -> dict[str, object]:
    turns: list[list[float]] = []
    total = 0.0
    while total < 2 * budget:
        turns.append([timeit(side, number=CALLS) for side in (ours, theirs)])
        total += sum(turns[-1])
    return {
        "seconds": [median(side) / CALLS for side in zip(*turns, strict=True)],
        "difference": float(np.abs(ours() - theirs()).max()),
    }


def main(budget: float) -> None:
    random = np.random.default_rng(2018)
    x, state = random.standard_normal((2, 1, WIDTH), np.float32)
    bias = random.standard_normal(WIDTH, np.float32)
    w, recurrent = random.standard_normal((2, WIDTH, WIDTH), np.float32) / WIDTH**0.5
    cell = walnut.RnnCell(w.T, recurrent.T, bias)
    races = {
        "fc": race(budget, lambda: ops.fc(x, w, bias), lambda: x @ w + bias),
        "step": race(budget, lambda: cell.step(x, state), lambda: np.tanh(x @ w + state @ recurrent + bias)),
    }
    print(json.dumps(races))


if __name__ == "__main__":
    main(float(sys.argv[1]))
