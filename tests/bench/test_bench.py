"""The benchmark's own workings, on the suites that need no peer installed."""

import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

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
    assert all(rate > 0 for rates in results["ceilings"].values() for rate in rates.values())


def test_real_carts_get_better_lists_than_the_cosine_of_baskets_gives(tmp_path, public_data):
    done = bench("carts", "--scale", "0.0005", "--threads", "1", "--json", tmp_path / "results.json")
    assert done.returncode == 0, done.stderr
    rows = json.loads((tmp_path / "results.json").read_text())["rows"]
    for row, goal in zip(rows, (0.186, 0.239), strict=True):
        assert row["walnut"] >= max(row["other"], goal)


def test_a_report_shows_a_short_row_as_short_and_its_label_as_text(tmp_path):
    row = {"suite": "read", "job": "<b>|&", "unit": "seconds", "walnut": 1, "other": 2.99, "against": "pandas"}
    row |= {"ratio": 2.99, "target": 3, "met": False, "losses": None, "share": {"value": 0.5, "ceiling": "memory"}}
    results = tmp_path / "results.json"
    results.write_text(json.dumps({"cpu": "A & B", "simd": "avx2", "threads": 2, "scale": 1, "rows": [row]}))
    table, chart = (
        subprocess.check_output([sys.executable, BENCH / "report.py", form, results], text=True)
        for form in ("table", "chart")
    )
    assert table.splitlines()[2] == r"| &lt;b&gt;\|&amp; | 1 s | 2.99 s: pandas | 2.9x, short | 3x | 50% of memory |  |"
    assert {"<b>|& · pandas", "2.9x, short"} <= set(ElementTree.fromstring(chart).itertext())


def test_a_chart_shows_each_job_against_its_strongest_peer(tmp_path):
    row = {"suite": "epochs", "job": "epoch", "unit": "seconds", "target": 3, "met": True}
    rows = [row | {"against": "weak", "ratio": 12}, row | {"against": "strong", "ratio": 9}]
    results = tmp_path / "results.json"
    results.write_text(json.dumps({"cpu": "A", "simd": "avx2", "threads": 2, "scale": 1, "rows": rows}))
    chart = subprocess.check_output([sys.executable, BENCH / "report.py", "chart", results], text=True)
    assert [text for text in ElementTree.fromstring(chart).itertext() if "·" in text] == ["epoch · strong"]


def test_a_peer_that_cannot_run_fails_the_run():
    done = bench("read", "--scale", "0.0005", "--peers", "absent-python")
    assert done.returncode == 1
    assert "cannot run absent-python" in done.stderr
