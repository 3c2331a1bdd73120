"""The benchmark's own workings, on the suites that need no peer installed."""

import json
import subprocess
import sys
from pathlib import Path

BENCH = Path(__file__).resolve().parents[2] / "bench"


def bench(*words):
    command = [sys.executable, BENCH / "run.py", "--peers", sys.executable, "--repeats", "1", *words]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_a_run_prints_its_rows_and_writes_them_as_json(tmp_path):
    done = bench("scaling", "fc", "--scale", "0.0005", "--threads", "1", "--json", tmp_path / "results.json")
    assert done.returncode == 0, done.stderr
    results = json.loads((tmp_path / "results.json").read_text())
    assert [row["suite"] for row in results["rows"]] == ["scaling"] * 2 + ["fc"] * 2 * results["onednn"]
    for row in results["rows"]:
        assert row["job"] in done.stdout
        assert row["ratio"] == row["other"] / row["walnut"]


def test_a_peer_that_cannot_run_fails_the_run():
    done = bench("read", "--scale", "0.0005", "--peers", "absent-python")
    assert done.returncode == 1
    assert "cannot run absent-python" in done.stderr
