"""What the server does on the wire: HTTP's finer rules, bodies in flight, and clients that leave."""

import contextlib
import email.utils
import http.client
import json
import re
import select
import socket
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Serve = Callable[..., Any]
EVENTS = b"POST /v1/events HTTP/1.1\r\nHost: localhost\r\n"
LARGEST_BODY = 4 << 20


def response_on(connection: socket.socket) -> http.client.HTTPResponse:
    response = http.client.HTTPResponse(connection)
    response.begin()
    return response


def exchange(server: Any, sent: bytes) -> bytes:
    """Sends the bytes, shuts down the sending side, and returns all that comes back."""
    with server.socket() as connection:
        connection.sendall(sent)
        connection.shutdown(socket.SHUT_WR)
        return connection.makefile("rb").read()


def statuses(answers: bytes) -> list[int]:
    return [int(status) for status in re.findall(rb"^HTTP/1\.1 (\d+) ", answers, re.MULTILINE)]


def batch_request(users: list[str]) -> bytes:
    body = json.dumps({"users": users, "n": 100}).encode()
    return b"POST /v1/recommend/batch HTTP/1.1\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)


def test_the_finer_rules_of_http(serve: Serve, model: Path) -> None:
    server = serve(model)
    health = b"GET /healthz HTTP/1.1\r\n\r\n"
    expecting = b"POST /v1/recommend HTTP/1.%d\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n{}"
    for sent, wanted in [
        (b"\r\n" + health + b"\r\n\r\n" + health + b"\r\n", [200, 200]),
        (expecting % 0, [200]),
        (expecting % 1, [100, 200]),
        (b"GET HTTP://localhost:80/v1/recommend?user=a|b HTTP/1.1\r\nHost: shop.example\r\n\r\n", [200]),
        (b"HEAD http://localhost?a=/b HTTP/1.1\r\n\r\n", [200]),
        (b"GET http://shop.example/v1/model HTTP/1.1\r\nHost: localhost\r\n\r\n", [403]),
        (b"GET http://shop.example@localhost/v1/model HTTP/1.1\r\n\r\n", [400]),
        (b"GET http:///v1/model HTTP/1.1\r\n\r\n", [400]),
    ]:
        assert statuses(exchange(server, sent)) == wanted, sent
    assert b"\r\nAllow: GET, HEAD, POST\r\n" in exchange(server, b"PUT /v1/recommend HTTP/1.1\r\n\r\n")
    before = int(time.time())
    date = re.search(r"\r\nDate: (.*)\r\n", exchange(server, health).decode())
    assert date is not None
    assert date[1] in [email.utils.formatdate(now, usegmt=True) for now in range(before - 1, int(time.time()) + 1)]


def test_a_preflight_has_no_content_and_a_refusal_is_readable(serve: Serve, model: Path) -> None:
    server = serve(model, "--allow-origin", "http://localhost:3000", "--allow-origin", "https://shop.example")
    origin = b"Origin: https://shop.example\r\n"
    preflight = b"OPTIONS /v1/users/1 HTTP/1.1\r\n" + origin + b"Access-Control-Request-Method: DELETE\r\n\r\n"
    answers = exchange(server, preflight + EVENTS + origin + b"Content-Length: 5000000\r\n\r\n")
    assert statuses(answers) == [204, 413]
    assert answers.count(b"\r\nAccess-Control-Allow-Origin: https://shop.example\r\n") == 2
    assert answers.count(b"\r\nContent-Length: ") == 1
    assert b"\r\nAccess-Control-Allow-Methods: DELETE\r\n" in answers


def test_only_bytes_that_arrive_with_a_token_count_against_the_limit(serve: Serve, model: Path) -> None:
    server = serve(model, "--request-timeout", "5m", env={"WALNUT_WRITE_TOKEN": "secret"})
    signed = EVENTS + b"Authorization: Bearer secret\r\n"
    largest = b"Content-Length: %d\r\n\r\n" % LARGEST_BODY
    chunked = b"Transfer-Encoding: chunked\r\n\r\n"
    assert statuses(exchange(server, EVENTS + largest)) == [401]
    assert statuses(exchange(server, EVENTS + chunked)) == [401]
    assert statuses(exchange(server, EVENTS + b"Expect: 100-continue\r\nContent-Length: 2\r\n\r\n")) == [401]
    assert statuses(exchange(server, b"GET /healthz HTTP/1.1\r\n" + largest)) == [200]

    with contextlib.ExitStack() as stack:
        large = [stack.enter_context(server.socket()) for _ in range(65)]
        small = [stack.enter_context(server.socket()) for _ in range(80)]
        for connection in large:
            connection.sendall(signed + largest + b" ")
        for connection in small:
            connection.sendall(signed + chunked)
        event = b'{"user": "a", "item": "jazz-1"}'
        for connection in small:
            connection.sendall(b"%x\r\n%s\r\n0\r\n\r\n" % (len(event), event))
            assert response_on(connection).status == 200

        # There is room for all but one of the large bodies.
        for connection in large:
            with contextlib.suppress(ConnectionError):
                connection.sendall(b" " * (LARGEST_BODY - 2))
        refused = select.select(large, [], [], 60)[0]
        assert [response_on(connection).status for connection in refused] == [503]


def test_work_stops_for_a_client_that_has_gone_but_not_for_one_that_half_closes(
    serve: Serve, model: Path, until: Callable[..., None]
) -> None:
    server = serve(model, "--threads", 2, "--answer-timeout", "5m")
    users = [str(user) for user in range(1000)]
    with contextlib.ExitStack() as stack:
        leavers = [stack.enter_context(server.socket()) for _ in range(200)]
        for connection in leavers:
            connection.sendall(batch_request(users))
        with server.socket() as patient:
            patient.sendall(batch_request(users[:20]))
            patient.shutdown(socket.SHUT_WR)
            assert patient.recv(1, socket.MSG_PEEK) == b"H"  # The server has seen the shutdown, or has answered.
            stack.close()
            assert [one["user"] for one in json.load(response_on(patient))["lists"]] == users[:20]
    until(lambda: 'route="/v1/recommend/batch",status="499"' in server.get("/metrics"))
