"""What a release has stored opens whole in every later one. The files in stored/ are never written again."""

import gzip
import json
import re
import shutil
import struct
from pathlib import Path

import pytest
import walnut
from stored_files import FILES, JOURNAL, STORED

pytestmark = pytest.mark.filterwarnings("ignore::walnut.WalnutWarning")


def differences(got, recorded, tolerance, place=""):
    """An object of facts may have gained keys. Everything else must be as it was, but for rounding."""
    if isinstance(recorded, dict) and isinstance(got, dict):
        for key in recorded if "/facts" in place else recorded.keys() | got.keys():
            yield from differences(got.get(key, ...), recorded.get(key, ...), tolerance, f"{place}/{key}")
    elif isinstance(recorded, list) and isinstance(got, list) and len(got) == len(recorded):
        for index, pair in enumerate(zip(got, recorded, strict=True)):
            yield from differences(*pair, tolerance, f"{place}/{index}")
    elif got != (pytest.approx(recorded, abs=tolerance) if isinstance(recorded, float) else recorded):
        yield f"{place}: got {got!r}, recorded {recorded!r}"


@pytest.mark.parametrize("name", FILES)
def test_it_gives_the_recorded_answers(name, is_recording):
    make, ask, tolerance = FILES[name]
    path, record = STORED / name, STORED / f"{name}.json"
    if is_recording and not path.exists():
        make(path)
    answers = ask(path)
    if is_recording and not record.exists():
        lines = (f"{json.dumps(key)}: {json.dumps(answer)}" for key, answer in answers.items())
        record.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    assert list(differences(answers, json.loads(record.read_text()), tolerance)) == []


def test_a_server_replays_the_journal(serve, command):
    Path("log.csv").write_text("user,item\nbob,tea\nbob,cup\ncy,tea\ncy,jam\n")
    command("train", "log.csv", "-o", "model", "--no-tune", "--factors", 2)
    Path("state").mkdir()
    shutil.copy(JOURNAL, "state/journal")
    server = serve("model", "--state", "state")
    wanted = server.post("/v1/recommend", {"history": [{"item": "tea", "value": 2.5}]})
    assert server.get("/v1/recommend", user="ann") == wanted
    assert server.get("/v1/recommend", user="bob")["source"] == "fallback"
    assert server.get("/v1/blocked")["items"] == []
    assert server.post("/v1/events", {"user": "ann", "item": "tea", "id": "e1"})["repeated"] == 1


def test_a_server_opens_a_state_folder_with_versions(serve, until, is_recording):
    def start():
        return serve(STORED / "wals.walnut", "--state", "state")

    def answers(server):
        listed = server.get("/v1/versions")
        history = server.get("/v1/history", user="gus")
        return {"facts": listed, "history": {one["item"]: one["strength"] for one in history["items"]}}

    stored, record = STORED / "versions.state", STORED / "versions.state.json"
    if is_recording and not stored.exists():
        server = start()
        server.post("/v1/events", {"user": "gus", "item": "tea", "type": "buy", "time": 1_692_000_000})
        server.post("/v1/retrain", {})
        until(lambda: server.get("/v1/versions")["current"] == 2 and not server.get("/v1/versions")["retraining"])
        server.post("/v1/events", {"user": "gus", "item": "jam", "type": "view", "time": 1_692_000_060})
        record.write_text(json.dumps(answers(server), indent=1) + "\n")
        server.kill()
        shutil.move("state", stored)
    shutil.copytree(stored, "state", symlinks=True)
    server = start()
    assert list(differences(answers(server), json.loads(record.read_text()), 1e-5)) == []
    server.post("/v1/rollback", {})
    assert server.get("/v1/versions")["current"] == 1


def test_a_server_knows_a_retry_by_the_mark_of_a_trimmed_journal(serve, until, is_recording):
    event = {"user": "gus", "item": "tea", "type": "buy", "time": 1_692_000_000, "id": "order-1"}
    stored = STORED / "trimmed.state"
    if is_recording and not stored.exists():
        server = serve(STORED / "wals.walnut", "--state", "state", "--keep-versions", 1)
        server.post("/v1/events", event)
        server.post("/v1/retrain", {})
        until(lambda: server.get("/v1/versions")["current"] == 2 and not server.get("/v1/versions")["retraining"])
        server.kill()
        shutil.move("state", stored)
    assert b"order-1" not in (stored / "journal").read_bytes()
    shutil.copytree(stored, "state", symlinks=True)
    server = serve(STORED / "wals.walnut", "--state", "state")
    assert server.post("/v1/events", event)["repeated"] == 1
    assert [(one["item"], one["strength"]) for one in server.get("/v1/history", user="gus")["items"]] == [("tea", 5)]


def test_a_server_goes_on_with_a_stored_trial(serve, is_recording):
    def start():
        candidate = "--candidate", STORED / "popular.walnut", "--candidate-share", 0.5
        return serve(STORED / "wals.walnut", "--state", "state", *candidate)

    stored, record = STORED / "trial.gz", STORED / "trial.json"  # The file is 1.5 MB, nearly all zeros.
    counts = Path("state/.trial")
    if is_recording and not stored.exists():
        server = start()
        lists = server.post("/v1/recommend/batch", {"users": list(range(30))}, with_ids=True)["lists"]
        events = [{"user": one["user"], "item": "tea", "answer_id": one["answer_id"]} for one in lists[::2]]
        server.post("/v1/events", {"events": events + [event | {"type": "buy"} for event in events[::3]]})
        record.write_text(json.dumps({"facts": server.get("/v1/trial")}, indent=1) + "\n")
        server.process.terminate()
        server.process.wait()
        stored.write_bytes(gzip.compress(counts.read_bytes(), mtime=0))
        shutil.rmtree("state")
    counts.parent.mkdir()
    counts.write_bytes(gzip.decompress(stored.read_bytes()))
    assert list(differences({"facts": start().get("/v1/trial")}, json.loads(record.read_text()), 1e-6)) == []


@pytest.mark.parametrize("name", [name for name in FILES if name != "drop-in.npz"])  # That format is implicit's.
def test_a_newer_version_is_refused_by_its_number(name):
    newer, count = re.subn(rb'"version":"\d"', b'"version":"9"', (STORED / name).read_bytes())
    assert count > 0
    Path(name).write_bytes(newer)
    with pytest.raises(walnut.Error, match=r"of version 9, .* use a newer Walnut") as raised:
        FILES[name].ask(Path(name))
    assert raised.value.code == "FailedPrecondition"


def test_a_newer_journal_is_refused_and_left_alone(command):
    header = struct.pack("<12sIQQ", b"\x89walnut-jnl\n", 999, 42, 0xAA95A4011105926F)
    journal = Path("state/journal")
    journal.parent.mkdir()
    journal.write_bytes(header + b"of another form")
    model = STORED / "wals.walnut"
    for call in ("serve", model, "--state", "state", "--port", 0), ("update", model, "state", "-o", "updated"):
        assert re.search("of version 999, .* use a newer Walnut", command(*call, status=1))
    assert journal.read_bytes() == header + b"of another form"
