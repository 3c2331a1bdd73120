"""The sequence model's trainers and servers, over real MPI. delay_test.cc has the compensation itself."""

import json
import os
import shutil
import signal
import time
from pathlib import Path

import pytest
from safetensors.numpy import load_file

TRAIN = ("walks.csv", "--model", "sequence", "-o", "m.walnut", "--factors", 8, "--learning-rate", 0.03)
CHECKPOINT = Path("m.walnut.checkpoint")
ITEMS = 20


@pytest.fixture(autouse=True)
def walks(empty_folder):
    """Mostly, an item is followed by the next in number. The stored checkpoint is of these very rows."""
    rows = ["user,item,event,time"]
    for user in range(200):
        for step in range(4 + user % 9):
            item = user * user if (user + step) % 11 == 0 else user + step
            rows.append(f"u{user},i{item % ITEMS},{'view' if step % 3 else 'buy'},{1_700_000_000 + 60 * step * step}")
    Path("walks.csv").write_text("\n".join(rows))


@pytest.fixture
def has_learnt(command):
    def follows(item):
        history = (f"i{(item + step) % ITEMS}" for step in (-1, 0))
        best = json.loads(command("recommend", "m.walnut", "--history", *history, "-n", 1, "--format", "jsonl"))
        return best["item"] == f"i{(item + 1) % ITEMS}"

    return lambda: all(map(follows, range(0, ITEMS, 3)))


def losses_in_checkpoint():
    stored = load_file(CHECKPOINT)
    return stored["variables/training/epochs"][: stored["variables/training/counters"][0], 0].tolist()


def assert_goes_on_from(saved, summary):
    losses = summary["losses"]
    assert losses[: len(saved)] == pytest.approx(saved)
    assert losses[len(saved)] < (saved[0] + saved[-1]) / 2  # From the saved weights, and not from the start.
    assert not CHECKPOINT.exists()


def test_three_trainers_learn_what_one_process_does(command, mpirun, has_learnt):
    alone = json.loads(command("train", *TRAIN, "--json"))
    spread = mpirun.json(3, *TRAIN)
    assert spread["settings"] == alone["settings"]
    assert spread["losses"][4:8] == pytest.approx(alone["losses"][4:8], rel=0.15)
    assert has_learnt()


def test_a_quick_training_is_as_short_as_in_one_process(command, mpirun):
    alone = json.loads(command("train", *TRAIN, "--effort", "quick", "--json"))
    spread = mpirun.json(2, *TRAIN, "--effort", "quick")
    assert spread["settings"] == alone["settings"]
    assert len(spread["losses"]) == alone["settings"]["epochs"] > 0


def test_more_ranks_than_users_and_an_item_without_events(command, mpirun):
    rows = ["ann,tea,1", "ann,jam,1", "ann,oil,1", "ann,oil,-1", "bob,pie,1", "bob,ham,1"]
    Path("walks.csv").write_text("\n".join(["user,item,quantity", *rows]))
    mpirun(4, *TRAIN, "--epochs", 40, "--delay-compensation", 0)
    assert (
        json.loads(command("recommend", "m.walnut", "--history", "pie", "-n", 1, "--format", "jsonl"))["item"] == "ham"
    )
    assert sum(not row[:-1].any() for row in load_file("m.walnut")["item_factors"]) == 1


def test_an_overflow_ends_every_rank_with_one_message(mpirun):
    errors = mpirun(3, *TRAIN[:-1], "1e20", status=1)
    assert errors.count("overflowed at step") == errors.count("error:") == 1
    assert not Path("m.walnut").exists()


def test_resuming_on_fewer_ranks_after_one_is_killed(mpirun, has_learnt):
    job = mpirun.start(3, *TRAIN, "--epochs", 30, "--checkpoint-every", "0.001s")
    while job.poll() is None and not (CHECKPOINT.exists() and len(losses_in_checkpoint()) >= 3):
        time.sleep(0.01)
    os.kill(mpirun.ranks_of(job)[-1], signal.SIGKILL)
    mpirun.finish(job, status=128 + signal.SIGKILL)
    assert_goes_on_from(losses_in_checkpoint(), mpirun.json(2, *TRAIN, "--epochs", 30, "--resume"))
    assert has_learnt()


def test_a_checkpoint_of_the_first_release_fits_its_own_training_alone(mpirun, has_learnt):
    shutil.copy(Path(__file__).with_name("sequence-0.1.checkpoint"), CHECKPOINT)
    assert "other settings" in mpirun(2, *TRAIN, "--resume", "--seed", 1, status=1)
    Path("other.csv").write_text(Path("walks.csv").read_text().replace("u7,i8,", "u7,i9,"))
    assert "another log" in mpirun(2, "other.csv", *TRAIN[1:], "--resume", status=1)
    saved, resumed = losses_in_checkpoint(), mpirun.json(1, *TRAIN, "--resume")  # Three ranks saved it, in mid-epoch.
    assert_goes_on_from(saved, resumed)
    assert len(resumed["losses"]) < 134  # The held-out events stopped it, and not the limit.
    assert has_learnt()
