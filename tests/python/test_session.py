import copy
import datetime
import pickle

import numpy as np
import pandas as pd
import pytest
import walnut

BRIEF = {"factors": 8, "epochs": 2}


@pytest.fixture(scope="module")
def events(log_file):
    frame = pd.read_csv(log_file)
    return frame.assign(event=np.where(frame.index % 5 == 0, "buy", "view"))


@pytest.fixture(scope="module")
def sequence(events):
    return walnut.train(events, model="sequence", **BRIEF)


def test_stepping_through_a_users_events_gives_their_list(sequence, events):
    user = events.user[0]
    spellings = [float, lambda s: np.datetime64(s, "s"), lambda s: pd.Timestamp(s, unit="s").to_pydatetime()]
    session = walnut.Session(sequence)
    for step, row in enumerate(events[events.user == user].sort_values("time", kind="stable").itertuples()):
        assert session.advance(row.item, type=row.event, time=spellings[step % 3](row.time))
        session = walnut.Session(sequence, state=session.to_bytes())
    assert not session.advance("absent")
    assert session.recommend(n=5).items == sequence.recommend(user, n=5).items
    assert (session.vector == walnut.Session(sequence, user=user).vector).all()


def test_a_history_with_types_and_times_gives_its_users_list(sequence, events, serve, tmp_path):
    user = events.user[0]
    own = events[events.user == user].sort_values("time", kind="stable")
    wanted = sequence.recommend(user)
    history = {"history": own.item, "types": own.event, "times": pd.to_datetime(own.time, unit="s")}
    assert sequence.recommend(**history).items == wanted.items
    assert sequence.explain(item=wanted[0].id, **history).score == pytest.approx(wanted[0].score, abs=1e-4)

    sequence.save(tmp_path / "model")
    steps = own[["item", "event", "time"]].rename(columns={"event": "type"}).to_dict("records")
    served = serve(tmp_path / "model").post("/v1/recommend", {"history": steps})["items"]
    assert [one["score"] for one in served] == pytest.approx(wanted.scores)


def test_a_type_that_the_model_lacks_is_reported_and_counts_as_none(sequence, serve, tmp_path):
    items = list(sequence.item_ids[:2])
    with pytest.warns(walnut.WalnutWarning, match="type=like"):
        ranking = sequence.recommend(history=items, types=["like", "like"])
    assert (ranking.items, ranking.unknown) == (sequence.recommend(history=items).items, ("type=like",))
    with pytest.warns(walnut.WalnutWarning, match="type=like"):
        walnut.Session(sequence).advance(items[0], type="like")

    sequence.save(tmp_path / "model")
    steps = [{"item": item, "type": "like"} for item in items]
    assert serve(tmp_path / "model").post("/v1/recommend", {"history": steps})["unknown"] == ["type=like"]


def test_a_copy_and_a_pickle_go_their_own_way(sequence):
    history = list(sequence.item_ids[:2])
    session = walnut.Session(sequence)
    session.advance(history[0])
    others = copy.copy(session), pickle.loads(pickle.dumps(session))
    session.reset()
    assert session.recommend().source == "fallback"
    for other in others:
        other.advance(history[1])
        assert other.recommend() == sequence.recommend(history=history)


def test_precision_is_a_keyword_or_another_model(sequence):
    user = sequence.user_ids[0]
    exact = sequence.with_precision("float")
    assert exact.recommend(user) == sequence.recommend(user, precision="float") != sequence.recommend(user)


def test_says_what_makes_no_sense(sequence, model):
    for call in (
        lambda: walnut.Session(model),
        lambda: walnut.Session(sequence, state=b"nonsense"),
        lambda: walnut.Session(sequence).advance("a", time=datetime.timedelta(1)),
        lambda: sequence.recommend(1, types=["buy"]),
        lambda: sequence.recommend(history=["a", "b"], times=[1]),
        lambda: sequence.recommend(history=["a"], times=[None]),
        lambda: walnut.Session(sequence).recommend(precision="float"),
    ):
        with pytest.raises(walnut.Error):
            call()


@pytest.mark.filterwarnings("ignore::walnut.WalnutWarning")
def test_evaluate_takes_a_list_of_kinds(events):
    scores = walnut.evaluate(events, model=["sequence", "popular"], **BRIEF)["models"]
    assert scores["popular"]["ndcg"] == pytest.approx(scores["sequence"]["popularity"]["ndcg"])


def test_a_dislike_is_hidden_from_a_user_and_from_a_session():
    log = {"user": ["ann"] * 3 + ["bob"] * 3, "item": [*"abc", *"bcd"], "rating": [5, 5, 1, 5, 5, 5]}
    log["event"] = ["like", "read", *["like"] * 4]
    model = walnut.train(log, model="sequence", epochs=1, factors=4, min_value=4, hide_events=["read", "skip"])
    assert (model.seen_items("ann"), model.seen_items("ann", include_hidden=True)) == (["a"], ["a", "b", "c"])
    session = walnut.Session(model)
    session.advance("a", value=0.5)
    session.advance("b", type="read")
    assert (session.recommend().source, sorted(session.recommend().ids)) == ("fallback", ["c", "d"])
