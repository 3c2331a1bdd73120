"""`walnut together`, on a real shop's orders."""

import http.client
import json
from collections.abc import Iterator, Sequence
from contextlib import closing
from statistics import fmean

from harness.arena import Arena
from harness.rows import Row

from suites.blend import RETAIL, public_split

Lists = Sequence[Sequence[str]]
LENGTH = 5


def _answers(address: str, asked: Lists) -> Lists:
    lists = []
    with closing(http.client.HTTPConnection(address.removeprefix("http://"), timeout=60)) as connection:
        for items in asked:
            connection.request("POST", "/v1/together", json.dumps({"items": items, "n": LENGTH}))
            lists.append([entry["item"] for entry in json.load(connection.getresponse())["items"]])
    return lists


def _precision(lists: Lists, wanted: Lists) -> float:
    return fmean(len(set(one) & set(rest)) / LENGTH for one, rest in zip(lists, wanted, strict=True))


def carts(arena: Arena) -> Iterator[Row]:
    """The rest of an order from one or two of its items, against the cosine of baskets."""
    if not (folder := public_split(arena, RETAIL)):
        return
    files = {"orders": folder / "orders.csv", "carts": folder / "carts.json"}
    orders, model = json.loads(files["carts"].read_text()), arena.folder / "carts.walnut"
    arena.walnut("train", files["orders"], "-o", model, model="neighbours", basket_column="invoice")
    with arena.walnut_server(model, 1) as address:
        for given in (1, 2):
            ours = _answers(address, [order[:given] for order in orders])
            theirs = arena.peer("baskets", "cosine", given=given, length=LENGTH, **files).json["lists"]
            scores = [_precision(lists, [order[given:] for order in orders]) for lists in (ours, theirs)]
            yield Row(f"together, precision@{LENGTH}, from {given}", "score", scores[0], scores[1], "the cosine", 1)
