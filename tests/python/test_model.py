"""Each command's method. The library's own tests cover the rules behind them."""

import datetime
import gc
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
import walnut
from numpy.testing import assert_allclose, assert_array_equal


@pytest.fixture
def catalogue(model):
    ids = model.item_ids.tolist()
    genres = [[one.split("-")[0], "any"] for one in ids]
    return pd.DataFrame({"item": ids, "title": [one.upper() for one in ids], "genres": genres})


def test_event_weights_count_and_a_stray_value_gets_a_warning():
    events = pd.DataFrame({"user": np.arange(99) % 9, "item": np.arange(99) % 20, "value": 1.0})
    events["event"] = ["view", "view", "buy"] * 33
    events.loc[40, "value"] = 1e30
    with pytest.warns(walnut.WalnutWarning, match=r'1 stray event.*row \d+ \(user "4", item "0"\)'):
        model = walnut.train(events, event_weights={"view": 1, "buy": 5}, tune=False, factors=4)
    assert "--weighting log" in str(model.summary)


def test_a_list_is_the_best_unseen_items(model, frame):
    scores = pd.Series(model.item_factors @ model.user_factors[model.user_ids == 5][0], model.item_ids)
    assert sorted(model.seen_items(5)) == sorted(set(frame.item[frame.user == 5]))
    want = scores.drop(model.seen_items(5)).nlargest(7)
    got = model.recommend(5, n=7)
    assert (got.ids, got.source) == (want.index.tolist(), "model")
    assert_allclose(got.scores, want, atol=1e-6)
    assert_array_equal(model.predict(5, got.ids), got.scores)
    assert model.predict(5, got[0].id) == got[0].score
    assert all(model.recommend(user, n=7) == got for user in ("5", 5.0, np.int16(5)))
    assert model.recommend(5, n=1, include_seen=True).ids == [scores.idxmax()]


def test_batches_hold_the_single_lists(model):
    batch = model.recommend_batch(np.array([9, 10**6, 2]), n=3)
    assert list(batch) == [model.recommend(user, n=3) for user in (9, 10**6, 2)]
    table = batch.to_pandas()
    assert list(table) == ["user", "rank", "item", "score", "source"]
    assert table[["user", "rank", "source"]].values[3].tolist() == [10**6, 1, "fallback"]
    assert batch.to_arrow().to_pydict() == batch.to_polars().to_dict(as_series=False) == table.to_dict("list")
    for users, column in ([np.int32(1), 2], [1, 2]), ([1.0, 2.0], [1.0, 2.0]), ([1, "new"], ["1", "new"]):
        assert model.recommend_batch(users, n=1).to_arrow()["user"].to_pylist() == column
    assert model.recommend_batch([]).to_polars().height == 0
    assert model.similar_all(n=2)[-1] == model.similar(model.item_ids[-1], n=2)


def test_similar(model):
    for similar, ids, factors in [
        (model.similar, model.item_ids, model.item_factors),
        (model.similar_users, model.user_ids, model.user_factors),
    ]:
        cosines = factors @ factors[3] / np.linalg.norm(factors, axis=1)
        assert similar(ids[3], n=4).ids == ids[np.argsort(-cosines)[1:5]].tolist()
    with pytest.raises(walnut.Error, match="nothing") as raised:
        model.similar("nothing")
    assert raised.value.code == "NotFound"


def test_a_history_and_its_explanation(model):
    history = model.seen_items(5)[:3]
    with pytest.warns(walnut.WalnutWarning, match="nothing") as caught:
        ranking = model.recommend(history=[*history, "nothing"])
    assert (ranking.source, ranking.unknown, caught[0].filename) == ("fold-in", ("nothing",), __file__)
    why = model.explain(item=ranking[0].id, history=history)
    assert sorted(why.contributions.ids) == sorted(history)
    assert why.contributions.scores.sum() == pytest.approx(ranking[0].score, abs=1e-4)
    assert sorted(model.explain(5, ranking[0].id).contributions.ids) == sorted(model.seen_items(5))


def test_predict_pairs(model, tmp_path):
    pairs = pl.DataFrame({"user": [1, None, 2], "item": [model.item_ids[0], model.item_ids[0], "nothing"]})
    pairs.write_csv(tmp_path / "pairs.csv")
    want = [model.predict(1, model.item_ids[0]), np.nan, np.nan]
    for got in model.predict_pairs(pairs), model.predict_pairs(tmp_path / "pairs.csv"), model.predict(*pairs):
        assert_array_equal(got, np.float32(want))
    with pytest.raises(walnut.Error, match="users"):
        model.predict([1, 2], ["a"])


def test_items_and_filters(model, frame, catalogue, quick, tmp_path):
    genre = catalogue.genres[0][0]
    for titled in walnut.train(frame, items=catalogue, **quick), model.update(items=pl.DataFrame(catalogue)):
        ranking = titled.recommend(1, n=3, where={"genres": genre}, include_seen=True)
        assert len(ranking) == 3 and all(one.id.startswith(genre) and one.title == one.id.upper() for one in ranking)
        table = titled.similar_all(where=f"genres={genre}").to_pandas()
        assert (table.title == table.similar.str.upper()).all() and table.similar.str.startswith(genre).all()

    first, second = model.recommend(1, n=2).ids
    (tmp_path / "stock").write_text(f"{second}\n")
    assert model.recommend(1, only={first, second}, exclude=first).ids == [second]
    assert model.recommend(1, only_file=tmp_path / "stock").ids == [second]
    assert model.recommend(1, only=[]).ids == []


def test_signals(quick):
    events = {"user": list("aabb"), "item": list("xyxy"), "kind": ["view", "buy", "buy", "hover"]}
    summary = walnut.inspect(events, event_column="kind", event_weights={"view": 1, "buy": 5})
    assert (summary["events"], summary["skipped"]) == (3, 1)
    ratings = {"user": list("aabb"), "item": list("xyxy"), "rating": [5, 1, 5, 1]}
    assert walnut.inspect(ratings, min_value=4)["items"] == 1
    explicit = walnut.train(ratings, feedback="explicit", **quick)
    assert explicit.predict("a", "y") < 3 < explicit.predict("a", "x")


def test_update_and_forget(model, frame, tmp_path):
    newer = frame[frame.user == 5].assign(user=1000)
    updated = model.update(newer, output=tmp_path / "updated")
    assert (model.recommend(1000).source, updated.recommend(1000).source) == ("fallback", "model")
    assert walnut.load(tmp_path / "updated").recommend(1000) == updated.recommend(1000)
    assert updated.update(newer).summary["changed"] is False
    item = model.item_ids[0]
    forgotten = updated.forget(users=1000, items=[item])
    assert 1000 not in forgotten.user_ids and item not in forgotten.item_ids


def test_evaluation_is_the_commands(frame, log_file, quick, command, tmp_path):
    moment = datetime.datetime.fromtimestamp(frame.time.quantile(0.8) // 1, datetime.timezone.utc)
    flags = ["--no-tune", "--factors", 16, "--epochs", 4, "--test-from", moment.isoformat(), "-k", 5, "--json"]
    want = json.loads(command("evaluate", log_file, *flags))
    scores = walnut.evaluate(frame, test_from=moment, k=5, report=tmp_path / "report.html", **quick)
    assert scores["ndcg"] == want["ndcg"] > 0 and "popularity" in str(scores).lower()
    assert "<html" in (tmp_path / "report.html").read_text()

    is_test = frame.time >= moment.timestamp()
    trained, popular = walnut.train(frame[~is_test], **quick), walnut.train(frame[~is_test], model="popular")
    compared = trained.evaluate(frame[is_test], k=5, against=popular)
    assert compared["ndcg"] == pytest.approx(want["ndcg"])
    assert compared["against"]["ndcg"] == pytest.approx(popular.evaluate(frame[is_test], k=5)["ndcg"])


def test_tuning_is_the_default_and_can_be_repeated(frame):
    tuned = walnut.train(frame, effort="quick")
    assert "--no-tune" in tuned.summary.text and tuned.summary["tuning"]["trials"]
    assert_array_equal(walnut.train(frame, settings_from=tuned, threads=1).item_factors, tuned.item_factors)


def test_inspect_and_export(model, tmp_path):
    model.save(tmp_path / "model")
    assert walnut.inspect(tmp_path / "model")["users"] == walnut.inspect(model)["users"] == 300
    assert tmp_path / "out/item_factors.npy" in model.export(tmp_path / "out")
    assert model.export(tmp_path / "out.onnx", format="onnx") == [tmp_path / "out.onnx"]
    assert b"LabelEncoder" in (tmp_path / "out.onnx").read_bytes()
    with pytest.raises(walnut.Error, match="'numpy' or 'onnx'"):
        model.export(tmp_path / "out", format="csv")
    assert_array_equal(np.load(tmp_path / "out/item_factors.npy"), model.item_factors)


def test_a_save_does_not_undo_another_writers_change(model, tmp_path):
    model.save(file := tmp_path / "model")
    first, second = walnut.load(file), walnut.load(file)
    first.forget(users=5).save(file)
    with pytest.raises(walnut.Error, match="another writer") as refusal:
        second.forget(users=6).save(file)
    assert refusal.value.code == "Aborted"
    assert 5 not in walnut.load(file).user_ids


def test_factors_are_read_only_views_that_keep_the_model_alive(model, tmp_path):
    model.save(tmp_path / "model")
    loaded = walnut.load(tmp_path / "model")
    factors = loaded.item_factors
    assert np.shares_memory(factors, loaded.item_factors)
    del loaded
    gc.collect()
    assert_array_equal(factors, model.item_factors)
    with pytest.raises(ValueError):
        factors.flags.writeable = True


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda model: model.recommend(), "user"),
        (lambda model: model.recommend(float("nan")), "user"),
        (lambda model: model.recommend([1, 2]), "recommend_batch"),
        (lambda model: model.recommend(1, history=["a"]), "both"),
        (lambda model: model.recommend(1, n=0), "^n "),
        (lambda model: model.recommend(1, where={"colour": "red"}), "colour"),
        (lambda model: model.recommend_batch([1, None]), "users"),
        (lambda model: model.save(3), "path"),
        (lambda model: walnut.load(__file__), "test_model.py"),
    ],
)
def test_a_bad_call_is_named(model, call, named):
    with pytest.raises(walnut.Error, match=named):
        call(model)
