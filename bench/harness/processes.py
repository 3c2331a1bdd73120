"""Child processes, with their time and peak memory, and the Python environments that the peers run in."""

import contextlib
import functools
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]


class BenchError(Exception):
    """A contestant failed, or two sides did not compute the same thing."""


@dataclass(frozen=True)
class Outcome:
    output: str
    seconds: float  # From the start of the process to its end.
    peak_bytes: int

    @property
    def json(self) -> Any:
        return json.loads(self.output)


def run(command: Sequence[object], environment: Mapping[str, str] | None = None) -> Outcome:
    words = [str(word) for word in command]
    # A child's peak memory starts from this process's peak, which an earlier suite may have raised. "5" resets that.
    Path("/proc/self/clear_refs").write_text("5")
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+", errors="replace") as errors:
        start = time.perf_counter()
        try:
            child = subprocess.Popen(words, stdout=output, stderr=errors, env={**os.environ, **(environment or {})})
        except OSError as error:
            raise BenchError(f"cannot run {words[0]}: {error.strerror}") from error
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if child.returncode != 0:
            raise BenchError(f"{shlex.join(words)} ended with status {child.returncode}:\n{errors.read()[-2000:]}")
        return Outcome(output.read(), seconds, usage.ru_maxrss * 1024)


@contextlib.contextmanager
def serving(command: Sequence[object], environment: Mapping[str, str] | None = None) -> Iterator[str]:
    """Runs a server until the block ends, and gives the address that it names on standard error."""
    words = [str(word) for word in command]
    variables = {**os.environ, **(environment or {})}
    try:
        child = subprocess.Popen(words, stderr=subprocess.PIPE, text=True, env=variables, start_new_session=True)
    except OSError as error:
        raise BenchError(f"cannot run {words[0]}: {error.strerror}") from error
    with child:
        try:
            said = ""
            for line in child.stderr or ():
                said += line
                if address := re.search(r"http://127\.0\.0\.1:\d+", line):
                    yield address[0]
                    return
            raise BenchError(f"{shlex.join(words)} did not start:\n{said[-2000:]}")
        finally:
            os.killpg(child.pid, signal.SIGKILL)  # The group is its own, and has its workers.


@functools.cache
def python_with(requirements: str, folder: str) -> str:
    """The interpreter of a virtual environment in the checkout, which is made or completed if need be."""
    python = ROOT / folder / "bin/python"
    if not python.exists():
        print(f"Installing {requirements} in {folder}", file=sys.stderr)
        run([sys.executable, "-m", "venv", ROOT / folder])
    run([python, "-m", "pip", "install", "--quiet", "--requirement", ROOT / requirements])
    return str(python)


@functools.cache
def conda_python_with(requirements: str, folder: str) -> str | None:
    """The same from conda-forge, for what pip no longer has. None if it has to be made and there is no micromamba."""
    python = ROOT / folder / "bin/python"
    if not python.exists():
        if not shutil.which("micromamba"):
            return None
        print(f"Installing {requirements} in {folder}", file=sys.stderr)
        only_conda_forge = "--override-channels", "--channel", "conda-forge"
        run(
            [
                "micromamba",
                "create",
                "--yes",
                *only_conda_forge,
                "--prefix",
                ROOT / folder,
                "--file",
                ROOT / requirements,
            ]
        )
    return str(python)
