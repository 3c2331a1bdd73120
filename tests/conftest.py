"""Fixtures that several folders share. Servers listen on loopback, on a port that the system picks."""

import http.client
import json
import os
import re
import signal
import socket
import subprocess
import time
from contextlib import closing
from pathlib import Path
from urllib.parse import urlencode

import pytest

ROOT = Path(__file__).resolve().parents[1]
WALNUT = ROOT / "build/bin/walnut"

# A run that a shell starts in the background inherits an ignored SIGINT. The tests of Ctrl-C would then never end.
signal.signal(signal.SIGINT, signal.default_int_handler)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.003)
    return result


class Server:
    def __init__(self, log, *flags, env=None, program=(WALNUT,), **options):
        self._log = log
        with open(log, "w") as errors:
            command = [*program, "serve", *map(str, flags), "--port", "0"]
            self.process = subprocess.Popen(command, stderr=errors, env=os.environ | (env or {}), **options)

    def await_start(self):
        wait_until(lambda: "http://" in self.log or self.process.poll() is not None)
        found = re.search(r"http://127\.0\.0\.1:(\d+)", self.log)
        assert found, self.log
        self.url, self.port = found[0], int(found[1])

    @property
    def log(self):
        return self._log.read_text()

    def connect(self):
        return closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60))

    def socket(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=60)

    def call(self, method, path, body=None, status=200, headers=None, with_ids=False, **query):
        if with_ids and body is not None:
            body = body | {"with_answer_id": True}
        elif with_ids:
            query["with_answer_id"] = "true"
        with self.connect() as connection:
            target = f"{path}?{urlencode(query, doseq=True)}" if query else path
            connection.request(method, target, None if body is None else json.dumps(body), headers or {})
            response = connection.getresponse()
            text = response.read().decode()
        assert response.status == status, text
        return json.loads(text) if response.headers["Content-Type"] == "application/json" else text

    def get(self, path, **options):
        return self.call("GET", path, **options)

    def post(self, path, body, **options):
        return self.call("POST", path, body, **options)

    def metric(self, name):
        return float(re.search(rf"^walnut_{re.escape(name)} (\S+)$", self.get("/metrics"), re.MULTILINE)[1])

    def kill(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    """Runs every test in an empty folder of its own."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def serve(tmp_path):
    servers = []

    def start(*flags, **options):
        servers.append(Server(tmp_path / f"server-{len(servers)}.log", *flags, **options))
        servers[-1].await_start()
        return servers[-1]

    yield start
    for server in servers:
        server.kill()


@pytest.fixture(scope="session")
def command():
    def run(*words, status=0):
        done = subprocess.run([WALNUT, *map(str, words)], capture_output=True, text=True, timeout=300, check=False)
        assert done.returncode == status, done.stderr
        return done.stdout if status == 0 else done.stderr

    return run


@pytest.fixture(scope="session")
def until():
    return wait_until


@pytest.fixture(scope="session")
def public_data():
    folder = Path(os.environ.get("WALNUT_DATA", ROOT.parent / "shared/data"))
    if not folder.is_dir():
        pytest.skip("the public data sets are not here; set WALNUT_DATA")
    return folder
