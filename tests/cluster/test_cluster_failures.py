"""Whatever goes wrong on one rank ends the job with one message, and loses nothing."""

import json
import os
import shutil
import signal
from pathlib import Path

import pytest

FIXED = ("--no-tune", "--factors", 8)


@pytest.fixture
def refused(mpirun):
    """Gives the one message of a job that fails, and checks that it changed no file."""

    def run(job, status=1):
        Path("m.walnut").write_text("an earlier model")
        before = {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}
        errors = mpirun.finish(job(), status)
        assert {path: path.read_bytes() for path in Path().iterdir() if path.is_file()} == before
        assert errors.count("error:") == 1, errors
        return errors

    return run


@pytest.mark.parametrize("line", [3, 10_000, 20_001])
def test_a_bad_row_is_named_by_its_line(mpirun, refused, log, line):
    rows = log.read_text().splitlines()
    rows[line - 1] = "ann,tea,not a time"
    Path("bad.csv").write_text("\n".join(rows))
    assert f"bad.csv, line {line}:" in refused(lambda: mpirun.start(4, "bad.csv", "-o", "m.walnut"))


@pytest.mark.parametrize("kind", ["blend", "neighbours"])
def test_a_kind_that_only_one_process_can_fit(mpirun, refused, log, kind):
    errors = refused(lambda: mpirun.start(2, log, "-o", "m.walnut", "--model", kind), status=2)
    assert f"cannot fit --model {kind}; use walnut train" in errors


def test_dates_that_disagree_across_ranks(mpirun, refused):
    Path("log.csv").write_text("user,item,date\n1,1,25/3/2024\n" + "1,2,3/4/2024\n" * 9000 + "1,3,3/25/2024\n")
    errors = refused(lambda: mpirun.start(3, "log.csv", "-o", "m.walnut"))
    assert "line 2:" in errors
    assert "line 9003:" in errors


@pytest.mark.parametrize(
    ("copy", "message"),
    [
        (None, "cannot read events.csv"),
        (lambda text: text[:1000], "the same files"),
        (lambda text: text.replace("time", "size"), "the same files"),
    ],
)
def test_a_file_that_one_rank_lacks(mpirun, refused, log, copy, message):
    shutil.copy(log, "events.csv")
    Path("elsewhere").mkdir()
    if copy:
        Path("elsewhere/events.csv").write_text(copy(log.read_text()))
    errors = refused(lambda: mpirun.start_unevenly(3, "events.csv", "-o", "m.walnut", last_rank_first="cd elsewhere"))
    assert message in errors
    assert "rank 2" in errors


def test_a_journal_that_differs_between_ranks(command, mpirun, serve, log):
    command("train", log, "-o", "served.walnut", *FIXED)
    server = serve("served.walnut", "--state", "state")
    server.post("/v1/events", {"user": "early", "item": "fresh"})
    shutil.copytree("state", "elsewhere/state")
    server.post("/v1/events", {"user": "late", "item": "fresh"})
    call = (log, "state", "-o", "m.walnut", *FIXED)
    mpirun.finish(mpirun.start_unevenly(2, *call, last_rank_first="cd elsewhere"))
    assert json.loads(command("update", "m.walnut", "state", "-o", "m.walnut", "--json"))["new_users"] == 1

    shutil.copy(log, "elsewhere/state/journal")
    assert "the same files" in mpirun.finish(mpirun.start_unevenly(2, *call, last_rank_first="cd elsewhere"), status=1)


def test_ranks_with_different_flags(mpirun, refused, log):
    add_a_flag = 'set -- "$@" --epochs 3'
    errors = refused(lambda: mpirun.start_unevenly(2, log, "-o", "m.walnut", last_rank_first=add_a_flag), status=2)
    assert "the same command" in errors


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (("-",), 1, "standard input is a pipe"),
        (("--resume",), 1, "there is no checkpoint"),
        (("--model", "popular", "--resume"), 2, "no checkpoint"),
        (("--factors", "many"), 2, "--factors takes"),
        (("--block-rows", "0"), 2, "--block-rows takes"),
        (("--delay-compensation", "1"), 2, "goes with --model sequence"),
        (("--items", "absent.csv"), 1, "absent.csv"),
        (("--users", "users.csv"), 2, "cannot learn from --item-features or --users"),
        (("--basket-column", "time"), 2, "no model that uses --basket-column"),
        (("--checkpoint", "m.walnut"), 2, "would replace"),
        (("--min-user-events", "99999"), 1, "every row of the log was skipped"),
    ],
)
def test_wrong_calls(mpirun, refused, log, flags, status, message):
    assert message in refused(lambda: mpirun.start(2, "-o", "m.walnut", log, *flags), status)


def test_a_full_disk_while_the_model_is_written(mpirun, log):
    assert mpirun(3, log, "-o", "/dev/full", *FIXED, status=1).count("No space left") == 1


def kill_a_rank(mpirun, job):
    """Just after a checkpoint, and so within the next epoch or its checkpoint."""
    for line in job.stderr:
        if line.startswith("epoch 3 ") and "checkpoint saved" in line:
            break
    os.kill(mpirun.ranks_of(job)[-1], signal.SIGKILL)
    mpirun.finish(job, status=128 + signal.SIGKILL)


def test_resuming_after_a_lost_rank(mpirun, refused, log):
    flags = (log, "-o", "m.walnut", *FIXED, "--epochs", 400, "--block-rows", 400)
    unbroken = mpirun.json(3, *flags)
    whole = Path("m.walnut").read_bytes()
    Path("m.walnut").write_text("an earlier model")
    kill_a_rank(mpirun, mpirun.start(3, *flags, "--checkpoint-every", "0.000001s"))
    assert Path("m.walnut").read_text() == "an earlier model"
    checkpoint = Path("m.walnut.checkpoint").read_bytes()

    for change, message in ((("--seed", 1), "other settings"), (("--min-item-events", 30), "another log")):
        assert message in refused(lambda change=change: mpirun.start(2, *flags, "--resume", *change))
    Path("m.walnut.checkpoint").write_bytes(checkpoint[:5000] + b"damage" + checkpoint[5006:])
    assert "is damaged" in refused(lambda: mpirun.start(2, *flags, "--resume"))

    for ranks in (2, 3):
        Path("m.walnut.checkpoint").write_bytes(checkpoint)
        resumed = mpirun.json(ranks, log, "-o", "m.walnut", "--block-rows", 400, "--resume")
        assert resumed["losses"][:3] == unbroken["losses"][:3]
        assert resumed["losses"] == pytest.approx(unbroken["losses"], rel=1e-4)
        assert not Path("m.walnut.checkpoint").exists()
    assert Path("m.walnut").read_bytes() == whole


def test_a_checkpoint_of_the_first_release(mpirun):
    """Two ranks saved it after two epochs. The losses are those of `walnut train`. The file is never written again."""
    Path("log.csv").write_text("user,item\n" + "".join(f"u{n % 23},i{n * n % 17}\n" for n in range(90)))
    stored = Path(__file__).with_name("wals-0.1.checkpoint").read_bytes()
    Path("m.checkpoint").write_bytes(stored.replace(b'"version":"1"', b'"version":"9"'))
    assert "use a newer Walnut" in mpirun(3, "log.csv", "-o", "m", "--resume", status=1)
    Path("m.checkpoint").write_bytes(stored)
    resumed = mpirun.json(3, "log.csv", "-o", "m", "--resume", "--epochs", 4)
    assert resumed["losses"] == pytest.approx([13.91595, 7.523254, 6.284902, 5.602579], rel=1e-5)
