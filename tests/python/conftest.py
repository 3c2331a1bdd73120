import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import walnut


@pytest.fixture(autouse=True)
def no_shared_tables():
    walnut.clear_tables()


@pytest.fixture
def random():
    return np.random.default_rng(7)


@pytest.fixture(scope="session")
def log_file(tmp_path_factory):
    """Integer users, text items and times in seconds."""
    path = tmp_path_factory.mktemp("log") / "log.csv"
    walnut.sample(path, users=300, items=200, events=8000, seed=1)
    return path


@pytest.fixture
def frame(log_file):
    return pd.read_csv(log_file)


@pytest.fixture(scope="session")
def quick():
    return {"tune": False, "factors": 16, "epochs": 4}


@pytest.fixture(scope="session")
def model(log_file, quick):
    return walnut.train(pd.read_csv(log_file), **quick)


@pytest.fixture
def run_python(tmp_path):
    """Runs a script in a fresh interpreter that cannot import the packages `without`, and returns its output."""

    def run(script, *arguments, without=()):
        hide = f"import sys; sys.modules.update(dict.fromkeys({list(without)}))\n"
        command = [sys.executable, "-c", hide + textwrap.dedent(script), *map(str, arguments)]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run


@pytest.fixture
def command(tmp_path):
    """Runs the package's `walnut`, and returns its output."""

    def run(*arguments):
        program = Path(sys.executable).with_name("walnut")
        result = subprocess.run([program, *map(str, arguments)], cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run
