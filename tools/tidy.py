#!/usr/bin/env python3
"""Runs clang-tidy on the sources of a configured build, skipping those that passed with the same contents.

Usage: tools/tidy.py [PATH...]    Without paths, every source in build/compile_commands.json.
"""

import functools
import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TIDY = os.environ.get("CLANG_TIDY", "clang-tidy-19")
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "walnut/tidy"
INCLUDE = re.compile(r'^#include [<"](.+?)[>"]', re.MULTILINE)


@functools.cache
def direct_includes(path: Path) -> list[Path]:
    folders = [path.parent, ROOT, *(ROOT / name for name in ("include", "src", "tests", "python"))]
    candidates = (folder / name for name in INCLUDE.findall(path.read_text()) for folder in folders)
    return [candidate for candidate in candidates if candidate.is_file()]


def fingerprint(source: Path) -> str:
    """Covers the source, every header of the project that it reaches, and the checks."""
    reached, pending = {ROOT / ".clang-tidy"}, [source]
    while pending:
        if (path := pending.pop()) not in reached:
            reached.add(path)
            pending += direct_includes(path)
    return hashlib.sha256(b"\0".join([TIDY.encode(), *(path.read_bytes() for path in sorted(reached))])).hexdigest()


def passes(source: Path) -> bool:
    stamp = PASSED / fingerprint(source)
    if stamp.exists():
        return True
    command = [TIDY, "-p", str(ROOT / "build"), "--quiet", "--extra-arg=-w", str(source)]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode == 0:
        stamp.touch()
    else:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    wanted = [Path(path).resolve() for path in sys.argv[1:]] or [ROOT]
    compiled = {Path(entry["file"]) for entry in json.loads((ROOT / "build/compile_commands.json").read_text())}
    ours = (path for path in compiled if path.is_relative_to(ROOT) and path.suffix == ".cc")
    sources = sorted(
        path for path in ours if not path.is_relative_to(ROOT / "build") and any(map(path.is_relative_to, wanted))
    )
    PASSED.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failures = list(pool.map(passes, sources)).count(False)
    print(f"clang-tidy: {len(sources)} sources, {failures} with findings")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
