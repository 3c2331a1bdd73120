"""Crashes, reloads, a full disk, and clients that pass the limits."""

import contextlib
import http.client
import json
import os
import random
import resource
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

HEALTH = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
POST = b"POST /v1/recommend HTTP/1.1\r\nHost: localhost\r\n"


def answer_on(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    return response.status, json.loads(response.read())


def test_kill_9_loses_no_acknowledged_event_and_counts_none_twice(serve, command, model, is_soak):
    def write(server, writer, number):
        """Returns the first event that was not acknowledged, with which the next round begins."""
        with server.connect() as connection, contextlib.suppress(OSError, http.client.HTTPException):
            for _ in range(5000):
                event = {"user": f"writer-{writer}", "item": f"item-{number}", "id": number}
                connection.request("POST", "/v1/events", json.dumps(event))
                receipt = json.loads(connection.getresponse().read())
                assert receipt["accepted"] + receipt["repeated"] == 1
                number += 1
        return number

    rng = random.Random(1)
    acknowledged = [0] * 4
    with ThreadPoolExecutor(4) as pool:
        for _ in range(200 if is_soak else 10):
            server = serve(model, "--state", "state")
            assert sum(acknowledged) <= server.metric("live_events") <= sum(acknowledged) + 4
            writers = [pool.submit(write, server, writer, number) for writer, number in enumerate(acknowledged)]
            time.sleep(rng.uniform(0.005, 0.05))
            server.kill()
            acknowledged = [writer.result() for writer in writers]

    server = serve(model, "--state", "state")
    last = [{"user": f"writer-{w}", "item": f"item-{number}", "id": number} for w, number in enumerate(acknowledged)]
    server.post("/v1/events", {"events": last})
    total = sum(acknowledged) + 4
    log = json.loads(command("inspect", "state", "--json"))
    assert total > 4
    assert (log["events"], log["pairs"], log["skipped"], server.metric("live_events")) == (total, total, 0, total)


def test_kill_9_loses_no_acknowledged_change_to_items_and_halves_none(serve, command, is_soak):
    def write(server, writer, number):
        """Each request marks two known items, and one writer's also add an item. Returns the last acknowledged mark."""
        with server.connect() as connection, contextlib.suppress(OSError, http.client.HTTPException):
            for _ in range(5000):
                items = [{"item": f"{half}{writer}", "attributes": {"title": number + 1}} for half in "ab"]
                items += [{"item": f"new-{number + 1}", "attributes": {"aisle": "a"}}] * (writer == 0)
                connection.request("POST", "/v1/items", json.dumps({"items": items}))
                assert json.loads(connection.getresponse().read())["accepted"] == len(items)
                number += 1
        return number

    def marks(server):
        titles = {one["item"]: one.get("title") for one in server.get("/v1/items", n=1000)["items"]}
        assert all(titles[f"a{writer}"] == titles[f"b{writer}"] for writer in range(4))
        assert server.metric("model_items") == 8 + int(titles["a0"])
        return [int(titles[f"a{writer}"]) for writer in range(4)]

    known = [f"{half}{writer}" for half in "ab" for writer in range(4)]
    Path("log.csv").write_text("user,item\n" + "".join(f"u{row // 3},{known[row % 8]}\n" for row in range(60)))
    Path("items.csv").write_text("item,title,aisle\n" + "".join(f"{item},0,{item[0]}\n" for item in known))
    command("train", "log.csv", "--items", "items.csv", "--item-features", "aisle", "-o", "model", "--no-tune")
    rng = random.Random(1)
    acknowledged = [0] * 4
    with ThreadPoolExecutor(4) as pool:
        for turn in range(200 if is_soak else 10):
            server = serve("model", "--state", "state", *["--trim-journal"] * (turn % 2))
            stored = marks(server)
            assert all(0 <= mark - least <= 1 for mark, least in zip(stored, acknowledged, strict=True))
            writers = [pool.submit(write, server, writer, number) for writer, number in enumerate(stored)]
            if turn % 3 == 2:
                command("update", "model", "state", "-o", "model")
            time.sleep(rng.uniform(0.005, 0.05))
            server.kill()
            acknowledged = [writer.result() for writer in writers]
    assert min(acknowledged) > 0


def test_reloads_under_load_fail_no_request(serve, command, model, until, is_soak):
    command("forget", model, "--user", 7, "-o", "other.walnut")
    good = [Path("other.walnut").read_bytes(), model.read_bytes()]
    server = serve(model)
    wanted = server.get("/v1/recommend", user=1)
    is_over = threading.Event()

    def ask():
        with server.connect() as connection:
            for count in range(1_000_000):
                connection.request("GET", "/v1/recommend?user=1")
                assert json.loads(connection.getresponse().read()) == wanted
                if is_over.wait(0.001):
                    return count
        return 0

    rng = random.Random(1)
    source = "model"
    with ThreadPoolExecutor(3) as pool:
        clients = [pool.submit(ask) for _ in range(3)]
        try:
            for turn in range(100 if is_soak else 15):
                contents, cut = bytearray(good[turn % 2]), rng.randrange(len(good[0]))
                is_damaged = turn % 3 == 2
                if is_damaged:
                    contents[cut] ^= 1
                    contents = contents[:cut] if turn % 2 else contents
                else:
                    source = "model" if turn % 2 else "fallback"
                counter = "reload_failures_total" if is_damaged else "reloads_total"
                before = server.metric(counter)
                model.write_bytes(contents)  # In place, as cp does.
                server.process.send_signal(signal.SIGHUP)
                until(lambda counter=counter, before=before: server.metric(counter) > before)
                assert server.get("/v1/recommend", user=7)["source"] == source
        finally:
            is_over.set()
        assert all(client.result() > 0 for client in clients)
    assert "keeping the old model" in server.log


def test_watch_takes_up_an_update_from_the_journal(serve, command, model, until):
    server = serve(model, "--state", "state", "--watch")
    server.post("/v1/events", {"user": "newcomer", "item": "jazz-1"})
    live = server.get("/v1/recommend", user="newcomer")
    assert json.loads(command("update", model, "state", "-o", model, "--json"))["new_users"] == 1
    until(lambda: server.metric("reloads_total") == 1)
    stored = server.get("/v1/recommend", user="newcomer")
    assert (live["source"], stored["source"]) == ("fold-in", "model")
    assert [entry["item"] for entry in stored["items"]] == [entry["item"] for entry in live["items"]]
    assert "another server" in command("serve", model, "--port", 0, "--state", "state", status=1)
    assert "--port" in command("serve", model, "--port", server.port, status=1)


def test_a_full_disk_refuses_changes_and_answers_go_on(serve, command, model):
    server = serve(model, "--state", "state")
    server.post("/v1/events", {"events": [{"user": "early", "item": "jazz-1"}] * 100})
    size = os.path.getsize("state/journal")
    limits = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size + 30, resource.RLIM_INFINITY))
    event = {"user": "late", "item": "jazz-1", "id": "once"}
    server.post("/v1/events", event, status=503)
    server.call("DELETE", "/v1/users/1", status=503)
    server.post("/v1/items", {"item": "jazz-1", "attributes": {"genre": "lost"}}, status=503)
    assert server.get("/v1/recommend", user="late", where="genre=lost")["items"] == []
    assert [server.get("/v1/recommend", user=user)["source"] for user in ("late", 1)] == ["fallback", "model"]
    assert (os.listdir("state"), os.path.getsize("state/journal")) == (["journal"], size)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limits)
    assert server.post("/v1/events", event)["accepted"] == 1
    assert json.loads(command("inspect", "state", "--json"))["events"] == 101


def test_a_thousand_keep_alive_connections_are_all_served(serve, model):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 2048)), hard))
    server = serve(model)
    wanted = server.post("/v1/recommend/batch", {"users": list(range(1000))})["lists"]
    with contextlib.ExitStack() as stack:
        connections = [stack.enter_context(server.socket()) for _ in wanted]
        for _ in range(2):
            for user, connection in enumerate(connections):
                connection.sendall(b"GET /v1/recommend?user=%d&n=%d HTTP/1.1\r\n\r\n" % (user, 1 + user % 10))
            for user, connection in enumerate(connections):
                assert answer_on(connection)[1]["items"] == wanted[user]["items"][: 1 + user % 10]
        assert server.metric("connections") > 1000


def test_sigterm_finishes_the_requests_in_flight(serve, model):
    server = serve(model)
    with server.socket() as busy, server.socket() as idle:
        busy.sendall(POST + b"Content-Length: 12\r\nExpect: 100-continue\r\n\r\n")
        assert busy.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        idle.sendall(HEALTH)
        assert answer_on(idle)[0] == 200
        server.process.terminate()
        assert idle.recv(1) == b""
        busy.sendall(b'{"user":"1"}')
        assert answer_on(busy)[1]["source"] == "model"
    assert server.process.wait(60) == 0


def test_what_is_not_a_request_gets_a_json_error(serve, model):
    server = serve(model)
    chunked = POST + b"Transfer-Encoding: chunked\r\n\r\n"
    for sent, wanted in [
        (b"\x16\x03\x01 hello\r\n\r\n", 400),
        (b"GET /" + b"a" * 20_000 + b" HTTP/1.1\r\n\r\n", 431),
        (b"GET / HTTP/1.1\r\n" + b"Name: value\r\n" * 3000 + b"\r\n", 431),
        (POST + b"Content-Length: 5000000\r\n\r\n" + b" " * 5_000_000, 413),
        (POST + b"Content-Length: -1\r\n\r\n", 400),
        (POST + b"Host: other\r\n\r\n", 400),
        (POST + b"Transfer-Encoding: gzip\r\n\r\n", 400),
        (POST + b"Content-Length: 2\r\nTransfer-Encoding: chunked\r\n\r\n{}", 400),
        (chunked + (b"1000\r\n" + b" " * 4096 + b"\r\n") * 1100, 413),
        (chunked + b"xyz\r\n", 400),
    ]:
        with server.socket() as connection:
            connection.sendall(sent)
            status, body = answer_on(connection)
            assert status == body["error"]["status"] == wanted, sent[:80]

    with server.socket() as connection:
        connection.sendall(
            chunked + b"1\r\n{\r\n1\r\n}\r\n0\r\n\r\nHEAD / HTTP/1.1\r\n\r\nGET /healthz HTTP/1.0\r\n\r\n"
        )
        answers = connection.makefile("rb").read()
    assert answers.count(b"HTTP/1.1 200 OK") == 3
    assert b"<html" not in answers


def test_slow_idle_and_surplus_clients_hold_nobody_up(serve, model, until):
    server = serve(model, "--idle-timeout", "1s", "--request-timeout", "1s")
    with server.socket() as slow, server.socket() as idle:
        slow.sendall(POST)
        assert server.get("/v1/recommend", user=1)["items"]
        assert answer_on(slow)[0] == 408
        assert idle.recv(1) == b""

    server = serve(model, "--max-connections", 1)
    with server.socket() as first:
        first.sendall(HEALTH)
        assert answer_on(first)[0] == 200
        server.get("/healthz", status=503)

    def is_served():
        with server.socket() as connection:
            connection.sendall(HEALTH)
            return answer_on(connection)[0] == 200

    until(is_served)


@pytest.mark.parametrize("token", ["", "two words"])
def test_tokens_come_from_files_and_a_bad_one_stops_the_start(serve, command, model, token):
    Path("token").write_text(token + "\n")
    assert "one word" in command("serve", model, "--port", 0, "--write-token-file", "token", status=1)
    Path("token").write_text("for-writing\n")
    server = serve(model, "--write-token-file", "token")
    server.post("/v1/block", {"items": ["jazz-1"]}, status=401)
    server.post("/v1/block", {"items": ["jazz-1"]}, headers={"Authorization": "Bearer for-writing"})
    server.get("/healthz", headers={"Host": "shop.example"}, status=403)
    server.get("/healthz", headers={"Origin": "http://shop.example"}, status=403)
    assert "for-writing" not in server.log
