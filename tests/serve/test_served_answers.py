"""What the server says: beside the command and Python, against its own schema, and on its page."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

USERS = [*map(str, range(1, 40)), "stranger"]


def pairs(entries):
    return [(entry["item"], np.float32(entry["score"])) for entry in entries]


def printed(command, *words):
    return [json.loads(line) for line in command(*words, "--format", "jsonl").splitlines()]


@pytest.mark.parametrize("flags", [(), ("--exact",)])
def test_the_server_and_the_command_give_the_same_lists(serve, command, model, flags):
    server = serve(model, *flags)
    assert server.get("/v1/model")["scan"] == ("float" if flags else "int8")
    wanted = printed(command, "recommend", model, "--user", *USERS)
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda user: server.get("/v1/recommend", user=user), USERS))
    for lists in (answers, server.post("/v1/recommend/batch", {"users": USERS})["lists"]):
        assert pairs(entry for one in lists for entry in one["items"]) == pairs(wanted)
        assert [one["source"] for one in lists] == [line["source"] for line in wanted[::10]]

    filters = ("--where", "genre=jazz", "--exclude", "jazz-3", "-n", 4)
    answer = server.post(
        "/v1/recommend", {"history": ["jazz-1"], "where": ["genre=jazz"], "exclude": ["jazz-3"], "n": 4}
    )
    assert pairs(answer["items"]) == pairs(printed(command, "recommend", model, "--history", "jazz-1", *filters))
    neighbours = server.get("/v1/similar", item="jazz-1")["items"]
    assert [one["score"] for one in neighbours] == [
        line["score"] for line in printed(command, "similar", model, "--item", "jazz-1")
    ]


def test_the_lists_of_a_batch_that_is_large_enough_for_int8_are_the_exact_ones(serve, command, model):
    users = [str(user) for user in range(1, 1001)]
    lists = serve(model, "--exact").post("/v1/recommend/batch", {"users": users, "n": 3})["lists"]
    wanted = printed(command, "recommend", model, "-n", 3, "--user", *users * 5)
    assert pairs(entry for one in lists for entry in one["items"]) * 5 == pairs(wanted)


def test_a_short_catalogue_is_not_padded(serve, command, tmp_path):
    (tmp_path / "log.csv").write_text("user,item\nu,a\nu,b\nv,c\n")
    command("train", tmp_path / "log.csv", "-o", tmp_path / "model")
    server = serve(tmp_path / "model")
    for answer in (
        server.get("/v1/recommend", user="u", n=3),
        server.post("/v1/recommend", {"history": ["a", "b"], "n": 3}),
        *server.post("/v1/recommend/batch", {"users": ["u", "u"], "n": 3})["lists"],
    ):
        assert [entry["item"] for entry in answer["items"]] == ["c"]


def test_the_server_and_python_give_the_same_lists(serve, model):
    loaded = pytest.importorskip("walnut").load(model)
    server = serve(model)
    for user in USERS[:-1]:
        wanted = [(item, np.float32(score)) for item, score, *_ in loaded.recommend(user)]
        assert pairs(server.get("/v1/recommend", user=user)["items"]) == wanted


def test_schemathesis_finds_nothing(serve, model, is_soak):
    pytest.importorskip("schemathesis")
    server = serve(model, "--state", "state")
    # A request that is wrong and also too large is refused for its size, which schemathesis does not expect.
    Path("schemathesis.toml").write_text('[checks.negative_data_rejection]\nexpected-statuses = ["4xx"]\n')
    effort = ("--max-examples", "100") if is_soak else ("--max-examples", "5", "--phases", "fuzzing", "--seed", "1")
    run = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json", "--checks", "all", *effort]
    done = subprocess.run(run, capture_output=True, text=True, timeout=900, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert server.metric('request_duration_seconds_count{method="POST",route="/v1/events"}') > 0


def test_the_page_builds_a_history_and_keeps_ids_as_text(serve, model, browser, until, markup):
    def texts(selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(one => one.firstChild?.textContent ?? '')"
        return browser.execute_script(script, selector)

    def element(selector):
        return browser.find_element("css selector", selector)

    server = serve(model, env={"WALNUT_READ_TOKEN": "for-reading"})
    browser.get(server.url)
    until(element("#token").is_displayed)
    element("#token").send_keys("for-reading\n")
    until(lambda: len(texts("#found .name")) == 10)
    element("#search").send_keys("ONERROR")
    until(lambda: texts("#found .name") == [markup, markup])
    element("#found .name").click()
    until(lambda: len(texts("#similar .name")) == 10)
    assert texts("#similar-title") == [f"Neighbours of {markup}"]

    element("#search").clear()
    element("#search").send_keys("<img\b\b\b\bSong jazz-3")
    until(lambda: texts("#found .name")[:1] == ["Song jazz-3"] and texts("#found-note") != ["The most popular"])
    browser.execute_script("document.querySelector('#found .add').click()")
    until(lambda: texts("#recommended-note") == ["For this history"])
    wanted = server.post("/v1/recommend", {"history": ["jazz-3"]}, headers={"Authorization": "Bearer for-reading"})
    assert texts("#recommended .name") == [entry.get("title", entry["item"]) for entry in wanted["items"]]
    assert set(texts("#recommended small")) == {"because of Song jazz-3"}
    element("#history button").click()
    until(lambda: texts("#recommended-note")[0].startswith("Popular items"))

    assert (browser.title, texts("img")) == ("Walnut", [])
    fetched = browser.execute_script("return performance.getEntriesByType('resource').map(entry => entry.name)")
    assert {url.split("/v1/")[0] for url in fetched} == {server.url}
