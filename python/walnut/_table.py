from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Final, NoReturn

from numpy.typing import ArrayLike, DTypeLike

from walnut import _arrays, _native
from walnut._arrays import Array, PathLike
from walnut._errors import Error, not_picklable


class Table:
    """A map from int32, int64 or string keys to bool, int32, int64, float32, float64 or string values.

    >>> table = Table.mutable("string", "int64")
    >>> table.insert(["oak", "elm"], [3, 5])
    >>> table.find(["elm", "ash"], -1)
    array([ 5, -1])

    Calls take a batch of keys of any rank. Each is atomic, and any thread may make it. Strings come back as bytes.
    """

    WHOLE_LINE: Final = -2
    LINE_NUMBER: Final = -1

    def __init__(self, native: _native.Table) -> None:
        """Use static, mutable, dense or shared."""
        self._native = native
        self.key_dtype: Final = native.key_dtype
        self.value_dtype: Final = native.value_dtype
        self.key_shape: Final = tuple(native.key_shape)
        self.value_shape: Final = tuple(native.value_shape)

    @classmethod
    def static(cls, key_dtype: DTypeLike, value_dtype: DTypeLike) -> Table:
        """Filled once, by an initialiser, and read-only from then on."""
        return cls(_native.Table.static(*_dtypes(key_dtype, value_dtype)))

    @classmethod
    def mutable(cls, key_dtype: DTypeLike, value_dtype: DTypeLike, value_shape: Sequence[int] = ()) -> Table:
        """With a `value_shape` of [V], each value is a vector."""
        return cls(_native.Table.mutable(*_dtypes(key_dtype, value_dtype), _arrays.sizes(value_shape, "value_shape")))

    @classmethod
    def dense(
        cls,
        key_dtype: DTypeLike,
        value_dtype: DTypeLike,
        value_shape: Sequence[int] = (),
        *,
        empty_key: ArrayLike,
        deleted_key: ArrayLike | None = None,
        initial_num_buckets: int = 131072,
        max_load_factor: float = 0.8,
    ) -> Table:
        """The one kind whose keys may be vectors, shaped like `empty_key`. Its batches have one dimension.

        Neither reserved key may be used as a key, and `remove` needs a `deleted_key`.
        """
        key_name, value_name = _dtypes(key_dtype, value_dtype)
        _native.Table.static(key_name, value_name)  # Checks the dtypes before they are used.
        empty = _arrays.as_tensor(empty_key, "empty_key", key_name)
        if (given := _arrays.dtype_name(getattr(empty, "dtype", "resource"), "empty_key")) != key_name:
            raise Error(f"expected empty_key to be {key_name}, got {given}")
        return cls(
            _native.Table.dense(
                empty,
                None if deleted_key is None else _arrays.as_tensor(deleted_key, "deleted_key", key_name),
                value_name,
                _arrays.sizes(value_shape, "value_shape"),
                _arrays.integer(initial_num_buckets, "initial_num_buckets"),
                _arrays.number(max_load_factor, "max_load_factor"),
            )
        )

    @classmethod
    def shared(cls, name: str, container: str = "") -> Table:
        """The table that `share`, or an operator, put under this name."""
        return cls(_native.Table.shared(*_place(name, container)))

    def share(self, name: str, container: str = "") -> Table:
        """Lets operators reach this table by name, and returns it; or the table that has that name already."""
        return Table(self._native.share(*_place(name, container)))

    @property
    def initialized(self) -> bool:
        """False only for a static table that is yet to be filled."""
        return self._native.initialized()

    def __len__(self) -> int:
        return self._native.size()

    def __contains__(self, key: Any) -> bool:
        found = self.contains([key])
        if found.size != 1:
            raise Error(f"expected one key, got {found.size}; contains takes many")
        return bool(found.item())

    def contains(self, keys: ArrayLike) -> Array:
        """A bool for each key."""
        return self._native.contains(self._keys(keys))

    def find(self, keys: ArrayLike, default_value: ArrayLike) -> Array:
        """Each key's value. `default_value` stands in for absent keys: one value for all of them, or one for each."""
        return self._native.find(self._keys(keys), self._values(default_value, "default_value"))

    def find_ids(self, keys: ArrayLike, num_oov_buckets: int) -> Array:
        """Each key's int64 id. An absent key gets len(self) plus one of that many buckets, by TensorFlow's hash."""
        return self._native.find_ids(self._keys(keys), _arrays.integer(num_oov_buckets, "num_oov_buckets"))

    def insert(self, keys: ArrayLike, values: ArrayLike) -> None:
        """Adds or overwrites. If a key repeats, its last value wins."""
        self._native.insert(self._keys(keys), self._values(values))

    def remove(self, keys: ArrayLike) -> None:
        """Ignores keys that are absent."""
        self._native.remove(self._keys(keys))

    def export(self) -> tuple[Array, Array]:
        """A copy of the keys and values, in no particular order. A dense table gives a row for each bucket."""
        return self._native.export()

    def import_(self, keys: ArrayLike, values: ArrayLike) -> None:
        """Replaces the contents with what `export` gave."""
        self._native.replace(self._keys(keys), self._values(values))

    def initialize(self, keys: ArrayLike, values: ArrayLike) -> None:
        """Fills a static table from two vectors."""
        self._native.initialize(self._keys(keys), self._values(values))

    def initialize_from_text_file(
        self,
        path: PathLike,
        *,
        key_index: int = WHOLE_LINE,
        value_index: int = LINE_NUMBER,
        vocab_size: int = -1,
        delimiter: str = "\t",
        offset: int = 0,
    ) -> None:
        """Fills a static table with an entry for each line. The defaults number the words of a vocabulary.

        Each index is WHOLE_LINE, LINE_NUMBER (counted from `offset`) or a field from 0. `vocab_size` limits the lines.
        """
        if not isinstance(delimiter, str) or len(delimiter) != 1 or not delimiter.isascii():
            raise Error(f"expected delimiter to be one ASCII character, got {delimiter!r}")
        self._native.initialize_from_text_file(
            _arrays.path(path, "path"),
            _arrays.integer(key_index, "key_index"),
            _arrays.integer(value_index, "value_index"),
            _arrays.integer(vocab_size, "vocab_size"),
            ord(delimiter),
            _arrays.integer(offset, "offset"),
        )

    def __reduce__(self) -> NoReturn:
        raise not_picklable("Table", "keep what its export gives, or save a graph that holds it")

    def __repr__(self) -> str:
        return f"<walnut.Table: {len(self)} keys, {self.key_dtype} to {self.value_dtype}>"

    def _keys(self, keys: ArrayLike) -> Any:
        return _arrays.as_tensor(keys, "keys", self.key_dtype)

    def _values(self, values: ArrayLike, name: str = "values") -> Any:
        return _arrays.as_tensor(values, name, self.value_dtype)


def _dtypes(key_dtype: DTypeLike, value_dtype: DTypeLike) -> tuple[str, str]:
    return _arrays.dtype_name(key_dtype, "key_dtype"), _arrays.dtype_name(value_dtype, "value_dtype")


def _place(name: str, container: str) -> tuple[str, str]:
    return _arrays.text(name, "name"), _arrays.text(container, "container")


def clear_tables(container: str | None = None) -> None:
    """Frees the names of the shared tables in one container, or in all. A Table that is still held keeps working."""
    if container is None:
        _native.clear_all_containers()
    else:
        _native.clear_container(_arrays.text(container, "container"))
