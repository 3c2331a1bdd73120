"""A trial of two models, through the server."""

import random
import shutil
import signal
from pathlib import Path

import pytest

USERS = [f"user-{number}" for number in range(1000)]
GENRES = ("jazz", "folk", "rock", "soul")


@pytest.fixture(scope="module")
def models(command, tmp_path_factory):
    """A model that knows each user's genre, and one that gives everybody the popular items."""
    folder = tmp_path_factory.mktemp("trial")
    draw = random.Random(1)
    rows = [f"{user},{genre_of(user)}-{song}\n" for user in USERS for song in draw.sample(range(20), 6)]
    (folder / "log.csv").write_text("user,item\n" + "".join(rows))
    prices = [f"{genre}-{song},10\n" for genre in GENRES for song in range(20)]
    (folder / "items.csv").write_text("item,price\n" + "".join(prices))
    train = ("train", folder / "log.csv", "--items", folder / "items.csv", "-o")
    command(*train, folder / "good", "--no-tune", "--factors", 4)
    command(*train, folder / "poor", "--model", "popular")
    return folder / "good", folder / "poor"


def genre_of(user):
    return GENRES[int(user.split("-")[1]) % len(GENRES)]


def lists_of(server, **options):
    return server.post("/v1/recommend/batch", {"users": USERS, "n": 3}, **options)["lists"]


def users_with(lists, of_one_model):
    return {one["user"] for one, other in zip(lists, of_one_model, strict=True) if one == other}


def shop(server, seed):
    """Every user sees one list, and is likely to click its first item only if it is of their genre."""
    draw = random.Random(seed)
    events = [
        {"user": one["user"], "item": one["items"][0]["item"], "answer_id": one["answer_id"]}
        for one in lists_of(server, with_ids=True)
        if draw.random() < (0.5 if one["items"][0]["item"].startswith(genre_of(one["user"])) else 0.02)
    ]
    assert "uncounted" not in server.post("/v1/events", {"events": events})
    return len(events)


def test_a_user_keeps_one_model_on_every_route_and_server(serve, models):
    good, poor = (serve(model) for model in models)
    trials = {share: serve(models[0], "--candidate", models[1], "--candidate-share", share) for share in (0.1, 0.3)}
    few, more = (users_with(lists_of(server), lists_of(poor)) for server in trials.values())
    assert few < more and 70 < len(few) < 130 and 250 < len(more) < 350
    server = trials[0.3]
    assert users_with(lists_of(server), lists_of(good)) == set(USERS) - more

    pairs = [{"user": user, "item": "jazz-1"} for user in USERS[:20]]
    for pair, scored in zip(pairs, server.post("/v1/predict", {"pairs": pairs})["pairs"], strict=True):
        user = pair["user"]
        alone = poor if user in more else good
        assert scored == server.get("/v1/predict", **pair) == alone.get("/v1/predict", **pair)
        assert server.get("/v1/recommend", user=user) == alone.get("/v1/recommend", user=user)
        body = {"user": user, "history": ["folk-1"], "items": ["jazz-1", "rock-2"]}
        assert server.post("/v1/rank", body) == alone.post("/v1/rank", body)

    before = server.get("/v1/trial")
    assert server.post("/v1/recommend", {"history": ["jazz-1"]}) == good.post("/v1/recommend", {"history": ["jazz-1"]})
    assert server.get("/v1/trial") == before
    assert good.get("/v1/trial") == {"running": False}


def test_live_changes_reach_both_models(serve, models):
    def change(server):
        server.post("/v1/events", {"events": [{"user": user, "item": "jazz-3"} for user in USERS]})
        server.post("/v1/block", {"items": ["folk-2"]})
        for user in USERS[:10]:
            server.call("DELETE", f"/v1/users/{user}")
        sale = [{"item": f"{genre}-{song}", "attributes": {"price": 5}} for genre in GENRES for song in (2, 3)]
        server.post("/v1/items", {"items": [*sale, {"item": "rock-2", "attributes": {"mood": "calm"}}]})
        return server.post("/v1/recommend/batch", {"users": USERS, "where": ["price<9"], "show": ["mood"]})["lists"]

    good, poor = (change(serve(model)) for model in models)
    lists = change(serve(models[0], "--candidate", models[1], "--candidate-share", 0.5))
    assert all(one in either for one, *either in zip(lists, good, poor, strict=True))
    assert min(len(users_with(lists, good)), len(users_with(lists, poor))) > 400
    assert len({entry["item"] for one in lists[10:] for entry in one["items"]}) == 6


def test_a_worse_candidate_is_found_and_the_trial_outlives_a_restart(serve, command, models, until):
    shutil.copy(models[1], "candidate")
    flags = (models[0], "--candidate", "candidate", "--candidate-share", 0.3, "--state", "state")
    server = serve(*flags)
    assert server.get("/v1/trial")["clicks"] == {"verdict": "too early"}
    clicks = shop(server, seed=1) + shop(server, seed=2)
    trial = server.get("/v1/trial")
    main, candidate, compared = trial["main"], trial["candidate"], trial["clicks"]
    assert (main["answers"] + candidate["answers"], main["clicks"] + candidate["clicks"]) == (2000, clicks)
    assert compared["verdict"] == "worse" and trial["conversions"] == {"verdict": "too early"}
    assert compared["difference"] == pytest.approx(candidate["click_rate"] - main["click_rate"])
    true_difference = 0.25 * 0.5 + 0.75 * 0.02 - 0.5
    assert compared["interval"][0] < true_difference < compared["interval"][1] < 0
    assert compared["interval"][0] < compared["one_look_interval"][0]
    assert server.metric('trial_verdict{of="clicks",verdict="worse"}') == 1
    rows = server.get("/v1/measurements")["rows"]
    assert sum(row["clicks"] for row in rows if row["model"] == candidate["model"]) == candidate["clicks"]

    server.process.terminate()
    assert server.process.wait(60) == 0
    server = serve(*flags)
    assert server.get("/v1/trial") == trial
    command("update", models[0], "state", "-o", "updated")

    late = [{"user": "ann", "item": "jazz-1", "answer_id": one["answer_id"]} for one in lists_of(server, with_ids=True)]
    shutil.copy(models[0], "candidate")
    server.process.send_signal(signal.SIGHUP)
    until(lambda: "the trial starts again" in server.log)
    server.post("/v1/events", {"events": late})
    assert server.get("/v1/trial")["candidate"]["clicks"] == 0
    shop(server, seed=3)
    assert server.get("/v1/trial")["clicks"]["verdict"] == "undecided"


def test_a_trim_keeps_the_events_that_only_the_candidate_lacks(serve, command, models):
    server = serve(models[0], "--state", "state")
    server.post("/v1/events", {"user": "ann", "item": "jazz-1"})
    server.kill()
    command("update", models[0], "state", "-o", "updated")
    serve("updated", "--candidate", models[0], "--state", "state", "--trim-journal").kill()
    assert serve(models[0], "--state", "state").get("/v1/recommend", user="ann")["source"] == "fold-in"


def test_a_wrong_candidate_is_named(serve, command, models):
    start = ("serve", models[0], "--port", 0)
    assert "missing" in command(*start, "--candidate", "missing", status=1)
    assert "goes with --candidate" in command(*start, "--candidate-share", 0.5, status=2)
    assert "at most 0.99" in command(*start, "--candidate", models[1], "--candidate-share", 10, status=2)
    Path("films.csv").write_text("user,item\nann,alien\n")
    command("train", "films.csv", "-o", "films", "--model", "popular")
    log = serve(models[0], "--candidate", "films").log
    assert "candidate: warning: it has only 0% of the users" in log and 'lacks the column "price"' in log
