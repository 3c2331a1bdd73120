"""The drop-in class against implicit: one script with either import, and each other's files."""

import inspect
import pickle
import warnings

import implicit.als
import implicit.evaluation
import implicit.recommender_base
import numpy as np
import pytest
import scipy.sparse
import threadpoolctl
from numpy.testing import assert_allclose
from walnut.compat.implicit import AlternatingLeastSquares

threadpoolctl.threadpool_limits(1, "blas")
BOTH = AlternatingLeastSquares, implicit.als.AlternatingLeastSquares


def matrix(seed):
    """With dislikes, confidences below one and stored zeros."""
    random = np.random.default_rng(seed)
    likes = scipy.sparse.random(80, 50, 0.2, "csr", np.float32, random_state=seed)
    likes.data = random.choice(np.float32([1, 1, 2, 5, 0.3, -1, -3, 0]), likes.nnz)
    return likes


def script(als, likes, dtype, folder):
    """Yields what each public method and attribute gives."""
    fans = likes.T.tocsr()
    users = np.arange(0, 80, 9)
    model = als(8, 0.5, 1.5, dtype, use_cg=False, iterations=3, calculate_training_loss=True, random_state=5)
    losses = []
    yield model.fit(likes, show_progress=False, callback=lambda epoch, _, loss: losses.append((epoch, loss)))
    yield losses, model.user_factors, model.item_factors, model.user_norms, model.item_norms, model.XtX, model.YtY
    for count in 1, 10, 45, 50, 60:
        yield model.recommend(3, likes[3], N=count)
        yield model.recommend(users, likes[users], N=count, filter_items=[1, 7, -1])
    yield model.recommend(list(users), None, filter_already_liked_items=False)
    yield model.recommend(users, likes[users], recalculate_user=True)
    yield model.recommend(users, likes[users], items=[40, 2, 9, 30, 31])
    yield model.recommend(np.int32(-1), likes[79], items=range(20), N=5)
    yield model.recommend([], likes[:0])
    yield model.recommend_all(likes, N=4)
    yield model.rank_items(3, likes[3], [5, 1, 8])
    yield model.similar_items(4), model.similar_items([4, 6], N=55), model.similar_items(4, filter_items=[4])
    yield model.similar_items([4, 6], N=4, items=[9, 3, 1])
    yield model.similar_items([0, 1], recalculate_item=True, item_users=fans[[4, 6]])
    yield model.similar_users(4), model.similar_users([4, 6], filter_users=[4]), model.similar_users(1, users=[7, 2])
    yield model.recalculate_user(0, likes[2]), model.recalculate_item([0, 1], fans[:2])
    score, parts, weights = model.explain(3, likes, 6, N=4)
    yield score, parts, np.triu(weights[0]), model.explain(3, likes, 7, user_weights=weights)[:2]
    solved = np.zeros_like(model.user_factors)
    model.solver(likes, solved, model.item_factors, 2.0, num_threads=1)
    yield solved
    yield model.partial_fit_users([2, 83], likes[[5, 6]]), model.user_factors
    yield model.partial_fit_items([50], fans[3]), model.item_factors
    model.save(str(folder / "model"))
    for copy in type(model).load(str(folder / "model")), pickle.loads(pickle.dumps(model)):
        yield copy.recommend(83, likes[6]), copy.alpha, copy.factors, copy.iterations, copy.cg_steps
    model.item_factors = -model.item_factors
    yield model.recommend(1, likes[1])


def assert_alike(ours, theirs):
    assert isinstance(ours, type(theirs)) or (isinstance(ours, float) and isinstance(theirs, float | np.floating))
    if isinstance(theirs, tuple | list):
        for pair in zip(ours, theirs, strict=True):
            assert_alike(*pair)
    elif theirs is not None:
        assert_allclose(ours, theirs, rtol=1e-3, atol=1e-4, strict=isinstance(theirs, np.ndarray))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("seed", range(4))
def test_one_script_gives_the_same_with_either_import(seed, dtype, tmp_path):
    for results in zip(*(script(als, matrix(seed), dtype, tmp_path) for als in BOTH), strict=True):
        assert_alike(*results)


def test_the_script_covers_every_method_and_the_signatures_agree():
    def parameters(function):
        return [(one.name, one.default) for one in inspect.signature(function).parameters.values()]

    ours, theirs = (als() for als in BOTH)
    assert parameters(BOTH[0]) == parameters(BOTH[1])
    for name in (name for name in dir(theirs) if not name.startswith("_")):
        if inspect.isfunction(inspect.getattr_static(theirs, name)) or name == "load":
            assert parameters(getattr(ours, name)) == parameters(getattr(theirs, name)), name
            assert f".{name}(" in inspect.getsource(script) or name == "to_gpu"  # That one is among the faults.
        elif name in vars(theirs):
            assert getattr(ours, name) == getattr(theirs, name), name


@pytest.mark.parametrize(
    "call",
    [
        lambda model, likes: model.fit(likes.tocoo(), False),
        lambda model, likes: model.fit(scipy.sparse.csr_array(likes), False),
        lambda model, likes: model.fit(likes.toarray(), False),
        lambda model, likes: model.fit(likes * np.nan, False),
        lambda model, likes: model.recommend(0, likes),
        lambda model, likes: model.recommend(0, None),
        lambda model, likes: model.recommend(0, scipy.sparse.csr_array(likes[0])),
        lambda model, likes: model.recommend(80, likes[0]),
        lambda model, likes: model.recommend(0, likes[0], N=-1),
        lambda model, likes: model.recommend(0, likes[0], items=[]),
        lambda model, likes: model.recommend(0, likes[0], items=[-1]),
        lambda model, likes: model.recommend(0, likes[0], items=[1], filter_items=[2]),
        lambda model, likes: model.recommend(0, likes[0], filter_items=[50]),
        lambda model, likes: model.recommend(0, scipy.sparse.csr_matrix(np.ones((1, 51)))),
        lambda model, likes: model.recommend_all(likes),
        lambda model, likes: model.rank_items(0, likes[0], [1]),
        lambda model, likes: model.similar_items(50),
        lambda model, likes: model.similar_items(0, items=[50]),
        lambda model, likes: model.similar_users(0, users=[1], filter_users=[2]),
        lambda model, likes: model.recalculate_user([0, 1], likes[0].tocsc()),
        lambda model, likes: model.explain(0, likes.tolil(), 0),
        lambda model, likes: model.partial_fit_users([0, 1], likes[0]),
        lambda model, likes: model.partial_fit_items([0, 1], likes.T.tocsr()),
        lambda model, likes: model.to_gpu(),
    ],
)
def test_the_same_warnings_and_errors(call):
    def faults(als):
        model = als(4, iterations=1)
        model.fit(matrix(0), show_progress=False)
        raised = []
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                call(model, matrix(0))
            except Exception as error:
                raised.append(type(error))
        return raised + [warning.category for warning in caught]

    assert faults(BOTH[0]) == faults(BOTH[1]) != []


def test_each_loads_the_others_file(tmp_path):
    models = [als(5, alpha=3, iterations=2, random_state=1) for als in BOTH]
    for saver, loader in models, models[::-1]:
        saver.fit(matrix(0), show_progress=False)
        saver.save(tmp_path / "model.npz")
        loaded = type(loader).load(tmp_path / "model.npz")
        assert_alike(*(one.recommend(2, matrix(0)[2], recalculate_user=True) for one in (loaded, saver)))


def test_conjugate_gradients_reach_implicits_loss():
    losses = {}
    for als in BOTH:
        model = als(8, alpha=10, calculate_training_loss=True, random_state=0)
        model.fit(matrix(0), False, lambda epoch, seconds, loss, als=als: losses.update({als: loss}))
    assert losses[BOTH[0]] < 1.01 * losses[BOTH[1]]


def test_recall_on_public_data_by_implicits_own_evaluation(public_data):
    folder = public_data / "citeulike-a"
    parts = [np.loadtxt(folder / name, np.int64, delimiter=",", skiprows=1).T for name in ("train.csv", "test.csv")]
    shape = np.hstack(parts).max(axis=1) + 1
    train, test = (scipy.sparse.csr_matrix((np.ones(len(part.T), np.float32), part), shape) for part in parts)
    scores = []
    for als in BOTH:
        model = als(32, alpha=10, random_state=0)
        model.fit(train, show_progress=False)
        scores.append(implicit.evaluation.ranking_metrics_at_k(model, train, test, K=50, show_progress=False))
    assert all(scores[0][metric] > 0.98 * scores[1][metric] for metric in scores[1]), scores
