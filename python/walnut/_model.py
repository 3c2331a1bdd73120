from __future__ import annotations

import functools
import math
import os
import sys
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from walnut import _arrays, _errors, _history, _ids, _native, _runtime, _sources
from walnut._arrays import Array, PathLike
from walnut._errors import Error
from walnut._history import Time
from walnut._ids import Id
from walnut._native import Job
from walnut._options import documented, spelled
from walnut._results import Explanation, Ranking, Rankings, Scored, SeenItem, Summary, UserHistory, id_array
from walnut._runtime import Progress, reporting
from walnut._sources import Data

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from walnut import _keywords

_USERS, _ITEMS = True, False
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


def summarised(said: tuple[str, str, list[str]], *, show: bool = False) -> Summary:
    summary = Summary(*said)
    if show:
        print(summary, file=sys.stderr)
    _errors.warn(summary.warnings)
    return summary


def _reported(unknown: list[str]) -> tuple[str, ...]:
    if unknown:
        _errors.warn([_native.unknown_warning(unknown)])
    return tuple(unknown)


def _cells(shown: Iterable[tuple[str, list[str]]]) -> dict[str, tuple[str, ...]]:
    return {name: tuple(cells) for name, cells in shown}


def ranking(
    entries: list[tuple[Any, float, str]],
    source: str,
    unknown: list[str],
    cold: list[bool] | None = None,
    shown: Iterable[tuple[str, list[str]]] = (),
    offset: int = 0,
) -> Ranking:
    items = tuple(Scored(*entry) for entry in entries)
    return Ranking(items, source, _reported(unknown), None if cold is None else tuple(cold), _cells(shown), offset)


def _read_only(array: Array) -> Array:
    array.flags.writeable = False
    return array


class Model:
    """A trained model, from walnut.train or walnut.load.

    It never changes: `update` and `forget` return a new one. Threads may share it, it pickles, and it works in a forked
    child. Lists come best first, with equal scores in the byte order of their ids.

    `summary` is what the job that made this model had to say, or None if the model was loaded.
    """

    def __init__(self, native: _native.Model, summary: Summary | None = None) -> None:
        self._native = native
        self.summary = summary

    @documented(Job.RECOMMEND)
    def recommend(
        self,
        user: Id | None = None,
        *,
        history: Iterable[Id] | None = None,
        values: ArrayLike | None = None,
        types: Iterable[str | None] | None = None,
        times: Iterable[Time] | None = None,
        features: Mapping[str, Any] | None = None,
        **options: Unpack[_keywords.RecommendOptions],
    ) -> Ranking:
        """The best items for a user, or for a visitor's `history`, oldest first.

        `values`, `types` and `times` each have an entry for each item of the history. A time is seconds since 1970, or
        a datetime. An unknown user gets popular items, and the list's source says so.

        `features`, such as {"age": 31}, say who a visitor is, for a model that was trained with `users`. They need no
        history.
        """
        given = spelled(Job.RECOMMEND, options, self._native)
        if events := _history.given(user, history, values, types, times, features):
            return ranking(*self._native.recommend_for_history(events, given))
        if _ids.is_many(user):
            raise Error("expected one user; recommend_batch takes many")
        return ranking(*self._native.recommend(_ids.text(user, "user"), given))

    @documented(Job.RECOMMEND)
    def recommend_batch(
        self, users: Iterable[Id], *, progress: Progress = None, **options: Unpack[_keywords.RecommendOptions]
    ) -> Rankings:
        """For each user, the list that `recommend` gives."""
        queries = _ids.listed(users, "users") if _ids.is_many(users) else [users]
        with reporting(progress) as report:
            lists = self._native.recommend_batch(
                _ids.texts(queries, "users"), spelled(Job.RECOMMEND, options, self._native), report
            )
        return self._rankings(id_array(queries), ("user", "item"), lists)

    @documented(Job.RECOMMEND)
    def recommend_all(self, *, progress: Progress = None, **options: Unpack[_keywords.RecommendOptions]) -> Rankings:
        """A list for every user of the model."""
        with reporting(progress) as report:
            lists = self._native.recommend_all(spelled(Job.RECOMMEND, options, self._native), report)
        return self._rankings(self.user_ids, ("user", "item"), lists)

    @documented(Job.SIMILAR)
    def similar(self, item: Id, **options: Unpack[_keywords.SimilarOptions]) -> Ranking:
        """The nearest other items, by the cosine of their factors."""
        return ranking(
            *self._native.similar(_ids.text(item, "item"), _ITEMS, spelled(Job.SIMILAR, options, self._native))
        )

    @documented(Job.SIMILAR)
    def similar_users(self, user: Id, **options: Unpack[_keywords.SimilarOptions]) -> Ranking:
        """The nearest other users. Here `only` and `exclude` name users."""
        return ranking(
            *self._native.similar(_ids.text(user, "user"), _USERS, spelled(Job.SIMILAR, options, self._native))
        )

    @documented(Job.SIMILAR)
    def similar_all(self, *, progress: Progress = None, **options: Unpack[_keywords.SimilarOptions]) -> Rankings:
        """The neighbours of every item."""
        with reporting(progress) as report:
            lists = self._native.similar_all(spelled(Job.SIMILAR, options, self._native), report)
        return self._rankings(self.item_ids, ("item", "similar"), lists)

    @documented(Job.TOGETHER)
    def together(self, items: Id | Iterable[Id], **options: Unpack[_keywords.TogetherOptions]) -> Ranking:
        """What goes in one basket with an item, or with the items of a cart. It needs a blend or a neighbours model."""
        answer = self._native.together(_ids.texts(items, "items"), spelled(Job.TOGETHER, options, self._native))
        if warning := self._native.no_baskets_warning():
            _errors.warn([warning])
        return ranking(*answer)

    @documented(Job.AUDIENCE)
    def audience(self, item: Id, **options: Unpack[_keywords.AudienceOptions]) -> Ranking:
        """The users most likely to want the item, less those who have it. Here `only` and `exclude` name users."""
        return ranking(*self._native.audience(_ids.text(item, "item"), spelled(Job.AUDIENCE, options)))

    @documented(Job.RANK)
    def rank(
        self,
        user: Id | None = None,
        items: Iterable[Id] | None = None,
        *,
        history: Iterable[Id] | None = None,
        values: ArrayLike | None = None,
        types: Iterable[str | None] | None = None,
        times: Iterable[Time] | None = None,
        features: Mapping[str, Any] | None = None,
        **options: Unpack[_keywords.RankOptions],
    ) -> Ranking:
        """All of `items` in the order of a user, or of a visitor who is described as for `recommend`.

        Those that the model lacks come last, in their given order and with a score of NaN.
        """
        asked = _ids.listed(_ids.as_listable(items, "items"), "items") if _ids.is_many(items) else [items]
        ids, given = _ids.texts(asked, "items"), spelled(Job.RANK, options)
        if events := _history.given(user, history, values, types, times, features):
            entries, *rest = self._native.rank_for_history(events, ids, given)
        else:
            entries, *rest = self._native.rank(_ids.text(user, "user"), ids, given)
        # An id that the model lacks goes back as it came, such as an int among ints.
        as_given = dict(zip(ids, asked, strict=True))
        entries = [
            (as_given.get(one, one) if math.isnan(score) else one, score, title) for one, score, title in entries
        ]
        return ranking(entries, *rest)  # type: ignore[arg-type]

    @documented(Job.HISTORY)
    def history(self, user: Id, **options: Unpack[_keywords.HistoryOptions]) -> UserHistory:
        """The items that the model holds of the user, the latest first."""
        entries, shown = self._native.history(_ids.text(user, "user"), spelled(Job.HISTORY, options))
        items = (
            SeenItem(item, strength, None if time is None else _EPOCH + timedelta(microseconds=time), title)
            for item, strength, time, title in entries
        )
        return UserHistory(tuple(items), _cells(shown))

    @overload
    def predict(self, user: Id, item: Id) -> float: ...  # type: ignore[overload-overlap]
    @overload
    def predict(self, user: Id | Iterable[Id], item: Id | Iterable[Id]) -> Array: ...
    def predict(self, user: Id | Iterable[Id], item: Id | Iterable[Id]) -> float | Array:
        """The score of a pair, or of each pair from two lists. One id goes with every id of the other list.

        Under explicit feedback it is a rating. An unknown or missing id gives NaN.
        """
        users, items = _ids.texts(user, "user", missing=""), _ids.texts(item, "item", missing="")
        if not _ids.is_many(user):
            users *= len(items)
        elif not _ids.is_many(item):
            items *= len(users)
        scores = self._native.predict(users, items)
        return scores if _ids.is_many(user) or _ids.is_many(item) else float(scores[0])

    @documented(Job.PREDICT)
    def predict_pairs(self, pairs: Data, **options: Unpack[_keywords.PredictOptions]) -> Array:
        """A score for each row of a file or frame of users and items, with NaN for an unknown id."""
        scores, notes = self._native.predict_pairs(_sources.table_source(pairs, "pairs"), spelled(Job.PREDICT, options))
        _errors.warn(notes)
        return scores

    def explain(
        self,
        user: Id | None = None,
        item: Id | None = None,
        *,
        history: Iterable[Id] | None = None,
        values: ArrayLike | None = None,
        types: Iterable[str | None] | None = None,
        times: Iterable[Time] | None = None,
        features: Mapping[str, Any] | None = None,
    ) -> Explanation:
        """What each item of a user's history, or of a given one, adds to the score of `item`."""
        target = _ids.text(item, "item")
        if events := _history.given(user, history, values, types, times, features):
            score, base, entries, unknown, reasons = self._native.explain_for_history(events, target)
        else:
            score, base, entries, unknown, reasons = self._native.explain(_ids.text(user, "user"), target)
        return Explanation(score, base, ranking(entries, "fold-in", unknown), tuple(reasons))

    @documented(Job.EVALUATE, trains=False)
    def evaluate(
        self, test: Data, *, progress: Progress = None, **options: Unpack[_keywords.EvaluateModelOptions]
    ) -> Summary:
        """Scores the model on events that it has not seen, beside the baselines. `against` compares it with another.

        The options for splitting and training belong to walnut.evaluate.
        """
        source, given = _sources.log_source(test, "test"), spelled(Job.EVALUATE, options)
        with reporting(progress) as report:
            said = _native.evaluate(self._native, source, given, report)
        return summarised(said)

    @documented(Job.UPDATE)
    def update(
        self, data: Data | None = None, *, progress: Progress = None, **options: Unpack[_keywords.UpdateOptions]
    ) -> Model:
        """A model with new events, `items` or `users` folded in. What it already holds counts only once."""
        source = None if data is None else _sources.log_source(data, "data")
        with reporting(progress) as report:
            native, said = _native.update(self._native, source, spelled(Job.UPDATE, options), report)
        return Model(native, summarised(said, show=_runtime.is_shown(progress)))

    @documented(Job.RETRAIN)
    def retrain(
        self, data: Data | None = None, *, progress: Progress = None, **options: Unpack[_keywords.RetrainOptions]
    ) -> Model:
        """A model trained afresh on what this one holds and on any newer events. The old logs are not needed.

        Raises walnut.Refused if the new model is significantly worse on recent events, or if they look poisoned. The
        gate's verdict is under "gate" in the summary of the new model, or of that error.
        """
        source = None if data is None else _sources.log_source(data, "data")
        with reporting(progress) as report:
            native, said = _native.retrain(self._native, source, spelled(Job.RETRAIN, options), report)
        summary = summarised(said, show=_runtime.is_shown(progress))
        if native is None:
            refusal = _errors.Refused(f"the gate refused the new model. {summary['gate']['reason']}", "Aborted")
            refusal.summary = summary
            raise refusal
        return Model(native, summary)

    @documented(Job.FORGET)
    def forget(
        self,
        *,
        users: Id | Iterable[Id] = (),
        items: Id | Iterable[Id] = (),
        **options: Unpack[_keywords.ForgetOptions],
    ) -> Model:
        """A model without these ids, their factors, their events and their attributes."""
        ids = _ids.texts(users, "users"), _ids.texts(items, "items")
        if not any(ids):
            raise Error("nothing to forget: give users, items or both")
        native, said = _native.forget(self._native, *ids, spelled(Job.FORGET, options))
        return Model(native, summarised(said))

    def with_precision(self, precision: Literal["int8", "float"]) -> Model:
        """The same sequence model with its RNN in that precision."""
        return Model(self._native.as_asked(spelled(Job.RECOMMEND, {"precision": precision})), self.summary)

    def inspect(self) -> Summary:
        """The model's sizes and settings."""
        return summarised(_native.inspect_model(self._native))

    def save(self, path: PathLike) -> None:
        """Writes the file that the command and walnut.load read. An earlier one is replaced in one step.

        Raises an Error with the code "Aborted" if this model is a change to what the file held, and another writer has
        changed the file since. Load it and make the change again.
        """
        self._native.save(_arrays.path(path, "path"))

    def export(self, folder: PathLike, *, format: str = "numpy") -> list[Path]:
        """Writes the factors and the seen items as .npy files and the ids as lists, and returns the files.

        With format="onnx", the path names one file instead: a model that takes `users` and `n`, and gives their lists.
        """
        if note := self._native.export_note():
            _errors.warn([note])
        if format == "onnx":
            self._native.export_onnx(file := _arrays.path(folder, "folder"))
            return [Path(os.fsdecode(file))]
        if format != "numpy":
            raise Error(f"expected format to be 'numpy' or 'onnx', got {format!r}")
        return [Path(file) for file in self._native.export(_arrays.path(folder, "folder"))]

    def seen_items(self, user: Id, *, include_hidden: bool = False) -> list[Any]:
        """The items that the model has learnt from for this user; none for an unknown user.

        With `include_hidden`, they are all the items that the user's lists leave out, such as dislikes and returns.
        """
        rows = self._native.seen_items(_ids.text(user, "user"), bool(include_hidden))
        return [] if rows is None else list(self.item_ids[rows].tolist())

    @functools.cached_property
    def user_ids(self) -> Array:
        """The id for each row of user_factors."""
        return _read_only(id_array(self._native.ids(_USERS)))

    @functools.cached_property
    def item_ids(self) -> Array:
        """The id for each row of item_factors."""
        return _read_only(id_array(self._native.ids(_ITEMS)))

    @property
    def user_factors(self) -> Array:
        """A read-only view, [users, factors], that keeps the model's memory alive. A score is a dot product."""
        return self._native.factors(_USERS)

    @property
    def item_factors(self) -> Array:
        """The same, [items, factors]."""
        return self._native.factors(_ITEMS)

    @functools.cached_property
    def item_attributes(self) -> dict[str, Array]:
        """The columns that came with `items`, as text, row for row with item_ids."""
        names = self._native.attribute_columns()
        return {name: _read_only(np.array(self._native.item_column(name), object)) for name in names}

    @functools.cached_property
    def item_is_cold(self) -> Array | None:
        """Row for row with item_ids, whether an item has features and no events. None without item features."""
        marks = self._native.cold_items()
        return None if marks is None else _read_only(marks.astype(bool))

    def __getstate__(self) -> tuple[bytes, Summary | None]:
        return self._native.to_bytes(), self.summary

    def __setstate__(self, state: tuple[bytes, Summary | None]) -> None:
        self._native, self.summary = _native.Model.from_bytes(state[0]), state[1]

    def __repr__(self) -> str:
        users, items = self._native.size()
        return f"<walnut.Model: {users:,} users, {items:,} items, {self.item_factors.shape[1]} factors>"

    def _rankings(
        self, queries: Array, names: tuple[str, str], lists: tuple[Array, Array, Array, Array, Any, Any, int]
    ) -> Rankings:
        title_column = self._native.title_column()
        titles = self.item_attributes[title_column] if title_column else None
        shown = {name: self.item_attributes[name] for name in lists[5]}
        by_row = self.item_ids, titles, self.item_is_cold, shown
        return Rankings(queries, _reported(lists[4]), names, *lists[:4], *by_row, lists[6])
