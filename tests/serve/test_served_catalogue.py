"""POST /v1/items, and how its changes reach a model through the journal."""

import csv
import json
import random
import signal
import struct
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import walnut

pytestmark = pytest.mark.filterwarnings("ignore::walnut.WalnutWarning")

ITEMS = [f"i{number}" for number in range(40)]
AISLES = ["food", "ware"]
FIXED = ("--no-tune", "--factors", 8, "--epochs", 4)


def write_items(path, items=ITEMS):
    rows = [(item, f"Thing {item}", AISLES[int(item[1:]) % 2], f"{int(item[1:]) + 1}.50", "true") for item in items]
    with open(path, "w") as file:
        csv.writer(file).writerows([("item", "title", "aisle", "price", "stocked"), *rows])
    return path


@pytest.fixture(scope="module")
def shop(command, tmp_path_factory):
    """Each user buys from one aisle. The model `features` has learnt from the aisles, and `plain` has not."""
    folder = tmp_path_factory.mktemp("shop")
    rng = random.Random(1)
    rows = [f"u{user},{item}\n" for user in range(100) for item in rng.sample(ITEMS[user % 2 :: 2], 6)]
    (folder / "log.csv").write_text("user,item\n" + "".join(rows))
    train = ("train", folder / "log.csv", "--items", write_items(folder / "items.csv"), *FIXED)
    command(*train, "-o", folder / "plain")
    command(*train, "-o", folder / "features", "--item-features", "aisle")
    return folder


@pytest.fixture
def copy(shop):
    def make(name):
        Path("model").write_bytes((shop / name).read_bytes())
        return "model"

    return make


def change(server, item, status=200, **attributes):
    return server.post("/v1/items", {"items": [{"item": item, "attributes": attributes}]}, status=status)


def listed(server, *where, user="stranger", **options):
    return [one["item"] for one in server.get("/v1/recommend", user=user, n=1000, where=where, **options)["items"]]


def cells(model, column):
    model = walnut.load(model)
    return dict(zip(model.item_ids, model.item_attributes[column], strict=True))


def reload(server, until):
    before = server.metric("reloads_total")
    server.process.send_signal(signal.SIGHUP)
    until(lambda: server.metric("reloads_total") > before)


def journal_version():
    return struct.unpack_from("<I", Path("state/journal").read_bytes(), 12)[0]


@pytest.mark.parametrize("flags", [(), ("--state", "state")])
def test_the_next_answer_obeys_every_type_of_value(serve, copy, flags):
    server = serve(copy("plain"), *flags)
    receipt = change(server, "i3", title="Kettle", aisle=["sale", 7], PRICE=1000, stocked=False)
    assert receipt == {"accepted": 1, "added": 0}
    for condition in "aisle=sale", "aisle=7", "price>999", "stocked=false":
        assert listed(server, condition) == ["i3"]
    assert "i3" not in listed(server, "aisle=ware")
    assert server.get("/v1/items", q="kettle")["items"] == [{"item": "i3", "title": "Kettle"}]

    assert change(server, "i3", aisle=None, price=1.5, colour="red")["new_columns"] == ["colour"]
    assert (listed(server, "aisle=sale"), listed(server, "colour=red", "stocked=false")) == ([], ["i3"])
    assert sorted(listed(server, "price=1.50")) == ["i0", "i3"]


@pytest.mark.parametrize(
    ("attributes", "named"),
    [
        ({"price": "cheap"}, '"cheap"'),
        ({"price": "4,50"}, "spelled in another way"),
        ({"stocked": "perhaps"}, '"stocked"'),
        ({"aisle": {"a": 1}}, '"aisle"'),
        ({"aisle": [["a"]]}, '"aisle"'),
        ({"": 1}, "needs a name"),
        ({"title": "x" * 16_001}, "16000 characters"),
        ({f"c{number}": 1 for number in range(257)}, "at most 256"),
        ("price", "attributes takes an object"),
    ],
)
def test_a_bad_cell_is_named_and_changes_nothing(serve, copy, attributes, named):
    server = serve(copy("plain"), "--state", "state")
    items = [{"item": "i1", "attributes": {"aisle": "sale"}}, {"item": "i2", "attributes": attributes}]
    assert named in server.post("/v1/items", {"items": items}, status=400)["error"]["message"]
    assert (listed(server, "aisle=sale"), Path("state/journal").stat().st_size) == ([], 32)


def test_it_needs_the_write_token(serve, copy):
    server = serve(copy("plain"), env={"WALNUT_READ_TOKEN": "for-reading", "WALNUT_WRITE_TOKEN": "for-writing"})
    for token, status in ("for-reading", 403), ("for-writing", 200):
        server.post("/v1/items", {"item": "i1"}, status=status, headers={"Authorization": f"Bearer {token}"})


def test_the_number_of_columns_is_limited(serve, copy):
    server = serve(copy("plain"))
    change(server, "i1", **{f"c{number}": 1 for number in range(256)})
    assert "256 columns" in change(server, "i1", status=409, another=1)["error"]["message"]
    change(server, "i2", c7=2)


def test_with_features_a_new_item_is_recommended_at_once(serve, command, copy):
    server = serve(copy("features"), "--state", "state")
    server.post("/v1/events", {"user": "early", "item": "pot"})
    assert server.get("/v1/recommend", user="early")["source"] == "fallback"
    assert change(server, "pot", price=3) == {"accepted": 1, "added": 0, "waiting": ["pot"]}
    assert change(server, "pot", aisle="ware") == {"accepted": 1, "added": 1}
    assert listed(server, "price=3", user="u1", only_cold="true") == ["pot"]
    assert set(listed(server, user="early")[:5]) <= set(ITEMS[1::2])

    def score(user):
        return server.get("/v1/predict", user=user, item="pot")["score"]

    assert score("u1") > score("u0")
    change(server, "pot", aisle="food")
    live = score("u0")
    assert live > score("u1")
    server.kill()
    server = serve("model", "--state", "state")
    assert score("u0") == live
    assert json.loads(command("update", "model", "state", "-o", "model", "--json"))["new_items"] == 1


def test_without_features_the_attributes_wait_for_events(serve, command, copy, until):
    server = serve(copy("plain"), "--state", "state")
    assert change(server, "pot", aisle="sale")["waiting"] == ["pot"]
    assert listed(server, "aisle=sale") == []
    Path("today.csv").write_text("user,item\nu1,pot\n")
    command("update", "model", "today.csv", "-o", "model")
    reload(server, until)
    assert listed(server, "aisle=sale") == ["pot"]


def test_update_takes_each_change_once_and_over_the_table(serve, command, copy, shop, until):
    server = serve(copy("plain"), "--state", "state")
    change(server, "i1", aisle="sale")
    change(server, "i2", colour="red")

    def update(*words):
        return json.loads(command("update", "model", "state", *words, "-o", "model", "--json"))

    first = update("--items", shop / "items.csv")
    assert "overrules 1 cell" in first["notes"][0]
    assert (cells("model", "aisle")["i1"], cells("model", "colour")["i2"]) == ("sale", "red")
    assert not update()["changed"]
    assert update("--items", shop / "items.csv")["described_items"] == 1
    change(server, "i3", aisle="sale")
    reload(server, until)
    assert (listed(server, "aisle=sale"), listed(server, "colour=red")) == (["i3"], ["i2"])
    assert update()["described_items"] == 1

    copy("plain")  # An older model gets all the changes that it lacks.
    reload(server, until)
    assert sorted(listed(server, "aisle=sale")) == ["i1", "i3"]


def test_train_takes_the_changes_with_or_without_a_table(serve, command, copy, shop):
    server = serve(copy("features"), "--state", "state")
    change(server, "pot", aisle="ware", title="Pot")
    change(server, "i1", price=99)
    train = ("train", shop / "log.csv", "state", *FIXED, "-o", "new")
    command(*train, "--items", shop / "items.csv", "--item-features", "aisle")
    assert [(one.id, one.title) for one in walnut.load("new").recommend("u1", only_cold=True)] == [("pot", "Pot")]
    assert (cells("new", "price")["i1"], cells("new", "price")["i2"]) == ("99", "3.50")
    command(*train)
    assert {item: price for item, price in cells("new", "price").items() if price} == {"i1": "99"}


def test_trimming_and_erasing_keep_what_the_model_lacks(serve, command, copy):
    server = serve(copy("plain"), "--state", "state")
    server.post("/v1/events", {"user": "u1", "item": "i1"})
    assert journal_version() == 1
    change(server, "i1", aisle="held")
    command("update", "model", "state", "-o", "model")
    change(server, "i2", aisle="superseded", price=777)
    change(server, "i2", aisle="latest")
    server.call("DELETE", "/v1/users/u1")
    server.kill()
    serve("model", "--state", "state", "--trim-journal").kill()
    journal = Path("state/journal").read_bytes()
    assert (b"held" in journal, b"superseded" in journal, journal_version()) == (False, False, 2)
    server = serve("model", "--state", "state")
    assert (listed(server, "aisle=held"), listed(server, "aisle=latest", "price=777")) == (["i1"], ["i2"])

    command("update", "model", "state", "-o", "model")
    server.kill()
    serve("model", "--state", "state", "--trim-journal").kill()
    assert journal_version() == 1


def test_endless_changes_leave_the_journal_and_the_memory_bounded(serve, copy):
    server = serve(copy("plain"), "--state", "state", "--live-memory", 2)
    change(server, "i0", aisle="first")
    for turn in range(40):  # These are 24 MB.
        server.post("/v1/items", {"items": [{"item": i, "attributes": {"title": f"{turn:15000}"}} for i in ITEMS]})
        assert Path("state/journal").stat().st_size < 7e6
    assert server.metric("live_bytes") < 1e6
    server.kill()
    server = serve("model", "--state", "state")
    assert (listed(server, "aisle=first"), server.get("/v1/items", q="39")["matches"]) == (["i0"], 40)


def test_a_full_memory_refuses_changes_until_a_model_holds_them(serve, command, copy, until):
    server = serve(copy("plain"), "--state", "state", "--live-memory", 1)
    server.post("/v1/items", {"items": [{"item": i, "attributes": {"title": "x" * 12_000}} for i in ITEMS]})
    assert "--live-memory" in change(server, "pot", status=503, title="y" * 16_000)["error"]["message"]
    server.call("DELETE", "/v1/users/u1")
    command("update", "model", "state", "-o", "model")
    reload(server, until)
    change(server, "pot", title="y" * 16_000)
    assert server.get("/v1/items", q="xxx")["matches"] == 40


def test_no_reload_or_rebuild_undoes_an_acknowledged_change(serve, command, copy, shop, until):
    server = serve(copy("features"), "--state", "state")
    is_over = threading.Event()

    def write(writer):
        turn = 0
        while not is_over.is_set():
            turn += 1
            item, mark = f"new-{turn}" if writer == 0 else f"i{writer}", f"{writer}-{turn}"
            change(server, item, aisle="ware", **{f"mark{writer}": mark})
            assert listed(server, f"mark{writer}={mark}") == [item]
        return turn

    with ThreadPoolExecutor(3) as pool:
        writers = [pool.submit(write, writer) for writer in range(3)]
        try:
            for _ in range(6):
                command("update", "model", "state", "-o", "model")
                reload(server, until)
                copy("features")
                reload(server, until)
        finally:
            is_over.set()
        added, *_ = [writer.result() for writer in writers]
    assert len(listed(server, only_cold="true")) == added > 0


def test_a_delisted_item_comes_back_by_a_post_and_not_by_an_unblock(serve, command, copy, until):
    server = serve(copy("plain"), "--state", "state")
    server.post("/v1/block", {"items": ["i0", "i1"]})
    change(server, "i2", price=5)
    replace = ("--items", write_items("rest.csv", ITEMS[4:]), "--replace-items")
    assert json.loads(command("update", "model", "state", *replace, "-o", "model", "--json"))["delisted_items"] == 3
    reload(server, until)
    server.post("/v1/unblock", {"items": ["i0"]})
    server.post("/v1/items", {"items": ["i1", "i3"]})
    assert set(ITEMS) - set(listed(server)) == {"i0", "i1"}
    assert json.loads(command("update", "model", "state", "-o", "model", "--json"))["relisted_items"] == 2
    assert set(ITEMS) - {one.id for one in walnut.load("model").recommend("stranger", n=100)} == {"i0", "i1"}
