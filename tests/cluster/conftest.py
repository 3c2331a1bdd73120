"""The tests here start walnut-cluster through mpirun, each in an empty folder. MPI's traffic stays on this machine."""

import json
import os
import subprocess
from pathlib import Path

import pytest

BIN = Path(__file__).resolve().parents[2] / "build/bin"


class Mpirun:
    program = BIN / "walnut-cluster"
    environment = os.environ | {
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_pml": "ob1",
        "OMPI_MCA_btl": "self,vader",
        "OMPI_MCA_btl_vader_single_copy_mechanism": "none",  # Containers forbid the others.
        "OMPI_MCA_mpi_yield_when_idle": "1",
        "OMPI_MCA_oob_tcp_if_include": "lo",
        "OMPI_MCA_odls_base_sigkill_timeout": "0",
    }

    def launch(self, *words, prefix=(), **variables):
        """Starts mpirun with these words, and does not wait."""
        command = [*prefix, "mpirun", "--oversubscribe", *map(str, words)]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, text=True, env=self.environment | variables, **pipes)

    def finish(self, job, status=0):
        """Standard output, or for a failure standard error. A job that hangs fails the test."""
        try:
            output, errors = job.communicate(timeout=300)
        finally:
            job.terminate()
        assert job.returncode == status, errors
        return output if status == 0 else errors

    def start(self, ranks, *words):
        return self.launch("-n", ranks, self.program, "train", *words)

    def start_unevenly(self, ranks, *words, last_rank_first):
        """The last rank runs a shell command before it starts. Open MPI 5.0.7 crashes on its own syntax for this."""
        script = f'[ "$OMPI_COMM_WORLD_RANK" != {ranks - 1} ] || {last_rank_first}; exec "$@"'
        return self.launch("-n", ranks, "sh", "-c", script, "sh", self.program, "train", *words)

    def __call__(self, ranks, *words, status=0):
        """Runs `walnut-cluster train`."""
        return self.finish(self.start(ranks, *words), status)

    def json(self, ranks, *words):
        return json.loads(self(ranks, *words, "--json"))

    def ranks_of(self, job):
        """The process ids of a job's ranks."""
        children = subprocess.run(["pgrep", "--parent", str(job.pid)], capture_output=True, check=True)
        return [int(child) for child in children.stdout.split()]


@pytest.fixture(scope="session")
def mpirun():
    if not Mpirun.program.exists():
        pytest.skip("this build found no MPI; install libopenmpi-dev")
    return Mpirun()


@pytest.fixture(scope="session")
def log(command, tmp_path_factory):
    path = tmp_path_factory.mktemp("sample") / "events.csv"
    command("sample", "-o", path, "--users", 900, "--items", 300, "--events", 20000)
    return path
