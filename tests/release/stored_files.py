"""For each file in stored/: how it was made, and what is asked of it. They run in an empty folder.

The cluster's checkpoints need MPI, and are in tests/cluster. A file's `make` runs once, when it is first recorded.
Its `ask` may only use what its release offered.
"""

import contextlib
import pickle
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse
import walnut
from walnut import ops
from walnut.compat.implicit import AlternatingLeastSquares

STORED = Path(__file__).with_name("stored")
JOURNAL = Path(__file__).parents[1] / "io/version1.journal"  # ann buys tea, and bob is erased.
BLOCKING_JOURNAL = STORED / "blocking.journal"  # It has one purchase by dee, and blocks bun.
ITEMS_JOURNAL = STORED / "items.journal"  # Of version 2. It changes tea's cells twice, and names jam without any.

USERS = ["ann", "bob", "cy", "dee", "eve", "fay", "007", "zoë"]
ITEMS = ["tea", "cup", "jam", "bun", "pot", "7", "a,b"]
COLUMNS = {"user_column": "who", "item_column": "what", "time_column": "when", "event_column": "how"}
SEQUENCE = {"model": "sequence", "factors": 4, "session_column": "trip", **COLUMNS}


def log(days):
    """A file with a user's visit on each of these days, in columns whose names say nothing."""
    rows = [
        (USERS[day % 8], ITEMS[(day + step * (1 + day % 3)) % 7], 1_690_000_000 + 86_400 * day + 60 * step, how, day)
        for day in days
        for step, how in enumerate(["view", "view", "buy"][: 2 + day % 2])
    ]
    path = f"days-{days.start}-{days.stop}.csv"
    pd.DataFrame(rows, columns=["who", "what", "when", "how", "trip"]).to_csv(path, index=False)
    return path


def make_model(path, days=range(14), **options):
    """With titles and attributes, and updated from a file and from a journal."""
    items = {"item": ITEMS, "title": [f"The {item}" for item in ITEMS], "aisle": ["food|hot", "ware"] * 3 + [""]}
    model = walnut.train(log(days), items=items, tune=False, seed=3, **options)
    model.update(log(range(14, 16))).update(JOURNAL).save(path)


def scores(ranking):
    """Without the order, which rounding may change between near equals."""
    return {str(item): score for item, score, _ in ranking}


def ask_any_model(model, history):
    return {
        "facts": {key: fact for key, fact in model.inspect().items() if key != "flags"},  # Those follow the defaults.
        "ids": [model.user_ids.tolist(), model.item_ids.tolist()],
        "attributes": {name: cells.tolist() for name, cells in model.item_attributes.items()},
        "seen": [model.seen_items(user) for user in model.user_ids],
        "scores": [scores(model.recommend(user, include_seen=True)) for user in model.user_ids[:3]],
        "fallback": scores(model.recommend("stranger")),
        "history": scores(model.recommend(**history)),
    }


def ask_model(path):
    model = walnut.load(path)
    history = {"history": ["jam", "tea"], "times": [1_695_000_000, 1_695_000_090]}
    settings = model.inspect()["settings"]
    answers = ask_any_model(model, history | ({"types": ["view", "buy"]} if settings["model"] == "sequence" else {}))
    answers["hot"] = sorted(one.title for one in model.recommend("stranger", where={"aisle": "hot"}))
    if settings["model"] != "popular":
        answers["similar"] = scores(model.similar("tea"))
        answers["explained"] = scores(model.explain("cy", "cup").contributions)
    # These need the stored digests, journal position, reading options and times of the pairs.
    for name, source in ("applied", log(range(14))), ("journal", JOURNAL), ("overlapping", log(range(15, 18))):
        summary = model.update(source).summary
        answers[name] = {key: summary[key] for key in ("changed", "events", "repeated_events", "repeated_files")}
    return answers


def make_blend(path):
    """With a network that reads every signal, which needs a longer log than the others have."""
    make_model(path, range(-66, 14), model="blend", ranker="network", **WALS)


def make_sequence_blend(path):
    """Each user strides round a ring of items, which only the sequence part can follow."""
    strides = [-4, -1, 1, 4]
    rows = [(user, (user + strides[user % 4] * step) % 31, step) for user in range(160) for step in range(6)]
    frame = pd.DataFrame(rows, columns=["user", "item", "time"])
    model = walnut.train(frame, model="blend", ranker="linear", factors=2, epochs=2, effort="thorough")
    assert "The sequence model is a part" in model.inspect()["ranker"]["note"]
    model.save(path)


def ask_sequence_blend(path):
    model = walnut.load(path)
    return {
        "facts": model.inspect()["ranker"],
        "user": scores(model.recommend(3, n=31)),
        "history": scores(model.recommend(history=[2, 6, 10], times=[0, 1, 2], n=31)),
    }


def make_features(path, **options):
    """With every type of column, and with cold items and users."""
    items = {
        "item": [*ITEMS, "urn", "茶"],
        "title": ["Green tea", "Tea cup", "Plum jam", "Plum bun", "Tea pot", "绿茶杯", "A cup", "Tea urn", "绿茶"],
        "aisle": ["food|hot", "ware", "food"] * 3,
        "price": [2.5, 4, 3, 1, 9, 4, 4, 20, 2.5],
        "since": [f"2023-0{1 + row % 4}-15" for row in range(9)],
    }
    users = {"user": [*USERS, "gil"], "town": ["Oslo", "Rome", "Lima"] * 3}
    tables = {"items": items, "item_features": "auto", "users": users}
    walnut.train(log(range(-66, 14)), tune=False, seed=3, **tables, **WALS, **options).save(path)


def ask_features(path):
    model = walnut.load(path)
    jug = {"item": ["jug"], "title": ["绿茶 pot"], "aisle": ["ware"], "price": [5], "since": ["2023-02-20"]}
    later = model.update(items=jug, users={"user": ["hal"], "town": ["ROME"]})
    return {
        "cold": scores(later.recommend("ann", only_cold=True)),
        "users": [scores(later.recommend(user)) for user in ("gil", "hal")],
        "visitor": scores(model.recommend(history=["jam"], features={"town": "Oslo"})),
    }


def make_ratings(path):
    """With integer ids."""
    rows = [(user, 10 * ((user + step) % 6), 1 + user * step % 5) for user in range(9) for step in range(4)]
    frame = pd.DataFrame(rows, columns=["user", "item", "rating"])
    walnut.train(frame[:32], feedback="explicit", tune=False, factors=2).update(frame[32:]).save(path)


def ask_ratings(path):
    return ask_any_model(walnut.load(path), {"history": {0: 5, 30: 1}}) | {
        "unrated": scores(walnut.load(path).recommend(history=[10]))
    }


def make_hidden(path):
    """With hidden kinds of event, returns, a half-life, a journal's events and a blocked item."""
    rows = [("ann", "tea", "buy", 0), ("ann", "cup", "read", 1), ("bob", "cup", "buy", 0), ("bob", "jam", "buy", 0)]
    rows += [("bob", "jam", "return", 9), ("bob", "cup", "buy", 9), ("cy", "pot", "read", 2), ("dee", "bun", "buy", 3)]
    rules = {"event_weights": {"buy": 1, "return": -1}, "hide_events": "read", "half_life": "2d"}
    walnut.train(days_frame(rows), tune=False, factors=2, **rules).update(BLOCKING_JOURNAL).save(path)


def make_delisted(path):
    make_model(path, **WALS)
    walnut.load(path).update(items={"item": ITEMS[:2] + ITEMS[4:]}, replace_items=True).save(path)


def ask_delisted(path):
    model = walnut.load(path)
    later = model.update(ITEMS_JOURNAL)
    return {
        "listed": [sorted(scores(one.recommend("stranger"))) for one in (model, later)],
        "attributes": {name: cells.tolist() for name, cells in later.item_attributes.items()},
    }


def ask_baskets(path):
    model = walnut.load(path)
    later = model.update(log(range(16, 20)))
    return {"together": [scores(one.together(cart)) for one in (model, later) for cart in (["tea"], ["jam", "7"])]}


def days_frame(rows):
    frame = pd.DataFrame(rows, columns=["user", "item", "event", "time"])
    return frame.assign(time=1_690_000_000 + 86_400 * frame.time)


def ask_hidden(path):
    model = walnut.load(path)
    rows = [("bob", "jam", "return", 9), ("bob", "jam", "buy", 10), ("bob", "cup", "return", 30)]
    later = model.update(days_frame([*rows, ("eve", "pot", "buy", 30), ("eve", "tea", "read", 30)]))
    return {
        name: {user: [one.seen_items(user), sorted(one.recommend(user).ids)] for user in one.user_ids}
        for name, one in (("stored", model), ("later", later))
    }


def open_session(precision="int8"):
    session = walnut.Session(walnut.load(STORED / "sequence.walnut").with_precision(precision), user="dee")
    session.advance("jam", type="view", time=1_695_000_000)
    return session


def ask_session(session):
    session.advance("pot", type="buy", time=1_695_000_090)
    return {"unseen": sorted(session.recommend().ids), "scores": scores(session.recommend(include_seen=True))}


def ask_session_bytes(path):
    return ask_session(walnut.Session(walnut.load(STORED / "sequence.walnut"), state=path.read_bytes()))


def make_training_checkpoint(path):
    def stop_midway(stage, done, total):
        time.sleep(0.1)  # Longer than the least time between two reports.
        if stage == "training" and done > 0.6 * total:
            raise KeyboardInterrupt

    with contextlib.suppress(KeyboardInterrupt):
        walnut.train(log(range(14)), epochs=20, checkpoint=path, progress=stop_midway, **SEQUENCE)


def ask_training_checkpoint(path):
    """Only the epochs that it holds are compared, since a later release may train the others better."""
    checkpoint = shutil.copy(path, "checkpoint")
    losses = walnut.train(log(range(14)), epochs=20, checkpoint=checkpoint, resume=True, **SEQUENCE).summary["losses"]
    return {"epochs": len(losses), "stored": losses[:10], "goes_on_learning": losses[-1] < losses[0]}


class StatefulGraph:
    """A variable of each dtype, Adam's state, and a table of each kind."""

    def __init__(self):
        self.graph = graph = walnut.Graph()
        for dtype in "bool", "int8", "int32", "int64", "float64":
            graph.variable(f"{dtype}/é%", np.zeros(3, dtype))
        error = graph.variable("w", np.zeros((2, 2), np.float32)) - np.float32([[1, -2], [3, 4]])
        self.plain = graph.variables[:5]
        self.step = graph.adam(graph.gradients(ops.sum(error * error), graph.variables[5:]), 0.5)

        def made(make, name, key, value, **attrs):
            return make(key_dtype=key, value_dtype=value, name=name, graph=graph, **attrs)

        dense = {"empty_key": [-1, -1], "deleted_key": [-2, -2], "initial_num_buckets": 8}
        rows = {"value_shape": [2]}
        self.tables = [  # The handle, some keys, their values and a default.
            (made(ops.hash_table_v2, "words", "string", "int64"), ["oak", "élm"], [3, 5], -1),
            (made(ops.mutable_hash_table_v2, "names/x", "int64", "string"), [7, -8], ["", "ash"], "?"),
            (
                made(ops.mutable_hash_table_of_tensors_v2, "rows", "int64", "float64", **rows),
                [2**40],
                [[0.5, -1]],
                [0.0, 0],
            ),
            (made(ops.mutable_dense_hash_table_v2, "pairs", "int64", "bool", **dense), [[1, 2]], [True], False),
        ]


def make_graph_checkpoint(path):
    state = StatefulGraph()
    fills = [ops.initialize_table_v2, *3 * [ops.lookup_table_insert_v2]]
    targets = [fill(*table[:3]) for fill, table in zip(fills, state.tables, strict=True)]
    for variable in state.plain:
        targets.append(
            state.graph.apply("Assign", {"variable": variable, "value": np.array([1, 0, -7], variable.dtype)})
        )
    state.graph.run(targets=[*targets, *state.step])
    state.graph.save(path)


def ask_graph_checkpoint(path):
    state = StatefulGraph()
    graph = state.graph
    graph.restore(path)
    graph.run(targets=state.step)
    found = graph.run([ops.lookup_table_find_v2(handle, keys, default) for handle, keys, _, default in state.tables])
    return {
        "variables": {variable.name: graph.run(variable).tolist() for variable in graph.variables},
        "found": [list(map(repr, values.tolist())) for values in found],
        "sizes": [graph.run(ops.lookup_table_size_v2(handle)).item() for handle, *_ in state.tables],
    }


WORDS = walnut.LodArray(["oak", "élm", "oak", "ash"], [[0, 1, 4]])


def make_graph(path):
    """Every kind of node and of attribute, a constant with a LoD, and a table that Adam has trained."""
    graph = walnut.Graph()
    words, _ = graph.input("words", "string", [None]), graph.input("unused/é%", "int8")
    pooled = ops.sequence_pool(ops.embedding_lookup(graph.embedding_table("t", "string", 2), words), pooling="mean")
    fixed = ops.sequence_pool(graph.constant(walnut.LodArray(np.float32([[1], [2], [4]]), [[0, 1, 3]])), pooling="sum")
    w = graph.variable("w", np.float32([[1, -2], [3, 4], [0.5, 1]]))
    y = ops.fc(ops.concat([pooled, fixed]), w, name="y")
    ops.top_k(y, k=1, name="top")
    graph.run(feeds={words: WORDS}, targets=graph.adam(graph.gradients(ops.sum(y * y)), 0.5, beta1=0.8))
    graph.save_whole(path)


def ask_graph(graph):
    feeds = {graph.value("words"): WORDS}
    step = [node for node in graph.nodes if node.type.endswith("Adam")]
    return {
        "y": [graph.run(graph.value("y"), feeds, targets=step).tolist() for _ in range(2)],
        "top": graph.run(graph.value("top:indices"), feeds).tolist(),
        "inputs": [value.name for value in graph.inputs],
        "nodes": [node.name for node in graph.nodes],
    }


def matrix():
    return scipy.sparse.csr_matrix(np.float32(np.arange(30).reshape(6, 5) ** 2 % 7 // 2))


def fitted_drop_in():
    als = AlternatingLeastSquares(2, regularization=0.1, alpha=3, random_state=0)
    als.fit(matrix(), show_progress=False)
    return als


def ask_drop_in(als):
    return {"users": als.user_factors.tolist(), "fold_in": als.recalculate_user(0, matrix()[0]).tolist()}


def make_pickle(path):
    model = walnut.load(STORED / "wals.walnut").forget(users="eve")
    wals = walnut.WalsModel(6, 5, 2, regularization=0.1, row_weights=np.arange(6) + 1)
    wals.fit(matrix(), 2)
    results = model.recommend("ann"), model.recommend_all(), model.explain("ann", "pot")
    things = model, open_session("float"), wals, fitted_drop_in(), walnut.LodArray([1, 2, 3], [[0, 1, 3]]), *results
    path.write_bytes(pickle.dumps(things, protocol=5))


def ask_pickle(path):
    model, session, wals, als, sequences, ranking, rankings, explanation = pickle.loads(path.read_bytes())
    return {
        "model": scores(model.recommend("ann", include_seen=True)),
        "summary": model.summary["removed_users"],
        "session": ask_session(session),
        "wals": list(wals.loss(matrix())),
        "drop_in": ask_drop_in(als),
        "lod": [sequences.tolist(), [list(level) for level in sequences.lod]],
        "results": [scores(ranking), [scores(one) for one in rankings], scores(explanation.contributions)],
    }


class Stored(NamedTuple):
    make: Callable
    ask: Callable
    tolerance: float = 1e-4


INT8 = 0.1  # Of scores from -10 to 10. An activation between two int8 values may be rounded either way.
STRONG = {"epochs": 100, "learning_rate": 0.03, "dropout": 0}  # So that the network matters by far more.
WALS = {"factors": 3, "weighting": "log", "half_life": "60d", "event_weights": {"view": 1, "buy": 5}, **COLUMNS}

# Those that others are made from come first.
FILES = {
    "wals.walnut": Stored(lambda path: make_model(path, **WALS), ask_model),
    "ratings.walnut": Stored(make_ratings, ask_ratings),
    "popular.walnut": Stored(lambda path: make_model(path, model="popular", half_life="60d", **COLUMNS), ask_model),
    "sequence.walnut": Stored(lambda path: make_model(path, **STRONG, **SEQUENCE), ask_model, INT8),
    "hidden.walnut": Stored(make_hidden, ask_hidden),
    "delisted.walnut": Stored(make_delisted, ask_delisted),
    "neighbours.walnut": Stored(lambda path: make_model(path, model="neighbours", **COLUMNS), ask_model),
    "baskets.walnut": Stored(
        lambda path: make_model(path, model="neighbours", basket_column="trip", **COLUMNS), ask_baskets
    ),
    "blend.walnut": Stored(make_blend, ask_model, 1e-3),
    "blend-sequence.walnut": Stored(make_sequence_blend, ask_sequence_blend, INT8),
    "features.walnut": Stored(make_features, ask_features),
    "blend-features.walnut": Stored(
        lambda path: make_features(path, model="blend", ranker="linear"), ask_features, 1e-3
    ),
    "sequence.session": Stored(lambda path: path.write_bytes(open_session().to_bytes()), ask_session_bytes, INT8),
    "sequence.checkpoint": Stored(make_training_checkpoint, ask_training_checkpoint, 1e-12),
    "graph.checkpoint": Stored(make_graph_checkpoint, ask_graph_checkpoint),
    "network.graph": Stored(make_graph, lambda path: ask_graph(walnut.Graph.load(path))),
    "graph.pickle": Stored(
        lambda path: path.write_bytes(pickle.dumps(walnut.Graph.load(STORED / "network.graph").value("y"), protocol=5)),
        lambda path: ask_graph(pickle.loads(path.read_bytes()).graph),
    ),
    "drop-in.npz": Stored(
        lambda path: fitted_drop_in().save(path), lambda path: ask_drop_in(AlternatingLeastSquares.load(path))
    ),
    "objects.pickle": Stored(make_pickle, ask_pickle, 1e-3),
}
