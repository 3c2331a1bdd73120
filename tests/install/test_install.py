"""A program outside the checkout builds against the installed library."""

import re
import shutil
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]


def run(*command, folder):
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_find_package_runs_a_graph_then_trains_and_recommends(tmp_path):
    run("cmake", "--install", ROOT / "build", "--component", "walnut", "--prefix", tmp_path / "first", folder=tmp_path)
    prefix = (tmp_path / "first").rename(tmp_path / "moved")
    checkout = re.compile(rf"{re.escape(str(ROOT))}(?![\w-])")  # A checkout in /walnut is not /walnut-targets.cmake.
    assert not any(checkout.search(file.read_text()) for file in prefix.rglob("*.cmake"))

    source = shutil.copytree(HERE / "program", tmp_path / "program")
    run("cmake", "-G", "Ninja", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", folder=source)
    run("cmake", "--build", "build", folder=source)

    run(prefix / "bin/walnut", "sample", "-o", "events.csv", "--events", "5000", folder=source)
    product, *items = run(source / "build/program", "events.csv", "m.walnut", folder=source).splitlines()
    assert product == "11"
    table = run(prefix / "bin/walnut", "recommend", "m.walnut", "--user", "1", folder=source).splitlines()
    assert len(items) == 10
    assert items == [row.split(",")[2] for row in table[1:]]
