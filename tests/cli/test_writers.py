"""Two commands that change one model."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest


@pytest.fixture
def slow_update(model):
    """An update that has loaded m.walnut, and the pipe from which it awaits its log."""
    shutil.copy(model, "m.walnut")
    os.mkfifo("today")
    command = ["walnut", "update", "m.walnut", "today", "-o", "m.walnut"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as update, open("today", "w") as log:
        yield update, log
        update.kill()


def finish(update, log):
    log.write("user,item,time\nnewcomer,jazz-1,1700000000\n")
    log.close()
    return update.wait(60)


def source_for(walnut, user):
    return walnut.lines("recommend", "m.walnut", "--user", user, "-n", 1)[0]["source"]


def test_a_second_change_waits_for_the_first_and_readers_do_not(walnut, slow_update):
    command = ["walnut", "forget", "m.walnut", "--user", "7", "-o", "m.walnut"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as forget:
        said = forget.stderr.readline()
        assert source_for(walnut, 7) == "model"
        assert (finish(*slow_update), forget.wait(60)) == (0, 0)
    assert "waiting" in said
    assert [source_for(walnut, user) for user in ("newcomer", 7)] == ["model", "fallback"]


def test_a_killed_writer_leaves_no_lock(walnut, slow_update):
    slow_update[0].kill()
    walnut("forget", "m.walnut", "--user", 7, "-o", "m.walnut")
    assert sorted(os.listdir()) == ["m.walnut", "today"]


def test_a_model_that_is_moved_in_meanwhile_is_not_overwritten(walnut, slow_update):
    walnut("forget", "m.walnut", "--user", 7, "-o", "other.walnut")
    Path("other.walnut").replace("m.walnut")
    assert finish(*slow_update) == 1
    assert "another writer" in slow_update[0].stderr.read()
    assert source_for(walnut, 7) == "fallback"
