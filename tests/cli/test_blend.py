"""--model blend and --model neighbours from end to end."""

import random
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


THOROUGH = ("--model", "blend", "--factors", 2, "--epochs", 2, "--ranker", "linear", "--effort", "thorough")
RING = 61


def walk(start, stride, length):
    return [f"i{(start + stride * step) % RING}" for step in range(length)]


def write_histories(walnut, path, histories):
    rows = [(f"u{user}", item, step) for user, items in enumerate(histories) for step, item in enumerate(items)]
    return walnut.write(path, ("user", "item", "time"), *rows)


@pytest.fixture(scope="module")
def with_sequence(walnut, tmp_path_factory):
    """Each user strides round a ring. One item says little about the next, and two in their order say all."""
    folder = tmp_path_factory.mktemp("strides")
    draw = random.Random(1)
    histories = [walk(draw.randrange(RING), draw.choice([-9, -4, -1, 1, 4, 9]), 8) for _ in range(400)]
    log = write_histories(walnut, folder / "log.csv", histories)
    return log, folder / "model", walnut.json("train", log, "-o", folder / "model", *THOROUGH)


def test_a_thorough_blend_takes_the_sequence_model_where_it_helps(walnut, with_sequence):
    log, model, summary = with_sequence
    assert "The sequence model is a part" in summary["ranker"]["note"]
    assert walnut.json("inspect", model)["ranker"] == summary["ranker"]
    for stride in -4, 4, 9:
        *history, following = walk(30, stride, 5)
        assert walnut.items("recommend", model, "--history", *history, "-n", 1) == [following]
    walnut("train", log, "-o", "again", *summary["flags"].split())
    assert Path("again").read_bytes() == model.read_bytes()
    assert "sequence" not in walnut.json("train", log, "-o", "usual", *BLEND)["ranker"]["note"]


def test_the_sequence_part_explains_and_follows_changes(walnut, with_sequence):
    model = with_sequence[1]
    *history, following = walk(30, 4, 5)
    [best] = walnut.lines("recommend", model, "--history", *history, "-n", 1)
    explain = ("explain", model, "--history", *history, "--item", following)
    assert sum(part["contribution"] for part in walnut.lines(*explain)) == pytest.approx(best["score"], abs=1e-3)
    assert "likely to come next" in walnut(*explain, "--format", "table").stdout
    assert "WALS part" in walnut("export", model, "-o", "vectors").stderr

    rows = [("ann", item, step) for step, item in enumerate(history)] + [("bob", "i1", 0), ("bob", "novel", 1)]
    walnut("update", model, walnut.write("news.csv", ("user", "item", "time"), *rows), "-o", "updated")
    walnut("forget", "updated", "--user", "u0", "--item", "i0", "-o", "smaller")
    for changed in "updated", "smaller":
        assert walnut.items("recommend", changed, "--user", "ann", "-n", 1) == [following]
        assert "novel" in walnut.items("recommend", changed, "--user", "ann", "-n", 100)
    assert "i0" not in walnut.items("recommend", "smaller", "--user", "ann", "-n", 100)


def test_the_sequence_part_works_beside_cold_items_and_users(walnut, with_sequence):
    log, model, _ = with_sequence
    shelves = [(f"i{item}", f"shelf{item % 5}") for item in range(RING + 3)]
    towns = [(f"u{user}", f"town{user % 3}") for user in range(402)]
    tables = ("--items", walnut.write("items.csv", ("item", "shelf"), *shelves), "--item-features", "shelf")
    tables += ("--users", walnut.write("users.csv", ("user", "town"), *towns), "--user-features", "town")
    summary = walnut.json("train", log, "-o", "model", "--settings-from", model, *tables)
    assert "The sequence model is a part" in summary["ranker"]["note"]
    assert (summary["cold_items"], summary["cold_users"]) == (3, 2)
    for user in "u0", "u401":
        assert len(walnut.items("recommend", "model", "--user", user, "--include-seen", "-n", 100)) == RING + 3


def test_a_thorough_blend_leaves_the_sequence_model_out_where_order_tells_nothing(walnut):
    draw = random.Random(1)
    histories = [[f"i{user % 4}-{item}" for item in draw.sample(range(15), 6)] for user in range(200)]
    log = write_histories(walnut, "log.csv", histories)
    summary = walnut.json("train", log, "-o", "thorough", *THOROUGH)
    assert "The sequence model is left out" in summary["ranker"]["note"]
    assert b"sequence.item_factors" not in Path("thorough").read_bytes()
    walnut("train", log, "-o", "plain", *summary["flags"].replace("--history-length 50", "").split())
    assert walnut.lines("recommend", "thorough", "--user", "u1") == walnut.lines("recommend", "plain", "--user", "u1")

    untimed = walnut.json("train", log, "-o", "untimed", *THOROUGH, "--time-column", "none")
    assert "not tried, since the log has no order" in untimed["ranker"]["note"]
