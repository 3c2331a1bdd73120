"""Threads and progress."""

import contextlib
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from typing import TypeAlias

from walnut import _native
from walnut._arrays import integer
from walnut._errors import Error

Report: TypeAlias = Callable[[str, int, int], object]
Progress: TypeAlias = bool | Report | None
"""True for a bar, False for none, None for one in a terminal or notebook, or a function of (stage, done, total)."""


def set_threads(threads: int) -> None:
    """Sets the number of threads for every call that is not given its own. Zero, the default, is one for each core."""
    _native.set_threads(integer(threads, "threads", bits=32))


def simd_target() -> str:
    """The instruction set in use, such as "avx2". The environment variable WALNUT_ISA picks another."""
    return _native.simd_target()


def is_shown(progress: Progress) -> bool:
    if progress is not None:
        return progress is True
    in_notebook = type(sys.stderr).__module__.startswith(("ipykernel.", "marimo."))
    return in_notebook or (sys.stderr is not None and sys.stderr.isatty())


class _Bar:
    """One line of standard error, redrawn in place. Work that ends within a moment draws nothing."""

    _CELLS = 24

    def __init__(self) -> None:
        self._next_draw = time.monotonic() + 0.2
        self._width = 0

    def __call__(self, stage: str, done: int, total: int) -> None:
        if (now := time.monotonic()) < self._next_draw:
            return
        self._next_draw = now + 0.1
        if total <= 0:
            self._draw(f"{stage}...")
            return
        share = min(done / total, 1)
        self._draw(f"{stage} [{'#' * round(share * self._CELLS):.<{self._CELLS}}] {share:4.0%}")

    def clear(self) -> None:
        if self._width:
            self._draw("", end="\r")

    def _draw(self, line: str, end: str = "") -> None:
        line = line[: shutil.get_terminal_size().columns - 1]
        print(f"\r{line:{self._width or 1}}", end=end, file=sys.stderr, flush=True)
        self._width = len(line)


@contextlib.contextmanager
def reporting(progress: Progress) -> Iterator[Report | None]:
    if not (isinstance(progress, bool | None) or callable(progress)):
        raise Error(f"expected progress to be True, False, None or a function, got {progress!r}")
    if not is_shown(progress):
        yield progress if callable(progress) else None
        return
    bar = _Bar()
    try:
        yield bar
    finally:
        bar.clear()
