"""The server under load, beside costly requests, and while it retrains."""

import itertools
import json
import random
import shutil
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from itertools import cycle, islice, takewhile
from pathlib import Path
from statistics import median, quantiles
from typing import Any

from harness.arena import Arena, skip
from harness.processes import ROOT, BenchError, run
from harness.rows import Row
from harness.serving import ask, connect, first_users, require_agreement, send, trained_model

_TITLE = "Reconsideration"  # Every item has it, so a search for all its parts can rule out none.


def under_load(server: AbstractContextManager[str], folder: Path, connections: int = 64) -> Any:
    """What wrk measures of requests for the users in an exported folder, and the lists of the first hundred."""
    with server as address:
        lists, _ = ask(address, first_users(folder, 100))
        flags = ("--threads", 1, "--connections", connections, "--duration", "3s", "--timeout", "10s")
        script = ("--script", ROOT / "bench/users.lua", address, "--", folder / "user_ids.txt")
        result = json.loads(run(["wrk", *flags, *script]).output.splitlines()[-1])
    if result["failures"]:
        raise BenchError(f"{result['failures']} requests failed")
    return {**result, "lists": lists}


def serve(arena: Arena) -> Iterator[Row]:
    """Requests under wrk, against FastAPI with implicit on the same factors."""
    if not shutil.which("wrk"):
        return skip("serve", "wrk is not installed")
    log = arena.sample()
    model, folder = trained_model(arena, log, epochs=4)

    peer = {"log": log, "folder": folder, "workers": arena.threads}
    results = arena.in_turns(
        {
            "walnut": lambda: under_load(arena.walnut_server(model, arena.threads), folder),
            "fastapi": lambda: under_load(arena.peer_server("serving", "web", **peer), folder),
        }
    )
    arena.peer("serving", "versions")
    require_agreement(results["walnut"][0]["lists"], results["fastapi"][0]["lists"])
    for job, key, target in (("serving, 1 / requests a second", "interval", 5), ("serving, 99th percentile", "p99", 1)):
        ours, theirs = (median(result[key] for result in turns) for turns in results.values())
        yield Row(job, "seconds", ours, theirs, "FastAPI with implicit", target)


def _costly_requests(users: list[str], items: list[str], bots: list[str]) -> list[tuple[str, bytes | None]]:
    """Requests at the server's limits. Each of `bots` has as many live events as an answer reads."""
    history = list(islice(cycle(items), 10_000))
    crowd = (bots + users)[:1000]
    posts = [
        ("/v1/recommend/batch", {"users": crowd, "n": 100, "exclude": history[::2]}),
        ("/v1/recommend/batch", {"users": bots[:1] * 1000, "n": 100}),
        ("/v1/predict", {"pairs": [{"user": user, "item": items[0]} for user in islice(cycle(bots), 1000)]}),
        ("/v1/recommend", {"user": bots[0], "history": history, "n": 1000, "include_seen": True}),
        ("/v1/recommend", {"history": [f"{step:0400}" for step in range(10_000)]}),
        ("/v1/recommend", {"user": users[0], "where": ["title=" + "|".join(f"{k:03}" for k in range(250))] * 16}),
        ("/v1/explain", {"user": bots[0], "history": history, "item": items[0]}),
        ("/v1/events", {"events": [{"user": bots[0], "item": item} for item in history]}),
    ]
    words = {_TITLE[begin:end] for end in range(len(_TITLE) + 1) for begin in range(end)}
    gets = [f"/v1/items?n=1000&q={'+'.join(sorted(words))}", f"/v1/similar/users?n=1000&user={users[0]}"]
    return [(target, json.dumps(body).encode()) for target, body in posts] + [(target, None) for target in gets]


def _paced_p99(address: str, users: Iterable[str]) -> float:
    """The 99th percentile of a plain request for each user.

    A request is due every 5 ms, and its time counts from then, so a stall counts against all that it delays.
    """
    seconds = []
    with connect(address) as connection:
        start = time.perf_counter()
        for turn, user in enumerate(users, 1):
            due = start + 0.005 * turn
            time.sleep(max(0, due - time.perf_counter()))
            send(connection, f"/v1/recommend?user={user}")
            seconds.append(time.perf_counter() - due)
    return quantiles(seconds, n=100, method="inclusive")[-1]


def _p99_beside(address: str, costly: tuple[str, bytes | None], users: Sequence[str]) -> float:
    """The same, while four clients repeat a costly request."""
    is_over = threading.Event()

    def repeat() -> None:
        with connect(address) as connection:
            while not is_over.is_set():
                send(connection, *costly)

    with ThreadPoolExecutor(4) as pool:
        clients = [pool.submit(repeat) for _ in range(4)]
        try:
            p99 = _paced_p99(address, users)
        finally:
            is_over.set()
        for client in clients:
            client.result()
    return p99


def crowded(arena: Arena) -> Iterator[Row]:
    """Plain requests beside four clients that send the costliest ones. The worst kind counts."""
    model, folder = trained_model(arena, arena.sample(), epochs=4)
    users, items = first_users(folder, 1000), (folder / "item_ids.txt").read_text().splitlines()
    titles, titled = arena.folder / "titles.csv", arena.folder / "titled.walnut"
    titles.write_text("item,title\n" + "".join(f"{item},{_TITLE} {item}\n" for item in items))
    arena.walnut("update", model, "-o", titled, items=titles)
    bots = [f"bot-{number}" for number in range(arena.scaled(30))]
    plain = list(islice(cycle(users), max(2, arena.scaled(400))))
    with arena.walnut_server(titled, arena.threads) as address:
        with connect(address) as connection:
            for bot in bots:
                events = [{"user": bot, "item": item} for item in islice(cycle(items), 10_000)]
                send(connection, "/v1/events", json.dumps({"events": events}).encode())
        worst = max(_p99_beside(address, costly, plain) for costly in _costly_requests(users, items, bots))
    yield Row("99th percentile beside costly requests", "seconds", worst, 0.05, "the limit", 1)


def retraining(arena: Arena) -> Iterator[Row]:
    """Plain requests through a whole retraining, with its switch and its trim, against the same at rest.

    The requests are paced. A load that filled every core would only put the training off.
    """
    model, folder = trained_model(arena, arena.sample(), epochs=4)
    users, items = first_users(folder, 10_000), (folder / "item_ids.txt").read_text().splitlines()
    draw, state = random.Random(0), arena.folder / "retraining.state"
    shutil.rmtree(state, ignore_errors=True)
    flags = ("--state", state, "--keep-versions", 1)
    with arena.walnut_server(model, arena.threads, *flags) as address, connect(address) as control:

        def at_rest() -> float:
            return _paced_p99(address, islice(cycle(users), max(2, arena.scaled(2000))))

        def while_retraining() -> float:
            def goes_on(turn: int) -> bool:
                return turn % 20 != 19 or json.loads(send(control, "/v1/versions"))["retraining"]

            events = [{"user": draw.choice(users), "item": draw.choice(items)} for _ in range(10_000)]
            send(control, "/v1/events", json.dumps({"events": events}).encode())
            send(control, "/v1/retrain", b'{"force": true}')  # Random events would be refused.
            return _paced_p99(address, (users[turn % len(users)] for turn in takewhile(goes_on, itertools.count())))

        results = arena.in_turns({"retraining": while_retraining, "rest": at_rest})
        if refusals := json.loads(send(control, "/v1/versions"))["refusals"]:
            raise BenchError(f"a retraining failed: {refusals[0]['reason']}")
    during, rest = (median(turns) for turns in results.values())
    yield Row("99th percentile while retraining", "seconds", during, rest, "at rest", 0.5)
