"""Bad input, full disks, signals, closed pipes and terminals."""

import contextlib
import os
import pty
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

ENDLESS = ("--no-tune", "--epochs", "10000000")


@pytest.fixture
def earlier(model):
    """Puts a model at m.walnut, and afterwards checks that it is intact and that no temporary file is left."""
    shutil.copy(model, "m.walnut")
    yield "m.walnut"
    assert Path("m.walnut").read_bytes() == model.read_bytes()
    assert not list(Path().glob(".*"))


class Terminal:
    """Runs the command with a pseudo-terminal for both of its outputs."""

    def __init__(self, *args):
        self.screen, side = pty.openpty()
        environment = os.environ | {"TERM": "xterm"}
        self.process = subprocess.Popen(["walnut", *map(str, args)], stdout=side, stderr=side, env=environment)
        os.close(side)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.screen)

    def read(self, until=None):
        shown = b""
        with contextlib.suppress(OSError):  # How a terminal says that the command has ended.
            while until is None or until not in shown:
                shown += os.read(self.screen, 4096)
        return shown


@pytest.mark.parametrize(
    ("contents", "flags", "phrases"),
    [
        ("", (), ["empty"]),
        ("user,item,rating\nu,a,1\nv,b,abc\n", (), ["line 3", "rating", "abc"]),
        ("user,item,rating\nu,a,1\nv,b,nan\n", (), ["line 3", "rating"]),
        ("user,item,rating\nu,a,1\nv\nw,c,1\n", (), ["line 3", "--skip-bad-rows"]),
        ("user,item\nu,a\n", ("--item-column", "sku"), ["sku", "item"]),
    ],
)
def test_a_bad_log_is_refused_with_the_place(walnut, earlier, contents, flags, phrases):
    Path("bad.csv").write_text(contents)
    message = walnut("train", "bad.csv", "-o", earlier, *flags, status=1).stderr
    assert all(phrase in message for phrase in ["bad.csv", *phrases]), message


@pytest.mark.parametrize("flags", [("-o", "absent/m.walnut"), ("-o", "m.walnut", "--report", "absent/m.html")])
def test_a_missing_folder_is_found_before_the_log_is_read(walnut, flags):
    assert "absent does not exist" in walnut("train", "no-such-log.csv", *flags, status=1).stderr


def test_an_input_is_never_written_over(walnut, log, earlier):
    shutil.copy(log, "log.csv")
    for flags in (("-o", "./log.csv"), ("-o", "new.walnut", "--report", "log.csv")):
        assert "is an input" in walnut("train", "log.csv", *flags, status=1).stderr
    assert Path("log.csv").read_bytes() == log.read_bytes()
    walnut("evaluate", earlier, "--test", log, "--report", earlier, status=2)


def test_factors_that_cannot_fit_are_refused(walnut, log, earlier):
    assert "memory" in walnut("train", log, "-o", earlier, "--no-tune", "--factors", 10**9, status=1).stderr


@pytest.mark.parametrize("call", [("inspect",), ("recommend", "--all"), ("export", "-o", "out")])
def test_a_cut_or_altered_model_is_refused(walnut, model, call):
    whole = model.read_bytes()
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in (0, 40, len(whole) - 100)]
    for damaged in (b"", whole[:-1], *flipped):
        Path("bad.walnut").write_bytes(damaged)
        assert "bad.walnut" in walnut(*call, "bad.walnut", status=1).stderr
    assert "absent.walnut" in walnut(*call, "absent.walnut", status=1).stderr


def test_a_write_that_fails_leaves_the_earlier_model(walnut, log, earlier):
    def allow_little():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    assert "cannot write" in walnut("train", log, "-o", earlier, "--no-tune", status=1, preexec_fn=allow_little).stderr


def test_a_full_disk_under_standard_output_is_an_error(walnut, model):
    with open("/dev/full", "wb") as full:
        for call in (("recommend", model, "--user", 1), ("inspect", model), ("sample", "-o", "-"), ("--help",)):
            assert "No space left" in walnut(*call, stdout=full, status=1).stderr


def test_a_closed_pipe_ends_quietly(walnut, model):
    reader, writer = os.pipe()
    os.close(reader)
    for call in (("recommend", model, "--all"), ("sample", "-o", "-"), ("ops",)):
        assert not walnut(*call, stdout=writer).stderr
    os.close(writer)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_training_behind_its_bar(log, earlier, number):
    with Terminal("train", log, "-o", earlier, *ENDLESS) as terminal:
        assert b"%" in terminal.read(until=b"%")
        terminal.process.send_signal(number)
        assert terminal.read().endswith(b"\r\x1b[Kinterrupted\r\n")
        assert terminal.process.wait() == -number


def test_ctrl_c_removes_a_half_written_file(earlier):
    with Terminal("sample", "-o", earlier, "--events", 10**9, "--users", 10**6, "--items", 10**5) as terminal:
        terminal.read(until=b"%")
        assert list(Path().glob(".*"))
        terminal.process.send_signal(signal.SIGINT)
        assert terminal.process.wait() == -signal.SIGINT


def test_ctrl_c_ends_a_wait_for_input(earlier):
    os.mkfifo("pipe")
    with Terminal("train", "pipe", "-o", earlier) as terminal, open("pipe", "w"):
        terminal.process.send_signal(signal.SIGINT)
        assert terminal.process.wait(timeout=60) == -signal.SIGINT


@pytest.mark.parametrize("flags", [(), ("--format", "csv", "--raw"), ("--format", "jsonl")])
def test_control_characters_never_reach_a_terminal(walnut, flags):
    model = walnut.fit([("u", "a"), ("v", "x\x1b]0;title\x07\x9b")])
    with Terminal("recommend", model, "--user", "u", "\x1b]0;", *flags) as terminal:
        shown = terminal.read().decode()
    assert "]0;title" in shown
    assert not any(code in shown for code in ("\x1b]", "\x07", "\x9b"))
    assert ("user  " in shown) == (not flags)
