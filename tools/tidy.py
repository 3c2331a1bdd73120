#!/usr/bin/env python3
"""Runs clang-tidy on the translation units of a configured build, skipping those that passed with the same contents.

Most units are a whole folder of sources, so the standard headers are read once for each.

Usage: tools/tidy.py [PATH...]    Without paths, every unit in build/compile_commands.json.
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TIDY = os.environ.get("CLANG_TIDY", "clang-tidy-22")  # From version 22 on, its checks skip the system's headers.
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "walnut/tidy"
INCLUDE = re.compile(r'^#include [<"](.+?)[>"]', re.MULTILINE)


@dataclass(frozen=True)
class Unit:
    file: Path  # A source, or a file that the build wrote to include the sources of one folder.
    sources: tuple[Path, ...]
    flags: tuple[str, ...]  # Only those that bear on the code's meaning.

    @functools.cached_property
    def stamp(self) -> Path:
        contents = (path.read_bytes() for path in [ROOT / ".clang-tidy", *reached_from(self.sources)])
        return PASSED / hashlib.sha256(b"\0".join([TIDY.encode(), *contents])).hexdigest()


@functools.cache
def direct_includes(path: Path) -> list[Path]:
    folders = [path.parent, ROOT, *(ROOT / name for name in ("include", "src", "tests", "python", "bench"))]
    candidates = (folder / name for name in INCLUDE.findall(path.read_text()) for folder in folders)
    return [candidate for candidate in candidates if candidate.is_file()]


def reached_from(sources: tuple[Path, ...]) -> list[Path]:
    """The sources, and every header of the project that they include."""
    reached, pending = set(), list(sources)
    while pending:
        if (path := pending.pop()) not in reached:
            reached.add(path)
            pending += direct_includes(path)
    return sorted(reached)


def is_ours(path: Path) -> bool:
    return path.suffix == ".cc" and path.is_relative_to(ROOT) and not path.is_relative_to(ROOT / "build")


def compiled_units() -> list[Unit]:
    units = {}
    for entry in json.loads((ROOT / "build/compile_commands.json").read_text()):
        file, words = Path(entry["file"]), shlex.split(entry["command"].replace("-isystem ", "-isystem"))
        sources = tuple(
            filter(is_ours, map(Path, INCLUDE.findall(file.read_text())) if "Unity" in file.parts else [file])
        )
        flags = tuple(word for word in words if word.startswith(("-D", "-I", "-isystem", "-std")))
        if "foreach_target.h" in file.read_text():  # Such a source includes itself for each SIMD target. One will do.
            flags += ("-DHWY_COMPILE_ONLY_STATIC", "-march=native")
        if sources:
            units[sources] = Unit(file, sources, flags)
    return list(units.values())


def passes(unit: Unit) -> bool:
    stamp = unit.stamp  # Taken first, in case a source changes during the check.
    options = ["--quiet", f"--config-file={ROOT / '.clang-tidy'}", "--checks=-bugprone-suspicious-include"]
    result = subprocess.run([TIDY, *options, unit.file, "--", "-w", *unit.flags], capture_output=True, text=True)
    if result.returncode == 0:
        stamp.touch()
    else:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    wanted = [Path(path).resolve() for path in sys.argv[1:]] or [ROOT]
    units = [u for u in compiled_units() if any(source.is_relative_to(path) for source in u.sources for path in wanted)]
    PASSED.mkdir(parents=True, exist_ok=True)
    changed = [unit for unit in units if not unit.stamp.exists()]
    with ThreadPoolExecutor(int(os.environ.get("JOBS", os.cpu_count() or 1))) as pool:
        failures = list(pool.map(passes, changed)).count(False)
    print(f"clang-tidy: {len(units)} units, {len(changed)} checked, {failures} with findings")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
