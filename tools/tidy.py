#!/usr/bin/env python3
"""Runs clang-tidy on the sources of a configured build, skipping those that passed with the same contents.

Most of clang-tidy's time goes into the standard headers, so sources with the same flags are checked in batches, as one
translation unit.

Usage: tools/tidy.py [PATH...]    Without paths, every source in build/compile_commands.json.
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TIDY = os.environ.get("CLANG_TIDY", "clang-tidy-19")
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "walnut/tidy"
INCLUDE = re.compile(r'^#include [<"](.+?)[>"]', re.MULTILINE)
DEFINED_NAME = re.compile(r"^(?!namespace|TEST|INSTANTIATE)\w[\w:<>,&* ]*?[ &*](\w+)(?:\(| =| \{| :| final)", re.M)
BATCH_SIZE = 16


@dataclass
class Batch:
    flags: tuple[str, ...]
    sources: list[Path] = field(default_factory=list)
    names: set[str] = field(default_factory=set)  # What its sources define, which a newcomer must not define again.


@functools.cache
def direct_includes(path: Path) -> list[Path]:
    folders = [path.parent, ROOT, *(ROOT / name for name in ("include", "src", "tests", "python", "bench"))]
    candidates = (folder / name for name in INCLUDE.findall(path.read_text()) for folder in folders)
    return [candidate for candidate in candidates if candidate.is_file()]


@functools.cache
def reached_from(source: Path) -> list[Path]:
    """The source, and every header of the project that it includes."""
    reached, pending = set(), [source]
    while pending:
        if (path := pending.pop()) not in reached:
            reached.add(path)
            pending += direct_includes(path)
    return sorted(reached)


@functools.cache
def stamp(source: Path) -> Path:
    contents = (path.read_bytes() for path in [ROOT / ".clang-tidy", *reached_from(source)])
    return PASSED / hashlib.sha256(b"\0".join([TIDY.encode(), *contents])).hexdigest()


def compiled_sources() -> dict[Path, tuple[str, ...]]:
    """Each source of the project, with the flags that bear on its meaning."""
    sources = {}
    for entry in json.loads((ROOT / "build/compile_commands.json").read_text()):
        path, words = Path(entry["file"]), shlex.split(entry["command"].replace("-isystem ", "-isystem"))
        if path.suffix == ".cc" and path.is_relative_to(ROOT) and not path.is_relative_to(ROOT / "build"):
            sources[path] = tuple(word for word in words if word.startswith(("-D", "-I", "-isystem", "-std")))
    return sources


def make_batches(sources: dict[Path, tuple[str, ...]]) -> list[Batch]:
    batches: list[Batch] = []
    alone: list[Batch] = []
    for source, flags in sorted(sources.items()):
        text = source.read_text()
        if "foreach_target.h" in text:  # Includes itself once for each SIMD target, of which one is enough here.
            alone.append(Batch((*flags, "-DHWY_COMPILE_ONLY_STATIC", "-march=native"), [source]))
            continue
        names = set(DEFINED_NAME.findall(text))
        fitting = (b for b in batches if b.flags == flags and len(b.sources) < BATCH_SIZE and not b.names & names)
        if (batch := next(fitting, None)) is None:
            batches.append(batch := Batch(flags))
        batch.sources.append(source)
        batch.names |= names
    return batches + alone


def passes(batch: Batch) -> bool:
    with tempfile.NamedTemporaryFile("w", suffix=".cc") as joined:
        joined.writelines(f'#include "{source}"  // NOLINT(bugprone-suspicious-include)\n' for source in batch.sources)
        joined.flush()
        unit = joined.name if len(batch.sources) > 1 else batch.sources[0]
        command = [TIDY, "--quiet", f"--config-file={ROOT / '.clang-tidy'}", str(unit), "--", "-w", *batch.flags]
        result = subprocess.run(command, capture_output=True, text=True)

    if "[clang-diagnostic-error]" in result.stdout and len(batch.sources) > 1:  # Perhaps only their names clash.
        return passes(Batch(batch.flags, batch.sources[::2])) & passes(Batch(batch.flags, batch.sources[1::2]))
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
    blamed = [source for source in batch.sources if any(f"{path}:" in result.stdout for path in reached_from(source))]
    if result.returncode == 0 or blamed:
        for source in set(batch.sources) - set(blamed):
            stamp(source).touch()
    return result.returncode == 0


def main() -> int:
    wanted = [Path(path).resolve() for path in sys.argv[1:]] or [ROOT]
    sources = {path: flags for path, flags in compiled_sources().items() if any(map(path.is_relative_to, wanted))}
    PASSED.mkdir(parents=True, exist_ok=True)
    batches = make_batches({path: flags for path, flags in sources.items() if not stamp(path).exists()})
    with ThreadPoolExecutor(int(os.environ.get("JOBS", os.cpu_count() or 1))) as pool:
        failures = list(pool.map(passes, batches)).count(False)
    print(f"clang-tidy: {len(sources)} sources, {len(batches)} batches checked, {failures} with findings")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
