#!/usr/bin/env python3
"""Checks the structure that docs/architecture.md describes: which folder may include which, and who may name a kind."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Lowest first. Folders in one row may not include each other.
LAYERS = [
    "core",
    "io",
    "kernels tables formats",
    "graph",
    "ops",
    "als data",
    "models",
    "eval",
    "jobs",
    "serve cluster",
    "cli",
]
LEVEL = {folder: level for level, row in enumerate(LAYERS) for folder in row.split()}
INCLUDE = re.compile(r'^#include ([<"])(.+?)[>"]', re.MULTILINE)
NAMED_KIND = re.compile(r"ModelKind::k\w+")

# Each rule is a pattern for the including file, a pattern for the header, and the reason to forbid it.
RULES = [
    (
        r"(?!models/kinds/|models/kind\.cc|cluster/(kinds\.cc|wals/|sequence/))",
        r"models/kinds/",
        "only the registry and the cluster's own fits may know a kind",
    ),
    (r"models/(?!retrieval/|kinds/)", r"models/retrieval/", "lists are made on top of a model"),
    (r"models/catalogue/", r"models/(?!catalogue/)", "the catalogue knows nothing of the rest of a model"),
    (r"(serve|jobs|cli)/", r"models/model_data\.h", "a front end asks through Model and models/retrieval"),
    (r"data/read/text/", r"data/read/(?!text/|limits\.h)", "decoding text is the reader's first stage"),
]
SHARED_BY_KINDS = "alternating"


def kind_of(name: str) -> str | None:
    """The kind in whose folder a file lies."""
    found = re.match(r"models/kinds/(\w+)/", name)
    return found[1] if found and found[1] != SHARED_BY_KINDS else None


def fault_in_include(name: str, header: str) -> str | None:
    """Why the file may not include the header, if it may not. Both paths are relative to src/."""
    folder, used = name.split("/")[0], header.split("/")[0]
    if used not in (folder, "walnut") and LEVEL.get(used, len(LAYERS)) >= LEVEL[folder]:
        return f"{used}/ is not below {folder}/"
    if name.startswith("models/kinds/") and not kind_of(name) and kind_of(header):
        return "what kinds share may not depend on one of them"
    return next((why for who, what, why in RULES if re.match(who, name) and re.match(what, header)), None)


def violations(root: Path) -> Iterator[str]:
    for path in sorted((root / "src").glob("*/**/*.[ch]*")):
        name, text = path.relative_to(root / "src").as_posix(), path.read_text()
        for bracket, header in INCLUDE.findall(text):
            is_ours = bracket == '"' and not header.endswith(".inc")  # The build makes those.
            if is_ours and (fault := fault_in_include(name, header)):
                yield f"src/{name} may not include {header}: {fault}"
        if not name.startswith("models/kinds/"):
            yield from (f"src/{name} names {kind}: ask its KindDef instead" for kind in NAMED_KIND.findall(text))
    for path in sorted((root / "include/walnut").rglob("*.h")):
        for bracket, header in INCLUDE.findall(path.read_text()):
            is_standard = bracket == "<" and header.isidentifier()
            if not is_standard and not header.startswith("walnut/"):
                yield f"{path.relative_to(root)}: a public header may not include {header}"


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(sys.argv[1]) if sys.argv[1:] else ROOT)) or 0)
