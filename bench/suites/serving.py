"""The server, and the search for the best items."""

import csv
import http.client
import itertools
import json
import random
import shutil
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing
from itertools import cycle, islice, takewhile
from multiprocessing import Process
from pathlib import Path
from statistics import fmean, median, quantiles
from typing import Any
from urllib.parse import urlencode

from harness.arena import Arena, skip
from harness.processes import ROOT, BenchError, run
from harness.rows import Row

Lists = Sequence[Sequence[str]]
_TITLE = "Reconsideration"  # Every item has it, so a search for all its parts can rule out none.


def _model(arena: Arena, log: Path, epochs: int | None) -> tuple[Path, Path]:
    """A model of 64 factors, and the folder that it is exported to. Without `epochs`, it is tuned."""
    model, folder = log.with_suffix(".walnut"), log.with_suffix(".factors")
    if not model.exists():
        tuning = ("--effort", "quick") if epochs is None else ("--no-tune", "--epochs", epochs)
        arena.walnut("train", log, "-o", model, *tuning, factors=64)
        arena.walnut("export", model, "-o", folder)
    return model, folder


def _first_users(folder: Path, count: int) -> list[str]:
    return (folder / "user_ids.txt").read_text().splitlines()[:count]


def _connect(address: str) -> closing[http.client.HTTPConnection]:
    return closing(http.client.HTTPConnection(address.removeprefix("http://"), timeout=60))


def _ask(address: str, users: Sequence[str], options: str = "") -> tuple[Lists, float]:
    """Each user's list, asked for one after another, and the median time of an answer."""
    lists, seconds = [], []
    with _connect(address) as connection:
        for user in users:
            start = time.perf_counter()
            connection.request("GET", f"/v1/recommend?user={user}&n=10{options}")
            body = connection.getresponse().read()
            seconds.append(time.perf_counter() - start)
            lists.append([entry["item"] for entry in json.loads(body)["items"]])
    return lists, median(seconds)


def _recall(lists: Lists, exact: Lists) -> float:
    return fmean(len(set(one) & set(other)) / len(other) for one, other in zip(lists, exact, strict=True) if other)


def _require_agreement(lists: Lists, others: Lists) -> None:
    if (share := _recall(lists, others)) < 0.99:
        raise BenchError(f"the two sides' lists have only {share:.1%} of their items in common")


def under_load(server: AbstractContextManager[str], folder: Path, connections: int = 64) -> Any:
    """What wrk measures of requests for the users in an exported folder, and the lists of the first hundred."""
    with server as address:
        lists, _ = _ask(address, _first_users(folder, 100))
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
    model, folder = _model(arena, log, epochs=4)

    peer = {"log": log, "folder": folder, "workers": arena.threads}
    results = arena.in_turns(
        {
            "walnut": lambda: under_load(arena.walnut_server(model, arena.threads), folder),
            "fastapi": lambda: under_load(arena.peer_server("serving", "web", **peer), folder),
        }
    )
    arena.peer("serving", "versions")
    _require_agreement(results["walnut"][0]["lists"], results["fastapi"][0]["lists"])
    for job, key, target in (("serving, 1 / requests a second", "interval", 5), ("serving, 99th percentile", "p99", 1)):
        ours, theirs = (median(result[key] for result in turns) for turns in results.values())
        yield Row(job, "seconds", ours, theirs, "FastAPI with implicit", target)


def _send(connection: http.client.HTTPConnection, target: str, body: bytes | None = None) -> bytes:
    connection.request("GET" if body is None else "POST", target, body)
    response = connection.getresponse()
    text = response.read()
    if response.status != 200:
        raise BenchError(f"{target[:80]} got {response.status}: {text.decode()}")
    return text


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
    with _connect(address) as connection:
        start = time.perf_counter()
        for turn, user in enumerate(users, 1):
            due = start + 0.005 * turn
            time.sleep(max(0, due - time.perf_counter()))
            _send(connection, f"/v1/recommend?user={user}")
            seconds.append(time.perf_counter() - due)
    return quantiles(seconds, n=100, method="inclusive")[-1]


def _p99_beside(address: str, costly: tuple[str, bytes | None], users: Sequence[str]) -> float:
    """The same, while four clients repeat a costly request."""
    is_over = threading.Event()

    def repeat() -> None:
        with _connect(address) as connection:
            while not is_over.is_set():
                _send(connection, *costly)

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
    model, folder = _model(arena, arena.sample(), epochs=4)
    users, items = _first_users(folder, 1000), (folder / "item_ids.txt").read_text().splitlines()
    titles, titled = arena.folder / "titles.csv", arena.folder / "titled.walnut"
    titles.write_text("item,title\n" + "".join(f"{item},{_TITLE} {item}\n" for item in items))
    arena.walnut("update", model, "-o", titled, items=titles)
    bots = [f"bot-{number}" for number in range(arena.scaled(30))]
    plain = list(islice(cycle(users), max(2, arena.scaled(400))))
    with arena.walnut_server(titled, arena.threads) as address:
        with _connect(address) as connection:
            for bot in bots:
                events = [{"user": bot, "item": item} for item in islice(cycle(items), 10_000)]
                _send(connection, "/v1/events", json.dumps({"events": events}).encode())
        worst = max(_p99_beside(address, costly, plain) for costly in _costly_requests(users, items, bots))
    yield Row("99th percentile beside costly requests", "seconds", worst, 0.05, "the limit", 1)


def retraining(arena: Arena) -> Iterator[Row]:
    """Plain requests through a whole retraining, with its switch and its trim, against the same at rest.

    The requests are paced. A load that filled every core would only put the training off.
    """
    model, folder = _model(arena, arena.sample(), epochs=4)
    users, items = _first_users(folder, 10_000), (folder / "item_ids.txt").read_text().splitlines()
    draw, state = random.Random(0), arena.folder / "retraining.state"
    shutil.rmtree(state, ignore_errors=True)
    flags = ("--state", state, "--keep-versions", 1)
    with arena.walnut_server(model, arena.threads, *flags) as address, _connect(address) as control:

        def at_rest() -> float:
            return _paced_p99(address, islice(cycle(users), max(2, arena.scaled(2000))))

        def while_retraining() -> float:
            def goes_on(turn: int) -> bool:
                return turn % 20 != 19 or json.loads(_send(control, "/v1/versions"))["retraining"]

            events = [{"user": draw.choice(users), "item": draw.choice(items)} for _ in range(10_000)]
            _send(control, "/v1/events", json.dumps({"events": events}).encode())
            _send(control, "/v1/retrain", b'{"force": true}')  # Random events would be refused.
            return _paced_p99(address, (users[turn % len(users)] for turn in takewhile(goes_on, itertools.count())))

        results = arena.in_turns({"retraining": while_retraining, "rest": at_rest})
        if refusals := json.loads(_send(control, "/v1/versions"))["refusals"]:
            raise BenchError(f"a retraining failed: {refusals[0]['reason']}")
    during, rest = (median(turns) for turns in results.values())
    yield Row("99th percentile while retraining", "seconds", during, rest, "at rest", 0.5)


def _catalogue(arena: Arena, items: int) -> Path:
    """A log in which each item has three users of its own circle, which a sample's tail would not."""
    log = arena.folder / f"catalogue-{items}.csv"
    draw = random.Random(0).random
    with log.open("w") as file:
        file.write("user,item\n")
        for item in range(items):
            first = item // 5000 * 500
            file.writelines(f"{first + int(1000 * draw() ** 2)},{item}\n" for _ in range(3))
    return log


def _one_query(arena: Arena, catalogue: str, target: float, threads: int, model: Path, folder: Path) -> Iterator[Row]:
    known = (folder / "user_ids.txt").read_text().splitlines()
    users = random.Random(0).sample(known, min(100, len(known)))

    def walnut() -> Any:
        with arena.walnut_server(model, threads) as address:
            lists, seconds = _ask(address, users, "&include_seen=true")
        return {"lists": lists, "seconds": seconds}

    def faiss() -> Any:
        return arena.peer("serving", "flat_index", folder=folder, users=users, threads=threads).json

    results = arena.in_turns({"walnut": walnut, "faiss": faiss})
    ours, theirs = (median(result["seconds"] for result in turns) for turns in results.values())
    job = f"one query, 1M items, {catalogue}, {threads} of {arena.threads} threads"
    yield Row(job, "seconds", ours, theirs, "faiss", target)
    recall = _recall(results["walnut"][0]["lists"], results["faiss"][0]["lists"])
    yield Row("its recall@10", "score", recall, 1, "faiss's exact list", 0.999)


def _all_users(arena: Arena) -> Iterator[Row]:
    log = arena.sample()
    model, folder = _model(arena, log, epochs=4)
    outcomes = arena.in_turns(
        {
            "walnut": lambda: arena.walnut("recommend", model, "--all", format="csv"),
            "implicit": lambda: arena.peer("serving", "all_users", log=log, folder=folder, threads=arena.threads),
        }
    )
    theirs: dict[str, list[str]] = outcomes["implicit"][0].json["lists"]
    ours: dict[str, list[str]] = {user: [] for user in theirs}
    for row in csv.DictReader(outcomes["walnut"][0].output.splitlines()):
        ours.get(row["user"], []).append(row["item"])
    _require_agreement(list(ours.values()), list(theirs.values()))
    seconds = median(one.seconds for one in outcomes["walnut"])
    other = median(one.json["seconds"] for one in outcomes["implicit"])
    yield Row("recommend --all", "seconds", seconds, other, "implicit", 3)


def retrieval(arena: Arena) -> Iterator[Row]:
    """One query on a million items against faiss, and every user's list against implicit."""
    with_tail = _model(arena, arena.sample(users=500_000, items=1_000_000), epochs=None)
    yield from _one_query(arena, "long tail", 25, 1, *with_tail)
    without_tail = _model(arena, _catalogue(arena, max(1000, arena.scaled(1_000_000))), epochs=3)
    for threads in sorted({1, arena.threads}):
        yield from _one_query(arena, "no tail", 3, threads, *without_tail)
    yield from _all_users(arena)


def filters(arena: Arena) -> Iterator[Row]:
    """One query with a condition on 500,000 items, against the same query without it."""
    items = max(1000, arena.scaled(500_000))
    sizes = {"half": 2, "genre": 20, "brand": 5000}  # An item's value in a column is its number modulo the size.
    table, model = arena.folder / "attributes.csv", arena.folder / "attributes.walnut"
    with table.open("w") as file:
        csv.writer(file).writerow(["item", *sizes])
        csv.writer(file).writerows([item, *(item % size for size in sizes.values())] for item in range(items))
    arena.walnut("train", _catalogue(arena, items), "-o", model, "--no-tune", items=table, factors=64, epochs=3)
    draw = random.Random(0)
    users = [str(draw.randrange(max(100, items // 10))) for _ in range(100)]

    def median_seconds(address: str, column: str, count: int) -> float:
        """Each query draws its own `count` values, so those on the brand never find their mask in the cache."""
        seconds = []
        for user in users:
            values = draw.sample(range(sizes[column]), count)
            (listed,), took = _ask(address, [user], f"&where={column}={'%7C'.join(map(str, values))}")
            if any(int(item) % sizes[column] not in values for item in listed):
                raise BenchError("a list has an item that does not meet the condition")
            seconds.append(took)
        return median(seconds)

    cases = {
        "half the items": ("half", 1),
        "1 of 20 genres": ("genre", 1),
        "1 of 5,000 brands": ("brand", 1),
        "150 of 5,000 brands": ("brand", 150),
    }
    with arena.walnut_server(model, arena.threads) as address:
        for job, (column, count) in cases.items():
            plain = median(_ask(address, [user])[1] for user in users)  # A connection each, as with a filter.
            yield Row(f"where, {job}", "seconds", median_seconds(address, column, count), plain, "no filter", 0.5)


def _change_prices(address: str, items: int, per_request: int) -> None:
    """Changes 1,000 prices a second, for ever. It ends only if the server refuses or falls a second behind."""
    draw, start = random.Random(1), time.perf_counter()
    with _connect(address) as connection:
        for turn in itertools.count(1):
            changes = [
                {"item": draw.randrange(items), "attributes": {"price": draw.randrange(10_000) / 100}}
                for _ in range(per_request)
            ]
            _send(connection, "/v1/items", json.dumps({"items": changes}).encode())
            if (lead := start + turn * per_request / 1000 - time.perf_counter()) < -1:
                return
            time.sleep(max(0, lead))


def changing(arena: Arena) -> Iterator[Row]:
    """A category, a price range and a cap on 500,000 items while prices change, against a plain request at rest."""
    items, draw = max(1000, arena.scaled(500_000)), random.Random(0)
    table, log = arena.folder / "prices.csv", _catalogue(arena, items)
    with table.open("w") as file:
        rows = ([item, draw.randrange(20), draw.randrange(200), draw.randrange(10_000) / 100] for item in range(items))
        csv.writer(file).writerows([("item", "category", "brand", "price"), *rows])
    users = [str(draw.randrange(max(100, items // 10))) for _ in range(max(2, arena.scaled(1000)))]

    def rules() -> str:
        """No two requests have the same conditions, so none finds its items in the cache."""
        low = draw.uniform(0, 50)
        where = f"category={draw.randrange(20)}", f"price>={low}", f"price<{low + draw.uniform(10, 50)}"
        return "&" + urlencode({"where": where, "max_per": "brand=2"}, doseq=True)

    for kind in "wals", "blend":
        model = arena.folder / f"changing-{kind}.walnut"
        arena.walnut("train", log, "-o", model, "--no-tune", model=kind, items=table, item_features="none", epochs=3)
        with arena.walnut_server(model, arena.threads, "--state", model.with_suffix(".state")) as address:
            plain = median(_ask(address, [user])[1] for user in users)
            changes = Process(target=_change_prices, args=(address, items, 5))
            changes.start()
            try:
                time.sleep(arena.scaled(10))  # Changed cells pile up first.
                ruled = median(_ask(address, [user], rules())[1] for user in users)
                if not changes.is_alive():
                    raise BenchError("the server did not keep up with the changes")
            finally:
                changes.kill()
        yield Row(f"rules while prices change, {kind}", "seconds", ruled, plain, "plain, at rest", 0.5)
