"""Features from Python: tables as frames, marks on cold items, and a visitor's features."""

import pickle

import numpy as np
import pandas as pd
import pytest
import walnut


@pytest.fixture(scope="module")
def model():
    """Even users take even items, and odd users odd ones. Items from 40 on and users from 60 on have no events."""
    draw = np.random.default_rng(0)
    events = [(user, item) for user in range(60) for item in range(user % 2, 40, 2) if draw.random() < 0.5]
    items = pd.DataFrame({"item": range(46), "tags": [["all", "odd" if item % 2 else "even"] for item in range(46)]})
    users = pd.DataFrame({"age": [20 + 30 * (user % 2) + user % 5 for user in range(62)], "user": range(62)})
    log = pd.DataFrame(events, columns=["user", "item"])
    return walnut.train(log, items=items, item_features=["tags"], users=users, factors=4, tune=False)


def test_cold_items_are_marked_in_every_form_of_a_result(model):
    assert sorted(model.item_ids[model.item_is_cold]) == list(range(40, 46))
    ranking = model.recommend(1, only_cold=True, n=3)
    assert sorted(ranking.ids) == [41, 43, 45] and ranking.cold == (True,) * 3 and "(cold)" in repr(ranking)
    lists = pickle.loads(pickle.dumps(model.recommend_all(n=99)))
    frame = lists.to_pandas()
    assert (frame.cold == (frame.item >= 40)).all()
    assert lists[0] == model.recommend(model.user_ids[0], n=99)


def test_a_visitor_is_known_by_features_that_the_model_has_never_seen(model):
    ranking = model.recommend(features={"age": 53.5, "town": None})
    assert ranking.source == "features" and all(item % 2 == 1 for item in ranking.ids)
    assert model.recommend(features=pd.Series({"age": 51})) == model.recommend(61)
    assert model.explain(item=1, features={"age": 51}).score == pytest.approx(model.predict(61, 1))
    with pytest.raises(walnut.Error, match="got both"):
        model.recommend(1, features={"age": 51})


def test_an_update_takes_new_items_and_users_without_a_log(model):
    later = model.update(items={"item": [99], "tags": ["all|odd"]}, users={"user": [70], "age": [51]})
    assert (later.summary["new_items"], later.summary["new_users"]) == (1, 1)
    assert later.predict(70, 99) == model.predict(61, 41)
    with pytest.warns(match='"new-1" is not an integer'):
        model.update(items={"item": ["new-1"], "tags": ["odd"]})
