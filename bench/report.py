#!/usr/bin/env python3
"""Prints the results of `run.py --json` as a Markdown table, or draws their ratios as an SVG chart."""

import argparse
import json
import math
import sys
from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path
from typing import Any

from harness.ceilings import Share
from harness.rows import spelled

# Each has enough contrast on white and on near black, so the chart needs no background and no second theme.
_INK, _MET, _SHORT = "#747c86", "#2f81d6", "#d0601a"
_WIDTH, _LEFT, _RIGHT, _TOP, _PITCH = 960, 530, 880, 52, 24


def _ratio(row: Any) -> str:
    """Rounded down, so that a row that is short never reads as its target."""
    digits = 0 if row["ratio"] >= 10 else 1 if row["ratio"] >= 2 else 2
    return f"{math.floor(row['ratio'] * 10**digits) / 10**digits:.{digits}f}x" + (", short" * (row["met"] is False))


def table(rows: Sequence[Any]) -> Iterator[str]:
    yield "| Job | Walnut | Peer | Ratio | Target | Share of the ceiling | Loss: Walnut, peer |"
    yield "|---|---|---|---|---|---|---|"
    for row in rows:
        cells = (
            row["job"],
            spelled(row["walnut"], row["unit"]),
            f"{spelled(row['other'], row['unit'])}: {row['against']}",
            _ratio(row),
            f"{row['target']:.3g}x" if row["target"] else "",
            str(Share(**row["share"])) if row["share"] else "",
            ", ".join(f"{loss:.4f}" for loss in row["losses"] or ()),
        )
        yield "| " + " | ".join(escape(cell, quote=False).replace("|", "\\|") for cell in cells) + " |"


def _against_the_strongest(rows: Sequence[Any]) -> list[Any]:
    """Of the rows of one job, keeps that with the lowest ratio."""
    return [row for row in rows if row["ratio"] == min(other["ratio"] for other in rows if other["job"] == row["job"])]


def _text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y + 4.5:.1f}" {style}>{escape(words)}</text>'


def _line(x: float, top: float, bottom: float, style: str) -> str:
    return f'<path d="M{x:.1f} {top}V{bottom}" stroke="{_INK}" {style}/>'


def chart(rows: Sequence[Any], caption: str) -> Iterator[str]:
    """Bars from parity, on a scale of doublings."""
    doublings = [math.log2(row[key]) for row in rows for key in ("ratio", "target")]
    least, most = math.floor(min(0, *doublings)), math.ceil(max(1, *doublings))
    bottom = _TOP + _PITCH * len(rows)
    title = "How many times as fast as its peer Walnut is"

    def x_of(ratio: float) -> float:
        return _LEFT + (_RIGHT - _LEFT) * (math.log2(ratio) - least) / (most - least)

    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {bottom + 36}" width="{_WIDTH}" role="img" '
        f'font-family="system-ui, sans-serif" font-size="13" fill="{_INK}">'
    )
    yield f"<title>{title}</title>"
    yield _text(0, 12, title, 'font-size="15" font-weight="600"')
    for tick in (2.0**power for power in range(least, most + 1)):
        yield _line(x_of(tick), _TOP - 2, bottom, f'opacity="{1 if tick == 1 else 0.25}"')
        yield _text(x_of(tick), _TOP - 14, f"{tick:g}x", 'text-anchor="middle"')
    for number, row in enumerate(rows):
        y = _TOP + _PITCH * number + _PITCH // 2
        start, end = sorted((x_of(1), x_of(row["ratio"])))
        fill = f'fill="{_MET if row["met"] else _SHORT}"'
        yield _text(_LEFT - 12, y, f"{row['job']} · {row['against']}", 'text-anchor="end"')
        yield f'<rect x="{start:.1f}" y="{y - 6}" width="{end - start:.1f}" height="12" {fill}/>'
        yield _line(x_of(row["target"]), y - 10, y + 10, 'stroke-width="3"')
        yield _text(max(end, x_of(row["target"])) + 8, y, _ratio(row), f'{fill} font-weight="600"')
    yield _text(0, bottom + 22, f"The upright mark on each row is its target. {caption}", 'font-size="12"')
    yield "</svg>"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("form", choices=("table", "chart"), help="a chart has the times whose target is 1x or more")
    parser.add_argument("results", type=Path)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help="default: all")
    arguments = parser.parse_args()
    try:
        results = json.loads(arguments.results.read_text())
    except (OSError, ValueError) as error:
        sys.exit(f"cannot read {arguments.results}: {error}")
    if absent := set(arguments.suites) - {row["suite"] for row in results["rows"]}:
        sys.exit(f"{arguments.results} has no rows of {', '.join(sorted(absent))}")
    rows = [row for row in results["rows"] if not arguments.suites or row["suite"] in arguments.suites]
    if arguments.form == "table":
        print(*table(rows), sep="\n")
    elif timed := [row for row in rows if row["unit"] == "seconds" and (row["target"] or 0) >= 1]:
        caption = "{cpu}, {simd}, threads: {threads}.".format(**results)
        caption += f" Sizes scaled by {results['scale']:g}." * (results["scale"] != 1)
        print(*chart(_against_the_strongest(timed), caption), sep="\n")
    else:
        sys.exit(f"{arguments.results} has no time with a target to draw")


if __name__ == "__main__":
    main()
