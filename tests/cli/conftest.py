"""The tests here run the built executable, build/bin/walnut, each in an empty folder."""

import csv
import io
import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
os.environ["PATH"] = f"{ROOT / 'build/bin'}{os.pathsep}{os.environ['PATH']}"


class Walnut:
    def __call__(self, *args, status=0, **options):
        """Runs the command and checks its exit status. The output is decoded without a change to any byte."""
        options.setdefault("stdout", subprocess.PIPE)
        result = subprocess.run(["walnut", *map(str, args)], stderr=subprocess.PIPE, timeout=300, **options)
        result.stdout = (result.stdout or b"").decode(errors="surrogateescape")
        result.stderr = result.stderr.decode()
        assert result.returncode == status, result.stderr
        return result

    def json(self, *args, **options):
        return json.loads(self(*args, "--json", **options).stdout)

    def rows(self, *args):
        return list(csv.DictReader(io.StringIO(self(*args, "--format", "csv").stdout, newline="")))

    def lines(self, *args):
        return [json.loads(line) for line in self(*args, "--format", "jsonl").stdout.splitlines()]

    def items(self, *args):
        return [line["item"] for line in self.lines(*args)]

    def write(self, path, *rows):
        with open(path, "w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
        return path

    def fit(self, pairs, *flags):
        """A small model of these (user, item) pairs."""
        self("train", self.write("pairs.csv", ("user", "item"), *pairs), "-o", "small.walnut", "--factors", 4, *flags)
        return "small.walnut"


@pytest.fixture(scope="session")
def walnut():
    return Walnut()


@pytest.fixture(scope="session")
def log(walnut, tmp_path_factory):
    path = tmp_path_factory.mktemp("sample") / "events.csv"
    walnut("sample", "-o", path, "--users", 600, "--items", 400, "--events", 15000)
    return path


@pytest.fixture(scope="session")
def model(walnut, log):
    """Of `log`, with a title and a genre for each item."""
    with open(log) as file:
        ids = sorted({row["item"] for row in csv.DictReader(file)})
    rows = [(item, f"Song {item}", item.split("-")[0]) for item in ids]
    items = walnut.write(log.with_name("items.csv"), ("item", "title", "genre"), *rows)
    path = log.with_name("model.walnut")
    walnut("train", log, "-o", path, "--items", items, "--no-tune", "--factors", 16)
    return path
