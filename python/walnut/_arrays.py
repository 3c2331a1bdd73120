"""From what users pass to what the extension takes. Every refusal names the argument."""

import contextlib
import numbers
import operator
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from walnut import _passwords
from walnut._errors import Error
from walnut._native import Handle

Array: TypeAlias = NDArray[Any]
TensorLike: TypeAlias = ArrayLike | Handle
PathLike: TypeAlias = str | os.PathLike[str]

_NUMBER_NAMES = {np.dtype(name): name for name in ("bool", "int8", "int32", "int64", "float32", "float64")}
_TEXT_KINDS = "OSUT"


class LodArray(np.ndarray[Any, np.dtype[Any]]):
    """A view of an array whose rows are grouped into sequences: lod=[[0, 2, 5]] means rows 0-1 and rows 2-4.

    Operators such as fc hand it on. What NumPy makes of one, such as a slice, has no LoD.
    """

    lod: Sequence[Sequence[int]] = ()

    def __new__(cls, array: ArrayLike, lod: Iterable[Iterable[int]]) -> "LodArray":
        self = np.asarray(adopted(array, "array")).view(cls)
        self.lod = [sizes(level, "each level of lod") for level in each(lod, "lod")]
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return LodArray, (np.asarray(self), self.lod)

    def __copy__(self) -> "LodArray":
        return LodArray(np.array(self), self.lod)

    def __deepcopy__(self, memo: object) -> "LodArray":
        return self.__copy__()


def integer(value: Any, name: str, *, bits: int = 64) -> int:
    if not isinstance(value, numbers.Integral) or not -(2 ** (bits - 1)) <= int(value) < 2 ** (bits - 1):
        raise Error(f"expected {name} to be an integer of {bits} bits, got {value!r}")
    return operator.index(value)


def number(value: Any, name: str) -> float:
    if not isinstance(value, numbers.Real):
        raise Error(f"expected {name} to be a number, got {value!r}")
    return float(value)


def text(value: Any, name: str) -> str:
    if not isinstance(value, str) or value.encode(errors="replace").decode() != value:
        raise Error(f"expected {name} to be a str of valid Unicode, got {value!r}")
    return value


def each(values: Any, name: str) -> list[Any]:
    if not isinstance(values, Iterable) or isinstance(values, str | bytes) or getattr(values, "ndim", 1) == 0:
        raise Error(f"expected {name} to be a list, got {values!r}")
    return list(values)


def mapping(value: Any, name: str) -> Mapping[Any, Any]:
    """None is an empty one."""
    if not isinstance(value, Mapping | None):
        raise Error(f"expected {name} to be a dict, got {type(value).__name__}")
    return value or {}


def sizes(shape: Any, name: str) -> list[int]:
    """None, like -1, is a size that is unknown."""
    return [-1 if size is None else integer(size, f"each size of {name}") for size in each(shape, name)]


def path(value: Any, name: str) -> bytes:
    if not isinstance(value, str | bytes | os.PathLike) or b"\0" in (encoded := os.fsencode(value)):
        raise Error(f"expected {name} to be a path, got {value!r}")
    return os.fsencode(_passwords.hidden(os.fsdecode(os.path.expanduser(encoded))))


def dtype_name(dtype: DTypeLike, name: str) -> str:
    """Walnut's name for a dtype. A str is taken to be one already."""
    if isinstance(dtype, str):
        return text(dtype, name)
    try:
        known = np.dtype(dtype)
    except TypeError:
        raise Error(f"expected {name} to be a dtype, got {dtype!r}") from None
    return "string" if known.kind in _TEXT_KINDS else known.name


def adopted(value: Any, name: str) -> Any:
    """A NumPy view of another library's DLPack array, such as a PyTorch tensor. Anything else comes back as it is."""
    if isinstance(value, np.ndarray | np.generic) or not hasattr(value, "__dlpack__"):
        return value
    try:
        return np.from_dlpack(value)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        # DLPack has no strings, yet such an array of Arrow's or TensorFlow's can still become one of NumPy's.
        with contextlib.suppress(AttributeError, RuntimeError, TypeError, ValueError):
            return value.__array__()
        raise Error(f"{name} does not make an array: {error}") from None


def known_dtype(value: object) -> str | None:
    """That of an array of numbers, or of a graph's value."""
    dtype = getattr(value, "dtype", None)
    return _NUMBER_NAMES.get(dtype) if isinstance(dtype, np.dtype) else dtype if isinstance(dtype, str) else None


def as_tensor(value: Any, name: str, dtype: str | None = None) -> Any:
    """An array or handle that the extension takes, copied only if its layout demands it.

    An array keeps its dtype. Python's own numbers and lists have none, so they take `dtype` if they fit it.
    """
    if isinstance(value, Handle):
        return value
    value = adopted(value, name)
    array = _any_array(value, name)
    if not hasattr(value, "__array__"):
        array = _fitted(array, name, dtype)
        if array.dtype.kind in _TEXT_KINDS:
            array = np.array(value, dtype=object)  # NumPy's own strings lose trailing NULs, and absorb numbers.
    if array.dtype.kind in _TEXT_KINDS:
        return _strings(array, name)
    if array.dtype in _NUMBER_NAMES and array.flags.c_contiguous and array.flags.aligned:
        return array
    if (native := array.dtype.newbyteorder("=")) not in _NUMBER_NAMES:
        raise Error(f"expected {name} to be {', '.join(_NUMBER_NAMES.values())} or strings; got {array.dtype}")
    copy = np.array(array, dtype=native, order="C")
    return LodArray(copy, array.lod) if isinstance(array, LodArray) else copy


def converted(value: Any, name: str, dtype: str, rank: int | None = None) -> Array:
    """Numbers of any dtype that fits, as a contiguous array of this one."""
    array = _fitted(_any_array(value, name), name, dtype)
    if array.dtype != dtype:
        raise Error(f"expected {name} to be {dtype}, or to convert to it; got {array.dtype}")
    if rank not in (None, array.ndim):
        raise Error(f"expected {name} to have rank {rank}, got the shape {list(array.shape)}")
    return array if array.flags.c_contiguous and array.flags.aligned else array.copy()


def protect_shared(outputs: Iterable[Any], inputs: Iterable[Any]) -> None:
    """An output may share the storage of a read-only input, and must then be read-only too."""
    read_only = [given for given in inputs if isinstance(given, np.ndarray) and not given.flags.writeable]
    for output in outputs:
        if isinstance(output, np.ndarray) and any(np.may_share_memory(output, given) for given in read_only):
            output.flags.writeable = False


def _any_array(value: Any, name: str) -> Array:
    if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        raise Error(f"{name} has masked elements; fill them first")
    try:
        return value if isinstance(value, LodArray) else np.asarray(adopted(value, name))
    except UnicodeError:  # A mixture of str and bytes.
        return np.array(value, dtype=object)
    except (TypeError, ValueError) as error:
        raise Error(f"{name} does not make an array: {error}") from None


def _fitted(array: Array, name: str, dtype: str | None) -> Array:
    """Converts numbers to `dtype` unless that would change their kind for the worse."""
    if dtype in (None, "resource"):
        return array
    wanted = np.dtype(object if dtype == "string" else dtype)
    if array.size == 0:
        return np.empty(array.shape, wanted)
    if array.dtype == wanted or array.dtype.kind not in {"b": "b", "i": "iu", "f": "biuf"}.get(wanted.kind, ""):
        return array
    limit = 2 ** (8 * wanted.itemsize - 1)
    if wanted.kind == "i" and not -limit <= int(array.min()) <= int(array.max()) < limit:
        raise Error(f"{name} holds a number that does not fit {dtype}")
    return array.astype(wanted)


def _strings(array: Array, name: str) -> Array:
    strings = array.astype(object, copy=False)
    for kind in set(map(type, strings.ravel().tolist())):
        if not issubclass(kind, str | bytes):
            raise Error(f"expected {name} to hold only numbers of one dtype, or only strings; found {kind.__name__}")
    if isinstance(array, LodArray):
        strings.lod = array.lod  # type: ignore[attr-defined]  # astype keeps the class, but not the LoD.
    return strings
