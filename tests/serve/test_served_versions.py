"""A server that retrains: what it learns, what its gate stops, its versions, and what survives a crash."""

import contextlib
import csv
import http.client
import json
import os
import random
import shutil
import signal
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

WALS = ("--no-tune", "--factors", 8, "--epochs", 4, "--half-life", "60d", "--regularization", 0.05)
# At the default niceness a training would starve beside the other tests.
STATE = ("--state", "state", "--retrain-nice", 0)
FIRST = 9000  # The first model has this many of the events.
USERS = [str(user) for user in range(1, 30)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("drift")


@pytest.fixture(scope="module")
def events(command, folder):
    """A drifting log in order of time."""
    command("sample", "-o", folder / "all.csv", "--users", 600, "--items", 400, "--events", 18000, "--drift", 2)
    with open(folder / "all.csv") as file:
        rows = [{"user": row["user"], "item": row["item"], "time": int(row["time"])} for row in csv.DictReader(file)]
    return sorted(rows, key=lambda row: row["time"])


@pytest.fixture(scope="module")
def first_model(command, folder, events):
    with open(folder / "first.csv", "w") as file:
        csv.writer(file).writerows([("user", "item", "time"), *(event.values() for event in events[:FIRST])])
    command("train", folder / "first.csv", "-o", folder / "first.walnut", *WALS)
    return folder / "first.walnut"


@pytest.fixture
def given(first_model):
    return Path(shutil.copy(first_model, "given.walnut"))


@pytest.fixture
def days(events):
    """The later events, a thousand at a time."""
    return (events[start : start + 1000] for start in range(FIRST, len(events), 1000))


@pytest.fixture
def settled(until):
    def wait(server):
        """Returns /v1/versions once nothing is under way."""
        return until(lambda: not (now := server.get("/v1/versions"))["retraining"] and not now["erasing"] and now)

    return wait


@pytest.fixture
def retrain(settled):
    def run(server, events=(), **fields):
        server.post("/v1/events", {"events": events})
        assert server.post("/v1/retrain", fields or None) == {"started": True}
        return settled(server)

    return run


def lists(server, users=USERS):
    answer = server.post("/v1/recommend/batch", {"users": users})
    return [[entry["item"] for entry in one["items"]] for one in answer["lists"]]


def numbers(state):
    return [version["version"] for version in state["versions"]]


def outcomes(server):
    counts = {
        name: server.metric(f'retrainings_total{{outcome="{name}"}}')
        for name in ("accepted", "refused", "failed", "skipped")
    }
    return {name: count for name, count in counts.items() if count}


def files_with(text):
    return [path.name for path in Path("state").rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


def children(server):
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if int(stat.read_text().rpartition(")")[2].split()[1]) == server.process.pid:
                found.append(int(stat.parent.name))
    return found


@pytest.fixture
def paused_training(until):
    def start(server):
        """Starts a training and stops its process. It tries again if the training was too quick for that."""

        def attempt():
            logged = server.log.count("retraining version")
            server.post("/v1/retrain", {"force": True})
            until(lambda: server.log.count("retraining version") > logged)
            with contextlib.suppress(OSError, ValueError):
                (child,) = children(server)
                os.kill(child, signal.SIGSTOP)
                if until(lambda: (state := state_of(child)) in "TZX" and state) == "T":
                    return child
            until(lambda: not server.get("/v1/versions")["retraining"])
            return None

        return until(attempt)

    return start


def state_of(process):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[0]
    return "X"


def test_a_retraining_server_follows_a_drifting_log(serve, given, events, retrain):
    """A visitor clicks a list if it has an item that they take that day. A client asks all the while.

    Live events alone follow a user's changing tastes. So the catalogue drifts too: on some day, half of the items give
    way to a new edition.
    """
    rng, old_items = random.Random(0), sorted({event["item"] for event in events})
    replaced_on = {item: rng.randrange(10) for item in old_items}
    days = [
        [
            event | {"item": event["item"] + "-new" * (replaced_on[event["item"]] <= min(day, 4))}
            for event in events[FIRST + 1500 * day :][:1500]
        ]
        for day in range(6)
    ]
    before = given.read_bytes()
    fixed, fresh = serve(given), serve(given, *STATE)
    clicks, listed, is_over = Counter(), set(), threading.Event()

    def keep_asking():
        count = 0
        while not is_over.wait(0.005):
            count += len(fresh.get("/v1/recommend", user=count % 600)["items"]) == 10
        return count

    with ThreadPoolExecutor(1) as pool:
        client = pool.submit(keep_asking)
        try:
            for day in days:
                for server in fixed, fresh:
                    users = sorted({event["user"] for event in day})
                    answers = server.post("/v1/recommend/batch", {"users": users}, with_ids=True)["lists"]
                    shown = {
                        (one["user"], entry["item"]): one["answer_id"] for one in answers for entry in one["items"]
                    }
                    sent = [event | {"answer_id": shown.get((event["user"], event["item"]))} for event in day]
                    server.post("/v1/events", {"events": sent})
                    clicks[server] = len({event["user"] for event in sent if event["answer_id"]})  # The last day's.
                listed |= {item for _, item in shown}
                state = retrain(fresh)
        finally:
            is_over.set()
        assert client.result() > 0
    assert clicks[fresh] > 1.25 * clicks[fixed] > 0
    assert len(listed - set(old_items)) > 20
    assert (outcomes(fresh), numbers(state), state["versions"][-1]["events"]) == ({"accepted": 6}, [5, 6, 7], 18000)
    assert fresh.metric("retraining_seconds") > 0
    assert sorted(os.listdir("state/versions")) == [".index.json", "5.walnut", "6.walnut", "7.walnut", "current.walnut"]
    assert given.read_bytes() == before


def test_poison_is_refused_rolled_back_and_discarded(serve, given, events, days, retrain, settled):
    server = serve(given, *STATE)
    good = retrain(server, next(days))["versions"][-1]
    shutil.copytree("state", "twin-state", symlinks=True)
    twin = serve(given, "--state", "twin-state")  # It stays on the good version, and gets the same events.
    earlier, start = lists(server), time.time()

    rng, items = random.Random(0), sorted({event["item"] for event in events[:FIRST]})
    poison = [{"user": f"bot-{bot}", "item": item} for bot in range(8) for item in rng.choices(items, k=400)]
    state = retrain(server, poison)
    (refusal,) = state["refusals"]
    flood = next(finding for finding in refusal["findings"] if finding["check"] == "user_flood")
    assert (state["current"], refusal["verdict"], "bot-0" in flood["ids"]) == (2, "refused", True)
    assert flood["text"] in refusal["reason"] and refusal["reason"] in server.log
    assert (outcomes(server), lists(server)) == ({"accepted": 1, "refused": 1}, earlier)

    assert retrain(server, force=True)["versions"][-1]["verdict"] == "forced"
    assert lists(server) != earlier
    end = time.time()
    assert server.post("/v1/discard", {"from": start}) == {"discarded": 0, "held": 3200}
    for period in {"from": end, "to": start}, {"from": end + 3600}:
        assert "after its end" in server.post("/v1/discard", period, status=400)["error"]["message"]
    assert server.post("/v1/rollback", None) == {"current": 2, "model": good["model"]}
    assert lists(server) == earlier

    later = next(days)
    for one in server, twin:
        one.post("/v1/events", {"events": later})
    assert earlier != lists(server) == lists(twin)
    server.kill()
    server = serve(given, *STATE)
    assert (lists(server), server.get("/v1/model")["fingerprint"]) == (lists(twin), good["model"])

    server.call("DELETE", "/v1/users/bot-0")
    assert "bot-0" not in json.dumps(settled(server)) and not files_with("bot-0")
    assert server.post("/v1/discard", {"from": start, "to": end}) == {"discarded": 2800, "held": 0}
    assert server.get("/v1/recommend", user="bot-1")["source"] == "fallback"
    assert (lists(server), server.metric("live_events")) == (lists(twin), 2000)
    latest = retrain(server)["versions"][-1]
    assert (latest["version"], latest["verdict"], latest["events"]) == (4, "passed", FIRST + 2000)
    assert server.post("/v1/rollback", {})["current"] == 2  # The version that it replaced, and not the poisoned one.
    assert server.post("/v1/rollback", {"version": 4})["current"] == 4


def test_an_erased_bot_that_comes_back_is_named_again(serve, given, events, retrain, settled):
    def named(state):
        return [any("bot" in finding["ids"] for finding in refusal["findings"]) for refusal in state["refusals"]]

    server = serve(given, *STATE)
    flood = [event | {"user": "bot"} for event in events[FIRST : FIRST + 1000]]
    assert named(retrain(server, flood)) == [True]
    server.call("DELETE", "/v1/users/bot")
    assert named(retrain(server, flood)) == [False, True]
    server.call("DELETE", "/v1/users/bot")
    assert named(settled(server)) == [False, False]


def test_changes_during_a_training_hold(serve, command, given, days, retrain, settled, until, paused_training):
    server = serve(given, *STATE)
    day = next(days)
    leavers = [day[-1] | {"user": user, "item": "jazz-1"} for user in ("early-leaver", "late-leaver")]
    retrain(server, day + leavers)
    best = lists(server)[0][0]
    child = paused_training(server)
    server.post("/v1/block", {"items": [best]})
    server.post("/v1/items", {"items": [{"item": "jazz-1", "attributes": {"title": "Renamed"}}]})
    server.call("DELETE", "/v1/users/early-leaver")
    until(lambda: not server.get("/v1/versions")["erasing"])  # It does not wait for the training.
    os.kill(child, signal.SIGCONT)
    assert (settled(server)["versions"][-1]["verdict"], files_with("early-leaver")) == ("undecided", [])

    assert len(files_with("late-leaver")) > 2
    server.call("DELETE", "/v1/users/late-leaver")
    server.kill()
    server = serve(given, *STATE)
    settled(server)
    assert files_with("-leaver") == []
    assert all(best not in items for items in lists(server))
    assert server.get("/v1/items", q="Renamed")["matches"] == 1

    server.post("/v1/events", leavers[0])  # A user who comes back is learnt again, and stays.
    retrain(server)
    server.call("DELETE", "/v1/users/nobody")
    settled(server)
    assert "jazz-1" in command("history", "state/versions/current.walnut", "--user", "early-leaver")


def test_the_child_is_kept_apart(serve, given, until, paused_training):
    server = serve(
        given,
        "--state",
        "state",
        "--threads",
        4,
        env={"WALNUT_READ_TOKEN": "secret-1", "WALNUT_WRITE_TOKEN": "secret-2"},
        start_new_session=True,
    )
    server.post("/v1/retrain", None, status=403, headers={"Authorization": "Bearer secret-1"})
    server.call = lambda *words, call=server.call, **options: call(
        *words, headers={"Authorization": "Bearer secret-2"}, **options
    )
    child = paused_training(server)
    process = Path(f"/proc/{child}")
    assert os.getpriority(os.PRIO_PROCESS, child) == 19
    assert (process / "oom_score_adj").read_text() == "1000\n"
    assert b"secret" not in (process / "environ").read_bytes()
    assert b"--threads\x002\x00" in (process / "cmdline").read_bytes()
    opened = [os.readlink(link) for link in (process / "fd").iterdir()]
    assert [name for name in opened if name.startswith("socket") or name.endswith("/state")] == []
    server.kill()
    until(lambda: state_of(child) in "ZX")


def test_a_crash_a_hang_and_a_rollback_end_the_training_alone(serve, given, days, retrain, settled, paused_training):
    server = serve(given, *STATE)
    retrain(server, next(days))
    child = paused_training(server)
    earlier = lists(server)
    assert "running already" in server.post("/v1/retrain", None, status=409)["error"]["message"]
    os.kill(child, signal.SIGKILL)
    assert "signal 9" in settled(server)["refusals"][-1]["reason"]
    assert (lists(server), outcomes(server)["failed"]) == (earlier, 1)

    child = paused_training(server)
    current = server.post("/v1/rollback", None)["current"]
    assert (state_of(child), settled(server)["current"], outcomes(server)["skipped"]) == ("X", current, 1)
    server.kill()

    server = serve(given, *STATE, "--retrain-timeout", "1s")
    child = paused_training(server)
    assert "--retrain-timeout" in settled(server)["refusals"][-1]["reason"]
    assert state_of(child) == "X"


def test_it_retrains_from_the_python_package_and_from_a_replaced_executable(serve, given, days, retrain):
    Path("bin").mkdir()
    Path("bin/command").write_text("from walnut.__main__ import main; raise SystemExit(main())")  # As pip installs it.
    Path("walnut.py").write_text("raise SystemExit('the current folder was searched')")
    server = serve(given, *STATE, program=[sys.executable, "bin/command"])
    assert retrain(server, next(days))["current"] == 2
    server.kill()

    copy = Path(shutil.copy(f"/proc/{serve(given).process.pid}/exe", "copy")).resolve()
    server = serve(given, *STATE, program=[copy])
    copy.unlink()
    assert retrain(server, next(days))["current"] == 3


def test_the_schedule_goes_on_across_a_restart(serve, given, days, until):
    server = serve(given, *STATE, "--retrain-every", "24h")
    due = server.get("/v1/versions")["next_retraining"]
    server.post("/v1/events", {"events": next(days)})
    time.sleep(1.1)
    server.kill()
    server = serve(given, *STATE, "--retrain-every", "24h")
    assert (server.get("/v1/versions")["next_retraining"], outcomes(server)) == (due, {})
    server.kill()

    server = serve(given, *STATE, "--retrain-every", "1s")
    until(lambda: outcomes(server).keys() == {"accepted", "skipped"})
    assert "nothing new" in server.post("/v1/retrain", None, status=409)["error"]["message"]
    assert server.get("/v1/versions")["current"] == 2


def test_only_a_new_given_file_wins_over_the_versions(serve, command, given, days, retrain, until):
    def reload(server):
        count = server.metric("reloads_total")
        server.process.send_signal(signal.SIGHUP)
        until(lambda: server.metric("reloads_total") > count)
        return server.get("/v1/versions")["current"]

    server = serve(given, *STATE)
    assert (server.get("/v1/versions")["versions"], os.listdir("state")) == ([], ["journal"])
    server.post("/v1/rollback", None, status=409)
    original = given.read_bytes()
    command("forget", given, "--user", 7, "-o", given)
    assert "SIGHUP" in retrain(server, force=True)["refusals"][0]["reason"]
    given.write_bytes(original)
    retrain(server, next(days))
    assert reload(server) == 2
    command("forget", given, "--user", 7, "-o", given)
    assert (reload(server), server.get("/v1/versions")["versions"][-1]["verdict"]) == (3, "given")
    assert "keeps 1, 2, 3" in server.post("/v1/rollback", {"version": 5000}, status=404)["error"]["message"]
    server.post("/v1/rollback", None)
    assert reload(server) == 2
    server.kill()

    command("forget", given, "--user", 8, "-o", given)
    server = serve(given, *STATE, "--watch")
    assert numbers(server.get("/v1/versions")) == [2, 3, 4]
    command("forget", given, "--user", 9, "-o", given)
    until(lambda: server.get("/v1/versions")["current"] == 5)
    server.kill()

    Path("state/versions/.index.json").unlink()
    assert ".index.json" in command("serve", given, *STATE, "--port", 0, status=1)
    assert "--state" in command("serve", given, "--retrain-every", "1h", status=2)
    assert "--state" in serve(given).post("/v1/retrain", None, status=409)["error"]["message"]


@pytest.mark.parametrize("repair", ["watch", "rollback", "restart"])
def test_the_right_file_after_a_wrong_one_brings_back_the_retrained_version(
    serve, command, given, first_model, days, retrain, until, repair
):
    """The given file lacks the trimmed events, so as a new version it would lose them."""
    Path("films.csv").write_text("user,item\n" + "".join(f"viewer-{row},film-{row % 9}\n" for row in range(50)))
    command("train", "films.csv", "-o", "films.walnut", "--model", "popular")
    flags = (given, *STATE, "--keep-versions", 2, "--watch")
    server = serve(*flags)
    retrain(server, next(days))
    retrain(server, next(days))
    earlier = lists(server)
    shutil.copy("films.walnut", given)
    until(lambda: "as version 4" in server.log)
    assert server.metric('reload_shared_ids_ratio{ids="items"}') == 0

    if repair == "rollback":
        server.post("/v1/rollback", None)
    elif repair == "restart":
        server.kill()
    shutil.copy(first_model, given)
    if repair == "restart":
        server = serve(*flags)
    else:
        until(lambda: "version 3, since" in server.log)
        assert server.log.count("is it the right model") == 1
    state = server.get("/v1/versions")
    assert (state["current"], numbers(state), lists(server)) == (3, [3, 4], earlier)
    assert server.metric('reload_shared_ids_ratio{ids="items"}') == 1
    assert retrain(server, next(days))["versions"][-1]["events"] == FIRST + 3000


def test_the_journal_is_trimmed_and_says_so(serve, command, given, days, retrain):
    def warnings(*words):
        return [
            text for text in json.loads(command(*words, "-o", "out.walnut", "--json"))["warnings"] if "trimmed" in text
        ]

    server = serve(given, *STATE, "--keep-versions", 2, "--live-memory", 1)
    first = [event | {"id": number} for number, event in enumerate(next(days))]
    retrain(server, first)
    for _ in range(20):
        server.post("/v1/block", {"items": ["jazz-1", "jazz-2"]})
        server.post("/v1/unblock", {"items": ["jazz-2"]})
    retrain(server, next(days))
    retrain(server, next(days) + next(days) + next(days))
    journal = Path("state/journal").read_bytes()
    assert json.loads(command("inspect", "state", "--json"))["events"] == 3000
    assert server.metric("journal_bytes") == len(journal)
    assert "--live-memory" in server.post("/v1/rollback", None)["warning"]
    server.kill()

    server = serve(given, *STATE, "--trim-journal")
    assert server.post("/v1/events", {"events": first}) == {"accepted": 0, "repeated": 1000}
    assert (server.get("/v1/blocked")["items"], Path("state/journal").read_bytes()) == (["jazz-1"], journal)
    assert warnings("update", given, "state") and warnings("retrain", given, "state", "--force")
    assert warnings("train", "state", *WALS)
    assert not warnings("update", "state/versions/current.walnut", "state")
    assert json.loads(command("inspect", "out.walnut", "--json"))["events"] == FIRST + 5000


def test_a_candidate_holds_the_trim_back(serve, command, given, days, retrain):
    server = serve(given, *STATE, "--keep-versions", 1, "--candidate", given)
    state = retrain(server, next(days))
    trial = server.get("/v1/trial")
    assert trial["main"]["model"] == state["versions"][0]["model"] != trial["candidate"]["model"]
    assert json.loads(command("inspect", "state", "--json"))["events"] == 1000


def test_kills_lose_and_double_nothing(serve, command, retrain, until, is_soak):
    """Each event adds 1 to a pair of its own, so the last model shows how often each counted."""

    def until_killed():
        return contextlib.suppress(OSError, http.client.HTTPException)

    def event(writer, number):
        return {"user": f"writer-{writer}-{number // 50}", "item": f"item-{number % 50}", "id": number}

    def write(server, writer, number):
        """Starts with a retry of the last acknowledged event, and returns how many are acknowledged."""
        with until_killed():
            if number > 0:
                assert server.post("/v1/events", event(writer, number - 1))["repeated"] == 1
            while True:
                server.post("/v1/events", event(writer, number))
                number += 1
                time.sleep(0.002)
        return number

    def operate(server, rng):
        with until_killed():
            while True:
                if (draw := rng.random()) < 0.1:
                    leavers.append(f"leaver-{draw}")
                    server.post("/v1/events", {"user": leavers[-1], "item": "item-0"})
                elif draw < 0.2 and leavers:
                    server.call("DELETE", f"/v1/users/{leavers[0]}")
                    leavers.pop(0)
                else:
                    with server.connect() as connection:
                        path, body = ("/v1/rollback", "{}") if draw < 0.22 else ("/v1/retrain", '{"force": true}')
                        connection.request("POST", path, body)
                        assert connection.getresponse().status in (200, 409)
                time.sleep(0.01)

    Path("log.csv").write_text("user,item\n" + "".join(f"u{row // 5},item-{row % 50}\n" for row in range(100)))
    command(
        "train", "log.csv", "-o", "given.walnut", "--no-tune", "--factors", 2, "--epochs", 1, "--weighting", "linear"
    )
    rng, acknowledged, leavers = random.Random(1), [0, 0], []
    flags = ("given.walnut", *STATE, "--keep-versions", 2)
    # Switching and trimming are brief, so most kills are aimed near them: a line of the log, and the longest delay.
    moments = [("retraining version", 0.1), ("serving version", 0.005), ("serving version", 0.1), ("http://", 0.3)]
    with ThreadPoolExecutor(3) as pool:
        for turn in range(200 if is_soak else 12):
            server = serve(*flags)
            writers = [pool.submit(write, server, writer, number) for writer, number in enumerate(acknowledged)]
            operator = pool.submit(operate, server, random.Random(turn))
            line, delay = moments[turn % len(moments)]
            until(lambda server=server, line=line: line in server.log)
            time.sleep(rng.uniform(0, delay))
            server.kill()
            acknowledged = [writer.result() for writer in writers]
            operator.result()
            assert "failed" not in server.log and "for now" not in server.log
            for model in Path("state/versions").glob("*.walnut"):
                command("inspect", model)

    server = serve(*flags)
    for user in leavers:
        server.call("DELETE", f"/v1/users/{user}")
    # The event that each writer had in flight may have been stored or not.
    state = retrain(server, [event(writer, number) for writer, number in enumerate(acknowledged)], force=True)
    assert (state["current"] > 2, files_with("leaver-")) == (True, [])
    assert json.loads(command("inspect", "state", "--json"))["events"] < sum(acknowledged)
    strengths = Counter()
    for writer, count in enumerate(acknowledged):
        for group in range(count // 50 + 1):
            history = server.get("/v1/history", user=f"writer-{writer}-{group}", n=100)["items"]
            strengths.update(entry["strength"] for entry in history)
    assert strengths == {1: sum(acknowledged) + 2}
