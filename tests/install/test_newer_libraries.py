"""Catches what builds with the oldest libraries that Walnut supports, and would fail with newer ones."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FOLDERS = ("bench", "examples", "fuzz", "python", "src", "tests")


def test_each_user_of_fmt_join_includes_its_header():
    """fmt 11 moved it from format.h to ranges.h."""
    sources = [path for folder in FOLDERS for kind in ("*.h", "*.cc") for path in (ROOT / folder).rglob(kind)]
    users = [path for path in sources if "fmt::join" in path.read_text()]
    assert users
    assert [path for path in users if "#include <fmt/ranges.h>" not in path.read_text()] == []
