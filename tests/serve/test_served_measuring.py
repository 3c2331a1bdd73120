"""Answers' ids, the counts of clicks, the metrics of the model, and the rules that watch them."""

import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
ALERTS = ROOT / "monitoring/alerts.yml"


def counts(server):
    """Answers, clicks, conversions and empty lists, by route and source."""
    return {
        (row["route"], row["source"]): (row["answers"], row["clicks"], row["conversions"], row["empty"])
        for row in server.get("/v1/measurements")["rows"]
    }


def reaction(answer, **more):
    return {"user": "visitor", "item": "jazz-1", "answer_id": answer["answer_id"], **more}


def test_every_list_has_an_id_that_credits_its_route_and_source(serve, model):
    server = serve(model)
    answers = [
        server.get("/v1/recommend", user=1, with_ids=True),
        server.get("/v1/recommend", user=1, where="genre=none", with_ids=True),
        server.post("/v1/recommend", {"history": ["jazz-1"]}, with_ids=True),
        *server.post("/v1/recommend/batch", {"users": [1, 1, "stranger"]}, with_ids=True)["lists"],
        server.get("/v1/similar", item="jazz-1", with_ids=True),
        server.get("/v1/rank", user=1, items=["jazz-1", "jazz-2"], with_ids=True),
        server.get("/v1/audience", item="jazz-1", with_ids=True),
    ]
    assert len({answer["answer_id"] for answer in answers}) == len(answers)
    assert server.post("/v1/events", {"events": [*map(reaction, answers[2:])]}) == {"accepted": 7, "repeated": 0}
    assert counts(server) == {
        ("recommend", "model"): (2, 0, 0, 1),
        ("recommend", "fold-in"): (1, 1, 0, 0),
        ("batch", "model"): (2, 2, 0, 0),
        ("batch", "fallback"): (1, 1, 0, 0),
        ("similar", "model"): (1, 1, 0, 0),
        ("rank", "model"): (1, 1, 0, 0),
        ("audience", "model"): (1, 1, 0, 0),
    }
    labels = f'{{model="{server.get("/v1/model")["fingerprint"]}",route="recommend",source="model"}}'
    assert [server.metric(f"{name}_total{labels}") for name in ("answers", "empty_answers", "clicks")] == [2, 1, 0]
    points = server.get("/v1/timeline")["points"]
    names = ("requests", "answers", "clicks", "fallbacks", "empty")
    assert [sum(point[name] for point in points) for name in names] == [8, 9, 7, 1, 1]


def test_a_cart_is_measured(serve, command):
    rows = [f"u{user},{item},2024-01-0{user}\n" for user in range(1, 10) for item in ("tea", "cup")]
    Path("log.csv").write_text("user,item,time\n" + "".join(rows))
    command("train", "log.csv", "-o", "model", "--model", "neighbours")
    server = serve("model")
    answer = server.post("/v1/together", {"items": ["tea"]}, with_ids=True)
    server.post("/v1/events", reaction(answer, type="purchase"))
    assert counts(server) == {("together", answer["source"]): (1, 1, 1, 0)}


def test_an_answer_counts_once_however_many_events_name_it(serve, model):
    server = serve(model, "--conversion-events", "Paid,booked")
    answer = server.get("/v1/recommend", user=1, with_ids=True)
    for event in 2 * [reaction(answer, id="first"), reaction(answer, item="jazz-2"), reaction(answer, type="buy")]:
        assert "uncounted" not in server.post("/v1/events", event)
    assert counts(server) == {("recommend", "model"): (1, 1, 0, 0)}
    server.post("/v1/events", {"events": [reaction(answer, type="paid"), reaction(answer, type="booked")]})
    assert counts(server) == {("recommend", "model"): (1, 1, 1, 0)}


def test_a_mistyped_or_foreign_id_is_reported_and_its_event_is_kept(serve, model):
    server = serve(model)
    good = server.get("/v1/recommend", user=1, with_ids=True)["answer_id"]
    foreign = serve(model).get("/v1/recommend", user=1, with_ids=True)["answer_id"]
    bad = sorted([foreign, good[:-1], "01"[good[0] == "0"] + good[1:]])
    receipt = server.post("/v1/events", {"events": [reaction({"answer_id": one}) for one in bad]})
    assert receipt == {"accepted": 3, "repeated": 0, "uncounted": bad}
    assert counts(server) == {("recommend", "model"): (1, 0, 0, 0)}
    assert server.metric('uncounted_events_total{reason="unknown"}') == 3


def test_an_event_that_is_not_stored_is_not_a_click(serve, model):
    server = serve(model, "--state", "state")
    answer = server.get("/v1/recommend", user=1, with_ids=True)
    shutil.rmtree("state")
    server.post("/v1/events", reaction(answer), status=503)
    assert counts(server) == {("recommend", "model"): (1, 0, 0, 0)}


def test_unknown_items_are_counted_in_events_and_in_questions(serve, model):
    server = serve(model)
    server.post("/v1/events", {"events": [{"user": 1, "item": item} for item in ("jazz-1", "jazz-2", "film")]})
    server.get("/v1/similar", item="film", status=404)
    server.post("/v1/rank", {"history": ["jazz-1", "film"], "items": ["jazz-2"]})
    server.post("/v1/predict", {"pairs": [{"user": 1, "item": "jazz-1"}]})
    server.get("/v1/recommend", user=1, exclude="film")
    for place, wanted in ("events", [1, 3]), ("questions", [2, 5]):
        assert [server.metric(f'{name}_items_total{{in="{place}"}}') for name in ("unknown", "named")] == wanted


def test_a_model_is_known_by_its_bytes_and_a_stranger_raises_a_warning(serve, command, model, until):
    def reload(source):
        shutil.copy(source, "served")
        before = server.log.count("reloaded")
        server.process.send_signal(signal.SIGHUP)
        until(lambda: server.log.count("reloaded") > before)
        shared = [server.metric(f'reload_shared_ids_ratio{{ids="{ids}"}}') for ids in ("users", "items")]
        return server.get("/v1/model")["fingerprint"], shared, server.log.count("warning")

    Path("more.csv").write_text("user,item\nann,jazz-1\n")
    command("update", model, "more.csv", "-o", "updated")
    Path("films.csv").write_text("user,item\n" + "".join(f"{user},film-{user % 9}\n" for user in range(1501)))
    command("train", "films.csv", "-o", "films", "--model", "popular")
    os.utime(shutil.copy(model, "served"), (time.time() - 86400,) * 2)
    server = serve("served")
    first = server.get("/v1/model")["fingerprint"]
    assert server.metric(f'model_info{{model="{first}",role="main"}}') == 1
    assert server.metric("model_age_seconds") == pytest.approx(86400, abs=600)
    server.post("/v1/items", {"items": [{"item": "new", "attributes": {"mood": "calm"}}]})
    assert server.get("/v1/model")["fingerprint"] == first

    assert reload(model) == (first, [1, 1], 0)
    assert server.metric("model_age_seconds") < 600
    second, *rest = reload("updated")
    assert second != first and rest == [[1, 1], 0]
    for _ in range(2):
        assert reload("films")[1:] == ([pytest.approx(1, abs=0.01), 0], 1)
    assert "only 100% of the users and 0% of the items" in server.log
    assert reload("updated") == (second, [1, 1], 1)
    assert reload("films")[2] == 2


@pytest.fixture
def promtool():
    if not (program := shutil.which("promtool") or shutil.which("promtool", path=ROOT / "build/bin")):
        pytest.skip("promtool is not here: tools/promtool.sh build/bin")

    def run(*words, text=""):
        done = subprocess.run([program, *words], input=text, capture_output=True, text=True, timeout=300, check=False)
        assert done.returncode == 0, done.stdout + done.stderr

    return run


def test_every_alert_passes_its_cases(promtool):
    cases = Path(__file__).with_name("alerts_test.yml")
    assert set(re.findall(r"alert: (\w+)", ALERTS.read_text())) == set(
        re.findall(r"alertname: (\w+)", cases.read_text())
    )
    promtool("test", "rules", cases)


def test_the_metrics_are_well_formed_and_have_what_the_alerts_name(serve, model, promtool):
    server = serve(model, "--candidate", model)
    server.get("/v1/recommend", user=1)
    text = server.get("/metrics")
    promtool("check", "metrics", text=text)
    named = set(re.findall(r"walnut_\w+", ALERTS.read_text()))
    # Only a server that retrains has that counter.
    assert named - set(re.findall(r"^walnut_\w+", text, re.MULTILINE)) <= {"walnut_retrainings_total"}


def test_equal_questions_get_equal_bodies_and_the_id_in_a_header(serve, model):
    server = serve(model)
    bodies, ids = set(), set()
    with server.connect() as connection:
        for _ in range(2):
            connection.request("GET", "/v1/recommend?user=1")
            response = connection.getresponse()
            bodies.add(response.read())
            ids.add(response.headers["Walnut-Answer-Id"])
    assert (len(bodies), len(ids)) == (1, 2)
    assert "uncounted" not in server.post("/v1/events", reaction({"answer_id": ids.pop()}))
