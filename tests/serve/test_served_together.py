"""POST /v1/together."""

import json
from pathlib import Path

import pytest

ORDERS = "order,user,item,time\n1,ann,tea,1\n1,ann,milk,1\n2,,tea,2\n2,,lemon,2\n3,,tea,3\n3,,lemon,3\n4,bob,jam,4\n"


@pytest.fixture
def server(command, serve):
    Path("orders.csv").write_text(ORDERS)
    command("train", "orders.csv", "-o", "model", "--model", "neighbours", "--basket-column", "order")
    return serve("model", "--state", "state")


def listed(server, *cart, **fields):
    return [entry["item"] for entry in server.post("/v1/together", {"items": cart, **fields})["items"]]


def test_the_answer_is_the_commands_and_obeys_filters_and_blocks(server, command):
    answer = server.post("/v1/together", {"items": ["tea", "cake"]})
    lines = [
        json.loads(line) for line in command("together", "model", "--item", "tea", "--format", "jsonl").splitlines()
    ]
    assert [(entry["item"], entry["score"]) for entry in answer["items"]] == [
        (one["item"], one["score"]) for one in lines
    ]
    assert (answer["source"], answer["unknown"]) == ("model", ["cake"])
    assert listed(server, "tea") == ["lemon", "milk", "jam"]
    assert listed(server, "tea", n=1, exclude=["lemon"]) == ["milk"]
    server.post("/v1/block", {"items": ["lemon", "jam"]})
    assert listed(server, "tea") == ["milk"]
    assert listed(server, "lemon") == ["tea", "milk"]
    assert server.post("/v1/together", {"items": ["cake"]})["source"] == "fallback"


def test_live_events_of_one_time_are_a_basket_after_an_update(server, command):
    for item in ("jam", "scone"):
        server.post("/v1/events", {"user": "cy", "item": item, "time": "2024-01-31T08:00:00Z"})
        command("update", "model", "state", "-o", "model")
    best = json.loads(command("together", "model", "--item", "jam", "-n", 1, "--format", "jsonl"))
    assert best["item"] == "scone" and best["score"] > 0


def test_only_a_model_without_baskets_warns(server, command, serve):
    assert "warning" not in server.post("/v1/together", {"items": ["tea"]})
    Path("pairs.csv").write_text("user,item\nann,tea\nann,milk\n")
    command("train", "pairs.csv", "-o", "pairs", "--model", "neighbours")
    assert "no baskets" in serve("pairs").post("/v1/together", {"items": ["tea"]})["warning"]


def test_bad_carts_and_other_kinds_are_refused(server, serve, model):
    assert "items" in server.post("/v1/together", {}, status=400)["error"]["message"]
    assert "1000" in server.post("/v1/together", {"items": ["tea"] * 1001}, status=400)["error"]["message"]
    assert "--model blend" in serve(model).post("/v1/together", {"items": ["jazz-1"]}, status=409)["error"]["message"]
