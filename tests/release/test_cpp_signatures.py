"""A C++ program written against a release still compiles: signatures.inc uses each signature that was ever recorded."""

import subprocess
from pathlib import Path

from cpp_signatures import includes, statements

HEADERS = Path(__file__).resolve().parents[2] / "include"
RECORD = Path(__file__).with_name("signatures.inc")
PROGRAM = """
#include <type_traits>
#define HAS_TYPE(expression, ...) static_assert(std::is_same_v<decltype(expression), __VA_ARGS__>)
#define BEGINS_WITH(type, ...) static_assert(std::is_same_v<decltype(type{__VA_ARGS__}), type>)
namespace walnut {
template <typename T> T Any();
#include "signatures.inc"
}
"""


def compile_against(folder):
    command = ["c++", "-std=c++20", "-fsyntax-only", "-w", f"-I{folder}", f"-I{RECORD.parent}", "-x", "c++", "-"]
    return subprocess.run(command, input=includes(folder) + PROGRAM, capture_output=True, text=True, check=False)


def test_every_recorded_signature_compiles(is_recording):
    if is_recording:
        RECORD.write_text("\n".join(sorted({*RECORD.read_text().splitlines(), *statements(HEADERS)})) + "\n")
    compiled = compile_against(HEADERS)
    assert compiled.returncode == 0, compiled.stderr[:4000]


def test_a_changed_signature_does_not(tmp_path):
    changes = {
        "Similar(std::string_view item, const ListOptions& options = {})": "Similar(std::string_view item, int n)",
        "std::optional<int32_t> FindUser(": "int32_t FindUser(",
        "struct RowRange {": "struct RowRange { std::string name;",
    }
    (tmp_path / "walnut").mkdir()
    for path in HEADERS.glob("walnut/*.h"):
        text = path.read_text()
        for old, new in changes.items():
            text = text.replace(old, new)
        (tmp_path / "walnut" / path.name).write_text(text)
    errors = compile_against(tmp_path).stderr
    assert [name for name in (".Similar(", ".FindUser(", "RowRange::begin") if name not in errors] == []
