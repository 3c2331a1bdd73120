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
        lambda: walnut.Session(sequence).recommend(precision="float"),
    ):
        with pytest.raises(walnut.Error):
            call()


@pytest.mark.filterwarnings("ignore::walnut.WalnutWarning")
def test_evaluate_takes_a_list_of_kinds(events):
    scores = walnut.evaluate(events, model=["sequence", "popular"], **BRIEF)["models"]
    assert scores["popular"]["ndcg"] == pytest.approx(scores["sequence"]["popularity"]["ndcg"])
