import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np

from walnut import _arrays, _native
from walnut._errors import Error, not_picklable
from walnut._table import Table


class _Input(NamedTuple):
    """What the definition says of an input, as far as converting it goes."""

    dtype: str | None = None  # Where the definition fixes it.
    dtype_attr: str = ""  # The attribute that holds it.
    has_kernel_type: bool = False  # It is that of the other such inputs.
    is_list: bool = False
    is_updated: bool = False


def definition(op_type: str) -> _native.OpDef:
    return _native.find_op(_arrays.text(op_type, "type"))


def node_name(name: str | None) -> str:
    """The library chooses one in place of the empty name."""
    return "" if name is None else _arrays.text(name, "name")


@functools.cache
def _inputs_of(op_type: str) -> dict[str, _Input]:
    return {
        one.name: _Input(
            dtype=next(iter(one.type.allowed), None),
            dtype_attr=one.type.attr,
            has_kernel_type=not one.type.allowed and not one.type.attr,
            is_list=one.arity is _native.Arity.LIST,
            is_updated=one.updated,
        )
        for one in definition(op_type).inputs
    }


def native_attrs(op_type: str, attrs: Mapping[str, Any] | None) -> dict[str, Any]:
    dtypes = {attr.name for attr in definition(op_type).attrs if attr.type is _native.AttrType.DTYPE}

    def convert(name: str, value: Any) -> Any:
        value = value.item() if isinstance(value, np.generic) else value
        if name in dtypes:
            return _arrays.dtype_name(value, name)
        if value is None or isinstance(value, bool | float | str | bytes):
            return value
        return _arrays.integer(value, name) if isinstance(value, int) else _arrays.sizes(value, name)

    return {
        _arrays.text(name, "each key of attrs"): convert(name, value)
        for name, value in _arrays.mapping(attrs, "attrs").items()
    }


def operands(
    op_type: str, attrs: Mapping[str, Any], inputs: Mapping[str, Any] | None
) -> list[tuple[str, list[Any], str | None]]:
    """For each input that is given: its name, its items, and the dtype that Python's own numbers take there."""
    rules = _inputs_of(op_type)
    given = []
    kernel_type = None
    for name, value in _arrays.mapping(inputs, f"the inputs of {op_type}").items():
        if value is None:
            continue
        if isinstance(value, Table):
            raise Error(
                f"expected {name} to be an array or a handle, got a Table; call its share(NAME), and get a handle from "
                "ops.mutable_hash_table_of_tensors_v2(shared_name=NAME, ...) or the operator that makes its kind"
            )
        rule = rules.get(name, _Input())
        if rule.is_list and not isinstance(value, Sequence):
            raise Error(f"expected {name} to be a list of arrays, got {type(value).__name__}")
        items = [_arrays.adopted(item, name) for item in (value if rule.is_list else [value])]
        given.append((_arrays.text(name, "each key of inputs"), items, rule))
        if rule.has_kernel_type and kernel_type is None and items:
            kernel_type = _arrays.known_dtype(items[0])
    return [
        (name, items, kernel_type if rule.has_kernel_type else attrs.get(rule.dtype_attr, rule.dtype))
        for name, items, rule in given
    ]


class Operator:
    """One instance of an operator.

    >>> fc = Operator("fc")
    >>> y = fc({"Input": x, "W": w})["Out"]

    In `attrs`, a dtype is a name such as "int64" or "string", and a shape is a list with -1 for an unknown size. `name`
    is the node name. State, such as a private table, ends with the instance. Threads may call it side by side.
    """

    def __init__(self, type: str, attrs: Mapping[str, Any] | None = None, name: str | None = None) -> None:
        self.type = type
        self._attrs = native_attrs(type, attrs)
        self._native = _native.Operator(type, self._attrs, node_name(name))
        self._updated = [name for name, rule in _inputs_of(type).items() if rule.is_updated]

    @property
    def name(self) -> str:
        return self._native.name

    def __call__(self, inputs: Mapping[str, Any] | None = None, outputs: Iterable[str] | None = None) -> dict[str, Any]:
        """Runs the operator, and returns every output that the inputs allow, or just the named ones.

        Numeric arrays pass without a copy unless they are not contiguous, and their dtypes are never converted. Strings
        may be bytes or str, and come back as object arrays of bytes.
        """
        inputs = {} if inputs is None else inputs
        arguments = [
            (name, [_arrays.as_tensor(item, name, dtype) for item in items])
            for name, items, dtype in operands(self.type, self._attrs, inputs)
        ]
        for name in self._updated:
            array = _arrays.adopted(inputs.get(name), name)
            if array is not None and not (isinstance(array, np.ndarray) and array.flags.carray):
                raise Error(f"{self.type} updates {name} in place, so it must be a writable, contiguous array")
        wanted = None if outputs is None else [_arrays.text(one, "outputs") for one in _arrays.each(outputs, "outputs")]
        results = dict(self._native.call(arguments, wanted))
        _arrays.protect_shared(results.values(), (item for _, items in arguments for item in items))
        return results

    def __reduce__(self) -> NoReturn:
        raise not_picklable("Operator", "make another from its type and attrs")

    def __repr__(self) -> str:
        return f"walnut.Operator({self.type!r}, {self._attrs!r}, name={self.name!r})"


def names() -> list[str]:
    """The type of every operator, as Operator and Graph.apply take it."""
    return [op.name for op in _native.all_ops()]


def describe(type: str) -> str:
    """An operator's inputs, outputs and attributes, as `walnut ops NAME` prints them."""
    return definition(type).describe()
