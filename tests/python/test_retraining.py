"""Model.retrain. tests/cli/test_retrain.py tests the gate itself."""

import pickle

import pandas as pd
import pytest
import walnut


@pytest.fixture
def frames():
    walnut.sample("events.csv", users=300, items=200, events=8000)
    events = pd.read_csv("events.csv").sort_values("time", kind="stable")
    return events[:6000], events[6000:]


def fit(frame):
    return walnut.train(frame, tune=False, factors=8, epochs=3)


def test_it_equals_a_training_on_both_frames(frames):
    new, whole = fit(frames[0]).retrain(frames[1]), fit(pd.concat(frames))
    assert new.summary["gate"]["verdict"] == "passed"
    assert new.user_ids.tolist() == whole.user_ids.tolist()  # They are still integers.
    assert (new.item_factors == whole.item_factors).all()


def test_a_refusal_raises_unless_it_is_forced(frames):
    old, foreign = fit(frames[0]), frames[1].assign(user=frames[1].user + 1000, item="x" + frames[1].item)
    with pytest.warns(walnut.WalnutWarning), pytest.raises(walnut.Refused, match="another shop") as refusal:
        old.retrain(foreign)
    assert pickle.loads(pickle.dumps(refusal.value)).summary["gate"]["verdict"] == "refused"
    with pytest.warns(walnut.WalnutWarning) as warnings:
        assert len(old.retrain(foreign, force=True).user_ids) > len(old.user_ids)
    assert any("force=True" in str(warning.message) for warning in warnings)


def test_saving_does_not_undo_another_writer(frames):
    fit(frames[0]).save("m.walnut")
    new = walnut.load("m.walnut").retrain(frames[1])
    walnut.load("m.walnut").forget(users=1).save("m.walnut")
    with pytest.raises(walnut.Error, match="another writer"):
        new.save("m.walnut")
