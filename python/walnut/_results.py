"""What a model answers with."""

from __future__ import annotations

import functools
import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple, overload

import numpy as np

from walnut import _native
from walnut._arrays import Array


class Scored(NamedTuple):
    id: Any  # An int if the ids came as integers, and otherwise a str.
    score: float
    title: str = ""


class SeenItem(NamedTuple):
    id: Any
    strength: float | None  # The weighted sum of the events, or the rating. None for an item that is only hidden.
    time: datetime | None  # Of the latest event, in UTC.
    title: str = ""


class _Tabular(ABC):
    @abstractmethod
    def to_dict(self) -> dict[str, Array]:
        """The columns, as NumPy arrays."""

    def to_pandas(self) -> Any:
        import pandas

        return pandas.DataFrame(self.to_dict())

    def to_polars(self) -> Any:
        import polars

        return polars.DataFrame(
            polars.Series(name, _texts(cells), polars.String) if cells.dtype == object else polars.Series(name, cells)
            for name, cells in self.to_dict().items()
        )

    def to_arrow(self) -> Any:
        import pyarrow

        return pyarrow.table(
            {
                name: pyarrow.array(_texts(cells), "string") if cells.dtype == object else cells
                for name, cells in self.to_dict().items()
            }
        )


def _texts(cells: Array) -> list[str]:
    """Polars and Arrow have no column for a mixture of types."""
    return list(map(str, cells.tolist()))


def _with_attributes(columns: dict[str, Array], attributes: Mapping[str, Any]) -> dict[str, Array]:
    """An attribute whose name is taken gets "attribute_" before it, unless it only repeats the titles."""
    for column, given in attributes.items():
        name, cells = column, np.array(given, object)
        if name == "title" and np.array_equal(columns.get(name, ()), cells):
            continue
        while name in columns:
            name = f"attribute_{name}"
        columns[name] = cells
    return columns


def id_array(ids: Sequence[Any]) -> Array:
    """Of numbers if one dtype holds all the ids exactly, and otherwise of objects."""
    kinds = set(map(type, ids))
    if kinds and all(issubclass(kind, int | np.integer) for kind in kinds):
        for dtype in np.int64, np.uint64:
            if np.iinfo(dtype).min <= int(min(ids)) and int(max(ids)) <= np.iinfo(dtype).max:
                return np.array(ids, dtype)
    return np.array(ids, np.float64 if kinds == {float} else object)


@dataclass(frozen=True)
class Ranking(Sequence[Scored], _Tabular):
    """One list, best first.

    `source` is "model", "fold-in" for a history, "features" for a user who has only those, or "fallback" for the
    popular items that an unknown user gets.
    `unknown` has the ids, conditions and event types of the history or the filters that the model lacks.
    `cold` says of each item whether it has features and no events. It is None for a model without item features.
    `attributes` has each column that `show` names, with a cell for each item. `offset` items came before this page.
    """

    items: tuple[Scored, ...]
    source: str = "model"
    unknown: tuple[str, ...] = ()
    cold: tuple[bool, ...] | None = None
    attributes: Mapping[str, tuple[str, ...]] = field(default_factory=dict, hash=False)
    offset: int = 0

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update({"attributes": {}} | state)  # A pickle from an earlier release has no attributes.

    @property
    def ids(self) -> list[Any]:
        return [one.id for one in self.items]

    @property
    def scores(self) -> Array:
        return np.array([one.score for one in self.items], np.float32)

    def to_dict(self) -> dict[str, Array]:
        columns = {"rank": self.offset + np.arange(1, len(self) + 1), "id": id_array(self.ids), "score": self.scores}
        if self.cold is not None:
            columns["cold"] = np.array(self.cold, bool)
        if any(titles := [one.title for one in self.items]):
            columns["title"] = np.array(titles, object)
        return _with_attributes(columns, self.attributes)

    def __len__(self) -> int:
        return len(self.items)

    @overload
    def __getitem__(self, index: int) -> Scored: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Scored]: ...
    def __getitem__(self, index: int | slice) -> Scored | Sequence[Scored]:
        return self.items[index]

    def __repr__(self) -> str:
        marks = ["  (cold)" if is_cold else "" for is_cold in self.cold or [False] * len(self)]
        notes = ["  ".join(cells) for cells in zip([one.title for one in self], *self.attributes.values(), strict=True)]
        lines = (
            f"{self.offset + place + 1:4}  {one.score:8.4f}  {one.id!r}  {notes[place]}".rstrip() + marks[place]
            for place, one in enumerate(self)
        )
        return "\n".join([f"walnut.Ranking, source {self.source!r}", *lines])


@dataclass(frozen=True, eq=False, repr=False)
class Rankings(Sequence[Ranking], _Tabular):
    """A list for each of `queries`, held as columns. A frame of them has a row for each entry."""

    queries: Array
    unknown: tuple[str, ...]
    _names: tuple[str, str]  # Of the columns for the queries and for the answers.
    _offsets: Array  # List q has the entries from _offsets[q] up to _offsets[q + 1].
    _rows: Array
    _scores: Array
    _sources: Array
    _item_ids: Array  # By row, like the titles.
    _titles: Array | None
    _is_cold: Array | None = None
    _attributes: Mapping[str, Array] | None = None  # By row too.
    _offset: int = 0

    def to_dict(self) -> dict[str, Array]:
        lengths = np.diff(self._offsets)
        columns = {
            self._names[0]: np.repeat(self.queries, lengths),
            "rank": self._offset + np.arange(1, len(self._rows) + 1) - np.repeat(self._offsets[:-1], lengths),
            self._names[1]: self._item_ids[self._rows],
            "score": self._scores.copy(),
        }
        if self._is_cold is not None:
            columns["cold"] = self._is_cold[self._rows]
        if self._titles is not None:
            columns["title"] = self._titles[self._rows]
        if self._names[0] == "user":
            names = [_native.source_name(source) for source in range(self._sources.max(initial=0) + 1)]
            columns["source"] = np.array(names, object)[np.repeat(self._sources, lengths)]
        return _with_attributes(columns, {name: cells[self._rows] for name, cells in (self._attributes or {}).items()})

    def __len__(self) -> int:
        return len(self.queries)

    @overload
    def __getitem__(self, index: int) -> Ranking: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Ranking]: ...
    def __getitem__(self, index: int | slice) -> Ranking | Sequence[Ranking]:
        if isinstance(index, slice):
            return [self[query] for query in range(len(self))[index]]
        query = range(len(self))[index]
        entries = slice(*self._offsets[query : query + 2])
        rows = self._rows[entries]
        titles = [""] * len(rows) if self._titles is None else self._titles[rows]
        items = map(Scored, self._item_ids[rows].tolist(), self._scores[entries].tolist(), titles)
        cold = None if self._is_cold is None else tuple(self._is_cold[rows].tolist())
        attributes = {name: tuple(cells[rows]) for name, cells in (self._attributes or {}).items()}
        source = _native.source_name(int(self._sources[query]))
        return Ranking(tuple(items), source, self.unknown, cold, attributes, self._offset)

    def __repr__(self) -> str:
        return f"<walnut.Rankings: {len(self)} lists, {len(self._rows)} entries>"


@dataclass(frozen=True)
class UserHistory(Sequence[SeenItem], _Tabular):
    """The items that a model holds of one user, the latest first. `attributes` is as in a Ranking."""

    items: tuple[SeenItem, ...]
    attributes: Mapping[str, tuple[str, ...]] = field(default_factory=dict, hash=False)

    @property
    def ids(self) -> list[Any]:
        return [one.id for one in self.items]

    def to_dict(self) -> dict[str, Array]:
        columns = {
            "id": id_array(self.ids),
            "strength": np.array([one.strength for one in self], np.float32),
            "time": np.array([one.time and one.time.replace(tzinfo=None) for one in self], "datetime64[us]"),
            "hidden": np.array([one.strength is None for one in self], bool),
        }
        if any(titles := [one.title for one in self]):
            columns["title"] = np.array(titles, object)
        return _with_attributes(columns, self.attributes)

    def __len__(self) -> int:
        return len(self.items)

    @overload
    def __getitem__(self, index: int) -> SeenItem: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[SeenItem]: ...
    def __getitem__(self, index: int | slice) -> SeenItem | Sequence[SeenItem]:
        return self.items[index]


@dataclass(frozen=True)
class Explanation:
    """Why an item scores as it does: `score` is `base` plus a contribution for each item of the history."""

    score: float
    base: float  # What is not due to the history: a mean rating, a prior, or zero.
    contributions: Ranking
    reasons: tuple[str, ...] = ()  # A blend's, such as "in the history 4 times, last 30 days ago".


class Summary(Mapping[str, Any]):
    """What a job has to say. It prints as the command's text, and its keys are those of the command's `--json`."""

    def __init__(self, text: str, json_text: str, warnings: Iterable[str]) -> None:
        self.text = text
        self.json = json_text
        self.warnings = tuple(warnings)

    @functools.cached_property
    def _fields(self) -> dict[str, Any]:
        return dict(json.loads(self.json))

    def __getitem__(self, key: str) -> Any:
        return self._fields[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def __repr__(self) -> str:
        return self.text.rstrip("\n")
