"""Runs the sh, python and cpp blocks of the README and the docs, each page in order and in an empty folder.

A page's python blocks share their names. A cpp block is a whole program, built against the installed library.

Commands that install, rebuild or test the project belong to a checkout and not to that folder, so they are left out:
see `needs_the_checkout`. Of those, the targets of `make` are checked to exist.
"""

import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
import walnut

ROOT = Path(__file__).resolve().parents[2]
FENCE = re.compile(r"^(?P<indent> *)```(?P<language>\w*)\n(?P<code>.*?)^(?P=indent)```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^(?:.*\\\n)*.*\n", re.MULTILINE)
SETUP = re.compile(r"(make|cmake|ctest|git|sudo|apt|apt-get|(python3? -m )?pip|python3? -m venv|cd walnut)\s")
IN_CHECKOUT = re.compile(r"((\.|source|python3?) )?(\.ci|\.venv|bench|fuzz|tools)/")


class Block(NamedTuple):
    page: Path
    line: int
    language: str
    code: str

    @property
    def name(self):
        return f"{self.page.parent.name}_{self.page.stem}_{self.line}"


def blocks_of(page):
    text = page.read_text()
    return [
        Block(
            page,
            text.count("\n", 0, found.start("code")) + 1,
            found["language"],
            re.sub(f"(?m)^{found['indent']}", "", found["code"]),
        )
        for found in FENCE.finditer(text)
    ]


PAGES = {
    str(page.relative_to(ROOT)): blocks_of(page) for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
}
BLOCKS = [block for blocks in PAGES.values() for block in blocks]
RUN = ("sh", "python", "cpp")


def needs_the_checkout(command):
    command = re.sub(r"^(\w+=\S* )*", "", command)
    return bool(SETUP.match(command) or IN_CHECKOUT.match(command))


def run(*command):
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, f"{command[-1]}\n{result.stdout[-2000:]}{result.stderr}"


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """The folder with an executable for each cpp block."""
    folder = tmp_path_factory.mktemp("programs")
    project = ["cmake_minimum_required(VERSION 3.25)", "project(docs CXX)", "find_package(walnut REQUIRED)"]
    for block in (block for block in BLOCKS if block.language == "cpp"):
        (folder / f"{block.name}.cc").write_text(f'#line {block.line} "{block.page}"\n{block.code}')
        project += [
            f"add_executable({block.name} {block.name}.cc)",
            f"target_link_libraries({block.name} walnut::walnut)",
        ]
    (folder / "CMakeLists.txt").write_text("\n".join(project))
    run("cmake", "--install", ROOT / "build", "--component", "walnut", "--prefix", folder / "prefix")
    run("cmake", "-G", "Ninja", "-S", folder, "-B", folder / "build", f"-DCMAKE_PREFIX_PATH={folder / 'prefix'}")
    return folder / "build"


@pytest.mark.parametrize("page", [page for page, blocks in PAGES.items() if any(b.language in RUN for b in blocks)])
def test_page(page, tmp_path, monkeypatch, request):
    monkeypatch.setenv("PATH", f"{ROOT / 'build/bin'}:{Path(sys.executable).parent}", prepend=":")
    (tmp_path / "build").mkdir()
    (tmp_path / "build/bin").symlink_to(ROOT / "build/bin")
    walnut.clear_tables()
    names = {"__name__": "__main__"}
    for block in PAGES[page]:
        if block.language == "sh":
            commands = (command for command in COMMAND.findall(block.code) if not needs_the_checkout(command))
            run("bash", "-e", "-c", "".join(commands))
        elif block.language == "python":
            exec(compile("\n" * (block.line - 1) + block.code, os.fspath(block.page), "exec"), names)
        elif block.language == "cpp":
            folder = request.getfixturevalue("programs")
            run("cmake", "--build", folder, "--target", block.name)
            run(folder / block.name)


def test_no_block_escapes_under_another_language():
    known = (*RUN, "text", "console", "json", "cmake", "")
    assert [f"{block.page.name}:{block.line}" for block in BLOCKS if block.language not in known] == []


def test_the_make_targets_exist():
    rules = (ROOT / "Makefile").read_text() + (ROOT / "python/python.mk").read_text()
    named = {target for block in BLOCKS for target in re.findall(r"(?m)^(?:\$ )?make ([a-z-]+)", block.code)}
    assert named <= set(re.findall(r"(?m)^([a-z-]+):", rules))
