"""Filters, which the server answers from its index of the attributes and its cache of masks."""

import csv
import random
from pathlib import Path


def test_random_filters_leave_the_items_that_plain_code_leaves(serve, command):
    draw = random.Random(0)
    values = {"common": ["a", "b", "c"], "rare": [f"r{i}" for i in range(60)]}
    table = {
        f"i{i}": {column: draw.sample(choices, draw.randint(1, 2)) for column, choices in values.items()}
        for i in range(333)
    }
    Path("log.csv").write_text("user,item\n" + "".join(f"u{draw.randrange(9)},{item}\n" for item in table))
    rows = [(item, *(draw.choice("|,;").join(cell) for cell in cells.values())) for item, cells in table.items()]
    with open("items.csv", "w") as file:
        csv.writer(file).writerows([("item", *values), *draw.sample(rows, len(rows)), ("unseen", "a", "r1")])
    command("train", "log.csv", "-o", "m.walnut", "--items", "items.csv", "--no-tune", "--factors", 4)
    server = serve("m.walnut", "--state", "state")

    def listed(**filters):
        answer = server.get("/v1/recommend", user="u1", include_seen="true", **filters)
        return [entry["item"] for entry in answer["items"]]

    ranking = listed(n=1000)
    assert sorted(ranking) == sorted(table)
    blocked = draw.sample(ranking, 30)
    server.post("/v1/block", {"items": blocked})
    for _ in range(200):  # More distinct filters than the cache holds, and some that come again.
        columns = draw.choices(list(values), k=draw.randint(0, 3))
        conditions = [(column, draw.sample([*values[column], "absent"], draw.randint(1, 3))) for column in columns]
        exclude = draw.sample(ranking[:40], draw.randint(0, 5))
        only = draw.sample(ranking, draw.choice((0, 0, 100)))
        expected = [
            item
            for item in ranking
            if item in (only or table) and item not in exclude + blocked
            if all(set(wanted) & set(table[item][column]) for column, wanted in conditions)
        ]
        where = [f"{column}={'|'.join(wanted)}" for column, wanted in conditions]
        assert listed(n=20, where=where, exclude=exclude, only=only) == expected[:20]
