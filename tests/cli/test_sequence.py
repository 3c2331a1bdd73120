"""--model sequence from end to end, on a log in which only the order tells anything."""

import random
import signal
import subprocess
import time
from pathlib import Path

import pytest

SEQUENCE = ("--model", "sequence")
BRIEF = (*SEQUENCE, "--factors", 8, "--epochs", 2)


@pytest.fixture(scope="module")
def walks(walnut, tmp_path_factory):
    """Each user walks a few steps one way round a ring of 40 items. There are no times."""
    starts = random.Random(1).choices(range(40), k=400)
    rows = [(user, f"i{(start + step) % 40}") for step in range(5) for user, start in enumerate(starts)]
    return walnut.write(tmp_path_factory.mktemp("ring") / "walks.csv", ("user", "item"), *rows)


def test_needs_no_other_flag_and_its_settings_repeat_it(walnut, walks):
    trained = walnut.json("train", walks, "-o", "model", *SEQUENCE)
    assert any("order of its rows" in note for note in trained["log"]["notes"])
    assert trained["tuning"]["trials"] == [] and trained["settings"]["precision"] == "int8"
    for precision in "int8", "float":
        assert walnut.items("recommend", "model", "--history", "i6", "i7", "-n", 1, "--precision", precision) == ["i8"]
    walnut("train", walks, "-o", "again", *trained["flags"].split())
    walnut("train", walks, "-o", "copied", "--settings-from", "model")
    assert Path("again").read_bytes() == Path("model").read_bytes() == Path("copied").read_bytes()


def test_the_effort_sets_the_work_and_its_flags_repeat_it(walnut, walks):
    train = ("train", walks, *SEQUENCE, "--factors", 8)
    efforts = {name: walnut.json(*train, "-o", name, "--effort", name) for name in ("quick", "normal", "thorough")}
    assert 0 < len(efforts["quick"]["losses"]) < len(efforts["normal"]["losses"]) / 2
    assert "with a dropout of 0.1" in efforts["thorough"]["tuning"]["note"]
    for name, trained in efforts.items():
        assert trained["settings"]["factors"] == 8
        walnut("train", walks, "-o", "again", *trained["flags"].split())
        assert Path("again").read_bytes() == Path(name).read_bytes()


def test_the_effort_leaves_given_settings_alone(walnut, walks):
    train = ("train", walks, *BRIEF, "--negatives", 10)
    for effort in "quick", "normal", "thorough":
        walnut(*train, "-o", effort, "--effort", effort)
    assert Path("quick").read_bytes() == Path("normal").read_bytes() == Path("thorough").read_bytes()


def test_a_thorough_training_compares_more_items(walnut):
    rows = [(user, f"i{(50 * user + step) % 8500}") for user in range(170) for step in range(50)]
    train = ("train", walnut.write("wide.csv", ("user", "item"), *rows), "-o", "model", *BRIEF)
    assert walnut.json(*train)["settings"]["negatives"] == 4096
    assert walnut.json(*train, "--effort", "thorough")["settings"]["softmax"] == "full"


def test_long_histories_teach_the_next_item_first_and_then_those_after_it(walnut):
    rows = [(user, f"i{(7 * user + step) % 100}") for user in range(60) for step in range(25)]
    log = walnut.write("long.csv", ("user", "item"), *rows)
    walnut("train", log, "-o", "model", *SEQUENCE, "--factors", 32, "--epochs", 60)
    assert walnut.items("recommend", "model", "--history", "i40", "i41", "i42", "-n", 3) == ["i43", "i44", "i45"]
    thorough = walnut.json("train", log, "-o", "model", *SEQUENCE, "--factors", 8, "--effort", "thorough")
    assert "with a dropout of 0.3" in thorough["tuning"]["note"]


def test_evaluates_kinds_side_by_side(walnut, walks):
    flags = ("--factors", 16, "--no-tune", "-k", 1)
    compared = walnut.json("evaluate", walks, "--model", "wals,sequence,popular", "--report", "best.html", *flags)
    assert list(compared["models"]) == ["wals", "sequence", "popular"]
    assert compared["best"] == "sequence" and compared["lead"]["interval"][0] > 0
    assert compared["models"]["sequence"]["hit_rate"] > 0.95
    assert compared["models"]["wals"]["ndcg"] == walnut.json("evaluate", walks, "--split", "last", *flags)["ndcg"]
    assert "Learning rate" in Path("best.html").read_text()
    text = walnut(
        "evaluate", walks, "--model", "popular,sequence", "--half-life", "none", "--dropout", 0, *flags
    ).stdout
    assert ["popular", "sequence"] in [line.split() for line in text.splitlines()]
    assert "sequence comes first, better than popular" in text


@pytest.mark.parametrize(
    "flags, complaint",
    [
        ((*SEQUENCE, "--regularization", 1), "--regularization is for --model wals"),
        (("--learning-rate", 0.1), "--learning-rate goes with --model sequence"),
        (("--resume",), "--resume goes with --model sequence"),
        (("--model", "wals,sequence"), "one kind"),
        ((*SEQUENCE, "--checkpoint", "model"), "would replace"),
        ((*SEQUENCE, "--checkpoint", "notes.txt"), "would replace"),
    ],
)
def test_a_flag_that_makes_no_sense_is_refused_before_reading(walnut, flags, complaint):
    Path("notes.txt").write_text("mine")
    assert complaint in walnut("train", "absent.csv", "-o", "model", *flags, status=2).stderr


def test_an_overflow_names_the_step_and_leaves_the_earlier_model(walnut, walks):
    walnut("train", walks, "-o", "model", *BRIEF)
    earlier = Path("model").read_bytes()
    assert "at step" in walnut("train", walks, "-o", "model", *BRIEF, "--learning-rate", 1e30, status=1).stderr
    # Such a training is chaotic, so its loss of about 50 keeps well clear of both a fair one and an overflow.
    astray = (*SEQUENCE, "--epochs", 2, "--learning-rate", 1.2)
    assert "diverged" in walnut("train", walks, "-o", "model", *astray, status=1).stderr
    assert Path("model").read_bytes() == earlier


def test_a_killed_training_resumes_to_the_same_bytes(walnut, walks):
    train = ("train", walks, *SEQUENCE, "--factors", 16, "--epochs", 200)
    walnut(*train, "-o", "unbroken")
    walnut(*train, "-o", "model", "--resume", status=1)
    with subprocess.Popen(["walnut", *map(str, train), "-o", "model", "--checkpoint-every", "0.01s"]) as process:
        while process.poll() is None and not Path("model.checkpoint").exists():
            time.sleep(0.001)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    walnut(*train, "-o", "model", "--resume", "--seed", 1, status=1)
    walnut(*train, "-o", "model", "--resume")
    assert Path("model").read_bytes() == Path("unbroken").read_bytes()
    assert not Path("model.checkpoint").exists()


def test_a_missing_checkpoint_is_reported_before_the_trials(walnut, walks):
    doomed = ("train", walks, "-o", "model", *SEQUENCE, "--effort", "thorough", "--learning-rate", 1e30)
    assert "at step" in walnut(*doomed, status=1).stderr
    assert "no checkpoint" in walnut(*doomed, "--resume", status=1).stderr


def test_sessions_and_kinds_of_event_come_from_their_columns(walnut):
    rows = [("ann", 1, "a", "view"), ("ann", 2, "b", "buy"), ("ann", "", "c", "View"), ("bob", 3, "d", "view")]
    log = walnut.write("log.csv", ("user", "trip", "item", "event"), *rows)
    trained = walnut.json("train", log, "-o", "model", *BRIEF, "--session-column", "trip")
    assert (trained["event_types"], trained["has_sessions"], trained["users"]) == (["view", "buy"], True, 2)
    (of_user,) = walnut.rows("recommend", "model", "--user", "ann")
    (of_visit,) = walnut.rows("recommend", "model", "--history", "b", "c", "--types", "buy", "view", "--only", "d")
    assert of_user["score"] == of_visit["score"]
    odd = walnut("recommend", "model", "--history", "a", "b", "c", "--types", "like", "BUY", "like")
    assert 'Not in the model: "type=like".' in odd.stderr

    anonymous = walnut.write("anonymous.csv", ("item", "trip"), ("a", 1), ("b", 1), ("a", 2))
    assert walnut.json("inspect", anonymous, "--session-column", "trip")["user_column"] == "trip"
    bare = walnut.write("bare.csv", *(row[:3] for row in rows))
    assert walnut.json("inspect", bare, "--session-column", 2)["item_column"] == "3"
    assert '"visit"' in walnut("inspect", log, "--session-column", "visit", status=1).stderr
