"""Models to serve, and a client that asks a server and checks its lists."""

import http.client
import json
import random
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from statistics import fmean, median

from harness.arena import Arena
from harness.processes import BenchError

Lists = Sequence[Sequence[str]]


def trained_model(arena: Arena, log: Path, epochs: int | None) -> tuple[Path, Path]:
    """A model of 64 factors, and the folder that it is exported to. Without `epochs`, it is tuned."""
    model, folder = log.with_suffix(".walnut"), log.with_suffix(".factors")
    if not model.exists():
        tuning = ("--effort", "quick") if epochs is None else ("--no-tune", "--epochs", epochs)
        arena.walnut("train", log, "-o", model, *tuning, factors=64)
        arena.walnut("export", model, "-o", folder)
    return model, folder


def first_users(folder: Path, count: int) -> list[str]:
    return (folder / "user_ids.txt").read_text().splitlines()[:count]


def connect(address: str) -> closing[http.client.HTTPConnection]:
    return closing(http.client.HTTPConnection(address.removeprefix("http://"), timeout=60))


def send(connection: http.client.HTTPConnection, target: str, body: bytes | None = None) -> bytes:
    connection.request("GET" if body is None else "POST", target, body)
    response = connection.getresponse()
    text = response.read()
    if response.status != 200:
        raise BenchError(f"{target[:80]} got {response.status}: {text.decode()}")
    return text


def ask(address: str, users: Sequence[str], options: str = "") -> tuple[Lists, float]:
    """Each user's list, asked for one after another, and the median time of an answer."""
    lists, seconds = [], []
    with connect(address) as connection:
        for user in users:
            start = time.perf_counter()
            connection.request("GET", f"/v1/recommend?user={user}&n=10{options}")
            body = connection.getresponse().read()
            seconds.append(time.perf_counter() - start)
            lists.append([entry["item"] for entry in json.loads(body)["items"]])
    return lists, median(seconds)


def recall(lists: Lists, exact: Lists) -> float:
    return fmean(len(set(one) & set(other)) / len(other) for one, other in zip(lists, exact, strict=True) if other)


def require_agreement(lists: Lists, others: Lists) -> None:
    if (share := recall(lists, others)) < 0.99:
        raise BenchError(f"the two sides' lists have only {share:.1%} of their items in common")


def catalogue_log(arena: Arena, items: int) -> Path:
    """A log in which each item has three users of its own circle, which a sample's tail would not."""
    log = arena.folder / f"catalogue-{items}.csv"
    draw = random.Random(0).random
    with log.open("w") as file:
        file.write("user,item\n")
        for item in range(items):
            first = item // 5000 * 500
            file.writelines(f"{first + int(1000 * draw() ** 2)},{item}\n" for _ in range(3))
    return log
