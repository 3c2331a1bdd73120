"""Abseil's and Boost's flat maps, compiled for this CPU. The faster of the two counts in each case."""

import ctypes
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from peers.jobs import main, read_inputs, typical_seconds, write_outputs


def _pointer(array: Any) -> ctypes.c_void_p:
    return ctypes.c_void_p(array.ctypes.data)


class _Case:
    """The library holds one map at a time, so a new case ends the one before it."""

    def __init__(self, library: ctypes.CDLL, inputs: dict[str, Any], is_boost: bool) -> None:
        self._library, self._values = library, inputs["values"]
        keys, queries = inputs["keys"], inputs["queries"]
        sizes = ctypes.c_int64(len(keys)), ctypes.c_int64(keys.itemsize)
        library.Start(is_boost, keys.dtype.kind == "S", _pointer(keys), _pointer(queries), *sizes)

    def clear(self) -> None:
        self._library.Clear()

    def insert(self) -> None:
        self._library.Insert(_pointer(self._values))

    def find(self, threads: int) -> Any:
        found = np.empty_like(self._values)
        self._library.Find(_pointer(found), threads)
        return found


def _fastest(library: str, folders: list[str], seconds: Callable[[_Case], float]) -> dict[str, object]:
    os.environ["OMP_PROC_BIND"] = "true"  # Two of OpenMP's threads on one core wait for each other by spinning.
    loaded = ctypes.CDLL(library)

    def fastest(folder: str) -> float:
        inputs, times, answers = read_inputs(folder), [], []
        for is_boost in False, True:
            case = _Case(loaded, inputs, is_boost)
            times.append(seconds(case))
            answers.append(case.find(threads=1))
        if not np.array_equal(*answers):
            raise ValueError("the two flat maps found different values")
        write_outputs(folder, values=answers[0])
        return min(times)

    versions = dict(file.name.split("_")[:2] for file in Path(library).parent.glob("*-dev_*.deb"))
    return {"seconds": [fastest(folder) for folder in folders], "versions": versions}


def find(library: str, folders: list[str], budget: float, threads: int) -> dict[str, object]:
    """On one thread or on `threads`, whichever is faster."""

    def seconds(case: _Case) -> float:
        case.insert()
        return min(typical_seconds(budget, partial(case.find, count)) for count in {1, threads})

    return _fastest(library, folders, seconds)


def insert(library: str, folders: list[str], budget: float) -> dict[str, object]:
    return _fastest(library, folders, lambda case: typical_seconds(budget, case.insert, prepare=case.clear))


if __name__ == "__main__":
    main(find, insert)
