"""The server under limits on its memory and its threads."""

import json
import os
import resource
import shutil
import signal
import subprocess
from pathlib import Path

WALNUT = Path(__file__).resolve().parents[2] / "build/bin/walnut"


def limit_memory():
    resource.setrlimit(resource.RLIMIT_AS, (250 * 10**6,) * 2)


def post_visitors(server, batch):
    """Returns the status. The events take about 5 MB of live memory."""
    events = [{"user": f"visitor-{batch}-{i}", "item": "jazz-1"} for i in range(10_000)]
    with server.connect() as connection:
        connection.request("POST", "/v1/events", json.dumps({"events": events}))
        return connection.getresponse().status


def test_the_live_state_shrinks_to_fit_a_memory_limit(serve, model):
    server = serve(model, "--threads", 64, preexec_fn=limit_memory)
    assert "may use 250.0 MB of memory, so the live state is limited" in server.log
    assert {post_visitors(server, batch) for batch in range(20)} == {200}
    assert server.metric("evicted_events_total") > 0
    assert server.metric("live_bytes") < 250e6 / 4
    assert len(server.get("/v1/recommend", user="visitor-19-0")["items"]) == 10


def test_running_out_of_memory_refuses_requests_and_not_a_clean_stop(serve, model):
    server = serve(model, "--threads", 2, "--live-memory", 1000, preexec_fn=limit_memory)
    assert "--live-memory does not fit" in server.log
    statuses = (post_visitors(server, batch) for batch in range(100))
    assert next(status for status in statuses if status != 200) == 503
    assert {post_visitors(server, batch) for batch in range(100, 105)} <= {200, 503}
    server.get("/healthz")
    server.process.terminate()
    assert server.process.wait(60) == 0


def test_a_model_that_has_no_room_is_not_reloaded(serve, model, until):
    shutil.copy(model, "served.walnut")
    server = serve("served.walnut", preexec_fn=limit_memory)
    os.truncate("served.walnut", 240 * 10**6)
    server.process.send_signal(signal.SIGHUP)
    until(lambda: "keeping the old model" in server.log)
    assert "needs 240.0 MB of memory" in server.log
    assert len(server.get("/v1/recommend", user="stranger")["items"]) == 10


def test_a_thread_that_cannot_start_is_an_error(model):
    def ask_for_impossible_stacks():
        resource.setrlimit(resource.RLIMIT_STACK, (1 << 50, resource.getrlimit(resource.RLIMIT_STACK)[1]))

    call = [WALNUT, "serve", model, "--port", "0"]
    done = subprocess.run(call, capture_output=True, text=True, timeout=60, preexec_fn=ask_for_impossible_stacks)
    assert done.returncode == 1
    assert "cannot start a thread" in done.stderr
