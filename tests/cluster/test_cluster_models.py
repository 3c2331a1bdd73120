"""Many ranks make the model that one process makes."""

import gzip
import json
import random
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open

FIXED = ("--no-tune", "--factors", 8, "--epochs", 4)


class Stored:
    """A model file in terms of ids, so that the order of its rows does not matter."""

    def __init__(self, path):
        with safe_open(path, framework="numpy") as file:
            self.metadata = file.metadata()
            self.tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        self.users, self.items = self._ids("user_ids"), self._ids("item_ids")
        self.losses = self.tensors["losses"]

    def _ids(self, name):
        text, offsets = self.tensors[f"{name}.bytes"].tobytes(), self.tensors[f"{name}.offsets"]
        return [text[begin:end] for begin, end in pairwise(offsets)]

    def rows_by_user(self, group, *names, items=None):
        offsets = self.tensors[f"{group}.offsets"]
        columns = [[(items or self.items)[row] for row in self.tensors[f"{group}.items"]]]
        arrays = [self.tensors[f"{group}.{name}"] for name in names]
        columns += [array.reshape(offsets[-1], -1).tolist() for array in arrays if len(array)]
        rows = list(zip(*columns, strict=True))
        return {user: rows[offsets[i] : offsets[i + 1]] for i, user in enumerate(self.users)}

    def optional_rows(self, group, *names, ids="item_ids"):
        if f"{group}.offsets" not in self.tensors:
            return {}
        return {user: sorted(rows) for user, rows in self.rows_by_user(group, *names, items=self._ids(ids)).items()}

    def facts(self):
        pairs = {user: sorted(rows) for user, rows in self.rows_by_user("pairs", "strengths", "times").items()}
        fallback = dict(zip(self.items, self.tensors["fallback"].tolist(), strict=True))
        sums = ("mean_rating", "rating_deviation")
        metadata = {key: round(float(text), 9) if key in sums else text for key, text in self.metadata.items()}
        metadata |= {"tallies": self.optional_rows("tallies", "times", "sums")}
        metadata |= {"hidden": self.optional_rows("hidden", "times", ids="hidden_item_ids")}
        metadata["blocked"] = self._ids("blocked_item_ids") if "blocked_item_ids.bytes" in self.tensors else []
        return {"pairs": pairs, "fallback": fallback, "digests": self.tensors["digests"].tolist(), **metadata}

    def scores(self):
        users, items = (sorted(range(len(ids)), key=ids.__getitem__) for ids in (self.users, self.items))
        return self.tensors["user_factors"][users] @ self.tensors["item_factors"][items].T


@pytest.fixture
def both(command, mpirun):
    """Trains in both ways, and checks that they read and store the same."""

    def train(ranks, *words, extra=()):
        alone = json.loads(command("train", *words, "-o", "alone.walnut", "--json"))
        spread = mpirun.json(ranks, *words, *extra, "-o", "spread.walnut")
        for key in ("log", "users", "items", "pairs", "events", "settings", "item_table", "warnings"):
            assert spread[key] == alone[key], key
        command("inspect", "spread.walnut")  # Loading checks the checksums, and that the parts fit.
        expected, actual = Stored("alone.walnut"), Stored("spread.walnut")
        assert actual.facts() == expected.facts()
        return expected, actual

    return train


def rated(log):
    header, *rows = log.read_text().splitlines()
    stars = random.Random(0)
    Path("rated.csv").write_text("\n".join([f"{header},rating", *(f"{row},{stars.randint(1, 5)}" for row in rows)]))
    return "rated.csv"


def test_ranks_agree_on_event_weights_strays_and_chains(both):
    draw = random.Random(0).randrange
    rows = [f"u{draw(40)},i{draw(60)},{1 + draw(5)},{1_420_000_000 + draw(10**7)}" for _ in range(900)]
    rows += [f"c{link},d{link + step},1,1420000000" for link in range(60) for step in (0, 1)]
    rows[300], rows[800] = "u1,i1,1e30,1420000000", "u2,i2,1,9420000000"
    typed = (f"{row},{'view' if number % 5 else 'buy'}\n" for number, row in enumerate(rows))
    Path("odd.csv").write_text("user,item,value,time,event\n" + "".join(typed))
    flags = ("--event-weights", "view=1,buy=5", "--half-life", "30d", "--min-user-events", 2, "--min-item-events", 2)
    _, actual = both(3, "odd.csv", *FIXED, *flags)
    assert (actual.metadata["weighting"], actual.metadata["events"]) == ("log", "898")


# Blocks of 200 rows make many rounds, and every item with over 50 users a long row.
@pytest.mark.parametrize(("ranks", "extra"), [(1, ()), (3, ()), (4, ("--block-rows", 200))])
@pytest.mark.parametrize(
    "flags",
    [
        (),
        ("--solver", "exact", "--weighting", "log", "--half-life", "60d"),
        ("--feedback", "explicit"),
    ],
)
def test_wals(both, log, ranks, extra, flags):
    expected, actual = both(ranks, rated(log), *FIXED, *flags, extra=extra)
    tolerance = 1e-4 if flags else 2e-2  # Conjugate gradients stop short of the solution, and not at the same place.
    assert np.linalg.norm(actual.scores() - expected.scores()) < tolerance * np.linalg.norm(expected.scores())
    assert actual.losses == pytest.approx(expected.losses, rel=tolerance / 10)


def test_popularity(both, log):
    expected, actual = both(3, log, "--model", "popular", "--half-life", "30d")
    np.testing.assert_allclose(actual.scores(), expected.scores(), rtol=1e-6)


def test_a_sequence_model_keeps_each_history_in_order(both):
    draw = random.Random(0)
    rows = [f"u{draw.randrange(9)},i{draw.randrange(40)},{draw.choice(['view', 'buy'])},\n" for _ in range(400)]
    Path("log.csv").write_text("user,item,event,visit\n" + "".join(rows) + "u1,i1,view,the only visit\n")
    expected, actual = both(3, "log.csv", "--model", "sequence", "--epochs", 1, "--session-column", "visit")
    assert actual.rows_by_user("timelines", "types", "sessions") == expected.rows_by_user(
        "timelines", "types", "sessions"
    )


@pytest.mark.parametrize("flags", [(), ("--feedback", "explicit"), ("--model", "popular"), ("--min-value", 2)])
def test_more_ranks_than_users(both, flags):
    Path("log.csv").write_text(
        "user,item,rating,time\nann,tea,2,1700000000\nbob,tea,1,1700000001\nann,jam,1,1700000002"
    )
    expected, actual = both(5, "log.csv", *FIXED, *flags)
    np.testing.assert_allclose(actual.scores(), expected.scores(), atol=0.02)


def lines(row, count=3000):
    draw = random.Random(1)
    return "".join(row.format(u=draw.randrange(300), i=draw.randrange(90), n=n, d=n % 12 + 1) for n in range(count))


PLAIN = "user,item\n" + lines("{u},{i}\n")
LOGS = {
    "line ends within quotes": {"a.csv": "user,item,note\n" + lines('{u},{i},"' + "1,2,3\n" * 60 + '"\n', 4000)},
    "a long archive": {
        "a.csv.gz": gzip.compress(("user,item,note\n" + lines("{u},{i}," + "{n}" * 9 + "\n", 70000)).encode())
    },
    "a mark and carriage returns": {"a.csv": "\ufeff" + PLAIN.replace("\n", "\r\n")},
    "UTF-16": {"a.csv": PLAIN.encode("utf-16")},
    "JSON lines": {"a.jsonl": lines('{{"user": "{u}", "item": "{i}", "more": [{{}}, {{}}]}}\n')},
    "a JSON array": {"a.json": "[" + lines('{{"user": "{u}", "item": "{i}"}},')[:-1] + "]"},
    "split files": {"a.csv": PLAIN, "b.csv": lines("{i},{u}\n", 900), "c.csv": "", "d.csv": "item,user,count\n7,7,3\n"},
    "one date that tells": {"a.csv": "user,item,date\n" + lines("{u},{i},{d}/3/2024\n") + "1,1,3/25/2024\n"},
    "one value that tells": {"a.csv": "user;item;count\n" + lines("{u};{i};{d},250\n") + "1;1;0,5\n"},
    "ids as floats": {"a.csv": "user,item\n" + lines("{u}.0,{i}.0\n") + "1.5,3\n"},
    "skipped rows": {"a.csv": PLAIN + ",7\n" + lines("{u},{i}\n") + "7,\n,8\n"},
    "returns": {"a.csv": "user,item,quantity\n" + lines("{u},{i},1\n") + lines("{u},{i},-1\n", 2000)},
}


@pytest.mark.parametrize("files", LOGS.values(), ids=LOGS)
def test_reading_in_parts(both, files):
    Path("log").mkdir()
    for name, contents in files.items():
        Path("log", name).write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    both(3, "log", "--model", "popular")


def test_filters_count_across_ranks(both, log):
    expected, _ = both(3, log, "--model", "popular", "--min-user-events", 15, "--min-item-events", 40)
    assert 0 < len(expected.users) < 700
    assert 0 < len(expected.items) < 200


def test_hidden_pairs_and_overlapping_returns(both):
    header, shared = "user,item,event,quantity,time\n", lines("{u},{i},buy,-1,17000001{d:02}\n", 200)
    Path("a.csv").write_text(
        header + lines("{u},{i},buy,2,17000000{d:02}\n", 900) + shared + "grump,dud,read,,1700000000"
    )
    Path("b.csv").write_text(header + shared + lines("{i},{u},read,,17000002{d:02}\n", 500))
    expected, _ = both(3, "a.csv", "b.csv", *FIXED, "--hide-events", "read")
    assert expected.facts()["hidden"][b"grump"] == [(b"dud", [1_700_000_000_000_000])]
    assert expected.metadata["events"] == "1100"


def test_a_journal_adds_events_and_erases_users(both, command, serve, log):
    command("train", log, "-o", "served.walnut", *FIXED)
    server = serve("served.walnut", "--state", "state")
    server.post("/v1/events", {"events": [{"user": "new", "item": "fresh"}]})
    server.post("/v1/block", {"items": ["fresh"]})
    for user in ("1", "2", "3"):
        server.call("DELETE", f"/v1/users/{user}")
    expected, _ = both(3, log, "state/journal", "--model", "popular")
    assert {b"new", b"1", b"2", b"3"} & set(expected.users) == {b"new"}
    assert expected.facts()["blocked"] == [b"fresh"]


def test_a_journal_changes_the_items(command, mpirun, serve, log):
    command("train", log, "-o", "served.walnut", *FIXED)
    server = serve("served.walnut", "--state", "state")
    item = server.get("/v1/items")["items"][0]["item"]
    server.post("/v1/items", {"items": ["bare", {"item": item, "attributes": {"title": "Hit", "aisle": "sale"}}]})
    mpirun.json(3, log, "state/journal", "--model", "popular", "-o", "m.walnut")
    assert serve("m.walnut").get("/v1/recommend", user="new", where="aisle=sale")["items"][0]["title"] == "Hit"


def test_tuning_items_and_the_report(command, mpirun, log):
    pairs = {tuple(row.split(",")[:2]) for row in log.read_text().splitlines()}
    [(popular, users)] = Counter(item for _, item in pairs).most_common(1)
    Path("items.csv").write_text(f"item,title\n{popular},<The hit>\n")
    flags = ("--items", "items.csv", "--effort", "quick", "--report", "report.html", "--report-users")
    summary = mpirun.json(3, log, "-o", "m.walnut", *flags)
    assert summary["tuning"]["beats_baseline"]
    assert summary["settings"] == json.loads(command("inspect", "m.walnut", "--json"))["settings"]
    assert f"&lt;The hit&gt;</bdi> <small>· {users} users" in Path("report.html").read_text()


def test_gowalla(command, mpirun, public_data):
    data = public_data / "gowalla"
    settings = (data / "train.csv", "--no-tune", "--unobserved-weight", 0.01, "--regularization", 0.003)

    def recall():
        return json.loads(command("evaluate", "m.walnut", "--test", data / "test.csv", "-k", 20, "--json"))["recall"]

    command("train", *settings, "-o", "m.walnut")
    alone = recall()
    assert alone > 0.15
    for ranks in (1, 2, 3, 4):
        mpirun(ranks, *settings, "-o", "m.walnut")
        assert recall() == pytest.approx(alone, abs=0.001)
