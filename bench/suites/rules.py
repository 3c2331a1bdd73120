"""What conditions and caps add to the time of a list."""

import csv
import itertools
import json
import random
import time
from collections.abc import Iterator
from multiprocessing import Process
from statistics import median
from urllib.parse import urlencode

from harness.arena import Arena
from harness.processes import BenchError
from harness.rows import Row
from harness.serving import ask, catalogue_log, connect, send


def filters(arena: Arena) -> Iterator[Row]:
    """One query with a condition on 500,000 items, against the same query without it."""
    items = max(1000, arena.scaled(500_000))
    sizes = {"half": 2, "genre": 20, "brand": 5000}  # An item's value in a column is its number modulo the size.
    table, model = arena.folder / "attributes.csv", arena.folder / "attributes.walnut"
    with table.open("w") as file:
        csv.writer(file).writerow(["item", *sizes])
        csv.writer(file).writerows([item, *(item % size for size in sizes.values())] for item in range(items))
    arena.walnut("train", catalogue_log(arena, items), "-o", model, "--no-tune", items=table, factors=64, epochs=3)
    draw = random.Random(0)
    users = [str(draw.randrange(max(100, items // 10))) for _ in range(100)]

    def median_seconds(address: str, column: str, count: int) -> float:
        """Each query draws its own `count` values, so those on the brand never find their mask in the cache."""
        seconds = []
        for user in users:
            values = draw.sample(range(sizes[column]), count)
            (listed,), took = ask(address, [user], f"&where={column}={'%7C'.join(map(str, values))}")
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
            plain = median(ask(address, [user])[1] for user in users)  # A connection each, as with a filter.
            yield Row(f"where, {job}", "seconds", median_seconds(address, column, count), plain, "no filter", 0.5)


def _change_prices(address: str, items: int, per_request: int) -> None:
    """Changes 1,000 prices a second, for ever. It ends only if the server refuses or falls a second behind."""
    draw, start = random.Random(1), time.perf_counter()
    with connect(address) as connection:
        for turn in itertools.count(1):
            changes = [
                {"item": draw.randrange(items), "attributes": {"price": draw.randrange(10_000) / 100}}
                for _ in range(per_request)
            ]
            send(connection, "/v1/items", json.dumps({"items": changes}).encode())
            if (lead := start + turn * per_request / 1000 - time.perf_counter()) < -1:
                return
            time.sleep(max(0, lead))


def changing(arena: Arena) -> Iterator[Row]:
    """A category, a price range and a cap on 500,000 items while prices change, against a plain request at rest."""
    items, draw = max(1000, arena.scaled(500_000)), random.Random(0)
    table, log = arena.folder / "prices.csv", catalogue_log(arena, items)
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
            plain = median(ask(address, [user])[1] for user in users)
            changes = Process(target=_change_prices, args=(address, items, 5))
            changes.start()
            try:
                time.sleep(arena.scaled(10))  # Changed cells pile up first.
                ruled = median(ask(address, [user], rules())[1] for user in users)
                if not changes.is_alive():
                    raise BenchError("the server did not keep up with the changes")
            finally:
                changes.kill()
        yield Row(f"rules while prices change, {kind}", "seconds", ruled, plain, "plain, at rest", 0.5)
