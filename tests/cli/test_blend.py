"""--model blend and --model neighbours from end to end."""

import struct
from pathlib import Path

import pytest

BLEND = ("--model", "blend", "--factors", 8, "--epochs", 2, "--effort", "quick")


@pytest.fixture(scope="module")
def trained(walnut, tmp_path_factory):
    """A log, a blend of it, and the summary of its training."""
    folder = tmp_path_factory.mktemp("blend")
    walnut("sample", "-o", folder / "log.csv", "--users", 150, "--items", 100, "--events", 3000)
    summary = walnut.json("train", folder / "log.csv", "-o", folder / "model", *BLEND, "--ranker", "network")
    return folder / "log.csv", folder / "model", summary


def version_of(path):
    data = Path(path).read_bytes()
    header = data[8 : 8 + struct.unpack("<Q", data[:8])[0]]
    return int(header.split(b'"version":"')[1].split(b'"')[0])


def test_the_summary_and_the_report_show_each_part_and_the_signals(walnut, trained):
    log, model, summary = trained
    ranker = summary["ranker"]
    assert ranker["chosen"] == "network" and summary["tuning"]["trials"]
    assert {"WALS", "neighbours", "popularity", "network"} <= {score["name"] for score in ranker["scores"]}
    assert "item neighbours" in {group["name"] for group in ranker["signals"]}
    assert walnut.json("inspect", model)["ranker"] == ranker
    text = walnut("inspect", model).stdout
    walnut("evaluate", model, "--test", log, "--include-seen", "--report", "report.html")
    for score in ranker["scores"]:
        assert f"{score['new_items']:.4f}" in text
        assert f"{score['new_items']:.4f}" in Path("report.html").read_text()


def test_its_settings_train_it_again(walnut, trained):
    log, model, _ = trained
    walnut("train", log, "-o", "copied", "--settings-from", model, "--threads", 1)
    assert Path("copied").read_bytes() == model.read_bytes()


def test_an_explanation_has_reasons_and_adds_up(walnut, trained):
    _, model, _ = trained
    history = ("--history", "jazz-1", "jazz-2")
    [best] = walnut.lines("recommend", model, *history, "-n", 1)
    parts = walnut.lines("explain", model, *history, "--item", best["item"])
    assert sum(part["contribution"] for part in parts) == pytest.approx(best["score"], abs=1e-4)
    assert "in the history once" in walnut("explain", model, *history, "--item", "jazz-1", "--format", "table").stdout
    assert "in the history once" in walnut("explain", model, *history, "--item", "jazz-1", "--format", "csv").stderr


def test_a_reason_gives_no_time_for_a_history_without_times(walnut, trained):
    explain = ("explain", trained[1], "--format", "table", "--item", "jazz-1")
    assert "- in the history 2 times\n" in walnut(*explain, "--history", "jazz-1", "jazz-2", "jazz-1").stdout


def test_a_model_without_settings_lends_none_to_another_kind(walnut, trained):
    train = ("train", trained[0], "-o", "copied", "--settings-from", "neighbours")
    walnut("train", trained[0], "-o", "neighbours", "--model", "neighbours")
    assert "goes with --model neighbours" in walnut(*train, "--model", "blend", status=2).stderr
    walnut(*train)
    assert Path("copied").read_bytes() == Path("neighbours").read_bytes()


def test_an_export_says_that_it_is_the_wals_part(walnut, trained):
    assert "WALS part" in walnut("export", trained[1], "-o", "vectors").stderr
    assert Path("vectors/item_factors.npy").exists()
    assert "WALS part" in walnut("export", trained[1], "--format", "onnx", "-o", "model.onnx").stderr


def test_only_the_new_kinds_have_the_new_format(walnut, trained):
    log, model, _ = trained
    walnut("train", log, "-o", "neighbours", "--model", "neighbours")
    walnut("train", log, "-o", "wals", "--no-tune", "--factors", 4)
    assert [version_of(path) for path in (model, "neighbours", "wals")] == [2, 2, 1]


def test_plain_wals_points_to_the_blend_and_says_when_its_half_life_is_short(walnut, trained):
    train = ("train", trained[0], "-o", "wals", "--no-tune", "--factors", 4)
    assert "--model blend" in walnut(*train).stdout
    assert "so short" not in walnut(*train, "--half-life", "90d").stdout
    assert "so short" in walnut(*train, "--half-life", "3d").stdout
    assert "goes with --model blend" in walnut(*train, "--ranker", "linear", status=2).stderr
