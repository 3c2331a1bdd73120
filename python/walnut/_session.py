from __future__ import annotations

from typing import TYPE_CHECKING

from walnut import _arrays, _errors, _history, _ids, _native
from walnut._arrays import Array
from walnut._errors import Error
from walnut._history import Time
from walnut._ids import Id
from walnut._model import Model, ranking
from walnut._native import Job
from walnut._options import spelled
from walnut._results import Ranking

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from walnut import _keywords


def _encoded(text: str | bytes) -> bytes:
    return text if isinstance(text, bytes) else text.encode(errors="surrogateescape")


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
        self, item: Id, *, type: str | None = None, time: Time | None = None, value: float | None = None
    ) -> bool:
        """One step of the RNN. Returns False, and changes nothing, for an item that the model lacks.

        A `time` is seconds since 1970, or a datetime, which is in UTC unless it has a zone. An event that a training
        would not learn from, because of its `type` or its `value`, only hides its item.
        """
        kind = b"" if _ids.is_missing(type) else _encoded(_ids.text(type, "type"))
        moment = None if _ids.is_missing(time) else _history.microseconds(time)
        if kind and self.model._native.lacks_type(kind):
            _errors.warn([_native.unknown_warning([b"type=" + kind])])
        amount = None if _ids.is_missing(value) else _arrays.converted([value], "value", "float32", rank=1).item()
        return self._native.advance(_encoded(_ids.text(item, "item")), kind, moment, amount)

    def recommend(self, **options: Unpack[_keywords.RecommendOptions]) -> Ranking:
        """What comes next, with the options of Model.recommend. An empty session gets popular items."""
        if options.get("precision") is not None:
            raise Error("a session has its model's precision; start one from model.with_precision(...)")
        return ranking(*self._native.recommend(spelled(Job.RECOMMEND, options, self.model._native)))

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
