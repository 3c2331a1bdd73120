"""The conditions that all contestants share."""

import json
import platform
import re
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TypeVar

from harness.ceilings import Ceilings
from harness.processes import ROOT, Outcome, conda_python_with, python_with, run, serving

T = TypeVar("T")
MPIRUN = (
    "mpirun",
    "--allow-run-as-root",
    "--oversubscribe",
    "--bind-to",
    "none",
    "--mca",
    "btl",
    "self,vader",
    "--mca",
    "oob_tcp_if_include",
    "lo",
)


def skip(what: str, reason: str) -> None:
    print(f"Skipping {what}: {reason}", file=sys.stderr)


class Arena:
    def __init__(self, arguments: Namespace, folder: Path) -> None:
        self._arguments = arguments
        self.folder = folder
        self.threads: int = arguments.threads
        self.scale: float = arguments.scale
        self.peer_versions: dict[str, str] = {}

    def conditions(self) -> dict[str, object]:
        cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        return {
            "cpu": cpu[1] if cpu else platform.machine(),
            **self.contestant("about").json,
            "threads": self.threads,
            "repeats": self._arguments.repeats,
            "scale": self.scale,
        }

    def tensorflow1(self) -> str | None:
        """A Python with TensorFlow 1.14, if one can be had."""
        return self._arguments.tensorflow1 or conda_python_with("bench/requirements-tensorflow1.txt", ".venv-tf1")

    def lightfm(self) -> str | None:
        """A Python with LightFM, if one can be had."""
        return self._arguments.lightfm or conda_python_with("bench/requirements-lightfm.yml", ".venv-lightfm")

    def ceilings(self) -> Ceilings:
        seconds = min(self.scale, 1) * self._arguments.ceiling_seconds
        return Ceilings(*(self.contestant("ceilings", threads, seconds).json for threads in (1, self.threads)))

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.scale))

    def sample(self, users: int = 136_677, items: int = 20_108, events: int = 10_000_000) -> Path:
        """A synthetic log, by default as large as the usual cut of MovieLens 20M."""
        log = self.folder / f"sample-{users}-{items}-{events}.csv"
        if not log.exists():
            items = max(1, round(items * self.scale**0.5))  # A small log must still leave each user items to pick.
            self.walnut("sample", "-o", log, users=self.scaled(users), items=items, events=self.scaled(events))
        return log

    def in_turns(self, contestants: Mapping[str, Callable[[], T]]) -> dict[str, list[T]]:
        """Alternates, so that a change in the machine's speed falls on all alike.

        A contestant that has run for long takes no more turns: its time is a mean over many such changes already.
        """
        results: dict[str, list[T]] = {name: [] for name in contestants}
        spent = dict.fromkeys(contestants, 0.0)
        for _ in range(self._arguments.repeats):
            for name, contestant in contestants.items():
                if spent[name] < self._arguments.enough_seconds:
                    start = time.perf_counter()
                    results[name].append(contestant())
                    spent[name] += time.perf_counter() - start
        return results

    def has_cluster(self) -> bool:
        return bool((self._arguments.bin / "walnut-cluster").exists())

    def walnut(self, *words: object, ranks: int = 0, **flags: object) -> Outcome:
        """With `ranks`, it is walnut-cluster, and they share the threads."""
        if words[0] != "export":
            flags["threads"] = max(1, self.threads // max(ranks, 1))
        spelled = [word for name, value in flags.items() for word in ("--" + name.replace("_", "-"), value)]
        program = (
            [*MPIRUN, "-n", ranks, self._arguments.bin / "walnut-cluster"]
            if ranks
            else [self._arguments.bin / "walnut"]
        )
        return run([*program, *words, *spelled])

    def contestant(self, *words: object) -> Outcome:
        """Runs bench/native."""
        # Two of oneDNN's threads on one core wait for each other by spinning, and take a hundred times as long.
        openmp = {"OMP_NUM_THREADS": str(self.threads), "OMP_PROC_BIND": "true"} if words[0] == "onednn" else {}
        return run([self._arguments.bin / "walnut_contestant", *words], openmp)

    def peer(self, module: str, job: str, **arguments: object) -> Outcome:
        """Runs a job of bench/peers."""
        outcome = run(*self._peer_call(module, job, arguments))
        self.peer_versions |= outcome.json.get("versions", {})
        return outcome

    def as_peer(self, module: str, job: str, **arguments: object) -> Outcome:
        """Runs a job of bench/peers in the environment of Walnut's Python package."""
        command, environment = self._peer_call(module, job, arguments)
        return run([ROOT / ".venv/bin/python", *command[1:]], environment)

    def walnut_server(self, model: Path, threads: int, *flags: object) -> AbstractContextManager[str]:
        return serving([self._arguments.bin / "walnut", "serve", model, "--port", 0, "--threads", threads, *flags])

    def peer_server(self, module: str, job: str, **arguments: object) -> AbstractContextManager[str]:
        return serving(*self._peer_call(module, job, arguments))

    def _peer_call(self, module: str, job: str, arguments: Mapping[str, object]) -> tuple[list[str], dict[str, str]]:
        environment = {
            "PYTHONPATH": str(ROOT / "bench"),
            "OMP_NUM_THREADS": str(self.threads),  # Arrow reads it too.
            "OPENBLAS_NUM_THREADS": "1",  # As implicit asks: it runs threads of its own.
        }
        command = [self._python_for(module), "-m", f"peers.{module}", job, json.dumps(arguments, default=str)]
        return command, environment

    def _python_for(self, module: str) -> str:
        if module == "tensorflow1":
            return str(self.tensorflow1())
        if module == "lightfm":
            return str(self.lightfm())
        if module == "spark":
            return self._arguments.spark or python_with("bench/requirements-spark.txt", ".venv-spark")
        if module == "pytorch":
            return self._arguments.pytorch or python_with("bench/requirements-pytorch.txt", ".venv-parity")
        return self._arguments.peers or python_with("bench/requirements.txt", ".venv-bench")
