#!/usr/bin/env python3
"""Checks that each folder under src/ includes only from the layers below it, and public headers only each other."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Lowest first. Folders in one row may not include each other.
LAYERS = ["core", "io", "kernels tables", "graph", "ops", "als data", "models", "eval", "jobs", "serve cluster", "cli"]
LEVEL = {folder: level for level, row in enumerate(LAYERS) for folder in row.split()}
INCLUDE = re.compile(r'^#include ([<"])(.+?)[>"]', re.MULTILINE)


def violations() -> Iterator[str]:
    for path in sorted((ROOT / "src").glob("*/**/*.[ch]*")):
        folder = path.relative_to(ROOT / "src").parts[0]
        for bracket, header in INCLUDE.findall(path.read_text()):
            used = header.split("/")[0]
            is_ours = bracket == '"' and not header.endswith(".inc")  # The build makes those.
            if is_ours and used not in (folder, "walnut") and LEVEL.get(used, len(LAYERS)) >= LEVEL[folder]:
                yield f"{path.relative_to(ROOT)}: {folder}/ may not include {header}"
    for path in sorted((ROOT / "include/walnut").rglob("*.h")):
        for bracket, header in INCLUDE.findall(path.read_text()):
            is_standard = bracket == "<" and header.isidentifier()
            if not is_standard and not header.startswith("walnut/"):
                yield f"{path.relative_to(ROOT)}: a public header may not include {header}"


if __name__ == "__main__":
    sys.exit("\n".join(violations()) or 0)
