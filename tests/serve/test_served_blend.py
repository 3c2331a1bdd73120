"""Live events, blocks and erasures, for the kinds that rank by more than a user's vector."""

import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

FLAGS = {"blend": ("--no-tune", "--factors", 8, "--epochs", 2, "--ranker", "network"), "neighbours": ()}


@pytest.fixture(params=FLAGS)
def server(request, command, serve):
    command("sample", "-o", "log.csv", "--users", 150, "--items", 100, "--events", 3000)
    command("train", "log.csv", "-o", "model", "--model", request.param, *FLAGS[request.param])
    return serve("model", "--state", "state", "--threads", 3)


def scores(server, user):
    return {entry["item"]: entry["score"] for entry in server.get("/v1/recommend", user=user, n=1000)["items"]}


def test_changes_reach_the_next_answer(server):
    before = scores(server, "1")
    taken, blocked, *rest = before
    neighbours = server.get("/v1/similar/users", user="1", n=1000)
    server.post("/v1/events", {"user": "1", "item": taken})
    server.post("/v1/block", {"items": [blocked]})
    after = scores(server, "1")
    assert set(after) == set(rest) and after[rest[0]] != before[rest[0]]
    assert blocked not in [entry["item"] for entry in server.get("/v1/similar", item=taken, n=1000)["items"]]
    assert len(server.get("/v1/similar/users", user="1", n=1000)["users"]) == len(neighbours["users"])

    [pair] = server.post("/v1/predict", {"pairs": [{"user": "1", "item": rest[0]}]})["pairs"]
    assert pair["score"] == after[rest[0]]
    assert server.get("/v1/explain", user="1", item=rest[0])["score"] == pytest.approx(pair["score"], abs=1e-4)

    server.call("DELETE", "/v1/users/1")
    assert scores(server, "1") == scores(server, "stranger")


def test_answers_at_once_are_those_of_one_at_a_time(server):
    users = [str(user) for user in range(1, 41)]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda user: scores(server, user), users)) == [scores(server, user) for user in users]


def test_live_events_reach_the_sequence_part_in_their_order(command, serve):
    draw = random.Random(1)
    walks = enumerate((draw.randrange(61), draw.choice([-9, -4, -1, 1, 4, 9])) for _ in range(400))
    rows = [f"u{user},i{(start + stride * step) % 61},{step}" for user, (start, stride) in walks for step in range(8)]
    Path("log.csv").write_text("\n".join(["user,item,time", *rows]))
    flags = ("--no-tune", "--factors", 2, "--epochs", 2, "--ranker", "linear", "--history-length", 50)
    command("train", "log.csv", "-o", "model", "--model", "blend", *flags)
    assert "The sequence model is a part" in command("inspect", "model", "--json")
    server = serve("model", "--state", "state")
    for user, items, following in ("up", (30, 34, 38, 42), "i46"), ("down", (42, 38, 34, 30), "i26"):
        for step, item in enumerate(items):
            server.post("/v1/events", {"user": user, "item": f"i{item}", "time": step})
        assert next(iter(scores(server, user))) == following
