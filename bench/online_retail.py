#!/usr/bin/env python3
"""Splits the year of Online Retail into train.csv, test.csv, and test-new.csv without the customers' own items.

Usage: online_retail.py online-retail-year.csv.gz FOLDER
"""

import csv
import gzip
import sys
from pathlib import Path

TEST_FROM = "2011-11-01 13:44"


def main(source: str, folder: str) -> None:
    with gzip.open(source, "rt", newline="", errors="replace") as file:
        purchases = dict.fromkeys(
            (row["CustomerID"], row["StockCode"], row["InvoiceDate"])
            for row in csv.DictReader(file)
            if row["CustomerID"] and float(row["Quantity"]) > 0
        )
    train = [row for row in purchases if row[2] < TEST_FROM]
    customers, pairs = {row[0] for row in train}, {row[:2] for row in train}
    test = [row for row in purchases if row[2] >= TEST_FROM and row[0] in customers]
    Path(folder).mkdir(exist_ok=True)
    for name, rows in {"train": train, "test": test, "test-new": [row for row in test if row[:2] not in pairs]}.items():
        with open(Path(folder) / f"{name}.csv", "w", newline="") as file:
            csv.writer(file).writerows([("user", "item", "time"), *rows])


if __name__ == "__main__":
    main(*sys.argv[1:])
