"""What `walnut export` writes gives the lists of `walnut recommend`."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

UNKNOWN = "nobody"


def lists_in_onnx(walnut, model, users, n):
    assert walnut("export", model, "--format", "onnx", "-o", "model.onnx").stdout == "model.onnx\n"
    onnx.checker.check_model("model.onnx", full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession("model.onnx", options)
    return session.run(["items", "scores"], {"users": np.array(users, object), "n": np.array([n])})


def check_lists(walnut, model, n):
    """Two items may change places only if their scores differ, and by no more than rounding."""
    lists = {}
    for who in ("--all",), ("--user", UNKNOWN):
        for line in walnut.lines("recommend", model, *who, "-n", n + 3):
            lists.setdefault(line["user"], {})[line["item"]] = line["score"]
    for wanted, items, scores in zip(lists.values(), *lists_in_onnx(walnut, model, list(lists), n), strict=True):
        length = min(n, len(wanted))
        assert (set(items[length:]), set(scores[length:])) in [(set(), set()), ({""}, {-np.inf})]
        np.testing.assert_allclose(scores[:length], list(wanted.values())[:length], rtol=1e-5, atol=1e-5)
        assert len(set(items[:length])) == length
        for item, expected in zip(items[:length], wanted, strict=False):
            assert item == expected or 0 < abs(wanted[item] - wanted[expected]) < 1e-5


@pytest.mark.parametrize("kind", [(), ("--feedback", "explicit"), ("--model", "popular")])
def test_onnx_gives_the_lists_on_movielens(walnut, public_data, kind):
    log = public_data / "ml-latest-small/ratings.csv"
    walnut("train", log, "-o", "model", "--no-tune", "--factors", 8, "--epochs", 3, *kind)
    check_lists(walnut, "model", 10)


def test_onnx_gives_the_lists_on_the_sample(walnut, model):
    check_lists(walnut, model, 10)
    assert lists_in_onnx(walnut, model, [], 3)[0].shape == (0, 3)


@pytest.mark.parametrize("kind", ["wals", "popular"])
def test_onnx_orders_ties_by_id_and_pads_short_lists(walnut, kind):
    pairs = [("ann", "tea"), ("ann", "é"), ("bob", "tea"), ("bob", "cup"), ("cy", "Z"), ("dee", "jam"), ("dee", "tea")]
    model = walnut.fit(pairs, "--no-tune", "--model", kind)
    check_lists(walnut, model, 100)
    assert lists_in_onnx(walnut, model, [UNKNOWN], 100)[0].tolist() == [["tea", "Z", "cup", "jam", "é"]]


def seen_in_numpy(walnut, model):
    walnut("export", model, "--format", "numpy", "-o", "out")
    users, items = (np.array(Path(f"out/{side}_ids.txt").read_text().splitlines()) for side in ("user", "item"))
    rows = np.split(np.load("out/seen_items.npy"), np.load("out/seen_offsets.npy")[1:-1])
    return {user: set(items[seen]) for user, seen in zip(users, rows, strict=True)}


def test_numpy_has_the_seen_items(walnut):
    model = walnut.fit([("ann", "tea"), ("bob", "cup"), ("ann", "jam"), ("bob", "tea")], "--no-tune")
    assert seen_in_numpy(walnut, model) == {"ann": {"tea", "jam"}, "bob": {"cup", "tea"}}


def test_hidden_pairs_count_as_seen(walnut):
    rows = [
        ("ann", "tea", 5),
        ("ann", "cup", 1),
        ("bob", "cup", 5),
        ("bob", "tea", 4),
        ("bob", "jam", 4),
        ("cy", "tea", 1),
    ]
    log = walnut.write("log.csv", ("user", "item", "rating"), *rows)
    walnut("train", log, "-o", "model", "--no-tune", "--factors", 2, "--min-value", 4)
    assert seen_in_numpy(walnut, "model") == {"ann": {"tea", "cup"}, "bob": {"tea", "cup", "jam"}, "cy": {"tea"}}
    assert lists_in_onnx(walnut, "model", ["ann", "bob", "cy"], 2)[0].tolist() == [
        ["jam", ""],
        ["", ""],
        ["cup", "jam"],
    ]


def test_onnx_leaves_out_blocked_items(walnut, serve):
    model = walnut.fit(
        [("ann", "tea"), ("bob", "cup"), ("bob", "jam"), ("cy", "tea")], "--no-tune", "--model", "popular"
    )
    server = serve(model, "--state", "state")
    server.post("/v1/block", {"items": ["cup"]})
    server.kill()
    walnut("update", model, "state", "-o", "blocked")
    assert lists_in_onnx(walnut, "blocked", [UNKNOWN, "bob"], 5)[0].tolist() == [["tea", "jam"], ["tea", ""]]


def test_wrong_calls(walnut, model):
    before = model.read_bytes()
    assert "numpy or onnx" in walnut("export", model, "--format", "csv", "-o", "out", status=2).stderr
    assert "must name a file" in walnut("export", model, "--format", "onnx", "-o", "-", status=2).stderr
    assert "the model itself" in walnut("export", model, "--format", "onnx", "-o", model, status=2).stderr
    assert model.read_bytes() == before
    assert "--format onnx" in walnut("export", model, "-o", "model.onnx").stderr
