#!/usr/bin/env python3
"""Splits the year of Online Retail, for lists and for carts.

For lists it writes train.csv, test.csv, and test-new.csv without the customers' own items. For carts it writes
orders.csv to train on, and carts.json with the later orders.

Usage: online_retail.py online-retail-year.csv.gz FOLDER
"""

import csv
import gzip
import json
import random
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

TEST_FROM = "2011-11-01 13:44"
CARTS_FROM = "2011-11-10"


def read_rows(source: str) -> Iterator[dict[str, str]]:
    with gzip.open(source, "rt", newline="", errors="replace") as file:
        yield from csv.DictReader(file)


def write_rows(path: Path, rows: Iterable[Sequence[str]]) -> None:
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows(rows)


def split_lists(source: str, folder: Path) -> None:
    purchases = dict.fromkeys(
        (row["CustomerID"], row["StockCode"], row["InvoiceDate"])
        for row in read_rows(source)
        if row["CustomerID"] and float(row["Quantity"]) > 0
    )
    train = [row for row in purchases if row[2] < TEST_FROM]
    customers, pairs = {row[0] for row in train}, {row[:2] for row in train}
    test = [row for row in purchases if row[2] >= TEST_FROM and row[0] in customers]
    for name, rows in {"train": train, "test": test, "test-new": [row for row in test if row[:2] not in pairs]}.items():
        write_rows(folder / f"{name}.csv", [("user", "item", "time"), *rows])


def split_carts(source: str, folder: Path) -> None:
    """The training keeps its guests and returns. A cart is a customer's order of three known items or more."""
    train, known = [], set()
    later: defaultdict[str, set[str]] = defaultdict(set)
    for row in read_rows(source):
        is_purchase = float(row["Quantity"]) > 0
        if row["InvoiceDate"] < CARTS_FROM:
            train.append([row[name] for name in ("InvoiceNo", "CustomerID", "StockCode", "Quantity", "InvoiceDate")])
            if is_purchase:
                known.add(row["StockCode"])
        elif is_purchase and row["CustomerID"]:
            later[row["InvoiceNo"]].add(row["StockCode"])
    write_rows(folder / "orders.csv", [("invoice", "user", "item", "quantity", "time"), *train])
    draw = random.Random(0)
    orders = (sorted(items & known) for items in later.values())
    carts = [draw.sample(items, len(items)) for items in orders if len(items) >= 3]
    (folder / "carts.json").write_text(json.dumps(carts))


def main(source: str, folder: str) -> None:
    Path(folder).mkdir(exist_ok=True)
    split_lists(source, Path(folder))
    split_carts(source, Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
