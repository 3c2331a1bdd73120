"""How the package lives with threads, signals, other processes and a terminal."""

import contextlib
import multiprocessing
import os
import pickle
import re
import signal
import threading
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
import walnut
from walnut.compat.implicit import AlternatingLeastSquares

ENDLESS = {"tune": False, "factors": 64, "epochs": 10_000}


def test_models_and_results_pickle(model):
    copy, summary, lists = pickle.loads(pickle.dumps((model, model.summary, model.recommend_all())))
    assert copy.recommend(1) == model.recommend(1) == lists[0]
    assert summary == copy.summary == model.summary
    assert b"walnut._" not in pickle.dumps(model)


def test_what_cannot_be_pickled_says_what_to_do():
    for thing, mend in [
        (walnut.Table.mutable("int64", "int64"), "export"),
        (walnut.Operator("fc"), "attrs"),
        (walnut.RnnCell([[1]], [[1]], [0]), "weights"),
    ]:
        with pytest.raises(TypeError, match=f"cannot be pickled.*{mend}"):
            pickle.dumps(thing)


def test_a_forked_child_recommends_and_trains(run_python, log_file):
    script = """
        import os, walnut
        def work():
            return list(walnut.train(sys.argv[1], tune=False, threads=4).recommend_all())
        before = work()
        if (child := os.fork()) == 0:
            sys.exit(work() != before)
        print(os.waitpid(child, 0)[1])
    """
    assert run_python(script, log_file) == "0\n"


def fit_for_ever(_):
    matrix = scipy.sparse.random(2000, 2000, 0.01, "coo", random_state=0)
    walnut.WalsModel(2000, 2000, 32, regularization=1).fit(matrix, 10**6)


def fit_implicit_for_ever(_):
    AlternatingLeastSquares(iterations=10**6).fit(scipy.sparse.identity(100, format="csr"))


@pytest.mark.parametrize("work", [lambda log: walnut.train(log, **ENDLESS), fit_for_ever, fit_implicit_for_ever])
def test_long_calls_release_the_gil_and_answer_ctrl_c(work, log_file, model):
    """The signal comes from a Python thread, which could not run if the call held the GIL."""
    timer = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            work(log_file)
    finally:
        timer.cancel()
    assert len(model.recommend_all()) == 300


def test_a_progress_function_hears_the_stages_and_may_stop_the_work(log_file, tmp_path):
    def progress(stage, done, total):
        if stage == "training" and 0 < done < total:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        walnut.train(log_file, progress=progress, output=tmp_path / "model", **ENDLESS)
    assert not list(tmp_path.iterdir())


class Screen:
    """Standard error, which gives up once it has seen a bar."""

    text = ""

    def write(self, text):
        self.text += text
        if "%" in text:
            raise KeyboardInterrupt

    def flush(self):
        pass

    def isatty(self):
        return True


class Notebook(Screen):
    __module__ = "ipykernel.iostream"

    def isatty(self):
        return False


@pytest.mark.parametrize("screen", [Screen, Notebook])
def test_progress_shows_in_a_terminal_or_notebook(screen, log_file):
    with contextlib.redirect_stderr(screen()) as shown, pytest.raises(KeyboardInterrupt):
        walnut.train(log_file, **ENDLESS)
    assert re.search(r"\r\w+ \[[#.]+\] +\d+%", shown.text)


def test_only_progress_shows_the_summary(log_file, quick, capfd):
    walnut.train(log_file, **quick)
    assert capfd.readouterr() == ("", "")
    assert walnut.train(log_file, progress=True, **quick).summary.text in capfd.readouterr().err


def test_the_interpreter_ends_cleanly_under_a_busy_daemon_thread(run_python, log_file):
    script = """
        import threading, time, walnut
        def work():
            walnut.train(sys.argv[1], tune=False, epochs=10_000)
        threading.Thread(target=work, daemon=True).start()
        time.sleep(0.3)
        class Slow:
            def __del__(self, sleep=time.sleep):
                sleep(0.2)
        slow = Slow()
        print("ended")
    """
    assert run_python(script, log_file) == "ended\n"


def memory_of_mapping(path, barrier, results):
    """The kilobytes of a model's file that are resident here, and this process's share of them."""
    model = walnut.load(path)
    address = model.user_factors.ctypes.data
    barrier.wait()
    for entry in re.split(r"\n(?=[0-9a-f]+-)", Path("/proc/self/smaps").read_text()):
        start, end = (int(bound, 16) for bound in entry.split()[0].split("-"))
        if start <= address < end:
            results.put([str(path) in entry, *(int(re.search(rf"{key}: +(\d+)", entry)[1]) for key in ("Rss", "Pss"))])
    barrier.wait()


def test_four_processes_share_one_copy_of_a_model(log_file, tmp_path):
    path = tmp_path / "model"
    walnut.train(log_file, tune=False, factors=256, epochs=1, output=path)
    context = multiprocessing.get_context("fork")
    barrier, results = context.Barrier(4, timeout=60), context.Queue()
    children = [context.Process(target=memory_of_mapping, args=(path, barrier, results)) for _ in range(4)]
    for child in children:
        child.start()
    from_the_file, resident, shares = np.transpose([results.get(timeout=60) for _ in children])
    for child in children:
        child.join()
    kilobytes = path.stat().st_size / 1024
    assert from_the_file.all() and resident.min() > 0.9 * kilobytes
    assert shares.sum() < 1.1 * kilobytes


def test_a_table_of_a_million_strings_takes_at_most_24_bytes_a_key_besides_their_own(run_python, tmp_path):
    """The growth of a fresh process, which counts the values, the slack and the allocator's share too."""
    (tmp_path / "words").write_text("".join(f"word-{number:07}\n" for number in range(1_000_000)))
    script = """
        import ctypes, re, walnut
        def resident():
            ctypes.CDLL(None).malloc_trim(0)
            return 1024 * int(re.search(r"RssAnon:\\s+(\\d+)", open("/proc/self/status").read())[1])
        table = walnut.Table.static("string", "int64")
        before = resident()
        table.initialize_from_text_file("words")
        print(len(table), resident() - before)
    """
    keys, grown = map(int, run_python(script).split())
    assert keys == 1_000_000
    assert 12 <= grown / keys <= 12 + 24
