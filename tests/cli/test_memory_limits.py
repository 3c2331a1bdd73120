"""Training under `ulimit -v`. tests/core has the control groups, whose limits take the same path."""

import resource
import subprocess
from pathlib import Path

import pytest


def limited_to(megabytes):
    return lambda: resource.setrlimit(resource.RLIMIT_AS, (megabytes * 10**6,) * 2)


@pytest.fixture(scope="module")
def wide_log(walnut, tmp_path_factory):
    """Its factors take far more memory than its events."""
    path = tmp_path_factory.mktemp("wide") / "events.csv"
    walnut("sample", "-o", path, "--users", 60000, "--items", 2000, "--events", 200000)
    return path


def test_a_limit_that_does_not_bind_changes_nothing(walnut, log):
    walnut("train", log, "-o", "free.walnut", "--effort", "quick", "--threads", 1)
    flags = ("-o", "limited.walnut", "--effort", "quick", "--threads", 64)
    assert "memory" not in walnut.json("train", log, *flags, preexec_fn=limited_to(1000))["tuning"]["note"]
    assert Path("limited.walnut").read_bytes() == Path("free.walnut").read_bytes()


def test_tuning_fits_wherever_a_plain_fit_does_and_says_so(walnut, wide_log):
    call = ("train", wide_log, "-o", "model.walnut", "--threads", "1")

    def fits(megabytes):
        plain = ["walnut", *call, "--no-tune", "--epochs", "1"]
        return subprocess.run(plain, capture_output=True, preexec_fn=limited_to(megabytes)).returncode == 0

    megabytes = 10 + next(filter(fits, range(40, 1000, 10)))
    tuning = walnut.json(*call, "--effort", "quick", preexec_fn=limited_to(megabytes))["tuning"]
    assert tuning["trials"]
    assert f"may use {megabytes}.0 MB of memory, so the sample is smaller" in tuning["note"]
    assert len(walnut.items("recommend", "model.walnut", "--user", 1)) == 10
