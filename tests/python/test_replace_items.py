"""An update whose table is the whole catalogue."""

import pickle
import random
from pathlib import Path

import numpy as np
import pytest
import walnut

pytestmark = pytest.mark.filterwarnings("ignore::walnut.WalnutWarning")

ITEMS = [f"i{number}" for number in range(20)]
GONE = {"i0", "i1", "i2"}


def table(items, price=None):
    return {"item": items, "price": [price or f"{len(item)}.5" for item in items]}


def trained(kind="wals"):
    rng = random.Random(1)
    rows = [(f"u{user}", item) for user in range(60) for item in rng.sample(ITEMS, 5)]
    log = {"user": [user for user, _ in rows], "item": [item for _, item in rows]}
    return walnut.train(log, items=table(ITEMS), model=kind, tune=False)


def listed(model, user="stranger"):
    return {one.id for one in model.recommend(user, n=100, include_seen=True)}


@pytest.mark.parametrize("kind", ["wals", "popular", "neighbours", "blend", "sequence"])
def test_delisted_items_leave_the_lists_and_stay_in_histories(kind):
    model = trained(kind)
    model.update(items=table(ITEMS[3:]), replace_items=True).save("model")
    rest = walnut.load("model")
    assert rest.inspect()["delisted_items"] == 3
    for user in "stranger", "u0", "u1":
        assert listed(rest, user) == listed(model, user) - GONE
    assert [rest.seen_items(user) for user in rest.user_ids] == [model.seen_items(user) for user in model.user_ids]
    if kind != "popular":
        assert {one.id for one in rest.similar("i0", n=100)} == {one.id for one in model.similar("i0", n=100)} - GONE
    assert b'"version":"2"' in Path("model").read_bytes()


def test_a_later_table_lists_them_again_and_events_do_not():
    rest = trained().update(items=table(ITEMS[3:]), replace_items=True)
    assert not rest.update(items=table(ITEMS[3:]), replace_items=True).summary["changed"]
    rest = pickle.loads(pickle.dumps(rest.update({"user": ["u0"], "item": ["i0"]})))
    assert set(ITEMS) - listed(rest) == GONE
    assert set(ITEMS) - listed(rest.update(items={"item": ["i1"]})) == {"i0", "i2"}
    swapped = rest.update(items=table(ITEMS[:-1]), replace_items=True)
    assert (swapped.summary["relisted_items"], swapped.summary["delisted_items"]) == (3, 1)
    assert set(ITEMS) - listed(swapped) == {ITEMS[-1]}
    assert rest.forget(items="i0").inspect()["delisted_items"] == 2


def test_an_item_of_the_same_log_is_delisted_too():
    later = trained().update({"user": ["u0"], "item": ["stray"]}, items=table(ITEMS), replace_items=True)
    assert ("stray" in later.seen_items("u0"), listed(later)) == (True, set(ITEMS))


def test_a_wrong_table_is_refused_and_a_short_one_draws_a_warning():
    model = trained()
    with pytest.raises(walnut.Error, match="would delist them all"):
        model.update(items=table(["x", "y"]), replace_items=True)
    Path("empty.csv").write_text("item,price\n")
    with pytest.raises(walnut.Error, match=r"empty|no rows"):
        model.update(items="empty.csv", replace_items=True)
    with pytest.raises(walnut.Error, match="goes with"):
        model.update({"user": ["u0"], "item": ["i0"]}, replace_items=True)
    with pytest.warns(walnut.WalnutWarning, match="lacks 18 of the 20 items"):
        model.update(items=table(ITEMS[:2]), replace_items=True)


def test_a_cell_of_the_wrong_type_is_an_error_only_when_replacing():
    model = trained()
    named = r'"price" holds numbers.* "i0" has "cheap"'
    with pytest.raises(walnut.Error, match=named):
        model.update(items=table(ITEMS, "cheap"), replace_items=True)
    with pytest.warns(walnut.WalnutWarning, match=named):
        assert model.update(items=table(["i0"], "cheap")).summary["described_items"] == 1


@pytest.mark.parametrize(
    ("stored", "given", "named"),
    [("2024-01-31", "01/02/2024", "day-first or month-first"), ("1.250", "4,50", 'meaning of its cell "1.250"')],
)
def test_a_spelling_that_spoils_its_column_is_refused_and_a_whole_new_one_is_taken(stored, given, named):
    model = trained().update(items={"item": ITEMS, "x": [stored] * 20})
    with pytest.raises(walnut.Error, match=named):
        model.update(items={"item": ITEMS[1:], "x": [given] * 19}, replace_items=True)
    with pytest.warns(walnut.WalnutWarning, match=named):
        model.update(items={"item": ["i1"], "x": [given]})
    settling = given.replace("01/", "13/")
    assert model.update(items={"item": ITEMS, "x": [settling] + [given] * 19}, replace_items=True).summary["changed"]


def test_an_export_names_the_delisted_items():
    model = trained()
    assert Path("out/unlisted_items.npy") not in model.export("out")
    model.update(items=table(ITEMS[3:]), replace_items=True).export("out")
    assert set(model.item_ids[np.load("out/unlisted_items.npy")]) == GONE
    model.export("out")
    assert np.load("out/unlisted_items.npy").size == 0
