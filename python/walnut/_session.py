from __future__ import annotations

import datetime
import math
import numbers
from typing import TYPE_CHECKING, Any

import numpy as np

from walnut import _ids, _native
from walnut._arrays import Array
from walnut._errors import Error
from walnut._ids import Id
from walnut._model import Model, ranking
from walnut._native import Job
from walnut._options import spelled
from walnut._results import Ranking

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from walnut import _keywords

_LATEST_SECOND = 253_402_300_799  # Of the year 9999.


def _encoded(text: str | bytes) -> bytes:
    return text if isinstance(text, bytes) else text.encode(errors="surrogateescape")


def _microseconds(time: Any) -> int | None:
    if _ids.is_missing(time):
        return None
    if isinstance(time, np.datetime64):
        return int(time.astype("datetime64[us]").astype(np.int64))
    if isinstance(time, datetime.datetime):
        time = time.replace(tzinfo=time.tzinfo or datetime.timezone.utc).timestamp()
    if not isinstance(time, numbers.Real) or math.fabs(time) > _LATEST_SECOND:
        raise Error(f"expected time to be a datetime or seconds since 1970, got {time!r}")
    return round(float(time) * 1e6)


class Session:
    """One visit, followed event by event with a model that was trained with model="sequence".

    It starts empty, or goes on from a `user`'s latest visit, or from a `state` that `to_bytes` gave with this model or
    one that it was updated from. `copy.copy` gives a session that goes its own way.
    """

    def __init__(self, model: Model, *, user: Id | None = None, state: bytes | None = None) -> None:
        if not isinstance(model, Model):
            raise Error(f"expected a walnut.Model, got {type(model).__name__}")
        if user is not None and state is not None:
            raise Error("expected a user or a state, got both")
        self.model = model
        if state is not None:
            self._native = _native.Session.from_bytes(model._native, bytes(memoryview(state)))
        elif user is not None:
            self._native = _native.Session.of_user(model._native, _ids.text(user, "user"))
        else:
            self._native = _native.Session(model._native)

    def advance(
        self, item: Id, *, type: str | None = None, time: datetime.datetime | np.datetime64 | float | None = None
    ) -> bool:
        """One step of the RNN. Returns False, and changes nothing, for an item that the model lacks.

        A `time` is seconds since 1970, or a datetime, which is in UTC unless it has a zone.
        """
        kind = b"" if _ids.is_missing(type) else _encoded(_ids.text(type, "type"))
        return self._native.advance(_encoded(_ids.text(item, "item")), kind, _microseconds(time))

    def recommend(self, **options: Unpack[_keywords.RecommendOptions]) -> Ranking:
        """What comes next, with the options of Model.recommend. An empty session gets popular items."""
        if options.get("precision") is not None:
            raise Error("a session has its model's precision; start one from model.with_precision(...)")
        return ranking(*self._native.recommend(spelled(Job.RECOMMEND, options)))

    @property
    def vector(self) -> Array:
        """Its dot product with a row of the model's item_factors is that item's score."""
        return self._native.vector()

    def reset(self) -> None:
        """Makes it empty."""
        self._native.reset()

    def to_bytes(self) -> bytes:
        """The state, without the model, to keep between requests."""
        return self._native.to_bytes()

    def __copy__(self) -> Session:
        other = Session(self.model)
        other._native = self._native.copy()
        return other

    def __getstate__(self) -> tuple[Model, bytes]:
        return self.model, self.to_bytes()

    def __setstate__(self, state: tuple[Model, bytes]) -> None:
        self.model = state[0]
        self._native = _native.Session.from_bytes(self.model._native, state[1])
